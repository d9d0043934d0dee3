"""What the chat is waiting for, in words for the footer; and connecting before the first message."""

import asyncio
from collections.abc import Callable

from ctxchat.chat.host import ReplyEnded, ReplyStreamed, RequestUpdated, SessionChanged, StatusChanged, Update
from ctxchat.chat.recorder import is_awaited
from ctxchat.chat.session import Session
from ctxchat.ui.runner import logged


class Activity:
    def __init__(self, session: Session, in_use: Callable[[], bool]) -> None:
        self._session, self._in_use = session, in_use
        self._status = StatusChanged()
        self._phase = ""
        self._early: asyncio.Task[None] | None = None

    @property
    def connecting(self) -> bool:
        """Whether an early connection has something to show, such as a download."""
        return bool(self._early and self._status.text)

    def now(self, running: bool) -> StatusChanged:
        return self._status if self._status.text else StatusChanged(self._phase if running else "")

    def handle(self, update: Update) -> bool:
        """Whether there is something new to show."""
        before = (self._status, self._phase)
        match update:
            case StatusChanged():
                self._status = update
            case ReplyStreamed():
                self._phase = "Replying" if update.text else "Thinking"
            case RequestUpdated() if is_awaited(update.record) and not self._phase:
                self._phase = "" if update.done else "Waiting for the model"
            case ReplyEnded():
                self._phase = ""
        return before != (self._status, self._phase)

    def rest(self) -> None:
        """A line has ended, however it did."""
        self._phase = ""
        self._status = self._status if self._early else StatusChanged()

    def connect_early(self) -> None:
        """Fetch and start the model, or learn its window, while the first message is being typed."""
        self.stop()
        if not self._session.setup.watched:
            self._early = asyncio.create_task(self._connect())

    def stop(self) -> None:
        if self._early:
            self._early.cancel()

    async def aclose(self) -> None:
        self.stop()
        if self._early:
            await asyncio.wait([self._early])

    async def _connect(self) -> None:
        session, choice = self._session, self._session.setup.model
        try:
            model = await session.connect(choice)
            # A server that told nothing may be down, so it is asked again at the first message.
            if model.profile.window_source == "default" and not self._in_use():
                await session.services.disconnect(choice)
            session.notify(SessionChanged())  # its window may have moved the budget
        except Exception as fault:
            if not self._in_use():  # a line that is running meets the same error, and reports it
                session.notice(logged(fault).message, warning=True)
        finally:
            if self._early is asyncio.current_task():
                self._early = None
