"""The engine's child process: started on need, restarted if it dies, shared by the chats of one app."""

import asyncio
import importlib.util
import json
import os
import platform
import secrets
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO

from ctxchat.errors import CtxchatError
from ctxchat.providers.builtin.sources import models_dir
from ctxchat.settings import paths

LOG_LIMIT = 2_000_000  # bytes; a longer log is begun again at the next start

_shared: dict[tuple[Path, int], "Engine"] = {}

Child = subprocess.Popen[bytes]

# llama.cpp's threads wait for each other by spinning. When other work takes a core, the spinners
# starve the thread that they wait for; a short spin and then sleep stays quick either way.
_QUIET_THREADS = {"OMP_WAIT_POLICY": "passive", "GOMP_SPINCOUNT": "1000", "OPENBLAS_NUM_THREADS": "1"}


def spawn(script: str, *arguments: str, stdout: int, stderr: IO[bytes]) -> Child:
    """A child outside the terminal's process group, so that Ctrl+C reaches only the app."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        # -P keeps the script's folder off the import path.
        [sys.executable, "-P", str(Path(__file__).with_name(script)), *arguments],
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        env=_QUIET_THREADS | dict(os.environ),
        start_new_session=True,
        creationflags=flags,
    )


def end(child: Child) -> None:
    child.kill()
    child.wait()
    if child.stdin:
        with suppress(OSError):
            child.stdin.close()


def is_installed() -> bool:
    return importlib.util.find_spec("xllamacpp") is not None


def check_installed() -> None:
    if not is_installed():
        raise CtxchatError(
            "engine",
            f"The built-in engine needs the xllamacpp package, which is not installed on this "
            f"{platform.system()} {platform.machine()} machine. Build it with `pip install xllamacpp`, "
            "or choose a provider or a local server with -m, such as -m ollama/MODEL.",
        )


def log_file() -> Path:
    return paths.log_dir() / "engine.log"


class Engine:
    def __init__(self, weights: Path, window: int) -> None:
        self.weights = weights
        self.window = window
        self.key = secrets.token_urlsafe(24)
        self.child: Child | None = None
        self._address: Future[str] = Future()
        self._users = 0

    @classmethod
    def share(cls, weights: Path, window: int) -> "Engine":
        """The engine for these weights. Call `release` once for each call of this."""
        engine = _shared.setdefault((weights, window), cls(weights, window))
        engine._users += 1
        return engine

    def release(self) -> None:
        self._users -= 1
        if not self._users:
            del _shared[self.weights, self.window]
            self._stop()

    async def address(self) -> str:
        """Where the engine listens, once it does."""
        if self.child is None or self.child.poll() is not None:
            self._start()
        child, starting = self.child, self._address
        # Shielded, so that one chat's Esc does not cancel the start for the others.
        address = await asyncio.shield(asyncio.wrap_future(starting))
        if not address:
            if self.child is child:
                self._stop()
            ours = self.weights.is_relative_to(models_dir())
            remedy = "Delete the file to have it made anew" if ours else "Replace the file"
            raise CtxchatError(
                "engine",
                f"The built-in engine could not load {self.weights}. The file may be damaged, too new for "
                f"the engine or too large for the memory; {log_file()} has the details. "
                f"{remedy}, or choose another model.",
            )
        return address

    async def has_died(self) -> bool:
        """Waits a moment, since a dying process closes its sockets before it is seen to have ended."""
        child = self.child
        for _ in range(50):
            if child is None or child.poll() is not None:
                return True
            await asyncio.sleep(0.02)
        return False

    def _start(self) -> None:
        self._stop()
        log = log_file()
        try:
            log.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            log.parent.mkdir(mode=0o700, exist_ok=True)
            with log.open("ab") as file:
                if file.tell() > LOG_LIMIT:
                    file.truncate(0)
                self.child = spawn("serve.py", stdout=subprocess.PIPE, stderr=file)
        except OSError as error:
            raise CtxchatError(
                "engine", f"Cannot start the built-in engine: {error}. Check that {log} can be written."
            ) from error
        self._address = Future()
        settings = {"weights": str(self.weights), "window": self.window, "key": self.key}
        threading.Thread(target=_greet, args=(self.child, settings, self._address), daemon=True).start()

    def _stop(self) -> None:
        if self.child:
            end(self.child)
        self.child = None


def _greet(child: Child, settings: dict[str, object], address: Future[str]) -> None:
    """Hand over the settings, and wait for the address: empty if the child ends first."""
    assert child.stdin and child.stdout
    line = b""
    with suppress(OSError, ValueError), child.stdout:
        child.stdin.write(json.dumps(settings).encode() + b"\n")
        child.stdin.flush()
        line = child.stdout.readline()
    address.set_result(line.decode().strip())
