"""The usual ways of stating a rule. The scorer weighs them, and a pin takes less confidence with one."""

import re
from functools import lru_cache
from itertools import takewhile

from ctxchat.rules.clauses import Clause
from ctxchat.rules.cues import ABOUT_CHAT, CONDITIONS, LASTING, ORDERS, PAUSES, TASKS, opening, words
from ctxchat.rules.lexicon import Lexeme, cues_of

STYLE = frozenset({"surface", "habit", "tone", "language", "limit", "unit"})
FRAMES = frozenset({"scope", "project", "note", "now", "usually"})
QUESTIONS = frozenset({"wh", "aux"})

# A clause's footing says how much its wording alone supports a pin, from most to least.
FIRM = "firm"  # It says that it lasts: "from now on, no emoji".
LIKELY = "likely"  # It is about how the assistant behaves: "ask before deleting".
PLAIN = "plain"  # It merely reads like a rule: "I prefer tabs".
LOOSE = "loose"  # Nothing in its wording marks it as a rule.
PASSING = "passing"  # It points at one answer or one place: "drop the last bullet".

_ADDRESSED = frozenset({"whenyou", "wheni", "whenever"})
_VERBS = frozenset({"order", "speak", "dont", "never", "always", "consent"})
# After "write a riddle", "never mention time" is about the riddle, unless one of these widens it.
_BEYOND_A_PIECE = frozenset(
    {"any", "usually", "secret", "consent", "replies", "whenyou", "me", "again", "note", "act", "speak"}
)
_NOT_A_VERB = frozenset({"the", "is", "prep", "i", "we", "fact", "third"})
_INFLECTED = re.compile(r"[^s]s$|[^e]ed$")
_POINTING = frozenset(
    {"this", "the", "a", "i", "we", "me", "third", "iam", "quote", "name", "number", "idiom"}
)
_of_last_clause = lru_cache(maxsize=1)  # several features of a clause ask the same things in turn


def footing(clause: Clause, alone: bool, beside_piece: bool) -> str:
    """How well the wording bears a pin. Beside a task, a bare order may be about that task only."""
    form = form_of(clause)
    if len(clause.terms) > 45:
        return PLAIN if form == "scoped" else LOOSE
    if form == "one-off" or ("pointer" in clause.cues and not clause.cues & (LASTING | CONDITIONS)):
        return PASSING
    if beside_piece and form == "standing" and not clause.cues & _BEYOND_A_PIECE:
        return PASSING
    # "Each answer should be one word" follows "write ten questions".
    if (
        beside_piece
        and mood_of(clause) == "obliges"
        and not clause.cues & {"scope", "you", "always", "never"}
    ):
        return PASSING
    # "Be honest, is it any good" is a question.
    if form in ("style", "order") and any(
        term.cues & PAUSES and opening(clause.terms[at:]) & QUESTIONS for at, term in enumerate(clause.terms)
    ):
        return PASSING
    if form in ("scoped", "standing", "complaint", "need"):
        return FIRM
    if form == "guard" or (alone and form == "style"):
        return LIKELY
    if form == "conditional" or (alone and form in ("taste", "fact", "order", "norm")):
        return PLAIN
    return LOOSE


@_of_last_clause
def main_clause(clause: Clause) -> list[Lexeme]:
    """The terms from the main clause on, past a frame such as "from now on"."""
    terms = words(clause.terms)
    if len(terms) > 2 and "chat" in terms[0].cues:
        terms = terms[1:]
    if terms and terms[0].cues & (FRAMES | {"prep"}):
        after = [
            at
            for at, term in enumerate(clause.terms[:9])
            if term.cues & PAUSES and term.start > terms[0].start
        ]
        if after and opening(clause.terms[after[0] :]) & (ORDERS | CONDITIONS):
            terms = words(clause.terms[after[0] :])
    if len(terms) > 2 and "note" in terms[0].cues and terms[1].text == "to":
        terms = terms[2:]
    return next((terms[at:] for at, term in enumerate(terms) if not term.cues & FRAMES), terms)


@_of_last_clause
def mood_of(clause: Clause) -> str:
    core, cues = main_clause(clause), clause.cues
    first = core[0].cues if core else frozenset()
    if first & QUESTIONS or ("question" in cues and "canyou" not in cues):
        return "asks"
    if first & {"dont", "never", "stop"}:
        return "forbids"
    if "canyou" in first and cues_of(core[1:3]) & {"stop", "never", "dont", "no"}:
        return "forbids"
    # In "commit messages must…" the first word is a noun.
    if "must" in cues_of(core[1:3]) and not (first | cues_of(core[1:2])) & (CONDITIONS | TASKS | _POINTING):
        return "obliges"
    if first & TASKS:
        return "requests"
    if first & ORDERS or _unknown_verb(core):
        return "orders"
    if first & CONDITIONS:
        return "supposes"
    if first & {"taste", "fact", "iam"}:
        return "confides"
    # Chinese, Japanese and German can put the verb late.
    late = [term for term in core[-3:] if term.cues & _VERBS and term.text not in ("never", "always", "dont")]
    if late and (core[-1].text >= "\u3040" or core[-1].text.endswith("en")):
        return "forbids" if cues & {"dont", "stop"} else "orders"
    return "obliges" if "must" in cues else "states"


def _unknown_verb(core: list[Lexeme]) -> bool:
    """An unlisted first word before an object, as in "sanitise every input", is an imperative."""
    if len(core) < 3 or core[0].cues or not core[0].text.isascii() or _INFLECTED.search(core[0].text):
        return False
    return bool(core[1].cues & {"the", "a", "any", "me", "only"}) and not cues_of(core[:6]) & {"is", "past"}


@_of_last_clause
def form_of(clause: Clause) -> str:
    core, cues, mood = main_clause(clause), clause.cues, mood_of(clause)
    if not core or ("title" in cues and not cues & (ABOUT_CHAT | {"scope"})):
        return "none"
    if _interjects(clause.terms):
        return "none"
    if mood == "asks" or "idiom" in core[0].cues or "said" in cues_of(core[:4]):
        return "complaint" if "nag" in cues and cues & {"surface", "habit"} else "none"
    return _lasting(core, cues, mood) or _conduct(core, cues, mood) or _unmarked(clause, core, mood)


def _interjects(terms: list[Lexeme]) -> bool:
    """Whether the first word is only a cry, as in "stop, wrong folder" and "no, we meant to"."""
    return (
        len(terms) > 2
        and terms[0].text in ("stop", "no")
        and bool(terms[1].cues & PAUSES)
        and not cues_of(terms[2:]) & (LASTING | ORDERS)
    )


def _lasting(core: list[Lexeme], cues: frozenset[str], mood: str) -> str:
    """Forms whose words say how long they hold."""
    first, early = core[0].cues, cues_of(core[:4])
    commands = mood in ("orders", "forbids")
    if "scope" in cues:
        # "From now on I will run every day" is the user's own plan.
        own_plan = first & {"i", "iam", "we", "third", "this", "the", "idiom"}
        about_chat = cues & (_ADDRESSED | {"speak", "replies", "you", "taste", "surface", "habit"})
        if "we" in first and not cues & {"must", "speak", "dont", "order"}:
            return "none"
        if commands or about_chat or (not own_plan and cues & {"tone", "language", "limit", "must", "any"}):
            return "scoped"
    general = first & _ADDRESSED or cues & {"always", "never", "replies"}
    if ("once" in cues and not first & {"always", "never"} and "replies" not in cues) or (
        "reply" in cues and not general and "any" not in cues
    ):
        return "one-off"
    standing: object
    if "canyou" in first:
        standing = cues_of(core[1:3]) & {"always", "never"} or ("replies" in early and cues & STYLE)
    elif first & {"always", "never"}:
        standing = len(core) > 1 and "past" not in early and not core[1].cues & _NOT_A_VERB
        standing = standing and core[1].cues != {"ing"}
        standing = standing and (bool(core[1].cues) or not _INFLECTED.search(core[1].text))
    elif first & {"you", "must"}:
        standing = early & {"always", "never"} and early & {"must", "dont"}
    elif mood == "obliges":
        standing = cues & {"always", "never"} and cues & {"you", "reply"}
    else:
        standing = (
            commands and cues_of(core[:6] + core[-1:]) & {"always", "never"} and not early & {"is", "third"}
        ) or (mood == "forbids" and core[-1].text == "ever")
    if standing or (commands and cues & {"project", "rule"}):
        return "standing"
    return (
        "standing"
        if "replies" in cues and (commands or cues & {"must", "dont", "taste", "limit", "only", "language"})
        else ""
    )


def _conduct(core: list[Lexeme], cues: frozenset[str], mood: str) -> str:
    """Forms that are about how the assistant behaves, whatever the task."""
    commands = mood in ("orders", "forbids")
    if "stop" in cues_of(core[:4]) and commands and cues & (STYLE | {"ing", "consent", "disclose"}):
        return "complaint"
    if (
        "nag" in cues
        and "make" not in core[0].cues
        and cues & {"surface", "habit", "ing"}
        and cues & {"you", "stop", "dont", "surface", "habit"}
    ):
        return "complaint"
    excepts = "unless" in cues and (mood == "forbids" or cues & {"i", "me", "any"})
    if commands and ("consent" in cues or excepts) and "a" not in cues_of(core[1:2]):
        return "guard"
    if mood == "forbids" and cues & {"secret", "disclose", "act"} and cues & {"secret", "any", "usually"}:
        return "guard"
    if mood == "supposes" and "consent" in cues_of(core[2:]):
        return "guard"
    if core[0].cues & _ADDRESSED or (commands and cues & _ADDRESSED):
        told = commands or cues_of(core[1:]) & (_VERBS | {"make", "rework", "taste", "method", "stop"})
        if not told or "past" in cues_of(core[:3]) or (not commands and cues_of(core[1:2]) & {"i", "we"}):
            return "none"
        if not commands and "third" in cues_of(core[1:4]):
            return "none"
        return "one-off" if cues_of(core[1:3]) & {"this"} and "whenever" not in cues else "conditional"
    return ""


def _unmarked(clause: Clause, core: list[Lexeme], mood: str) -> str:
    cues, first, second = clause.cues, core[0].cues, cues_of(core[1:2])
    if first & {"iam", "fact"} or ("note" in cues and first & {"i", "we", "me"}):
        if "need" in cues:
            return "need"
        if ("note" in cues and "past" not in cues) or (
            len(core) < 8 and ("trait" in cues or "fact" in first)
        ):
            return "fact"
    if first & {"iam", "fact", "i", "we", "me", "taste"} and any(
        "so" in term.cues and cues_of(clause.terms[at : at + 4]) & (ORDERS | {"any"})
        for at, term in enumerate(clause.terms)
    ):
        return "fact"
    if "taste" in cues and not second & {"this", "the", "wh", "piece", "you"}:
        return "taste"
    if mood == "obliges" and not first & _POINTING:
        return "norm"
    # A reason may follow: "No markdown, it shows up as asterisks."
    head = cues_of(list(takewhile(lambda term: not term.cues & (PAUSES | {"because"}), clause.terms)))
    particular = (head if head & STYLE else cues) & {"this", "piece", "now"}
    if mood in ("orders", "forbids") and len(core) > 1 and not particular:
        if cues & (STYLE | {"speak"}) and not ("a" in second and "speak" not in cues and mood == "orders"):
            return "style"
        return "definite order" if second & {"the", "a"} else "order"
    return "none"
