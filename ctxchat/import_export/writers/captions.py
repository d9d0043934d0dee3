"""What the exports that people read say about a chat, its messages and its cuts. All of it is plain text."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from ctxchat.context.labels import SPEAKERS, breach, span, spans
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import CutReversed
from ctxchat.conversation.message import Ending, Message
from ctxchat.import_export.formats import label
from ctxchat.store.reader import Reader
from ctxchat.text import counted, printable, unix_lines

_ENDINGS: dict[Ending, str] = {"complete": "", "length": "stopped at the length limit"}
_MOST_SPANS = 4


def shown(text: str) -> str:
    """Text with its controls made visible, so that it can drive no terminal and reverse no line."""
    return printable(unix_lines(text))


def title(reader: Reader) -> str:
    return reader.title or f"Chat {reader.name}"


def about(reader: Reader) -> str:
    first, requests = reader.items(0, 1), len(reader.requests)
    return dotted(
        f"{datetime.fromtimestamp(first[0].time, UTC):%Y-%m-%d}" if first else "",
        f"imported from {label(reader.origin)}" if reader.origin else "",
        counted(requests, "request") if requests else "",
    )


def dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def speaker(message: Message) -> str:
    return f"{message.number} {SPEAKERS[message.role]}"


def remarks(message: Message) -> str:
    ending = _ENDINGS.get(message.ending, message.ending)
    return dotted(message.model or message.tool, ending, "planted" if message.planted else "")


def breaches(message: Message) -> Iterator[str]:
    for mark in message.marks:
        if not mark.kept:
            yield f"{'?' if mark.judge else '✗'} breaks {breach(mark)}"


def divider(event: Cut | CutReversed) -> str:
    if isinstance(event, CutReversed):
        back = _ranges(entry.number for entry in event.entries)
        return dotted(f"Cut {event.cut} undone" if event.cut else "Restored", back and f"{back} back")
    removed, offloaded = _ranges(event.removed), _ranges(stub.message for stub in event.offloaded)
    return dotted(
        f"Cut {event.number}: {event.kind}",
        removed and f"took out {removed}",
        offloaded and f"offloaded {offloaded}",
        f"~{event.tokens_before:,} → ~{event.tokens_after:,} tokens" if event.tokens_before else "",
        f"lost {event.lost:,}" if event.known_lost else "",
    )


def _ranges(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    runs = spans(ordered)
    if len(runs) > _MOST_SPANS:
        return f"{len(ordered):,} of {span(ordered[0], ordered[-1])}"
    return ", ".join(runs)
