"""The SQLite file: opening it safely, transactions, and its failures in plain words."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ctxchat.errors import CtxchatError

FORMAT = 2
APPLICATION_ID = 0x63747863  # "ctxc"
SPAN = 1 << 32  # the keys that one session owns in each table
_PATIENCE = 20.0  # seconds to wait for another process's transaction
_READER_PATIENCE = 3.0  # and for a reader to finish, so that erased text can be wiped


class Database:
    """One connection. With no path it is in memory, and nothing reaches the disk."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._writing = False
        try:
            if path:
                _prepare_file(path)
            self._read_only = bool(path and not all(os.access(p, os.W_OK) for p in (path, path.parent)))
            self._connection = (
                _read_only(path)
                if path and self._read_only
                else sqlite3.connect(path or ":memory:", timeout=_PATIENCE, isolation_level=None)
            )
        except (OSError, sqlite3.Error) as error:
            raise self._explain(error) from error
        try:
            self._check_format()
        except BaseException:
            self._connection.close()
            raise

    def _check_format(self) -> None:
        version, owner, tables = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        )[0]
        if version > FORMAT:
            raise CtxchatError(
                "store",
                f"{self.path} is in format {version}, from a newer ctxchat; this one reads format {FORMAT}. "
                "It was left as it is. Upgrade ctxchat, or set CTXCHAT_HOME to another folder.",
            )
        self._format = version
        if tables and owner != APPLICATION_ID:
            raise CtxchatError(
                "store", f"{self.path} is another program's database. Move it away, or set CTXCHAT_HOME."
            )
        self.run("PRAGMA secure_delete = ON")
        self.run("PRAGMA synchronous = NORMAL")
        if not self.path:
            self.run("PRAGMA temp_store = MEMORY")
        if not tables:
            self._create()

    def _create(self) -> None:
        deadline = time.monotonic() + _PATIENCE
        while True:  # SQLite does not wait for a lock on this statement, and two apps may start at once
            try:
                self.run("PRAGMA journal_mode = WAL")
                break
            except CtxchatError as error:
                if error.code != "busy" or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        with self.write():
            if not self.value("PRAGMA user_version"):
                for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";\n"):
                    self.run(statement)
                self.run(f"PRAGMA application_id = {APPLICATION_ID}")
                self.run(f"PRAGMA user_version = {FORMAT}")

    def run(self, sql: str, *values: Any) -> sqlite3.Cursor:
        try:
            return self._connection.execute(sql, values)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        try:
            self._connection.executemany(sql, rows)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def rows(self, sql: str, *values: Any) -> list[Any]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def pages(self, sql: str, *values: Any) -> Iterator[list[Any]]:
        """A query's rows, read only as far as they are wanted."""
        try:
            with closing(self._connection.execute(sql, values)) as cursor:
                while page := cursor.fetchmany(100):
                    yield page
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def scan(self, table: str, columns: str, base: int, after: int = 0) -> Iterator[Any]:
        """One session's rows in order, key first, a page at a time so that they may be changed meanwhile."""
        key = base + after
        query = f"SELECT key, {columns} FROM {table} WHERE key > ? AND key < ? ORDER BY key LIMIT 200"
        while page := self.rows(query, key, base + SPAN):
            yield from page
            key = page[-1][0]

    def last_number(self, table: str, base: int) -> int:
        key = self.value(f"SELECT max(key) FROM {table} WHERE key >= ? AND key < ?", base, base + SPAN)
        return int(key - base) if key else 0

    @contextmanager
    def write(self, *, durable: bool = False) -> Iterator[None]:
        """A transaction; inside another it joins that one. Any commit survives a crash of the app,
        and a durable one, with all before it, a power cut too."""
        if self._writing:
            yield
            return
        self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self.run("BEGIN IMMEDIATE")
        self._writing = True
        try:
            # Format 2 only adds to format 1, so an older file needs nothing but its new number.
            if 0 < self._format < FORMAT:
                self.run(f"PRAGMA user_version = {FORMAT}")
            yield
            self.run("COMMIT")
            self._format = FORMAT
        except BaseException:
            self._connection.rollback()
            raise
        finally:
            self._writing = False

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the index, the free pages or the write-ahead log."""
        self.run("INSERT INTO search (search) VALUES ('optimize')")
        self.run("VACUUM")
        if not self.clear_log(wait=_READER_PATIENCE):
            raise CtxchatError(
                "busy",
                f"It is removed from the chats, but another program is reading {self.path}, and that keeps an"
                " old copy on disk. Close that program, then run `ctxchat sessions` to wipe the copy.",
            )

    def clear_log(self, wait: float = 0) -> bool:
        """Empty the write-ahead log, which holds old versions of rows. False if a reader prevents that."""
        if self._writing or self._read_only:
            return False
        self.run(f"PRAGMA busy_timeout = {int(wait * 1000)}")
        try:
            return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self.run(f"PRAGMA busy_timeout = {int(_PATIENCE * 1000)}")

    def close(self) -> None:
        with suppress(CtxchatError):
            self.clear_log()  # SQLite does so itself only if no other program has the file open
        self._connection.close()

    def damaged(self) -> CtxchatError:
        """For a row that SQLite reads and ctxchat cannot."""
        return CtxchatError(
            "store", f"This session is damaged in {self.path}. Restore a backup, or start another session."
        )

    def _explain(self, error: Exception) -> CtxchatError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return CtxchatError("busy", f"Another program is holding {self.path}. Try again in a moment.")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            remedy = "It is damaged, and was left as it is. Restore a backup, or move it away to start afresh"
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            remedy = "The disk may be full. Free some space and try again; what was saved is safe"
        else:
            remedy = "Check its folder's permissions and free space, set CTXCHAT_HOME, or use --no-save"
        cause = error.strerror if isinstance(error, OSError) else error
        return CtxchatError("store", f"Cannot use {self.path}: {cause}. {remedy}.")


def _prepare_file(path: Path) -> None:
    """Make the file private before SQLite sees it; its journal then gets the same permissions."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _read_only(path: Path) -> sqlite3.Connection:
    """SQLite wants to make files beside a database even to read it, which a read-only disk refuses."""
    address = f"{path.resolve().as_uri()}?mode=ro"
    if not Path(f"{path}-wal").exists():
        return sqlite3.connect(f"{address}&immutable=1", uri=True, isolation_level=None)
    if Path(f"{path}-shm").exists():
        return sqlite3.connect(address, uri=True, timeout=_PATIENCE, isolation_level=None)
    # A backup may have the log without its index. With no locks, SQLite builds that in memory.
    vfs = "win32-none" if os.name == "nt" else "unix-none"
    connection = sqlite3.connect(f"{address}&vfs={vfs}", uri=True, isolation_level=None)
    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    return connection
