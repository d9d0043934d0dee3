"""Keys, retries, cancelling and broken connections, over real sockets."""

import asyncio
import email.utils
import ssl
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest
import trustme

from ctxchat.conversation.working_set import WorkingSet
from ctxchat.providers import transport
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.model import Options
from ctxchat.providers.reply import Delta, ReplyBuilder, Waiting
from ctxchat.providers.transport import fetch_json
from tests.support.server import Answer, ScriptedServer
from tests.support.server_client import ask, model_for, user

KEY = "sk-Ab3dEf6hIj9kLm2n"
FINISHED = b'data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}\n\n'


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_WAIT", 0.001)


@pytest.fixture
def server():
    with ScriptedServer(count=len) as server:
        yield server


@pytest.fixture
def other():
    with ScriptedServer("Other", count=len) as server:
        yield server


@pytest.fixture
def model(server):
    return model_for(url=server.base_url(), key=KEY)


def request_of(model):
    return model.encode(WorkingSet((user("Hi"),)), Options())


async def cancel_when(model, wanted):
    """The reply and the notice as they are when the first notice that is `wanted` is answered by a cancel."""
    reply, told = ReplyBuilder(), asyncio.Queue()

    async def listen():
        async for news in model.stream(request_of(model), reply):
            told.put_nowait(news)

    task = asyncio.create_task(listen())
    while not wanted(notice := await told.get(), reply):
        pass
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await model.aclose()
    return reply, notice


def test_start_up_does_not_load_the_http_stack():
    code = "import sys, ctxchat.providers.model; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


async def test_passing_faults_are_retried_with_the_same_bytes(server, model):
    server.queue(Answer(status=529), Answer(cut_after=0), "Hello")
    reply, error = await ask(model, told=(told := []))
    assert (error, reply.text) == (None, "Hello")
    assert [seen.body for seen in server.requests] == [request_of(model).body] * 3
    assert [notice.attempt for notice in told if isinstance(notice, Waiting)] == [2, 3]


async def test_an_overload_inside_a_stream_is_retried_before_the_first_word(server):
    server.queue(Answer(error={"type": "error", "error": {"type": "overloaded_error"}}), "Hello")
    reply, error = await ask(model_for("anthropic", url=server.url))
    assert (error, reply.text, reply.ending) == (None, "Hello", "complete")


@pytest.mark.parametrize(
    ("answer", "code", "attempts"),
    [
        (Answer(status=500), "server", 3),
        (Answer(status=500, headers={"x-should-retry": "false"}), "server", 1),
        (Answer(status=400, headers={"x-should-retry": "true"}), "bad_request", 3),
        (Answer(status=429, headers={"Retry-After": "nan"}), "rate_limit", 3),
        (Answer(status=429, headers={"Retry-After": "3600"}), "rate_limit", 1),
        (Answer(status=429, error="insufficient_quota", headers={"x-should-retry": "true"}), "billing", 1),
        (Answer(status=502, raw=b"\xff<h1>Bad</h1>"), "server", 3),
        (Answer(raw=b"not gzip", headers={"Content-Encoding": "gzip"}), "stream", 3),
    ],
)
async def test_retries_end(server, model, answer, code, attempts):
    server.respond = answer
    reply, error = await ask(model)
    assert (error.code, reply.ending, len(server.requests)) == (code, "failed", attempts)


async def test_a_server_that_is_loading_its_model_is_waited_for(server, model):
    server.queue(*[Answer(status=503, error="Loading model")] * 5)
    assert (await ask(model))[0].text == "OK."


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date", "body"])
async def test_the_wait_is_the_one_asked_for_and_can_be_cancelled(server, model, form):
    asked = {
        "seconds": {"headers": {"Retry-After": "99.5"}},
        "milliseconds": {"headers": {"retry-after-ms": "100000", "Retry-After": "1"}},
        "date": {"headers": {"Retry-After": email.utils.formatdate(time.time() + 100, usegmt=True)}},
        "body": {"error": [{"error": {"details": [{"retryDelay": "100s"}]}}]},
    }
    server.queue(Answer(status=429, **asked[form]))
    reply, notice = await cancel_when(model, lambda *_: True)
    assert 60 < notice.seconds <= 100
    assert (reply.ending, len(server.requests)) == ("cancelled", 1)


async def test_a_long_wait_counts_down(server, model):
    server.queue(Answer(status=429, headers={"Retry-After": "60"}))
    _, notice = await cancel_when(model, lambda notice, _: notice.seconds < 60)
    assert (notice.attempt, "rate" in notice.reason) == (2, True)


async def test_a_cancelled_reply_keeps_its_text_and_the_model_can_be_asked_again(server, model):
    server.queue(Answer("abcdefgh", chunk_size=2, hold=threading.Event(), hold_after=3))
    reply, _ = await cancel_when(model, lambda _, reply: len(reply.text) == 6)
    assert (reply.text, reply.ending, reply.usage.input_tokens) == ("abcdef", "cancelled", None)
    assert (await ask(model))[0].text == "OK."


async def test_anthropics_cache_figure_is_told_before_the_first_word(server):
    server.queue(Answer("Hi", hold=threading.Event(), delay=60, hold_after=1))
    reply, notice = await cancel_when(model_for("anthropic", url=server.url), lambda *_: True)
    assert (notice, reply.usage.cached_tokens) == (Delta(), 0)


@pytest.mark.parametrize("ending", [{"hold": threading.Event(), "hold_after": 1}, {"cut_after": 1}])
@pytest.mark.parametrize("raw", [FINISHED, FINISHED + b"data: [DONE]\n\n"], ids=["finish", "done"])
async def test_a_finished_reply_does_not_wait_for_a_tidy_close(server, model, monkeypatch, raw, ending):
    monkeypatch.setattr(transport, "USAGE_TIMEOUT", 0.05)
    server.queue(Answer(raw=raw, chunk_size=len(raw), **ending))
    reply, error = await ask(model)
    assert (error, reply.text, reply.ending) == (None, "Hi", "complete")


async def test_a_silent_server_times_out_once(server, model, monkeypatch):
    monkeypatch.setattr(transport, "SILENCE_TIMEOUT", 0.3)
    server.queue(Answer("Hi", hold=threading.Event()))
    _, error = await ask(model, told=(told := []))
    assert (error.code, told) == ("timeout", [])


async def test_a_local_server_that_is_down_fails_at_once(server, model):
    server.stop()
    _, error = await ask(model, told=(told := []))
    assert (error.code, told) == ("unreachable", [])
    assert server.url in error.message


async def test_a_private_certificate_is_refused_until_its_authority_is_trusted(monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("authority.pem")
    with ScriptedServer(count=len, tls=context) as server:
        _, error = await ask(model_for(url=server.url))
        assert (error.code, "SSL_CERT_FILE" in error.message, server.requests) == ("unreachable", True, [])
        monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
        assert (await ask(model_for(url=server.url)))[0].text == "OK."


async def test_a_missing_certificate_file_is_named(server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    _, error = await ask(model_for(url=server.url.replace("http", "https")))
    assert "SSL_CERT_FILE" in error.message


async def test_one_connection_serves_many_requests(server, model):
    for _ in range(3):
        assert [news async for news in model.stream(request_of(model), ReplyBuilder())]
    await model.aclose()
    assert len({seen.connection for seen in server.requests}) == 1


async def test_each_attempt_uses_the_address_and_key_of_that_moment(server, other, model):
    server.queue(Answer(status=503))
    other.key = "second"
    endpoints = [model.endpoint, replace(model.endpoint, base_url=other.base_url(), key="second")]

    async def ready():
        return endpoints.pop(0)

    model.ready = ready
    assert (await ask(model))[0].text == "Other"


async def test_the_key_goes_in_the_wires_own_header_or_not_at_all(server, model):
    for asked in (model, model_for("anthropic", url=server.url, key=f"{KEY}\r\n"), model_for(url=server.url)):
        await ask(asked)
    sent = [(seen.headers["Authorization"], seen.headers["x-api-key"]) for seen in server.requests]
    assert sent == [(f"Bearer {KEY}", None), (None, KEY), (None, None)]


@pytest.mark.parametrize("key", ["Ab3d\nX-More: 1", "Ab3d\u200b"])
async def test_a_key_that_cannot_be_a_header_is_refused_unseen(server, key):
    _, error = await ask(model_for(url=server.url, key=key))
    assert (error.code, "Ab3d" in error.message, server.requests) == ("auth", False, [])


async def test_a_redirect_is_not_followed(server, other, model):
    server.queue(Answer(status=307, headers={"Location": f"{other.url}/v1/chat/completions"}))
    _, error = await ask(model)
    assert other.url in error.message
    assert other.requests == []


async def test_a_proxy_is_used_except_for_this_machine(server, other, model, monkeypatch):
    for name, value in (("http_proxy", other.url), ("no_proxy", "")):
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    assert (await ask(model))[0].text == "OK."
    monkeypatch.setattr(transport, "is_loopback", lambda _: False)
    assert (await ask(model))[0].text == "Other"
    assert other.requests[0].path.startswith(server.url)


async def test_a_look_up_takes_the_key_only_to_its_own_host(server, other, model):
    for host in (server, other):
        assert (await fetch_json(model.endpoint, f"{host.url}/v1/models"))["data"][0]["id"] == "scripted"
    assert [host.lookups[0].headers["Authorization"] for host in (server, other)] == [f"Bearer {KEY}", None]


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Answer(status=401, error=f"Bad key {KEY}"), "auth"),
        (Answer(raw=b"<html>Sign in</html>"), "stream"),
        (Answer(raw=b" " * 1000, chunk_size=1, delay=0.05), "timeout"),
    ],
)
async def test_a_failed_look_up_is_a_provider_error(server, model, answer, code):
    server.routes["/show"] = answer
    with pytest.raises(ProviderError) as raised:
        await fetch_json(
            model.endpoint, f"{server.url}/show", {"model": "m"}, 0.3 if code == "timeout" else 10
        )
    assert raised.value.code == code
    assert KEY not in raised.value.message


def test_no_other_library_is_kept_from_loading():
    code = "import sys, ctxchat.providers.transport; sys.exit(None in sys.modules.values())"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("wire", "beat"),
    [
        ("chat", b": keep-alive\n\n"),
        ("chat", b'data: {"choices":[{"delta":{"content":""}}]}\n\n'),
        (
            "chat",
            b'data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":""}}]}}]}\n\n',
        ),
        ("anthropic", b'event: ping\ndata: {"type":"ping"}\n\n'),
        ("responses", b'data: {"type":"response.in_progress"}\n\n'),
        ("ollama", b'{"message":{"content":""},"done":false}\n'),
        ("ollama", b"\n"),
    ],
)
async def test_keep_alives_time_out_as_silence_does(server, monkeypatch, wire, beat):
    monkeypatch.setattr(transport, "SILENCE_TIMEOUT", 0.3)
    server.respond = Answer(raw=beat * 300, chunk_size=len(beat), delay=0.02)
    _, error = await ask(model_for(wire, url=server.base_url(wire)))
    assert error.code == "timeout"


@pytest.mark.parametrize("wire", ["chat", "anthropic", "responses"])
async def test_a_slow_tool_call_is_not_taken_for_silence(server, monkeypatch, wire):
    monkeypatch.setattr(transport, "SILENCE_TIMEOUT", 1)
    server.respond = Answer(calls=[("f", {"a": "b" * 70})], chunk_size=1, delay=0.02)
    reply, error = await ask(model_for(wire, url=server.base_url(wire)))
    assert (error, len(reply.calls)) == (None, 1)
