"""A chat: one open session, the model that it talks to, and the way in for each line of input."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctxchat.chat.calls import Caller
from ctxchat.chat.host import Changed, Host, Notice, Offer, Outcome, Status, Switched
from ctxchat.chat.lines import as_message, parse_command
from ctxchat.chat.services import Services
from ctxchat.context.budget import Budget, budget_for
from ctxchat.conversation.events import Configured, Event
from ctxchat.conversation.message import Document, Image
from ctxchat.conversation.model import ModelChoice, ModelProfile
from ctxchat.conversation.request import Purpose
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State
from ctxchat.errors import CtxchatError
from ctxchat.providers.catalogue import storable_choice
from ctxchat.store.log import Log
from ctxchat.text import storable, unix_lines

if TYPE_CHECKING:
    from ctxchat.chat.commands.command import Command
    from ctxchat.tools.library import Library


class Chat:
    """Run one line at a time, and cancel its task to stop it. Commands marked instant may run alongside."""

    def __init__(
        self, services: Services, log: Log, host: Host | None = None, *, helper: ModelChoice | None = None
    ) -> None:
        self.services = services
        self.host = host or Host()
        self.helper = helper
        self.helper_summarises = False
        self.reads_project = True  # whether AGENTS.md is looked for
        self.purpose: Purpose = "chat"
        self.remark = ""  # for the next request's record
        self.attachments: list[Document | Image] = []  # for the next message
        self.standing: tuple[Rule, ...] = ()  # the rules that every new session starts with
        self.default_system = ""  # the system prompt of config.toml or the flags
        self.extra_commands: list[Command] = []  # the host's own, which replace any of the same name
        self.connections: list[ModelChoice] = []  # the models that it has left, whose addresses are kept
        self._background: set[asyncio.Task[None]] = set()
        self._enter(log)

    def _enter(self, log: Log) -> None:
        self.log = log
        self.caller = Caller(self.services, log, self.host)
        self.library: Library | None = None
        self._said: set[str] = set()

    def switch(self, log: Log) -> None:
        """Go on in another session, or in this one with all that was held of it forgotten."""
        for task in self._background:
            task.cancel()
        if log is not self.log:
            self.services.store.release(self.log)
        finished = self.caller.finished
        self._enter(log)
        self.caller.finished = finished
        self.host.notify(Switched())

    async def aclose(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        self.services.store.release(self.log)

    @property
    def state(self) -> State:
        return self.log.state

    @property
    def setup(self) -> Setup:
        return self.log.state.setup

    @property
    def profile(self) -> ModelProfile:
        return self.services.profile(self.setup.model)

    @property
    def budget(self) -> Budget:
        return budget_for(self.setup, self.profile, self.caller.scale(self.setup.model))

    def append(self, *events: Event) -> None:
        with self.log.together():
            for event in events:
                if isinstance(event, Configured) and event.setup.model != self.setup.model:
                    model = storable_choice(event.setup.model, self.services.config)
                    event = Configured(replace(event.setup, model=model))
                self.log.append(event)
        self.host.notify(Changed())

    def configure(self, **changes: Any) -> None:
        """Change settings, and record that if it does change them."""
        if (setup := replace(self.setup, **changes)) != self.setup:
            self.append(Configured(setup))

    def notice(self, text: str, *offers: Offer, warning: bool = False, once: bool = False) -> None:
        if not (once and text in self._said):
            self._said.update([text] if once else [])
            self.host.notify(Notice(text, "warning" if warning else "info", offers))

    def status(self, text: str = "", fraction: float | None = None) -> None:
        self.host.notify(Status(text, fraction))

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        """Do something in the background, for as long as this session is open."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def settle(self) -> None:
        """Wait for the background work."""
        if self._background:
            await asyncio.wait(self._background)

    async def submit(self, line: str, mentions: Sequence[Path] | None = None) -> Outcome:
        """Take a line as if typed: a slash command, or a message.

        A caller that knows which parts were pasted gives the files that the typed parts name, as `mentions`.
        """
        line = storable(unix_lines(line))
        if command := parse_command(line):
            from ctxchat.chat.commands.table import run

            return await self._attempt(run(self, *command))
        return await self.send(as_message(line), mentions=mentions)

    async def send(
        self,
        text: str,
        *,
        piped: str = "",
        attachments: Iterable[Document | Image] = (),
        mentions: Sequence[Path] | None = None,
    ) -> Outcome:
        """Send a message. `piped` is added to it, and holds no rules or @mentions."""
        from ctxchat.chat.turn import send

        self.attachments += attachments
        return await self._attempt(send(self, storable(text), storable(piped), mentions))

    async def _attempt(self, work: Coroutine[Any, Any, Outcome]) -> Outcome:
        finished = self.caller.finished
        start = len(finished)
        try:
            outcome = await work
        except CtxchatError as error:
            outcome = Outcome(error=error)
        outcome.requests = finished[start:]
        return outcome
