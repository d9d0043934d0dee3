"""Running lines one at a time: the queue, stopping, and the commands that need not wait."""

import asyncio
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from textual.message import Message

from ctxchat.chat.api import Chat
from ctxchat.chat.commands.base import parse_command
from ctxchat.chat.host import Outcome
from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.settings.files import write_private
from ctxchat.ui.composer.draft import Draft

STOPPED = "cancelled"  # the error code of a line that was stopped, or taken off the queue


@dataclass
class RunLine(Message):
    """A widget asks its screen to run a command. `answered` is for a dialog that covers the notices."""

    line: str
    answered: Callable[[Outcome], None] = lambda outcome: None


@dataclass(eq=False)
class Job:
    line: str
    draft: Draft  # as it was typed, to go back to the input if it fails; empty for a key's or an offer's line
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    latest: int = 0  # the newest message when it started
    stopped: bool = False  # A second Esc must not interrupt the saving of what has come.

    @property
    def command(self) -> str:
        """The command's name, or "" for a message."""
        parsed = parse_command(self.line)
        return parsed[0] if parsed else ""


class Runner:
    def __init__(
        self, chat: Chat, changed: Callable[[], None], ended: Callable[[Job, Outcome], None]
    ) -> None:
        self._chat = chat
        self._changed, self._ended = changed, ended
        self.waiting: deque[Job] = deque()
        self.running: Job | None = None
        self._tasks: dict[Job, asyncio.Task[Outcome]] = {}

    @property
    def idle(self) -> bool:
        return not self._tasks

    @property
    def unsent(self) -> list[Draft]:
        """What the user has typed and the store does not hold yet."""
        job = self.running
        unsaid = [job] if job and self._unsaid(job) else []
        return [each.draft for each in (*unsaid, *self.waiting) if each.draft]

    def submit(self, job: Job, instant: bool) -> asyncio.Future[Outcome]:
        if instant and self.running:
            self._start(job)
        else:
            self.waiting.append(job)
            self._next()
        return job.outcome

    def stop(self) -> None:
        # Task.cancelling() cannot tell, since the HTTP client cancels its own waits as it connects.
        if self.running and not self.running.stopped:
            self.running.stopped = True
            self._tasks[self.running].cancel()

    def take_back(self) -> list[Draft]:
        """Empty the queue, and give the lines in it that were typed."""
        jobs, self.waiting = self.waiting, deque()
        for job in jobs:
            _settle(job, _stopped())
        return [job.draft for job in jobs if job.draft]

    async def aclose(self) -> None:
        self._changed, self._ended = lambda: None, lambda job, outcome: None
        self.take_back()
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _unsaid(self, job: Job) -> bool:
        return not job.command and self._chat.view.state.latest == job.latest

    def _next(self) -> None:
        if self.waiting and not self.running:
            self.running = self.waiting.popleft()
            self._start(self.running)
        self._changed()

    def _start(self, job: Job) -> None:
        job.latest = self._chat.view.state.latest
        self._tasks[job] = asyncio.create_task(self._chat.submit(job.line, job.draft.files()))
        self._tasks[job].add_done_callback(lambda task: self._finish(job, task))

    def _finish(self, job: Job, task: asyncio.Task[Outcome]) -> None:
        del self._tasks[job]
        if job is self.running:
            self.running = None
        if task.cancelled():
            outcome = _stopped(unanswered=self._unsaid(job))
        elif fault := task.exception():
            outcome = Outcome(error=logged(fault), unanswered=self._unsaid(job))
        else:
            outcome = task.result()
        try:
            self._ended(job, outcome)
        finally:
            _settle(job, outcome)
            self._next()


def _stopped(unanswered: bool = False) -> Outcome:
    return Outcome(error=CtxchatError(STOPPED, "Stopped."), unanswered=unanswered)


def _settle(job: Job, outcome: Outcome) -> None:
    if not job.outcome.done():
        job.outcome.set_result(outcome)


def logged(fault: BaseException) -> CtxchatError:
    """An error to show for any failure. A fault of the program's own need not end the day's chat."""
    if isinstance(fault, CtxchatError):
        return fault
    path, where = paths.log_dir() / "fault.log", ""
    # The frames alone: an exception's own text may quote the chat, which /redact could not erase here.
    frames = "".join(traceback.format_tb(fault.__traceback__))
    with suppress(CtxchatError, OSError):
        write_private(path, f"{time.ctime()}\n{frames}{type(fault).__name__}\n")
        where = f" Please report it, with {path}."
    return CtxchatError("internal", f"ctxchat met a fault of its own: {fault!r:.300}.{where}")
