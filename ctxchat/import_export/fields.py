"""Values out of other tools' records. One of the wrong type reads as empty, so no shape stops a reader."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ctxchat.conversation.message import Document, Image, Role, ToolCall
from ctxchat.import_export.source import Record
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import ImportedTurn
from ctxchat.text import decode

_DATA_URL = re.compile(r"data:([\w/+.-]+)(?:;[\w=-]+)*?;base64,(.*)")
_BASE64 = re.compile(r"[A-Za-z0-9+/]++={0,2}")
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_SPOKEN_DATE = "%B %d, %Y %I:%M%p"
_YEAR_2200 = 7.3e9
NO_IMAGE = Document("image", "[An image, which the export does not hold.]")


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def name(value: Any) -> str:
    """An id or a model's name, which some files give as a number."""
    return str(value) if type(value) is int else text(value)


def word(value: Any) -> str:
    """A role or a type."""
    return text(value).strip().lower()


def flag(value: Any) -> bool:
    return value is True or word(value) == "true"


def inner(value: Any, *names: str) -> Record:
    """The object at the end of a path of members."""
    for each in names:
        value = value.get(each) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def is_array(value: Any) -> bool:
    return isinstance(value, list | Spool)


def array(value: Any) -> Iterable[Any]:
    return value if is_array(value) else ()


def objects(value: Any) -> Iterator[Record]:
    return (each for each in array(value) if isinstance(each, dict))


def blocks(content: Any) -> list[Record]:
    """A message's content, which may be a string, one block, or a list of either."""
    parts = array(content) if is_array(content) else [content]
    found = [
        {"type": "text", "text": str(part)} if type(part) in (str, int, float) else part for part in parts
    ]
    return [part for part in found if isinstance(part, dict)]


def joined(texts: Iterable[str]) -> str:
    return "\n\n".join(each for each in texts if each.strip())


def plain(content: Any) -> str:
    """The text of a message's content, and nothing else of it."""
    return content if isinstance(content, str) else turn("user", content).text


def spelt(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=list)


def moment(value: Any) -> float | None:
    """Seconds since 1970, from seconds, milliseconds, ISO 8601 or "April 26, 2024 6:06am"."""
    if not value:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        seconds = float(value) / (1000 if float(value) > _YEAR_2200 else 1)
        return seconds if 0 < seconds < _YEAR_2200 else None
    with suppress(ValueError):
        stamp = datetime.fromisoformat(text(value))
        return moment(stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp())
    with suppress(ValueError, OverflowError, OSError):
        return moment(datetime.strptime(text(value), _SPOKEN_DATE).timestamp())
    return None


def call(id: Any, tool: Any, arguments: Any) -> ToolCall:
    """Every wire wants a call's arguments as a JSON object, so free text is wrapped in one."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments, str) and isinstance(json.loads(arguments), dict):
            return ToolCall(name(id), text(tool), arguments)
    wrapped = arguments if isinstance(arguments, dict) else {"input": arguments} if arguments else {}
    return ToolCall(name(id), text(tool), spelt(wrapped))


def turn(role: Role, content: Any) -> ImportedTurn:
    """A message from content in OpenAI's or Anthropic's blocks. Tool results are left to `results`."""
    made, texts, thoughts = ImportedTurn(role), [], []
    for block in blocks(content):
        kind = word(block.get("type"))
        if kind in ("thinking", "reasoning"):
            thoughts.append(text(block.get("thinking") or block.get("text")))
        elif kind == "tool_use" and role == "assistant":
            made.calls.append(call(block.get("id"), block.get("name"), block.get("input")))
        elif kind in ("image", "image_url", "input_image"):
            _add_image(made, block)
        elif kind in ("file", "input_file", "document"):
            made.documents.append(_document(inner(block, "file") or block))
        elif kind != "tool_result":  # words are kept even in a kind of block that is new
            texts.append(text(block.get("text") or block.get("refusal")))
    made.text, made.thinking = joined(texts), joined(thoughts)
    return made


def results(content: Any) -> Iterator[ImportedTurn]:
    """The tool results among Anthropic's blocks."""
    for block in objects(content):
        if word(block.get("type")) == "tool_result":
            result = turn("tool", block.get("content"))
            result.call_id, result.tool = name(block.get("tool_use_id")), text(block.get("name"))
            result.failed = flag(block.get("is_error"))
            yield result


def is_picture(image: Image) -> bool:
    return image.media_type in _PICTURES and bool(_BASE64.fullmatch(image.data))


def _add_image(made: ImportedTurn, block: Record) -> None:
    source = inner(block, "source")
    url = text(block.get("image_url")) or text(inner(block, "image_url").get("url"))
    found = _DATA_URL.fullmatch(url)
    media_type, data = found.groups() if found else (text(source.get("media_type")), text(source.get("data")))
    if is_picture(image := Image("image", media_type, data)):
        made.images.append(image)
    else:
        made.documents.append(NO_IMAGE)


def _document(file: Record) -> Document:
    title = text(file.get("filename") or file.get("title")) or "file"
    source, found = inner(file, "source"), _DATA_URL.fullmatch(text(file.get("file_data")))
    if source.get("type") == "text":
        return Document(title, text(source.get("data")))
    with suppress(ValueError):
        if found and found[1].startswith("text/"):
            return Document(title, decode(base64.b64decode(found[2])))
    return missing_file(title)


def missing_file(title: str) -> Document:
    return Document(title, "[A file whose text the export does not hold.]")
