"""The proxy's end of the recording process.

Recording has a process of its own, so that neither its work nor its failure can hold up the app.
"""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from ctxchat.watch.traffic import HEAD, Closed, Guarded, RequestSeen, Traffic, WatchOptions, framed

_BATCH = 0.02  # seconds that traffic waits, so that the request is on its way before it is copied
_MOST_BEHIND = 8_000_000  # bytes; past this, bodies wait on disk and not in memory
_PATIENCE = 30  # seconds that a request waits for the guard
_STOPPED = (
    "Recording stopped early, so the session may lack its last requests. The app's traffic still passed."
)


class RecorderLink:
    def __init__(self, process: asyncio.subprocess.Process, options: WatchOptions, spool: Path) -> None:
        assert process.stdin and process.stdout
        self.guards = options.guard
        self.report = _STOPPED  # until the process gives its own
        self._process, self._pipe, self._spool = process, process.stdin, spool
        self._outbox: list[Traffic] = []
        self._waiting: dict[int, asyncio.Future[bytes | None]] = {}
        self._pipe.write(framed(options))
        self._listening = asyncio.create_task(self._listen(process.stdout))

    def tell(self, traffic: Traffic) -> None:
        if not self._outbox:
            asyncio.get_running_loop().call_later(_BATCH, self._flush)
        self._outbox.append(traffic)

    async def guard(self, request: RequestSeen) -> bytes | None:
        """Tell of a request, and give the body to send in its place, if there is one."""
        if self._listening.done():
            return None
        answer = self._waiting[request.id] = asyncio.Future()
        self._outbox.append(request)
        self._flush()
        try:
            return await asyncio.wait_for(answer, _PATIENCE)
        except TimeoutError:
            with suppress(ProcessLookupError):
                self._process.kill()  # It would record an addition that was never sent.
            return None
        finally:
            del self._waiting[request.id]

    def _flush(self) -> None:
        outbox, self._outbox = self._outbox, []
        for each in () if self._pipe.is_closing() else outbox:
            if isinstance(each, RequestSeen) and self._pipe.transport.get_write_buffer_size() > _MOST_BEHIND:
                with suppress(OSError):
                    (file := self._spool / str(each.id)).write_bytes(each.body)
                    each = msgspec.structs.replace(each, body=b"", spooled=str(file))
            self._pipe.write(framed(each))

    async def _listen(self, pipe: asyncio.StreamReader) -> None:
        decoder: msgspec.msgpack.Decoder[Guarded | Closed] = msgspec.msgpack.Decoder(Guarded | Closed)
        with suppress(asyncio.IncompleteReadError):
            while True:
                told = decoder.decode(await pipe.readexactly(int.from_bytes(await pipe.readexactly(HEAD))))
                if isinstance(told, Closed):
                    self.report = told.report
                elif (answer := self._waiting.get(told.id)) and not answer.done():
                    answer.set_result(told.body)
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(None)

    async def aclose(self) -> None:
        """Wait until all that was told is stored."""
        self._flush()
        self._pipe.close()
        await self._listening
        await self._process.wait()


@asynccontextmanager
async def recording(options: WatchOptions) -> AsyncIterator[RecorderLink]:
    # -P keeps the working folder off the import path. In a session of its own, it gets no Ctrl+C.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "ctxchat.watch.worker"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,
    )
    with TemporaryDirectory(prefix="ctxchat-watch-") as spool:
        link = RecorderLink(process, options, Path(spool))
        try:
            yield link
        finally:
            await link.aclose()
