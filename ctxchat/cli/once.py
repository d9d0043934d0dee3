"""`ctxchat -p`: one reply on stdout."""

import asyncio
import sys

from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Replied, Streaming, Update
from ctxchat.chat.start import Start
from ctxchat.chat.turn import LONGEST_MESSAGE
from ctxchat.cli import output
from ctxchat.cli.headless import Headless, run_chat
from ctxchat.conversation.message import Message
from ctxchat.errors import UsageError


class _Printer(Headless):
    """Prints a reply as it comes, unless it may yet be taken back or followed by another."""

    def __init__(self) -> None:
        self.chat: Chat | None = None
        self.printed: list[str] = []
        self.broken: OSError | None = None
        self.task: asyncio.Task[object] | None = None

    def notify(self, update: Update) -> None:
        if isinstance(update, Streaming) and self.chat:
            state = self.chat.state
            if not state.setup.tools and not any(rule.enforced for rule in state.pinned):
                self.put(update.text)
        elif isinstance(update, Replied) and isinstance(message := update.item.value, Message):
            if message.calls and self.printed:
                self.put("\n")
                self.printed.clear()
        else:
            super().notify(update)

    def put(self, text: str) -> None:
        if text and not self.broken:
            try:
                output.end_progress()
                output.write(text)
                self.printed.append(text)
            except OSError as error:  # raised here, it would pass for the server's fault
                self.broken = error
                if self.task:
                    self.task.cancel()


def print_reply(start: Start, prompt: str) -> None:
    piped = "" if not sys.stdin or sys.stdin.isatty() else output.read_stdin(4 * LONGEST_MESSAGE).strip("\n")
    if not (prompt.strip() or piped.strip() or start.files):
        raise UsageError("-p needs a prompt, as an argument or on stdin.")
    printer = _Printer()

    async def work(chat: Chat) -> int:
        printer.chat, printer.task = chat, asyncio.current_task()
        try:
            outcome = await chat.send(prompt, piped=piped)
        finally:
            printer.task = None
            if printer.broken:
                raise printer.broken
        if outcome.reply and outcome.reply.startswith(printed := "".join(printer.printed)):
            printer.put(outcome.reply[len(printed) :])
        if printer.printed and not printer.printed[-1].endswith("\n"):
            printer.put("\n")
        if printer.broken:
            raise printer.broken
        for mark in outcome.marks:
            if not mark.kept and not outcome.error:
                output.say(f"The reply breaks rule {mark.rule}: {mark.reason}.")
        if outcome.error:
            output.say(outcome.error.message)
            return 1
        await chat.settle()
        capped = outcome.finish == "length" and chat.setup.reply_tokens  # the user's own limit is no failure
        return int(outcome.finish != "stop" and not capped)

    run_chat(start, printer, work)
