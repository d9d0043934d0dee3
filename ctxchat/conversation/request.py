"""The record of one call to a model."""

from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.model import Cost, Usage
from ctxchat.conversation.stored import Words

Purpose = Literal["chat", "summary", "handoff", "extract", "delegate", "replay", "judge", "side"]
Cause = Literal["none", "first", "changed", "cut", "apart", "model", "expired", "minimum", "unexplained"]


@dataclass(frozen=True)
class Forecast:
    """How much of a request should come from the cache, and why no more."""

    cached_tokens: int
    cause: Cause = "none"
    against: int | None = None  # the earlier request with the longest common prefix
    block: int = 0  # the index of the first block that is not shared whole
    offset: int = 0  # the first character in it that differs


@dataclass(frozen=True)
class RequestRecord:
    number: int
    purpose: Purpose
    model: str
    wire: str
    time: float
    tokens: int  # estimated, with the correction
    scale: float  # the correction
    budget: int
    forecast: Forecast
    think: str = "default"
    ending: str = "interrupted"  # until the answer is in
    usage: Usage = Usage()
    cost: Cost | None = None
    truncated: bool = False  # the server reports reading far less than was sent
    usage_implausible: bool = False  # the server's counts cannot be true, so nothing is derived from them
    learnt_scale: float | None = None  # the correction that its report taught
    digest: str = ""  # of the body, so that a summary is never asked for twice
    remark: Words = ""  # the choices behind it: what retrieval picked, what a sub-agent was not told
    error: Words = ""
    answer: Words = ""  # the text that came back, where no message holds it

    @property
    def was_read(self) -> bool:
        """False for a request that the server refused, which it neither cached nor charged for."""
        return self.ending != "failed" or self.usage.input_tokens is not None

    @property
    def hit_rate(self) -> float | None:
        """The share of the prompt that the server says it read from its cache."""
        usage = self.usage
        if self.usage_implausible or usage.cached_tokens is None or not usage.input_tokens:
            return None
        return min(1.0, usage.cached_tokens / usage.input_tokens)

    @property
    def forecast_rate(self) -> float:
        return min(1.0, self.forecast.cached_tokens / self.tokens) if self.tokens else 0.0


@dataclass(frozen=True)
class Totals:
    """A chat's requests added up."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    rated_tokens: int = 0  # the input of the requests that reported a cache figure
    dollars: float = 0.0
    saved: float = 0.0
    unpriced: int = 0  # requests whose cost is unknown

    @property
    def hit_rate(self) -> float | None:
        return self.cached_tokens / self.rated_tokens if self.rated_tokens else None

    def plus(self, record: RequestRecord) -> "Totals":
        usage = Usage() if record.usage_implausible else record.usage
        rated = 0 if record.hit_rate is None else usage.input_tokens or 0
        return Totals(
            self.requests + 1,
            self.input_tokens + (usage.input_tokens or 0),
            self.output_tokens + (usage.output_tokens or 0),
            self.cached_tokens + min(usage.cached_tokens or 0, rated),
            self.rated_tokens + rated,
            self.dollars + (record.cost.dollars if record.cost else 0.0),
            self.saved + ((record.cost.saved or 0.0) if record.cost else 0.0),
            self.unpriced + (record.cost is None),
        )
