"""A scripted model server on a real socket, for tests and benchmarks. It speaks all four wires.

with ScriptedServer(lambda seen: f"You said {seen.last}", window=1000) as server:
    server.queue(Answer(status=429, headers={"Retry-After": "0"}), "Hello")
    ...  # the base URL is server.url + "/v1" for the OpenAI wires, and server.url for the others
    assert server.requests[-1].messages[-1] == ("user", "Hi")
"""

import argparse
import contextlib
import functools
import json
import socket
import socketserver
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler

from ctxchat.context import tokens
from ctxchat.conversation.model import Usage
from ctxchat.text import common_start
from tests.support.server_answers import Answer, compacted, error_body, frames, overflow_message
from tests.support.server_rules import broken_rule
from tests.support.server_seen import Seen

__all__ = ["Answer", "ScriptedServer", "Seen"]

PATHS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/responses/compact": "responses",
    "/messages": "anthropic",
    "/api/chat": "ollama",
}
MESSAGE_TOKENS = 4


class ScriptedServer:
    """Answers from its queue, then from `respond`: a string, an Answer, or a function from Seen to either.

    A prompt over `window`, an unpaired tool call, a wrong `key` or a breach of `server_rules` is refused,
    and uses up no answer. Asked to compact, it makes a compaction of the answer's text.
    `routes` maps any other path to its JSON, or to an Answer with a status or raw bytes.
    """

    def __init__(
        self, respond=None, *, window=None, count=None, models=("scripted",), key=None, port=0, tls=None
    ):
        self.respond = "OK." if respond is None else respond
        self.window = window
        self.count = functools.lru_cache(maxsize=50_000)(count or tokens.count)
        self.models = list(models)
        self.key = key
        self.routes = {}
        self.keeps_reply = False  # in its cache, as llama.cpp does
        self.requests: list[Seen] = []  # calls to a model, refused ones too
        self.lookups: list[Seen] = []  # everything else
        self._queue = deque()
        self._cache = {}  # a tree of the prompts so far, a message to a level
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._errors = []
        self._http = _Http(("127.0.0.1", port), _Handler)
        self._http.script = self
        self.port = self._http.server_address[1]
        if tls:  # an ssl.SSLContext
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def queue(self, *answers):
        self._queue.extend(answers)

    def base_url(self, wire="chat"):
        return self.url + "/v1" if wire in ("chat", "responses") else self.url

    def stop(self):
        """Close every connection, as a server that dies would. A fault in the script is raised here."""
        if not self._stopping.is_set():
            self._stopping.set()
            socket.create_connection(("127.0.0.1", self.port)).close()  # wakes the thread in accept()
            self._thread.join()
            self._http.server_close()
            for connection in list(self._http.connections):
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        if self._errors:
            raise self._errors.pop(0)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def _serve(self):
        while not self._stopping.is_set():
            self._http.handle_request()

    def _answer(self, seen):
        """The answer to a call, its usage, and the call's number."""
        with self._lock:
            prompt = [("tools", json.dumps(seen.json["tools"]))] if seen.json.get("tools") else []
            prompt += seen.messages
            seen.prompt_tokens = sum(self.count(text) + MESSAGE_TOKENS for _, text in prompt)
            self.requests.append(seen)
            number = len(self.requests)
            answer = self._refusal(seen) or (self._queue.popleft() if self._queue else self.respond)
        answer = answer(seen) if callable(answer) else answer
        answer = Answer(answer) if isinstance(answer, str) else answer
        if answer.status != 200:
            return answer, None, number
        # Anthropic caches nothing without a marker.
        caching = seen.wire != "anthropic" or b'"cache_control"' in seen.body
        with self._lock:
            seen.cached_tokens = self._read_cache(seen.json.get("model"), prompt) if caching else 0
            if self.keeps_reply:
                self._read_cache(seen.json.get("model"), [*prompt, ("assistant", answer.text)])
        if answer.usage != "counted":
            return answer, answer.usage, number
        said = answer.text + "".join(name + given for _, name, given in answer.named_calls(number))
        thought = self.count(answer.thinking)
        written = (seen.prompt_tokens - seen.cached_tokens) * caching if seen.wire == "anthropic" else None
        usage = Usage(
            seen.prompt_tokens, seen.cached_tokens, written, None, self.count(said) + thought, thought or None
        )
        return compacted(seen, answer, usage) if seen.compacts else answer, usage, number

    def _refusal(self, seen):
        if refusal := self._wrong_key(seen):
            return refusal
        if call := seen.unpaired():
            return Answer(status=400, error=f"Each tool call needs its result straight after it: {call}")
        if words := broken_rule(seen):
            return Answer(status=400, error=words)
        if self.window is not None and seen.prompt_tokens > self.window:
            return Answer(status=400, error=overflow_message(seen.wire, seen.prompt_tokens, self.window))
        return None

    def _wrong_key(self, seen):
        given = seen.headers.get("x-api-key") or seen.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key is None or given == self.key:
            return None
        return Answer(status=401, error=f"Incorrect API key provided: {given[:7]}****{given[-4:]}.")

    def _read_cache(self, model, prompt):
        """The tokens that a prompt shares with the start of any earlier one. It is then remembered."""
        node, cached = self._cache.setdefault(model, {}), 0
        for role, text in prompt:
            if (role, text) in node:
                cached += self.count(text) + MESSAGE_TOKENS
            else:
                starts = [text[: common_start(text, other)] for kind, other in node if kind == role]
                cached += self.count(max(starts, key=len, default=""))
            node = node.setdefault((role, text), {})
        return cached

    def _look_up(self, seen):
        self.lookups.append(seen)
        path = seen.path.partition("?")[0]
        found = self._wrong_key(seen) or self.routes.get(path)
        if found is None and path in ("/models", "/v1/models"):
            found = {"object": "list", "data": [{"id": name, "object": "model"} for name in self.models]}
        elif found is None and path == "/api/tags":
            found = {"models": [{"name": name, "model": name} for name in self.models]}
        elif found is None:
            found = Answer(status=404, error=f"No such path: {path}")
        if isinstance(found, Answer):
            return found
        return Answer(raw=json.dumps(found).encode(), chunk_size=1 << 20, headers=_JSON)


_JSON = {"Content-Type": "application/json"}


class _Http(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def server_activate(self):
        self.connections = set()
        super().server_activate()

    def process_request(self, request, client_address):
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request):
        self.connections.discard(request)
        super().close_request(request)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # the client hung up
            super().handle()

    def log_message(self, *_):
        pass

    def do_POST(self):
        script, path = self.server.script, self.path.partition("?")[0]
        arrived, length = time.perf_counter(), int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionResetError
        wire = next((wire for end, wire in PATHS.items() if path.endswith(end) and body), "")
        seen = Seen(self.path, wire, self.headers, body, self.client_address[1], arrived)
        try:
            answer, usage, number = script._answer(seen) if wire else (script._look_up(seen), None, 0)
        except Exception as error:
            script._errors.append(error)
            answer = Answer(status=400, error=f"The script failed: {error!r}")
        if answer.status == 200:
            self._stream(wire or "chat", answer, usage, number)
        else:
            self._refuse(wire or "chat", answer)

    do_GET = do_POST

    def _head(self, answer, headers):
        self.send_response(answer.status)
        for name, value in (headers | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()

    def _refuse(self, wire, answer):
        error = error_body(wire, answer.error or answer.text or "Scripted failure", answer.status)
        body = json.dumps(error).encode() if answer.raw is None else answer.raw
        self._pause(answer, 0)
        self._head(answer, _JSON | {"Content-Length": str(len(body))})
        self.wfile.write(body)

    def _stream(self, wire, answer, usage, number):
        kind = "application/x-ndjson" if wire == "ollama" else "text/event-stream"
        self._head(answer, {"Content-Type": kind, "Transfer-Encoding": "chunked"})
        sent = 0
        self._pause(answer, sent)
        for data, is_chunk in frames(wire, answer, usage, number):
            if is_chunk and answer.delay:
                self.server.script._stopping.wait(answer.delay)
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            if is_chunk:
                sent += 1
                self._pause(answer, sent)
        self.wfile.write(b"0\r\n\r\n")

    def _pause(self, answer, sent):
        """Hold or hang up, if the answer says to after this many chunks."""
        stopping = self.server.script._stopping
        if answer.hold is not None and sent == answer.hold_after:
            while not (answer.hold.wait(0.02) or stopping.is_set()):
                pass
        if sent == answer.cut_after or stopping.is_set():
            raise ConnectionAbortedError


def main():
    parser = argparse.ArgumentParser(description="Run a scripted server and print its address.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--window", type=int)
    parser.add_argument("--reply", help="the text of every reply (default: an echo)")
    parser.add_argument("--delay", type=float, default=0.0, help="seconds before each chunk")
    given = parser.parse_args()

    def respond(seen):
        return Answer(given.reply or f"You said: {seen.last}", delay=given.delay)

    with ScriptedServer(respond, window=given.window, port=given.port) as server:
        print(server.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


if __name__ == "__main__":
    main()
