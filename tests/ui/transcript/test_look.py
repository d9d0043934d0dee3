"""What the transcript shows of a message."""

import pytest
from rich.cells import cell_len

from ctxchat.conversation.message import Document, Image, Message, Reasoning, ToolCall
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.ui.transcript.gutter import FATES
from tests.support.transcripts import Endless, Fixed, Host, Listed


def styled(app, test):
    return "".join(segment.text for strip in app.strips() for segment in strip if test(segment.style))


async def test_an_empty_transcript_draws_nothing_and_takes_every_key():
    app = Host(Listed())
    async with app.run_test() as pilot:
        await pilot.press("up", "down", "space", "enter", "pageup", "pagedown", "home", "end")
        await pilot.click(offset=(5, 5))
        assert (app.shown().strip(), app.heard) == ("", [])


async def test_the_gutter_follows_the_lens():
    app = Host(Endless(len(FATES)))
    async with app.run_test():
        bright = app.style_of("Message 2").color
        app.view.set_lens(Fixed(dict(enumerate(FATES, 1))))
        assert [row[1] for row in app.rows() if row] == [sign.glyph for sign in FATES.values()]
        assert app.style_of("Message 2").color != bright


async def test_badges_and_endings_are_shown():
    source = Listed(
        Message(1, "user", "No fish.", planted=True),
        Message(2, "assistant", "Beans", marks=(CheckResult(1, True),), ending="length"),
    )
    rules = [Rule(1, "", source=1), Rule(2, "", "suggested", source=1)]
    app = Host(source, Fixed(rules=rules, kept=[1], alternatives={1: (2, 3)}))
    async with app.run_test():
        assert app.rows()[:4] == [
            " ●  1 you   No fish.  ◆1  ◇2  ⚑ kept  planted",
            "",
            " ●  2 model Beans  ✓ rule 1  ‹2/3›",
            "            ■ cut off at the length limit",
        ]


@pytest.mark.parametrize(("span", "words"), [((22, 26), "fish"), ((20, 32), "fish pie")])
async def test_the_offending_span_is_found_through_markdown(span, words):
    text = "Intro\n\nNo fish, but **fish** pie."
    app = Host(Listed(Message(1, "assistant", text, marks=(CheckResult(1, False, "says [/fish]", span),))))
    async with app.run_test():
        assert "✗ rule 1: says [/fish]" in app.shown()
        assert styled(app, lambda style: style.underline) == words
        assert app.style_of("fish pie").underline


async def test_a_users_text_is_not_markdown_or_an_escape():
    app = Host(Listed(Message(1, "user", "# **a** [/b] \x1b]0;x\x07\r\nb")))
    async with app.run_test():
        assert [row[12:] for row in app.rows()[:2]] == ["# **a** [/b] ␛]0;x␇", "b"]


async def test_an_emoji_of_disputed_width_is_drawn_bare_and_copied_whole():
    app = Host(Listed(Message(1, "user", "a⚠️b")))
    async with app.run_test() as pilot:
        assert app.rows()[0][12:] == "a⚠ b"
        assert await app.drag(pilot, (12, 0), (15, 0)) == "a⚠️b"


async def test_names_from_outside_stay_text():
    bad = "[/x]\x1b[2J\u202e\n"
    app = Host(
        Listed(
            Message(1, "user", documents=(Document(bad, bad),), images=(Image(bad, "image/png", "AAAA"),)),
            Message(2, "assistant", calls=(ToolCall("1", bad, bad),), marks=(CheckResult(1, False, bad),)),
            Message(3, "tool", bad, tool=bad),
        )
    )
    async with app.run_test():
        assert app.shown().count("[/x]␛[2J\ufffd") == 7
        assert not {"\x1b", "\u202e"} & set(app.shown())


@pytest.mark.parametrize("width", [6, 30, 40, 80])
async def test_six_digit_numbers_leave_room_for_text(width):
    app = Host(Endless(123_456))
    async with app.run_test(size=(width, 24)):
        assert {cell_len(strip.text) for strip in app.strips()} == {width}
        assert width < 30 or ("● 123456 model" in app.shown() and "Message 123456 here." in app.shown())


async def test_reasoning_is_open_only_while_it_streams():
    source = Listed(Message(1, "assistant", reasoning=Reasoning("m", "Pondering"), ending="interrupted"))
    app = Host(source)
    async with app.run_test():
        app.view.stream(source.item(0))
        assert "Pondering" in app.shown() and "interrupted" not in app.shown()
        source.values[0] = Message(1, "assistant", "Answer", reasoning=Reasoning("m", "Pondering"))
        app.view.changed(source.item(0))
        assert [row[12:] for row in app.rows()[:2]] == ["▸ thought · 9 B", "Answer"]


async def test_code_colours_follow_the_theme():
    app = Host(Listed(Message(1, "assistant", "```python\nreturn value\n```")))
    async with app.run_test() as pilot:
        dark = app.style_of("return")
        assert dark.color != app.style_of("value").color
        app.theme = "textual-light"
        await pilot.pause()
        light = app.style_of("return")
        assert sum(light.color.triplet) < sum(dark.color.triplet)
        assert sum(light.bgcolor.triplet) > sum(dark.bgcolor.triplet)


async def test_a_mark_tints_one_message_and_goes():
    app = Host(Endless(4))
    async with app.run_test():
        app.view.mark(2)
        assert app.style_of("Message 2").bgcolor != app.style_of("Message 4").bgcolor
        app.view.mark(None)
        assert app.style_of("Message 2").bgcolor == app.style_of("Message 4").bgcolor


async def test_a_match_deep_in_a_fold_is_brought_into_view():
    result = Message(1, "tool", "hay\n" * 3000 + "a Needle (here)\n" + "hay\n" * 2000)
    app = Host(Listed(result, Message(2, "user", "Thanks")))
    async with app.run_test():
        app.view.highlight("needle  (HERE")
        app.view.select(0)
        assert styled(app, lambda style: style.reverse) == "Needle (here"
