"""What `ctxchat watch` adds to a request of 1 MB, beside a direct connection and claude-tap.

python -m benchmarks.watching    # needs Linux and unshare; exits 1 if a target is missed
"""

import http.client
import json
import os
import random
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from ctxchat.conversation.model import Usage
from tests.support.server_answers import Answer, frames

TAP = Path(__file__).resolve().parents[1] / ".peers/claude-tap"
UPSTREAM, ROUNDS, REQUESTS = 8000, 100, 1000
REPLY = "That is done."
ANSWER = b"".join(data for data, _ in frames("anthropic", Answer(REPLY), Usage(), 1))
RANDOM = random.Random(0)
WORDS = [
    word
    for word in (Path(__file__).resolve().parents[1] / "LICENSE").read_text().lower().split()
    if word.isalpha()
]


class Upstream(BaseHTTPRequestHandler):
    """It answers at once, so that all the time is the proxy's."""

    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(ANSWER)}\r\n\r\n"
        self.wfile.write(head.encode() + ANSWER)


def words(count):
    return " ".join(RANDOM.choices(WORDS, k=count))


class AgentChat:
    """An agent's chat: 1 MB of tool results, and then a short message for each request."""

    def __init__(self):
        self.messages = [{"role": "user", "content": "From now on, never use semicolons."}]
        for number in range(100):
            call = {"type": "tool_use", "id": f"call_{number}", "name": "read", "input": {}}
            result = {"type": "tool_result", "tool_use_id": f"call_{number}", "content": words(1650)}
            self.messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]

    def next_body(self):
        self.messages += [
            {"role": "assistant", "content": REPLY},
            {"role": "user", "content": f"What of {words(30)}?"},
        ]
        return json.dumps({"model": "scripted", "stream": True, "messages": self.messages}).encode()


def first_byte(connection, body):
    """Milliseconds from sending a request to the first byte of its answer's body."""
    start = time.perf_counter()
    connection.request("POST", "/v1/messages", body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    first, taken = response.read(1), time.perf_counter() - start
    assert first + response.read() == ANSWER
    return taken * 1000


@contextmanager
def started(command, port, home):
    """Gives the process and a connection to it."""
    environment = os.environ | {"HOME": home, "CTXCHAT_HOME": home, "XDG_DATA_HOME": home}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env=environment, cwd=home, **quiet) as process:
        try:
            while process.poll() is None:
                with closing(socket.socket()) as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield psutil.Process(process.pid), http.client.HTTPConnection("127.0.0.1", port)
        finally:
            process.terminate()


def watch(port, *flags):
    upstream = ["--wire", "anthropic", "--upstream", f"http://127.0.0.1:{UPSTREAM}"]
    return [sys.executable, "-m", "ctxchat", "watch", *upstream, "--port", str(port), *flags]


def until_idle(*processes):
    """A real model takes seconds, in which each proxy finishes its record."""

    def used():
        return [sum(each.cpu_times()[:2]) for one in processes for each in (one, *one.children())]

    last = None
    while last != (last := used()):
        time.sleep(0.06)


def latency():
    tap = [
        TAP / "bin/claude-tap",
        "--tap-no-launch",
        "--tap-no-live",
        "--tap-no-open",
        "--tap-host",
        "127.0.0.1",
    ]
    tap += ["--tap-port", "8003", "--tap-target", f"http://127.0.0.1:{UPSTREAM}"]
    commands = {"watch": watch(8001), "watch --guard": watch(8002, "--guard"), "claude-tap": tap}
    with ExitStack() as stack:
        proxies = {
            name: stack.enter_context(
                started(command, port, stack.enter_context(tempfile.TemporaryDirectory()))
            )
            for port, (name, command) in enumerate(commands.items(), 8001)
        }
        ways = {"direct": http.client.HTTPConnection("127.0.0.1", UPSTREAM)}
        ways |= {name: connection for name, (_, connection) in proxies.items()}
        chat, times = AgentChat(), {name: [] for name in ways}
        for _ in range(ROUNDS):
            body = chat.next_body()
            for name, connection in ways.items():
                times[name].append(first_byte(connection, body))
                until_idle(*(process for process, _ in proxies.values()))
    direct = statistics.median(times.pop("direct"))
    print(f"First byte, in {ROUNDS} requests of {len(body) / 1e6:.1f} MB.\nDirect: {direct:.1f} ms. Added:")
    added = {name: statistics.median(each) - direct for name, each in times.items()}
    for name, each in times.items():
        late = statistics.quantiles(each, n=20)[-1] - direct
        print(f"  {name:<14} median {added[name]:5.1f} ms, 95th percentile {late:5.1f} ms")
    return added["watch"] <= min(10, added["claude-tap"])


def growth():
    with tempfile.TemporaryDirectory() as home, started(watch(8004), 8004, home) as (process, connection):
        chat, sent, figures = AgentChat(), 0, []
        print("One after another, with no pause:")
        for number in range(1, REQUESTS + 1):
            body = chat.next_body()
            first_byte(connection, body)
            sent += len(body)
            if number in (REQUESTS // 10, REQUESTS // 2, REQUESTS):
                stored = store_size(Path(home, "sessions.db"), number)
                memory = [each.memory_info().rss / 2**20 for each in (process, *process.children())]
                figures.append((sum(memory), stored, sent))
                print(
                    f"  after {number:>5,}: {sent / 1e6:7,.0f} MB sent, {stored / 1e6:4.1f} MB stored; "
                    f"the proxy has {memory[0]:.0f} MiB and the recorder {memory[1]:.0f}"
                )
    (early_memory, early_store, early_sent), (memory, stored, sent) = figures[0], figures[-1]
    return memory < 1.15 * early_memory and stored - early_store < (sent - early_sent) / 100


def store_size(file, requests):
    """Once it has that many."""
    while True:
        time.sleep(1)
        if file.exists():
            with closing(sqlite3.connect(file)) as db:
                if db.execute("SELECT count(*) FROM requests").fetchone() == (requests,):
                    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
                    return db.execute(query).fetchone()[0]


def main():
    if "--isolated" not in sys.argv:
        if not (TAP / "bin/claude-tap").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", TAP], check=True)
            subprocess.run([TAP / "bin/pip", "install", "-qq", "claude-tap==0.1.146"], check=True)
        again = [sys.executable, "-m", "benchmarks.watching", "--isolated"]
        os.execvp("unshare", ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *again])
    server = ThreadingHTTPServer(("127.0.0.1", UPSTREAM), Upstream)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    missed = [part.__name__ for part in (latency, growth) if not part()]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
