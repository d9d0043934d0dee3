"""Typing, pasting, history and completion in the composer."""

import pytest
from textual import events
from textual.app import App
from textual.widgets import Static

from ctxchat.chat.host import Completion
from ctxchat.ui.composer.composer import Composer
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.themes import load_theme

COMMANDS = {"/pins": True, "/pin": False, "/compact": True, "/context": True, "/model": False}
LONG = "".join(f"line {number}\n" for number in range(4012))
APP_KEYS = ["escape", "tab", "pageup", "pagedown", "f1", "f6", "f7", *(f"ctrl+{key}" for key in "cdprgqf")]


def complete(before):
    if before.startswith("/model "):
        return [Completion(7, name, name) for name in ("big-2", "small") if name.startswith(before[7:])]
    if (at := before.rfind("@")) >= 0:
        names = ("@docs/a.md",) if "/" in before[at:] else ("@docs/",)
        return [Completion(at, name, name) for name in names if name.startswith(before[at:])]
    return [Completion(0, n, n, "[/bold] help", runs) for n, runs in COMMANDS.items() if n.startswith(before)]


class Host(App, inherit_bindings=False):
    CSS = "Static { height: 1fr; }"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = tuple((key, f"note('{key}')") for key in APP_KEYS)

    def __init__(self, history=()):
        super().__init__()
        self.composer = Composer(complete=complete, history=lambda: [*map(Draft, history)])
        self.sent, self.noted, self.changes = [], [], 0

    def compose(self):
        yield Static()
        yield self.composer

    def action_note(self, key):
        self.noted.append(key)

    def on_composer_submitted(self, event):
        self.sent.append(event.draft.text)

    def on_text_area_changed(self):
        self.changes += 1

    def shown(self):
        return "\n".join(strip.text for strip in self.screen._compositor.render_strips())


async def burst(pilot, *keys):
    """Keys that arrive together, as from fast typing. Pilot.press would wait after each."""
    for key in keys:
        character = key if isinstance(key, str) and len(key) == 1 else None
        pilot.app.post_message(key if isinstance(key, events.Paste) else events.Key(key, character))
    await pilot.pause()
    await pilot.pause()


async def test_letters_typed_ahead_do_not_overtake_enter_or_backspace():
    async with Host().run_test() as pilot:
        await burst(pilot, *"ax", "backspace", "b", "enter", "c", "alt+enter", "d", "shift+enter", "ctrl+j")
        await burst(pilot, "e", "enter", " ", "enter", "f")
        assert pilot.app.sent == ["ab", "c\nd\n\ne"]
        assert pilot.app.composer.draft.text == " f"
        assert pilot.app.changes


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
async def test_a_paste_is_one_draft_whatever_its_line_ends(end):
    async with Host().run_test() as pilot:
        await burst(pilot, events.Paste(end.join("abc")))
        assert (pilot.app.composer.draft.text, pilot.app.sent) == ("a\nb\nc", [])


async def test_folded_pastes_of_one_size_are_not_confused():
    async with Host().run_test() as pilot:
        await burst(pilot, events.Paste(LONG), "+", events.Paste(LONG.upper()), *"[pasted 4,012 lines]")
        assert "> [pasted 4,012 lines]+[pasted 4,012 lines #2]" in pilot.app.shown()
        await burst(pilot, "enter")
        assert pilot.app.sent == [f"{LONG}+{LONG.upper()}[pasted 4,012 lines]"]


@pytest.mark.parametrize("keys", [["backspace"], ["ctrl+w"], ["left", "delete"], ["shift+left", "ctrl+x"]])
async def test_a_chip_is_never_left_in_pieces(keys):
    async with Host().run_test() as pilot:
        await burst(pilot, "a", events.Paste(LONG), *keys)
        assert pilot.app.composer.draft.text == "a"
        await burst(pilot, "ctrl+z")
        assert pilot.app.composer.draft.text == "a" + LONG


async def test_history_keeps_the_draft():
    async with Host(["new", "new", LONG, "old"]).run_test() as pilot:
        composer = pilot.app.composer
        await burst(pilot, "a", "ctrl+j", events.Paste(LONG), "up")
        seen = []
        for key in ["up"] * 4 + ["down"] * 4:
            await burst(pilot, key)
            seen.append(composer.draft.text)
        assert seen == ["new", LONG, "old", "old", LONG, "new", "a\n" + LONG, "a\n" + LONG]
        await burst(pilot, "up", "up", "enter")
        assert (pilot.app.sent, composer.draft.text) == (["new"], "a\n" + LONG)


async def test_a_failed_message_does_not_replace_newer_typing():
    async with Host().run_test() as pilot:
        composer = pilot.app.composer
        await burst(pilot, *"nex")
        composer.restore(Draft(LONG))
        await burst(pilot, "t")
        assert composer.draft.text == LONG + "\nnext"
        composer.draft = Draft()
        composer.restore(Draft("failed"))
        assert composer.draft.text == "failed"


@pytest.mark.parametrize(
    ("keys", "sent", "left"),
    [
        ([*"/pin", "enter"], ["/pin"], ""),
        ([*"/com", "enter"], ["/compact"], ""),
        ([*"/mo", "enter"], [], "/model "),
        ([*"/", "enter"], [], "/pins"),
        ([*"/co", "down", "enter"], ["/context"], ""),
        ([*"/co", "tab"], [], "/compact"),
        ([*"/co", "escape", "enter"], ["/co"], ""),
        ([*"/co", "left", "enter"], ["/co"], ""),
        ([*"/model big", "enter"], ["/model big"], ""),
        ([*"/model ", "up", "enter"], [], "/model small"),
        (["a", "ctrl+j", *"see @d", "tab", "tab"], [], "a\nsee @docs/a.md"),
    ],
)
async def test_enter_never_runs_what_was_not_asked_for(keys, sent, left):
    async with Host().run_test() as pilot:
        await burst(pilot, *keys)
        assert (pilot.app.sent, pilot.app.composer.draft.text, pilot.app.noted) == (sent, left, [])


async def test_the_menu_moves_nothing_and_takes_clicks():
    async with Host().run_test() as pilot:
        places = [widget.region for widget in pilot.app.query("Static, Composer")]
        await burst(pilot, *"/co")
        assert [widget.region for widget in pilot.app.query("Static, Composer")] == places
        assert "/context  [/bold] help" in pilot.app.shown()
        await pilot.click("Menu", offset=(5, 2))
        await pilot.pause()
        assert pilot.app.sent == ["/context"]
        assert "help" not in pilot.app.shown()


async def test_the_apps_keys_are_not_swallowed():
    async with Host().run_test() as pilot:
        pilot.app.screen._bindings.key_to_bindings.clear()
        await burst(pilot, *APP_KEYS)
        assert pilot.app.noted == APP_KEYS
        await burst(pilot, *"ab", "left", "ctrl+d")
        assert (pilot.app.composer.draft.text, pilot.app.noted) == ("a", APP_KEYS)


async def test_keys_can_be_remapped():
    async with Host().run_test() as pilot:
        pilot.app.set_keymap({"send": "ctrl+s", "newline": "enter"})
        await burst(pilot, "a", "enter", "b", "ctrl+s")
        assert pilot.app.sent == ["a\nb"]


@pytest.mark.parametrize("size", [(80, 24), (20, 5), (3, 1)])
async def test_pasted_escapes_are_sent_but_never_drawn(size):
    async with Host().run_test(size=size) as pilot:
        await burst(pilot, "/", "backspace", events.Paste("\x1b]0;title\x07[/b]\ud800"))
        assert "\x1b" not in pilot.app.shown()
        assert pilot.app.composer.draft.text == "\x1b]0;title\x07[/b]\ufffd"


async def test_a_tall_draft_scrolls_and_undoing_it_does_not_crash():
    async with Host().run_test() as pilot:
        await burst(pilot, events.Paste("a\n" * 15 + "last"))
        assert pilot.app.composer.size.height == 8
        assert "last" in pilot.app.shown()
        await burst(pilot, "ctrl+z")
        assert (pilot.app.composer.draft.text, pilot.app.composer.size.height) == ("", 1)


async def test_the_draft_takes_a_new_themes_colours():
    async with Host().run_test() as pilot:
        await burst(pilot, *"ab")
        for name in ("paper", "ink"):
            theme = load_theme(name)
            pilot.app.register_theme(theme)
            pilot.app.theme = name
            await burst(pilot)
            style = pilot.app.screen.get_style_at(2, 23)
            assert (style.color.name.upper(), style.bgcolor.name.upper()) == (
                theme.foreground,
                theme.background,
            )
