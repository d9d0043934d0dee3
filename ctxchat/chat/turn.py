"""A turn: from a message to its last reply, through any cuts, tool rounds and second tries."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctxchat.chat import attaching, register, room
from ctxchat.chat.attaching import Attachment
from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Finish, Offer, Outcome
from ctxchat.chat.replies import hint_if_stuck, reply
from ctxchat.chat.tools import loop, offered
from ctxchat.chat.windows import learn_window
from ctxchat.context.cuts import Plan, finish
from ctxchat.context.turns import turns
from ctxchat.conversation.cut import Cut, Entry, Line
from ctxchat.conversation.events import Rode, Ruled, Said, Uncut
from ctxchat.conversation.message import Document, Image, Message
from ctxchat.conversation.state import State
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import one_line

LONGEST_MESSAGE = 10_000_000  # characters
MOST_ROUNDS = 50
MOST_RETRIES = 2  # of a reply that breaks an enforced rule
_MOST_REFILLS = 3
_FINISHES: dict[str, Finish] = {"length": "length", "refused": "filtered"}
_FOUND = ("detected", "extracted")


async def send(chat: Chat, typed: str, piped: str = "", mentions: Sequence[Path] | None = None) -> Outcome:
    try:
        attachments = [*chat.attachments]
        for path in attaching.mentioned(typed) if mentions is None else mentions:
            guesses: list[str] = []
            attachments.append(await asyncio.to_thread(attaching.load, path, guesses.append))
            for guess in guesses:
                chat.notice(guess)
        message = compose(chat, "\n\n".join(filter(None, (typed, piped))), attachments)
        await room.admit(chat, chat.state, message)
        close_last_turn(chat)
        # Sending a failed message again is a retry of it, and not a second copy.
        last = chat.log.find(chat.state.latest)
        again = last and last.value == replace(message, number=chat.state.latest)
        if not (again and take_up_again(chat, chat.state.latest)):
            say(chat, message, typed)
    except CtxchatError as error:
        return Outcome(error=error, unanswered=True)
    chat.attachments.clear()
    return await answer(chat)


def compose(chat: Chat, text: str, attachments: list[Attachment]) -> Message:
    if not text.strip() and not attachments:
        raise UsageError("There is nothing to send. Type a message.")
    if len(text) > LONGEST_MESSAGE:
        raise CtxchatError(
            "too_large",
            f"A message may have {LONGEST_MESSAGE:,} characters. Add a longer text with /library.",
        )
    unique = list(dict.fromkeys(attachments))
    documents = tuple(each for each in unique if isinstance(each, Document))
    return Message(0, "user", text, documents, tuple(each for each in unique if isinstance(each, Image)))


def say(chat: Chat, message: Message, typed: str) -> None:
    """Put the user's message on disk, with the rules that it states."""
    close_last_turn(chat)
    message = replace(message, number=chat.log.next_number("said"))
    chat.append(Said(message))
    files: list[Attachment] = [*message.documents, *message.images]
    for each in files:
        chat.notice(f"Attached {each.name}: ~{chat.budget.scaled(attaching.tokens(each)):,} tokens.")
    register.read_message(chat, message, typed)


def close_last_turn(chat: Chat) -> None:
    """Finish what a crash left open. A message that the user has brought back with /undrop stays."""
    loop.close_open_calls(chat)
    last = chat.state.entries[-1].message if chat.state.entries else None
    if last and not last.planted and not chat.log.removal(last.number, chat.log.leaf):
        leave_unanswered(chat)


def leave_unanswered(chat: Chat) -> None:
    """Take a message that got no reply out of the working set, or it would go out with the next one."""
    state = chat.state
    if not state.entries:
        return
    asked, *answers = turns(state.entries)[-1]
    if asked.message.role != "user" or any(e.message.text.strip() or e.message.calls for e in answers):
        return
    # The rules that it stated go back to what they were before it.
    stated = [rule for rule in state.active if rule.source == asked.number and rule.origin in _FOUND]
    item = chat.log.find(asked.number)
    before = chat.log.state_at(chat.log.parent(item.event)) if stated and item else state
    chat.append(
        finish(state, Plan("unanswered", [asked, *answers]), chat.budget),
        *(Ruled(before.rule(rule.id) or replace(rule, status="dismissed")) for rule in stated),
    )


def take_up_again(chat: Chat, number: int) -> bool:
    """Put an unanswered message back in the working set, with the rules that it stated."""
    log, state = chat.log, chat.state
    item, removal = log.find(number), log.removal(number, log.leaf)
    if not (item and removal and isinstance(cut := removal.value, Cut) and cut.kind == "unanswered"):
        return False
    assert isinstance(item.value, Message)
    if not state.entry(number):
        chat.append(Uncut((Entry(item.value),), cut.number, opening=state.opening or number))
    restate(chat, log.state_at(log.parent(removal.event)), number)
    return True


def restate(chat: Chat, earlier: State, number: int) -> None:
    """Bring back the rules that message `number` stated, as they stood in `earlier`."""
    stated = [rule for rule in earlier.active if rule.source == number and rule.origin in _FOUND]
    chat.append(*(Ruled(rule) for rule in stated if rule != chat.state.rule(rule.id)))


async def answer(chat: Chat) -> Outcome:
    """Get the reply to the message that waits for one."""
    asked = chat.state.latest
    try:
        return await _answer(chat)
    except CtxchatError as error:
        if error.code in ("unreachable", "auth"):
            await chat.services.disconnect(chat.setup.model)
        last = chat.log.find(chat.state.latest)
        partial = (
            last.value if last and isinstance(last.value, Message) and last.value.number > asked else None
        )
        if partial and error.code == "rule_broken":
            return Outcome(error=error, marks=partial.marks)
        text = partial.text if partial and partial.role == "assistant" else None
        return Outcome(
            text or None, error=error, unanswered=not partial, offers=(Offer("try again", "/retry"),)
        )
    finally:
        chat.status()
        with suppress(CtxchatError):  # if the store has failed, the next message does it
            leave_unanswered(chat)


async def _answer(chat: Chat) -> Outcome:
    await chat.caller.model(chat.setup.model)
    await offered.before_turn(chat)
    rounds = retries = refills = 0
    while True:
        refills = refills + 1 if await room.make(chat) else 0
        if refills > _MOST_REFILLS:
            raise CtxchatError(
                "budget",
                f"Tool results filled the budget again after {_MOST_REFILLS} cuts, so the turn ends here. "
                "Raise /budget, or ask for less at once.",
            )
        message = await _reply_or_adapt(chat)
        if message.calls:
            rounds += 1
            if rounds > MOST_ROUNDS:
                loop.close_open_calls(chat, f"Not run: the limit of {MOST_ROUNDS} rounds a turn was reached.")
                raise CtxchatError(
                    "tool_rounds",
                    f"The model was stopped after {MOST_ROUNDS} tool rounds. Say so if it should go on.",
                )
            await loop.run_calls(chat, message)
        elif _enforce(chat, message, retries):
            retries += 1
        else:
            hint_if_stuck(chat)
            _warn_if_cut_short(chat, message)
            return Outcome(message.text, marks=message.marks, finish=_FINISHES.get(message.ending, "stop"))


def _warn_if_cut_short(chat: Chat, message: Message) -> None:
    if message.ending == "refused":
        chat.notice("The service filtered or refused this reply, so it may be incomplete.", warning=True)
    elif message.ending == "length":
        cap = chat.setup.reply_tokens
        limit = f"your limit of {cap:,} tokens" if cap else "the limit on its length"
        chat.notice(
            f"The reply was cut off at {limit}. Ask it to go on, or raise reply_tokens.", warning=True
        )


async def _reply_or_adapt(chat: Chat) -> Message:
    """Two refusals teach something about the model, and each earns one more try."""
    learnt: set[str] = set()
    while True:
        try:
            return await reply(chat)
        except CtxchatError as error:
            answered = chat.state.entries[-1].message.role == "assistant"
            if answered or error.code in learnt or error.code not in ("overflow", "images"):
                raise
            learnt.add(error.code)
            if error.code == "images":
                chat.configure(reads_images=False)
                chat.notice("This model cannot read images, so each is sent as a note.", warning=True)
            else:
                learn_window(chat, error)
            await room.make(chat)


def _enforce(chat: Chat, message: Message, retries: int) -> bool:
    """Take out a reply that broke an enforced rule, so that it teaches nothing. True: ask again."""
    rules = {rule.id: rule for rule in chat.state.pinned if rule.enforced}
    broken = [(rules[mark.rule], mark) for mark in message.marks if not mark.kept and mark.rule in rules]
    if not broken:
        return False
    chat.append(finish(chat.state, Plan("breach", [Entry(message)]), chat.budget))
    rule, mark = broken[0]
    if retries == MOST_RETRIES:
        raise CtxchatError(
            "rule_broken",
            f"Rule {rule.id} ({one_line(rule.text, 60)}) was broken {retries + 1} times: {mark.reason}. "
            "Try /think or another model, or correct its check with /rules check.",
        )
    last = chat.state.entries[-1]
    lines = (Line("breach", rule.id, f"{rule.text} ({mark.reason})") for rule, mark in broken)
    chat.append(Rode(last.number, tuple(line for line in lines if line not in last.riders)))
    chat.notice(f"The reply broke rule {rule.id} ({mark.reason}). Asking again.")
    return True
