"""What an import did."""

from dataclasses import dataclass, field
from typing import Literal

from ctxchat.import_export.formats import OWN, label
from ctxchat.text import counted, one_line

# "updated": the conversation had grown, and its session was brought up to date.
Outcome = Literal["new", "updated", "unchanged"]


@dataclass(frozen=True, slots=True)
class Imported:
    session: str
    format: str
    title: str
    user_messages: int  # typed by the user, on the current branch
    compactions: int
    outcome: Outcome

    @property
    def line(self) -> str:
        counts = f"{counted(self.user_messages, 'user message')}, {counted(self.compactions, 'compaction')}"
        origin = "" if self.format == OWN else f"{label(self.format)}, "
        return f"{self.session}  {one_line(self.title, 50) or '(no title)'}  ({origin}{counts})"


@dataclass
class ImportReport:
    sessions: list[Imported] = field(default_factory=list)
    skipped: int = 0  # damaged lines and records
    notes: list[str] = field(default_factory=list)  # what the user should be told, a sentence or two each

    @property
    def summary(self) -> str:
        def count(outcome: Outcome) -> int:
            return sum(each.outcome == outcome for each in self.sessions)

        parts = [f"Imported {counted(count('new'), 'chat')}"]
        parts += [f"updated {count('updated'):,} that had grown"] if count("updated") else []
        parts += [f"{count('unchanged'):,} already here"] if count("unchanged") else []
        return "; ".join(parts) + "."
