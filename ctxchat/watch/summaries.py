"""Finding the summary in the request of an app that does not mark it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ctxchat.conversation.message import Message
from ctxchat.conversation.state import State
from ctxchat.import_export.steps import ImportedTurn
from ctxchat.watch.matching import key_of
from ctxchat.watch.reading import AppPart, AppRequest, may_be_canned

SUMMARY_WORDS = re.compile(r"(?i)summar|compact|condens|hand-?off")
_HEADING = re.compile(
    r"(?i)\W*(?:(?:here|this|below|the following) is |here's )?(?:a |the )?(?:running |previous )?"
    r"(?:summary of|(?:conversation|chat) summary|summary:)"
)
_CLOSING = re.compile(r"(?:\s*</[\w-]+>|[\]\"])*")
_SHORTEST = 8  # characters of an answer that is looked for
_TELLING = 30  # the same, where no words asked for a summary


def unmasked_reply(state: State, request: AppRequest) -> Message | None:
    """The last reply, if it was asked for as a summary, and now stands in for the chat."""
    if len(state.entries) < 2:
        return None
    asked, reply = (entry.message for entry in state.entries[-2:])
    if reply.role != "assistant" or key_of(asked) in {key_of(part.turn) for part in request.turns}:
        return None
    if SUMMARY_WORDS.search(asked.text):
        return reply if holds(request, state, reply.text) else None
    # An app that pastes its history into the prompt has the question there too.
    quoted = any(asked.text in part.text for part in request.parts)
    return reply if not quoted and stands_in(request, state, reply.text) else None


def holds(request: AppRequest, state: State, answer: str) -> bool:
    answer = answer.strip()
    parts = (*_candidates(request, state), *_lone(request))
    return len(answer) >= _SHORTEST and any(answer in part.text for part in parts)


def stands_in(request: AppRequest, state: State, answer: str) -> bool:
    """Whether an answer has come in just as the history shrank. That shows a summary in any language."""
    answer = answer.strip()
    if len(answer) < _TELLING or len(state.entries) <= max(2, len(request.turns) - 1):
        return False
    return any(answer in part.text for part in _candidates(request, state) if part.turn.role == "user")


def has_heading(request: AppRequest) -> bool:
    """Whether it opens with what calls itself a summary, and goes on from that."""
    return any(_HEADING.match(part.text) for part in request.parts[:-1][:2])


def mark_summaries(request: AppRequest, state: State, answers: Sequence[str]) -> None:
    """`answers` are what the latest calls for a summary brought."""
    known = [summary.text for summary in state.head.summaries]
    known += [answer.strip() for answer in answers if len(answer.strip()) >= _SHORTEST]
    _split_first(request, state, known)
    for part in list(_candidates(request, state)):
        starts = [at for text in known if (at := part.text.find(text)) >= 0]
        start = 0 if _HEADING.match(part.text) else min(starts, default=None)
        if start and part.kind == "system":  # It has been added to the end of the system prompt.
            summary = replace(part, kind="summary", turn=ImportedTurn("user", part.text[start:]))
            request.parts.insert(request.parts.index(part) + 1, summary)
            part.turn.text = part.text[:start]
        elif start is not None:
            part.kind = "summary"
    for before, part in pairwise(request.parts):
        # The app may answer its own summary with an "Understood."
        if before.kind == "summary" and may_be_canned(part) and part in _candidates(request, state):
            part.kind = "app"


def _split_first(request: AppRequest, state: State, known: Sequence[str]) -> None:
    """Where roles must alternate, an app puts its summary at the start of the person's first message."""
    for part in request.turns[:1]:
        ends = [at + len(text) for text in known if (at := part.text.find(text)) >= 0]
        if part.turn.role == "user" and ends and (closed := _CLOSING.match(part.text, max(ends))):
            rest = part.text[closed.end() :].lstrip()
            said = (entry.message.text.strip() for entry in state.entries)
            if rest and (part in _lone(request) or rest.strip() in said):
                summary = AppPart("summary", ImportedTurn("user", part.text[: closed.end()]), part.item)
                request.parts.insert(request.parts.index(part), summary)
                part.turn.text = rest


def _lone(request: AppRequest) -> list[AppPart]:
    """The newest message, if it is the only one, and so may have a summary before it."""
    return request.turns if len(request.turns) == 1 else []


def _candidates(request: AppRequest, state: State) -> Iterator[AppPart]:
    """All that is neither a known message, nor the newest, nor the work of a tool."""
    keys = {key_of(entry.message, entry.stub) for entry in state.entries}
    newest = request.turns[-1:]
    for part in request.parts:
        if part.kind == "message":
            if part not in newest and part.turn.role != "tool" and key_of(part.turn) not in keys:
                yield part
        elif part.kind != "project" and (part.from_system or part.kind == "summary"):
            yield part
