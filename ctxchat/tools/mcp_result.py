"""An MCP tool's result as the text and images that a model can be given."""

import base64
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ctxchat.conversation.message import Image
from ctxchat.errors import CtxchatError
from ctxchat.json_values import parsed
from ctxchat.text import decode, storable
from ctxchat.tools.images import read_image

if TYPE_CHECKING:
    from mcp import types

RESULT_LIMIT = 10 * 2**20  # characters of text and base64
RESULT_IMAGES = 20


@dataclass(frozen=True)
class Result:
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    fault: bool = False  # the server failed to answer, which the user is told as well as the model


def to_result(answer: "types.CallToolResult", tool: str) -> Result:
    parts = [_part(block, tool) for block in answer.content]
    texts = [part for part in parts if isinstance(part, str)]
    images = [part for part in parts if isinstance(part, Image)]
    if answer.structured_content is not None and not _repeats(texts, answer.structured_content):
        texts = [*filter(None, texts), json.dumps(answer.structured_content, ensure_ascii=False)]
    if len(images) > RESULT_IMAGES:
        texts.append(f"[Only the first {RESULT_IMAGES} of {len(images):,} images are kept.]")
        images = images[:RESULT_IMAGES]
    size = sum(map(len, texts)) + sum(len(image.data) for image in images)
    if size > RESULT_LIMIT:
        limit = f"{size / 2**20:.1f} MB, over the limit of {RESULT_LIMIT / 2**20:g} MB"
        return Result(f"The result of {tool} is {limit}. Ask for less at a time.", is_error=True)
    # Some services refuse an empty result.
    text = "\n".join(texts) or ("[An image.]" if images else "[No output.]")
    return Result(storable(text), bool(answer.is_error), tuple(images))


def _repeats(texts: list[str], structure: object) -> bool:
    """Whether the texts hold all of the structured data. Most servers send the same in both forms."""
    values = [structure]
    if isinstance(structure, dict) and list(structure) == ["result"]:  # The SDKs wrap what is no object.
        values.append(structure["result"])
    read = [parsed(text) for text in texts]
    mixed = [text if value is None else value for text, value in zip(texts, read, strict=True)]
    forms = [*texts, *read, texts, read, mixed, "\n".join(texts)]
    return any(texts) and any(value is not None and value in forms for value in values)


def _part(block: "types.ContentBlock", tool: str) -> str | Image:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return " ".join(filter(None, [f"[{block.name}]({block.uri})", block.description]))
    if block.type == "image":
        return _binary(block.data, block.mime_type, tool)
    if block.type == "audio":
        return f"[Audio ({block.mime_type}) is left out.]"
    resource = block.resource
    if hasattr(resource, "text"):
        return f"[{resource.uri}]\n{resource.text}"
    return _binary(resource.blob, resource.mime_type or "binary", str(resource.uri))


def _binary(encoded: str, media_type: str, name: str) -> str | Image:
    try:
        data = base64.b64decode(encoded)
        if image := read_image(name, data):
            return image
    except (ValueError, CtxchatError):
        return f"[Damaged data ({media_type}) from {name} is left out.]"
    if media_type.startswith("text/"):
        return f"[{name}]\n{decode(data)}"
    return f"[{len(data):,} bytes of {media_type} from {name} are left out.]"
