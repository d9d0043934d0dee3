"""What the scripted server is told to say, and how each wire says it."""

import base64
import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxchat.conversation.model import Usage
from tests.support.server_rules import signature


@dataclass
class Answer:
    text: str = ""
    thinking: str = ""
    calls: Sequence[tuple[str, dict | str]] = ()  # (name, arguments); a string goes as it is, broken or not
    finish: str | None = "stop"  # "stop", "length" or "refused" in the wire's words; None just stops
    usage: Usage | str | None = "counted"  # a Usage replaces the server's counts; None reports none
    status: int = 200
    # A message, or a whole body. With status 200 it comes inside the stream, after the text.
    error: str | dict | list | None = None
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0.0  # seconds before each chunk
    chunk_size: int = 16  # characters of text, or bytes of `raw`
    cut_after: int | None = None  # drop the connection after this many chunks
    hold: threading.Event | None = None  # wait for this…
    hold_after: int = 0  # …after this many chunks
    details: Sequence[dict] = ()  # OpenRouter's reasoning_details
    raw: bytes | None = None  # the whole body, as it is

    def pieces(self, text):
        return [text[at : at + self.chunk_size] for at in range(0, len(text), self.chunk_size)]

    def named_calls(self, number):
        """(id, name, arguments as JSON) for the calls in the answer to request `number`."""
        return [
            (f"call_{number}_{index}", name, given if isinstance(given, str) else json.dumps(given))
            for index, (name, given) in enumerate(self.calls)
        ]


def error_body(wire, error, status):
    if not isinstance(error, str):
        return error
    kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}
    kind = kinds.get(status, "invalid_request_error" if 400 <= status < 500 else "api_error")
    if wire == "ollama":
        return {"error": error}
    nested = {"error": {"message": error, "type": kind}}
    return nested if wire == "chat" else {"type": "error", **nested}


def overflow_message(wire, tokens, window):
    if wire == "anthropic":
        return f"prompt is too long: {tokens} tokens > {window} maximum"
    if wire == "ollama":
        return f"request ({tokens} tokens) exceeds the available context size ({window} tokens)"
    return (
        f"This model's maximum context length is {window} tokens. Your messages resulted in {tokens} tokens."
    )


def compacted(seen, answer, usage):
    """The answer's text as the service's own compaction."""
    counts = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
    if answer.raw is not None:
        return answer
    if seen.wire == "responses":  # It keeps the user's messages, and encrypts the rest.
        kept = [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
            for role, text in seen.messages
            if role == "user"
        ]
        sealed = {
            "type": "compaction",
            "id": "cmp_1",
            "encrypted_content": base64.b64encode(answer.text.encode()).decode(),
        }
        body = {"id": "resp_1", "object": "response.compaction", "output": [*kept, sealed], "usage": counts}
        return Answer(raw=json.dumps(body, indent=2).encode(), chunk_size=4096)
    block = {"type": "compaction", "content": answer.text or None, "signature": signature(answer.text)}
    nothing = {"input_tokens": 0, "output_tokens": 0}
    steps = {"iterations": [{"type": "compaction", **counts}]}
    events = (
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": nothing}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "compaction"}, "usage": nothing | steps},
        {"type": "message_stop"},
    )
    return Answer(raw=b"".join(_frame("anthropic", event) for event in events), chunk_size=4096)


def frames(wire, answer, usage, number):
    """(bytes, whether they are a chunk of the answer) for each event of a stream."""
    if answer.raw is not None:
        yield from ((piece, True) for piece in answer.pieces(answer.raw))
        return
    for event, part in _STREAMS[wire](answer, usage, number):
        if part == "end" and (answer.error or answer.finish is None):
            if answer.error:
                yield _frame(wire, error_body(wire, answer.error, 200)), False
            return
        yield _frame(wire, event), part == "chunk"


def _frame(wire, event):
    data = event if isinstance(event, str) else json.dumps(event)
    if wire == "ollama":
        return f"{data}\n".encode()
    name = "" if wire == "chat" else f"event: {event.get('type', 'error')}\n"
    return f"{name}data: {data}\n\n".encode()


def _known(**fields):
    return {name: value for name, value in fields.items() if value not in (None, {})}


def _chat(answer, usage, number):
    head = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}

    def chunk(finish=None, **delta):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant", content=""), "frame"
    yield from ((chunk(reasoning_details=[detail]), "frame") for detail in answer.details)
    yield from ((chunk(reasoning_content=piece), "chunk") for piece in answer.pieces(answer.thinking))
    yield from ((chunk(content=piece), "chunk") for piece in answer.pieces(answer.text))
    for index, (call_id, name, arguments) in enumerate(answer.named_calls(number)):
        opening = {"index": index, "id": call_id, "type": "function", "function": {"name": name}}
        yield chunk(tool_calls=[opening]), "frame"
        for piece in answer.pieces(arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}]), "chunk"
    words = {"stop": "tool_calls" if answer.calls else "stop", "refused": "content_filter"}
    yield chunk(words.get(answer.finish, answer.finish)), "end"
    if usage:
        counts = _known(
            prompt_tokens=usage.input_tokens,
            completion_tokens=usage.output_tokens,
            prompt_tokens_details=_cache_details(usage),
            completion_tokens_details=_known(reasoning_tokens=usage.reasoning_tokens),
            cost=usage.cost,
        )
        yield {**head, "choices": [], "usage": counts}, "end"
    yield "[DONE]", "end"


def _cache_details(usage):
    return _known(cached_tokens=usage.cached_tokens, cache_write_tokens=usage.cache_write_tokens)


def _responses(answer, usage, number):
    output = []

    def item(opening, kind, text, final):
        place = {"output_index": len(output), "item_id": opening["id"]}
        yield {"type": "response.output_item.added", **place, "item": opening}, "frame"
        for piece in answer.pieces(text):
            yield {"type": f"response.{kind}.delta", **place, "delta": piece}, "chunk"
        output.append(opening | final)
        yield {"type": "response.output_item.done", **place, "item": output[-1]}, "frame"

    yield {"type": "response.created", "response": {"id": f"resp_{number}", "output": []}}, "frame"
    if answer.thinking:
        summary = [{"type": "summary_text", "text": answer.thinking}]
        final = {"summary": summary, "encrypted_content": f"encrypted-{number}"}
        opening = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
        yield from item(opening, "reasoning_summary_text", answer.thinking, final)
    if answer.text:
        opening = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
        final = {"content": [{"type": "output_text", "text": answer.text, "annotations": []}]}
        yield from item(opening, "output_text", answer.text, final)
    for call_id, name, arguments in answer.named_calls(number):
        opening = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
        yield from item(opening, "function_call_arguments", arguments, {"arguments": arguments})
    reason = {"length": "max_output_tokens", "refused": "content_filter"}.get(answer.finish)
    status = "incomplete" if reason else "completed"
    response = {"id": f"resp_{number}", "status": status, "output": output}
    response["incomplete_details"] = reason and {"reason": reason}
    if usage:
        response["usage"] = _known(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            total_tokens=(usage.input_tokens or 0) + (usage.output_tokens or 0),
            input_tokens_details=_cache_details(usage),
            output_tokens_details=_known(reasoning_tokens=usage.reasoning_tokens),
            cost=usage.cost,
        )
    yield {"type": f"response.{status}", "response": response}, "end"


def _anthropic(answer, usage, number):
    usage = usage or Usage()
    cache = (usage.cached_tokens or 0) + (usage.cache_write_tokens or 0)
    counts = _known(
        input_tokens=usage.input_tokens and usage.input_tokens - cache,
        cache_read_input_tokens=usage.cached_tokens,
        cache_creation_input_tokens=usage.cache_write_tokens,
        cache_creation=_known(ephemeral_1h_input_tokens=usage.cache_write_1h_tokens),
    )
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": [], "usage": counts}
    yield {"type": "message_start", "message": message}, "frame"
    blocks = [({"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", answer.thinking)]
    blocks.append(({"type": "text", "text": ""}, "text_delta", "text", answer.text))
    blocks = [block for block in blocks if block[-1]]
    for call_id, name, arguments in answer.named_calls(number):
        opening = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        blocks.append((opening, "input_json_delta", "partial_json", arguments))
    for index, (opening, kind, key, text) in enumerate(blocks):
        growth = {"type": "content_block_delta", "index": index}
        yield {"type": "content_block_start", "index": index, "content_block": opening}, "frame"
        yield from (
            ({**growth, "delta": {"type": kind, key: piece}}, "chunk") for piece in answer.pieces(text)
        )
        if key == "thinking":
            yield {**growth, "delta": {"type": "signature_delta", "signature": f"signed-{number}"}}, "frame"
        yield {"type": "content_block_stop", "index": index}, "frame"
    words = {"stop": "tool_use" if answer.calls else "end_turn", "length": "max_tokens", "refused": "refusal"}
    stop = {"stop_reason": words.get(answer.finish, answer.finish)}
    details = _known(thinking_tokens=usage.reasoning_tokens)
    counts = _known(output_tokens=usage.output_tokens, output_tokens_details=details)
    yield {"type": "message_delta", "delta": stop, "usage": counts}, "end"
    yield {"type": "message_stop"}, "end"


def _ollama(answer, usage, number):
    def line(**message):
        return {
            "model": "scripted",
            "message": {"role": "assistant", "content": "", **message},
            "done": False,
        }

    yield from ((line(thinking=piece), "chunk") for piece in answer.pieces(answer.thinking))
    yield from ((line(content=piece), "chunk") for piece in answer.pieces(answer.text))
    for (call_id, name, _), (_, given) in zip(answer.named_calls(number), answer.calls, strict=True):
        yield line(tool_calls=[{"id": call_id, "function": {"name": name, "arguments": given}}]), "chunk"
    usage = usage or Usage()
    counts = _known(
        prompt_eval_count=usage.input_tokens,
        prompt_eval_cached_count=usage.cached_tokens,
        eval_count=usage.output_tokens,
    )
    yield {**line(), "done": True, "done_reason": answer.finish, **counts}, "end"


_STREAMS = {"chat": _chat, "responses": _responses, "anthropic": _anthropic, "ollama": _ollama}
