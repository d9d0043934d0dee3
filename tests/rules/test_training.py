"""The shipped weights come from the shipped cases, and the held-out cases are apart from those."""

import numpy as np

from benchmarks.detection_cases import digest, held_out, near_copies, parse, tuning
from ctxchat.rules.network import NETWORK


def test_the_network_was_trained_on_these_cases():
    with np.load(NETWORK) as stored:
        assert stored["cases"] == digest(tuning()), "run python -m scripts.train_detector"


def test_no_tuning_case_is_a_near_copy_of_a_held_out_message_or_rule():
    assert not near_copies(tuning(), held_out())


def test_a_near_copy_is_noticed():
    seen = parse("## output\nPlan a trip. [[From now on, keep every answer under fifty words.]]")
    cases = parse("## output\nfrom now on keep every answer under sixty words\nKeep every answer short.")
    assert near_copies(cases, seen) == cases[:1]
