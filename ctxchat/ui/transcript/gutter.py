"""How each message stands in the request shown, and the gutter that gives its fate, number and speaker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ctxchat.context.labels import SPEAKERS
from ctxchat.conversation.events import Item
from ctxchat.conversation.message import Message
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.working_set import Fate
from ctxchat.ui.transcript.lines import Run

# With less room for text than this, the gutter moves to a row above each message.
ROOMY = 58


@dataclass(frozen=True)
class MessageStatus:
    """How a message stands in the request that is shown."""

    fate: Fate = "sent"
    rules: tuple[Rule, ...] = ()
    kept: bool = False
    alternatives: tuple[int, int] = (1, 1)


Lens = Callable[[Item], MessageStatus]


class Sign(NamedTuple):
    glyph: str
    colour: str  # a theme variable, as CSS writes it
    meaning: str


FATES: dict[Fate, Sign] = {
    "sent": Sign("●", "$text-success", "sent word for word"),
    "summarised": Sign("≈", "$text-warning", "only a summary of it is sent"),
    "offloaded": Sign("□", "$text-secondary", "a note is sent in its place"),
    "dropped": Sign("○", "$text-error", "not sent"),
    "later": Sign("·", "$text-muted", "came after the request shown"),
    "unseen": Sign("?", "$text-muted", "held by a watched app's server"),
}


class Gutter(NamedTuple):
    """Its shape. The first column, which shows what is selected, is not counted."""

    digits: int = 2
    stacked: bool = False

    @classmethod
    def fitting(cls, width: int, highest: int) -> "Gutter":
        beside = cls(max(2, len(str(highest))))
        return beside if width - beside.width >= ROOMY else cls(0, stacked=True)

    @property
    def width(self) -> int:
        return 2 if self.stacked else self.digits + 9

    def draw(self, message: Message, fate: Fate) -> tuple[Run, ...]:
        speaker = SPEAKERS[message.role]
        return (
            Run(FATES[fate].glyph, (fate,)),
            Run(f" {message.number:>{self.digits}} ", ("muted",)),
            Run(f"{speaker:<6}", (speaker,) if fate == "sent" else ("muted",)),
        )
