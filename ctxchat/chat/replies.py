"""One reply: streamed, saved as it comes, and checked against the rules."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from itertools import pairwise

from ctxchat.chat.client import ModelClient, Progress
from ctxchat.chat.host import Offer, ReplyEnded, ReplyStreamed, SessionChanged
from ctxchat.chat.recorder import Call
from ctxchat.chat.session import Session
from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Ending, Message, Reasoning
from ctxchat.conversation.rule import CheckResult
from ctxchat.errors import CtxchatError
from ctxchat.rules.register import check_reply

_SAVE_EVERY = 0.5  # seconds, so that a crash loses less than one
_ALIKE = 0.85


async def stream_reply(session: Session, remark: str) -> AsyncGenerator[ReplyStreamed, None]:
    """Send the working set as it stands. Whatever comes is stored, however the call ends."""
    call = Call("delegate" if session.parent else "chat", session.setup, session.state, remark)
    async with aclosing(ModelClient(session).stream(call)) as stream:
        draft = _Draft(session, first := await anext(stream))
        ending: Ending = "cancelled"
        marks: tuple[CheckResult, ...] = ()
        try:
            async for progress in stream:
                if progress.delta.text or progress.delta.thinking:
                    yield draft.grow(progress.delta.text)
            ending = first.reply.ending
            if session.state.pinned and first.reply.text.strip() and not first.reply.calls:
                # A language check loads its model on first use, so this is done off the loop.
                marks, failures = await asyncio.to_thread(
                    check_reply, session.state.in_force, first.reply.text
                )
                for failure in failures:
                    session.notice(failure, warning=True)
        except CtxchatError:
            ending = "failed"
            raise
        finally:
            unchecked = len(session.state.pinned) - len(marks) if marks else 0
            draft.end(replace(draft.message(ending), marks=marks, unchecked=unchecked))


class _Draft:
    """The reply in the transcript, from its first words on."""

    def __init__(self, session: Session, call: Progress) -> None:
        self._session, self._reply = session, call.reply
        self._request = None if session.parent else call.record.number
        self._number = session.log.next_number("said")
        self._item: Item | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._pause = _SAVE_EVERY
        self._failure: CtxchatError | None = None

    def message(self, ending: Ending = "interrupted") -> Message:
        reply, choice = self._reply, self._session.setup.model
        whole = ending in ("complete", "length", "refused")
        opaque = reply.opaque if whole else ""
        model = self._session.services.connected(choice)
        plain = bool(whole and model and model.takes_plain_thinking(reply))
        thought = reply.thinking or opaque
        return Message(
            self._number,
            "assistant",
            reply.text,
            calls=reply.calls if whole else (),
            reasoning=Reasoning(choice.name, reply.thinking, opaque, plain) if thought else None,
            ending=ending,
            model=choice.name,
            request=self._request,
            phase=reply.phase,
        )

    def grow(self, text: str) -> ReplyStreamed:
        session = self._session
        if self._failure:
            raise self._failure
        if self._item is None:
            self._item = session.log.item_at(session.log.save_reply(self.message()))
            session.status()
            session.notify(SessionChanged())
        elif self._timer is None:
            # Saving is on a timer, so that the last words before a stall are saved too.
            self._timer = asyncio.get_running_loop().call_later(self._pause, self._save)
        item = self._item
        return ReplyStreamed(self._number, text, lambda: replace(item, value=self.message()))

    def _save(self) -> None:
        self._timer, start = None, time.monotonic()
        try:
            self._session.log.save_reply(self.message())
        except CtxchatError as error:
            self._failure = error
        # Each saving rewrites the whole reply, so a huge one is saved less often.
        self._pause = max(_SAVE_EVERY, 20 * (time.monotonic() - start))

    def end(self, message: Message) -> None:
        session = self._session
        if self._timer:
            self._timer.cancel()
        if self._item or message.ending not in ("failed", "cancelled"):
            event = session.log.save_reply(message)
            session.notify(SessionChanged())
            session.notify(ReplyEnded(Item(session.log.length() - 1, event, message, time.time())))


def warn_about(session: Session, reply: Message) -> None:
    """Tell the user what is amiss with a turn's last reply."""
    if reply.ending == "refused":
        session.notice("The service filtered or refused this reply, so it may be incomplete.", warning=True)
    elif reply.ending == "length":
        cap = session.setup.reply_tokens
        limit = f"your limit of {cap:,} tokens" if cap else "the limit on its length"
        text = f"The reply was cut off at {limit}. Ask it to go on, or raise reply_tokens."
        session.notice(text, warning=True)
    if not reply.text.strip():
        session.notice("The model's reply was empty.", Offer("try again", "/retry"), warning=True)
    # A summary would keep a model's fixation, so the cure for that is to start over.
    texts = [entry.message.text for entry in session.state.entries[-6:] if entry.message.role == "assistant"]
    phrases = [set(pairwise(text[:20_000].lower().split())) for text in texts[-3:]]
    if len(phrases) == 3 and all(
        len(a) >= 10 and len(a & b) >= _ALIKE * max(len(a), len(b)) for a, b in pairwise(phrases)
    ):
        session.notice(
            "The last three replies barely differ. /reset or /handoff gives the model a fresh start.",
            Offer("hand off", "/handoff"),
            once=True,
        )
