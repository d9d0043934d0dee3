"""Export as Markdown: the branch's transcript, with its rules and its cuts."""

import re
from collections.abc import Iterator

from ctxchat.conversation.cut import Cut
from ctxchat.conversation.message import Message
from ctxchat.import_export.writers import captions
from ctxchat.import_export.writers.markup import is_contained
from ctxchat.store.reader import Reader

_MARKUP = re.compile(r"[\\`*\[\]<#]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)")


def write(reader: Reader) -> Iterator[str]:
    yield f"# {_line(captions.title(reader))}\n"
    for paragraph in _paragraphs(reader):
        if paragraph:
            yield f"\n{paragraph}\n"


def _paragraphs(reader: Reader) -> Iterator[str]:
    state = reader.state
    yield _aside(captions.about(reader))
    if state.setup.system:
        yield from ("## System prompt", _prose(state.setup.system))
    if rules := [rule for rule in state.rules if rule.status != "dismissed"]:
        yield "## Rules"
        yield "\n".join(f"- **{rule.id}, {rule.status}:** {_line(rule.text)}" for rule in rules)
    for item in reader.walk():
        if isinstance(item.value, Message):
            yield from _message(item.value)
            continue
        yield from ("---", _aside(captions.divider(item.value)))
        if isinstance(item.value, Cut) and item.value.summary:
            yield _fenced(item.value.summary.text)


def _message(message: Message) -> Iterator[str]:
    yield f"## {_line(captions.dotted(captions.speaker(message), captions.remarks(message)))}"
    if message.reasoning and message.reasoning.text.strip():
        yield from (_aside("Thinking:"), _fenced(message.reasoning.text))
    if message.text.strip():
        yield _fenced(message.text) if message.role == "tool" else _prose(message.text)
    for document in message.documents:
        yield from (_aside(f"Attached {document.name}:"), _fenced(document.text))
    for image in message.images:
        yield _aside(f"Attached {image.name}, an image that Markdown does not hold.")
    for call in message.calls:
        yield from (_aside(f"Calls {call.name}:"), _fenced(call.arguments))
    yield from map(_aside, captions.breaches(message))


def _line(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", captions.shown(" ".join(text.split())))


def _aside(text: str) -> str:
    return f"*{_line(text)}*" if text else ""


def _prose(text: str) -> str:
    """A text stays word for word: as Markdown where that is safe, and otherwise in a fence."""
    text = captions.shown(text).strip("\n")
    return text if is_contained(text) else _fenced(text)


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}text\n{captions.shown(text).rstrip()}\n{fence}"
