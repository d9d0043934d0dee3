"""Which tools a model is offered. The list leads the request, so it changes only at a break."""

from dataclasses import replace

from ctxchat.chat.session import Session
from ctxchat.chat.tools import specs
from ctxchat.context.assemble import tool_tokens
from ctxchat.context.tokens import clip, count
from ctxchat.conversation.message import ToolSpec
from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.text import one_line
from ctxchat.tools.hub import Tool

MENU_SHARE = 5  # past a fifth of the budget, tools are offered as a menu


def full_name(tool: Tool) -> str:
    return f"{tool.server}/{tool.name}"


def available(session: Session) -> list[Tool]:
    """The MCP tools that are connected and switched on."""
    off = set(session.setup.tools_off)
    tools = session.services.hub.tools if session.services.hub else []
    return [tool for tool in tools if off.isdisjoint((tool.server, full_name(tool)))]


async def connect(session: Session, *, again: bool = False) -> None:
    """Start the MCP servers. One that fails is reported, and the chat goes on without it."""
    if not session.services.hub and not paths.mcp_file().exists():
        return
    if again or not session.services.hub:
        session.status("Starting MCP servers")
    try:
        hub = await session.services.tool_hub(specs.BUILT_IN, session.notice, again=again)
        problems = list(hub.problems.values()) if hub else []
    except CtxchatError as error:
        problems = [error.message]
    session.status()
    for problem in problems:
        session.notice(problem, warning=True, once=not again)


def switch_on(session: Session, *names: str) -> None:
    """Offer built-in tools, or load some from the menu."""
    on = (*(name for name in session.setup.tools_on if name not in names), *names)
    if not set(names) <= {tool.name for tool in session.setup.tools}:
        session.configure(tools_on=on)
        session.configure(tools=tool_list(session))


def tool_list(session: Session) -> tuple[ToolSpec, ...]:
    setup, share = session.setup, session.budget.raw // MENU_SHARE
    on = set(setup.tools_on)
    if setup.library and setup.library_mode == "menu":
        on.add(specs.OPEN.name)
    if specs.RECALL in setup.tools or any(entry.stub for entry in session.state.entries):
        on.add(specs.RECALL.name)
    own = [spec for name, spec in specs.BUILT_IN.items() if name in on and name not in setup.tools_off]
    outside = {tool.spec.name: tool.spec for tool in available(session)}
    if sum(map(tool_tokens, outside.values())) <= share:
        return (*outside.values(), *own)
    # The tools loaded longest ago make way, so that opening everything cannot fill the budget.
    loaded: list[ToolSpec] = []
    for name in reversed(setup.tools_on):
        if name in outside and (not loaded or sum(map(tool_tokens, (*loaded, outside[name]))) <= share):
            loaded.insert(0, outside[name])
    return (_menu(list(outside.values()), share), *own, *loaded)


def _menu(tools: list[ToolSpec], allowance: int) -> ToolSpec:
    for width in (80, 40, 0):
        lines = "\n".join(
            f"{tool.name}: {one_line(tool.description, width)}" if width else tool.name for tool in tools
        )
        if count(lines) <= allowance:
            break
    else:
        lines = (
            clip(lines, allowance) + "\n(and more: ask for a word, and the tools that match it are listed)"
        )
    return replace(specs.LOAD, description=f"{specs.LOAD.description}\n{lines}")
