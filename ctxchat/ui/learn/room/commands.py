"""What a guest may type. Whatever is not listed here is closed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ctxchat.chat.api import Chat
from ctxchat.chat.commands.base import Command, CommandResult, Options
from ctxchat.chat.commands.table import CommandTable
from ctxchat.chat.host import Outcome
from ctxchat.chat.session import Session
from ctxchat.errors import CtxchatError
from ctxchat.text import one_line
from ctxchat.ui.learn.room.ticket import GUEST_MESSAGE

_WORDS = r"(?!.*(?<!\S)--\w).*"  # anything with no --option in it


def _words_and(*options: str) -> str:
    return rf"(?!.*(?<!\S)--(?!(?:{'|'.join(options)})\b)\w).*"


# Each command, with the arguments that it may have.
LISTED = {
    **dict.fromkeys(("learn", "export", "resume", "theme"), r"[\w-]*"),
    **dict.fromkeys(("help", "keys", "quit", "new", "find", "copy", "edit", "delegate"), _WORDS),
    **dict.fromkeys(("retry", "next", "previous"), r"\d*"),
    **dict.fromkeys(("pin", "unpin", "revoke", "enforce"), _WORDS),
    "rules": r"((dismiss|edit|replace|check)\b.*)?",
    "why": _words_and("message", "replay"),
    "compact": _words_and("preview", "edit", "extract"),
    "note": _words_and("remove"),
    "system": _words_and("clear"),
    **dict.fromkeys(("reset", "handoff", "summary", "undo", "losses", "restore"), _WORDS),
    **dict.fromkeys(("drop", "undrop", "keep", "unkeep", "budget", "policy", "remind"), _WORDS),
    **dict.fromkeys(("context", "cache", "cost"), _WORDS),
}


def closed(what: str) -> CtxchatError:
    return CtxchatError("guest", f"{what} is closed to guests. /help lists what is open.")


def _is_open(name: str, rest: str) -> bool:
    return bool(re.fullmatch(LISTED[name], rest, re.DOTALL | re.IGNORECASE))


def _guarded(command: Command) -> Command:
    async def run(session: Session, rest: str) -> CommandResult:
        if not _is_open(command.name, rest):
            raise closed(f"/{command.name} {one_line(rest, 40)}")
        return await command.run(session, rest)

    def complete(session: Session, before: list[str], typed: str) -> Options:
        found = command.complete(session, before, typed) if command.complete else ()
        return (each for each in found if _is_open(command.name, " ".join((*before, each[0]))))

    return replace(command, run=run, complete=complete)


class GuestCommands(CommandTable):
    def __init__(self) -> None:
        self._closed: set[str] = set()
        super().__init__()

    def add(self, *commands: Command) -> None:
        super().add(*(_guarded(each) for each in commands if each.name in LISTED))
        self._closed.update(name for each in commands for name in (each.name, *each.aliases))

    def lookup(self, name: str) -> Command:
        if name in self._closed and not self.find(name):
            raise closed(f"/{name}")
        return super().lookup(name)


class GuestChat(Chat):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.commands = GuestCommands()

    async def submit(self, line: str, mentions: Sequence[Path] | None = None) -> Outcome:
        """An @ attaches nothing."""
        if len(line) > GUEST_MESSAGE:
            text = f"A message in this room may have {GUEST_MESSAGE:,} characters. Shorten it."
            return Outcome(error=CtxchatError("too_large", text), unanswered=True)
        return await super().submit(line, ())
