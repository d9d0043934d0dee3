"""/compare: choosing two set-ups, and showing them in two columns over one input."""

import asyncio
from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from ctxchat.chat.commands.base import Command, Options, parse_command
from ctxchat.chat.commands.settings import model_names
from ctxchat.chat.host import Completion, Outcome
from ctxchat.chat.session import Session
from ctxchat.context.policies import POLICIES
from ctxchat.lab.compare.comparison import SHARED, Comparison, begin
from ctxchat.ui import models
from ctxchat.ui.bars import Footer, hint
from ctxchat.ui.choices import Choice
from ctxchat.ui.compare.column import Column
from ctxchat.ui.composer.composer import Composer
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.inspector.static_rows import StaticRows, dotted, run
from ctxchat.ui.keys import Keymap, bindings
from ctxchat.ui.modal import Modal
from ctxchat.ui.notices import Notices
from ctxchat.ui.picker import Picker
from ctxchat.ui.runner import RunLine, logged
from ctxchat.ui.screen import ChatScreen
from ctxchat.ui.transcript.lines import Line

_OWN = ("help", "quit")
_HELP = f"These go to both sides: {' '.join(f'/{name}' for name in SHARED)}."
_TWINS = (
    "Both sent the same request, so one may have read the other's cache. “alone” is the forecast without it."
)
_POLICIES = "Policies differ only when the budget is near. /budget 500 lowers it on both sides."
_SOON_FULL = 1000  # tokens; a few turns fill a budget of this size
_TOOLS = "Each side runs its own tool calls, so an approved call may run twice."
_RULES = {"pinned": "notices rules, and restates them", "bare": "notices no rules, and restates none"}


class CompareScreen(Modal[Draft]):
    """Its result is the draft that was left unsent."""

    DEFAULT_CSS = """
    CompareScreen {
        background: $background;
        align: left top;
        & > Horizontal { height: 1fr; }
        & > Composer, & > Composer:focus { padding: 0 1; }
        &.-tall > Composer { border: round $border-blurred; }
        &.-tall > Composer:focus { border: round $primary 70%; }
    }
    """
    AUTO_FOCUS = "Composer"
    BINDINGS = bindings("screen")
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]

    def __init__(
        self, comparison: Comparison, keymap: Keymap, history: Callable[[], Sequence[Draft]]
    ) -> None:
        super().__init__("Compare")
        self.comparison, self._keymap = comparison, keymap
        self.columns = [Column(side) for side in comparison.sides]
        self._typed: list[Draft] = []
        self.composer = Composer(complete=self._complete, history=lambda: [*self._typed[::-1], *history()])
        self.composer.placeholder = "Message to both sides, or / for commands"
        self.notices, self.footer = Notices(()), Footer()
        self._heading = StaticRows(self._draw_heading)
        self.running: asyncio.Task[None] | None = None
        self._stopped: asyncio.Task[None] | None = None
        self._leaving = False  # Esc was the last thing pressed, and found nothing else to do

    def compose(self) -> ComposeResult:
        yield from (self._heading, Horizontal(*self.columns), self.notices, self.composer, self.footer)

    def on_mount(self) -> None:
        session = self.comparison.sides[0].session
        if self.comparison.differing == ["policy"] and session.budget.tokens > _SOON_FULL:
            self.notices.add(_POLICIES)
        if session.services.hub:
            self.notices.add(_TOOLS, "warning")
        self._show_state()

    async def on_unmount(self) -> None:
        if self.running:
            self.running.cancel()
            await asyncio.wait([self.running])

    def _draw_heading(self, width: int) -> list[Line]:
        common = [[run(words, "muted")] for words in self.comparison.common]
        return [Line(tuple(dotted([[run("Compare", "strong")], *common], width)))]

    def _complete(self, before: str) -> list[Completion]:
        found = self.comparison.sides[0].chat.completions(before)
        return [each for each in found if each.start or each.text[1:] in (*SHARED, *_OWN)]

    def _show_state(self) -> None:
        label = self._keymap.label
        for column in self.columns:
            column.entitle(self.comparison.label(column.side))
        self._heading.refresh()
        self.footer.wait_for("Waiting for both sides" if self.running else "")
        other = "transcripts" if self.columns[0].inspector.display else "what was sent"
        hints: list[Content] = [
            hint(label("stop"), "stop" if self.running else "leave", "stop"),
            hint(label("inspector"), other, "inspector"),
            hint(label("next_pane"), "panes"),
            hint(label("help"), "commands", "help"),
        ]
        self.footer.show_hints(hints)

    # Running a line

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        draft, command = event.draft, parse_command(event.draft.text)
        own = self.comparison.sides[0].chat.commands.find(command[0]) if command and not command[1] else None
        if own and own.name == "quit":
            self.app.exit()
        elif own and own.name == "help":
            self.action_help()
        elif self._start(draft):
            self._typed.append(draft)
            for column in self.columns:
                column.transcript.select(None)
                column.transcript.scroll_end()
        else:
            self.composer.restore(draft)

    def on_text_area_changed(self) -> None:
        self._leaving = False
        draft = self.composer.draft.text
        for column in self.columns:
            column.inspector.set_draft("" if parse_command(draft) else draft)

    def on_run_line(self, event: RunLine) -> None:
        self._start(Draft.naming(event.line), event)

    def _start(self, line: Draft, asker: RunLine | None = None) -> bool:
        if self.running:
            self.footer.flash(f"Wait for both sides, or stop them with {self._keymap.label('stop')}.")
            return False
        self._clear()
        self.running = asyncio.create_task(self._run(line, asker))
        self._show_state()
        return True

    async def _run(self, line: Draft, asker: RunLine | None) -> None:
        outcomes: list[Outcome | None] = []
        refusal = None
        try:
            outcomes = await self.comparison.submit(line.text, line.files())
        except Exception as fault:
            refusal = Outcome(error=logged(fault))
        finally:
            self.running = None
            if self.is_running:
                for column in self.columns:
                    column.rest()
                self._show_state()
        self._present(Draft() if asker else line, outcomes, refusal)
        if asker:
            ended = [each for each in (refusal, *outcomes) if each]
            asker.answered(next((each for each in ended if each.error), ended[0]))

    def _present(self, line: Draft, outcomes: list[Outcome | None], refusal: Outcome | None) -> None:
        for column, outcome in zip(self.columns, outcomes, strict=False):
            if outcome:
                column.present(line.text, outcome)
        message = bool(line) and parse_command(line.text) is None
        if refusal and refusal.error:
            self.notices.add(refusal.error.message, "error")
            self.composer.restore(line)
            if not message and self.composer.draft == line:
                self.composer.select_all()  # to be mended, or typed over
        elif (
            line
            and outcomes
            and all(each and (each.unanswered if message else each.error) for each in outcomes)
        ):
            self.composer.restore(line)
        elif any(each and each.error for each in outcomes) and any(
            side.owed for side in self.comparison.sides
        ):
            self.notices.add("/retry asks again on the side that failed.")
        elif message and self.comparison.share_a_cache:
            self.notices.add(_TWINS)

    # Keys

    def _clear(self) -> None:
        self.notices.clear()
        for column in self.columns:
            column.clear()

    def action_stop(self) -> None:
        leaving, self._leaving = self._leaving, False
        if not self.composer.has_focus:
            self.set_focus(self.composer)
            for column in self.columns:
                column.transcript.select(None)
        elif self.running:
            if self._stopped is not self.running:
                self._stopped = self.running
                self.running.cancel()
            self.footer.flash("Stopped. /retry asks again.")
        elif leaving:
            self.finish(self.composer.draft)
        elif any(column.output.display for column in self.columns):
            self._clear()
        else:
            self._clear()
            self._leaving = True
            self.footer.flash(f"{self._keymap.label('stop')} again ends the comparison.")

    def interrupt(self) -> None:
        self.action_stop()

    def action_help(self) -> None:
        self.notices.add(_HELP, "output")

    def action_inspector(self) -> None:
        self.set_focus(self.composer)
        for column in self.columns:
            column.toggle()
        self._show_state()

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_previous_pane(self) -> None:
        self.focus_previous()

    def action_page_up(self) -> None:
        for column in self.columns:
            column.reading.scroll_page_up()

    def action_page_down(self) -> None:
        for column in self.columns:
            column.reading.scroll_page_down()


def compare_command(main: ChatScreen) -> Command:
    async def run(session: Session, rest: str) -> Outcome | str:
        if not (wanted := rest or await _choose(main)):
            return ""
        comparison = await begin(session, wanted)
        try:
            if draft := await main.host.ask(CompareScreen(comparison, main.keymap, main.drafts.history)):
                main.composer.restore(draft)
            return comparison.result()
        finally:
            await comparison.aclose()

    return Command("compare", "[A] [B]", "send each message down two set-ups", run, _options, group="Lab")


def _options(session: Session, before: list[str], typed: str) -> Options:
    policies = ((name, policy.help) for name, policy in POLICIES.items())
    return (*_RULES.items(), *policies, *model_names(session, [], typed))


async def _choose(main: ChatScreen) -> str:
    own = main.session.setup.policy
    choices = [
        Choice("pinned bare", "pinned vs bare", f"bare {_RULES['bare']}"),
        *(
            Choice(f"{own} {name}", f"{own} vs {name}", f"{name} {policy.help}")
            for name, policy in POLICIES.items()
            if name != own
        ),
        Choice("", "this model vs another"),
    ]
    header = "Each message goes to both sides. They start as copies of this chat, which stays as it is."
    picker = Picker(
        "Compare", choices, header=header, accept_typed=True, placeholder="or: think=off think=on"
    )
    if not (chosen := await main.host.ask(picker)):
        return ""
    if chosen.key:
        return chosen.key
    name = await models.choose(main)
    return f'"model={name}"' if name else ""
