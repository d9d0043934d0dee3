"""Driving the whole app with Textual's Pilot.

async with running(server) as ui:
    await ui.send("Hello")
    assert "OK." in ui.text
"""

import asyncio
import time
from contextlib import asynccontextmanager

from rich.cells import cell_len
from textual import events
from textual.binding import Binding

from ctxchat.chat.opening import ChatOptions
from ctxchat.settings import paths
from ctxchat.ui.app import build

WIDE, SMALL = (160, 45), (80, 24)


def configure(text=""):
    """Write config.toml, with the search for local servers off."""
    paths.config_file().write_text(f"find_servers = false\n{text}", encoding="utf-8")


def start_on(server, settings=None, **more):
    settings = {"model": "openai/scripted", **(settings or {})}
    return ChatOptions(settings, {"base_url": server.base_url(), "window": 32_000}, **more)


async def steady(read):
    """Wait until the screen has stopped changing, so that a click lands on what was aimed at."""
    last, same = None, 0
    while same < 10:
        await asyncio.sleep(0.05)
        now = read()
        last, same = now, same + 1 if now == last else 0


class Driven:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot
        self.main, self.chat = app.main, app.chat

    def rows(self, widget=None):
        """The screen as it is drawn, dialogs and all, or the part of it in a widget's region."""
        with self.app._context():
            strips = self.app.screen._compositor.render_strips()
        if widget:
            region = widget.region
            strips = [strips[y].crop(region.x, region.right) for y in region.line_range]
        return [strip.text for strip in strips]

    @property
    def text(self):
        return "\n".join(row.rstrip() for row in self.rows())

    def within(self, widget):
        return "\n".join(self.rows(widget))

    @property
    def draft(self):
        return self.main.composer.draft.text

    @property
    def messages(self):
        return [message.text for message in self.chat.session.log.messages()]

    async def until(self, condition, seconds=60):
        """Wait for a text to be on the screen, or for a function to give something true."""
        holds = condition if callable(condition) else lambda: condition in self.text
        deadline = time.monotonic() + seconds
        while not holds():
            assert time.monotonic() < deadline, f"Still waiting for {condition!r} on:\n{self.text}"
            await asyncio.sleep(0.01)

    async def sees(self, text, widget=None):
        await self.until(lambda: text in self.within(widget))

    async def press(self, *keys):
        """Pilot.press waits for the processor to idle after each key, which a busy machine makes slow."""
        for key in keys:
            self.app.simulate_key(key) if len(key) > 1 else self.app.post_message(_key(key))
            for _ in range(3):  # to the widget, back up to the app, and whatever its action posts
                await self.pilot._wait_for_screen()

    async def type(self, text):
        """Only an @ means something else when it is pasted, and pasting the rest is quicker."""
        for index, piece in enumerate(text.split("@")):
            if index:
                await self.press("@")
            await self.paste(piece)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot._wait_for_screen()
        await self.pilot._wait_for_screen()

    async def enter(self, line):
        """Type a line and press Enter, without waiting for what comes of it."""
        await self.type(line)
        await self.press("enter")

    async def send(self, *lines):
        for line in lines:
            await self.enter(line)
            await self.idle()

    async def idle(self):
        await self.until(lambda: self.main.runner.idle)
        await self.pilot.pause(0)

    async def dialog(self, title):
        await self.until(lambda: self.app.screen is not self.main and title in self.text)
        await self.pilot.pause(0)

    async def answer(self, title, key):
        """Answer a question, which ignores keys for a moment after it appears."""
        await self.dialog(title)
        dialog = self.app.screen
        await self.until(lambda: dialog._listens_from < float("inf"))
        dialog._listens_from = 0
        await self.press(key)

    async def click(self, text, widget=None):
        """Click the last place on the screen, or in a widget, that shows this text."""
        await self.sees(text, widget)
        await steady(lambda: self.text)
        y, row = [each for each in enumerate(self.rows(widget)) if text in each[1]][-1]
        left, top = widget.region.offset if widget else (0, 0)
        await self.pilot.click(offset=(left + cell_len(row[: row.index(text)]), top + y))


def _key(character):
    (binding,) = Binding.make_bindings([({" ": "space", ",": "comma"}.get(character, character), "")])
    return events.Key(binding.key, character)


@asynccontextmanager
async def running(server=None, *, size=WIDE, start=None, prompt=None, **options):
    """The app on a ScriptedServer, or as `start` says. `options` are Start's."""
    if not paths.config_file().exists():
        configure()
    app = build(start or start_on(server, **options), prompt)
    async with app.run_test(size=size) as pilot:
        await app.ready.wait()
        yield Driven(app, pilot)
