"""An open session: its log, its model's limits, and the host that is told of each change."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ctxchat.chat.host import Host, Notice, Offer, SessionChanged, SessionSwitched, StatusChanged, Update
from ctxchat.chat.services import Services
from ctxchat.context.budget import Budget, budget_for
from ctxchat.context.cuts import Plan
from ctxchat.conversation.cut import Summary
from ctxchat.conversation.events import Event, RuleChanged, SetupChanged
from ctxchat.conversation.message import Attachment
from ctxchat.conversation.model import ModelChoice, ModelProfile
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State
from ctxchat.errors import CtxchatError
from ctxchat.providers.catalogue import storable_choice
from ctxchat.providers.model import Model
from ctxchat.rules.register import Register
from ctxchat.settings.config import Config
from ctxchat.store.log import Log
from ctxchat.store.reader import Reader

if TYPE_CHECKING:
    from ctxchat.tools.library import Library

Result = TypeVar("Result")


@dataclass(frozen=True)
class Defaults:
    """What config and flags say for this run. Unlike a `Setup`, it is not stored."""

    helper: ModelChoice | None = None
    helper_summarises: bool = False
    reads_project: bool = False  # whether AGENTS.md is looked for
    reads_mentions: bool = False  # whether @path attaches a file
    writes_ahead: bool = False  # whether a summary is written while the user reads, before its cut is due
    rules: tuple[Rule, ...] = ()  # pinned in every new session
    system: str = ""


@dataclass(frozen=True)
class SummaryAhead:
    """The summary for the next cut, and the state that it is written from."""

    state: State
    plan: Plan
    task: asyncio.Task[Summary | CtxchatError]


writing_ahead = ContextVar("writing_ahead", default=False)  # true within that task, which nobody waits for


class Session:
    """A sub-agent's session has a `parent`, on whose record its requests go."""

    def __init__(
        self,
        services: Services,
        log: Log,
        host: Host | None = None,
        defaults: Defaults | None = None,
        parent: "Session | None" = None,
    ) -> None:
        self.services = services
        self.config = services.config
        self.log = log
        self.host = host or Host()
        self.defaults = defaults or Defaults()
        self.parent = parent
        self.attachments: list[Attachment] = []  # for the next message
        self.always: Mapping[str, Rule] = {}  # the rules that every new chat starts with, by their text
        self.earlier_models: list[ModelChoice] = []  # their addresses are kept, for a switch back
        self.calls: list[RequestRecord] = []  # those that this process has finished
        self.library: Library | None = parent.library if parent else None
        self.ahead: SummaryAhead | None = None
        self._noticed: set[str] = set()
        self._background: set[asyncio.Task[Any]] = set()

    @property
    def state(self) -> State:
        return self.log.state

    @property
    def setup(self) -> Setup:
        return self.log.state.setup

    @property
    def register(self) -> Register:
        return Register(self.state.rules, self.log.next_number("ruled"))

    @property
    def profile(self) -> ModelProfile:
        return self.services.profile(self.setup.model)

    @property
    def budget(self) -> Budget:
        return budget_for(self.setup, self.profile, self.scale(self.setup.model))

    def scale(self, choice: ModelChoice) -> float:
        """How many of a model's tokens one of the bundled table's is, as its server has taught."""
        taught = (self.parent or self).log.requests.taught(self.services.profile(choice).name)
        return taught.learnt_scale or 1.0 if taught else 1.0

    async def connect(self, choice: ModelChoice) -> Model:
        if model := self.services.connected(choice):
            return model
        try:
            return await self.services.model(choice, (self.parent or self).status)
        finally:
            self.status()

    def append(self, *events: Event) -> None:
        with self.log.together():
            for event in events:
                if isinstance(event, SetupChanged) and event.setup.model != self.setup.model:
                    model = storable_choice(event.setup.model, self.config)
                    event = SetupChanged(replace(event.setup, model=model))
                self.log.append(event)
        self.notify(SessionChanged())

    def configure(self, **changes: Any) -> None:
        """Change settings, and record that if it does change them."""
        if (setup := replace(self.setup, **changes)) != self.setup:
            self.append(SetupChanged(setup))

    def change_rule(self, rule: Rule) -> Rule:
        if rule != self.state.rule(rule.id):
            self.append(RuleChanged(rule))
        return rule

    def pin(self, rule: Rule) -> Rule:
        return self.change_rule(self.register.pinned(rule))

    def notify(self, update: Update) -> None:
        self.host.notify(update)

    def notice(self, text: str, *offers: Offer, warning: bool = False, once: bool = False) -> None:
        if not (once and text in self._noticed):
            self._noticed.update([text] if once else [])
            self.notify(Notice(text, "warning" if warning else "info", offers))

    def status(self, text: str = "", fraction: float | None = None) -> None:
        if not writing_ahead.get():
            self.notify(StatusChanged(text, fraction))

    def spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """Do something in the background, for as long as this session is open."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def make_way(self) -> None:
        """End a summary that is being written ahead, since a call may have to queue behind it."""
        if self.ahead and not self.ahead.task.done() and not writing_ahead.get():
            task, self.ahead = self.ahead.task, None
            task.cancel()
            await asyncio.wait([task])

    async def settle(self) -> None:
        """Wait for the background work."""
        if self._background:
            await asyncio.wait(self._background)

    def switch(self, log: Log) -> None:
        """Go on in another log, or in this one with all that was held of it forgotten."""
        for task in self._background:
            task.cancel()
        if log is not self.log:
            self.services.store.release(self.log)
        self.log, self.library, self.ahead, self._noticed = log, None, None, set()
        self.notify(SessionSwitched())

    async def aclose(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        self.services.store.release(self.log)


class SessionView(Protocol):
    """The part of a session that a widget may have. Nothing in it changes the session."""

    @property
    def log(self) -> Reader: ...
    @property
    def state(self) -> State: ...
    @property
    def setup(self) -> Setup: ...
    @property
    def profile(self) -> ModelProfile: ...
    @property
    def budget(self) -> Budget: ...
    @property
    def config(self) -> Config: ...
    @property
    def attachments(self) -> Sequence[Attachment]: ...
    @property
    def always(self) -> Mapping[str, Rule]: ...
    def scale(self, choice: ModelChoice) -> float: ...
    async def connect(self, choice: ModelChoice) -> Model: ...
