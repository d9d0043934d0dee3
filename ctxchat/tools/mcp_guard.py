"""A small process between ctxchat and a stdio server: it bounds the server's output and ends it.

However ctxchat dies, this process sees its stdin close, so the server never outlives the app.
It is run as a script with the standard library alone, to start quickly.
"""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from typing import IO

ORDERS = "CTXCHAT_GUARD"  # the variable that brings the command, and the secrets to keep out of the log
MESSAGE_LIMIT = 32_000_000  # bytes; a result often comes twice in its message, as text and as structure
LOG_LIMIT = 1_000_000  # bytes; a full log starts again
LOG_LINE = 4000  # bytes kept of one line
# More than any of these in FLOOD_SECONDS, with nothing new asked, is a flood.
FLOOD_SECONDS, FLOOD_MESSAGES, FLOOD_LINES, FLOOD_BYTES = 10, 10_000, 100_000, 8 * MESSAGE_LIMIT
GRACE = 0.8  # seconds to leave after stdin closes, and again after SIGTERM


class Watchdog:
    def __init__(self, secrets: list[str]) -> None:
        spellings = (spelling for secret in secrets for spelling in (secret, json.dumps(secret)[1:-1]))
        self.secrets = [spelling.encode(errors="replace") for spelling in dict.fromkeys(spellings)]
        self.requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.asked = 0.0
        self.verdict = ""
        self.over = threading.Event()
        self.writing = threading.Lock()

    def run(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        try:
            server = subprocess.Popen(
                [shutil.which(command[0]) or command[0], *command[1:]], stdin=pipe, stdout=pipe, stderr=pipe
            )
        except OSError as error:
            self.log(f"cannot run {command[0]}: {error.strerror}".encode(errors="replace"))
            return
        signal.signal(signal.SIGTERM, lambda *_: self.over.set())
        threads = [
            threading.Thread(target=self.listen, daemon=True),
            threading.Thread(target=self.feed, args=[server.stdin], daemon=True),
            threading.Thread(target=self.relay, args=[server.stdout], daemon=True),
            threading.Thread(target=self.record, args=[server.stderr], daemon=True),
        ]
        for thread in threads:
            thread.start()
        while server.poll() is None and not self.over.wait(0.2):
            pass
        self.requests.put(b"")
        status = _wait(server, 0 if self.verdict else GRACE)
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGTERM)
            _wait(server, GRACE)
        for thread in threads[2:]:
            thread.join(0.15)  # for the server's last words
        if self.verdict or status:
            self.log((self.verdict or f"exit status {status}").encode())
        server.kill()

    def listen(self) -> None:
        """Apart from `feed`, so that a server that has stopped reading cannot hide the end of stdin."""
        with contextlib.suppress(OSError):
            while data := os.read(0, 65536):
                self.asked = time.monotonic()
                self.requests.put(data)
        self.over.set()

    def feed(self, stdin: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stdin:
            while data := self.requests.get():
                stdin.write(data)
                stdin.flush()

    def relay(self, stdout: IO[bytes]) -> None:
        since, messages, lines, size = 0.0, 0, 0, 0
        with contextlib.suppress(OSError):
            while line := stdout.readline(MESSAGE_LIMIT + 1):
                now = time.monotonic()
                if self.asked > since or now > since + FLOOD_SECONDS:
                    since, messages, lines, size = now, 0, 0, 0
                lines, size = lines + 1, size + len(line)
                if len(line) > MESSAGE_LIMIT:
                    self.verdict = f"it sent a message over the limit of {MESSAGE_LIMIT / 1e6:g} MB"
                    break
                if messages > FLOOD_MESSAGES or lines > FLOOD_LINES or size > FLOOD_BYTES:
                    self.verdict = "it flooded its output"
                    break
                if line.lstrip().startswith(b"{"):
                    messages += 1
                    sys.stdout.buffer.write(line)
                    sys.stdout.buffer.flush()
                elif lines < 1000:
                    self.log(line)  # a banner or a stray print
        self.over.set()

    def record(self, stderr: IO[bytes]) -> None:
        fresh = True
        while line := stderr.readline(16 * LOG_LINE):
            if fresh:  # the rest of a long line might begin in the middle of a secret
                self.log(line)
            fresh = line.endswith(b"\n")

    def log(self, line: bytes) -> None:
        for secret in self.secrets:
            line = line.replace(secret, b"[hidden]")
        with self.writing, contextlib.suppress(OSError):
            if os.fstat(2).st_size > LOG_LIMIT:
                os.ftruncate(2, 0)
            os.write(2, line[:LOG_LINE].rstrip() + b"\n")


def _wait(server: "subprocess.Popen[bytes]", seconds: float) -> int | None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        return server.wait(seconds)
    return None


def main() -> None:
    orders = json.loads(os.environ.pop(ORDERS))
    try:
        Watchdog(orders["secrets"]).run(orders["command"])
    finally:
        # The SDK made this process the leader of a group (on Windows, a job that it ends itself),
        # which holds the server and whatever the server started.
        if sys.platform != "win32":
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(0)


if __name__ == "__main__":
    main()
