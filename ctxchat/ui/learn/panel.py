"""The lesson's card under the panes: narration or a question, and the keys that go on from it."""

import re

from textual.content import Content

from ctxchat.lab.lessons.cards import Card, Guess
from ctxchat.lab.lessons.scene import Passage
from ctxchat.text import printable
from ctxchat.ui.bars import TallBar, acting, flowed, plain, spread

_TO_TYPE = re.compile(r"(?<![^\s(])/[a-z]+\b")
_TONES = {"✓": "$text-success", "✗": "$text-warning"}
_FATES = {"sent": "$text-success", "dropped": "$text-error", "later": "$text-muted"}
_LONGEST_LINE = 120  # cells; the eye loses its way on more


class LessonPanel(TallBar):
    DEFAULT_CSS = """
    LessonPanel {
        background: $surface;
        border: round $accent;
        border-title-color: $text-accent;
        border-title-style: bold;
        border-subtitle-color: $text-muted;
    }
    """
    ALLOW_SELECT = True

    def __init__(self) -> None:
        super().__init__()
        self._card = Card(0, "", "")
        self._keys = (Content(), Content())
        self._stale = False

    def show(self, title: str, card: Card, left: Content, right: Content, *, stale: bool = False) -> None:
        """`left` and `right` are the hints on its last line. A `stale` card predates the learner's turns."""
        self.border_title = plain(title)
        marks = (plain(f"{sign} {text}", _TONES.get(sign, "$foreground")) for sign, text in card.marks)
        self.border_subtitle = Content("  ").join(marks)
        self._card, self._keys, self._stale = card, (left, right), stale
        self.refresh(layout=True)

    def lines(self, width: int) -> list[Content]:
        card = self._card
        text = Content.styled(
            printable(card.text.expandtabs(4)), "$text-error" if card.failed else "$foreground"
        )
        if card.choices:
            text = Content.assemble(("Predict first: ", "bold $text-accent"), text)
        paragraphs = [_guess(card.guess)] if card.guess else []
        if self._stale:
            paragraphs = [plain("From before your own turns, which the next step sets aside:", "$text-muted")]
        paragraphs.append(text.highlight_regex(_TO_TYPE, style="bold $text-accent"))
        lines = [line for each in paragraphs for line in each.wrap(max(1, min(width, _LONGEST_LINE)))]
        below = [_exhibit(each, min(width, _LONGEST_LINE)) for each in card.scene.exhibits]
        below += _choices(card.choices, width)
        gap = [Content()] * (self.app.size.height >= 30)
        # The keys stay in view, however long a lesson's text is.
        room = max(1, self.app.size.height * 3 // 5 - 3 - len(below))
        if len(lines) > room:
            lines[room - 1 :] = [Content.styled("… (a taller window shows the rest)", "$text-muted")]
        return [*lines, *below, *gap, spread(*self._keys, width)]


def _guess(guess: Guess) -> Content:
    if guess.right is None:
        return plain(f"You predicted “{guess.chosen}”. The record does not settle it.", "$text-muted")
    if guess.right:
        return plain(f"✓ As you predicted: {guess.chosen}", f"bold {_TONES['✓']}")
    return plain(f"✗ You predicted “{guess.chosen}”. It was: {guess.answer}", f"bold {_TONES['✗']}")


def _exhibit(passage: Passage, width: int) -> Content:
    """A line of the chat, as the transcript marks it."""
    tone = _FATES.get(passage.fate, "$text-warning")
    fate = plain(f"({passage.told})" if passage.told else "", tone)
    head = Content.assemble((f"{passage.sign} ", tone), plain(passage.label, "bold $text-primary"), "  ")
    room = max(1, width - fate.cell_length - 1)
    return Content(" ").join(((head + plain(passage.text, "italic")).truncate(room, ellipsis=True), fate))


def _choices(choices: tuple[str, ...], width: int) -> list[Content]:
    chips = (
        Content.assemble((f" {number} ", "bold reverse $text-primary"), " ", plain(choice))
        for number, choice in enumerate(choices, 1)
    )
    fitted = (
        acting(chip.truncate(max(1, width), ellipsis=True), f"choose({at})") for at, chip in enumerate(chips)
    )
    return flowed(fitted, "    ", width)
