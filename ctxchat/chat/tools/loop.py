"""One round of tool calls. Every call gets a result, however the round ends."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from ctxchat.chat.chat import Chat
from ctxchat.chat.tools import offered, specs
from ctxchat.chat.tools.approval import refusal
from ctxchat.context import offload, wording
from ctxchat.context.turns import rounds, turns
from ctxchat.conversation.events import Said
from ctxchat.conversation.message import Ending, Message, ToolCall
from ctxchat.errors import CtxchatError

if TYPE_CHECKING:
    from ctxchat.tools.mcp_result import Result

MOST_CALLS = 64  # in one round
_Work = Callable[[], Awaitable["Result"]]


async def run_calls(chat: Chat, message: Message) -> None:
    """Approvals come one at a time, the calls run together, and results are stored in the calls' order."""
    from ctxchat.tools.mcp_result import Result

    tasks: list[asyncio.Future[Result]] = []
    try:
        works: list[_Work | str] = []
        for index, call in enumerate(message.calls):
            limit = f"Not run: at most {MOST_CALLS} calls a round."
            works.append(await _prepare(chat, call) if index < MOST_CALLS else limit)
        chat.status(f"Running {', '.join(dict.fromkeys(call.name for call in message.calls))}")
        tasks += [asyncio.ensure_future(_run(work)) for work in works]
        await asyncio.wait(tasks)
    finally:
        for task in tasks:
            task.cancel()
        for call, task in zip(message.calls, tasks, strict=False):
            if task.done() and not task.cancelled():
                if task.result().fault:
                    chat.notice(task.result().text, warning=True)
                _store(chat, call, task.result(), "failed" if task.result().is_error else "complete")
        close_open_calls(chat)
        chat.status()
    if any(entry.stub for entry in chat.state.entries[-len(message.calls) :]):
        offered.switch_on(chat, specs.RECALL.name)


async def _run(work: _Work | str) -> "Result":
    from ctxchat.tools.mcp_result import Result

    try:
        return Result(work, is_error=True) if isinstance(work, str) else await work()
    except CtxchatError as error:
        return Result(error.message, is_error=True)


async def _prepare(chat: Chat, call: ToolCall) -> _Work | str:
    """What to run for a call, or why nothing is."""
    from ctxchat.chat.tools import built_in

    tool = next((tool for tool in offered.available(chat) if tool.spec.name == call.name), None)
    if all(spec.name != call.name for spec in chat.setup.tools):
        hint = f"Load it with {specs.LOAD.name} first." if tool else "Use only the tools that are offered."
        return f"Not run: the tool {call.name} is not {'loaded' if tool else 'available'}. {hint}"
    arguments = _arguments(call)
    if arguments is None:
        return "Not run: the arguments are not a whole JSON object. Write them again."
    if call.name in specs.BUILT_IN:
        # These reach nothing outside the chat. Forgetting is a proposal, and a sub-agent costs money.
        harmless = call.name not in (specs.FORGET.name, specs.DELEGATE.name)
        refused = await refusal(chat, [call.name], call.arguments, harmless=harmless)
        return refused or partial(built_in.run, chat, call.name, arguments)
    if not tool or not chat.services.hub:
        return f"Not run: the server of {call.name} is not connected."
    refused = await refusal(chat, [offered.full_name(tool), tool.name, call.name], call.arguments)
    return refused or partial(chat.services.hub.call, tool, arguments)


def _arguments(call: ToolCall) -> dict[str, Any] | None:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _store(chat: Chat, call: ToolCall, result: "Result", ending: Ending) -> None:
    number = chat.log.next_number("said")
    message = Message(
        number,
        "tool",
        result.text,
        images=tuple(result.images),
        ending=ending,
        call_id=call.id,
        tool=call.name,
    )
    stub = "" if chat.setup.policy == "full" else offload.on_arrival(message, chat.budget)
    chat.append(Said(message, stub))


def close_open_calls(chat: Chat, text: str = wording.CANCELLED) -> None:
    """Give a result to each call of the last round that has none, as a cancel or a crash leaves them."""
    recent = turns(chat.state.entries)
    for reply, *results in rounds(recent[-1])[-1:] if recent else ():
        answered = {entry.message.call_id for entry in results}
        for call in reply.message.calls:
            if call.id not in answered:
                number = chat.log.next_number("said")
                chat.append(
                    Said(Message(number, "tool", text, ending="cancelled", call_id=call.id, tool=call.name))
                )
