"""The library in a chat: whole, retrieved for each message, or as a menu. Every choice is put on record."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from ctxchat.chat.session import Session
from ctxchat.conversation.cut import PromptLine
from ctxchat.conversation.events import AddendaAttached
from ctxchat.errors import CtxchatError
from ctxchat.text import printable

if TYPE_CHECKING:
    from ctxchat.tools.library import Library, Retrieval

PICKED, WHOLE, MENU = 0, 1, 2  # the id of a retrieved line says what it holds
_MOST_RETRIEVED = 4000  # tokens for one message
_MOST_LISTED = 20
_MENU_HEADING = "The user's library has these entries. Read any with open_section.\n"


async def contents_of(session: Session, *, again: bool = False) -> "Library":
    """The chat's library, read on first need. `again` takes up changes to its files."""
    from ctxchat.tools.library import Library  # Most chats have none, and its git library is slow to load.

    if session.library is None or again:
        contents = session.library or Library()
        for path in session.setup.library:
            session.status(f"Reading {path}")
            try:
                if os.path.realpath(path) != path:
                    raise CtxchatError("file", f"{path} is now a link, and was not read. Add it again.")
                added = await asyncio.to_thread(contents.add, Path(path), session.setup.withheld)
                for guess in some(added.guesses):
                    session.notice(guess, once=True)
            except CtxchatError as error:
                session.notice(error.message, warning=True, once=True)
        session.status()
        session.library = contents
        if joined := record_files(session, contents):
            session.notice(f"New in the library: {', '.join(some(joined))}")
    return session.library


def record_files(session: Session, contents: "Library") -> list[str]:
    """Put the library's files on record, and give those that were not there before."""
    known = set(session.setup.library_files.split("\n"))
    files = [printable(str(path)).replace("\n", " ") for path in contents.paths]
    session.configure(library_files="\n".join(files))
    return [file for file in files if file not in known]


def some(items: list[str]) -> list[str]:
    """The start of a long list, and a count of the rest."""
    more = len(items) - _MOST_LISTED
    return [*items[:_MOST_LISTED], f"… and {more:,} more"] if more > 0 else items


def whole_fits(session: Session, contents: "Library") -> bool:
    return contents.tokens <= session.budget.raw * 0.6


def _menu(session: Session, contents: "Library") -> str:
    return _MENU_HEADING + contents.menu(session.budget.raw // 8)


async def refresh(session: Session) -> None:
    """Bring the part that leads a request up to date. Call it only at a break."""
    setup, text = session.setup, ""
    if setup.library and setup.library_mode != "retrieve":
        contents = await contents_of(session, again=True)
        if setup.library_mode == "whole" and not whole_fits(session, contents):
            session.configure(library_mode="menu")
            session.notice(
                f"The library (~{contents.tokens:,} tokens) does not fit whole in this budget, so it is a"
                " menu. Raise /budget, or use /library --mode retrieve.",
                warning=True,
            )
        text = (
            f"The user's library:\n{contents.whole()}"
            if session.setup.library_mode == "whole"
            else _menu(session, contents)
        )
    session.configure(library_text=text)


async def retrieve(session: Session) -> str:
    """Add the sections that match the newest message, or else the whole text or the menu. Says which."""
    state = session.state
    asked = state.entries[-1]
    if not state.setup.library or state.setup.library_mode != "retrieve":
        return ""
    if any(line.kind == "retrieved" for line in asked.addenda):
        return ""
    contents, room = await contents_of(session), session.budget.raw_room(state)
    # A sub-agent's message ends with our own request for a report, which no library answers.
    query = asked.message.text.rpartition("\n\n")[0] if session.parent else asked.message.text
    found = contents.retrieve(query, min(_MOST_RETRIEVED, room // 4))
    if not found.weak:
        lines, fallback = (
            [PromptLine("retrieved", PICKED, section.labelled) for section, _ in found.picks],
            "",
        )
    elif contents.tokens <= room // 2:
        lines, fallback = [PromptLine("retrieved", WHOLE, contents.whole())], "the whole library"
    else:
        lines, fallback = [PromptLine("retrieved", MENU, _menu(session, contents))], "the menu"
    if found.weak:
        session.notice(f"Weak retrieval. {found.weak} The model has {fallback} instead.", warning=True)
    # What the last two turns carry is not sent twice. An older copy is no use: a cut may be about to take it.
    recent = {line for entry in state.entries[-5:] for line in entry.addenda}
    if new := tuple(line for line in lines if line not in recent):
        session.append(AddendaAttached(asked.number, new))
    return _remark(found, fallback, [line in recent for line in lines])


def _remark(found: "Retrieval", fallback: str, held: list[bool]) -> str:
    lines = [f"Retrieval was weak, so the model has {fallback}. {found.weak}" if found.weak else "Retrieval:"]
    for index, (section, score) in enumerate(found.picks):
        state = "weak match" if found.weak else "sent already" if held[index] else "picked"
        lines.append(f"{state:<12} {score:.2f}  {section.id}  {section.title}")
    lines += [
        f"{'near miss':<12} {score:.2f}  {section.id}  {section.title}"
        for section, score in found.near_misses
    ]
    return "\n".join(lines)
