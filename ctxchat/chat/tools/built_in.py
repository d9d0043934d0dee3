"""What the built-in tools do."""

from collections.abc import Awaitable, Callable
from typing import Any

from ctxchat.chat import library
from ctxchat.chat.host import Offer
from ctxchat.chat.session import Session
from ctxchat.chat.tools import offered, specs
from ctxchat.context.cuts import Plan, finish
from ctxchat.context.tokens import clip, count
from ctxchat.context.turns import flat, turns, unprotected
from ctxchat.conversation.events import NoteChanged
from ctxchat.conversation.message import Message
from ctxchat.errors import CtxchatError
from ctxchat.store import index, search
from ctxchat.text import counted, one_line, squeezed, storable
from ctxchat.tools.mcp_result import Result

Arguments = dict[str, Any]
Delegate = Callable[[str], Awaitable[str]]  # runs a sub-agent on a task, and gives its report


async def run(session: Session, name: str, arguments: Arguments, delegate: Delegate) -> Result:
    if name == specs.DELEGATE.name:
        return Result(await delegate(_text(arguments, "task")))
    return Result(await _TOOLS[name](session, arguments))


def _wrong(text: str) -> CtxchatError:
    return CtxchatError("tool", text)


def _text(arguments: Arguments, name: str) -> str:
    if not isinstance(value := arguments.get(name), str) or not value.strip():
        raise _wrong(f"Give `{name}` as text.")
    return storable(value.strip())


def _texts(arguments: Arguments, name: str) -> list[str]:
    value = arguments.get(name)
    values = [value] if isinstance(value, str) else value
    if (
        not isinstance(values, list)
        or not values
        or not all(isinstance(each, str) and each.strip() for each in values)
    ):
        raise _wrong(f"Give `{name}` as a list of texts.")
    return values


def _whole(arguments: Arguments, name: str, default: int = 0) -> int:
    value = str(arguments.get(name) or default)
    if not value.isascii() or not value.isdigit() or len(value) > 9:
        raise _wrong(f"Give `{name}` as a whole number.")
    return int(value)


async def _recall(session: Session, arguments: Arguments) -> str:
    room = max(40, session.budget.raw // 4 - 40)  # a page must not itself be offloaded
    if not (id := _whole(arguments, "id")):
        hits = search.in_session(session.log.db, session.log.id, _text(arguments, "query"), 50)
        lines = [
            f"id {hit.message.number} ({hit.message.role}): {hit.excerpt}"
            for hit in hits
            if hit.live and hit.message.tool != specs.RECALL.name
        ]
        return clip("\n".join(lines[:12]), room) or "Nothing in the transcript has those words."
    item = session.log.find(id)
    if not item or not isinstance(item.value, Message):
        raise _wrong(f"There is no result or message with id {id}.")
    text, wanted = index.searchable(item.value), _whole(arguments, "page", 1)
    start = 0
    for page in range(1, wanted + 1):
        if start >= len(text):
            raise _wrong(f"Id {id} has {counted(page - 1, 'page')}.")
        part = clip(text[start : start + room * 32], room) or text[start]
        start += len(part)
    more = f"Page {wanted + 1} has more." if start < len(text) else "This is the last page."
    return f"{part}\n[Id {id}, page {wanted}. {more}]"


async def _note(session: Session, arguments: Arguments) -> str:
    text = _text(arguments, "text")
    if count(text) + sum(count(note.text) for note in session.state.notes) > session.budget.raw // 10:
        raise _wrong("There is no room for that note. Make it shorter.")
    id = session.log.next_number("noted")
    session.append(NoteChanged(id, f"(written by the model) {text}"))
    session.notice(f"The model saved note {id}: {one_line(text)}", Offer("remove it", f"/note --remove {id}"))
    return "Noted."


async def _forget(session: Session, arguments: Arguments) -> str:
    state, quotes = session.state, list(map(squeezed, _texts(arguments, "quotes")))
    sources = {rule.source for rule in state.active}
    chosen = [
        turn
        for turn in unprotected(state, turns(state.entries)[:-1])
        if any(quote in squeezed(entry.message.text) for entry in turn for quote in quotes)
        and all(entry.number not in sources for entry in turn)
    ]
    if not chosen:
        raise _wrong("No earlier turn that may be dropped has those words. A turn that states a rule stays.")
    session.append(finish(state, Plan("drop", flat(chosen)), session.budget))
    session.notice(f"The model dropped {counted(len(chosen), 'turn')}.", Offer("undo", "/undo"))
    return f"Dropped {counted(len(chosen), 'turn')}."


async def _open(session: Session, arguments: Arguments) -> str:
    return (await library.contents_of(session)).open(_text(arguments, "name"))


async def _load(session: Session, arguments: Arguments) -> str:
    tools = {tool.spec.name: tool.spec for tool in offered.available(session)}
    names = _texts(arguments, "names")
    offered.switch_on(session, *(name for name in names if name in tools))
    loaded = {tool.name for tool in session.setup.tools}
    lines = [
        f"Loaded {name}." if name in loaded else f"No room for {name}: load it alone."
        for name in names
        if name in tools
    ]
    for name in (name for name in names if name not in tools):
        near = [each for each, spec in tools.items() if name.lower() in f"{each} {spec.description}".lower()]
        lines.append(f"There is no tool {name}." + (f" These match: {', '.join(near[:20])}." if near else ""))
    return "\n".join(lines)


_TOOLS: dict[str, Callable[[Session, Arguments], Awaitable[str]]] = {
    specs.RECALL.name: _recall,
    specs.NOTE.name: _note,
    specs.FORGET.name: _forget,
    specs.OPEN.name: _open,
    specs.LOAD.name: _load,
}
