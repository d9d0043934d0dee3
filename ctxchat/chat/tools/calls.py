"""One round of tool calls. Code decides which may run, and each gets a result however the round ends."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from ctxchat.chat.host import ApprovalRequest
from ctxchat.chat.session import Session
from ctxchat.chat.tools import built_in, offered, specs
from ctxchat.context import offload, wording
from ctxchat.context.turns import rounds, turns
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Ending, Message, ToolCall
from ctxchat.conversation.rule import Rule
from ctxchat.errors import CtxchatError
from ctxchat.settings.config import load_config, remember
from ctxchat.tools.mcp_result import Result

MOST_CALLS = 64  # in one round
_Work = Callable[[], Awaitable[Result]]


async def run_calls(session: Session, message: Message, delegate: built_in.Delegate) -> None:
    """Approvals come one at a time, the calls run together, and results are stored in the calls' order."""
    tasks: list[asyncio.Future[Result]] = []
    try:
        works: list[_Work | str] = []
        for index, call in enumerate(message.calls):
            limit = f"Not run: at most {MOST_CALLS} calls a round."
            works.append(await _prepare(session, call, delegate) if index < MOST_CALLS else limit)
        session.status(f"Running {', '.join(dict.fromkeys(call.name for call in message.calls))}")
        tasks += [asyncio.ensure_future(_run(work)) for work in works]
        await asyncio.wait(tasks)
    finally:
        for task in tasks:
            task.cancel()
        for call, task in zip(message.calls, tasks, strict=False):
            if task.done() and not task.cancelled():
                if task.result().fault:
                    session.notice(task.result().text, warning=True)
                _store(session, call, task.result(), "failed" if task.result().is_error else "complete")
        close_open_calls(session)
        session.status()
    if any(entry.stub for entry in session.state.entries[-len(message.calls) :]):
        offered.switch_on(session, specs.RECALL.name)


async def _run(work: _Work | str) -> Result:
    try:
        return Result(work, is_error=True) if isinstance(work, str) else await work()
    except CtxchatError as error:
        return Result(error.message, is_error=True)


async def _prepare(session: Session, call: ToolCall, delegate: built_in.Delegate) -> _Work | str:
    """What to run for a call, or why nothing is."""
    tool = next((tool for tool in offered.available(session) if tool.spec.name == call.name), None)
    if all(spec.name != call.name for spec in session.setup.tools):
        hint = f"Load it with {specs.LOAD.name} first." if tool else "Use only the tools that are offered."
        return f"Not run: the tool {call.name} is not {'loaded' if tool else 'available'}. {hint}"
    arguments = _arguments(call)
    if arguments is None:
        return "Not run: the arguments are not a whole JSON object. Write them again."
    if call.name in specs.BUILT_IN:
        # These reach nothing outside the chat. Forgetting is a proposal, and a sub-agent costs money.
        harmless = call.name not in (specs.FORGET.name, specs.DELEGATE.name)
        refused = await _refusal(session, [call.name], call.arguments, harmless=harmless)
        return refused or partial(built_in.run, session, call.name, arguments, delegate)
    if not tool or not session.services.hub:
        return f"Not run: the server of {call.name} is not connected."
    refused = await _refusal(session, [offered.full_name(tool), tool.name, call.name], call.arguments)
    return refused or partial(session.services.hub.call, tool, arguments)


def _arguments(call: ToolCall) -> dict[str, Any] | None:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def _store(session: Session, call: ToolCall, result: Result, ending: Ending) -> None:
    number = session.log.next_number("said")
    message = Message(
        number,
        "tool",
        result.text,
        images=tuple(result.images),
        ending=ending,
        call_id=call.id,
        tool=call.name,
    )
    stub = "" if session.setup.policy == "full" else offload.on_arrival(message, session.budget)
    session.append(MessageAdded(message, stub))


def close_open_calls(session: Session, text: str = wording.CANCELLED) -> None:
    """Give a result to each call of the last round that has none, as a cancel or a crash leaves them."""
    recent = turns(session.state.entries)
    for reply, *results in rounds(recent[-1])[-1:] if recent else ():
        answered = {entry.message.call_id for entry in results}
        for call in reply.message.calls:
            if call.id not in answered:
                number = session.log.next_number("said")
                session.append(
                    MessageAdded(
                        Message(number, "tool", text, ending="cancelled", call_id=call.id, tool=call.name)
                    )
                )


def _guard(session: Session, names: Sequence[str], action: str) -> Rule | None:
    for rule in session.state.active:
        for guard in rule.guards:
            pattern = guard.tools.lower()
            if guard.action == action and any(
                fnmatchcase(name.lower(), pattern) or name.lower().startswith(f"{pattern}/") for name in names
            ):
                return rule
    return None


async def _refusal(session: Session, names: Sequence[str], arguments: str, *, harmless: bool = False) -> str:
    """Why a call may not run, or "". `names` are the tool's, its full one first."""
    name = names[0]
    if rule := _guard(session, names, "never"):
        session.notice(f"{name} was not run: rule {rule.id} forbids it.", warning=True)
        return f"Not run: the user's rule forbids this tool. {rule.text}"
    rule = _guard(session, names, "ask")
    if not rule and (
        harmless or name in session.setup.approved or not session.services.allowed.isdisjoint(names)
    ):
        return ""
    answer = await session.host.approve(ApprovalRequest(name, arguments, rule))
    if answer == "no":
        return "Not run: the user did not approve this call."
    if answer == "chat":
        session.configure(approved=(*session.setup.approved, name))
    elif answer == "always":
        session.services.allowed.add(name)
        try:
            remember(allow_tools=sorted({*load_config()["allow_tools"], name}))
        except CtxchatError as error:
            session.notice(error.message, warning=True)
    return ""
