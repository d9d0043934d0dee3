"""One writer a session. The system frees the lock when its process ends, however that happens."""

from contextlib import suppress
from pathlib import Path

import filelock

from ctxchat.errors import CtxchatError


class Lock:
    def __init__(self, store: Path, session: str) -> None:
        self._path = store.with_name("locks") / session
        self._lock = filelock.FileLock(self._path, mode=0o600, blocking=False, thread_local=False)
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._lock.acquire()
        except filelock.Timeout as error:
            raise CtxchatError(
                "locked",
                f"Session {session} is open in another ctxchat. Close that one, or add --fork for a copy.",
            ) from error
        except OSError as error:
            raise CtxchatError(
                "store",
                f"Cannot write {self._path}: {error}. "
                "Check the folder's permissions and free space, or use --no-save.",
            ) from error

    def release(self) -> None:
        # Unlinked while still held, so nobody can lock the old file while another makes a new one.
        with suppress(OSError):
            self._path.unlink()
        self._lock.release()
