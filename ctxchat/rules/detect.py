"""Finding the standing rules in a typed message, with no model call."""

from dataclasses import dataclass
from functools import partial

from ctxchat.conversation.rule import Category
from ctxchat.rules.clauses import Clause, clauses
from ctxchat.rules.conflicts import lifts
from ctxchat.rules.cues import ABOUT_CHAT, PADDING
from ctxchat.rules.features import IDLE, MANY, SCOPED, rule_features
from ctxchat.rules.forms import FIRM, LIKELY, LOOSE, PLAIN
from ctxchat.rules.joining import Scored, joined
from ctxchat.rules.lexicon import read
from ctxchat.rules.scoring import Score, Scorer, categories, scores
from ctxchat.rules.trimming import trimmed

# The confidence needed to pin a rule on each footing, and one that names its scope.
_PIN = {FIRM: 0.85, LIKELY: 0.93, PLAIN: 0.96, LOOSE: 0.975}
_PIN_SCOPED = 0.6
# The confidence needed to suggest one. Each clause of a message is one more chance to be wrong.
_SUGGEST_SOLE, _SUGGEST, _SUGGEST_MANY = 0.04, 0.08, 0.15
_SUGGEST_FIRM, _SUGGEST_UNLIKELY = 0.02, 0.2  # on a firm footing; with nothing to go on
# With no cue but these, as in "Hello." or a lone name, a score is little more than the scorer's bias.
_EMPTY = PADDING | {"a", "the", "prep", "this", "chat", "greeting", "name", "number"}

_NO_LIFT = 0.4  # from here a clause is suggested though it reads like taking a rule back
_LISTED = 0.9
_LONGEST_RULE = 2000


@dataclass(frozen=True)
class DetectedRule:
    text: str
    start: int
    end: int
    category: Category
    confidence: float
    pinned: bool  # False: only suggested


def detect(message: str) -> list[DetectedRule]:
    """The rules that a message states, in order. Each text is exactly message[start:end]."""
    return find(message, scores)


def find(message: str, scorer: Scorer) -> list[DetectedRule]:
    """As `detect`, with any scorer, so that training can compare them."""
    parts = clauses(message)
    features = rule_features(parts)
    scored = list(map(partial(_decide, sole=len(parts) == 1), parts, features, scorer(parts, features)))
    runs = joined(scored, message)
    best = [max(run, key=lambda each: (each.pinned, each.found, each.confidence)) for run in runs]
    unread = iter(categories([each.clause.terms for each in best if not each.reading]))
    return [
        _rule(run, each, each.reading.category if each.reading else next(unread), message)
        for run, each in zip(runs, best, strict=True)
    ]


def _decide(clause: Clause, features: set[str], score: Score, sole: bool) -> Scored | None:
    confidence, lifting = score.confidence, lifts(clause)
    if (lifting and confidence < _NO_LIFT) or (_repeats_itself(clause) and FIRM not in features):
        return None
    if clause.place == "listed" and "question" not in clause.cues:
        return Scored(clause, max(confidence, _LISTED), True, not lifting, score.reading)
    found = confidence >= _bar(clause, features, sole)
    pinned = _bears_a_pin(features, confidence) and not lifting and not _maybe_pasted(clause)
    if found and score.reading:
        clause, sure = trimmed(clause, score.reading.inside)
        pinned = pinned and sure
    return Scored(clause, confidence, found, pinned, score.reading)


def _bears_a_pin(features: set[str], confidence: float) -> bool:
    if {FIRM, SCOPED} <= features:
        return confidence >= _PIN_SCOPED
    return any(footing in features and confidence >= least for footing, least in _PIN.items())


def _maybe_pasted(clause: Clause) -> bool:
    if clause.place == "after paste":  # The last paragraph may still belong to the paste.
        return not clause.cues & ABOUT_CHAT
    if clause.place == "maybe paste":
        return not clause.cues & (ABOUT_CHAT | {"scope", "consent"})
    return clause.place == "end of paste"


def _rule(run: list[Scored], best: Scored, category: Category, message: str) -> DetectedRule:
    start, text = run[0].clause.start, message[run[0].clause.start : run[-1].clause.end].rstrip()
    return DetectedRule(text, start, start + len(text), category, round(best.confidence, 2), best.pinned)


def _repeats_itself(clause: Clause) -> bool:
    """Padding and test text use the same few words over and over, as no rule does."""
    words = [term.text for term in clause.terms if term.text.isalpha()]
    return len(words) >= 8 and 2 * len(set(words)) <= len(words)


def _bar(clause: Clause, features: set[str], sole: bool) -> float:
    """The confidence needed to suggest."""
    if FIRM in features:
        return _SUGGEST_FIRM
    if clause.cues <= _EMPTY or {MANY, IDLE} <= features:
        return _SUGGEST_UNLIKELY
    if sole and "question" not in clause.cues:
        return _SUGGEST_SOLE
    return _SUGGEST_MANY if MANY in features else _SUGGEST


def categorise(rule_text: str) -> Category:
    terms = read(rule_text[:_LONGEST_RULE])
    return categories([terms])[0] if terms else "output"
