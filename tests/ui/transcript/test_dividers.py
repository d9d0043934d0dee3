"""The words on dividers."""

from typing import get_args

import pytest

from ctxchat.conversation.cut import Cut, CutKind, Entry, Stub, Summary
from ctxchat.conversation.events import CutReversed
from ctxchat.conversation.message import Message
from ctxchat.ui.transcript.dividers import divider
from ctxchat.ui.transcript.lines import plain


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (
            Cut("compaction", summary=Summary("", 2, 19), tokens_before=6400, tokens_after=410, lost=2),
            "compacted 2–19: ~6,400 → ~410 tokens · 2 details lost",
        ),
        (Cut("compaction", summary=Summary("", 2, 3, "extract")), "compacted 2–3 · extract"),
        (Cut("compaction", summary=Summary("", 2, 3, "hidden"), lost=4), "compacted 2–3 · summary encrypted"),
        (Cut("prune", (1, 2, 5), (Stub(7, ""),)), "pruned 1–2, 5, offloaded 7"),
        (Cut("offload", offloaded=tuple(Stub(n, "") for n in (3, 5, 7, 9))), "offloaded 4 messages in 3–9"),
        (Cut("window", (1, 2), tokens_before=900, tokens_after=800), "window slid past 1–2"),
        (CutReversed((Entry(Message(4, "user")),)), "restored 4"),
        (CutReversed((Entry(Message(4, "user")),), cut=2), "undid cut 2: 4 back"),
    ],
)
def test_a_divider_says_what_happened(event, words):
    assert plain(divider(event).label) == words


def test_no_two_kinds_of_cut_read_alike():
    kinds = get_args(CutKind)
    for removed in ((), (4,)):
        assert len({plain(divider(Cut(kind, removed)).label) for kind in kinds}) == len(kinds)
