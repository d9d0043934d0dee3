"""The search of this chat: its matches, and stepping through them in the transcript."""

from ctxchat.chat.session import SessionView
from ctxchat.store.search import Hit, in_session
from ctxchat.ui.panes import Panes


class Search:
    def __init__(self, session: SessionView, panes: Panes) -> None:
        self._session, self._panes = session, panes
        self.query = ""
        self.found: list[int] = []  # message numbers, newest first

    def hits(self, query: str) -> list[Hit]:
        log = self._session.log
        return [hit for hit in in_session(log.db, log.id, query) if hit.live]

    @property
    def match(self) -> str:
        """Which of the matches is selected, in words."""
        message = self._panes.selected
        if not message or message.number not in self.found:
            return ""
        return f"match {self.found.index(message.number) + 1} of {len(self.found)}"

    def jump(self, query: str, message: int) -> None:
        self.query, self.found = query, [hit.message.number for hit in self.hits(query)]
        self._panes.transcript.highlight(query)
        self._panes.reveal(self._session.log.message(message)[0].position)

    def step(self, by: int) -> None:
        here = self._panes.selected.number if self._panes.selected else 0
        ahead = [each for each in self.found[::by] if (here - each) * by > 0]
        self._panes.reveal(self._session.log.message((ahead or self.found[::by])[0])[0].position)

    def end(self) -> None:
        if self.found:
            self.found = []
            self._panes.transcript.highlight("")

    def forget(self) -> None:
        self.end()
        self.query = ""
