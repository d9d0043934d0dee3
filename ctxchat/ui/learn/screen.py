"""The main screen with a lesson under its panes. While the input is empty, its keys turn the pages."""

import asyncio
from collections.abc import Callable
from itertools import pairwise

from textual import events
from textual.content import Content

from ctxchat.chat.api import Chat
from ctxchat.chat.commands.base import Command, words
from ctxchat.chat.host import Outcome
from ctxchat.chat.opening import ChatOptions
from ctxchat.chat.session import Session
from ctxchat.errors import UsageError
from ctxchat.lab.lessons import SHIPPED
from ctxchat.lab.lessons.cards import Card
from ctxchat.lab.lessons.lesson import Lesson, listing, load, path_of
from ctxchat.lab.lessons.player import Player
from ctxchat.ui.bars import hint, plain
from ctxchat.ui.choices import Choice
from ctxchat.ui.composer.composer import Composer
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.host import ScreenHost
from ctxchat.ui.keys import Keymap
from ctxchat.ui.learn.panel import LessonPanel
from ctxchat.ui.main_screen import MainScreen
from ctxchat.ui.picker import Picker

_NO_LESSON = Card(0, "", "No lesson is open. This is an ordinary chat until you choose one.")


class _LessonComposer(Composer):
    """Keys are sorted here, in the order typed: a binding would see an empty input ahead of fast typing."""

    take: Callable[[str, str], bool]

    async def on_key(self, event: events.Key) -> None:
        if not self.borrowed and self.take(event.key, self.text):
            event.stop().prevent_default()


class LessonScreen(MainScreen):
    COMPOSER = _LessonComposer
    composer: _LessonComposer
    DEFAULT_CSS = """
    LessonScreen.-short > Output { max-height: 10; }
    LessonScreen.-no-cache CachePanel { display: none; }
    """

    def __init__(self, chat: Chat, host: ScreenHost, keymap: Keymap, start: ChatOptions) -> None:
        super().__init__(chat, host, keymap)
        self.composer.take = self._take
        self.composer.placeholder = "Type a message of your own at any step, or / for commands"
        self.panes.welcomes = False
        self.panel = LessonPanel()
        self.player: Player | None = None
        self.playing = False
        self._start = start
        self._lesson = ""
        self._back = 0  # how many cards back the one on show is
        self._finished: set[str] = set()
        help = "start a lesson, or choose from the list"
        chat.commands.add(Command("learn", "[LESSON]", help, self._learn, words(*SHIPPED), group="App"))

    def on_mount(self) -> None:
        self.mount(self.panel, after=self.panes)
        self._draw()

    def begin(self, name: str, lesson: Lesson) -> None:
        self._lesson, self._back = name, 0
        self.set_class(not lesson.show_cache, "-no-cache")
        self.status_line.shows_cache = self.panes.inspector.sent.shows_cache = lesson.show_cache
        self.player = Player(lesson, self.chat, self._start, self.submit)
        self._advance()

    async def choose_lesson(self) -> None:
        lessons = listing()
        rows = [
            Choice(name, f"{number:>2}  {each.title}", each.about, ("✓" * (name in self._finished),))
            for number, (name, each) in enumerate(lessons.items(), 1)
        ]

        def matching(typed: str) -> list[Choice]:
            """In the order of teaching, so that 1 gives the first lesson before the tenth."""
            if typed.strip().isdecimal():
                return [row for number, row in enumerate(rows, 1) if str(number).startswith(typed.strip())]
            texts = (f"{row.key} {row.label} {lessons[row.key].about}".casefold() for row in rows)
            wanted = typed.casefold().split()
            return [
                row for row, text in zip(rows, texts, strict=True) if all(word in text for word in wanted)
            ]

        picker = Picker(
            "Lessons",
            search=matching,
            header="A few minutes each. You predict, the model answers live, and the record shows why.",
            initial=dict(pairwise(SHIPPED)).get(self._lesson) if self._lesson in self._finished else None,
            placeholder="Type a number or a word",
            width=112,
        )
        if chosen := await self.host.ask(picker):
            self.begin(chosen.key, lessons[chosen.key])

    async def _learn(self, session: Session, name: str) -> str:
        if self.playing:
            raise UsageError("A step is under way. Let it finish, or stop it, first.")
        if name:
            path = path_of(name)
            self.begin(path.stem, load(path))
        else:
            await self.choose_lesson()
        return ""

    def submit(self, line: str | Draft) -> asyncio.Future[Outcome]:
        """A line of the learner's may leave the card behind."""
        outcome = super().submit(line)
        outcome.add_done_callback(lambda _: self._draw() if self.app.is_running else None)
        return outcome

    # Keys

    def _take(self, key: str, draft: str) -> bool:
        if key in ("left", "right") and not draft:
            self.action_turn(1 if key == "left" else -1)
        elif key != "enter" and key != self.keymap.label("send").lower():
            return False
        elif not draft:
            self.action_go_on()
        else:
            return self._answer(draft)
        return True

    def _answer(self, draft: str) -> bool:
        """A line answers a question only if it is nothing but a number, or a choice's own words."""
        choices, typed = [each.casefold() for each in self._card.choices], draft.strip(" .)\n").casefold()
        numbers = [str(number) for number in range(1, len(choices) + 1)]
        if typed in (named := choices if typed in choices else numbers):
            if not self._busy():
                self.composer.draft = Draft()
                self._advance(named.index(typed))
        elif choices and typed.isdecimal():
            self._ask_for_a_choice()
        else:
            return False
        return True

    def _ask_for_a_choice(self) -> None:
        self.footer.flash(f"Predict first: type a number from 1 to {len(self._card.choices)}.")

    @property
    def _card(self) -> Card:
        return self.player.cards[-1 - self._back] if self.player and self.player.cards else _NO_LESSON

    def action_go_on(self) -> None:
        if self._back:
            self.action_turn(-1)
        elif self._busy():
            return
        elif not self.player or not self.player.upcoming:
            self.submit("/learn")
        elif self.player.asking:
            self._ask_for_a_choice()
        else:
            self._advance()

    def action_choose(self, index: int) -> None:
        if self._card.choices and not self._busy():
            self._advance(index)

    def action_turn(self, back: int) -> None:
        """Read an earlier card again, or come forward; past a step that failed, too."""
        if not self.player or self.playing:
            return
        if back < 0 and not self._back and self._card.failed:
            self.player.skip()
        self._back = max(0, min(self._back + back, len(self.player.cards) - 1))
        self._draw()

    def _busy(self) -> bool:
        if busy := self.playing or not self.runner.idle:
            self.footer.flash(f"The model is still at work. {self.keymap.label('stop')} stops it.")
        return busy

    # Playing

    def _advance(self, choice: int | None = None) -> None:
        self.playing = True
        self.notices.clear()
        self.output.close()
        self.back_to_input()
        self.panes.inspector.show(None)
        self.attempt(self._play(choice))

    async def _play(self, choice: int | None) -> None:
        player = self.player
        assert player
        try:
            if player.asking or not (player.upcoming and player.upcoming.predict):
                self._look("chat")  # where the reply will stream
            self._draw()
            card = await player.advance(choice)
        finally:
            self.playing = False
            self._draw()
        if not card.choices:
            # The card has the news, and an offer to undo a cut would take room from the chat.
            self.notices.clear()
            self._look(card.look)
            if (record := card.scene.record) and record.purpose == "delegate":
                self.panes.inspector.show(record.number)  # It would otherwise show the chat's own.
        self.panes.transcript.scroll_end()

    def _look(self, pane: str) -> None:
        """On a narrow screen the panes are tabs, and the one that the narration speaks of comes forward."""
        if self.panes.narrow and self.panes.inspecting != (pane == "sent"):
            self.action_inspector()

    def _draw(self) -> None:
        player, card, send = self.player, self._card, self.keymap.label("send")
        if not player:
            self.panel.show("Lessons", card, hint(send, "choose a lesson", "go_on"), Content())
            return
        if not player.upcoming:
            self._finished.add(self._lesson)
        if not player.cards:
            card = Card(1, "", player.lesson.about)
        label = "" if card.choices else card.label
        parts = (player.lesson.title, label, f"{card.number} of {len(player.lesson.step)}")
        right = hint("←", "back", "turn(1)") if len(player.cards) > self._back + 1 else Content()
        if self.playing:
            left, right = plain("Playing…", "$text-muted"), hint(self.keymap.label("stop"), "stop", "stop")
        elif self._back:
            left = hint(send, "forward", "go_on")
        elif card.choices:
            left = plain(f"Type its number, then {send}.", "$text-muted")
        elif player.upcoming:
            left = hint(send, plain(player.preview()).plain, "go_on")
            right = hint("→", "skip it", "turn(-1)") if card.failed else right
        else:
            won, asked = player.score
            end = f"The end: you predicted {won} of {asked}." if asked else "The end."
            left = plain(end, "bold") + "   " + hint(send, "more lessons", "go_on")
        self.panel.show(
            " · ".join(filter(None, parts)), card, left, right, stale=player.strayed and not self.playing
        )
