"""The transcript's cost, counted in work done."""

import pytest

from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Message
from ctxchat.ui.transcript import blocks, parts, view
from tests.support.transcripts import Endless, Fixed, Host, Listed

CODE = "```python\n" + "".join(f"value_{n} = compute({n})\n" for n in range(5000))
PROSE = "".join(f"Paragraph {n} has **some** words.\n\n" for n in range(6000))
LIST = "".join(f"- item {n} has some words\n" for n in range(6000))


@pytest.fixture
def drawn(monkeypatch):
    """The size of each part that is laid out."""
    sizes = []
    for kind in (blocks.Prose, blocks.Code, parts.Plain):

        def draw(part, width, original=kind.draw):
            sizes.append(len(part.text))
            return original(part, width)

        monkeypatch.setattr(kind, "draw", draw)
    return sizes


def reply(text):
    return Item(0, 1, Message(1, "assistant", text))


async def test_a_long_chat_is_not_read_to_open_or_to_jump(drawn):
    source, lens = Endless(100_000), Fixed()
    app = Host(source, lens)
    async with app.run_test() as pilot:
        await pilot.press("home", "pagedown", "end")
        app.view.select(50_000)
        assert source.fetched <= 96
        assert lens.asked <= 64
        assert len(drawn) <= 64


@pytest.mark.parametrize(
    ("role", "text"),
    [("tool", CODE), ("user", "x" * 200_000), ("assistant", CODE), ("assistant", PROSE), ("assistant", LIST)],
    ids=["result", "paste", "code", "prose", "list"],
)
async def test_a_huge_message_is_laid_out_only_where_it_is_seen(drawn, role, text):
    app = Host(Listed(Message(1, role, text)))
    async with app.run_test() as pilot:
        app.view.select(0)
        await pilot.press("space", "pagedown", "end")
        await pilot.resize_terminal(100, 24)
        assert 0 < sum(drawn) <= 15_000


@pytest.mark.parametrize("text", [CODE, PROSE, LIST], ids=["code", "prose", "list"])
async def test_streaming_draws_only_the_end_again(drawn, text):
    app = Host(Listed(reply("").value))
    async with app.run_test():
        for size in range(100, 10_001, 100):
            app.view.stream(reply(text[:size]))
            app.view.redraw()
        assert sum(drawn) <= 40_000  # drawing it all each time would be 505,000


@pytest.mark.parametrize("text", [CODE, PROSE, LIST], ids=["code", "prose", "list"])
def test_streaming_does_not_cut_up_finished_blocks_again(monkeypatch, text):
    text = PROSE + text[:500]
    splitter, rows = blocks.Splitter(), []
    splitter.split(text[:-50])
    original = blocks._blocks
    monkeypatch.setattr(blocks, "_blocks", lambda found: rows.append(len(found)) or original(found))
    grown = splitter.split(text)
    assert sum(rows) < 40
    assert grown == blocks.split(text)


async def test_a_burst_of_text_is_one_redraw_of_one_row(drawn, monkeypatch):
    app = Host(Listed(reply("").value))
    async with app.run_test() as pilot:
        app.view.stream(reply("Done.\n\nNow"))
        await pilot.pause()
        drawn.clear()
        painted, original = [], app.view.render_line
        monkeypatch.setattr(app.view, "render_line", lambda y: painted.append(y) or original(y))
        for count in range(50):
            app.view.stream(reply("Done.\n\nNow" + "w" * count))
        while "w" * 49 not in app.shown():
            await pilot.pause(view.FRAME)
        assert len(drawn) <= 2
        assert set(painted) == {2}
