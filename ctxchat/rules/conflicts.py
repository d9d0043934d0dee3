"""Noticing that a message lifts a rule, or that a new rule contradicts an old one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from ctxchat.conversation.rule import Rule
from ctxchat.rules.clauses import Clause, clauses
from ctxchat.rules.cues import CONDITIONS, LASTING, PADDING, words
from ctxchat.rules.forms import STYLE
from ctxchat.rules.lexicon import Lexeme, cues_of, read

_LONGEST_RULE = 600
_AGAINST = frozenset({"dont", "never", "stop", "no", "over"})
_DISLIKE = re.compile(r"hate|dislike|detest|despise|stand|\bnot\b|dont|hasse|odio|odeio|ненавижу|讨 厌|嫌")
_REMOVES = re.compile(r"(?:drop|remove|delete|ditch|unpin|undo|lose)\b")
_RESUMES = re.compile("longer|back|resume|ya |mais|volt|больше|снова|опять|теперь|恢|解")
# Terms with one of these cues, or with none, say what a rule is about. The rest is its grammar.
_SUBJECTS = STYLE - {"limit"} | frozenset(
    {"choice", "act", "secret", "trait", "need", "method", "piece", "name", "ing", "consent", "disclose"}
)
_EMPTY = frozenset(
    {"do", "or", "be", "using", "doing", "want", "like", "about", "what", "thing", "them", "out"}
)
_SAYING = frozenset(
    {
        "speak",
        "answer",
        "reply",
        "respond",
        "writ",
        "talk",
        "add",
        "includ",
        "giv",
        "keep",
        "say",
        "mention",
        "remov",
    }
)
# A reply can have only one of each group.
_RIVALS = (
    {"json", "yaml", "xml", "prose"},
    {"json", "bullets", "numbered", "prose"},
    {"json", "markdown"},
    {"prose", "markdown"},
    {"upper", "lower"},
    {"short", "long"},
    {"formal", "casual"},
    {"metric", "imperial"},
    {"celsius", "fahrenheit"},
    {"tabs", "spaces"},
    {"british", "american"},
    {"euro", "dollar", "sterling"},
    {"npm", "pnpm", "yarn", "bun"},
)
_RIVAL_PAIRS = {frozenset(pair) for group in _RIVALS for pair in combinations(group, 2)}
# Rules with one slot to fill: two of a kind clash when they fill it differently.
_SLOTS = {
    "name": r"\b(?:call me|address me as|refer to me as|my name is|nenn mich|llámame|appelle-moi)\s+(.+)",
    "start": r"\b(?:start|begin|open)\b.{0,40}?\bwith\s+(.+)",
    "end": r"\b(?:end|finish|close|sign off)\b.{0,40}?\bwith\s+(.+)",
}
_NUMBERS = dict(
    zip(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"],
        range(1, 11),
        strict=True,
    )
)
_LENGTH = frozenset({"word", "sentence", "paragraph", "line", "character", "short"})


@dataclass(frozen=True)
class _Stance:
    """What a rule asks for and forbids."""

    wanted: frozenset[str]
    banned: frozenset[str]
    languages: frozenset[str]
    amounts: dict[tuple[str, str], float]  # (most, least or exact; unit) → number
    slots: dict[str, frozenset[str]]
    conditional: bool

    @property
    def subjects(self) -> frozenset[str]:
        return self.wanted | self.banned


def lifts(clause: Clause) -> bool:
    """Whether a clause takes a rule back, and so is not one itself."""
    cues, said = clause.cues, words(clause.terms)
    if "lift" in cues or ("rule" in cues and said and _REMOVES.match(said[0].text)):
        sets_one = clause.opening & {"dont", "never", "always"} or ("scope" in cues and "rule" not in cues)
        return not (sets_one or cues & CONDITIONS or clause.opening & {"wh", "aux"})
    if cues & (CONDITIONS | {"always", "never", "consent", "nag", "question"}):
        return False
    if "may" not in cues:
        # "I eat meat again."
        return "fact" in clause.opening and "again" in said[-1].cues
    if ("habit" in cues and cues & {"dont", "stop"}) or ("speak" in cues and not cues & {"again", "stop"}):
        return False
    if cues & {"again", "stop"} or ("now" in cues and not cues & {"dont", "no", "only", "need"}):
        return True
    return any("may" in term.cues and _RESUMES.search(term.text) for term in said)


def lifted(message: str, rules: Sequence[Rule]) -> list[Rule]:
    """The active rules that a message takes back. "Scratch that rule" means the latest."""
    active = [rule for rule in rules if rule.active]
    if not active:
        return []
    ended: set[int] = set()
    for clause in clauses(message):
        ended.update(rule.id for rule in _lifted_by(clause, message, active))
    return [rule for rule in active if rule.id in ended]


def merely_lifts(rule_text: str, rules: Sequence[Rule]) -> bool:
    """Whether words such as "Stop answering in French" end an active rule and ask for nothing else."""
    said = words(read(rule_text[:_LONGEST_RULE]))
    if "stop" not in cues_of(said[:2]) or cues_of(said) & (LASTING | {"over"}):
        return False
    ended = lifted(rule_text, rules)
    known = frozenset[str]().union(*(_stance(rule.text).subjects for rule in ended))
    return bool(ended) and _subjects(said) <= known


def contradicted(new_rule_text: str, rules: Sequence[Rule]) -> list[Rule]:
    """The active rules that cannot hold together with a new one, or that it plainly replaces."""
    new = _stance(new_rule_text)
    return [rule for rule in rules if rule.active and _clash(new, _stance(rule.text))]


def _lifted_by(clause: Clause, message: str, rules: list[Rule]) -> list[Rule]:
    cues = clause.cues
    text = message[clause.start : clause.end]
    outright = lifts(clause) or bool(re.match(r"(?i)never ?mind\b", text))
    permits = "may" in cues and "question" not in cues and not cues & {"never", "past", "third"}
    halts = "stop" in clause.opening or ("stop" in cues and bool(clause.opening & {"dont", "no"}))
    if not (outright or permits or halts) or re.match(r"(?i)(?:don['’]?t|do not|never) (?:stop|quit)", text):
        return []
    named = _subjects(read(text[:_LONGEST_RULE]))
    if outright and "rule" in cues and not named:
        numbers = {term.text for term in clause.terms if "number" in term.cues}
        if numbers:
            return [rule for rule in rules if str(rule.id) in numbers]
        every = "any" in cues or re.search(r"(?i)\ball\b|rules|constraints|regeln|reglas|règles|regras", text)
        return rules if every else rules[-1:]
    if outright and not named and re.search(r"(?i)(?:i|just) (?:said|told you|asked)", text):
        return rules[-1:]
    if cues & {"limit", "unit"} or "long" in named or "length" in named:
        named |= _LENGTH if not named & _LENGTH - {"short"} else {"short"}
    ruled = {language for rule in rules for language in _stance(rule.text).languages}
    if re.search(r"(?i)\blanguage\b", text):
        named |= ruled
    elif outright and {"language", "may"} <= cues and not cues & {"stop", "dont"}:
        # "You can go back to English" ends a rule for any other language.
        named = frozenset(ruled - named)
    shared = []
    for rule in rules:
        stance = _stance(rule.text)
        # "Stop using emoji" ends a rule that asked for them; "you may use emoji" ends one that forbade them.
        subjects = (
            stance.subjects
            if outright
            else stance.wanted
            if halts
            else stance.banned | stance.wanted & _LENGTH
        )
        if permits and re.search(r"(?i)(?:have|need) to|neednt", text):
            subjects |= stance.wanted
        shared.append(len(named & subjects))
    best = max(shared)
    # Most of what the clause names must be in the rule, or it is about something else.
    explicit = halts or cues & {"rule", "said", "nag", "again", "now", "stop", "scope"}
    enough = best and best * 2 >= len(named - _LENGTH) + (
        -1 if outright and explicit else 0 if explicit else 1
    )
    return [rule for rule, count in zip(rules, shared, strict=True) if enough and count == best]


def _clash(new: _Stance, old: _Stance) -> bool:
    if any(old.slots.get(slot, filler) != filler for slot, filler in new.slots.items()):
        return True
    if new.conditional != old.conditional:
        return False
    for one, other in ((new, old), (old, new)):
        if one.banned and other.wanted and _same(one.banned, other.wanted, one.wanted & other.wanted):
            return True
    # What is left, once the rival choices are set aside, says where each applies: "in comments", "for Go".
    rivals = {a for a in new.wanted for b in old.wanted - new.wanted if frozenset((a, b)) in _RIVAL_PAIRS}
    choices = {name for pair in _RIVAL_PAIRS for name in pair} | new.languages | old.languages | _LENGTH
    here, there = new.wanted - choices, old.wanted - choices
    if here != there and not (here and there and (here <= there or there <= here)):
        return False
    if rivals or (new.languages and old.languages and not new.languages & old.languages):
        return True
    return any(
        unit == old_unit and _amounts_clash(bound, number, old_bound, old_number)
        for (bound, unit), number in new.amounts.items()
        for (old_bound, old_unit), old_number in old.amounts.items()
    )


def _same(banned: frozenset[str], wanted: frozenset[str], common: frozenset[str]) -> bool:
    """Whether what one rule forbids is what the other asks for, and not merely near it."""
    return bool(banned & wanted) and (
        banned <= wanted or (wanted - common <= banned and len(banned - wanted) < 1)
    )


def _amounts_clash(bound: str, number: float, old_bound: str, old_number: float) -> bool:
    if bound == old_bound:
        return number != old_number
    return number > old_number if bound == "least" or old_bound == "most" else number < old_number


def _stance(text: str) -> _Stance:
    text = text[:_LONGEST_RULE]
    terms = read(text)
    wanted: list[Lexeme] = []
    banned: list[Lexeme] = []
    for part in _phrases(terms):
        against = False
        # German and Japanese put the negation last.
        trailing = bool(part[-1].cues & _AGAINST) or ("dont" in cues_of(part) and not part[-1].text.isascii())
        for term in part:
            if term.cues & _AGAINST or ("taste" in term.cues and _DISLIKE.search(term.text)):
                against = True
            elif "limit" in term.cues:
                against = False
            (banned if against or trailing else wanted).append(term)
    amounts = _amounts(terms)
    if amounts:
        wanted, banned = wanted + banned, []
    slots = {
        slot: frozenset(
            term.text for term in read(found.group(1)) if not term.cues & (PADDING | {"scope", "the", "a"})
        )
        for slot, pattern in _SLOTS.items()
        if not banned and (found := re.search(pattern, text, re.IGNORECASE))
    }
    languages = frozenset(term.topic for term in wanted if "language" in term.cues)
    conditional = bool(cues_of(terms) & CONDITIONS)
    return _Stance(_subjects(wanted), _subjects(banned), languages, amounts, slots, conditional)


def _phrases(terms: list[Lexeme]) -> list[list[Lexeme]]:
    """Terms grouped so that a negation reaches no further than its group."""
    groups: list[list[Lexeme]] = [[]]
    for term, following in zip(terms, [*terms[1:], None], strict=False):
        if not term.cues & PADDING:
            groups[-1].append(term)
        elif following and following.cues & {"order", "speak", "always", "only", "make", "join"}:
            groups.append([])
    return [group for group in groups if group]


def _amounts(terms: list[Lexeme]) -> dict[tuple[str, str], float]:
    amounts = {}
    bounds = [term.topic for term in terms if "limit" in term.cues and term.topic]
    for at, term in enumerate(terms):
        number = _NUMBERS.get(term.text) or (
            int(term.text) if term.text.isdecimal() and len(term.text) < 10 else None
        )
        if number is None:
            continue
        unit = next((later.topic for later in terms[at + 1 : at + 3] if "unit" in later.cues), "")
        near = [
            other.topic for other in terms[max(at - 3, 0) : at + 3] if "limit" in other.cues and other.topic
        ]
        if unit or bounds or cues_of(terms) & {"act", "over"}:
            amounts[(near or bounds or ["most"])[0], unit] = float(number)
    return amounts


def _subjects(terms: list[Lexeme]) -> frozenset[str]:
    return (
        frozenset(
            term.topic or _stem(term.text)
            for term in terms
            if (not term.cues or term.cues & _SUBJECTS)
            and term.text not in _EMPTY
            and "limit" not in term.cues
        )
        - _SAYING
    )


def _stem(word: str) -> str:
    return re.sub(r"(.)\1$", r"\1", re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", word))
