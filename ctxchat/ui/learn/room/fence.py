"""Keeping a guest's process from the teacher's files, programs, keys and servers.

The list of commands is what a guest meets. This stands behind it, for any key or dialog that it misses.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ctxchat

_KEPT = ("LANG", "LC_ALL", "TZ", "COLUMNS", "ROWS", "SYSTEMROOT")
_PROGRAMS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"}
_WRITING = os.O_WRONLY | os.O_RDWR


def confine(home: Path, relay: str) -> None:
    """From here on, only `home` is written, only it and code are read, and only the relay is reached."""
    kept = {name: value for name, value in os.environ.items() if name in _KEPT}
    os.environ.clear()
    os.environ.update(kept, PATH="", CTXCHAT_HOME=str(home), HOME=str(home), TMPDIR=str(home))
    os.chdir(home)
    tempfile.tempdir = str(home)  # An earlier import may have settled on the machine's own.
    package, own = Path(ctxchat.__file__).resolve().parent, home.resolve()
    # A checkout's own folder is on the import path too, and may hold anything.
    imported = {Path(each).resolve() for each in sys.path if each} - {package.parent}
    installed = [package.parent] if package.parent.name in ("site-packages", "dist-packages") else []
    libraries = Path("/proc/self/maps").resolve()  # where threadpoolctl finds numpy's threads
    readable = (own, package, package.parent / "themes", libraries, *imported, *installed)
    address = urlsplit(relay)

    def is_within(path: Any, folders: tuple[Path, ...]) -> bool:
        if isinstance(path, int):  # a file that is open already
            return True
        real = Path(os.path.realpath(os.fsdecode(path or ".")))
        return any(real.is_relative_to(folder) for folder in folders)

    def allows(event: str, arguments: tuple[Any, ...]) -> bool:
        if event == "open":
            return is_within(arguments[0], (own,) if arguments[2] & _WRITING else readable)
        if event in ("os.listdir", "os.scandir"):
            return is_within(arguments[0], readable)
        if event == "socket.connect":
            return bool(arguments[1][:2] == (address.hostname, address.port))
        return event not in _PROGRAMS

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if not allows(event, arguments):
            raise PermissionError(13, "That is closed to guests")

    sys.addaudithook(check)
