"""The grammar of one sentence: which of its terms bind the whole reply, and whether each is wanted or barred.

A clause counts only if every word in it is accounted for. An unknown word may narrow the rule
("in commit messages", "per paragraph") or soften it ("you may"), so it leaves the clause with no check.
"""

import re
from dataclasses import dataclass, field

from ctxchat.conversation.rule import Check
from ctxchat.rules.checks.numerals import NUMBER
from ctxchat.rules.checks.wording.readers import TERM
from ctxchat.rules.checks.wording.vocabulary import (
    NAMES_REPLY,
    NEGATIONS,
    NEUTRAL,
    OTHER_SUBJECT,
    TRADE,
    Term,
)

_JOINT = r"((?:\s*(?:[,;:()/—–]| -+ |\b(?:and|or|nor|but|so|because|since|plus)\b))+)"
# A long preamble may run straight into the order: "my eyes tire easily therefore I'd like you to keep…".
_LEAD_IN = rf"(?<=\w) (?=(?:please|must|that you|therefore) [a-z ]{{0,40}}{NAMES_REPLY}[a-z ]{{0,30}} {TERM})"
# Words beside a term that ask for something which its check does not test.
_UNTESTED = r"\b(?:translat\w+|summari[sz]e|short|brief(?:ly)?|concise(?:ly)?|simple)\b"
# A clause of nothing but these asks for nothing.
_IDLE = frozenset(
    """
    please ever always only just thanks again though ok must you too hey oh ugh btw as a rule rules max
    reply answer answers respond use in with
    """.split()  # noqa: SIM905
)
_SCOPE = (
    r"(?:(?:only|just|always|at least|especially|not) )*(?:for|in|inside|within|on|during|after|before"
    r"|regarding|about|with|around|outside)\b"
)
# "Write a poem about ..." commissions the reply itself, so its subject matter needs no accounting for.
_COMMISSION = (
    r"(?:please )*(?:write|rewrite|compose|generate|create|draft|make|give me|tell|provide|name|criticize)"
    rf"(?: me| and expand)? (?:an? |the (?:following|names|pros|\w+ funny)|this |{TERM}|\d)"
)
_PART = (
    r"\b(?:each|every|per|always|also|end|start|beginning|the top(?! \d)|after|before"
    r"|too|commit|title|subject)\b"
)
_ABOUT_ME = r"\b(?:i|i'm|im|i've|my|we|we're|our)\b"
_REPORT = (
    r"(?:you (?:keep|are (?:still )?\w+ing|have been|use|still|just)|(?:your|this|that"
    r"|the) \w+ (?:is|are|has|have|keep))\b"
)
# Known words that still change what a sort of term means.
_SPOILERS = {
    "count": r"\bwrap|\bto (?:messages|anything|text)\b",
    "edge": r"\btranslat",
    "words": rf"\b(?:translat|keep|format|that contain|that include)|{TERM} "
    r"(?:type|format|mode|style|characters)",
    "language": r"\b(?:also|add|include)\b.* (?:in|into|to) ",
    "form": r"\b(?:add|include)\b|\balso (?:give|provide)",
    "feature": rf"\b(?:short|brief|concise|simple) {TERM}|{TERM} "
    rf"(?:short|brief|concise|simple)|format {TERM}",
}
# "Don't always use bullets" and "not only tables" bar less than they seem to.
_PARTIAL = (
    rf"\b(?:not|never) (?:always|just|only|every|all)\b|\b(?:not|never)\b.* (?:only|just)(?: an?)? {TERM}"
)


@dataclass
class Reading:
    """What one sentence gives."""

    checks: list[Check] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # the words that ask for more than those checks test


@dataclass
class _Clause:
    joint: str
    words: list[str]
    terms: list[Term]
    negations: int
    unknown: list[str]

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def bare(self) -> bool:
        """Nothing but a term, as in a list of them."""
        return re.fullmatch(
            rf"(?:(?:any|an?|the|using|adding|saying) )*{TERM}(?: \w+)?", self.text
        ) is not None and (self.words[-1] not in ("only", "instead"))


def _clause(joint: str, text: str, terms: dict[str, Term]) -> _Clause:
    words = re.findall(r"[\w']+|[^\s.!?…。*_¡¿-]", text)
    own = [terms[word] for word in words if word in terms]
    known = (
        NEUTRAL | NEGATIONS | {"instead"} | (TRADE if any(term.sort == "amount" for term in own) else set())
    )
    if re.search(NAMES_REPLY, text):
        known |= {"each"}
    unknown = [
        word for word in words if word not in known and word not in terms and word.isalnum() | ("'" in word)
    ]
    return _Clause(joint, words, own, sum(word in NEGATIONS for word in words), unknown)


def _split(sentence: str, terms: dict[str, Term]) -> list[_Clause]:
    if (lead := re.search(_LEAD_IN, sentence)) and not NEGATIONS & set(sentence[: lead.start()].split()[-3:]):
        preamble = re.split(_JOINT, sentence[: lead.start()])[-1]
        if _clause("", preamble, terms).unknown and not re.search(OTHER_SUBJECT, preamble):
            sentence = f"{sentence[: lead.start()]} so {sentence[lead.end() :].removeprefix('therefore')}"
    parts = ["", *re.split(_JOINT, sentence)]
    clauses = []
    for joint, text in zip(parts[::2], parts[1::2], strict=True):
        # "French without emoji" and "no emoji no tables" are two rules; "never X without asking" is one.
        head, *rest = re.split(
            rf"(?=\b(?:without|with no|no|not|never)\b(?: (?!no\b)[a-z]+){{0,2}} {TERM})", text
        )
        for piece in rest:
            first = _clause(joint, head, terms)
            if first.terms and not (first.negations and piece.startswith("without")):
                clauses.append(first)
                joint, head = ",", ""
            head += piece
        clauses.append(_clause(joint, head, terms))
    return [clause for clause in clauses if clause.words]


def _barred(clauses: list[_Clause], at: int, before: bool | None) -> bool | None:
    """Whether a clause rules its terms out, or None if unclear. `before` is the last clause's answer."""
    clause = clauses[at]
    if clause.negations:
        return True if clause.negations == 1 and not re.search(_PARTIAL, clause.text) else None
    rest = clauses[at + 1 :]
    closing = next((later for later in rest if not later.bare), None)
    if (
        clause.bare
        and closing
        and closing.negations
        and re.match(rf"{TERM} (?:is|are|should|must|forbidden)", closing.text)
    ):
        return True  # "commas and dashes are forbidden"
    if re.search(r"\bn?or\b|/", clause.joint):
        return True if before else None
    if before is False or re.search(r"[;:(]|but|so|because", clause.joint):
        return False
    listed = next((later.joint for later in rest if later.joint.strip() != ","), "")
    if "and" not in clause.joint and re.search(r"\bn?or\b", listed):
        return before
    if not (clause.bare or clause.words[0].endswith("ing")) or not clause.terms:
        return False
    term = clause.terms[0]
    if term.sort not in ("feature", "words") and not (term.sort == "form" and term.barred):
        return False
    # After "no emoji," a bare "bullet points" may be the next thing barred or the first thing wanted.
    if not term.wanted or term.sort == "words" or term.barred == (Check("no", "emoji"),):
        return before
    return before if "and" in clause.joint + listed and not clauses[at - 1].text.startswith("no ") else None


def _one_subject(clause: _Clause) -> bool:
    """False for "headings in French" or "keep bullets under 10 words", where one term is about another."""
    sorts = [term.sort for term in clause.terms]
    if any(re.search(_SPOILERS[sort], clause.text) for sort in sorts if sort in _SPOILERS):
        return False
    if len(sorts) < 2:
        return sorts != ["feature"] or not re.search(rf"\bkeep (?:the |your )?{TERM}$", clause.text)
    if clause.negations or sorts.count("count") > 1 or (sorts[0] == "words" and "language" in sorts):
        return False
    marks = [at for at, word in enumerate(clause.words) if re.match(TERM, word)]
    for place, (at, term) in enumerate(zip(marks, clause.terms, strict=True)):
        placed = re.search(r"\b(?:in|as|with|using)(?: an?)?$", " ".join(clause.words[:at]))
        if term.sort == "feature" and not (placed and term.wanted):
            return False
        if place and term.sort == "count" and any(each.sort == "feature" for each in clause.terms[:place]):
            return False
    return True


def _in_commission(clause: _Clause) -> list[Check]:
    """The terms that say how to write the piece, read from the few words around each."""
    checks: list[Check] = []
    marks = [at for at, word in enumerate(clause.words) if re.match(TERM, word)]
    for at, term in zip(marks, clause.terms, strict=True):
        before, after = " ".join(clause.words[:at]), clause.words[at + 1 : at + 2]
        barred = re.search(
            r"\b(?:without|no|not|refrain from)(?: (?:use|using|any|contain|include|mentioning))*$", before
        )
        how = re.search(
            r"\b(?:in|into|with|using|use|is|that's|has|of|contains?|containing"
            r"|includes?)(?: (?:only|all|the))*$",
            before,
        )
        ends = not after or after[0] in NEUTRAL or after[0] in ("about", "for", "ask")
        if barred and ends:
            checks += term.barred
        elif not clause.negations and ((how and ends) or (term.sort == "count" and before.endswith(" a"))):
            checks += term.wanted if term.sort != "feature" else ()
    return checks


def is_label(text: str) -> bool:
    """Whether the words before a colon say what the rest is about."""
    general = rf"{NAMES_REPLY}|{_ABOUT_ME}|\b(?:rule|thing|request|reminder|be|not|instruction|guideline)s?\b"
    narrowed = re.match(_SCOPE, text) or not re.search(general, text)
    return bool(narrowed and set(re.findall(r"\w+", text)) - NEUTRAL - NEGATIONS)


def names_other_subject(sentence: str) -> bool:
    """Whether later words may be about something that this text brought up, such as a commit message."""
    if set(sentence.split()) & NEGATIONS or re.search(
        rf"{_ABOUT_ME}|\byou(?: are|'re) an? |\bact as ", sentence
    ):
        return False
    subject = re.match(
        r"\s*(?:(?:keep|make|write) ([\w ]+) (?:short|brief|concise)\b|([\w ]+?) (?:should|must)\b)", sentence
    )
    unknown = subject and set((subject[1] or subject[2]).split()) - NEUTRAL
    several = re.match(rf"\s*(?:give|suggest|list|offer|propose)(?: me)? {NUMBER} ", sentence)
    return bool(unknown or several or re.search(OTHER_SUBJECT, sentence))


def read(sentence: str, terms: dict[str, Term], *, elsewhere: bool, wary: bool) -> Reading:
    """`elsewhere`: an earlier sentence named another subject. `wary`: any unknown word may be one."""
    sentence = sentence.strip()
    if re.match(_REPORT, sentence) and not re.search(
        r"\b(?:forbidden|banned|to be|language|limit\w*|max\w*|cap\w*)\b", sentence
    ):
        return Reading([], [sentence])
    if sentence.endswith("?") and "please" not in sentence:
        return Reading([], [sentence])
    commission = re.match(_COMMISSION, sentence) and not re.search(_PART, sentence)
    clauses = _split(sentence, terms)
    reading = Reading()
    barred: bool | None = False
    for at, clause in enumerate(clauses):
        following = clauses[at + 1] if at + 1 < len(clauses) else None
        barred = _barred(clauses, at, barred)
        if commission and clause.unknown:
            reading.checks += _in_commission(clause)
            reading.unchecked.append(clause.text)
            continue
        if clause.unknown and not clause.terms:
            if re.match(_SCOPE, clause.text) and not re.match(
                r"(?:in|with) (?:other|particular|short|general|an? )", clause.text
            ):
                return Reading([], [sentence])
            if following and ":" in following.joint and is_label(clause.text):
                return Reading(reading.checks, [sentence])  # "Headlines: at most 8 words"
        if (
            clause.terms
            and following
            and re.match(_SCOPE, clause.text)
            and at == 0
            and clause.terms[0].sort == "feature"
        ):
            return Reading([], [sentence])  # "In tables, no emoji"
        alternative = following and not barred and re.search(r"\bor\b|/", following.joint)
        pronoun = {"them", "they"} & set(clause.words) and not re.search(NAMES_REPLY, sentence)
        astray = (elsewhere or pronoun) and not re.search(NAMES_REPLY, clause.text)
        if "and" in clause.joint and re.match(rf"(?:the|your|every) (?:entire )?{NAMES_REPLY}", sentence):
            astray = False
        if barred is not None and not (clause.unknown or alternative or astray) and _one_subject(clause):
            found = [term.barred if barred else term.wanted for term in clause.terms]
        else:
            found = []
        reading.checks += [check for checks in found for check in checks]
        if not _is_reason(clause, following):
            reading.unchecked += _unchecked(clause, found)
        if not commission and (names_other_subject(clause.text) or (wary and clause.unknown and not barred)):
            elsewhere = True
    return reading


def _is_reason(clause: _Clause, following: _Clause | None) -> bool:
    """Whether a clause only says why: "I'm on my phone, so…", "…, they annoy me"."""
    if re.search(r"because|since", clause.joint) or (following and re.search(r"\bso\b", following.joint)):
        return bool(clause.unknown) and not re.match(
            r"(?:please |ever )*(?:never|do not|always|be|use)\b", clause.text
        )
    return bool(
        re.match(r"(?:they|it|it's|they're|i use|i'm on|i am on) ", clause.text)
        and clause.unknown
        and clause.joint.strip() == ","
    )


def _unchecked(clause: _Clause, found: list[tuple[Check, ...]]) -> list[str]:
    """What a clause asks for beyond `found`, the checks of each of its terms."""
    if not found:
        return [] if set(clause.words) <= _IDLE else [clause.text]
    # One table or one word in a reply does not show that it has nothing else.
    exclusive = {"only", "exclusively", "solely"} & set(clause.words) and any(
        check.kind in ("has", "require") for checks in found for check in checks if len(checks) == 1
    )
    if exclusive or not all(found) or any(term.partial for term in clause.terms):
        return [clause.text]
    return re.findall(_UNTESTED, clause.text)
