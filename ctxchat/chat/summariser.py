"""Asking a model for a summary, in a bounded number of calls."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ctxchat.chat import estimates
from ctxchat.chat.client import ModelClient
from ctxchat.chat.recorder import Call
from ctxchat.chat.refusals import learn_window
from ctxchat.chat.session import Session, writing_ahead
from ctxchat.context import cuts, labels, wording
from ctxchat.context.assemble import assemble, entry_blocks, instruction
from ctxchat.context.budget import budget_for
from ctxchat.context.cuts import Plan
from ctxchat.context.tokens import clip, count
from ctxchat.conversation.request import Purpose, RequestRecord
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.providers.reply import ReplyBuilder
from ctxchat.rules.extractor import split_summary
from ctxchat.text import counted, one_line

_MOST_OVERFLOWS = 4
_MOST_LEVELS = 8
_LEAST_CHUNK = 60  # tokens
_UNASKED_CHUNKS = 3  # more calls than this are agreed to first
_REFUSAL = re.compile(
    r"\W*(i('m| am) (sorry|afraid|unable|not able)|sorry\b|i (can(no|')t|won't)|as an ai)", re.I
)


class Summariser:
    """The calls behind one summary. It changes nothing, so cancelling it cuts nothing."""

    def __init__(self, session: Session, plan: Plan, focus: str = "") -> None:
        self._session = session
        self._plan = plan
        self._focus = focus
        self._state = session.state
        self._purpose: Purpose = "handoff" if plan.kind == "reset" else "summary"
        self._helper = session.defaults.helper if session.defaults.helper_summarises else None
        # The same model, tools and thinking as the chat, or the prefix would not be the cached one.
        self._setup = Setup(self._helper) if self._helper else replace(session.setup, reply_tokens=None)
        self._squeeze = 1.0

    async def write(self) -> RequestRecord:
        """The record of the last call, with the whole summary as its answer."""
        await self._session.connect(self._setup.model)
        overflows = 0
        while True:
            try:
                appended = self._appended()
                return await (self._ask(appended, self._share) if appended else self._in_chunks())
            except CtxchatError as error:
                overflows += 1
                if error.code != "overflow" or overflows > _MOST_OVERFLOWS:
                    raise
                if self._helper:
                    self._squeeze /= 2
                elif not learn_window(self._session, error):
                    raise

    @property
    def _limit(self) -> int:
        """The raw tokens that one request may carry."""
        session = self._session
        if not self._helper:
            return session.budget.raw
        setup = replace(self._setup, budget=session.budget.tokens)
        budget = budget_for(setup, session.services.profile(self._helper), session.scale(self._helper))
        return int(budget.raw * self._squeeze)

    @property
    def _share(self) -> int:
        return cuts.summary_share(self._state, self._session.budget)

    def _instruction(self, until: str = "", *, whole: bool = False) -> Block:
        words = max(15, cuts.summary_allowance(self._state, self._session.budget) * 2 // 3)
        if self._purpose == "handoff":
            return instruction(wording.handoff_instruction(words, focus=self._focus))
        merge = self._plan.merges or whole
        quote = not whole and not self._state.setup.bare  # A part of a text does not show who typed what.
        return instruction(
            wording.summary_instruction(words, until=until, merge=merge, focus=self._focus, quote_rules=quote)
        )

    def _appended(self) -> WorkingSet | None:
        """The instruction as one more turn: after all that was sent, or else after the turns to be cut."""
        if self._helper:
            return None
        entries = list(self._state.entries)
        last = self._plan.entries[-1].number if self._plan.entries else 0
        if entries and entries[-1].message.role == "user" and entries[-1].number > last:
            entries.pop()  # it has not been answered, and the model would answer it
        staying = next((entry.message for entry in entries if entry.number > last), None)
        until = one_line(staying.text, 60) if staying and staying.role == "user" else ""
        for shown, stop in ((entries, until), ([entry for entry in entries if entry.number <= last], "")):
            blocks = (*assemble(replace(self._state, entries=shown)).blocks, self._instruction(stop))
            if (working_set := WorkingSet(blocks)).raw_tokens <= self._limit:
                return working_set
        return None

    async def _in_chunks(self) -> RequestRecord:
        """Summarise the text in parts, then those summaries, until they fit. Finished parts are reused."""
        state, ask = self._state, self._instruction(whole=True)
        size = self._limit - ask.tokens - 10
        if size < _LEAST_CHUNK:
            raise CtxchatError("summary_failed", "The budget is too small to ask for a summary in.")
        whole = self._plan.merges or self._plan.sheds_head
        texts = [wording.summary(summary) for summary in state.head.summaries if whole]
        texts += [state.head.opening.text] if self._plan.sheds_head and state.head.opening else []
        blocks = (block for entry in self._plan.entries for block in entry_blocks(state, entry))
        texts += [
            f"{block.role}: {labels.block_body(block)}"
            for block in blocks
            if block.kind in ("message", "attachment")
        ]
        chunks = _chunks(texts, size)
        await self._agree(chunks, ask)
        for level in range(_MOST_LEVELS):
            records = []
            for index, chunk in enumerate(chunks):
                part = f" part {index + 1} of {len(chunks)}" if len(chunks) > 1 else ""
                self._session.status(
                    f"{'Merging summaries' if level else 'Summarising'}{part}", index / len(chunks)
                )
                working_set = WorkingSet((Block("attachment", "user", chunk, count(chunk) + 1), ask))
                records.append(
                    await self._ask(working_set, min(self._share, size // 2 - 2), part=len(chunks) > 1)
                )
            answers = list(dict.fromkeys(record.answer.strip() for record in records))
            if len(answers) == 1 or count("\n\n".join(answers)) <= self._share // 2:
                return replace(records[-1], answer="\n\n".join(answers))
            chunks = _chunks(answers, size)
        raise CtxchatError("summary_failed", "The summaries of the parts did not get short enough.")

    async def _agree(self, chunks: Sequence[str], ask: Block) -> None:
        tokens = sum(count(chunk) + ask.tokens for chunk in chunks)
        output = len(chunks) * cuts.summary_allowance(self._state, self._session.budget)
        price = labels.cost(estimates.price(self._session, self._setup.model, tokens, output=output))
        why = (
            f"{self._helper.name} writes the summary"
            if self._helper
            else "This history does not fit in one request"
        )
        text = (
            f"{why}: {counted(len(chunks), 'call')}, ~{tokens:,} input tokens, none from the cache (cost:"
            f" {price})."
        )
        if len(chunks) <= _UNASKED_CHUNKS:
            self._session.notice(text)
        elif writing_ahead.get() or not await self._session.host.confirm(text):
            raise CtxchatError("declined", "The summary was declined.")

    async def _ask(self, working_set: WorkingSet, most: int, *, part: bool = False) -> RequestRecord:
        session = self._session
        replaced = (
            None if part or self._plan.sheds_head else cuts.freed(self._state, self._plan, session.budget)
        )
        if not part:
            session.status("Writing a handoff note" if self._purpose == "handoff" else "Summarising")
        call = Call(self._purpose, self._setup, working_set)
        record = await ModelClient(session).send(call, lambda reply: _objection(reply, most, replaced))
        if record.error:
            raise CtxchatError("summary_failed", record.error)
        return replace(record, answer=split_summary(record.answer)[0])


def _objection(reply: ReplyBuilder, most: int, replaced: int | None) -> str:
    text, quotations = split_summary(reply.text)
    if reply.ending == "refused" or (len(text) < 300 and _REFUSAL.match(text.replace("’", "'"))):
        return "The model refused to summarise."
    if not text:
        return "The summary was empty."
    if reply.ending != "complete" and not (quotations and reply.text.rstrip().endswith(quotations)):
        return "The summary was cut off."
    if replaced is not None and count(text) >= replaced:
        return (
            f"The summary (~{count(text):,} tokens) was no shorter than the ~{replaced:,} that it would"
            " replace."
        )
    if count(text) > most:
        return f"The summary was too long: ~{count(text):,} tokens, where there is room for {most:,}."
    return ""


def _chunks(texts: Sequence[str], size: int) -> list[str]:
    chunks: list[list[str]] = [[]]
    used = 0
    for text in texts:
        start = 0
        while start < len(text):
            whole = start == 0 and count(text) < size
            piece = (
                text
                if whole
                else clip(text[start : start + size * 32], size - 2) or text[start : start + size // 4]
            )
            start += len(piece)
            if used + count(piece) + 1 > size and chunks[-1]:
                chunks.append([])
                used = 0
            chunks[-1].append(piece)
            used += count(piece) + 1
    return ["\n\n".join(chunk) for chunk in chunks]
