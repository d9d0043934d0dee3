"""`Chat`: the way in for the app, the command line and other programs. It runs one line at a time."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctxchat.chat import ahead, following, turn
from ctxchat.chat.commands.base import CommandResult, as_message, parse_command
from ctxchat.chat.commands.table import CommandTable
from ctxchat.chat.host import Completion, Finish, Host, Outcome, ReplyStreamed, Unattended
from ctxchat.chat.opening import ChatOptions, open_services, open_session
from ctxchat.chat.session import Session, SessionView
from ctxchat.chat.why import story
from ctxchat.chat.why.diagnosis import Verdict, diagnose
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import storable, unix_lines
from ctxchat.tools.mentions import mentions as mentions_in


@dataclass(frozen=True)
class Reply:
    text: str
    request: bytes  # the body of the request that it answers, as it went out
    finish: Finish
    broken: dict[str, str]  # each pinned rule that a check shows it to break, with the reason


@dataclass(frozen=True)
class Story:
    """What became of a rule or phrase."""

    verdict: Verdict
    text: str
    evidence: dict[str, Any]  # as `ctxchat why --json` prints it


class Chat:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.view: SessionView = session
        self.commands = CommandTable()
        self._turn = asyncio.Lock()  # It is fair, so lines run in the order that they were given.
        self._closed = False

    @classmethod
    def open(cls, **arguments: Any) -> AbstractAsyncContextManager["Chat"]:
        """Open a chat, for `async with`. docs/python.md lists the arguments."""
        return cls.opened(ChatOptions.from_arguments(**arguments), Unattended())

    @classmethod
    @asynccontextmanager
    async def opened(cls, options: ChatOptions, host: Host) -> AsyncIterator["Chat"]:
        async with (
            aclosing(open_services(options)) as services,
            aclosing(cls(open_session(services, options, host))) as chat,
        ):
            yield chat

    async def aclose(self) -> None:
        self._closed = True
        await self.session.aclose()

    def _require_open(self) -> None:
        if self._closed:
            raise UsageError("This chat is closed. Use it inside its `async with` block.")

    async def send(self, text: str, *, piped: str = "") -> Reply:
        """Send a message, which is never taken for a command. A failure raises `CtxchatError`.

        `piped` is added to the message, and can state no rule and attach no file.
        """
        return self._reply(await self._run(lambda: self._message(text, piped)))

    def stream(self, text: str, *, piped: str = "") -> "ReplyStream":
        """Send a message, and iterate over the reply's text."""
        return ReplyStream(self, lambda: self._message(text, piped))

    async def why(self, text: str, request: int | None = None) -> Story:
        async with self._turn:
            self._require_open()
            found = diagnose(self.session.log, storable(text), request)
        return Story(found.verdict, story.tell(found), story.as_json(found))

    async def submit(self, line: str, mentions: Sequence[Path] | None = None) -> Outcome:
        """Take a line as if typed: a slash command, or a message. A failure is in the outcome.

        A caller that knows which parts were pasted gives the files that the typed parts name, as `mentions`.
        """
        line = storable(unix_lines(line))
        if not (command := parse_command(line)):
            return await self._run(lambda: self._message(as_message(line), files=mentions))
        instant = self.commands.is_instant(line)
        outcome = await self._run(lambda: self.commands.run(self.session, *command), instant=instant)
        outcome.unanswered = False  # /retry and /edit have no draft to bring back.
        return outcome

    def completions(self, before: str) -> list[Completion]:
        """The ways to finish the command that ends at the cursor."""
        return self.commands.completions(self.session, before)

    async def _message(
        self, text: str, piped: str = "", files: Sequence[Path] | None = None
    ) -> CommandResult:
        if files is None:
            files = mentions_in(text, Path.cwd()) if self.session.defaults.reads_mentions else ()
        try:
            following.require_own(self.session)
            await turn.accept(self.session, storable(text), storable(piped), files)
        except CtxchatError as error:
            return Outcome(error=error, unanswered=True)
        return turn.run(self.session)

    async def _run(self, start: Callable[[], Awaitable[CommandResult]], *, instant: bool = False) -> Outcome:
        async with nullcontext() if instant else self._turn:
            return await self._work(start, instant=instant)

    async def _work(
        self,
        start: Callable[[], Awaitable[CommandResult]],
        on_text: Callable[[ReplyStreamed], None] | None = None,
        *,
        instant: bool = False,
    ) -> Outcome:
        """Do a line's work, and see through the turn that it may start."""
        calls, outcome = len(self.session.calls), Outcome()
        try:
            self._require_open()
            result = await start()
            if isinstance(result, str | Outcome):
                outcome = Outcome(output=result) if isinstance(result, str) else result
            else:
                async with aclosing(result):
                    async for event in result:
                        if isinstance(event, Outcome):
                            outcome = event
                        else:
                            (on_text or self.session.notify)(event)
        except CtxchatError as error:
            outcome = Outcome(error=error)
        outcome.offers = following.usable(outcome.offers, self.session.setup)
        outcome.requests = self.session.calls[calls:]
        if outcome.reply and not outcome.error and self.session.defaults.writes_ahead:
            ahead.start(self.session)
        elif not instant:
            ahead.drop_if_stale(self.session)
        return outcome

    def _reply(self, outcome: Outcome) -> Reply:
        if outcome.error:
            raise outcome.error
        session = self.session
        number = max(record.number for record in outcome.requests if record.purpose == "chat")
        broken = {
            session.register[mark.rule].text: mark.reason
            for mark in outcome.marks
            if mark.rule and not mark.kept
        }
        return Reply(outcome.reply or "", session.log.requests.body(number), outcome.finish or "stop", broken)


class ReplyStream:
    """A reply's text as it comes. Once that has ended, `reply` has the whole of it."""

    reply: Reply

    def __init__(self, chat: Chat, start: Callable[[], Awaitable[CommandResult]]) -> None:
        self._chat, self._start, self._begun = chat, start, False

    async def __aiter__(self) -> AsyncGenerator[str, None]:
        if self._begun:
            raise UsageError("A stream is read once. Call `stream` again to send the message again.")
        self._begun, chat = True, self._chat
        queue: asyncio.Queue[ReplyStreamed | None] = asyncio.Queue()

        def on_text(event: ReplyStreamed) -> None:
            # A reply that may yet be taken back, or be followed by another, waits for the turn's end.
            state = chat.view.state
            if event.text and not state.setup.tools and not any(rule.enforced for rule in state.pinned):
                queue.put_nowait(event)

        await chat._turn.acquire()  # A task would ask too late, after sends that were made later.
        # The turn has a task of its own, so that a slow reader cannot make the server's stream time out.
        task = chat.session.spawn(chat._work(self._start, on_text))
        task.add_done_callback(lambda _: chat._turn.release())
        task.add_done_callback(lambda _: queue.put_nowait(None))
        given: list[str] = []
        number = 0
        try:
            while event := await queue.get():
                if given and event.number != number:
                    given.clear()
                    yield "\n"
                number = event.number
                given.append(event.text)
                yield event.text
        finally:
            task.cancel()
            await asyncio.wait([task])
        outcome, shown = task.result(), "".join(given)
        if outcome.reply and outcome.reply != shown and outcome.reply.startswith(shown):
            yield outcome.reply[len(shown) :]
        self.reply = chat._reply(outcome)
