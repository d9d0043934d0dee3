"""Commands on whole sessions."""

import asyncio
import time
from contextlib import closing
from dataclasses import replace

from ctxchat.chat import branches, cutting, rule_sets, server_compaction
from ctxchat.chat.commands.base import (
    Command,
    Options,
    first_word,
    flags,
    nothing_more,
    number,
    unquoted,
    words,
)
from ctxchat.chat.host import Offer, Outcome, SessionChanged
from ctxchat.chat.opening import start_anew
from ctxchat.chat.project import files_holding
from ctxchat.chat.session import Session
from ctxchat.context import cuts
from ctxchat.conversation.cut import Summary
from ctxchat.conversation.events import NoteChanged, RuleChanged
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.import_export.export import export_file, format_for
from ctxchat.import_export.formats import EXPORTS
from ctxchat.store import erase
from ctxchat.store.log import Log
from ctxchat.text import counted, one_line, typed_path

_SHORTEST_SECRET = 3


async def _new(session: Session, rest: str) -> str:
    start_anew(session)
    return f"New session {session.log.name}."


async def _resume(session: Session, rest: str) -> str:
    given, name = flags(rest, "fork")
    store = session.services.store
    if not name:
        rows = [
            f"{each.name}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(each.updated))}  {each.title}"
            for each in store.listing(limit=20)
        ]
        return "\n".join(rows) or "There are no sessions yet."
    source = store.read(name)
    if "fork" in given or source.id != session.log.id:
        session.switch(store.fork(source) if "fork" in given else store.open(source.name))
    return f"Resumed {session.log.name}: {session.log.title}"


async def _rename(session: Session, title: str) -> str:
    title = title or await session.host.edit("Title", session.log.title) or ""
    if title.strip():
        session.log.rename(title)
        session.notify(SessionChanged())
    return f"The title is: {session.log.title}"


async def _delete(session: Session, rest: str) -> str:
    store = session.services.store
    doomed = store.read(rest) if rest else session.log
    if not await session.host.confirm_erasing(
        f"Erase session {doomed.name} ({one_line(doomed.title, 50)}) for good?"
    ):
        return "Nothing was erased."
    if doomed.id == session.log.id:
        store.discard(session.log)
        start_anew(session, system=session.defaults.system)  # One that was set in the chat goes with it.
        store.db.scrub()
    else:
        store.delete(doomed.name)
    return f"Erased session {doomed.name}."


async def _fork(session: Session, rest: str) -> str:
    given, rest = flags(rest, "fresh")
    old = session.log.name
    if "fresh" in given:
        return await _fork_fresh(session, rest)
    item = session.log.message(number(rest, "/fork [N]"))[0] if rest else None
    session.switch(session.services.store.fork(session.log))
    if item:
        branches.move(session, item.event)
    return f"Now in {session.log.name}, a copy of {old}."


async def _fork_fresh(session: Session, focus: str) -> str:
    state, old, title = session.state, session.log.name, session.log.title
    plan = cuts.plan_reset(replace(state, kept=()))
    if plan.entries:
        if not (note := await cutting.handoff_note(session, plan, focus)):
            return "Nothing was forked."
        text = note.text
    else:  # just after /handoff, whose note is all that there is
        text = "\n\n".join(summary.text for summary in state.head.summaries)
    start_anew(session, default_rules=False)
    session.log.rename(f"{title} (fresh)" if title else "")
    session.append(
        *(RuleChanged(replace(rule, source=None)) for rule in state.active),
        *(NoteChanged(note.id, note.text) for note in state.notes),
    )
    await cutting.apply(
        session, cuts.plan_reset(session.state), Summary(text, 0, 0, "handoff") if text else None
    )
    return f"Now in {session.log.name}, which has only the rules, notes and handoff of {old}."


async def _export(session: Session, rest: str) -> str:
    word, name = first_word(rest)
    format, name = (word.lower(), name) if word.lower() in EXPORTS else ("", rest)
    suffix = "json" if format == "openai" else format or "md"
    path = typed_path(unquoted(name) or ".")
    if name == unquoted(name) and not path.suffix and not path.is_dir():
        nothing_more(first_word(name)[1], "/export [FORMAT] [FILE]")
    path = path / f"ctxchat-{session.log.name}.{suffix}" if path.is_dir() else path
    if path.is_file() and not await session.host.confirm_replacing(path):
        return "Nothing was written."
    export_file(session.log, format or format_for(path), path)
    return f"Wrote {path.resolve()}."


async def _erase(log: Log, secret: str) -> tuple[int, list[str]]:
    """The places erased, and the project or library files that have the text and are withheld from now on."""
    files = await asyncio.to_thread(files_holding, log.state.setup, erase.pattern_of(secret))
    return erase.redact(log, secret, files), files


async def _redact(session: Session, rest: str) -> Outcome:
    given, secret = flags(rest, "all")
    store, secret = session.services.store, unquoted(secret)
    if len(secret.strip()) < _SHORTEST_SECRET:
        raise UsageError(f"Give the text to erase, of {_SHORTEST_SECRET} characters or more: /redact TEXT.")
    where = "every session" if "all" in given else "this session"
    if not await session.host.confirm_erasing(f"Erase that text from {where} for good? It cannot be undone."):
        return Outcome(output="Nothing was erased.")
    (places, files), missed = await _erase(session.log, secret), []
    others = store.names() if "all" in given else [each.name for each in store.listing(secret)]
    others = [name for name in others if name != session.log.name and erase.holds(store.read(name), secret)]
    for name in others if "all" in given else ():
        try:
            with closing(store.open(name)) as log:
                count, more = await _erase(log, secret)
                places, files = places + count, files + more
        except CtxchatError:
            missed.append(name)
    found = erase.pattern_of(secret).search
    session.attachments = [each for each in session.attachments if not found(getattr(each, "text", ""))]
    if standing := [text for text in rule_sets.load_always() if found(text)]:
        session.always, places = rule_sets.change_always(remove=standing), places + len(standing)
    if places or files:
        session.switch(session.log)
        server_compaction.rebuild(session)
    store.db.scrub()
    if missed:
        raise CtxchatError(
            "locked",
            f"It is still in {', '.join(missed)}, open in another ctxchat. Close that, and try again.",
        )
    text = f"Erased it in {counted(places, 'place')}. What a server was sent is beyond reach."
    text = text if places else f"That text is not in {where}."
    if files:
        names = ", ".join(dict.fromkeys(files))
        text += f" It is still in {names}, which this chat will not read again, though a new one would."
    if others and "all" not in given:
        text += f" It is also in {', '.join(others[:10])}."
        return Outcome(output=text, offers=(Offer("erase it there too", f"/redact --all {secret}"),))
    return Outcome(output=text)


def _names(session: Session, before: list[str], typed: str) -> Options:
    return () if before else ((each.name, each.title) for each in session.services.store.listing(limit=30))


COMMANDS = (
    Command("new", "", "start a new chat", _new, aliases=("clear",)),
    Command(
        "resume",
        "[SESSION]",
        "go back to an earlier chat; --fork for a copy of it",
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
