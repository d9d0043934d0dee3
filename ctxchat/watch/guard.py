"""Putting missing rules back.

They join the newest message, and stay on it in every later request. So nothing before the end of a request
ever changes, and both the cache and the signatures on thinking hold.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ctxchat.context import wording
from ctxchat.context.register import required_lines
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.state import State
from ctxchat.json_values import Json
from ctxchat.text import squeezed
from ctxchat.watch.reading import AppPart, AppRequest, list_name

_NEXT = re.compile(r"[^\s,:]")


@dataclass(frozen=True)
class Addition:
    message: int | None  # None: the request had no message of the chat, so it is on the summary
    text: str

    def place(self, request: AppRequest) -> AppPart | None:
        if self.message:
            return next((part for part in request.parts if part.number == self.message), None)
        spoken = (part for part in request.parts if not part.from_system and part.turn.role == "user")
        return None if request.continues else next(spoken, None)


def additions(
    request: AppRequest, state: State, earlier: Sequence[Addition], cut: Cut | None
) -> list[Addition]:
    """The earlier additions that stay, and one for the rules that the request would still lack."""
    staying = [each for each in earlier if request.continues or each.place(request)]
    if cut and cut.kind != "offload":  # The app has changed the start, so this is the time to tidy up.
        ended = [rule.text for rule in state.rules if rule not in state.in_force]
        staying = [each for each in staying if each.message and not any(text in each.text for text in ended)]
    # The model's or a tool's repeating a rule does not state it.
    texts = [each.text for each in staying] + [
        part.text for part in request.parts if part.turn.role == "user"
    ]
    if request.continues:
        texts += [entry.message.text for entry in state.entries if entry.message.role == "user"]
    missing = [line for line in required_lines(state) if not any(line.text in text for text in texts)]
    stated = squeezed("\n".join(texts)) if missing else ""
    if missing := [line for line in missing if squeezed(line.text) not in stated]:
        asked = (part.number for part in reversed(request.turns) if part.turn.role != "assistant")
        if (new := Addition(next(asked, None), wording.lines("rule", missing))).place(request):
            staying.append(new)
    return staying


def with_additions(body: bytes, wire: str, placed: Iterable[tuple[AppPart, Addition]]) -> bytes:
    """The body with these texts in it. Every byte outside the messages that they join stays as it was."""
    texts: dict[int, list[str]] = {}
    for part, addition in placed:
        texts.setdefault(part.item, []).append(addition.text)
    text = body.decode()
    members = list(_values(text, text.index("{")))
    listed = [
        value
        for (name, _, _), value in zip(members[::2], members[1::2], strict=True)
        if name == list_name(wire)
    ][-1]
    items = [listed] if isinstance(listed[0], str) else list(_values(text, listed[1]))
    for index in sorted(texts, reverse=True):
        item, start, end = items[index]
        text = text[:start] + _joined(item, text[start:end], wire, texts[index]) + text[end:]
    return text.encode()


def _values(text: str, at: int) -> Iterator[tuple[Any, int, int]]:
    """Each name and value in the object or array that opens at `at`, with its start and end."""
    at += 1
    while (found := _NEXT.search(text, at)) and found[0] not in "]}":
        value, at = json.JSONDecoder().raw_decode(text, found.start())
        yield value, found.start(), at


def _joined(item: Json | str, original: str, wire: str, texts: list[str]) -> str:
    if isinstance(item, str):
        return _written("\n\n".join((item, *texts)))
    if item.get("role") != "user":  # A tool's result has no room for the user's words.
        return original + "," + _written({"role": "user", "content": "\n\n".join(texts)})
    content, kind = item.get("content"), "input_text" if wire == "responses" else "text"
    if isinstance(content, str) and wire != "anthropic":
        return _written(item | {"content": "\n\n".join((content, *texts))})
    # Claude Code sends one message now as a string and now as a block, and the cache takes those as alike.
    blocks = content if isinstance(content, list) else [{"type": kind, "text": content}]
    return _written(item | {"content": [*blocks, *({"type": kind, "text": text} for text in texts)]})


def _written(value: object) -> str:
    """Half a surrogate pair stays an escape, as it came."""
    return (
        json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        .encode(errors="backslashreplace")
        .decode()
    )
