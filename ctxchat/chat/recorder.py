"""Putting a request on record, whoever sends it: its bytes and forecast before, its usage and cost after."""

import time
from dataclasses import dataclass, replace

from ctxchat.chat.host import RequestUpdated
from ctxchat.chat.session import Session, writing_ahead
from ctxchat.context import tokens
from ctxchat.context.assemble import assemble
from ctxchat.context.cache import forecast
from ctxchat.context.calibration import appraised
from ctxchat.conversation.model import Usage
from ctxchat.conversation.request import Forecast, Purpose, RequestRecord
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.providers.prices import cost_of
from ctxchat.store.requests import Address

WRITTEN_AHEAD = "Written ahead of its cut, while you read"


@dataclass(frozen=True)
class Call:
    """What is to be asked of a model."""

    purpose: Purpose
    setup: Setup  # gives the model, its thinking and its temperature
    content: WorkingSet | State  # a state is sent as it stands
    remark: str = ""  # the choices behind it, for the inspector

    @property
    def working_set(self) -> WorkingSet:
        return assemble(self.content) if isinstance(self.content, State) else self.content


def is_awaited(record: RequestRecord) -> bool:
    """False for a call made in the background."""
    return record.purpose not in ("extract", "judge") and record.remark != WRITTEN_AHEAD


class Recorder:
    """The record of one call. It is stored as soon as it is made, before the request goes out."""

    def __init__(
        self, session: Session, call: Call, wire: str, body: bytes, address: Address, digest: str = ""
    ) -> None:
        self._session = session.parent or session
        self._log = self._session.log  # The session may switch to another before the call ends.
        self._call, self._profile = call, session.services.profile(call.setup.model)
        self._scale, self._rough = session.scale(call.setup.model), bool(tokens.bytes_per_token.get())
        self._sent, self._earlier = self._working_set(), self._log.requests.maybe_cached()
        self._time = time.time()
        self.record = RequestRecord(
            len(self._log.requests) + 1,
            call.purpose,
            self._profile.name,
            wire,
            self._time,
            self._sent.tokens,
            self._sent.scale,
            session.budget.tokens,
            self._forecast(),
            call.setup.think,
            digest=digest,
            remark=WRITTEN_AHEAD if writing_ahead.get() else call.remark,
        )
        self._log.requests.add(self.record, self._sent, body, address, self._log.leaf)
        self._session.notify(RequestUpdated(self.record))

    def _working_set(self) -> WorkingSet:
        blocks = self._call.working_set.blocks
        if self._call.purpose == "delegate":  # A sub-agent's message numbers are not the transcript's.
            blocks = tuple(replace(block, message=None, covers=None) for block in blocks)
        return WorkingSet(blocks, self._scale)

    def _forecast(self) -> Forecast:
        chats = [each.record.number for each in self._earlier if each.record.purpose == "chat"]
        cut = bool(chats and self._log.cut_since(self._log.requests.event(chats[-1])))
        model, think = self._profile.name, self._call.setup.think
        return forecast(
            self._sent, self._earlier, self._profile.cache, model=model, think=think, now=self._time, cut=cut
        )

    def report_usage(self, usage: Usage) -> None:
        """Some servers give the input's counts before the reply."""
        self._session.notify(RequestUpdated(replace(self.record, usage=usage)))

    def finish(self, ending: str, usage: Usage, text: str, error: str = "") -> RequestRecord:
        requests, profile = self._log.requests, self._profile
        # A request that was sized by its bytes is sized again if the table is there, or truncation is feared.
        short = self._sent.tokens - (usage.input_tokens or self._sent.tokens)
        if self._rough and (tokens.loaded() or tokens.loading() or short > max(100, self._sent.tokens // 5)):
            self._rough, self._sent = False, self._working_set()
            self.record = replace(self.record, tokens=self._sent.tokens, forecast=self._forecast())
            requests.resize(self.record.number, self._sent)
        if ending == "cancelled":
            usage = replace(usage, output_tokens=None)  # The reply has outgrown that early figure.
        answer = "" if self.record.purpose == "chat" else text  # A chat's reply is in the transcript.
        record = replace(self.record, ending=ending, usage=usage, answer=answer, error=error)
        window = None if profile.window_source == "default" else profile.window
        read, model = self._sent, self._session.services.connected(self._call.setup.model)
        if read.tools and model and model.drops_tools:  # Their absence from the count is no truncation.
            read = replace(read, blocks=read.blocks[1:])
        record = appraised(record, read, requests.taught(record.model), window)
        if record.truncated and read.tools and self._call.setup.watched:
            # An agent's tools can be half of its request, and a service may write them far shorter than JSON.
            record, rest = replace(record, truncated=False), replace(read, blocks=read.blocks[1:])
            record = replace(record, truncated=appraised(record, rest, None, window).truncated)
        if self._rough:
            record = replace(record, learnt_scale=None, truncated=False)
        if not record.usage_implausible:
            cost = cost_of(self._call.setup.model, self._session.config, usage, record.time)
            record = replace(record, cost=cost)
        requests.finish(record, self._sent)
        self.record = record
        self._session.calls.append(record)
        self._session.notify(RequestUpdated(record, done=True))
        self._warn()
        return record

    def _warn(self) -> None:
        record = self.record
        if record.truncated:
            self._session.notice(
                f"The server reports reading {record.usage.input_tokens:,} of the ~{record.tokens:,} tokens"
                f" in request {record.number}, so it has probably truncated the prompt and may have dropped a"
                " rule. Lower /budget below that, or give the server a larger window.",
                warning=True,
            )
        elif record.usage_implausible:
            text = "The server's token counts cannot be right. Using ~estimates."
            self._session.notice(text, warning=True, once=True)
