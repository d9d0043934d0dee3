"""Playing a lesson on a chat, a card at a time. It draws nothing."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, cast

from ctxchat.chat import branches, prefix, turn
from ctxchat.chat.api import Chat
from ctxchat.chat.commands.base import parse_command
from ctxchat.chat.host import Host, Outcome
from ctxchat.chat.opening import ChatOptions, setup_from
from ctxchat.chat.services import Services
from ctxchat.chat.session import Defaults, Session
from ctxchat.conversation.events import MessageAdded, SetupChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.setup import LibraryMode, Setup
from ctxchat.errors import CtxchatError
from ctxchat.lab.lessons import record
from ctxchat.lab.lessons.cards import Card, Guess
from ctxchat.lab.lessons.conditions import Facts, Value, filled, holds
from ctxchat.lab.lessons.lesson import Lesson, Step, parsed
from ctxchat.lab.lessons.scene import Scene, capture
from ctxchat.settings import paths
from ctxchat.settings.files import write_private
from ctxchat.text import counted, one_line

Submit = Callable[[str], Awaitable[Outcome]]


@dataclass
class _Attempt:
    """How far a step has come, so that trying again plants and sends nothing twice."""

    staged: bool = False
    cuts_before: int = 0
    lines: list[str] = field(default_factory=list)  # those still to send
    requests: list[RequestRecord] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)


def open_classroom(services: Services, start: ChatOptions, host: Host) -> Chat:
    """A chat for lessons. config.toml gives only the model: its system prompt and rules would sway them."""
    model = setup_from(start.values(services.config), start.connection, Setup()).model
    services.profile(model)  # refuses a wrong name or a wrong mix of flags
    session = Session(services, services.store.create(), host, Defaults(reads_mentions=start.reads_mentions))
    session.append(SetupChanged(Setup(model)))
    return Chat(session)


class Player:
    """`start` has the flags: its settings win over the lesson's. `submit` runs a line as if typed."""

    def __init__(self, lesson: Lesson, chat: Chat, start: ChatOptions, submit: Submit | None = None) -> None:
        self.lesson = lesson
        self.cards: list[Card] = []
        self._session, self._start, self._submit = chat.session, start, submit or chat.submit
        self._done = 0
        self._attempt = _Attempt()
        self._choice: int | None = None
        self._name = self._label = ""
        self._watch = lesson.watch
        self._left = (0, 0)  # the place where the last step left the chat
        self._named: dict[str, Value] = {}  # the facts of named steps, as STEP.FACT
        self._refused: dict[str, None] = {}  # settings that this model turned out not to work with

    @property
    def upcoming(self) -> Step | None:
        return self.lesson.step[self._done] if self._done < len(self.lesson.step) else None

    @property
    def asking(self) -> bool:
        return bool(self.cards and self.cards[-1].choices)

    @property
    def score(self) -> tuple[int, int]:
        """The predictions that were right, of those that the record settled."""
        settled = [card.guess.right for card in self.cards if card.guess and card.guess.right is not None]
        return sum(settled), len(settled)

    def preview(self) -> str:
        """What `advance` will do, in a few words."""
        step = self.upcoming
        if not step:
            return ""
        if self.cards and self.cards[-1].failed:
            return "try again"
        if step.predict and not self.asking:
            return "go to a question"
        planted = sum(len(self.lesson.turns[name]) for name in step.plant)
        parts = ["start a new chat"] if step.start else []
        parts += [f"add {counted(planted, 'ready-made turn')}"] if planted else []
        parts += ["use an example instead"] if step.yours and not self._own_message() else []
        for line in (one_line(self._line(each), 200) for each in step.send):
            parts.append(f"run {line}" if parse_command(line) else f"send “{line}”")
        return ", then ".join(parts) or "go on"

    @property
    def strayed(self) -> bool:
        """Whether the learner has added turns or cuts of their own, which the next step will set aside."""
        step, log = self.upcoming, self._session.log
        return bool(step and not step.yours and log.name == self._name and self._place()[1] != self._left[1])

    async def advance(self, choice: int | None = None) -> Card:
        """Ask the upcoming step's question, or play the step. `choice` answers the question, from 0."""
        step = self.upcoming
        assert step
        failed = bool(self.cards and self.cards[-1].failed)
        if step.predict and not (self.asking or failed):
            choices = tuple(answer for answer, _ in step.choices)
            scene = self.cards[-1].scene if self.cards and not step.start else Scene()
            return self._show(Card(self._done + 1, self._label, step.predict, choices, scene=scene))
        if self.asking:
            self._choice = choice
        try:
            facts, scene = await self._play(step)
        except CtxchatError as error:
            text = f"This step did not finish, so there is nothing to tell. {error.message}"
            return self._show(Card(self._done + 1, self._label, text, failed=True))
        finally:
            self._left = self._place()
        known = {**self._named, **facts}
        say = next((case.say for case in step.case if holds(case.when, known)), step.say)
        answers = tuple(answer for answer, when in step.choices if holds(when, known))
        self._named |= {f"{step.name}.{name}": value for name, value in facts.items() if step.name}
        card = Card(self._done + 1, self._label, filled(say, known), look=step.look, facts=facts, scene=scene)
        return self._finish(replace(card, guess=self._guess(step, answers), answers=answers))

    def skip(self) -> Card:
        """Give up on a step that failed."""
        return self._finish(Card(self._done + 1, self._label, "This step was skipped."))

    def _finish(self, card: Card) -> Card:
        self._done, self._attempt, self._choice = self._done + 1, _Attempt(), None
        return self._show(card)

    def _show(self, card: Card) -> Card:
        if self.cards and (self.asking or self.cards[-1].failed):
            self.cards.pop()
        self.cards.append(card)
        return card

    def _guess(self, step: Step, answers: tuple[str, ...]) -> Guess | None:
        if self._choice is None:
            return None
        chosen = step.choices[self._choice][0]
        return Guess(chosen, chosen in answers, answers[0]) if answers else Guess(chosen, None)

    def _place(self) -> tuple[int, int]:
        """The chat's last event, and its last message or cut."""
        log = self._session.log
        return log.leaf, next((item.event for item in log.walk(backwards=True)), 0)

    def _own_message(self) -> str:
        log = self._session.log
        since = log.latest_at(self._left[0]) if log.name == self._name else None
        own = (each for each in log.messages() if since is not None and each.number > since)
        return next((each.text for each in own if each.role == "user"), "")

    def _line(self, line: str) -> str:
        return line.replace("{watch}", self._watch)

    async def _play(self, step: Step) -> tuple[Facts, Scene]:
        session, attempt = self._session, self._attempt
        if not self._name or (step.start and not attempt.staged):
            self._open(step.start)
        self._come_back()
        if self.strayed:  # The narration counts on the chat as the lesson left it.
            branches.move(session, self._left[0])
        if not attempt.staged:
            own = self._own_message() if step.yours else ""
            await self._stage(step)
            attempt.staged, attempt.cuts_before = True, len(list(session.log.cuts()))
            self._watch = own or step.yours or self._watch
            attempt.lines = [step.yours] if step.yours and not own else []
            attempt.lines += map(self._line, step.send)
        while attempt.lines:
            self._come_back()
            await self._run(attempt.lines[0])
            del attempt.lines[0]
        self._come_back()
        watch = step.watch or self._watch
        facts = record.read(
            session,
            attempt.requests,
            attempt.replies,
            cuts=max(0, len(list(session.log.cuts())) - attempt.cuts_before),
            watch=watch,
            checks=step.checks or self.lesson.checks,
            price=self.lesson.price,
        )
        library = self.lesson.library if session.setup.library else ""
        return facts, capture(session, record.last_asked(attempt.requests), watch, library)

    def _open(self, label: str) -> None:
        session = self._session
        log = session.services.store.create(title=": ".join(filter(None, (self.lesson.title, label))))
        log.append(SetupChanged(self._set(Setup(session.setup.model), self.lesson.settings, log.name)))
        session.switch(log)
        self._name, self._label = log.name, label
        for text in self._start.pins:
            session.pin(Rule(0, text, origin="set"))
        self._left = self._place()

    def _set(self, setup: Setup, settings: Mapping[str, Any], session: str) -> Setup:
        own = parsed(settings)
        if "system" in own:  # a prefix of its own, or a shared server would have it cached from a classmate
            own["system"] = own["system"].replace("{chat}", session)
        flagged = {name: value for name, value in self._start.settings.items() if name != "model"}
        return replace(setup, **{**own, **self._refused, **flagged})

    def _come_back(self) -> None:
        """The learner may have wandered into a chat of their own, where nothing must be planted."""
        session = self._session
        if session.log.name != self._name:
            try:
                session.switch(session.services.store.open(self._name))
            except CtxchatError:  # it was deleted, or was still empty and so was not kept
                self._open(self._label)
                self._attempt.requests.clear()

    async def _stage(self, step: Step) -> None:
        session = self._session
        if step.settings or step.library:
            setup = self._set(session.setup, step.settings, self._name)
            if step.library:
                setup = replace(
                    setup, library=(self._shelve(),), library_mode=cast(LibraryMode, step.library)
                )
                session.library = None
            await prefix.reload_prefix(session, setup)
        for asked, answered in (pair for name in step.plant for pair in self.lesson.turns[name]):
            # As if typed, so that a chat that is not bare notices the rules in it.
            turn.add_message(session, Message(0, "user", asked, planted=True))
            session.append(
                MessageAdded(Message(session.log.next_number("said"), "assistant", answered, planted=True))
            )

    def _shelve(self) -> str:
        """The library reads files, so the lesson's text becomes one."""
        text = self.lesson.library
        path = paths.data_dir() / "lessons" / sha256(text.encode()).hexdigest()[:12] / "library.md"
        write_private(path, text)
        return str(path.resolve())

    async def _run(self, line: str) -> None:
        outcome = await self._submit(line)
        command = parse_command(line)
        while not command and (setting := self._obstacle(outcome)):
            self._refused[setting] = None
            self._session.configure(**{setting: None})
            outcome = await self._submit("/retry")
        if outcome.error:
            raise outcome.error
        self._attempt.requests += outcome.requests
        if outcome.reply is not None or (command and command[0] == "delegate"):
            self._attempt.replies.append(outcome.reply or outcome.output or "")

    def _obstacle(self, outcome: Outcome) -> str | None:
        """A setting of the lesson's that kept this model from answering."""
        error, setup = outcome.error, self._session.setup
        blocked = {
            "temperature": error and error.code == "bad_request" and "temperature" in error.message.lower(),
            # A model that thinks first can spend a short reply's tokens before it says anything.
            "reply_tokens": (
                not (outcome.reply or "").strip()
                and any(each.ending == "length" for each in outcome.requests[-1:])
            ),
        }
        fixed = self._start.settings
        return next(
            (
                name
                for name, is_so in blocked.items()
                if is_so and getattr(setup, name) is not None and name not in fixed
            ),
            None,
        )
