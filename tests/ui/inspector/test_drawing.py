"""The diff, the budget bar and a rule's place, on values alone."""

import random
from typing import get_args

from ctxchat.conversation.model import Usage
from ctxchat.conversation.request import Forecast, RequestRecord
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.working_set import Block, BlockKind, WorkingSet
from ctxchat.ui.inspector import figures
from ctxchat.ui.inspector.blocks import first_words
from ctxchat.ui.inspector.budget_bar import bar, share_of
from ctxchat.ui.inspector.diff import diff
from ctxchat.ui.inspector.rules_panel import place
from ctxchat.ui.transcript.lines import cells


def system(text):
    return WorkingSet((Block("system", "system", text, 10),))


def test_a_diff_opens_at_the_first_changed_character_and_can_rebuild_both_sides():
    rng = random.Random(1)
    for _ in range(500):
        old, new = ("".join(rng.choices("ab\n", k=rng.randint(1, 7))) for _ in range(2))
        if old == new:
            continue
        page = diff(system(old), system(new))
        offset = next(i for i in range(9) if old[i : i + 1] != new[i : i + 1])
        assert page.text[page.at] == (new[offset : offset + 1].strip() or " ")
        if "unchanged" not in page.text:
            lines = page.text.split("\n")[2:]
            for sign, text in (("−", old), ("+", new)):
                assert "\n".join(line[2:].strip() for line in lines if line[:1] in (sign, " ")) == text


def test_the_bar_is_always_its_width_and_hides_no_kind():
    rng = random.Random(2)
    for _ in range(500):
        kinds = ("system", "summary", "message", "attachment", "rules")
        blocks = tuple(Block(kind, "user", tokens=rng.choice((1, 40, 9000))) for kind in kinds)
        width, budget = rng.randint(16, 120), rng.choice((100, 8000, 10**6))
        assert set("§≈●≡◆") <= set(bar(WorkingSet(blocks), budget, None, width).text)
        marked = bar(WorkingSet(blocks), budget, rng.randint(1, budget), width)
        assert cells(marked.runs) == width and "┊" in marked.text


def test_a_reply_that_quotes_a_rule_does_not_count_as_stating_it():
    rule = Rule(1, "No seafood.")
    blocks = (
        Block("system", "system", "Plan trips.", 100),
        Block("message", "user", rule.text, 10, 1),
        Block("message", "assistant", f"Understood: {rule.text}", 80, 2),
        Block("message", "user", "Dinner?", 10, 3),
    )
    found = place(rule, WorkingSet(blocks))
    assert (found.depth, found.distance, found.reminded) == (0.5, 90, False)


def test_every_kind_of_block_has_a_share_of_the_bar():
    assert all(share_of(Block(kind, "user")).glyph for kind in get_args(BlockKind))


def test_a_request_that_was_fitted_to_its_budget_is_not_shown_as_over_it():
    def size(estimate, counted):
        return figures.size(
            RequestRecord(1, "chat", "m", "chat", 0, estimate, 1, 200, Forecast(0), usage=Usage(counted))
        )

    assert [size(198, 196), size(198, 212), size(500, 510)] == ["196 / 200", "212", "510 / 200"]


def test_a_watched_apps_summary_shows_its_first_line():
    assert first_words(Block("summary", "user", "A trip.\nTo Faro.", author="app"), 80) == "A trip. To Faro."
