"""Retrying, editing, and stepping between a turn's alternatives."""

from ctxchat.chat import room, turn
from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Outcome, Switched
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import Configured, Event, Kept, Noted, Ruled
from ctxchat.conversation.message import Message
from ctxchat.conversation.transcript import Item
from ctxchat.errors import CtxchatError


def find_message(chat: Chat, number: int) -> tuple[Item, Message]:
    item = chat.log.find(number)
    if not item or not isinstance(item.value, Message):
        raise CtxchatError(
            "not_found", f"There is no message {number} on this branch. Its number is in the gutter."
        )
    return item, item.value


def question(chat: Chat, number: int | None = None) -> tuple[Item, Message]:
    """The user's message that starts the turn of message `number`, by default the last turn."""
    if not chat.state.latest:
        raise CtxchatError("not_found", "Nothing has been said yet. Send a message first.")
    position = find_message(chat, chat.state.latest if number is None else number)[0].position
    for start in range(position, -1, -32):
        for item in reversed(chat.log.items(max(0, start - 31), start + 1)):
            if isinstance(item.value, Message) and item.value.role == "user":
                return item, item.value
    raise CtxchatError("not_found", "No message of yours comes before that one. Choose a later one.")


def move(chat: Chat, leaf: int) -> None:
    """Go to another branch, taking along what the user has typed since: pins, notes and settings."""
    log, old = chat.log, chat.state
    with log.together():
        log.move(leaf)
        new = log.state
        events: list[Event] = [Configured(old.setup)] if old.setup != new.setup else []
        for rule in old.rules:
            # A detected rule follows its message, unless the user has since made it their own.
            own = rule.origin in ("typed", "set") or rule.enforced or rule.guards
            if rule != new.rule(rule.id) and (own or (rule.source and log.find(rule.source))):
                events.append(Ruled(rule))
        notes = {note.id: "" for note in new.notes} | {note.id: note.text for note in old.notes}
        held = {note.id: note.text for note in new.notes}
        events += [Noted(id, text) for id, text in notes.items() if held.get(id) != text]
        events += [Kept(n, n in old.kept) for n in {*old.kept} ^ {*new.kept} if log.find(n)]
        for event in events:
            log.append(event)
    chat.host.notify(Switched())


async def retry(chat: Chat, number: int | None = None) -> Outcome:
    log = chat.log
    item, asked = question(chat, number)
    # The cuts and riders made for the old reply stay, so that its prefix is still cached.
    following = (each for each in log.items(item.position + 1, item.position + 64))
    reply = next((each for each in following if isinstance(each.value, Message)), None)
    leaf = log.parent(reply.event) if reply else log.leaf
    removal = log.removal(asked.number, log.leaf)
    if reply or not turn.take_up_again(chat, asked.number):
        entries = log.state_at(leaf).entries
        if not entries or entries[-1].number != asked.number:
            leaf = item.event
        if leaf != log.leaf:
            move(chat, leaf)
        if removal and isinstance(removal.value, Cut) and removal.value.kind == "unanswered":
            turn.restate(chat, log.state_at(log.parent(removal.event)), asked.number)
    outcome = await turn.answer(chat)
    outcome.unanswered = False  # there is no draft to bring back
    return outcome


async def edit(chat: Chat, number: int | None, text: str) -> Outcome:
    item, old = question(chat, number)
    parent = chat.log.parent(item.event)
    message = turn.compose(chat, text, [*old.documents, *old.images])
    await room.admit(chat, chat.state, message)
    with chat.log.together():
        move(chat, parent)
        turn.say(chat, message, text)
    outcome = await turn.answer(chat)
    outcome.unanswered = False
    return outcome


def step_aside(chat: Chat, number: int | None, by: int) -> tuple[int, int]:
    """Show another alternative of a message, or of the last that has any. Gives which, of how many."""
    log = chat.log
    items = [find_message(chat, number)[0]] if number else log.walk(backwards=True)
    for item in items:
        if isinstance(item.value, Message) and len(events := log.alternatives(item.event)) > 1:
            index = (events.index(item.event) + by) % len(events)
            move(chat, log.newest_leaf(events[index]))
            return index + 1, len(events)
    raise CtxchatError("not_found", "There is no alternative there. /retry and /edit make them.")
