"""Looking on at another app's chat while `ctxchat watch` records it."""

from ctxchat.chat.host import Offer, RequestUpdated, SessionChanged, SessionSwitched
from ctxchat.chat.session import Session
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.setup import Setup
from ctxchat.errors import CtxchatError
from ctxchat.text import one_line

# The commands that change neither the transcript nor the settings, beside those that add no event at all.
LOOKING_ON = ("pin", "unpin", "rules", "why", "new", "resume", "rename", "delete", "export", "redact")


def require_own(session: Session) -> None:
    if session.setup.watched:
        raise CtxchatError(
            "watched",
            "Another app holds this chat, so here you can look, ask /why, and /pin or /unpin rules. "
            f"To go on with a copy of it: ctxchat -r {session.log.name} --fork",
        )


def usable(offers: tuple[Offer, ...], setup: Setup) -> tuple[Offer, ...]:
    """In another app's chat, ctxchat can undo no cut, and a pin reaches the model only through the guard."""
    starts = ("/why", "/rules", "/resume", "/unpin", *["/pin"] * (setup.watched == "guard"))
    return tuple(offer for offer in offers if not setup.watched or offer.command.startswith(starts))


class Follower:
    """Tells a session's host of what the recording process has written since the last look."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._newest = set(session.services.store.watched(None, 20))
        self._see()

    def _see(self) -> None:
        log = self._session.log
        self._log, self._leaf = log, log.leaf
        self._record: RequestRecord | None = next(iter(log.requests.recent(1)), None)
        self._totals = log.requests.totals()

    def look(self) -> None:
        session, log = self._session, self._session.log
        if not session.setup.watched:
            return
        known, leaf, record, totals = self._log, self._leaf, self._record, self._totals
        log.catch_up()
        self._see()
        if known is log and leaf != log.leaf:
            session.notify(SessionChanged() if log.leads_to(log.leaf)(leaf) else SessionSwitched())
        if known is log and self._record and (record, totals) != (self._record, self._totals):
            if record and record.number != self._record.number:
                session.notify(RequestUpdated(log.requests.record(record.number), done=True))
            session.notify(RequestUpdated(self._record, done=self._record.ending != "interrupted"))
        self._offer_new_chat()

    def _offer_new_chat(self) -> None:
        session, store = self._session, self._session.services.store
        for name in store.watched(None, 1):
            if not session.log.length() and store.read(name).updated >= session.log.updated:
                session.switch(store.open(name))
            elif name not in self._newest and name != session.log.name:
                text = f"The app has started another chat: {one_line(store.read(name).title, 60)}"
                session.notice(text, Offer("follow it", f"/resume {name}"))
            self._newest.add(name)
