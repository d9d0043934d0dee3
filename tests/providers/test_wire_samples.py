"""Recorded streams of real services, whole, split anywhere, and damaged."""

import json
import random

import pytest

from ctxchat.conversation.working_set import WorkingSet
from ctxchat.json_values import parsed
from ctxchat.providers.model import Options
from ctxchat.providers.wires import WIRES
from tests.support.server_client import block_of, model_for, read, result, user

PROTOCOLS = {
    "openai-chat": "chat",
    "openai-responses": "responses",
    "anthropic-messages": "anthropic",
    "ollama-native": "ollama",
}


@pytest.fixture(params=WIRES)
def recordings(request, samples):
    """(name, wire, dialect, bytes, what is expected) for each recording on one wire."""
    folder = samples / "streams"
    found = [
        (name, request.param, name.split("-")[0], (folder / name).read_bytes(), expected)
        for name, expected in json.loads((folder / "expected.json").read_bytes()).items()
        if PROTOCOLS.get(expected["protocol"]) == request.param
    ]
    assert found
    return found


def splits(data, chance):
    yield [data]
    yield [data[at : at + 1] for at in range(len(data))]
    yield [data.replace(b"\r\n", b"\n").replace(b"\n", b"\r")]
    for ending in (b"\n", b"\r\n") * 3:
        text = b"\xef\xbb\xbf" + data.replace(b"\r\n", b"\n").replace(b"\n", ending)
        cuts = sorted(chance.sample(range(len(text)), len(text) // 20))
        yield [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def test_every_recording_reads_as_expected_however_it_is_split(recordings):
    for name, wire, dialect, data, expected in recordings:
        thought = expected["reasoning_tokens"]
        reasoning, tag, answer = expected["text"].partition("</think>")
        if tag:  # The notes give this recording's text as it came, with the reasoning in it.
            expected |= {"text": answer.lstrip(), "reasoning_chars": len(reasoning.strip())}
        for pieces in splits(data, random.Random(name)):
            reply, error = read(wire, pieces, dialect)
            usage = reply.usage
            found = {
                "text": reply.text,
                "reasoning_chars": len(reply.thinking),
                "finish": reply.finish or None,
                "input_tokens": usage.input_tokens,
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
                "cache_write_1h_tokens": usage.cache_write_1h_tokens,
                "output_tokens": usage.output_tokens,
                "reasoning_tokens": usage.reasoning_tokens,
                "cost_usd": usage.cost,
            }
            assert found == {key: expected.get(key) for key in found} | {
                "text": expected.get("refusal", expected["text"]),
                # One service reports more reasoning than output.
                "reasoning_tokens": thought and min(thought, expected["output_tokens"]),
            }, name
            calls = [(call.id, call.name, parsed(call.arguments) or call.arguments) for call in reply.calls]
            assert calls == [
                (call["id"], call["name"], call["arguments"] or call.get("raw_arguments", "{}"))
                for call in expected["tool_calls"]
            ], name
            if expected["error"]:
                assert expected["error"].rstrip(".") in error.message, name
            else:
                cut = expected["finish"] in ("length", "incomplete")
                ending = "refused" if "refusal" in expected else "length" if cut else "complete"
                assert (error, reply.ending) == (None, ending), name


def test_a_recording_cut_before_its_finish_is_never_complete(recordings):
    for name, wire, dialect, data, _ in recordings:
        for end in random.Random(name).sample(range(len(data)), 25):
            reply, error = read(wire, [data[:end]], dialect)
            assert error or reply.finish, name


def test_signed_reasoning_in_a_recording_goes_back_untouched(recordings):
    for name, wire, dialect, data, _ in recordings:
        reply, _ = read(wire, [data], dialect)
        blocks = (user("Hi"), block_of(reply), *map(result, reply.calls), user("Go on"))
        body = model_for(wire, dialect).encode(WorkingSet(blocks), Options()).body.decode()
        signed = [item.get(key) for item in parsed(reply.opaque) or [] for key in SIGNATURES if key in item]
        assert bool(signed) == any(word in name for word in SIGNED), name
        assert all(signature in body and signature in data.decode() for signature in signed), name


SIGNATURES = ("signature", "data", "encrypted_content")
SIGNED = ("anthropic-thinking", "redacted", "encrypted", "signed", "reasoning-summary")
