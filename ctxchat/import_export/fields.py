"""Values out of other tools' records. One of the wrong type reads as empty, so no shape stops a reader."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from ctxchat.conversation.message import Document, Image, Role, ToolCall
from ctxchat.import_export.steps import ImportedTurn
from ctxchat.json_values import Json, array, as_text, dig, is_array, mapping, mappings, string
from ctxchat.text import decode

_DATA_URL = re.compile(r"data:([\w/+.-]+)(?:;[\w=-]+)*?;base64,(.*)")
_BASE64 = re.compile(r"[A-Za-z0-9+/]++={0,2}")
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_SPOKEN_DATE = "%B %d, %Y %I:%M%p"
_YEAR_2200 = 7.3e9
NO_IMAGE = Document("image", "[An image, which the export does not hold.]")


def name(value: Any) -> str:
    """An id or a model's name, which some files give as a number."""
    return str(value) if type(value) is int else string(value)


def word(value: Any) -> str:
    """A role or a type."""
    return string(value).strip().lower()


def flag(value: Any) -> bool:
    return value is True or word(value) == "true"


def blocks(content: Any) -> list[Json]:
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


def moment(value: Any) -> float | None:
    """Seconds since 1970, from seconds, milliseconds, ISO 8601 or "April 26, 2024 6:06am"."""
    if not value:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        seconds = float(value) / (1000 if float(value) > _YEAR_2200 else 1)
        return seconds if 0 < seconds < _YEAR_2200 else None
    with suppress(ValueError):
        stamp = datetime.fromisoformat(string(value))
        return moment(stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp())
    with suppress(ValueError, OverflowError, OSError):
        return moment(datetime.strptime(string(value), _SPOKEN_DATE).timestamp())
    return None


def call(id: Any, tool: Any, arguments: Any) -> ToolCall:
    """Every wire wants a call's arguments as a JSON object, so free text is wrapped in one."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments, str) and isinstance(json.loads(arguments), dict):
            return ToolCall(name(id), string(tool), arguments)
    wrapped = arguments if isinstance(arguments, dict) else {"input": arguments} if arguments else {}
    return ToolCall(name(id), string(tool), as_text(wrapped))


def turn(role: Role, content: Any) -> ImportedTurn:
    """A message from content in OpenAI's or Anthropic's blocks. Tool results are left to `results`."""
    made, texts, thoughts = ImportedTurn(role), [], []
    for block in blocks(content):
        kind = word(block.get("type"))
        if kind in ("thinking", "reasoning"):
            thoughts.append(string(block.get("thinking") or block.get("text")))
        elif kind == "tool_use" and role == "assistant":
            made.calls.append(call(block.get("id"), block.get("name"), block.get("input")))
        elif kind in ("image", "image_url", "input_image"):
            _add_image(made, block)
        elif kind in ("file", "input_file", "document"):
            made.documents.append(_document(mapping(block, "file") or block))
        elif kind != "tool_result":  # words are kept even in a kind of block that is new
            texts.append(string(block.get("text") or block.get("refusal")))
    made.text, made.thinking = joined(texts), joined(thoughts)
    return made


def results(content: Any) -> Iterator[ImportedTurn]:
    """The tool results among Anthropic's blocks."""
    for block in mappings(content):
        if word(block.get("type")) == "tool_result":
            result = turn("tool", block.get("content"))
            result.call_id, result.tool = name(block.get("tool_use_id")), string(block.get("name"))
            result.failed = flag(block.get("is_error"))
            yield result


def is_picture(image: Image) -> bool:
    return image.media_type in _PICTURES and bool(_BASE64.fullmatch(image.data))


def _add_image(made: ImportedTurn, block: Json) -> None:
    source = mapping(block, "source")
    url = string(block.get("image_url")) or string(dig(block, "image_url", "url"))
    found = _DATA_URL.fullmatch(url)
    media_type, data = (
        found.groups() if found else (string(source.get("media_type")), string(source.get("data")))
    )
    if is_picture(image := Image("image", media_type, data)):
        made.images.append(image)
    else:
        made.documents.append(NO_IMAGE)


def _document(file: Json) -> Document:
    title = string(file.get("filename") or file.get("title")) or "file"
    source, found = mapping(file, "source"), _DATA_URL.fullmatch(string(file.get("file_data")))
    if source.get("type") == "text":
        return Document(title, string(source.get("data")))
    with suppress(ValueError):
        if found and found[1].startswith("text/"):
            return Document(title, decode(base64.b64decode(found[2])))
    return missing_file(title)


def missing_file(title: str) -> Document:
    return Document(title, "[A file whose text the export does not hold.]")
