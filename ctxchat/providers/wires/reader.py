"""What reading a stream has in common on every wire: limits, errors and the ending."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from ctxchat.conversation.message import Ending
from ctxchat.conversation.model import Usage
from ctxchat.json_values import Json, as_text, mappings
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.faults import ProviderError, fault, from_answer, quote
from ctxchat.providers.reply import ReplyBuilder
from ctxchat.providers.wires.framing import DONE, BrokenFrame, Framer

# Each of these is past what a model writes, and an endless stream reaches one of them in seconds.
MAX_REPLY_CHARACTERS = 50_000_000
MAX_EVENTS = 400_000
MAX_STREAM_LINES = 4 * MAX_EVENTS
MAX_STREAM_BYTES = 500 * MAX_EVENTS
MAX_CALLS = 1_000

# The services' words for a reply that did not end well. Gateways pass on those of the service behind them.
_WORDS: dict[Ending, str] = {
    "length": "length max_tokens max_output_tokens incomplete model_length model_context_window_exceeded"
    " context_length token_limit error_limit",
    "refused": "content_filter content_filtered refusal safety image_safety recitation blocklist"
    " prohibited_content spii guardrail_intervened sensitive error_toxic",
    "failed": "error failed abort cancelled insufficient_system_resource network_error"
    " malformed_function_call function_call_filter",
}
_ENDINGS = {word: ending for ending, words in _WORDS.items() for word in words.split()}


def _ending(finish: str) -> Ending:
    return _ENDINGS.get(finish.lower().partition(":")[0], "complete")


def arguments_of(function: Json) -> str:
    """A call's arguments, which some servers give as an object."""
    return "" if function.get("arguments") is None else as_text(function["arguments"])


class WireReader(ABC):
    """Fills a reply from the bytes of one response."""

    def __init__(self, endpoint: Endpoint, reply: ReplyBuilder, with_tools: bool) -> None:
        self.with_tools = with_tools  # the request offered some
        self.endpoint = endpoint
        self.reply = reply
        self.done = False  # the last event, or an error, has come
        self.refused = False
        self._failure: ProviderError | None = None
        self._framer = Framer()
        self._size = self._lines = self._events = 0
        self._opening = b""

    @abstractmethod
    def read(self, event: Json) -> None:
        """Take in one event, or a whole answer from a server that does not stream."""

    @property
    def finished(self) -> bool:
        """Whether no more than the counts is still to come."""
        return self.done or bool(self.reply.finish)

    @property
    def progress(self) -> tuple[int, ...]:
        """This changes when the reply gets further, and not for a keep-alive."""
        reply = self.reply
        return reply.size, len(reply.open_calls), len(reply.items), self.finished, self.done

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        self._lines += max(data.count(b"\n"), data.count(b"\r"))
        if len(self._opening) < 1000:
            self._opening += data[:1000]
        self._take(self._framer.feed(data))
        for reached, limit, unit in (
            (self.reply.size, MAX_REPLY_CHARACTERS, "characters"),
            (self._events, MAX_EVENTS, "events"),
            (self._lines, MAX_STREAM_LINES, "lines"),
            (self._size, MAX_STREAM_BYTES, "bytes"),
        ):
            if reached > limit:
                raise self._fault(f"sent a reply over the limit of {limit:,} {unit}")

    def close(self) -> None:
        """End the reply, or raise if the stream did not end well."""
        reply = self.reply
        try:
            self._take(self._framer.close())
        except ProviderError:
            # The connection dropped inside an event. After the finish value, only counts are lost.
            if not self.finished:
                raise self._ended_early() from None
        finally:
            reply.flush()
        if self._failure:
            raise self._failure
        if _ending(reply.finish) == "failed":
            raise fault(self.endpoint, "server", f'gave up on the reply ("{reply.finish}")')
        if not (reply.finish or (self.done and reply.started)):
            raise self._ended_early()
        reply.ending = "refused" if self.refused else _ending(reply.finish)

    def finish(self, word: str) -> None:
        """Note why the reply ended. A proxy may add a plain "stop" later, which hides nothing."""
        if word and (_ending(self.reply.finish) == "complete" or _ending(word) in ("refused", "failed")):
            self.reply.finish = word

    def fail(self, event: Json) -> None:
        """Note an error. Reading goes on, since the counts may follow it."""
        self._failure = self._failure or from_answer(self.endpoint, None, event)
        self.done = True

    def report(
        self,
        prompt: int | None,
        cached: int | None,
        written: int | None,
        output: int | None,
        reasoning: int | None = None,
        written_1h: int | None = None,
        cost: float | None = None,
    ) -> None:
        if cached is None and prompt is not None and self.endpoint.dialect.silent_miss:
            cached = 0
        if reasoning is not None and output is not None:
            reasoning = min(reasoning, output)
        self.reply.usage = Usage(prompt, cached, written, written_1h, output, reasoning, cost)

    def _take(self, values: Iterator[Any]) -> None:
        try:
            for value in values:
                self._events += 1
                self.done |= value is DONE
                for event in mappings(value if isinstance(value, list) else [value]):
                    if event.get("error") or "error" in (event.get("type"), event.get("object")):
                        self.fail(event)
                    self.read(event)
                    if len(self.reply.open_calls) > MAX_CALLS:
                        raise self._fault(f"sent more than {MAX_CALLS:,} tool calls in one reply")
        except (BrokenFrame, RecursionError):
            raise self._failure or self._fault("sent broken JSON in its reply") from None

    def _ended_early(self) -> ProviderError:
        if self.reply.started:
            return self._fault("stopped before the end of the reply")
        opening = self._opening.decode(errors="replace").strip()
        if opening and not opening.startswith(("data:", "event:", ":")):
            return fault(
                self.endpoint,
                "stream",
                f"answered with something other than a reply on the {self.endpoint.wire} wire: "
                + quote(self.endpoint, opening),
                "Check --base-url and --wire.",
            )
        return fault(
            self.endpoint,
            "stream",
            "ended its stream without a reply",
            "Try again. Some local servers do this when the prompt is over their window: see their log.",
        )

    def _fault(self, cause: str) -> ProviderError:
        return fault(self.endpoint, "stream", cause)
