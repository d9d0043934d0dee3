"""What the scorer sees of a clause: its cues, their order, its words and the rest of its message."""

from itertools import pairwise

from ctxchat.rules.clauses import Clause
from ctxchat.rules.cues import LASTING, ORDERS, PADDING, TASKS, opening
from ctxchat.rules.forms import FRAMES, QUESTIONS, STYLE, footing, form_of, main_clause, mood_of
from ctxchat.rules.lexicon import cues_of

_GRAMMAR = PADDING | {"a", "the", "prep", "ing", "name", "number", "quote"}
_CONDUCT = frozenset({"consent", "secret", "disclose", "method"})
_TELLING = (
    LASTING | FRAMES | {"consent", "once", "reply", "question", "need", "usually", "unless", "rule", "nag"}
)
# Few rules have none of these.
_RULING = (
    LASTING | STYLE | _CONDUCT | {"speak", "stop", "taste", "fact", "need", "any", "over", "whenyou", "wheni"}
)
IDLE, MANY = "g:idle", "in:many"  # a clause with none of them; a message of over four clauses
SCOPED = "f:scoped"
# What a clause is shows in its first terms. Counting the rest would let mere length add up to a score.
_WINDOW = 10
_WORDS = 14
_STEM = 6


def rule_features(clauses: list[Clause]) -> list[set[str]]:
    """For each clause of a message, the features that tell a rule from anything else."""
    roles = [_role(clause) for clause in clauses]
    pieces = [role == "work" and "piece" in clause.cues for role, clause in zip(roles, clauses, strict=True)]
    rows = []
    for index, clause in enumerate(clauses):
        others = {*roles[:index], *roles[index + 1 :]}
        setting = next((role for role in ("work", "question", "talk") if role in others), "alone")
        row = _own(clause) | _wording(clause) | _sequel(clause)
        row |= {f"{setting}&{name}" for name in row if name[0] in "^gf"}
        row.add(f"in:{setting}")
        if index and roles[index - 1] == "lasting":
            row |= {f"next&{name}" for name in row if name[:2] in ("g:", "f:")}
        if clause.place == "after paste":
            row.add("in:paste")
        if "lasting" in others:
            row |= {"in:rules", *(f"rules&{name}" for name in row if name[:2] == "g:")}
        if len(clauses) > 4:
            row.add(MANY)
        alone = setting == "alone" or (index > 0 and roles[index - 1] == "lasting")
        if len(clauses) > 2 and IDLE in row:
            row.add("in:crowd")
        row.add(footing(clause, alone, beside_piece=any(pieces[max(index - 4, 0) : index])))
        rows.append(row)
    return rows


def _wording(clause: Clause) -> set[str]:
    """The first words, cut short so that their endings do not matter, singly and in pairs."""
    said = [word[:_STEM] for term in clause.terms[:_WORDS] for word in term.text.split()]
    return {f"u:{word}" for word in said} | {f"b:{one} {other}" for one, other in pairwise(["^", *said, "$"])}


def _sequel(clause: Clause) -> set[str]:
    """How the clause goes on after its first pause: "if…, ask", "I skim, so put…"."""
    terms = clause.terms
    for at in range(2, min(len(terms) - 1, 2 * _WINDOW)):
        if terms[at].cues & {"comma", "break", "so"}:
            then = opening(terms[at:])
            kind = "order" if then & ORDERS else "task" if then & TASKS else "talk"
            link = "so" if "so" in cues_of(terms[at : at + 2]) else mood_of(clause)
            return {f"g:{link} then {kind}", *(f"t:{cue}" for cue in then)}
    return set()


def _role(clause: Clause) -> str:
    first = clause.opening
    if clause.cues & {"scope", "replies"} or first & LASTING:
        return "lasting"
    if first & {"make", "rework", "canyou", "present"}:
        return "work"
    if first & QUESTIONS or "question" in clause.cues:
        return "question"
    return "order" if first & (ORDERS | {"whenyou", "taste", "note", "chat"}) else "talk"


def _own(clause: Clause) -> set[str]:
    terms = [term for term in clause.terms if not term.cues & PADDING]
    core = main_clause(clause)[:_WINDOW]
    cues = (cues_of(core) | clause.cues & _TELLING) - _GRAMMAR
    names = [min(term.cues, default="_") for term in core]
    first = core[0].cues if core else frozenset()

    row = {f"c:{cue}" for cue in cues}
    row.update(f"p:{lead} {cue}" for lead in first for cue in cues)
    row.add(f"f:{form_of(clause)}")
    row.update(f"^{cue}" for cue in first or "_")
    row.add(f"2:{' '.join(names[:2])}")
    row.update(f"s:{one} {other}" for one, other in pairwise([*names, "$"][:6]))
    row.update(f"w:{term.text}" for term in core)
    row.add(f"n:{min(len(terms).bit_length(), 5)}")
    if core:
        row.add(f"1:{core[0].text}")

    # Wider classes let what was learnt of one cue carry over to its kin.
    mood = mood_of(clause)
    kinds = [
        name
        for name, members in (
            ("lasting", LASTING),
            ("style", STYLE),
            ("conduct", _CONDUCT),
            ("general", {"any", "usually", "unless", "over", "whenyou", "wheni"}),
            ("particular", {"this", "once", "reply", "piece", "present", "now", "pointer"}),
            ("story", {"past", "third", "said", "idiom"}),
            ("personal", {"trait", "need"}),
        )
        if not cues.isdisjoint(members)
    ]
    row.add(f"g:{mood}")
    row.update(f"g:{kind}" for kind in kinds)
    row.update(f"g:{mood} {kind}" for kind in kinds or ["bare"])
    row.update(f"m:{mood} {cue}" for cue in cues)
    if any(term.text.endswith("s") and not term.cues & {"this", "is", "always"} for term in core[1:]):
        row.add(f"g:{mood} plural")
    if any(term.cues & {"a", "number"} for term in core[1:2]):
        row.add(f"g:{mood} one")
    if "name" in clause.cues:
        row.add("g:code")
    if not clause.cues & _RULING:
        row |= {IDLE, f"g:{mood} idle"}
    if any(term.cues & {"the", "pointer"} for term in core[1:3]):
        row.add(f"g:{mood} definite")
    return row
