"""The draft: saving it, costing it and its files, completing it, and recalling earlier ones."""

import asyncio
import re
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from textual.timer import Timer

from ctxchat.chat.api import Chat
from ctxchat.chat.commands.base import parse_command
from ctxchat.chat.host import Completion
from ctxchat.chat.session import Session
from ctxchat.context.assemble import attachment_tokens
from ctxchat.conversation.message import Attachment
from ctxchat.errors import CtxchatError
from ctxchat.store.reader import Reader
from ctxchat.tools import attachments
from ctxchat.tools.mentions import complete_path
from ctxchat.ui.composer.composer import Composer
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.inspector.column import Inspector
from ctxchat.ui.notices import PendingBar
from ctxchat.ui.runner import Runner

_PAUSE = 0.25  # seconds from a key to the saving and costing of the draft
_RECALLED = 200  # messages looked through for history
_MENTION = re.compile(r"(?<![^\s(])@((?:\\ |\S){0,500})\Z")
_REDACT = re.compile(r"^[ \t]*/redact\b.*", re.IGNORECASE | re.MULTILINE | re.DOTALL)
Costed = tuple[str, Attachment | None, int | str]  # a name, the file, and its tokens or why it is unread


class Drafts:
    def __init__(
        self, session: Session, runner: Runner, composer: Composer, tray: PendingBar, inspector: Inspector
    ) -> None:
        self._session, self._runner = session, runner
        self._composer, self._tray, self._inspector = composer, tray, inspector
        self._typed: list[Draft] = []
        self._saved = ""
        self._timer: Timer | None = None
        self._warned = False

    # Keeping it

    def recover(self, new: bool = False) -> None:
        """Bring back this session's unsent text; for a new session, that of the session used last."""
        self._saved = self._session.log.draft
        text = self._saved
        if new and not text:
            with suppress(CtxchatError):
                text = self._session.services.store.take_draft()
        if text:
            self._composer.restore(Draft.from_stored(text))
        self.save()

    def move_from(self, session: str) -> None:
        """The draft comes along to another session, and leaves no copy in the one that it was typed in."""
        store = self._session.services.store
        if self._saved:
            with suppress(CtxchatError):  # it was deleted, or has been opened elsewhere
                old = store.open(session)
                try:
                    old.save_draft("")
                finally:
                    store.release(old)
        self.recover()

    def save(self) -> None:
        """Queued lines are saved too, so that a kill loses nothing that was typed."""
        drafts = (*self._runner.unsent, self._composer.draft)
        text = Draft.joined(map(_without_secret, drafts)).stored()
        if text != self._saved:
            try:
                self._session.log.save_draft(text)
                self._saved, self._warned = text, False
            except CtxchatError as error:
                if not self._warned:
                    self._session.notice(f"The draft was not saved. {error.message}", warning=True)
                self._warned = True

    def forget(self) -> None:
        """After /redact or /delete, keep nothing that the store no longer has."""
        composer, stored = self._composer, self._session.log.draft
        self._typed = []
        if stored != self._saved:  # the text was in the draft or the queue, and the store has erased it
            self._runner.take_back()
            self._saved, composer.draft = stored, Draft.from_stored(stored)
        composer.forget(keep=composer.draft)
        self.save()

    def changed(self) -> None:
        """Called on every key, so it only sets a timer."""
        self._timer = self._timer or self._composer.set_timer(_PAUSE, self._settle)

    def _settle(self) -> None:
        self._timer = None
        self.save()
        draft = self._composer.draft
        draft = Draft() if parse_command(draft.text) else draft
        self._composer.run_worker(self._cost(draft), group="files", exclusive=True)

    async def _cost(self, draft: Draft) -> None:
        attached = list(self._session.attachments)
        naming = draft if self._session.defaults.reads_mentions else Draft()
        files = await asyncio.to_thread(_costed, attached, naming)
        scaled = self._session.budget.scaled
        self._tray.show_files(
            [(name, scaled(cost) if isinstance(cost, int) else cost) for name, _, cost in files]
        )
        self._inspector.set_draft(draft.text, [file for _, file, _ in files[len(attached) :] if file])

    # History

    def note(self, draft: Draft) -> bool:
        """Remember a line for ↑, and say whether it could be."""
        if draft := _without_secret(draft):
            self._typed = [draft, *self._typed[:_RECALLED]]
        return bool(draft)

    def history(self) -> list[Draft]:
        earlier = _questions(self._session.log)
        if not earlier:
            with suppress(CtxchatError):
                earlier = _questions(self._session.services.store.read("last"))
        return [*self._typed, *earlier]


def completions(chat: Chat, before: str) -> list[Completion]:
    """The ways to finish the command or the @path that ends at the cursor."""
    if before.startswith("/"):
        with suppress(CtxchatError):
            if found := chat.completions(before):
                return found
    mention = _MENTION.search(before, max(0, len(before) - 600))
    if not (mention and chat.session.defaults.reads_mentions):
        return []
    paths = complete_path(mention[1].replace("\\ ", " "), Path.cwd())
    return [Completion(mention.start(), "@" + path.replace(" ", "\\ "), path) for path in paths]


def _without_secret(draft: Draft) -> Draft:
    """What /redact is told to erase is neither saved nor recalled."""
    return Draft(_REDACT.sub("", draft.marked))


def _questions(session: Reader) -> list[Draft]:
    recent = islice(session.messages(backwards=True), _RECALLED)
    asked = (each for each in recent if each.role == "user" and each.text and not each.planted)
    return [
        Draft.recalled(f"/{each.text}" if parse_command(each.text) else each.text, each) for each in asked
    ]


def _costed(attached: list[Attachment], draft: Draft) -> list[Costed]:
    files: list[Costed] = [(each.name, each, attachment_tokens(each)) for each in attached]
    for path in draft.files():
        with suppress(OSError):  # it went while it was being named
            files.append(_read(path, path.stat().st_mtime_ns))
    return files


@lru_cache(16)
def _read(path: Path, changed: int) -> Costed:
    try:
        file = attachments.load(path)
    except CtxchatError as error:
        return path.name, None, error.message
    return file.name, file, attachment_tokens(file)
