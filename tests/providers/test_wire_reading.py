"""Streams in the odd shapes that servers give them, and streams that make no sense."""

import itertools
import json
import random

import pytest

from ctxchat.conversation.model import Usage
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.providers.model import Options
from ctxchat.providers.wires import WIRES
from tests.support.server_answers import Answer, frames
from tests.support.server_client import block_of, model_for, read, result, user


def sse(*events):
    return [f"data: {json.dumps(event)}\n\n".encode() for event in events]


def chat(*deltas, finish="stop", dialect="generic", **last):
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return read("chat", sse(*events, {"choices": [{"finish_reason": finish}], **last}), dialect)[0]


def call(name=None, arguments="", **keys):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **keys}]}


@pytest.mark.parametrize(
    ("content", "thinking", "text"),
    [
        ("<think>\na < b</th</think>\n\nYes", "a < b</th", "Yes"),
        ("\n<think></think>Yes", "", "Yes"),
        ("<think>cut off </thi", "cut off </thi", ""),
        ("Use <think>x</think> tags", "", "Use <think>x</think> tags"),
        ("<thin", "", "<thin"),
        ("  <b>bold</b>", "", "  <b>bold</b>"),
        ("<thinking>Hm</thinking>\nYes", "Hm", "Yes"),
        ("Hm, 2 + 2.\n</think>\n\nFour", "Hm, 2 + 2.", "Four"),
        ("hm</think>four", "hm", "four"),
        ("Hm. </thinking> Four", "Hm.", "Four"),
        ("Not `</think>`.</think>A </think>", "Not `</think>`.", "A </think>"),
        ("```\na\n```\nIt`s so</think>Yes", "```\na\n```\nIt`s so", "Yes"),
        ("<think>Hm</think>Yes</think>no", "Hm", "Yes</think>no"),
        ("</think>\nYes", "", "Yes"),
        ("**Hm**</think>**Yes**", "**Hm**", "**Yes**"),
        ("Hm. </think> yes", "Hm.", "yes"),
        ('Say "yes"</think>"Yes"', 'Say "yes"', '"Yes"'),
        ("Hm</think>.NET", "Hm", ".NET"),
        ("<think>So `</think>` ends `it`</think>Yes", "So `</think>` ends `it`", "Yes"),
        ("[THINK]a[0][/THINK][1]", "a[0]", "[1]"),
        ("◁think▷Hm◁/think▷Yes", "Hm", "Yes"),
        ("<seed:think>Hm</seed:think>Yes", "Hm", "Yes"),
        ("Hm\n</thought>\nYes", "Hm", "Yes"),
        *(
            (mention, "", mention)
            for mention in (
                "Split at `</think>` first",
                "```py\ns.split(x)\n</think>\n```\nDone",
                "~~~\n</thinking>\ncut off",
                "So:\n\n    </think>\n",
                "It ends with </think> and answers.",
                'Look for "</think>".',
                "Use <code></think></code> to close.",
                "| </think> | closes |",
                "It is **</think>** (the end), or [</think>].",
                "</think> is the closing tag.",
                "It is called </think>!",
                "[TODO] first",
            )
        ),
    ],
)
@pytest.mark.parametrize("wire", WIRES)
def test_reasoning_in_the_text_is_set_apart_wherever_chunks_end(wire, content, thinking, text):
    for size in range(1, len(content) + 1):
        reply = streamed(wire, Answer(content, chunk_size=size))
        assert (reply.thinking, reply.text) == (thinking, text)


def streamed(wire, answer):
    return read(wire, [data for data, _ in frames(wire, answer, None, 1)])[0]


@pytest.mark.parametrize("text", ["A</think>B", "<think> opens it, and\n</think>\nends it"])
@pytest.mark.parametrize("wire", WIRES)
def test_a_tag_beside_reasoning_that_came_apart_is_part_of_the_answer(wire, text):
    reply = streamed(wire, Answer(text, "Hm"))
    assert (reply.thinking, reply.text) == ("Hm", text)


@pytest.mark.parametrize(
    ("finishes", "ending"),
    [
        (["MAX_TOKENS"], "length"),
        (["length", "stop"], "length"),
        (["SAFETY"], "refused"),
        (["content_filter: RECITATION"], "refused"),
        (["guardrail_intervened"], "refused"),
        (["eos"], "complete"),
    ],
)
def test_a_reply_that_was_cut_short_says_so_in_any_service_s_words(finishes, ending):
    events = [{"choices": [{"delta": {"content": "a"}, "finish_reason": word}]} for word in finishes]
    assert read("chat", sse(*events))[0].ending == ending


@pytest.mark.parametrize(("reason", "ending"), [(None, "length"), ("content_filter", "refused")])
def test_a_response_s_own_status_outranks_the_name_of_its_last_event(reason, ending):
    response = {"status": "incomplete", "incomplete_details": {"reason": reason}}
    assert read("responses", sse({"type": "response.completed", "response": response}))[0].ending == ending


def test_a_surrogate_pair_split_across_chunks_is_joined_and_a_lone_half_replaced():
    halves = ("a\ud83d", "\ude00\udc00b\ud83d")
    reply = chat(*({"content": half, "reasoning": half, **call("f", half, index=0)} for half in halves))
    assert reply.text == reply.thinking == reply.calls[0].arguments == "a😀\ufffdb\ufffd"


@pytest.mark.parametrize(
    "body",
    [
        'data:{"choices":[{"delta":{"content":"a\u2028b\x85"},"finish_reason":"stop"}]}',
        'id: 1\ndata: {"choices":[{"delta":\ndata: {"content":"a\u2028b\x85"}}]}\n\ndata: [DONE]\n\n',
        'event: ping\ndata: ping\n\ndata: {"choices":[{"delta":{"content":"a\u2028b\x85"}}]}\ndata: [DONE]\n',
        '\n\n{\n "choices": [\n\n{"message": {"content": "a\u2028b\x85"}}\n]\n}',
    ],
)
def test_unusual_framing_gives_the_same_text(body):
    reply, error = read("chat", [body.encode()])
    assert (error, reply.text, reply.ending) == (None, "a\u2028b\x85", "complete")


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (b"", "stream", "without a reply"),
        (b"data: [DONE]\n\n", "stream", "without a reply"),
        (b"<html><title>Sign in</title></html>", "stream", "Sign in"),
        (b'data: {"choices": [{"del\n\ndata: [DONE]\n\n', "stream", "broken JSON"),
        (b"data: " + b'{"a":' * 100_000 + b"\n\n", "stream", "broken JSON"),
        (b"event: error\ndata: it broke\n\n", "server", "it broke"),
        (b'error: {"code":400,"message":"exceeds the available context size"}\n\n', "overflow", "too long"),
        (b'data: {"choices":[{"finish_reason":"insufficient_system_resource"}]}\n\n', "server", "gave up"),
    ],
    ids=lambda value: value[:12],
)
def test_a_stream_with_no_proper_reply_is_a_failure(body, code, words):
    _, error = read("chat", [body])
    assert error.code == code
    assert words in error.message


@pytest.mark.parametrize(
    ("piece", "unit"),
    [
        (sse({"choices": [{"delta": {"content": "a" * 100_000}}]})[0], "characters"),
        (sse({"choices": [{"delta": call("f", "a" * 100_000, index=0)}]})[0], "characters"),
        (sse({"choices": [{"delta": {"content": "a"}}]})[0] * 100, "events"),
        (b"\n" * 10_000, "lines"),
        (b"a" * 1_000_000, "bytes"),
    ],
    ids=lambda value: value[:10],
)
def test_an_endless_stream_is_refused_at_a_limit(piece, unit):
    _, error = read("chat", itertools.repeat(piece))
    assert "over the limit" in error.message and unit in error.message


@pytest.mark.parametrize(
    "deltas",
    [
        [call("a", '{"x"', id=""), call(None, ":1}"), call("b", id="")],
        [call("a", {"x": 1}, index=0, id="1"), call("b", {}, index=0, id="2")],
        [call("a", '{"x"', index=0, id="1"), call("b", index=1, id="1"), call("a", ":1}", index=0, id="1")],
    ],
)
def test_calls_are_told_apart_without_good_indexes_or_ids(deltas):
    reply = chat(*deltas)
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [("a", {"x": 1}), ("b", {})]
    assert len({call.id for call in reply.calls} - {""}) == 2
    assert reply.calls == reply.calls


def test_a_call_cut_off_before_its_arguments_does_not_pass_for_one_without_any():
    assert chat(call("delete", index=0), finish="length").calls[0].arguments == ""


def test_a_missing_cache_figure_is_a_miss_only_where_the_service_says_so():
    usage = {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}
    assert chat(dialect="gemini", usage=usage).usage == Usage(35, 0, output_tokens=74)
    assert chat(dialect="vllm", usage=usage).usage.cached_tokens is None


def test_an_old_llama_server_is_counted_from_its_timings():
    assert chat(timings={"cache_n": 90, "prompt_n": 10, "predicted_n": 5}).usage == Usage(
        100, 90, None, None, 5
    )


def test_a_bill_with_the_users_own_key_includes_the_upstream_charge():
    usage = {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 1}}
    assert chat(usage=usage).usage.cost == 1.25


@pytest.mark.parametrize("wire", ["anthropic", "responses"])
def test_thinking_cut_off_before_its_signature_is_shown_but_not_kept_to_send(wire):
    events = [data for data, _ in frames(wire, Answer("Yes", "Hmm"), Usage(5, output_tokens=9), 1)]
    reply, error = read(wire, events[:3])
    assert (error.code, reply.thinking, reply.opaque, reply.usage.output_tokens) == (
        "stream",
        "Hmm",
        "",
        None,
    )


WHOLE = {
    "chat": {
        "choices": [{"message": {"content": "Hi", "reasoning": "Hm", **call("f", '{"a":1}', id="c")}}],
        "usage": {"prompt_tokens": 7},
    },
    "responses": {
        "error": None,
        "status": "completed",
        "output": [
            {"type": "reasoning", "summary": [{"text": "Hm"}]},
            {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]},
            {"type": "function_call", "call_id": "c", "name": "f", "arguments": '{"a":1}'},
        ],
        "usage": {"input_tokens": 7},
    },
    "anthropic": {
        "type": "message",
        "content": [
            {"type": "thinking", "thinking": "Hm", "signature": "s"},
            {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "c", "name": "f", "input": {"a": 1}},
        ],
        "usage": {"input_tokens": 7},
    },
    "ollama": {
        "message": {"content": "Hi", "thinking": "Hm", **call("f", {"a": 1}, id="c")},
        "done": True,
        "prompt_eval_count": 7,
    },
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wire", WIRES)
def test_a_server_that_does_not_stream_still_answers(wire, indent):
    reply, error = read(wire, [json.dumps(WHOLE[wire], indent=indent).encode()])
    assert (error, reply.text, reply.thinking, reply.usage.input_tokens) == (None, "Hi", "Hm", 7)
    assert [(call.id, call.name, json.loads(call.arguments)) for call in reply.calls] == [
        ("c", "f", {"a": 1})
    ]


JUNK = [None, True, -1, 0, 1e400, 10**30, "", "\ud800", "error", "<think>", [], [None], [[]], {}, {"a": {}}]


def spoil(value, chance):
    if chance.random() < 0.04:
        return chance.choice(JUNK)
    if isinstance(value, dict):
        return {key: spoil(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return [spoil(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("wire", WIRES)
def test_a_damaged_stream_gives_a_provider_error_or_a_reply_that_can_be_stored_and_sent(wire):
    chance = random.Random(wire)
    answer = Answer("Hello 😀", "Think", [("f", {"a": 1}), ("g", {})], chunk_size=5)
    lines = [data for data, _ in frames(wire, answer, Usage(9, 3, 2, 1, 5, 1, 0.5), 1) if b"{" in data]
    streamed = [json.loads(data[data.index(b"{") :]) for data in lines]
    details = [{"type": "reasoning.text", "index": 0, "text": "t", "signature": "s"}]
    odd = {
        "reasoning_details": details,
        "content": [{"thinking": [{"text": "t"}]}],
        **call("h", extra={"a": 1}),
    }
    streamed.insert(1, {"choices": [{"delta": odd}]})
    failure = {"error": {"message": "n_ctx: 5", "code": 400, "metadata": {"raw": "{}"}}}
    endings = set()
    for _ in range(600):
        events = chance.choice([streamed, streamed, [WHOLE[wire]], [*streamed[:4], failure]])
        events = chance.sample(events, len(events)) if chance.random() < 0.3 else events
        data = bytearray(b"".join(sse(*(spoil(event, chance) for event in events))))
        for _ in range(chance.choice([0, 0, 0, 3])):
            data[chance.randrange(len(data))] = chance.randrange(256)
        reply, error = read(wire, [bytes(data)])
        endings.add(error is None)
        words = [reply.text, reply.thinking, reply.opaque, reply.phase, reply.finish, str(error)]
        "".join(words + [part for call in reply.calls for part in vars(call).values()]).encode()
        blocks = (user("Hi"), block_of(reply), *map(result, reply.calls))
        body = model_for(wire).encode(WorkingSet(blocks), Options()).body
        assert json.loads(body, parse_constant=pytest.fail)
    assert endings == {True, False}
