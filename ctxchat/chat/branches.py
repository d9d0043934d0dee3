"""Moving between the branches that retrying and editing make."""

from collections.abc import Callable, Iterator, Sequence

from ctxchat.chat import unanswered
from ctxchat.chat.host import SessionSwitched
from ctxchat.chat.session import Session
from ctxchat.conversation.events import Event, Item, KeepChanged, NoteChanged, RuleChanged, SetupChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.rule import Rule
from ctxchat.errors import CtxchatError
from ctxchat.store.log import Log


def question(session: Session, number: int | None = None) -> tuple[Item, Message]:
    """The user's message that starts the turn of message `number`, by default the last turn."""
    if not session.state.latest:
        raise CtxchatError("not_found", "Nothing has been said yet. Send a message first.")
    position = session.log.message(session.state.latest if number is None else number)[0].position
    for start in range(position, -1, -32):
        for item in reversed(session.log.items(max(0, start - 31), start + 1)):
            if isinstance(item.value, Message) and item.value.role == "user":
                return item, item.value
    raise CtxchatError("not_found", "No message of yours comes before that one. Choose a later one.")


def move(session: Session, leaf: int) -> None:
    """Go to another branch, taking along what the user has typed since: pins, notes and settings."""
    log, old, old_leaf = session.log, session.state, session.log.leaf
    with log.together():
        log.move(leaf)
        new = log.state
        events: list[Event] = [SetupChanged(old.setup)] if old.setup != new.setup else []
        events += map(RuleChanged, _rules_taken_along(log, old.rules, log.leads_to(old_leaf)))
        notes = {note.id: "" for note in new.notes} | {note.id: note.text for note in old.notes}
        held = {note.id: note.text for note in new.notes}
        events += [NoteChanged(id, text) for id, text in notes.items() if held.get(id) != text]
        events += [KeepChanged(n, n in old.kept) for n in {*old.kept} ^ {*new.kept} if log.find(n)]
        for event in events:
            log.append(event)
    session.notify(SessionSwitched())


def _rules_taken_along(log: Log, rules: Sequence[Rule], was_on: Callable[[int], bool]) -> Iterator[Rule]:
    """What a message did to a rule follows that message. What the user did to one follows the user."""
    for rule in rules:
        here = log.state.rule(rule.id)
        if here and here.changed_by and (item := log.find(here.changed_by)) and not was_on(item.event):
            continue
        if rule.changed_by and not log.find(rule.changed_by):
            rule = rule.settled(rule.status) if rule.challenge else here or rule
        if rule != here and (rule.is_own or (rule.source and log.find(rule.source))):
            yield rule


def rewind(session: Session, number: int | None) -> None:
    """Go back to where a message waited for its reply."""
    log = session.log
    item, asked = question(session, number)
    following = log.items(item.position + 1, item.position + 64)
    reply = next((each for each in following if isinstance(each.value, Message)), None)
    if not reply and unanswered.take_up(session, asked.number):
        return
    rules = unanswered.withdrawn_rules(session, asked.number) or []
    # The cuts and addenda made for the old reply stay, so that its prefix is still cached.
    leaf = log.parent(reply.event) if reply else log.leaf
    if [entry.number for entry in log.state_at(leaf).entries[-1:]] != [asked.number]:
        leaf = item.event
    if leaf != log.leaf:
        move(session, leaf)
    for rule in rules:
        session.change_rule(rule)


def show_alternative(session: Session, number: int | None, by: int) -> tuple[int, int]:
    """Show another alternative of a message, or of the last that has any. Gives which, of how many."""
    log = session.log
    for item in [log.message(number)[0]] if number else log.walk(backwards=True):
        if isinstance(item.value, Message) and len(events := log.alternatives(item.event)) > 1:
            index = (events.index(item.event) + by) % len(events)
            move(session, log.newest_leaf(events[index]))
            return index + 1, len(events)
    raise CtxchatError("not_found", "There is no alternative there. /retry and /edit make them.")
