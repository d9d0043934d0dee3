"""Taking the task off a clause that holds a rule too: "I garden in zone 4, when do tomatoes go out?"."""

from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from ctxchat.rules.clauses import Clause
from ctxchat.rules.cues import PAUSES
from ctxchat.rules.lexicon import cues_of

_JOINTS = PAUSES | {"join"}
# Log odds of being part of the rule. Cutting a rule short is worse than keeping a task, so doubt keeps.
_OUTSIDE, _DOUBTFUL = -2.0, 0.0


def trimmed(clause: Clause, inside: dict[int, float]) -> tuple[Clause, bool]:
    """The clause less any phrases at its ends that are outside the rule, and whether the rest is sure."""
    terms = clause.terms
    joints = [at for at in range(1, len(terms) - 1) if terms[at].cues & _JOINTS]
    cuts = [0, *(at for at in joints if at - 1 not in joints), len(terms)]
    phrases = [
        (start, end, fmean([inside[at] for at in range(start, end) if at in inside] or [_DOUBTFUL]))
        for start, end in pairwise(cuts)
    ]
    kept = [at for at, (_, _, odds) in enumerate(phrases) if odds > _OUTSIDE]
    if not kept:
        return clause, False
    sure = all(odds >= _DOUBTFUL for _, _, odds in phrases[kept[0] : kept[-1] + 1])
    first, last = phrases[kept[0]][0], phrases[kept[-1]][1]
    while 0 < first < last - 1 and terms[first].cues & _JOINTS:
        first += 1
    if (first, last) == (0, len(terms)):
        return clause, sure
    start = terms[first].start if first else clause.start
    end = terms[last].start if last < len(terms) else clause.end
    return replace(
        clause, start=start, end=end, terms=terms[first:last], cues=cues_of(terms[first:last])
    ), sure
