"""A request as the scripted server saw it, read the same way on every wire."""

import json
from dataclasses import dataclass, field
from email.message import Message
from functools import cached_property


@dataclass
class Seen:
    path: str
    wire: str
    headers: Message  # looked up without regard to case
    body: bytes = field(repr=False)
    connection: int = 0  # the client's port, which is the same while a connection is reused
    time: float = 0.0  # when its head arrived, by time.perf_counter
    prompt_tokens: int = 0  # by the server's own count
    cached_tokens: int = 0

    @cached_property
    def json(self):
        return json.loads(self.body)

    @cached_property
    def _entries(self):
        """(role, text, the ids of its calls, the id of the call that it answers) for each message."""
        return list(_READERS[self.wire](self.json))

    @property
    def messages(self):
        """(role, text) pairs, of system, user, assistant or tool. A call reads as name(arguments)."""
        return [(role, text) for role, text, _, _ in self._entries]

    @property
    def text(self):
        return "\n\n".join(text for _, text in self.messages)

    @property
    def last(self):
        return self.messages[-1][1]

    @property
    def compacts(self):
        """Whether it asks for the service's own compaction."""
        return self.path.endswith("/compact") or "compaction" in self.json

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool.get("function", tool)["name"] for tool in self.json.get("tools", [])]

    def unpaired(self):
        """The id of a call with no result straight after it, or of a result with no call, or None."""
        waiting, previous = [], ""
        for role, _, calls, answers in self._entries:
            if role == "tool":
                if answers not in waiting:
                    return answers or "(no id)"
                waiting.remove(answers)
            elif waiting and not role == previous == "assistant":
                break
            waiting += calls
            previous = role
        return waiting[0] if waiting else None


def _text(content):
    if isinstance(content, list):
        summaries = [part["content"] for part in content if part.get("type") == "compaction"]
        return "\n\n".join([*summaries, *(part["text"] for part in content if "text" in part)])
    return content or ""


def _with_calls(text, calls):
    """`calls` are (name, arguments)."""
    lines = [f"{name}({given if isinstance(given, str) else json.dumps(given)})" for name, given in calls]
    return "\n".join([text, *lines] if text else lines)


def _chat(body):
    for message in body["messages"]:
        calls = message.get("tool_calls") or []
        named = [(call["function"]["name"], call["function"]["arguments"]) for call in calls]
        text = _with_calls(_text(message.get("content")), named)
        yield message["role"], text, [call.get("id") for call in calls], message.get("tool_call_id")


def _responses(body):
    if body.get("instructions"):
        yield "system", body["instructions"], [], None
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "message":
            yield item["role"], _text(item["content"]), [], None
        elif kind == "function_call":
            yield "assistant", _with_calls("", [(item["name"], item["arguments"])]), [item["call_id"]], None
        elif kind == "function_call_output":
            yield "tool", _text(item["output"]), [], item["call_id"]


def _anthropic(body):
    if body.get("system"):
        yield "system", _text(body["system"]), [], None
    for message in body["messages"]:
        content = message["content"]
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
        while parts and parts[0]["type"] == "tool_result":
            result = parts.pop(0)
            yield "tool", _text(result.get("content")), [], result["tool_use_id"]
        calls = [part for part in parts if part["type"] == "tool_use"]
        if parts:
            text = _with_calls(_text(parts), [(call["name"], call["input"]) for call in calls])
            yield message["role"], text, [call["id"] for call in calls], None


_READERS = {"chat": _chat, "responses": _responses, "anthropic": _anthropic, "ollama": _chat}
