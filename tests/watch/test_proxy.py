"""The proxy, as `ctxchat watch` runs it: what passes, what is refused, and what is never stored."""

import gzip
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import time

import brotli
import httpx
import psutil
import pytest
import trustme
import zstandard

from ctxchat.conversation.model import Usage
from ctxchat.errors import UsageError
from ctxchat.watch.clients import app_for
from tests.support.real_servers import free_port
from tests.support.server import Answer, ScriptedServer
from tests.support.server_answers import frames
from tests.support.watching import PATHS, RULE, WATCH, body_of, serving, transcript, user

KEY = "sk-the-apps-own-key-0123456789"


@pytest.fixture
def upstreams(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("OLLAMA_HOST", server.url)


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, timeout=30) as opened:
        yield opened


def ask(text, wire="chat"):
    return json.dumps(body_of(wire, [user(text)]), indent=1).encode()


def sessions(store):
    return {(each := store.read(row.name)).title: each for row in store.listing()}


def test_every_wire_passes_unchanged_and_is_recorded(server, upstreams, client, store):
    whole = {
        "chat": {"choices": [{"message": {"content": "Whole."}, "finish_reason": "stop"}]},
        "responses": {
            "object": "response",
            "status": "completed",
            "output": [{"type": "message", "content": [{"type": "output_text", "text": "Whole."}]}],
        },
        "anthropic": {
            "type": "message",
            "content": [{"type": "text", "text": "Whole."}],
            "stop_reason": "end_turn",
        },
        "ollama": {"message": {"content": "Whole."}, "done": True, "done_reason": "stop"},
    }
    packers = {"chat": ("gzip", gzip.compress), "responses": ("zstd", zstandard.compress)}
    with serving() as watch:
        for wire, path in PATHS.items():
            raw = b"".join(
                data for data, _ in frames(wire, Answer("Streamed."), Usage(40, 10, output_tokens=2), 1)
            )
            encoding, pack = packers.get(wire, ("br", brotli.compress))
            packed = pack(json.dumps(whole[wire]).encode())
            server.queue(
                Answer(raw=raw), Answer(raw=packed, headers={"Content-Encoding": encoding, "X-Own": "1"})
            )
            for name, expected in ((f"{wire} streamed", raw), (f"{wire} whole", packed)):
                with client.stream("POST", watch.root + path + "?a=%2F", content=ask(name, wire)) as response:
                    assert b"".join(response.iter_raw()) == expected
                assert (server.requests[-1].path, server.requests[-1].body) == (
                    path + "?a=%2F",
                    ask(name, wire),
                )
            assert response.headers["X-Own"] == "1"
    found = sessions(store)
    for wire in PATHS:
        streamed = found[f"{wire} streamed"]
        assert transcript(streamed)[1:] + transcript(found[f"{wire} whole"])[1:] == ["Streamed.", "Whole."]
        assert streamed.requests.body(1) == ask(f"{wire} streamed", wire)
        assert streamed.requests.record(1).hit_rate == 0.25


def test_errors_breaks_and_hang_ups_pass_as_they_happen(server, upstreams, client, store):
    held = threading.Event()
    server.queue(
        Answer(status=429, error="Slow down.", headers={"Retry-After": "7"}),
        Answer("A reply that breaks off in the middle.", cut_after=1),
        Answer("The first words, and then much more. " * 2000, hold=held, hold_after=1),
    )
    with serving() as watch:
        url = watch.addresses["OPENAI_BASE_URL"] + "/chat/completions"
        refused = client.post(url, content=ask("refused"))
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "7")
        with pytest.raises(httpx.RemoteProtocolError):
            client.post(url, content=ask("broken"))
        with client.stream("POST", url, content=ask("left")) as response:
            assert any("The first words" in line for line in response.iter_lines())
        port = server.requests[-1].connection
        deadline = time.monotonic() + 20
        while any(each.laddr.port == port for each in psutil.Process(watch.pid).net_connections()):
            assert time.monotonic() < deadline, "the upstream's connection is still open"
        held.set()
        assert (
            client.get(watch.addresses["OPENAI_BASE_URL"] + "/models").json()["data"][0]["id"] == "scripted"
        )
        assert client.post(watch.root + "/openai/v1/files", content=b"\xff" * 300_000).status_code == 404
        assert server.lookups[-1].body == b"\xff" * 300_000
        assert client.post(url, content=b"not JSON").status_code == 400
    with pytest.raises(json.JSONDecodeError):  # It reached the server.
        server.stop()
    endings = {title: each.requests.record(1).ending for title, each in sessions(store).items()}
    assert endings == {"refused": "failed", "broken": "failed", "left": "cancelled"}
    assert transcript(sessions(store)["left"])[1] == "The first words,"
    assert "1 request passed without a record" in watch.report


def test_each_key_reaches_its_own_upstream_alone_and_is_never_stored(
    server, client, store, home, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ctxchats-own-key")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    server.queue(Answer(status=401, error=f"Incorrect API key provided: {KEY}"), f"Your key is {KEY}", "OK.")
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
    with ScriptedServer(tls=tls) as other:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url + "/?token=a-secret-in-the-query")
        with serving("--upstream", server.url + "/v1") as watch:
            url = watch.addresses["OPENAI_BASE_URL"] + "/chat/completions"
            for text in ("Hello", f"KEY={KEY}"):
                client.post(url, content=ask(text), headers={"Authorization": f"Bearer {KEY}", "X-Auth": KEY})
            client.post(url, content=ask("No key."))
            anthropic = {"content": ask("Hi", "anthropic"), "headers": {"x-api-key": KEY[::-1]}}
            client.post(watch.addresses["ANTHROPIC_BASE_URL"] + "/v1/messages", **anthropic)
            assert client.post(watch.root + "/v1/messages", **anthropic).status_code == 404
            down = client.post(watch.addresses["OLLAMA_HOST"] + "/api/chat", content=ask("Anyone?", "ollama"))
            assert down.status_code == 502 and "cannot be reached" in down.text

            for page in (
                {"Origin": "https://example.com"},
                {"Sec-Fetch-Site": "cross-site"},
                {"Host": "example.com"},
            ):
                assert client.post(url, content=ask("From a page."), headers=page).status_code == 403
            assert (
                client.get(url, headers={"Connection": "Upgrade", "Upgrade": "websocket"}).status_code == 426
            )
    assert [each.headers["Authorization"] for each in server.requests] == [f"Bearer {KEY}"] * 2 + [None]
    assert [(each.headers["x-api-key"], each.path) for each in other.requests] == [
        (KEY[::-1], "/v1/messages?token=a-secret-in-the-query")
    ]
    kept = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file()) + watch.report.encode()
    kept += b"".join(each.requests.body(1) for each in sessions(store).values())
    assert len(sessions(store)) == 5
    assert not any(secret.encode() in kept for secret in (KEY, KEY[::-1], "a-secret-in-the-query"))


def test_a_compressed_request_is_guarded_and_a_dead_recorder_stops_nothing(server, upstreams, client):
    with serving("--guard", "--pin", RULE) as watch:
        url = watch.root + PATHS["chat"]
        client.post(url, content=zstandard.compress(ask("Hello")), headers={"Content-Encoding": "zstd"})
        assert RULE in server.requests[-1].last and "Content-Encoding" not in server.requests[-1].headers
        psutil.Process(watch.pid).children()[0].kill()
        assert [client.post(url, content=ask("Still there?")).status_code for _ in range(2)] == [200, 200]
    assert "Recording stopped early" in watch.report


def test_the_command_has_the_terminal_and_its_status_is_passed_on(server, home):
    (home / "sessions.db").write_text("This is no database, and that must not stop the app. " * 100)
    script = (
        "import os, sys, httpx; url = os.environ['OPENAI_BASE_URL'] + '/chat/completions';"
        "print(httpx.post(url, content=input(), trust_env=False).status_code, sys.argv[1:]); sys.exit(7)"
    )
    command = [*WATCH, "--upstream", server.url + "/v1", "--", sys.executable, "-c", script, "--guard"]
    done = subprocess.run(
        command, input=json.dumps(body_of("chat", [user("Hi")])), capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (7, "200 ['--guard']\n")
    assert "1 request passed without a record" in done.stderr and "damaged" in done.stderr


def test_a_busy_port_or_a_missing_command_is_named():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        for flags, words in (
            (["--port", str(busy.getsockname()[1])], "--port"),
            (["no-such-app"], "no-such-app"),
        ):
            done = subprocess.run([*WATCH, *flags], capture_output=True, text=True)
            assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.fixture
def pointed(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.delenv("ENABLE_TOOL_SEARCH", raising=False)

    def point(*command, upstream=None):
        app = app_for(command)
        routes = app.routes(upstream, None)
        return routes.by_vendor[app.vendor], app.arguments(routes, 9), app.variables(routes, 9)

    return point


def test_claude_code_keeps_its_own_upstream_and_its_deferred_tools(pointed, tmp_path):
    route, _, variables = pointed("/usr/bin/claude")
    assert (
        route.url("/v1/messages", "") == route.url("/messages", "") == "https://api.anthropic.com/v1/messages"
    )
    assert variables["ENABLE_TOOL_SEARCH"] == "true"
    (tmp_path / "settings.json").write_text(
        '\ufeff{"env": {"ANTHROPIC_BASE_URL": "https://gateway.test/a/"}}'
    )
    route, words, variables = pointed("claude", "-p")
    assert route.url("/v1/messages", "") == "https://gateway.test/a/v1/messages"
    assert json.loads(words[2]) == {"env": {"ANTHROPIC_BASE_URL": variables["ANTHROPIC_BASE_URL"]}}
    assert "ENABLE_TOOL_SEARCH" not in variables


def test_codex_is_pointed_by_the_setting_that_it_uses(pointed, tmp_path):
    ours = "base_url=http://127.0.0.1:9/openai/v1"
    route, words, _ = pointed("codex", "exec", "-c", 'openai_base_url="https://one.test/v1"')
    assert (route.upstream, words) == ("https://one.test/v1", ["codex", "exec", "-c", f"openai_{ours}"])
    (tmp_path / "config.toml").write_text(
        'model_provider = "own"\n[model_providers.own]\nbase_url = "https://two.test/v1"'
    )
    route, words, _ = pointed("codex")
    assert (route.upstream, words) == ("https://two.test/v1", ["codex", "-c", f"model_providers.own.{ours}"])


def test_an_upstream_keeps_its_own_path(pointed, monkeypatch):
    route, _, variables = pointed("app", upstream="https://one.test/v1beta/openai/")
    assert variables["OPENAI_BASE_URL"] == "http://127.0.0.1:9/openai"
    assert route.url("/chat/completions", "") == "https://one.test/v1beta/openai/chat/completions"
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.test:3128")
    assert pointed("app")[2]["NO_PROXY"] == "127.0.0.1"
    with pytest.raises(UsageError, match="--upstream is not an address"):
        pointed("app", upstream="one.test/v1")
