"""Request bodies: their shape by the vendors' own types, their stability, and each service's demands."""

import json
from dataclasses import replace

import pytest

from ctxchat.conversation.message import Image, Reasoning, ToolCall, ToolSpec
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.providers.endpoint import DIALECTS
from ctxchat.providers.model import Options
from ctxchat.providers.wires import WIRES
from ctxchat.settings.table import THINKING
from tests.support.server import ScriptedServer
from tests.support.server_answers import Answer, frames
from tests.support.server_client import ask, block_of, model_for, read, result, said, user
from tests.support.vendor_types import fits

PICTURE = Image("a.png", "image/png", "aGk=")
TOOLS = Block("tools", "system", tools=(ToolSpec("look", "Looks.", '{"required":[]}'),))
SYSTEM = (Block("system", "system", "Be brief."), Block("project", "system", "Use tabs."))
CALL = ToolCall("call_1", "look", "{}")
VENDORS = [("chat", "openai"), ("responses", "openai"), ("anthropic", "anthropic")]


def encoded(model, *blocks, **options):
    return model.encode(WorkingSet(blocks or (user("Hi"),)), Options(**options)).body


def sent(model, *blocks, **options):
    return json.loads(encoded(model, *blocks, **options))


def heard(wire, events, dialect="generic"):
    reply, error = read(wire, [f"data: {json.dumps(event)}\n\n".encode() for event in events], dialect)
    assert error is None
    return block_of(reply)


def requests(wire):
    """The blocks of each request in a chat with everything in it."""
    answer = Answer("Looking", "Hmm", [("look", {"at": "é"}), ("look", {})])
    reply = block_of(read(wire, [data for data, _ in frames(wire, answer, None, 1)])[0])
    first, second = reply.calls
    blocks = (TOOLS, *SYSTEM, user("Hi é"), user("See this", images=(PICTURE,)))
    yield blocks
    yield (blocks := (*blocks, reply, result(first, images=(PICTURE,)), result(second, "no", is_error=True)))
    yield (blocks := (*blocks, said("A cat", phase="final_answer"), said("Yes"), user("Thanks")))
    yield (*blocks, said(calls=(CALL,)), result(CALL, ""), user("Rule 1"))


def vendor_type(wire):
    if wire == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming as Params
    elif wire == "chat":
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Params
    else:
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Params
    return Params


@pytest.mark.parametrize(("wire", "dialect"), VENDORS)
def test_bodies_have_the_vendors_own_types(wire, dialect):
    shape = vendor_type(wire)
    # Anthropic's SDK describes only its newest version, which has no temperature.
    options = {"reply_tokens": 50, "cache_key": "k", "temperature": None if wire == "anthropic" else 0.5}
    for name in ("claude-haiku-4-5", "claude-opus-5"):
        model = model_for(wire, dialect, name=name)
        for think in THINKING:
            for blocks in requests(wire):
                body = sent(model, *blocks, think=think, **options)
                assert fits(body, shape), body
    turns = list(body)[-1]
    assert not fits(body | {"unknown": 1}, shape)
    assert not fits(body | {turns: [body[turns][0] | {"unknown": 1}]}, shape)


@pytest.mark.parametrize(
    ("wire", "dialect"), [*VENDORS[1:], ("ollama", "ollama"), *(("chat", dialect) for dialect in DIALECTS)]
)
def test_each_request_extends_the_bytes_of_the_last(wire, dialect):
    marker, before = b',"cache_control":{"type":"ephemeral"}', b""
    for blocks in requests(wire):
        body = encoded(model_for(wire, dialect), *blocks, cache_key="k").replace(marker, b"")
        assert body.startswith(before)
        assert "Hi é".encode() in body
        before = body.removesuffix(b"]}")


def test_an_unknown_server_gets_only_common_fields_and_alternating_turns():
    cancelled = said(" ", reasoning=Reasoning("m", "Hmm"))
    blocks = (*SYSTEM, user("a"), cancelled, user("b\ud800"), said("c"), said("d"), user("e"))
    assert sent(model_for(), *blocks, cache_key="k") == {
        "model": "scripted",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [
            {"role": "system", "content": "Be brief.\n\nUse tabs."},
            {"role": "user", "content": "a\n\nb\ufffd"},
            {"role": "assistant", "content": "c\n\nd"},
            {"role": "user", "content": "e"},
        ],
    }


def test_a_cache_key_goes_only_where_it_is_taken():
    takers = {
        name: field
        for name in DIALECTS
        for field, value in sent(model_for("chat", name), cache_key="k").items()
        if value == "k"
    }
    assert takers == {"openai": "prompt_cache_key", "openrouter": "session_id"}


def test_openrouter_may_not_cut_the_middle_and_caches_claude():
    body = sent(model_for("chat", "openrouter", name="anthropic/claude-sonnet-5"))
    assert body["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert body["cache_control"] == {"type": "ephemeral"}
    assert "cache_control" not in sent(model_for("chat", "openrouter", name="qwen/qwen3"))


def test_ollama_may_not_truncate():
    body = sent(model_for("ollama", "ollama"), user("a", images=(PICTURE,)), temperature=0.0)
    assert (body["truncate"], body["shift"]) == (False, False)
    assert body["options"] == {"num_ctx": 8192, "temperature": 0.0}
    assert body["messages"][0]["images"] == ["aGk="]


def test_a_reply_is_capped_only_on_request_or_for_a_tiny_model():
    assert sent(model_for(tiny=True))["max_tokens"] == 1024
    assert sent(model_for("chat", "openai"), reply_tokens=9)["max_completion_tokens"] == 9
    assert "max_output_tokens" not in sent(model_for("responses", "openai"))


def test_anthropic_markers_close_the_head_and_the_last_two_requests():
    blocks = (TOOLS, *SYSTEM, user("a"), said("b"), user("c"), user("d"), said("e"), user("f"), user("g"))
    body = sent(model_for("anthropic", "anthropic"), *blocks)
    parts = body["tools"] + body["system"] + [part for turn in body["messages"] for part in turn["content"]]
    assert [part["text"] for part in parts if "cache_control" in part] == ["Be brief.\n\nUse tabs.", "d", "g"]


@pytest.mark.parametrize(
    ("name", "known", "think", "kind"),
    [
        ("claude-sonnet-4-20250514", None, "on", "enabled"),
        ("claude-3-7-sonnet-latest", None, "high", "enabled"),
        ("claude-opus-4-6", None, "on", "adaptive"),
        ("claude-fable-5-1", None, "max", "adaptive"),
        ("new", ("adaptive",), "low", "adaptive"),
        ("new", ("adaptive",), "off", None),
        ("claude-opus-5", None, "off", "disabled"),
    ],
)
def test_anthropic_is_asked_to_think_in_a_way_that_the_model_takes(name, known, think, kind):
    model = model_for("anthropic", "anthropic", name=name, thinking_types=known, max_output=8192)
    body = sent(model, think=think, reply_tokens=100)
    thinking = body.get("thinking", {})
    assert thinking.get("type") == kind
    assert thinking.get("budget_tokens", 0) < body["max_tokens"] <= 8192
    assert thinking == sent(model, think=think).get("thinking", {})


@pytest.mark.parametrize(
    ("wire", "dialect", "think", "fields"),
    [
        ("chat", "deepseek", "off", {"thinking": {"type": "disabled"}}),
        ("chat", "deepseek", "medium", {"thinking": {"type": "enabled"}, "reasoning_effort": "high"}),
        ("chat", "openrouter", "low", {"reasoning": {"effort": "low"}}),
        ("chat", "llamacpp", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("chat", "groq", "max", {"reasoning_effort": "high"}),
        ("ollama", "ollama", "off", {"think": False}),
        ("ollama", "ollama", "minimal", {"think": "low"}),
    ],
)
def test_thinking_is_switched_in_each_services_words(wire, dialect, think, fields):
    model = model_for(wire, dialect)
    assert sent(model, think=think) == sent(model) | fields


def test_deepseek_gets_reasoning_on_every_reply_when_there_are_tools():
    blocks = (user("a"), said("b"), user("c"), said("d", reasoning=Reasoning("m", "Hmm")), user("e"))
    model = model_for("chat", "deepseek")
    assert [turn["reasoning_content"] for turn in sent(model, TOOLS, *blocks)["messages"][1::2]] == [
        " ",
        "Hmm",
    ]
    assert b"reasoning" not in encoded(model, *blocks)


@pytest.mark.parametrize(
    ("field", "with_tools", "back"),
    [("reasoning_content", True, True), ("reasoning_content", False, False), ("reasoning", True, False)],
)
async def test_an_unknown_server_gets_back_its_reasoning_content_beside_tools(field, with_tools, back):
    event = {"choices": [{"delta": {field: "Hmm", "content": "b"}, "finish_reason": "stop"}]}
    opening = (TOOLS, user("a")) if with_tools else (user("a"),)
    with ScriptedServer(Answer(raw=f"data: {json.dumps(event)}\n\n".encode()), count=len) as server:
        reply, _ = await ask(model_for(url=server.url), *opening)
    message = sent(model_for(), *opening, block_of(reply), user("c"))["messages"][1]
    assert (message.get(field), bool(reply.opaque)) == ("Hmm" if back else None, back)


def test_a_gemini_signature_goes_back_to_its_own_model_alone():
    extra = {"google": {"thought_signature": "SIG"}}
    delta = {"tool_calls": [{"id": "c", "function": {"name": "look"}, "extra_content": extra}]}
    reply = heard("chat", [{"choices": [{"delta": delta, "finish_reason": "stop"}]}], "gemini")
    blocks = (user("a"), reply, result(reply.calls[0]))
    assert (
        sent(model_for("chat", "gemini"), *blocks)["messages"][1]["tool_calls"][0]["extra_content"] == extra
    )
    assert b"skip_thought_signature_validator" in encoded(model_for("chat", "gemini", name="other"), *blocks)
    assert b"extra_content" not in encoded(model_for("chat", "openai"), *blocks)


def test_interleaved_thinking_goes_back_in_its_place():
    content = [
        {"type": "thinking", "thinking": "", "signature": "one"},
        {"type": "text", "text": "First"},
        {"type": "tool_use", "id": "a", "name": "look", "input": {}},
        {"type": "redacted_thinking", "data": "two"},
        {"type": "text", "text": "Second"},
        {"type": "tool_use", "id": "b", "name": "look", "input": {"x": 1}},
    ]
    reply = heard("anthropic", [{"type": "message", "content": content}])
    blocks = (user("a"), reply, *map(result, reply.calls))
    assert sent(model_for("anthropic"), *blocks)["messages"][1]["content"] == content
    assert not any(b'"one"' in encoded(model_for(wire), *blocks) for wire in WIRES if wire != "anthropic")


def test_responses_items_keep_their_ids_only_beside_their_reasoning():
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"},
        {"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Looking"}]},
        {"type": "function_call", "id": "fc_1", "call_id": "c", "name": "look", "arguments": "{}"},
        {"type": "reasoning", "id": "rs_nothing_follows", "summary": [], "encrypted_content": "y"},
    ]
    reply = heard("responses", [{"output": output}])
    for block, ids in ((reply, ["rs_1", "msg_1", "fc_1"]), (replace(reply, reasoning=None), [None, None])):
        items = sent(model_for("responses"), user("a"), block, result(reply.calls[0]))["input"][1:-1]
        assert [item.get("id") for item in items] == ids
        assert items[-2]["phase"] == "commentary"


def test_calls_from_another_service_are_made_acceptable():
    calls = [ToolCall("functions.look:0", "a.b", '{"cut": '), ToolCall("0", "look", "[NaN]"), CALL, CALL]
    blocks = [user("a"), *(block for call in calls for block in (said(calls=(call,)), result(call)))]
    turns = sent(model_for("anthropic"), *blocks)["messages"]
    uses, results = ([turn["content"][0] for turn in turns[start::2]] for start in (1, 2))
    assert [use["id"] for use in uses] == [part["tool_use_id"] for part in results]
    assert len({use["id"] for use in uses if ":" not in use["id"]}) == 4
    assert [(use["name"], use["input"]) for use in uses[:2]] == [("a_b", {}), ("look", {})]
    ids = [turn["tool_call_id"] for turn in sent(model_for("chat", "mistral"), *blocks)["messages"][2::2]]
    assert [len(found) for found in set(ids) if found.isalnum()] == [9] * 4


@pytest.mark.parametrize(
    ("wire", "base", "url"),
    [
        ("chat", "http://h/v1/", "http://h/v1/chat/completions"),
        ("chat", "http://me:secret@h/v1/chat/completions?v=1", "http://h/v1/chat/completions?v=***"),
        ("anthropic", "https://h/v1", "https://h/v1/messages"),
        ("ollama", "http://h:1", "http://h:1/api/chat"),
    ],
)
def test_a_request_has_the_right_address_and_no_secret(wire, base, url):
    request = model_for(wire, url=base, key="secret").encode(WorkingSet((user("a"),)), Options())
    assert request.url == url
    assert "secret" not in repr(request)
