"""With summaries = "server", the provider's own compaction is a cut like any other."""

import base64
import json

import pytest
from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming as AnthropicRequest
from openai.types.responses.response_compact_params import ResponseCompactParams
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from ctxchat.chat.opening import ChatOptions
from ctxchat.context.assemble import assemble
from tests.support.chats import asks_for_summary, ctxchat, do, talk, words
from tests.support.server import Answer
from tests.support.vendor_types import fits

BOTH = pytest.mark.parametrize("wire", ["anthropic", "responses"])
SUMMARY = "They planned a trip, and the door code is swordfish."
SEALED = base64.b64encode(SUMMARY.encode())  # in Anthropic's signature, and in OpenAI's encrypted content


def respond(seen):
    if seen.compacts:
        return SUMMARY
    return "The model's own summary." if asks_for_summary(seen) else words(150, f"reply{len(seen.messages)}")


@pytest.fixture
def started(chats, server):
    async def start(wire, *, compact=True, **settings):
        server.respond = respond
        chat = chats.open(wire=wire, summaries="server", **settings)
        await do(chat, "Plan a trip.", "/pin No seafood.", "The door code is swordfish.")
        await talk(chat, 4, 5)
        if compact:
            await do(chat, "/compact")
        return chat

    return start


@BOTH
async def test_the_block_goes_back_first_and_unchanged_with_the_register_beside_it(
    started, chats, server, wire
):
    chat = await started(wire, system="Be kind.", think="high")
    asked, record = server.requests[-1], chat.session.calls[-1]
    assert (
        asked.compacts
        and "turn" in asked.text
        and chat.session.log.requests.body(record.number) == asked.body
    )
    assert (record.purpose, record.usage.input_tokens) == ("summary", asked.prompt_tokens)
    chat = await chats.restart(chat)
    await do(chat, "And then?")
    sent, items = server.requests[-1], json.loads(record.answer)
    assert (
        sent.json["input"][: len(items)] if wire == "responses" else sent.json["messages"][0]["content"]
    ) == items
    assert "- No seafood." in sent.text and "reply2 " not in sent.text and not sent.compacts
    assert fits(asked.json, AnthropicRequest if wire == "anthropic" else ResponseCompactParams)
    assert fits(sent.json, AnthropicRequest if wire == "anthropic" else ResponseCreateParamsStreaming)
    assert ("lost or encrypted" in (await do(chat, "/losses")).output) == (wire == "responses")
    await do(chat, "/undo", "And now?")
    assert SEALED not in server.requests[-1].body and "reply2 " in server.requests[-1].text


@pytest.mark.parametrize(("wire", "verdict"), [("anthropic", "lost"), ("responses", "unknown")])
async def test_why_cannot_see_into_an_encrypted_summary(started, wire, verdict):
    chat = await started(wire)
    await do(chat, "And then?")
    assert (await chat.why("reply3")).verdict == verdict
    assert (await chat.why("No seafood")).verdict == "sent"
    assert ("encrypted" in assemble(chat.session.state).blocks[0].text) == (wire == "responses")


@BOTH
async def test_each_compaction_takes_in_the_one_before(started, server, wire):
    chat = await started(wire, compact=False, budget=1600)
    await talk(chat, 14, 5)
    asked = [seen for seen in server.requests if seen.compacts]
    assert len(asked) > 1 and all(SEALED in seen.body for seen in asked[1:])
    assert server.requests[-1].body.count(SEALED) == len(chat.session.state.head.summaries) == 1
    assert not any(map(asks_for_summary, server.requests))


@BOTH
async def test_another_model_gets_the_text_or_the_transcript_and_never_the_block(started, server, wire):
    chat = await started(wire)
    await talk(chat, 3, 5)
    await do(chat, "/compact", f"/model {chat.session.setup.model.name}-2", "And then?")
    sent = server.requests[-1]
    assert SEALED not in sent.body and "No seafood." in sent.text
    assert (SUMMARY if wire == "anthropic" else "reply3 ") in sent.text


async def test_a_chat_that_is_resumed_on_another_wire_is_rebuilt(started, chats, server):
    chat = await started("responses")
    name = chat.session.log.name
    await chats.close(chat)
    await do(chats.open(wire="chat", start={"session": name}), "And then?")
    assert "reply3 " in server.requests[-1].text and "encrypted" not in server.requests[-1].text


@BOTH
async def test_no_block_is_sent_after_an_erasure_even_if_it_is_brought_back(started, server, wire):
    chat = await started(wire)
    await do(chat, "/reset", "/redact swordfish", "/undo")
    before = len(server.requests)
    await do(chat, "And then?")
    assert not any(SEALED in seen.body or b"swordfish" in seen.body for seen in server.requests[before:])
    assert "[redacted]" in server.requests[-1].text


@pytest.mark.parametrize(
    ("wire", "said"),
    [
        ("anthropic", "compaction_signature_invalid"),
        ("anthropic", "messages.0.content.0: Input should be a valid block"),
        ("responses", "The encrypted content could not be verified."),
        ("responses", "Invalid 'input[1].content': string too long."),
    ],
)
async def test_a_block_that_is_refused_back_is_done_without(started, server, wire, said):
    chat = await started(wire)
    server.respond = lambda seen: Answer(status=400, error=said) if SEALED in seen.body else "OK."
    await do(chat, "And then?")
    assert "swordfish" in server.requests[-1].text


@BOTH
async def test_a_failure_cuts_nothing_or_cuts_with_an_extract(started, server, wire):
    chat = await started(wire, compact=False, budget=1600)
    failure = Answer(status=500, headers={"x-should-retry": "false"})
    server.respond = lambda seen: failure if seen.compacts else respond(seen)
    assert "Nothing was cut" in (await chat.submit("/compact")).error.message
    await talk(chat, 4, 5)
    assert [summary.author for summary in chat.session.state.head.summaries] == ["extract"]


@pytest.mark.parametrize("wire", ["chat", "ollama", "responses"])
async def test_where_there_is_no_compaction_the_model_summarises(started, server, wire):
    chat = await started(wire, compact=False)
    server.respond = lambda seen: Answer(status=404, error="No such path") if seen.compacts else respond(seen)
    await do(chat, "/compact")
    assert chat.session.state.head.summaries[0].text == "The model's own summary."
    assert "The model writes the summary instead" in chat.session.host.said


@BOTH
async def test_a_summary_that_the_user_rewrites_replaces_the_block(started, server, wire):
    await do(await started(wire), "/summary In my own words.", "And then?")
    assert SEALED not in server.requests[-1].body and "In my own words." in server.requests[-1].text


@BOTH
async def test_the_json_export_brings_the_block_back(started, chats, wire):
    chat = await started(wire)
    await do(chat, "/export chat.json")
    ((imported,),) = ctxchat("import", "chat.json", "--json").json()
    copy = chats.start(ChatOptions(session=imported["session"]))
    assert copy.session.state.head == chat.session.state.head
    assert copy.session.state.head.summaries[0].compaction
