"""The real app against a priced scripted server, and a chat to play in it, for the inspector's tests."""

from contextlib import asynccontextmanager

from ctxchat.chat.opening import ChatOptions
from tests.support.app import WIDE, Driven, configure, running
from tests.support.server import ScriptedServer

PRICES = '[prices."openai/scripted"]\ninput = 3.0\noutput = 15.0\ncache_read = 0.3\n'
LONG = "The tram leaves from the square and climbs past the cathedral to the castle. " * 6
TURNS = ["Plan a week.", "My booking is LX-48213.", "And Sintra?", "And Belém?", "And dinner?"]


def planner(seen):
    return "A week is being planned." if "Write a summary" in seen.last else LONG


class Inspected(Driven):
    def __init__(self, app, pilot, server):
        super().__init__(app, pilot)
        self.server, self.inspector = server, app.main.panes.inspector

    async def say(self, *lines):
        """Run lines that must succeed, whichever screen or pane has the keys."""
        for line in lines:
            outcome = await self.main.submit(line)
            assert outcome.error is None, outcome.error.message


@asynccontextmanager
async def inspecting(respond=None, *, size=WIDE, wire="chat", session=None, config="", **settings):
    configure(config + PRICES)
    with ScriptedServer(respond) as server:
        connection = {"base_url": server.base_url(wire), "wire": wire, "window": 200_000}
        start = ChatOptions({"model": "openai/scripted", **settings}, connection, session=session)
        async with running(size=size, start=start) as ui:
            yield Inspected(ui.app, ui.pilot, server)
