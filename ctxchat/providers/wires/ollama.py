"""Ollama's own wire, the one on which it can be told not to cut a prompt silently."""

import re

from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.json_values import Json, count, mapping, mappings, parsed, string
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.reply import OpenCall
from ctxchat.providers.wires.reader import WireReader, arguments_of
from ctxchat.providers.wires.turns import WireTurn, function, system_text, turns
from ctxchat.providers.wires.wire import Options, Wire, present

_ID = re.compile(r".+")


def body(profile: ModelProfile, endpoint: Endpoint, working_set: WorkingSet, options: Options) -> Json:
    fields: Json = {"model": endpoint.model, "stream": True, "truncate": False, "shift": False}
    # A different num_ctx reloads the model, so it never follows the size of the prompt.
    fields["options"] = present(
        num_ctx=profile.window, num_predict=options.cap(profile, endpoint), temperature=options.temperature
    )
    if effort := options.effort(endpoint):
        fields["think"] = False if effort == "none" else True if options.think == "on" else effort
    if working_set.tools:
        fields["tools"] = [{"type": "function", "function": function(tool)} for tool in working_set.tools]
    system = system_text(working_set)
    messages: list[Json] = [{"role": "system", "content": system}] if system else []
    return fields | {"messages": messages + [_message(turn) for turn in turns(working_set, endpoint, _ID)]}


def _message(turn: WireTurn) -> Json:
    message: Json = {"role": turn.role, "content": turn.text}
    if turn.role == "tool":
        message |= {"tool_name": turn.blocks[0].tool, "tool_call_id": turn.blocks[0].call_id}
    if images := turn.images:
        message["images"] = [image.data for image in images]
    if turn.role == "assistant" and (thinking := turn.thinking):
        message["thinking"] = thinking
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": parsed(call.arguments)}}
            for call in turn.calls
        ]
    return message


class OllamaReader(WireReader):
    def read(self, event: Json) -> None:
        reply, message = self.reply, mapping(event, "message")
        reply.add_thinking(string(message.get("thinking")))
        reply.add_text(string(message.get("content")))
        for call in mappings(message.get("tool_calls")):
            named = mapping(call, "function")
            arguments = arguments_of(named)
            reply.open_calls.append(OpenCall(string(call.get("id")), string(named.get("name")), [arguments]))
        if event.get("done") is True:
            reply.finish, self.done = string(event.get("done_reason")) or "stop", True
            prompt, cached = event.get("prompt_eval_count"), event.get("prompt_eval_cached_count")
            self.report(count(prompt), count(cached), None, count(event.get("eval_count")))


WIRE = Wire("/api/chat", body, OllamaReader)
