"""The library in a chat: whole, retrieved for each message, or as a menu. Every choice is put on record."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from ctxchat.chat.chat import Chat
from ctxchat.conversation.cut import Line
from ctxchat.conversation.events import Rode
from ctxchat.errors import CtxchatError
from ctxchat.text import printable

if TYPE_CHECKING:
    from ctxchat.tools.library import Library, Retrieval

PICKED, WHOLE, MENU = 0, 1, 2  # the id of a retrieved line says what it holds
_MOST_RETRIEVED = 4000  # tokens for one message
_MOST_LISTED = 20
_MENU_HEADING = "The user's library has these entries. Read any with open_section.\n"


async def library(chat: Chat, *, again: bool = False) -> "Library":
    """The chat's library, read on first need. `again` takes up changes to its files."""
    from ctxchat.tools.library import Library

    if chat.library is None or again:
        contents = chat.library or Library()
        for path in chat.setup.library:
            chat.status(f"Reading {path}")
            try:
                if os.path.realpath(path) != path:
                    raise CtxchatError("file", f"{path} is now a link, and was not read. Add it again.")
                added = await asyncio.to_thread(contents.add, Path(path), chat.setup.withheld)
                for guess in some(added.guesses):
                    chat.notice(guess, once=True)
            except CtxchatError as error:
                chat.notice(error.message, warning=True, once=True)
        chat.status()
        chat.library = contents
        if joined := record_files(chat, contents):
            chat.notice(f"New in the library: {', '.join(some(joined))}")
    return chat.library


def record_files(chat: Chat, contents: "Library") -> list[str]:
    """Put the library's files on record, and give those that were not there before."""
    known = set(chat.setup.library_files.split("\n"))
    files = [printable(str(path)).replace("\n", " ") for path in contents.paths]
    chat.configure(library_files="\n".join(files))
    return [file for file in files if file not in known]


def some(items: list[str]) -> list[str]:
    """The start of a long list, and a count of the rest."""
    more = len(items) - _MOST_LISTED
    return [*items[:_MOST_LISTED], f"… and {more:,} more"] if more > 0 else items


def whole_fits(chat: Chat, contents: "Library") -> bool:
    return contents.tokens <= chat.budget.raw * 0.6


def _menu(chat: Chat, contents: "Library") -> str:
    return _MENU_HEADING + contents.menu(chat.budget.raw // 8)


async def refresh(chat: Chat) -> None:
    """Bring the part that leads a request up to date. Call it only at a break."""
    setup, text = chat.setup, ""
    if setup.library and setup.library_mode != "retrieve":
        contents = await library(chat, again=True)
        if setup.library_mode == "whole" and not whole_fits(chat, contents):
            chat.configure(library_mode="menu")
            chat.notice(
                f"The library (~{contents.tokens:,} tokens) does not fit whole in this budget, so it is a"
                " menu. Raise /budget, or use /library --mode retrieve.",
                warning=True,
            )
        text = (
            f"The user's library:\n{contents.whole()}"
            if chat.setup.library_mode == "whole"
            else _menu(chat, contents)
        )
    chat.configure(library_text=text)


async def retrieve(chat: Chat) -> None:
    """Put on the newest message the sections that match it; failing that, the whole text or the menu."""
    state = chat.state
    asked = state.entries[-1]
    if not state.setup.library or state.setup.library_mode != "retrieve":
        return
    if any(line.kind == "retrieved" for line in asked.riders):
        return
    contents, room = await library(chat), chat.budget.raw_room(state)
    # A sub-agent's message ends with our own request for a report, which no library answers.
    query = asked.message.text.rpartition("\n\n")[0] if chat.purpose == "delegate" else asked.message.text
    found = contents.retrieve(query, min(_MOST_RETRIEVED, room // 4))
    if not found.weak:
        lines, fallback = [Line("retrieved", PICKED, section.labelled) for section, _ in found.picks], ""
    elif contents.tokens <= room // 2:
        lines, fallback = [Line("retrieved", WHOLE, contents.whole())], "the whole library"
    else:
        lines, fallback = [Line("retrieved", MENU, _menu(chat, contents))], "the menu"
    if found.weak:
        chat.notice(f"Weak retrieval. {found.weak} The model has {fallback} instead.", warning=True)
    # What the last two turns carry is not sent twice. An older copy is no use: a cut may be about to take it.
    recent = {line for entry in state.entries[-5:] for line in entry.riders}
    not_told = f"{chat.remark}\n\n" if chat.purpose == "delegate" else ""
    chat.remark = not_told + _remark(found, fallback, [line in recent for line in lines])
    if new := tuple(line for line in lines if line not in recent):
        chat.append(Rode(asked.number, new))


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
