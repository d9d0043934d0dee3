"""OpenAI's Chat Completions wire, which most other services copy with differences."""

import re
from collections.abc import Iterator
from itertools import islice

from ctxchat.conversation.message import ToolCall
from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.json_values import Json, amount, count, dig, mapping, mappings, parsed, sendable, string
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.reply import OpenCall, ReplyBuilder
from ctxchat.providers.wires.reader import WireReader, arguments_of
from ctxchat.providers.wires.turns import WireTurn, data_url, function, opaque, system_text, turns
from ctxchat.providers.wires.wire import Options, Wire, present

_ID = re.compile(r"[!-~]{1,40}")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
# A server of no known dialect that streams this field may demand it back in a chat with tools.
ECHO = {"echo": "reasoning_content"}


def body(profile: ModelProfile, endpoint: Endpoint, working_set: WorkingSet, options: Options) -> Json:
    dialect = endpoint.dialect
    fields: Json = {"model": endpoint.model, "stream": True}
    if dialect.ask_for_usage:
        fields["stream_options"] = {"include_usage": True}
    fields |= present(**{dialect.cap_field: options.cap(profile, endpoint)}, temperature=options.temperature)
    fields |= _thinking(endpoint, options)
    if dialect.cache_key_field and options.cache_key:
        fields[dialect.cache_key_field] = options.cache_key
    if dialect.marks_claude and "anthropic/" in endpoint.model:
        fields["cache_control"] = {"type": "ephemeral"}
    if dialect.compresses:
        fields["plugins"] = [{"id": "context-compression", "enabled": False}]
    if working_set.tools:
        fields["tools"] = [{"type": "function", "function": function(tool)} for tool in working_set.tools]
    messages = _messages(endpoint, working_set)
    return fields | {"messages": list(_bridged(messages)) if endpoint.strict_roles else messages}


def _bridged(messages: list[Json]) -> Iterator[Json]:
    """With an assistant message wherever a user's would follow a tool's. An empty one is refused too."""
    previous = ""
    for message in messages:
        if (previous, message["role"]) == ("tool", "user"):
            yield {"role": "assistant", "content": "OK."}
        previous = message["role"]
        yield message


def _thinking(endpoint: Endpoint, options: Options) -> Json:
    if not (effort := options.effort(endpoint)):
        return {}
    on = options.think != "off"
    level = {} if options.think in ("on", "off") else {"reasoning_effort": effort}
    match endpoint.dialect.think_switch:
        case "deepseek":
            return {"thinking": {"type": "enabled" if on else "disabled"}, **level}
        case "template":
            return {"chat_template_kwargs": {"enable_thinking": on}, **level}
        case "openrouter":
            return {"reasoning": {"effort": effort}}
        case "gemini" if options.think == "on":  # it takes this or an effort, not both
            return {"extra_body": {"google": {"thinking_config": {"include_thoughts": True}}}}
        case _:
            return {"reasoning_effort": effort}


def _messages(endpoint: Endpoint, working_set: WorkingSet) -> list[Json]:
    system, with_tools = system_text(working_set), bool(working_set.tools)
    if system and not endpoint.dialect.system_role:
        system, working_set = "", WorkingSet((Block("system", "user", system), *working_set.blocks))
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    # A tool message holds only text, so its images wait for the user message after the last result.
    pictures: list[Block] = []
    for turn in turns(working_set, endpoint, _SHORT_ID if endpoint.dialect.short_call_ids else _ID):
        if turn.role == "tool":
            result = turn.blocks[0]
            messages.append({"role": "tool", "tool_call_id": result.call_id, "content": result.text})
            if result.images:
                pictures.append(Block("attachment", "user", images=result.images))
            continue
        if turn.role == "user":
            messages.append(_user(WireTurn("user", pictures + turn.blocks) if pictures else turn))
        else:
            if pictures:
                messages.append(_user(WireTurn("user", pictures)))
            messages.append(_assistant(endpoint, turn, with_tools))
        pictures = []
    return [*messages, _user(WireTurn("user", pictures))] if pictures else messages


def _user(turn: WireTurn) -> Json:
    if not turn.images:
        return {"role": "user", "content": turn.text}
    parts: list[Json] = []
    for block in turn.blocks:
        parts += [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in block.images]
        parts += [{"type": "text", "text": block.text}] if block.text else []
    return {"role": "user", "content": parts}


def _assistant(endpoint: Endpoint, turn: WireTurn, with_tools: bool) -> Json:
    dialect = endpoint.dialect
    message: Json = {"role": "assistant", "content": turn.text or None}
    items = opaque(turn.blocks[-1])
    if details := [item for item in items if string(item.get("type")).startswith("reasoning.")]:
        message["reasoning_details"] = details
    elif dialect.reasoning_required:
        if with_tools or turn.calls:
            message[dialect.reasoning_field] = turn.thinking or " "
    elif dialect.reasoning_field:
        if thinking := turn.thinking:
            message[dialect.reasoning_field] = thinking
    elif ECHO in items:
        message["reasoning_content"] = turn.thinking
    if turn.calls:
        calls = message["tool_calls"] = [_call(endpoint, call) for call in turn.calls]
        if dialect.call_signature and "extra_content" not in calls[0]:
            calls[0]["extra_content"] = {"google": {"thought_signature": dialect.call_signature}}
    return message


def _call(endpoint: Endpoint, call: ToolCall) -> Json:
    extra = mapping(mapping(parsed(call.extra)).get(endpoint.name)) if call.extra else {}
    named = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": named, **extra}


class ChatReader(WireReader):
    def __init__(self, endpoint: Endpoint, reply: ReplyBuilder, with_tools: bool) -> None:
        super().__init__(endpoint, reply, with_tools)
        self._indexed: dict[int, OpenCall] = {}
        self._detail: Json = {}
        self._in_thought = False

    def read(self, event: Json) -> None:
        for choice in islice(mappings(event.get("choices")), 1):
            whole = "delta" not in choice and "message" in choice
            self._delta(mapping(choice.get("message" if whole else "delta")), whole)
            self.finish(string(choice.get("finish_reason")))
            self.done |= whole
            if choice.get("error"):
                self.fail(choice)
        usage = mapping(event, "usage") or mapping(event, "x_groq", "usage")
        timings = mapping(event, "timings")
        if usage or (timings and self.reply.usage.input_tokens is None):
            self._usage(usage, timings)

    def _delta(self, delta: Json, whole: bool) -> None:
        reply = self.reply
        details = list(mappings(delta.get("reasoning_details")))
        # OpenRouter gives the same words in two places.
        reply.add_thinking(
            string(delta.get("reasoning_content"))
            or string(delta.get("reasoning"))
            or "".join(string(item.get("text") or item.get("summary")) for item in details)
        )
        echo = self.with_tools and not self.endpoint.dialect.reasoning_field
        if echo and delta.get("reasoning_content") and not reply.items:
            reply.items.append(ECHO)
        for detail in filter(sendable, details):
            self._add_detail(detail)
        self._content(delta)
        if refusal := string(delta.get("refusal")):
            self.refused = True
            reply.add_text(refusal)
        for piece in mappings(delta.get("tool_calls")):
            self._add_call(piece, whole)

    def _content(self, delta: Json) -> None:
        content = delta.get("content")
        for part in mappings(content):  # Mistral
            for thought in mappings(part.get("thinking")):
                self.reply.add_thinking(string(thought.get("text")))
            self.reply.add_text(string(part.get("text")))
        if not (text := string(content)):
            return
        if mapping(delta, "extra_content", "google").get("thought"):
            self._in_thought = True
            thought_text, _, text = text.removeprefix("<thought>").partition("</thought>")
            self.reply.add_thinking(thought_text)
        elif self._in_thought:
            self._in_thought = False
            text = text.removeprefix("</thought>")
        self.reply.add_text(text)

    def _add_detail(self, piece: Json) -> None:
        """Join the pieces of one of OpenRouter's reasoning items, and keep it once it is signed."""
        detail = self._detail
        same = all(detail.get(key) == piece.get(key) for key in ("type", "index"))
        if not same or detail.get("signature") or "data" in piece:
            detail = self._detail = {}
        for key, value in piece.items():
            if key in ("text", "summary"):
                # Taking the string out lets Python grow it in place.
                joined = string(detail.pop(key, ""))
                joined += string(value)
                detail[key] = joined
            elif value or key not in detail:
                detail[key] = value
        items = self.reply.items
        complete = detail.get("signature") or detail.get("data") or "summary" in detail
        if complete and not (items and items[-1] is detail):
            items.append(detail)

    def _add_call(self, piece: Json, whole: bool) -> None:
        named = mapping(piece, "function")
        index, call_id, name = count(piece.get("index")), string(piece.get("id")), string(named.get("name"))
        calls = self.reply.open_calls
        if index is None:
            call = calls[-1] if calls else None
            fresh = call is None or (call_id != call.id if call_id else bool(name))
        else:
            call = self._indexed.get(index)
            # Some servers give every call the index 0.
            fresh = call is None or bool(name and call_id and call.id and call_id != call.id)
        if call is None or fresh or whole:
            calls.append(call := OpenCall())
        if index is not None:
            self._indexed[index] = call
        call.id, call.name = call.id or call_id, call.name or name
        self.reply.add_arguments(call, arguments_of(named))
        for key, value in piece.items():
            if key not in ("index", "id", "type", "function") and value and sendable(value):
                call.extra.setdefault(self.endpoint.name, {})[key] = value

    def _usage(self, usage: Json, timings: Json) -> None:
        details = mapping(usage, "prompt_tokens_details")
        prompt, total = count(usage.get("prompt_tokens")), count(usage.get("total_tokens"))
        output = count(usage.get("completion_tokens"), timings.get("predicted_n"))
        fresh, reused = count(timings.get("prompt_n")), count(timings.get("cache_n"))
        if prompt is None and fresh is not None and reused is not None:
            prompt = fresh + reused
        if prompt is not None and total is not None and total > prompt:
            output = max(output or 0, total - prompt)  # Gemini leaves thinking out of the completion
        cost = amount(usage.get("cost"))
        if cost is not None and usage.get("is_byok"):
            cost += amount(dig(usage, "cost_details", "upstream_inference_cost")) or 0
        self.report(
            prompt,
            count(
                details.get("cached_tokens"),
                usage.get("prompt_cache_hit_tokens"),
                usage.get("cached_tokens"),
                reused,
            ),
            count(details.get("cache_write_tokens"), details.get("created_cache_tokens")),
            output,
            count(dig(usage, "completion_tokens_details", "reasoning_tokens")),
            cost=cost,
        )


WIRE = Wire("/chat/completions", body, ChatReader)
