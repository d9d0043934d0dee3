"""The families of cue that several steps of detection share."""

from ctxchat.rules.lexicon import Lexeme

PAUSES = frozenset({"comma", "break", "colon"})
PADDING = PAUSES | {"filler", "join"}
LASTING = frozenset({"scope", "always", "never", "replies", "whenever", "project"})
CONDITIONS = frozenset({"whenyou", "wheni", "whenever", "when", "unless"})
ORDERS = frozenset(
    {"order", "dont", "never", "always", "stop", "speak", "no", "only", "consent", "method", "act"}
    | {"disclose"}
)
TASKS = frozenset({"make", "rework", "wh", "aux", "canyou", "present"})
ABOUT_CHAT = frozenset({"speak", "replies", "surface", "habit", "language", "tone", "unit"})


def words(terms: list[Lexeme]) -> list[Lexeme]:
    """Terms without the punctuation and the courtesies."""
    return [term for term in terms if not term.cues & PADDING]


def opening(terms: list[Lexeme]) -> frozenset[str]:
    return next((term.cues for term in terms if not term.cues & PADDING), frozenset())
