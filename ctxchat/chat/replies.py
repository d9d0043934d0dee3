"""One reply: streamed, saved as it comes, and checked against the rules."""

import asyncio
import time
from dataclasses import replace
from itertools import pairwise

from ctxchat.chat.calls import Call
from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Changed, Offer, Replied, Streaming
from ctxchat.context.assemble import assemble
from ctxchat.conversation.message import Ending, Message, Reasoning
from ctxchat.conversation.rule import Mark, Rule
from ctxchat.conversation.transcript import Item
from ctxchat.errors import CtxchatError
from ctxchat.providers.reply import Delta

_SAVE_EVERY = 0.5  # seconds, so that a crash loses less than one
_ALIKE = 0.85


class _Draft:
    """The reply in the transcript, from its first words on."""

    def __init__(self, chat: Chat, call: Call) -> None:
        self._chat = chat
        self._call = call
        self._number = chat.log.next_number("said")
        self._item: Item | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._pause = _SAVE_EVERY
        self.failure: CtxchatError | None = None

    def message(self, ending: Ending) -> Message:
        reply, model = self._call.reply, self._chat.setup.model.name
        whole = ending in ("complete", "length", "refused")
        opaque = reply.opaque if whole else ""
        connected = self._chat.services.connected(self._call.setup.model)
        plain = bool(whole and connected and connected.takes_plain_thinking(reply))
        return Message(
            self._number,
            "assistant",
            reply.text,
            calls=reply.calls if whole else (),
            reasoning=Reasoning(model, reply.thinking, opaque, plain) if reply.thinking or opaque else None,
            ending=ending,
            model=model,
            request=self._call.number if self._chat.purpose == "chat" else None,
            phase=reply.phase,
        )

    def grow(self, delta: Delta) -> None:
        if self.failure:
            raise self.failure
        if self._item is None:
            message = self.message("interrupted")
            self._item = self._chat.log.item_at(self._chat.log.save_reply(message))
            self._chat.status()
            self._chat.host.notify(Changed())
        elif self._timer is None:
            # On a timer, so that the last words before a stall are saved too.
            self._timer = asyncio.get_running_loop().call_later(self._pause, self._save)
        item = self._item
        self._chat.host.notify(
            Streaming(delta.text, lambda: replace(item, value=self.message("interrupted")))
        )

    def _save(self) -> None:
        self._timer, start = None, time.monotonic()
        try:
            self._chat.log.save_reply(self.message("interrupted"))
        except CtxchatError as error:
            self.failure = error
        # Each saving rewrites the whole reply, so a huge one is saved less often.
        self._pause = max(_SAVE_EVERY, 20 * (time.monotonic() - start))

    def end(self, message: Message) -> None:
        if self._timer:
            self._timer.cancel()
        if self._item is None and message.ending in ("failed", "cancelled"):
            return
        event = self._chat.log.save_reply(message)
        self._chat.host.notify(Changed())
        self._chat.host.notify(Replied(Item(self._chat.log.length() - 1, event, message, time.time())))


async def reply(chat: Chat) -> Message:
    """Send the working set as it stands. Whatever comes is kept, however the call ends."""
    call = Call(chat.purpose, chat.setup, assemble(chat.state), chat.budget.tokens, chat.remark)
    draft = _Draft(chat, call)
    call.on_delta = draft.grow
    ending: Ending = "cancelled"
    marks: tuple[Mark, ...] = ()
    try:
        await chat.caller.make(call)
        ending = call.reply.ending
        if chat.state.pinned and call.reply.text.strip() and not call.reply.calls:
            # In a thread: a language check loads its model on first use.
            marks, failures = await asyncio.to_thread(judged, chat.state.pinned, call.reply.text)
            for failure in failures:
                chat.notice(failure, warning=True)
    except CtxchatError:
        ending = "failed"
        raise
    finally:
        message = replace(draft.message(ending), marks=marks)
        draft.end(message)
    chat.remark = chat.remark if chat.purpose == "delegate" else ""
    if not message.text.strip() and not message.calls:
        chat.notice("The model's reply was empty.", Offer("try again", "/retry"), warning=True)
    return message


def judged(rules: tuple[Rule, ...], text: str) -> tuple[tuple[Mark, ...], list[str]]:
    from ctxchat.rules.checks import judge

    marks, failures = [], []
    for rule in rules:
        try:
            marks.append(judge(rule, text))
        except CtxchatError as error:
            failures.append(f"Rule {rule.id} was not checked. {error.message}")
    return tuple(filter(None, marks)), failures


def hint_if_stuck(chat: Chat) -> None:
    """A summary keeps a model's fixation, so three replies that barely differ suggest starting over."""
    texts = [entry.message.text for entry in chat.state.entries[-6:] if entry.message.role == "assistant"][
        -3:
    ]
    phrases = [set(pairwise(text[:20_000].lower().split())) for text in texts]
    if len(phrases) == 3 and all(
        len(a) >= 10 and len(a & b) >= _ALIKE * max(len(a), len(b)) for a, b in pairwise(phrases)
    ):
        chat.notice(
            "The last three replies barely differ. /reset or /handoff gives the model a fresh start.",
            Offer("hand off", "/handoff"),
            once=True,
        )
