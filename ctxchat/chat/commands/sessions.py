"""Commands on whole sessions."""

import asyncio
import time
from contextlib import closing
from dataclasses import replace

from ctxchat.chat import branches, cutting
from ctxchat.chat.chat import Chat
from ctxchat.chat.commands.command import Command, Options, words
from ctxchat.chat.host import Changed, Offer, Outcome
from ctxchat.chat.lines import first_word, flags, nothing_more, number, unquoted
from ctxchat.chat.project import files_holding
from ctxchat.chat.start import new_session
from ctxchat.context import cuts
from ctxchat.conversation.cut import Summary
from ctxchat.conversation.events import Noted, Ruled
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.import_export.formats import EXPORTS
from ctxchat.store import erase
from ctxchat.store.log import Log
from ctxchat.text import counted, one_line, typed_path

_SHORTEST_SECRET = 3


async def _new(chat: Chat, rest: str) -> str:
    new_session(chat)
    return f"New session {chat.log.name}."


async def _resume(chat: Chat, rest: str) -> str:
    given, name = flags(rest, "fork")
    store = chat.services.store
    if not name:
        rows = [
            f"{each.name}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(each.updated))}  {each.title}"
            for each in store.listing(limit=20)
        ]
        return "\n".join(rows) or "There are no sessions yet."
    source = store.read(name)
    if "fork" in given or source.id != chat.log.id:
        chat.switch(store.fork(source) if "fork" in given else store.open(source.name))
    return f"Resumed {chat.log.name}: {chat.log.title}"


async def _rename(chat: Chat, title: str) -> str:
    title = title or await chat.host.edit("Title", chat.log.title) or ""
    if title.strip():
        chat.log.rename(title)
        chat.host.notify(Changed())
    return f"The title is: {chat.log.title}"


async def _delete(chat: Chat, rest: str) -> str:
    store = chat.services.store
    session = store.read(rest) if rest else chat.log
    if not await chat.host.confirm(f"Erase session {session.name} ({one_line(session.title, 50)}) for good?"):
        return "Nothing was erased."
    if session.id == chat.log.id:
        store.discard(chat.log)
        new_session(chat, system=chat.default_system)  # one that was set in the erased chat goes with it
        store.db.scrub()
    else:
        store.delete(session.name)
    return f"Erased session {session.name}."


async def _fork(chat: Chat, rest: str) -> str:
    given, rest = flags(rest, "fresh")
    old = chat.log.name
    if "fresh" in given:
        return await _fork_fresh(chat, rest)
    item = branches.find_message(chat, number(rest, "/fork [N]"))[0] if rest else None
    chat.switch(chat.services.store.fork(chat.log))
    if item:
        branches.move(chat, item.event)
    return f"Now in {chat.log.name}, a copy of {old}."


async def _fork_fresh(chat: Chat, focus: str) -> str:
    state, old, title = chat.state, chat.log.name, chat.log.title
    plan = cuts.plan_reset(replace(state, kept=()))
    if plan.entries:
        if not (note := await cutting.handoff_note(chat, plan, focus)):
            return "Nothing was forked."
        text = note.text
    else:  # just after /handoff, whose note is all that there is
        text = "\n\n".join(summary.text for summary in state.head.summaries)
    new_session(chat, standing=False)
    chat.log.rename(f"{title} (fresh)" if title else "")
    chat.append(
        *(Ruled(replace(rule, source=None)) for rule in state.active),
        *(Noted(note.id, note.text) for note in state.notes),
    )
    await cutting.apply(chat, cuts.plan_reset(chat.state), Summary(text, 0, 0, "handoff") if text else None)
    return f"Now in {chat.log.name}, which has only the rules, notes and handoff of {old}."


async def _export(chat: Chat, rest: str) -> str:
    from ctxchat.import_export.export import export_file, format_for

    word, name = first_word(rest)
    format, name = (word.lower(), name) if word.lower() in EXPORTS else ("", rest)
    suffix = "json" if format == "openai" else format or "md"
    path = typed_path(unquoted(name) or ".")
    if name == unquoted(name) and not path.suffix and not path.is_dir():
        nothing_more(first_word(name)[1], "/export [FORMAT] [FILE]")
    path = path / f"ctxchat-{chat.log.name}.{suffix}" if path.is_dir() else path
    if path.exists() and not await chat.host.confirm(f"Replace {path}?"):
        return "Nothing was written."
    export_file(chat.log, format or format_for(path), path)
    return f"Wrote {path.resolve()}."


async def _erase(log: Log, secret: str) -> tuple[int, list[str]]:
    """The places erased, and the project or library files that have the text and are withheld from now on."""
    files = await asyncio.to_thread(files_holding, log.state.setup, erase.pattern_of(secret))
    return erase.redact(log, secret, files), files


async def _redact(chat: Chat, rest: str) -> Outcome:
    given, secret = flags(rest, "all")
    store, secret = chat.services.store, unquoted(secret)
    if len(secret.strip()) < _SHORTEST_SECRET:
        raise UsageError(f"Give the text to erase, of {_SHORTEST_SECRET} characters or more: /redact TEXT.")
    where = "every session" if "all" in given else "this session"
    if not await chat.host.confirm(f"Erase that text from {where} for good? It cannot be undone."):
        return Outcome(output="Nothing was erased.")
    (places, files), missed = await _erase(chat.log, secret), []
    others = store.names() if "all" in given else [each.name for each in store.listing(secret)]
    others = [name for name in others if name != chat.log.name and erase.holds(store.read(name), secret)]
    for name in others if "all" in given else ():
        try:
            with closing(store.open(name)) as log:
                count, more = await _erase(log, secret)
                places, files = places + count, files + more
        except CtxchatError:
            missed.append(name)
    found = erase.pattern_of(secret).search
    chat.attachments = [each for each in chat.attachments if not found(getattr(each, "text", ""))]
    if places or files:
        chat.switch(chat.log)
    store.db.scrub()
    if missed:
        raise CtxchatError(
            "locked",
            f"It is still in {', '.join(missed)}, open in another ctxchat. Close that, and try again.",
        )
    text = f"Erased it in {counted(places, 'place')}. What a server was sent is beyond reach."
    text = text if places else f"That text is not in {where}."
    if files:
        text += f" It is still in {', '.join(dict.fromkeys(files))}, which will not be read again."
    if others and "all" not in given:
        text += f" It is also in {', '.join(others[:10])}."
        return Outcome(output=text, offers=(Offer("erase it there too", f"/redact --all {secret}"),))
    return Outcome(output=text)


def _names(chat: Chat, before: list[str], typed: str) -> Options:
    return () if before else ((each.name, each.title) for each in chat.services.store.listing(limit=30))


COMMANDS = (
    Command("new", "", "start a new session", _new, aliases=("clear",)),
    Command(
        "resume",
        "[SESSION]",
        "go to another session; --fork for a copy of it",
        _resume,
        _names,
        ("sessions",),
    ),
    Command("rename", "[TITLE]", "give this session a title", _rename),
    Command("delete", "[SESSION]", "erase this session, or another", _delete, _names),
    Command(
        "fork",
        "[N | --fresh]",
        "go on in a copy, up to message N; or with only a handoff",
        _fork,
        words("--fresh"),
    ),
    Command(
        "export", "[FORMAT] [FILE]", f"save this session as {', '.join(EXPORTS)}", _export, words(*EXPORTS)
    ),
    Command("redact", "[--all] TEXT", "erase text from this session, or all, for good", _redact),
)
