"""One guest's process: the app for lessons, on a store in memory. Its argument is the seat's folder."""

import gc
import io
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import msgspec
from textual.drivers.web_driver import WebDriver

from ctxchat.chat.api import Chat
from ctxchat.chat.commands.base import Command, words
from ctxchat.chat.host import Host
from ctxchat.chat.opening import ChatOptions
from ctxchat.chat.services import Services
from ctxchat.chat.session import Session
from ctxchat.conversation.model import ModelChoice, ModelProfile
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.import_export.export import export
from ctxchat.import_export.formats import EXPORTS
from ctxchat.lab.lessons.lesson import Lesson, named
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.model import Model, Options, Request
from ctxchat.providers.reply import News, ReplyBuilder
from ctxchat.settings.config import Config
from ctxchat.store.sessions import Store
from ctxchat.ui.learn.app import LearnApp
from ctxchat.ui.learn.room.commands import GuestChat, closed
from ctxchat.ui.learn.room.fence import confine
from ctxchat.ui.learn.room.ticket import GUEST_REPLY, REFUSALS, TICKET_FILE, Ticket
from ctxchat.ui.learn.screen import LessonScreen


class RelayedModel(Model):
    def encode(self, working_set: WorkingSet, options: Options) -> Request:
        cap = min(options.cap(self.profile, self.endpoint) or GUEST_REPLY, GUEST_REPLY)
        return super().encode(working_set, replace(options, reply_tokens=cap))

    async def stream(self, request: Request, reply: ReplyBuilder) -> News:
        try:
            async with aclosing(super().stream(request, reply)) as stream:
                async for news in stream:
                    yield news
        except ProviderError as error:
            if error.status in REFUSALS:
                raise CtxchatError("room", REFUSALS[error.status]) from error
            raise


class GuestServices(Services):
    """Whatever model is asked for, there is only the room's."""

    def __init__(self, ticket: Ticket) -> None:
        prices = {ticket.profile.name: ticket.price} if ticket.price else {}
        super().__init__(Config(prices=prices), Store(None), mcp=False)
        self._relayed = RelayedModel(ticket.profile, ticket.endpoint)

    def profile(self, choice: ModelChoice) -> ModelProfile:
        return self._relayed.profile

    def connected(self, choice: ModelChoice) -> Model:
        return self._relayed

    async def model(self, choice: ModelChoice, progress: Callable[[str, float | None], None]) -> Model:
        return self._relayed


class GuestScreen(LessonScreen):
    def action_editor(self) -> None:
        self.notices.add(closed("An editor").message, "error")


class GuestDriver(WebDriver):
    """It ends the process as soon as the guest or the server has gone, however busy the app is."""

    def on_meta(self, packet_type: str, payload: dict[str, object]) -> None:
        if packet_type == "quit":
            _leave()
        super().on_meta(packet_type, payload)

    def run_input_thread(self) -> None:
        super().run_input_thread()
        _leave()


def _leave() -> NoReturn:
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    os._exit(0)


class GuestApp(LearnApp):
    SCREEN = GuestScreen

    def __init__(self, ticket: Ticket, first: tuple[str, Lesson] | None) -> None:
        settings = ticket.settings | {"model": ticket.profile.name}
        start = ChatOptions(settings, pins=ticket.pins, save=False, reads_project=False, reads_mentions=False)
        super().__init__(GuestServices(ticket), start, first)
        self.driver_class = GuestDriver
        help = f"download this chat as {', '.join(EXPORTS)}"
        self.chat.commands.add(
            Command("export", "[FORMAT]", help, self._download, words(*EXPORTS), group="Sessions")
        )

    def open_chat(self, host: Host) -> Chat:
        return GuestChat(super().open_chat(host).session)

    def open_url(self, url: str, *, new_tab: bool = True) -> None:
        self.main.notices.add(closed("Opening a link").message, "error")

    async def _download(self, session: Session, rest: str) -> str:
        format = rest.lower() or "html"
        content = io.BytesIO("".join(export(session.log, format)).encode())
        name = f"ctxchat-{session.log.name}.{'json' if format == 'openai' else format}"
        self.deliver_binary(content, save_filename=name, mime_type="application/octet-stream")
        return f"Your browser is saving {name}. If it is not, allow pop-ups and try again."


def main() -> None:
    gc.set_threshold(20_000)
    home = Path(sys.argv[1])
    ticket = msgspec.json.decode((home / TICKET_FILE).read_bytes(), type=Ticket)
    first = named(ticket.lesson)
    confine(home, ticket.endpoint.base_url)
    GuestApp(ticket, first).run()


if __name__ == "__main__":
    main()
