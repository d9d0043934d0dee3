"""A chat with no screen: notices go to stderr, and nobody is there to approve a tool."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ctxchat.chat.api import Chat
from ctxchat.chat.host import Approval, ApprovalRequest, Notice, StatusChanged, Unattended, Update
from ctxchat.chat.opening import ChatOptions
from ctxchat.cli import output


class Headless(Unattended):
    def notify(self, update: Update) -> None:
        if isinstance(update, Notice):
            output.say(update.text)
        elif isinstance(update, StatusChanged):
            output.progress(update.text, update.fraction)

    async def approve(self, asking: ApprovalRequest) -> Approval:
        why = (
            f"rule {asking.rule.id} says to ask first, and nobody is here to ask"
            if asking.rule
            else f"allow it with --allow-tool {asking.tool}"
        )
        output.say(f"The call to {asking.tool} was refused: {why}.")
        return "no"


def run_chat(start: ChatOptions, work: Callable[[Chat], Awaitable[int]]) -> None:
    """Open a chat, do the work and exit with its status. A signal stops it with the reply so far saved."""
    stopped_by = signal.SIGINT

    def stop(task: asyncio.Task[int] | None, number: signal.Signals) -> None:
        nonlocal stopped_by
        stopped_by = number
        if task:
            task.cancel()

    async def run() -> int:
        for name in ("SIGTERM", "SIGHUP"):
            with suppress(AttributeError, NotImplementedError):  # Windows
                number = getattr(signal, name)
                asyncio.get_running_loop().add_signal_handler(number, stop, asyncio.current_task(), number)
        try:
            async with Chat.opened(start, Headless()) as chat:
                return await work(chat)
        finally:
            output.end_progress()

    try:
        status = asyncio.run(run())
    except asyncio.CancelledError:
        status = 128 + stopped_by
    if status:
        raise SystemExit(status)
