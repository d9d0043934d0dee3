"""Compare ways of scoring a clause, on tuning files that are left out of training for the purpose.

python -m scripts.compare_scorers     needs the `train` extra; changes nothing
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.detection_cases import Case, report, score, tuning
from ctxchat.rules.clauses import Clause, clauses
from ctxchat.rules.detect import find
from ctxchat.rules.features import rule_features
from ctxchat.rules.network import Network
from ctxchat.rules.scoring import NETWORK_SHARE, Score, Scorer, blend, log_odds
from scripts import train_detector, train_network

LEFT_OUT = ("life", "software")  # each has a writer of its own


def by_pattern(_: list[Clause], features: list[set[str]]) -> list[Score]:
    """The untrained baseline: a phrase of scope, or an opening always, never, stop or don't."""
    telling = {"c:scope", "^always", "^never", "^stop", "^dont"}
    return [Score(float(bool(each & telling) and "g:asks" not in each)) for each in features]


def trained(
    weights: dict[str, int], network: Network, share: float, parts: list[Clause], features: list[set[str]]
) -> list[Score]:
    readings = network.read([part.terms for part in parts], range(len(parts))) if parts and share else []
    return blend([log_odds(weights, each) for each in features], dict(enumerate(readings)), share)


def flagged_at_recall(cases: list[Case], scorer: Scorer, recall: float) -> float:
    """The share of ordinary messages over the bar that `recall` of the messages with a rule pass."""

    def best(case: Case) -> float:
        parts = clauses(case.text)
        return max((each.confidence for each in scorer(parts, rule_features(parts))), default=0)

    bar = np.quantile([best(case) for case in cases if case.rules], 1 - recall)
    return float(np.mean([best(case) >= bar for case in cases if not case.rules]))


def main() -> None:
    tried = [case for name in LEFT_OUT for case in tuning(name)]
    left_out = set(tried)
    taught = [case for case in tuning() if case not in left_out]
    with tempfile.TemporaryDirectory() as folder:
        train_network.train(taught, path := Path(folder, "network.npz"))
        scorer = partial(trained, train_detector.train(taught), Network(path))
    scorers: dict[str, Scorer] = {
        "patterns": by_pattern,
        "linear": partial(scorer, 0),
        "network": partial(scorer, 1),
        "both": partial(scorer, NETWORK_SHARE),
    }
    for name, each in scorers.items():
        print(report(name, score(tried, partial(find, scorer=each))))
        print(f"  to find 98%, it would flag {flagged_at_recall(tried, each, 0.98):.1%} of ordinary messages")


if __name__ == "__main__":
    main()
