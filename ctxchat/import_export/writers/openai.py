"""Export as OpenAI messages: the branch's whole transcript as typed, with no addenda and no cuts."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from ctxchat.conversation.message import Message
from ctxchat.import_export.writers.json_text import array
from ctxchat.store.reader import Reader


def write(reader: Reader) -> Iterator[str]:
    yield '{"messages": '
    yield from array(_messages(reader))
    yield "}\n"


def _messages(reader: Reader) -> Iterator[dict[str, Any]]:
    if system := reader.state.setup.system:
        yield {"role": "system", "content": system}
    for message in reader.messages():
        row: dict[str, Any] = {"role": message.role, "content": _content(message)}
        if message.role == "tool":
            row["tool_call_id"] = message.call_id
        elif message.calls:
            row["content"] = message.text or None
            row["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in message.calls
            ]
        elif not row["content"]:  # a reply that failed before its first word
            continue
        yield row


def _content(message: Message) -> str | list[dict[str, Any]]:
    if message.role != "user" or not (message.documents or message.images):
        return message.text
    parts: list[dict[str, Any]] = [{"type": "text", "text": message.text}] if message.text else []
    for document in message.documents:
        data = "data:text/plain;base64," + b64encode(document.text.encode()).decode()
        parts.append({"type": "file", "file": {"filename": document.name, "file_data": data}})
    for image in message.images:
        url = f"data:{image.media_type};base64,{image.data}"
        parts.append({"type": "image_url", "image_url": {"url": url}})
    return parts
