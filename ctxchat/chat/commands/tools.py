"""Commands for attachments, the library, tools and sub-agents."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import cast, get_args

from ctxchat.chat import budgeting, library, turn, unanswered
from ctxchat.chat.commands.base import Command, Options, first_word, flags, path_in, shell_words
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.library import some
from ctxchat.chat.prefix import reload_prefix
from ctxchat.chat.session import Session
from ctxchat.chat.tools import offered, specs
from ctxchat.context import labels
from ctxchat.context.assemble import attachment_tokens, tool_tokens
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Document, Message
from ctxchat.conversation.setup import LibraryMode
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.settings import paths
from ctxchat.text import counted, one_line, storable, suggest
from ctxchat.tools import attachments
from ctxchat.tools.mentions import complete_path

_MODES = {
    "whole": "every request carries all of it",
    "retrieve": "each message carries the sections that match it",
    "menu": "the model opens what it wants from a menu",
}


async def _attach(session: Session, rest: str) -> Outcome | str:
    if rest == "--clear":
        session.attachments.clear()
    if rest in ("", "--clear"):
        names = ", ".join(each.name for each in session.attachments)
        return (
            f"The next message carries {names}."
            if names
            else "Nothing is attached. /attach PATH adds a file."
        )
    path = path_in(rest)
    to_library = (Offer("add it to the library", f"/library {path}"),)
    guesses: list[str] = []
    try:
        file = await asyncio.to_thread(attachments.load, path, tell=guesses.append)
    except CtxchatError as error:
        return Outcome(error=error, offers=to_library if error.code == "too_large" or path.is_dir() else ())
    raw, budget = await asyncio.to_thread(attachment_tokens, file), session.budget
    if isinstance(file, Document) and raw > budget.raw_room(session.state):
        text = (
            f"{file.name} is ~{budget.scaled(raw):,} tokens, too large for the budget of {budget.tokens:,},"
            f" and was not attached. /library {path} sends only the parts that matter; or raise /budget."
        )
        return Outcome(error=CtxchatError("too_large", text), offers=to_library)
    session.attachments += [] if file in session.attachments else [file]
    return " ".join((f"{file.name} goes with the next message: ~{budget.scaled(raw):,} tokens.", *guesses))


async def _library(session: Session, rest: str) -> str:
    given, name = flags(rest, "mode=", "remove")
    setup, lines = session.setup, []
    mode = given.get("mode", setup.library_mode).lower()
    if mode not in get_args(LibraryMode):
        raise UsageError(f"The library has no mode {one_line(mode, 40)}. {suggest(mode, _MODES)}")
    held = setup.library
    path = storable(str(path_in(name).resolve())) if name else ""
    if "remove" in given:
        if path and path not in held:
            raise CtxchatError("not_found", f"{path} is not in the library. /library lists what is.")
        held, session.library = tuple(each for each in held if path and each != path), None
    elif path:
        shelf = await library.contents_of(session)
        session.configure(withheld=tuple(each for each in setup.withheld if each != path))
        session.status(f"Reading {path}")
        try:
            added = await asyncio.to_thread(shelf.add, Path(path), session.setup.withheld)
        finally:
            session.status()
        lines += some([f"Skipped {file}: {reason}" for file, reason in added.skipped])
        if not added.files:
            raise CtxchatError(
                "file", "\n".join((f"{path} has no text to add. Choose another path.", *lines))
            )
        lines = [
            f"Added {counted(len(added.files), 'file')} as {counted(added.sections, 'section')}.",
            *(f"  {file}" for file in some(added.files)),
            *some(added.guesses),
            *lines,
        ]
        library.record_files(session, shelf)
        held = tuple(dict.fromkeys((*held, path)))
    if rest:
        changed = replace(session.setup, library=held, library_mode=cast(LibraryMode, mode))
        if mode == setup.library_mode == "retrieve":  # nothing that leads the request changes
            session.configure(library=held)
        else:
            await reload_prefix(session, changed)
    if not session.setup.library:
        return "The library is empty. /library PATH adds a file or a folder."
    tokens, mode = (
        session.budget.scaled((await library.contents_of(session)).tokens),
        session.setup.library_mode,
    )
    lines += [f"The library has ~{tokens:,} tokens, in mode {mode}: {_MODES[mode]}."]
    return "\n".join((*lines, *(f"  {each}" for each in session.setup.library)))


def _tool_names(session: Session) -> dict[str, str]:
    """Each name that /tools takes, and the name that a setup holds for it."""
    tools = session.services.hub.tools if session.services.hub else []
    names = {name: offered.full_name(tool) for tool in tools for name in (tool.name, offered.full_name(tool))}
    return names | {name: name for name in (*(tool.server for tool in tools), *specs.SWITCHABLE)}


async def _tools(session: Session, rest: str) -> str:
    action, listed = first_word(rest)
    if action not in ("", "reload", "on", "off") or (action in ("on", "off")) != bool(listed):
        raise UsageError("Use /tools, /tools on NAME…, /tools off NAME… or /tools reload.")
    await offered.connect(session, again=action == "reload")
    setup, known = session.setup, _tool_names(session)
    for name in shell_words(listed.replace(",", " ")):
        if name not in known:
            raise CtxchatError("not_found", f"There is no tool or server {name}. {suggest(name, known)}")
        name = known[name]
        on, off = (
            tuple(each for each in names if each != name) for names in (setup.tools_on, setup.tools_off)
        )
        on += (name,) if action == "on" and name in specs.SWITCHABLE else ()
        setup = replace(setup, tools_on=on, tools_off=off if action == "on" else (*off, name))
    if action:
        await reload_prefix(session, setup)
    return _listing(session)


def _listing(session: Session) -> str:
    hub, sent = session.services.hub, {spec.name for spec in offered.tool_list(session)}
    available = offered.available(session)
    rows = [("tool", "state", "tokens", "")]
    for tool in hub.tools if hub else ():
        state = "on" if tool.spec.name in sent else "in the menu" if tool in available else "off"
        rows.append(
            (
                offered.full_name(tool),
                state,
                f"~{tool_tokens(tool.spec):,}",
                one_line(tool.spec.description, 60),
            )
        )
    for name, spec in specs.SWITCHABLE.items():
        rows.append(
            (name, "on" if name in sent else "off", f"~{tool_tokens(spec):,}", one_line(spec.description, 60))
        )
    total = sum(map(tool_tokens, offered.tool_list(session)))
    lines = [
        labels.table(rows),
        f"Tools take ~{total:,} tokens of each request. Switch them with /tools on|off NAME.",
    ]
    return "\n".join(
        (*lines, *(hub.problems.values() if hub else [f"MCP servers go in {paths.mcp_file()}."]))
    )


async def _delegate(session: Session, task: str) -> Outcome:
    if not task:
        raise UsageError("Give the task: /delegate TASK.")
    await budgeting.require_room(session, Message(0, "user", task))
    turn.close_last_turn(session)
    session.append(
        MessageAdded(Message(session.log.next_number("said"), "user", f"Task for a sub-agent: {task}"))
    )
    try:
        report = await turn.delegate(session, task)
    except BaseException:
        unanswered.leave_out(session)
        raise
    number, model = session.log.next_number("said"), session.setup.model.name
    session.append(
        MessageAdded(Message(number, "assistant", report, model=model, request=session.calls[-1].number))
    )
    return Outcome(output=report)


def _paths(session: Session, before: list[str], typed: str) -> Options:
    if before[-1:] == ["--mode"]:
        return _MODES.items()
    return ((path, "") for path in complete_path(typed, Path.cwd()))


def _switches(session: Session, before: list[str], typed: str) -> Options:
    return ((name, "") for name in (_tool_names(session) if before else ("on", "off", "reload")))


COMMANDS = (
    Command(
        "attach", "[PATH | --clear]", "send a text file, PDF or image with the next message", _attach, _paths
    ),
    Command(
        "library",
        "[--mode MODE] [PATH]",
        "add files or a folder, as whole, retrieve or menu; or --remove",
        _library,
        _paths,
    ),
    Command(
        "tools",
        "[on|off NAME… | reload]",
        "list tools with their token cost, or switch them",
        _tools,
        _switches,
    ),
    Command("delegate", "TASK", "have a sub-agent do a task in a clean context", _delegate),
)
