"""What became of a rule or phrase, worked out from the record alone."""

import re
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from ctxchat.chat.why import statements
from ctxchat.chat.why.statements import Statement, is_question, rules_in, sentence_with
from ctxchat.context.addenda import with_addenda
from ctxchat.context.assemble import assemble
from ctxchat.context.presence import Presence, block_text, find
from ctxchat.context.register import due
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.conversation.state import State, step
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.import_export.audit import breaches
from ctxchat.import_export.formats import records_context
from ctxchat.rules.checks import checks_of, fully_checked, judge
from ctxchat.store.index import searchable
from ctxchat.store.reader import Reader
from ctxchat.text import squeezed

Verdict = Literal["never-said", "unknown", "paraphrased", "lost", "truncated", "ignored", "sent"]
_BY = {"breach": "drop", "unanswered": "drop", "rejected": "drop", "edit": "compaction", "redact": "drop"}
_NEARER = 0.5  # the score from which a statement is preferred to a question or reply that has the very words


@dataclass
class Diagnosis:
    text: str  # what was traced
    verdict: Verdict = "never-said"
    request: int | None = None  # None: the working set as it stands, which no request has carried yet
    reconstructed: bool = False  # an import's working set, as the other tool left it
    match: Literal["exact", "meaning"] = "exact"
    said: list[Statement] = field(default_factory=list)  # the one that counts most comes first
    nearest: list[Statement] = field(default_factory=list)  # other sentences that may have been meant
    rule: Rule | None = None  # in the register; or with id 0, made from the words
    checked: bool = False  # code can tell whether a reply keeps it
    evidence: str = ""  # a summary's rewording, a breach's reason, or why nothing can be told
    # Where it has left the working set
    by: str | None = None
    cut: Cut | None = None
    left_after: int = 0  # the newest message when it left
    undoable: bool = False  # that cut is the last one
    replaced: bool = False  # the system prompt, project file, pin or note that had it was changed
    back: bool = False  # the next request will carry it again
    # Where it is in the working set
    working_set: WorkingSet = field(default_factory=WorkingSet)
    blocks: tuple[int, ...] = ()
    crossed: bool = False  # a cut has come since that request, and has left it in
    reply: Message | None = None  # to that working set
    mark: CheckResult | None = None  # of that reply, from a check or else from a judge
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

    @property
    def wants_a_judge(self) -> bool:
        """Whether a reply followed it that nothing has checked against it."""
        holds = self.rule and self.rule.status != "revoked"
        return bool(holds and self.verdict == "sent" and self.reply and not self.mark)


def diagnose(session: Reader, text: str, request: int | None = None) -> Diagnosis:
    """Trace a phrase, or the sentence that it means.

    By default in the last chat request; or in the working set now, where a cut has since taken it out.
    """
    if not squeezed(text):
        raise UsageError("Give the rule or phrase to look for.")
    found = _trace(session, text, request)
    if found.said and _states(found.said[0], text):
        whole = _whole(found)
        return _meant(session, whole, request) if whole and _only_echoed(found, whole) else found
    if numbered := re.search(r"(?i)\brule\s*#?([0-9]{1,9})\b", text):
        if rule := session.state.rule(int(numbered[1])):
            return _meant(session, rule.text, request)
        if not found.said:
            raise CtxchatError("not_found", f"There is no rule {numbered[1]}. /rules lists them.")
    # Words that fill half of a question or reply were quoted from it.
    if any(each.where == "tool" or 2 * len(text) > len(each.sentence) > 20 for each in found.said[:1]) and (
        found.said[0].where != "user" or not re.match(r"(?i)\s*why\b", found.said[0].sentence)
    ):
        return found
    event = session.leaf if request is None else session.requests.event(request)
    scored = [
        pair
        for pair in statements.ranked(session, text, event)
        if squeezed(text) != squeezed(pair[1].sentence)
    ]
    if found.said:
        scored = [pair for pair in scored if pair[0] >= _NEARER and not is_question(pair[1].sentence)]
    if scored and scored[0][0] >= statements.NEAR:
        found = _meant(session, scored[0][1].sentence, request)
        found.nearest = statements.rivals(scored)
    elif not found.said:
        found.nearest = [statement for score, statement in scored[:3] if score >= statements.NEAR * 0.75]
    return found


def _meant(session: Reader, sentence: str, request: int | None) -> Diagnosis:
    found = _trace(session, sentence, request)
    found.match = "meaning"
    return found


def _states(said: Statement, phrase: str) -> bool:
    """Whether the user stated the words, and did not just ask with them or have them inside a longer word."""
    if said.where in ("assistant", "tool") or (said.message and is_question(said.sentence)):
        return False
    return bool(re.search(f"(?<![A-Za-z]){statements.spelling(phrase)}", said.sentence))


def _whole(found: Diagnosis) -> str:
    """The rule or sentence that the words are a part of."""
    whole = found.rule.text if found.rule and found.rule.text != found.text else found.said[0].sentence
    return "" if squeezed(whole) == squeezed(found.text) else whole


def _only_echoed(found: Diagnosis, whole: str) -> bool:
    """Whether the words are left only in questions or, for a rule, in replies: "seafood" after its ban."""
    of_a_rule = found.rule is not None and bool(found.rule.id or rules_in(whole))
    blocks = [found.working_set.blocks[index] for index in found.blocks]
    return bool(blocks) and all(
        of_a_rule
        if block.role == "assistant"
        else block.role == "user" and is_question(sentence_with(block_text(block), found.text))
        for block in blocks
    )


def _trace(session: Reader, text: str, request: int | None) -> Diagnosis:
    if request is not None:
        return _diagnose(session, text, request)
    last = _diagnose(session, text, session.requests.last_chat())
    if not last.request:
        return last
    held = find(text, standing(session.state)).verdict == "sent"
    cut_since = session.cut_since(session.requests.event(last.request))
    if (last.verdict == "never-said" and held) or (last.blocks and cut_since and not held):
        return _diagnose(session, text, None)
    last.back, last.crossed = held and not last.blocks, bool(held and last.blocks and cut_since)
    return last


def standing(state: State, reconstructed: bool = False) -> WorkingSet:
    """The working set as it stands, with what the next message must carry."""
    if reconstructed:  # the other tool added no addenda
        return assemble(state)
    asked = step(state, MessageAdded(Message(state.latest + 1, "user")))
    return assemble(with_addenda(asked, due(asked)))


def _diagnose(session: Reader, text: str, request: int | None) -> Diagnosis:
    event = session.requests.event(request) if request is not None else session.leaf
    state = session.state_at(event)
    reconstructed = bool(session.origin) and not request and not session.requests.last_chat()
    sent = session.requests.working_set(request) if request else standing(state, reconstructed)
    found = Diagnosis(text, request=request, reconstructed=reconstructed, working_set=sent)
    reply, last_said = _read_transcript(session, found, event)
    changed_at = _read_the_rest(session, found, event)
    presence = find(text, sent)
    if not found.said and presence.verdict == "sent":  # such as words that only a summary has
        found.said.append(Statement("the working set", text))
    if not found.said:
        return found
    # A reply that quotes the user is not the user saying it again, and neither is a question about it.
    for counts in (lambda said: said.where != "assistant", lambda said: _states(said, text)):
        found.said = list(filter(counts, found.said)) or found.said
    found.rule = _rule(state, found)
    found.checked = fully_checked(found.rule) and found.rule.status != "revoked"
    # Some files record their summaries and nothing else. They can show a loss, and never that it was sent.
    summarised = presence.verdict != "sent" and any(block.kind == "summary" for block in sent.blocks)
    if not request and not records_context(session.origin) and not summarised:
        found.verdict, found.evidence = "unknown", "This export does not record what the model was sent."
        broken = breaches(session, found.rule, found.said[0].message, state.latest)
        if found.rule.status != "revoked" and (first := next(broken, None)):
            found.evidence += f" Reply {first.reply} breaks it: {first.reason}."
    elif presence.verdict == "hidden":
        found.verdict, found.evidence = "unknown", presence.evidence
    elif presence.verdict == "sent":
        _check(session, found, presence, reply)
    else:
        found.verdict = "paraphrased" if presence.verdict == "paraphrased" else "lost"
        found.evidence = presence.evidence
        if changed_at > last_said:
            _find_change(session, found, changed_at)
        else:
            _find_cut(session, found, last_said, event)
    return found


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
                found.said.append(
                    Statement(message.role, sentence_with(text, found.text), message.number, turn)
                )
                last = key - session.base
    return reply, last


def _read_the_rest(session: Reader, found: Diagnosis, event: int) -> int:
    """Note the pins, notes and prompts that have had the text. Gives the event that took it from the last."""
    phrase, changed_at = squeezed(found.text), 0
    said: dict[str, Statement] = {}
    holding = set()
    for at, where, text in statements.versions(session, event):
        if phrase in squeezed(text):
            said[where] = Statement(where, sentence_with(text, found.text))
            holding.add(where)
        elif where in holding:
            holding.remove(where)
            changed_at = at
    # Pinning what a message said is not saying it again.
    typed = any(each.where == "user" and _states(each, found.text) for each in found.said)
    found.said += [each for each in said.values() if not (typed and each.where.startswith("rule"))]
    return 0 if holding else changed_at


def _find_change(session: Reader, found: Diagnosis, changed_at: int) -> None:
    parent = session.parent(changed_at)
    found.cut = next((cut for at, cut in (*session.cuts(), *session.cuts(undone=True)) if at == parent), None)
    found.by = _BY.get(found.cut.kind, found.cut.kind) if found.cut else "drop"
    found.left_after, found.replaced = session.latest_at(changed_at), True


def _rule(state: State, found: Diagnosis) -> Rule:
    """The register's rule with these words; else the words themselves, or the rule that holds them."""
    phrase, own = squeezed(found.text), Rule(0, found.text)
    held = [rule for rule in state.rules if rule.status != "dismissed" and phrase in squeezed(rule.text)]
    if held:
        rule = max(held, key=lambda rule: (rule.active, -len(rule.text)))
        return rule if checks_of(rule) or rule.checks is not None or not checks_of(own) else own
    stated = (text for said in found.said[:20] if said.where == "user" for text in rules_in(said.sentence))
    # A word of a rule can ask for the opposite of the rule: "bullet points" in "no bullet points".
    whole = next((Rule(0, text) for text in stated if phrase in squeezed(text)), own)
    return whole if checks_of(whole) or not checks_of(own) else own


def mark(rule: Rule, text: str) -> CheckResult | None:
    with suppress(CtxchatError):  # a check that cannot finish gives no verdict
        return judge(rule, text) if text.strip() else None
    return None


def _check(session: Reader, found: Diagnosis, presence: Presence, reply: Message | None) -> None:
    blocks, rule = found.working_set.blocks, found.rule
    # A reply that repeats the words is no statement of the rule, and neither is a question.
    found.blocks = tuple(i for i in presence.blocks if blocks[i].role != "assistant") or presence.blocks
    asking = {i for i in found.blocks if is_question(sentence_with(block_text(blocks[i]), found.text))}
    found.blocks = tuple(i for i in found.blocks if i not in asking) or found.blocks
    found.verdict = "sent"
    said_at = min((said.message or 0 for said in found.said), default=0)
    # With no request behind it, only an imported reply is known to have followed this working set.
    if reply and (found.request or (session.origin and not reply.request and reply.number > said_at)):
        whole = reply.ending in ("complete", "length", "refused") and reply.text.strip() and not reply.calls
        found.reply = reply if whole else None
    if rule and rule.status != "revoked":

        def marked(number: int, text: str) -> CheckResult | None:
            judged = (each.mark for each in session.verdicts(number)[::-1] if each.rule == rule.text)
            return mark(rule, text) or next(judged, None)

        found.breaking = tuple(
            block.message
            for block in blocks[found.blocks[0] + 1 :][-400:]
            if block.role == "assistant" and block.message and block.message > said_at and not block.calls
            if (earlier := marked(block.message, block.text)) and not earlier.kept
        )
        found.mark = marked(found.reply.number, found.reply.text) if found.reply else None
        if found.mark and not found.mark.kept:
            found.verdict, found.evidence = "ignored", found.mark.reason
            found.checked = not found.mark.judge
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
        return find(found.text, standing(session.state_at(pair[0]), found.reconstructed)).verdict != "sent"

    index = bisect_left(cuts, True, key=gone)
    offloaded = found.said[-1].where == "tool"
    if index < len(cuts):
        at, cut = cuts[index]
        before = session.state_at(session.parent(at))
        if not offloaded or find(found.text, standing(before, found.reconstructed)).verdict == "sent":
            stubbed = any(stub.message == found.said[-1].message for stub in cut.offloaded)
            found.by = "offload" if stubbed else _BY.get(cut.kind, cut.kind)
            found.cut, found.left_after, found.undoable = cut, before.latest, at == newest
            return
    found.by = "offload" if offloaded else "drop"
