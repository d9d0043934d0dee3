"""The session browser: search as you type, resume at the message found, rename and delete."""

import re
import time
from contextlib import closing

from textual.content import Content

from ctxchat.context.labels import SPEAKERS
from ctxchat.conversation.message import Message
from ctxchat.store.sessions import Listing, Store
from ctxchat.text import counted, one_line
from ctxchat.ui.bars import plain
from ctxchat.ui.choices import Choice
from ctxchat.ui.dialogs import Prompt
from ctxchat.ui.picker import Picker
from ctxchat.ui.screen import ChatScreen

_LISTED = 200
_PREVIEWED = 6  # messages, a line each: what the preview holds on 24 rows
_BEGUN = re.compile(r"(?<=\S)\s+[a-zA-Z]{1,2}$")  # a last word too short to be searched as a word's start
_SPANS = ((86_400, "d"), (3600, "h"), (60, "min"))


async def browse(screen: ChatScreen) -> None:
    session, store = screen.session, screen.session.services.store
    query, at = "", None

    def rows(typed: str) -> list[Choice]:
        nonlocal query
        query, found = typed, store.listing(typed, _LISTED)
        if not found and _BEGUN.search(typed):  # else the list would empty at the start of each word
            query = _BEGUN.sub("", typed)
            found = store.listing(query, _LISTED)
        return [_row(each, session.log.name, bool(typed)) for each in found]

    while chosen := await screen.host.ask(
        Picker(
            "Sessions",
            search=rows,
            query=query,
            initial=at,
            preview=lambda row: _preview(store, row.value, min(screen.size.width, 104) - 18),
            keys=[("f2", "rename"), ("ctrl+d", "delete")],
            placeholder="Search titles and messages",
            empty="No sessions here.",
        )
    ):
        at = chosen.key
        if chosen.action == "rename":
            await _rename(screen, chosen.value)
        elif chosen.action == "delete":
            await screen.submit(f"/delete {chosen.key}")
        else:
            await _resume(screen, chosen.value, query)
            return


def _row(listing: Listing, current: str, searching: bool) -> Choice:
    facts: tuple[str, ...] = (ago(listing.updated),)
    if not searching:  # else the room goes to what was found
        facts += (counted(listing.messages, "message"), listing.name)
    excerpt = listing.hit.excerpt if listing.hit else ""
    return Choice(listing.name, listing.title or "Untitled", excerpt, facts, listing.name == current, listing)


def ago(when: float) -> str:
    seconds = time.time() - when
    if seconds > 14 * 86_400:
        return time.strftime("%Y-%m-%d", time.localtime(max(0, when)))
    return next((f"{seconds // size:.0f} {unit} ago" for size, unit in _SPANS if seconds >= size), "just now")


def _preview(store: Store, listing: Listing, width: int) -> Content:
    """The messages from the one found, or else the last ones."""
    log = store.read(listing.name)
    found = log.find(listing.hit.message.number) if listing.hit else None
    start = max(0, min(found.position - 1 if found else log.length(), log.length() - _PREVIEWED))
    messages = (item.value for item in log.items(start, start + _PREVIEWED))
    return Content("\n").join(
        Content.assemble(
            (f"{SPEAKERS[each.role]:<6}", "$text-primary" if each.role == "user" else "$text-secondary"),
            plain(one_line(each.text, max(8, width))),
        )
        for each in messages
        if isinstance(each, Message)
    )


async def _resume(screen: ChatScreen, listing: Listing, query: str) -> None:
    session, hit = screen.session, listing.hit
    if listing.name != session.log.name:
        await screen.submit(f"/resume {listing.name}")
    if hit and listing.name == session.log.name:
        if hit.live:
            screen.output.close()
            screen.search.jump(query, hit.message.number)
        else:
            session.notice(f"The match is message {hit.message.number}, on another branch: {hit.excerpt}")


async def _rename(screen: ChatScreen, listing: Listing) -> None:
    session = screen.session
    title = (await screen.host.ask(Prompt("Rename", listing.title)) or "").strip()
    if title and listing.name == session.log.name:
        session.log.rename(title)
        screen.title_bar.show(session)
    elif title:
        with closing(session.services.store.open(listing.name)) as log:
            log.rename(title)
