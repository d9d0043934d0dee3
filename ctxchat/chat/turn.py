"""A turn: from a message to its last reply, through any cuts, tool rounds and second tries."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ctxchat.chat import attaching, register, room
from ctxchat.chat.attaching import Attachment
from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.replies import hint_if_stuck, reply
from ctxchat.chat.tools import loop, offered
from ctxchat.chat.windows import learn_window
from ctxchat.context.cuts import Plan, finish
from ctxchat.conversation.cut import Entry, Line
from ctxchat.conversation.events import Rode, Said
from ctxchat.conversation.message import Document, Image, Message
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import one_line

LONGEST_MESSAGE = 10_000_000  # characters
MOST_ROUNDS = 50
MOST_RETRIES = 2  # of a reply that breaks an enforced rule
_MOST_REFILLS = 3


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
        # Sending a failed message again is a retry of it, and not a second copy.
        last = chat.state.entries[-1].message if chat.state.entries else None
        if not last or last.number != chat.state.latest or replace(last, number=message.number) != message:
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
    loop.close_open_calls(chat)
    message = replace(message, number=chat.log.next_number("said"))
    chat.append(Said(message))
    files: list[Attachment] = [*message.documents, *message.images]
    for each in files:
        chat.notice(f"Attached {each.name}: ~{chat.budget.scaled(attaching.tokens(each)):,} tokens.")
    register.read_message(chat, message, typed)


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
            return Outcome(message.text, marks=message.marks)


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
