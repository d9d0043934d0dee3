"""A watch from start to end: the proxy is up for as long as the command runs, or the user looks on."""

import asyncio
import logging
import os
import shutil
import signal
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from ctxchat.errors import CtxchatError
from ctxchat.watch.clients import App
from ctxchat.watch.link import recording
from ctxchat.watch.proxy import listening
from ctxchat.watch.routes import Routes
from ctxchat.watch.traffic import WatchOptions

_ENDING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP")]


async def watching(
    routes: Routes, options: WatchOptions, port: int, during: Callable[[int], Awaitable[int]]
) -> tuple[int, str]:
    """Serve while `during` runs, which is given the port. Gives its status, and the closing report."""
    logging.getLogger("aiohttp").addHandler(logging.NullHandler())  # The terminal is the app's.
    async with recording(options) as link, listening(routes, link, port) as port:
        status = await during(port)
    return status, link.report


def watching_behind(
    routes: Routes, options: WatchOptions, port: int, during: Callable[[int], None]
) -> tuple[int, str]:
    """As `watching`, but in a thread, so that a busy or blocked screen does not stop the traffic."""
    listening_on: Future[int] = Future()
    ended: Future[int] = Future()

    async def wait(port: int) -> int:
        listening_on.set_result(port)
        return await asyncio.wrap_future(ended)

    with ThreadPoolExecutor(1) as pool:
        served = pool.submit(asyncio.run, watching(routes, options, port, wait))
        served.add_done_callback(lambda _: listening_on.cancel())
        try:
            with suppress(CancelledError):
                during(listening_on.result())
        finally:
            ended.set_result(0)
        return served.result()


async def run_command(app: App, routes: Routes, port: int) -> int:
    """Gives its exit status as a shell would."""
    program, *arguments = app.arguments(routes, port)
    try:
        child = await asyncio.create_subprocess_exec(
            shutil.which(program) or program, *arguments, env=os.environ | app.variables(routes, port)
        )
    except OSError as error:
        raise CtxchatError("not_found", f"Cannot run {program}: {error.strerror}. Check its name.") from error

    def pass_on(number: signal.Signals) -> None:
        # The terminal has sent Ctrl+C to the command too, which decides what that means.
        if number.name in ("SIGTERM", "SIGHUP") or not _has_the_terminal():
            with suppress(ProcessLookupError):
                child.send_signal(number)

    with _signals_to(pass_on):
        status = await child.wait()
    return 128 - status if status < 0 else status


async def until_stopped() -> int:
    stopped = asyncio.Event()
    with _signals_to(lambda number: stopped.set()):
        await stopped.wait()
    return 0


def _has_the_terminal() -> bool:
    if os.name == "nt":
        return True
    with suppress(OSError), Path(os.ctermid()).open() as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


@contextmanager
def _signals_to(handle: Callable[[signal.Signals], object]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    before = {
        each: signal.signal(each, lambda number, _: loop.call_soon_threadsafe(handle, signal.Signals(number)))
        for each in _ENDING
        if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN  # under nohup
    }
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
