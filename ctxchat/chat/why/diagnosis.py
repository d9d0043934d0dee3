"""What became of a rule or phrase, worked out from the record alone."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import nlargest
from typing import Literal

from ctxchat.context.addenda import with_addenda
from ctxchat.context.assemble import assemble, lead_blocks
from ctxchat.context.presence import Presence, find, overlap, stems
from ctxchat.context.register import due
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.conversation.state import State, step
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.import_export.formats import records_context
from ctxchat.rules.checks import checks_of, judge
from ctxchat.rules.detect import detect
from ctxchat.rules.sentences import sentences
from ctxchat.store.index import searchable
from ctxchat.store.reader import Reader
from ctxchat.text import one_line, squeezed

Verdict = Literal["never-said", "unknown", "paraphrased", "lost", "truncated", "ignored", "sent"]
_BY = {"breach": "drop", "unanswered": "drop", "rejected": "drop", "edit": "compaction", "redact": "drop"}
_MOST_READ = 20_000  # characters of one message, when looking for the nearest sentences


@dataclass(frozen=True)
class Statement:
    """Where something was said. `message` is None for a pin, a note or the system prompt."""

    where: str
    sentence: str
    message: int | None = None
    turn: int | None = None


@dataclass
class Diagnosis:
    text: str
    verdict: Verdict = "never-said"
    request: int | None = None  # None: the working set as it stands, which no request has carried yet
    reconstructed: bool = False  # an import's working set, as the other tool left it
    said: list[Statement] = field(default_factory=list)
    nearest: list[Statement] = field(default_factory=list)
    rule: Rule | None = None  # in the register; or with id 0, made from the words
    checked: bool = False
    evidence: str = ""  # a summary's rewording, a breach's reason, or why nothing can be told
    # Where it has left the working set
    by: str | None = None
    cut: Cut | None = None
    cut_turn: int | None = None
    undoable: bool = False  # that cut is the last one
    replaced: bool = False  # the system prompt or project file that had it was changed
    back: bool = False  # the next request will carry it again
    # Where it is in the working set
    working_set: WorkingSet = field(default_factory=WorkingSet)
    blocks: tuple[int, ...] = ()
    reply: int | None = None
    breaking: tuple[int, ...] = ()  # earlier replies in the working set that break it

    @property
    def depth(self) -> float:
        """How far into the request its last statement stands."""
        blocks = self.working_set.blocks
        return sum(block.tokens for block in blocks[: self.blocks[-1]]) / max(1, self.working_set.raw_tokens)

    @property
    def distance(self) -> int:
        """The tokens between its last statement and the question."""
        blocks = self.working_set.blocks
        asked = max((i for i, b in enumerate(blocks) if b.role == "user" and b.kind == "message"), default=0)
        return sum(self.working_set.size(block) for block in blocks[self.blocks[-1] + 1 : asked])


def diagnose(session: Reader, text: str, request: int | None = None) -> Diagnosis:
    """By default of the last chat request; or of the working set now, where a cut has since taken it out."""
    if not squeezed(text):
        raise UsageError("Give the rule or phrase to look for.")
    found = _trace(session, text, request)
    if found.rule and _only_echoed(found):
        whole = _trace(session, found.rule.text, request)
        return whole if whole.said else found
    return found


def _only_echoed(found: Diagnosis) -> bool:
    """Whether the text is a mere word of a rule, left only in replies: "seafood" once its ban is cut."""
    roles = {found.working_set.blocks[index].role for index in found.blocks}
    return roles == {"assistant"} and found.checked and not checks_of(Rule(0, found.text))


def _trace(session: Reader, text: str, request: int | None) -> Diagnosis:
    if request is not None:
        return _diagnose(session, text, request)
    last = _diagnose(session, text, session.requests.last_chat())
    if not last.request:
        return last
    held = find(text, _standing(session.state)).verdict == "sent"
    cut_since = session.cut_since(session.requests.event(last.request))
    if (last.verdict == "never-said" and held) or (last.blocks and cut_since and not held):
        return _diagnose(session, text, None)
    last.back = held and not last.blocks
    return last


def _standing(state: State, reconstructed: bool = False) -> WorkingSet:
    """The working set as it stands, with what the next message must carry."""
    if reconstructed:  # the other tool added no addenda
        return assemble(state)
    asked = step(state, MessageAdded(Message(state.latest + 1, "user")))
    return assemble(with_addenda(asked, due(asked)))


def _diagnose(session: Reader, text: str, request: int | None) -> Diagnosis:
    event = session.requests.event(request) if request is not None else session.leaf
    state = session.state_at(event)
    reconstructed = bool(session.origin) and not request and not session.requests.last_chat()
    sent = session.requests.working_set(request) if request else _standing(state, reconstructed)
    found = Diagnosis(text, request=request, reconstructed=reconstructed, working_set=sent)
    reply, last_said = _read_transcript(session, found, event)
    found.said += _outside(state, squeezed(text))
    changed_at = None if found.said else _in_earlier_setup(session, found, event)
    presence = find(text, sent)
    if not found.said and presence.verdict == "sent":  # such as words that only a summary has
        found.said.append(Statement("the working set", text))
    if not found.said:
        found.nearest = _nearest(session, text)
        return found
    found.rule = _rule(state, found)
    found.checked = bool(checks_of(found.rule)) and found.rule.status != "revoked"
    if not request and not records_context(session.origin):
        found.verdict, found.evidence = "unknown", "This export does not record what the model was sent."
    elif presence.verdict == "hidden":
        found.verdict, found.evidence = "unknown", "Its message was cut, and the summary is encrypted."
    elif presence.verdict == "sent":
        _judge(session, found, presence, reply)
    else:
        found.verdict = "paraphrased" if presence.verdict == "paraphrased" else "lost"
        found.evidence = presence.evidence
        if changed_at:
            _find_change(session, found, changed_at)
        else:
            _find_cut(session, found, last_said, event)
    return found


def _in_earlier_setup(session: Reader, found: Diagnosis, event: int) -> int | None:
    """Note where an earlier system prompt or project file had the text. Gives the event that replaced it."""
    leads, changed_at, held = session.leads_to(event), None, False
    for at, setup in session.setups():
        if leads(at):
            sayings = list(_outside(State(setup), squeezed(found.text)))
            found.said, changed_at = sayings or found.said, at if held else changed_at
            held = bool(sayings)
    return changed_at


def _find_change(session: Reader, found: Diagnosis, changed_at: int) -> None:
    parent = session.parent(changed_at)
    found.cut = next((cut for at, cut in (*session.cuts(), *session.cuts(undone=True)) if at == parent), None)
    found.by = _BY.get(found.cut.kind, found.cut.kind) if found.cut else "drop"
    found.cut_turn, found.replaced = session.state_at(changed_at).turns, True


def _read_transcript(session: Reader, found: Diagnosis, event: int) -> tuple[Message | None, int]:
    """Note where the text was said on the way to `event`. Gives the reply, and the last saying's event."""
    phrase, leads = squeezed(found.text), session.leads_to(event)
    reply, turn, last = None, 0, 0
    for key, message in session.every_message():
        on_the_way = leads(key - session.base)
        if message.role == "assistant" and (
            message.request == found.request if found.request else on_the_way
        ):
            reply = message
        if on_the_way:
            turn += message.role == "user"
            if phrase in squeezed(text := searchable(message)):
                found.said.append(Statement(message.role, _sentence(text, phrase), message.number, turn))
                last = key - session.base
    return reply, last


def _sentence(text: str, phrase: str) -> str:
    parts = (text[start:end] for start, end in sentences(text[:_MOST_READ]))
    return one_line(next((part for part in parts if phrase in squeezed(part)), text), 300)


def _outside(state: State, phrase: str) -> Iterator[Statement]:
    texts = [(f"rule {rule.id}", rule.text) for rule in state.rules if rule.origin in ("typed", "set")]
    texts += [(f"note {note.id}", note.text) for note in state.notes]
    texts += [(f"the {block.kind} text", block.text) for block in lead_blocks(state.setup)]
    return (Statement(where, _sentence(text, phrase)) for where, text in texts if phrase in squeezed(text))


def _nearest(session: Reader, text: str) -> list[Statement]:
    wanted = stems(text)

    def scored() -> Iterator[tuple[float, Statement]]:
        turn, seen = 0, set()
        for message in session.messages():
            turn += message.role == "user"
            body = message.text[:_MOST_READ]
            if message.role != "tool" and overlap(wanted, body):
                for start, end in sentences(body):
                    if score := overlap(wanted, body[start:end]):
                        saying = Statement(message.role, one_line(body[start:end], 200), message.number, turn)
                        if (words := (saying.where, saying.sentence)) not in seen:
                            seen.add(words)
                            yield score + 0.1 * (message.role == "user"), saying

    return [saying for _, saying in nlargest(3, scored(), key=lambda pair: pair[0])]


def _rule(state: State, found: Diagnosis) -> Rule:
    """The register's rule with these words; else the words themselves, or the rule that holds them."""
    phrase, own = squeezed(found.text), Rule(0, found.text)
    held = [rule for rule in state.rules if rule.status != "dismissed" and phrase in squeezed(rule.text)]
    if held:
        rule = max(held, key=lambda rule: (rule.active, -len(rule.text)))
        return rule if checks_of(rule) or rule.checks is not None or not checks_of(own) else own
    stated = (
        each.text
        for saying in found.said
        if saying.where == "user"
        for each in detect(saying.sentence)
        if each.tier != "carried"
    )
    return (
        own if checks_of(own) else next((Rule(0, text) for text in stated if phrase in squeezed(text)), own)
    )


def mark(rule: Rule, text: str) -> CheckResult | None:
    with suppress(CtxchatError):  # a check that cannot finish gives no verdict
        return judge(rule, text) if text.strip() else None
    return None


def _judge(session: Reader, found: Diagnosis, presence: Presence, reply: Message | None) -> None:
    blocks = found.working_set.blocks
    # A reply that repeats the words is no statement of the rule.
    found.blocks = tuple(i for i in presence.blocks if blocks[i].role != "assistant") or presence.blocks
    found.verdict = "sent"
    said_at = min((saying.message or 0 for saying in found.said), default=0)
    if found.checked and found.rule:
        found.breaking = tuple(
            block.message
            for block in blocks[found.blocks[0] + 1 :][-400:]
            if block.role == "assistant" and block.message and block.message > said_at and not block.calls
            if (earlier := mark(found.rule, block.text)) and not earlier.kept
        )
        # With no request behind it, only an imported reply is known to have followed this working set.
        if reply and (found.request or (session.origin and not reply.request and reply.number > said_at)):
            whole = reply.ending in ("complete", "length", "refused") and not reply.calls
            if whole and (verdict := mark(found.rule, reply.text)):
                found.reply = reply.number
                if not verdict.kept:
                    found.verdict, found.evidence = "ignored", verdict.reason
    if found.request and (record := session.requests.record(found.request)).truncated:
        found.verdict = "truncated"
        found.evidence = (
            f"The server reports reading {record.usage.input_tokens:,} of ~{record.tokens:,} tokens."
        )


def _find_cut(session: Reader, found: Diagnosis, last_said: int, event: int) -> None:
    """The first cut since it was last said that left it out. It may have crossed some inside a summary."""
    leads = session.leads_to(event)
    cuts = [*session.cuts(), *session.cuts(undone=True)] if event != session.leaf else list(session.cuts())
    newest = max((at for at, _ in session.cuts()), default=0)
    cuts = sorted((pair for pair in cuts if last_said < pair[0] and leads(pair[0])), key=lambda pair: pair[0])

    def gone(pair: tuple[int, Cut]) -> bool:
        return find(found.text, _standing(session.state_at(pair[0]), found.reconstructed)).verdict != "sent"

    index = bisect_left(cuts, True, key=gone)
    offloaded = found.said[-1].where == "tool"
    if index < len(cuts):
        at, cut = cuts[index]
        before = session.state_at(session.parent(at))
        if not offloaded or find(found.text, _standing(before, found.reconstructed)).verdict == "sent":
            stubbed = any(stub.message == found.said[-1].message for stub in cut.offloaded)
            found.by = "offload" if stubbed else _BY.get(cut.kind, cut.kind)
            found.cut, found.cut_turn, found.undoable = cut, before.turns, at == newest
            return
    found.by = "offload" if offloaded else "drop"
