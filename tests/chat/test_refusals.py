"""What the services refuse is not sent, and after any other refusal the chat goes on."""

import asyncio
import base64
import io
import json
import sys
from pathlib import Path

import pytest
from PIL import Image

from ctxchat.chat.opening import ChatOptions
from ctxchat.conversation.message import ToolSpec
from ctxchat.providers.wires.schemas import schema
from tests.support.chats import WIRES, ctxchat, do, flags, talk, until, words
from tests.support.mcp_server import http_server, write_mcp_json
from tests.support.server import Answer


@pytest.fixture(scope="module")
def demo_entry():
    with http_server() as entry:
        yield entry


@pytest.fixture
def demo(home, demo_entry):
    write_mcp_json(home, demo=demo_entry)


def refuse(words, status=400):
    return Answer(status=status, error=words)


def picture(name, width, height):
    Image.new("RGB", (width, height), "teal").save(name)
    return name


def sizes(seen):
    parts = [part for message in seen.json["messages"] for part in message["content"] if "source" in part]
    return [Image.open(io.BytesIO(base64.b64decode(part["source"]["data"]))).size for part in parts]


EITHER = {
    "$defs": {"ByName": {"properties": {"by": {"const": "name"}, "name": {}}, "required": ["by", "name"]}},
    "oneOf": [
        {"$ref": "#/$defs/ByName"},
        {"properties": {"by": {"const": "id"}, "id": {}}, "required": ["by", "id"]},
    ],
    "allOf": [{"properties": {"page": {}}, "required": ["page"]}, {"$ref": "#"}],
}


def test_alternatives_at_the_top_of_a_schema_are_merged():
    sent = schema(ToolSpec("find", "", json.dumps(EITHER)))
    assert not {"oneOf", "allOf"} & sent.keys()
    assert (set(sent["properties"]), set(sent["required"])) == ({"by", "name", "id", "page"}, {"by", "page"})
    assert sent["properties"]["by"] == {"anyOf": [{"const": "name"}, {"const": "id"}]}


@pytest.mark.parametrize("wire", WIRES)
async def test_such_a_schema_is_taken_on_every_wire(chats, server, wire):
    chat = chats.open(wire=wire)
    await do(chat, "Hello")
    chat.session.configure(tools=(ToolSpec("find", "", json.dumps(EITHER)),))
    await do(chat, "Find it.")
    assert server.requests[-1].tools == ["find"]


async def test_claude_gets_images_that_it_takes_and_the_transcript_keeps_the_originals(chats, server):
    chat = chats.open(wire="anthropic", window=200_000)
    await do(chat, f"/attach {picture('tall.png', 900, 9000)}", f"/attach {picture('a.jpg', 60, 40)}", "See?")
    assert sizes(server.requests[-1]) == [(200, 2000), (60, 40)]
    await do(chat, *(f"/attach {picture(f'{n}.png', 2100 + n, 10)}" for n in range(20)), "And these?")
    assert len(sizes(server.requests[-1])) == 22
    assert chat.session.log.message(1)[1].images[0].height == 9000


@pytest.mark.parametrize(
    ("wire", "said"),
    [
        ("anthropic", "tools.{index}.custom.input_schema: JSON schema is invalid at context_window"),
        ("chat", "Invalid schema for function 'echo': array schema missing items."),
        ("responses", "Invalid 'tools[{index}].description': string too long."),
        (
            "chat",
            "* GenerateContentRequest.tools[0].function_declarations[{index}].parameters: unknown field",
        ),
    ],
)
async def test_a_refused_tool_is_named_and_can_be_left_out(chats, server, demo, wire, said):
    server.respond = lambda seen: (
        refuse(said.format(index=seen.tools.index("echo"))) if "echo" in seen.tools else "OK."
    )
    chat = chats.open(wire=wire)
    failed = await chat.submit("Hello")
    assert (
        failed.offers[0].command == "/tools off demo/echo" and "/tools off demo/echo" in failed.error.message
    )
    assert (await do(chat, failed.offers[0].command, "/retry")).reply == "OK."
    assert "add" in server.requests[-1].tools


def test_play_tells_the_way_on(server, demo):
    server.respond = lambda seen: refuse("llama2 does not support tools") if seen.tools else "OK."
    Path("script").write_text("Hello\n/tools off demo\nHello")
    first, _, last = ctxchat("play", "script", "--json", *flags(server)).json()
    assert first["error"]["message"].endswith("/tools off demo") and last["reply"] == "OK."


@pytest.mark.parametrize(
    ("wire", "said", "number"),
    [
        ("anthropic", "messages.2.content.0.image.source.base64.data: Could not process image", 3),
        ("anthropic", "messages.3.content.0: Invalid `signature` in `thinking` block", 4),
        ("chat", "Invalid 'messages[3].content': string too long.", 3),
        ("responses", "Invalid 'input[2].content[0].image_url'.", 3),
        ("ollama", "failed to decode image: invalid checksum", 3),
    ],
)
async def test_a_refused_message_is_named_and_can_be_left_out(chats, server, wire, said, number):
    chat = chats.open(wire=wire, system="Be kind.")
    await do(chat, "One", f"/attach {picture('bad.png', 8, 8)}", "Two", "Three")
    server.respond = lambda seen: refuse(said) if "Two" in seen.text else "OK."
    failed = await chat.submit("Four")
    assert failed.offers[0].command == f"/drop {number}" and f"Message {number}" in failed.error.message
    await do(chat, failed.offers[0].command, "Four")
    assert "Three" in server.requests[-1].text


async def test_a_refused_new_image_is_named_and_left_out(chats, server):
    chat = chats.open(wire="anthropic")
    Path("cut.png").write_bytes(Path(picture("whole.png", 10, 9000)).read_bytes()[:60])
    await do(chat, "One", "/attach cut.png")
    assert "Message 3, with the image cut.png, is at fault" in (await chat.submit("Two")).error.message
    await do(chat, "Three")


async def test_a_refusal_after_a_tools_result_implies_that_result(chats, server, demo):
    chat = chats.open()
    chat.session.host.approval = "once"
    server.queue(Answer(calls=[("echo", {"text": "poison"})]))
    server.respond = lambda seen: refuse("Invalid request.") if "poison" in seen.text else "OK."
    failed = await chat.submit("Call it.")
    assert (await do(chat, failed.offers[0].command, "Go on.")).reply == "OK."


@pytest.mark.parametrize(("model", "refusals"), [("mistral-large-latest", 0), ("in-house", 1)])
async def test_no_user_message_follows_a_tools_where_that_is_refused(chats, server, demo, model, refusals):
    def respond(seen):
        clash = [role for role, _ in seen.messages[-2:]] == ["tool", "user"]
        return refuse("Unexpected role 'user' after role 'tool'") if clash else "A pixel."

    server.respond, chat = respond, chats.open(model=f"openai/{model}")
    chat.session.host.approval = "once"
    server.queue(Answer(calls=[("picture", {})]))
    assert (await do(chat, "Take one.")).reply == "A pixel."
    assert len(server.requests) == 2 + refusals


async def test_gemini_gets_its_signatures_back_after_a_break_in_mid_turn(chats, server, demo):
    chat = chats.open(model="openrouter/google/gemini-3-pro", budget=6000)
    chat.session.host.approval = "once"
    signed = [{"type": "reasoning.encrypted", "data": "sealed", "index": 0}]
    server.queue(Answer(calls=[("big", {})], details=signed))
    await do(chat, "Get the report.", "Thanks.")
    first, second, third = server.requests
    assert first.tools != second.tools  # The result was offloaded, and recall came on.
    assert second.json["messages"][1]["reasoning_details"] == signed
    assert third.json["messages"][:3] == second.json["messages"]


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (
            400,
            "`max_tokens` must be less than or equal to `8192`, the maximum value for"
            " `max_tokens` is less than the `context_window` for this model",
        ),
        (400, "max_tokens: 12000 > 8192, which is the maximum allowed number of output tokens"),
        (400, "max_tokens is too large: 12000. This model supports at most 8192 completion tokens."),
        (
            402,
            "This request requires more credits, or fewer max_tokens. You requested up to 12000"
            " tokens, but can only afford 8192.",
        ),
        (
            400,
            "This model's maximum context length is 16384 tokens. However, you requested 17000"
            " tokens (20 in the messages)",
        ),
    ],
)
async def test_a_refused_reply_cap_is_lowered_and_teaches_no_small_window(chats, server, status, said):
    server.respond = lambda seen: refuse(said, status) if seen.json["max_tokens"] > 8192 else "OK."
    chat = chats.open(reply_tokens=12_000)
    await do(chat, "Hello", "Again")
    assert [seen.json["max_tokens"] for seen in server.requests] == [12_000, 8192, 8192]
    assert chat.session.budget.tokens >= 8192


async def test_openrouter_is_always_told_the_longest_reply(chats, server):
    await do(chats.open(model="openrouter/some/model", window=200_000), "Hello")
    assert server.requests[-1].json["max_tokens"] == 16_384


@pytest.mark.parametrize("said", ["Bad context_window option.", "The maximum context length is 64 tokens."])
async def test_no_window_is_learnt_from_a_request_too_small_for_any(chats, server, said):
    chat = chats.open()
    before = chat.session.budget
    server.respond = refuse(said)
    assert (await chat.submit("Hello")).error
    assert chat.session.budget == before


async def test_a_window_under_what_was_answered_is_believed_only_when_it_is_said_again(chats, server):
    chat = chats.open()
    await talk(chat, 6, 200)
    before = chat.session.budget.window
    server.queue(refuse("This model's maximum context length is 900 tokens."))
    await talk(chat, 1)
    assert chat.session.budget.window == before
    server.window = 900
    await talk(chat, 1)
    assert 800 < chat.session.budget.window <= 900


@pytest.mark.parametrize("status", [429, 413])
async def test_a_request_over_the_tokens_a_minute_is_not_repeated_and_a_budget_is_offered(
    chats, server, status
):
    said = (
        "Request too large for m on tokens per minute (TPM): Limit 2000, Requested 2100."
        " Reduce the length of the messages."
    )
    server.respond = lambda seen: refuse(said, status) if seen.prompt_tokens > 2000 else "OK."
    chat = chats.open()
    await talk(chat, 6, 300)
    failed = await chat.submit(words(300))
    assert (failed.error.code, len(server.requests), chat.session.setup.learnt_window) == (
        "rate_limit",
        7,
        None,
    )
    await do(chat, failed.offers[0].command, "/retry")
    await talk(chat, 4, 300)


async def test_groqs_words_for_an_image_that_it_cannot_read(chats, server):
    server.respond = lambda seen: (
        refuse("messages[0].content must be a string") if b"image_url" in seen.body else "OK."
    )
    await do(chats.open(), f"/attach {picture('a.png', 8, 8)}", "See?")
    assert "cannot read images" in server.requests[-1].text


async def test_a_wait_named_inside_the_stream_is_kept(chats, server):
    error = {"type": "error", "code": "rate_limit_exceeded", "message": "Please try again in 11.054s."}
    server.queue(Answer(error=error))
    chat = chats.open(wire="responses")
    task = asyncio.create_task(chat.submit("Hello"))
    await until(
        lambda: any("Try 2 in 11 s" in getattr(each, "text", "") for each in chat.session.host.updates)
    )
    task.cancel()
    await asyncio.wait([task])
    assert len(server.requests) == 1


async def test_geminis_words_for_a_reply_that_ended_badly(chats, server):
    server.queue(
        Answer("It was", finish="content_filter: RECITATION"),
        Answer(finish="function_call_filter: MALFORMED_FUNCTION_CALL"),
    )
    chat = chats.open()
    assert (await do(chat, "Recite it.")).finish == "filtered"
    assert "MALFORMED_FUNCTION_CALL" in (await chat.submit("Call it.")).error.message


@pytest.mark.parametrize(
    ("model", "think", "sent"),
    [
        ("gpt-5.5", "xhigh", "xhigh"),
        ("gpt-5.5", "minimal", "low"),
        ("gpt-5.1", "max", "high"),
        ("gpt-5-mini", "off", "minimal"),
        ("gpt-4.1", "high", None),
        ("gemini-3-pro", "off", "low"),
        ("us.anthropic.claude-sonnet-4-6", "xhigh", "max"),
        ("in-house", "xhigh", "xhigh"),
    ],
)
async def test_a_model_is_sent_and_offered_only_its_own_thinking_levels(chats, server, model, think, sent):
    chat = chats.open(model=f"openai/{model}")
    assert (f" {think}" in (await do(chat, "/think")).output) == (think == sent)
    await do(chat, f"/think {think}", "Hello")
    assert server.requests[-1].json.get("reasoning_effort") == sent


async def test_thinking_levels_are_learnt_from_a_refusal(chats, server):
    server.queue(
        refuse(
            "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
            " Supported values are: 'low', 'medium', and 'xhigh'."
        )
    )
    chat = chats.open(think="off")
    assert "default, on, low, medium, xhigh." in (await do(chat, "Hello", "/think")).output
    assert server.requests[-1].json["reasoning_effort"] == "low"


@pytest.mark.parametrize(
    "said",
    [
        "reasoning_effort: Input should be 'low', 'medium' or 'high'",
        'invalid reasoning value: "max" (must be "high", "medium", "low", or "none")',
        "Invalid reasoning_effort.",
    ],
)
async def test_an_unknown_model_gets_the_level_as_asked_until_it_refuses(chats, server, said):
    server.respond = lambda seen: refuse(said) if seen.json["reasoning_effort"] == "max" else "OK."
    await do(chats.open(think="max"), "Hello", "Again")
    assert [seen.json["reasoning_effort"] for seen in server.requests] == ["max", "high", "high"]


async def test_anthropic_tells_the_thinking_levels(chats, server):
    yes = {"supported": True}
    server.routes["/v1/models/scripted"] = {
        "capabilities": {"thinking": {"types": {"adaptive": yes}}, "effort": {"low": yes, "high": yes}}
    }
    chat = chats.open(wire="anthropic", think="xhigh")
    assert "default, on, low, high." in (await do(chat, "Hello", "/think")).output
    assert server.requests[-1].json["output_config"] == {"effort": "high"}


async def test_a_key_command_is_run_again_when_its_token_has_expired(chats, server, home):
    token, server.key = home / "token", "first-token"
    token.write_text(server.key)
    command = json.dumps([sys.executable, "-c", f"print(open({str(token)!r}).read())"])
    (home / "config.toml").write_text(
        f'[providers.vertex]\nbase_url = "{server.base_url()}"\nkey_command = {command}'
    )
    chat = chats.start(ChatOptions({"model": "vertex/google/gemini-3-pro"}))
    await do(chat, "Hello")
    server.key = "second-token"
    token.write_text(server.key)
    await do(chat, "Again")
    server.key = "third-token"
    assert (await chat.submit("Once more")).error.code == "auth"
    assert len(server.requests) == 4


@pytest.mark.parametrize(
    ("said", "refused"),
    [
        ("Unrecognized request argument supplied: stream_options", b"stream_options"),
        (
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            b"max_tokens",
        ),
        ("System role not supported", b'"system"'),
        ("Developer instruction is not enabled for models/gemma-3-27b-it", b'"system"'),
        ("Unsupported value: 'messages[0].role' does not support 'system' with this model.", b'"system"'),
        ("max_tokens must be at most 4096, given the context window", b":6000"),
        ("The maximum tokens you requested exceeds the model limit of 4096", b":6000"),
    ],
)
async def test_a_part_of_the_wire_that_a_server_lacks_is_done_without(chats, server, said, refused):
    server.respond = lambda seen: refuse(said) if refused in seen.body else "OK."
    chat = chats.open(system="Be kind.", reply_tokens=6000)
    await do(chat, words(400), "Again")
    assert len(server.requests) == 3 and server.requests[-1].messages[0][1].startswith("Be kind.")
    assert chat.session.setup.learnt_window is None


async def test_no_window_is_guessed_under_a_request_that_was_answered(chats, server):
    chat = chats.open()
    await talk(chat, 6, 200)
    await do(chat, "/drop 3")
    before, server.respond = chat.session.budget, refuse("Your context window settings are not allowed.")
    for _ in range(3):
        assert (await chat.submit("Hello")).error
    assert chat.session.budget == before


async def test_a_refused_temperature_names_the_command_that_unsets_it(chats, server):
    server.respond = lambda seen: (
        refuse("Unsupported: 'temperature'") if "temperature" in seen.json else "OK."
    )
    chat = chats.open(temperature=0.2)
    command = (await chat.submit("Hello")).error.message.rpartition(": ")[2].rstrip(".")
    assert (await do(chat, command, "/retry")).reply == "OK."
