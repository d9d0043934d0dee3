"""The rules panel: each rule that holds, whether the request shown has it, and its keys."""

from collections.abc import Callable
from dataclasses import dataclass

from ctxchat.chat.session import SessionView
from ctxchat.conversation.rule import Rule, RuleRecord
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.text import one_line
from ctxchat.ui.inspector.request_view import RequestView
from ctxchat.ui.inspector.static_rows import run, section, spread
from ctxchat.ui.rows import Rows
from ctxchat.ui.runner import RunLine
from ctxchat.ui.transcript.lines import Line, Run

_GLYPHS = {"pinned": run("◆", "pinned"), "suggested": run("◇", "suggested")}
_SUGGESTIONS = 2  # the newest; /rules has them all
KEYS = {"p": "pin", "a": "always", "d": "remove", "e": "edit", "f": "enforce", "w": "why"}


@dataclass(frozen=True)
class RulePlace:
    """Where a request last states a rule."""

    depth: float  # the share of the request that comes before it
    distance: int  # tokens between it and the question
    reminded: bool  # restated after the question


def place(rule: Rule, working_set: WorkingSet) -> RulePlace | None:
    blocks = working_set.blocks
    # A reply that quotes a rule does not state it.
    holding = [
        at for at, block in enumerate(blocks) if block.role in ("user", "system") and rule.text in block.text
    ]
    if not holding:
        return None
    at, block = holding[-1], blocks[holding[-1]]
    asked = (
        i for i in range(len(blocks) - 1, -1, -1) if (blocks[i].kind, blocks[i].role) == ("message", "user")
    )
    question = next(asked, len(blocks))
    into = block.tokens * block.text.rfind(rule.text) / max(len(block.text), 1)
    before = sum(each.tokens for each in blocks[:at]) + into
    between = sum(each.tokens for each in blocks[at:question]) - into if at < question else 0
    return RulePlace(
        before / max(working_set.raw_tokens, 1),
        round(between * working_set.scale),
        block.kind == "reminder" and at > question,
    )


def marks(record: RuleRecord, most: int) -> list[Run]:
    return [run("✓", "success") if kept else run("✗", "error") for kept in record.recent[-most:]]


def _status(rule: Rule, session: SessionView, shown: RequestView) -> list[Run]:
    record, added = session.state.record(rule.id), session.setup.watched != "record"
    if rule.challenge:
        return [run(f"still holds? /pin {rule.id} · /revoke {rule.id}", "warning")]
    if rule.status == "suggested":
        return [run(f"a rule? /pin {rule.id}", "muted")]
    if not rule.active:
        return [run("removed" if rule.id else "new chats only", "muted")]
    if place(rule, shown.working_set) is None or not shown.record:
        return [run("goes next", "muted") if shown.following and added else run("not sent", "warning")]
    if not (record.recent and shown.following):
        return [run("sent", "muted")]
    return [
        run("sent, ", "muted"),
        run("✓ kept", "success") if record.recent[-1] else run("✗ broken", "error"),
    ]


def rule_row(rule: Rule, session: SessionView, shown: RequestView, width: int) -> Line:
    left = [
        _GLYPHS.get(rule.status, run("·", "muted")),
        run(f"{rule.id or ''} ", "suggested" if rule.active else "muted"),
        *[run("always ", "label")] * (rule.text in session.always),
        *[run("enforced ", "label")] * (rule.enforced and rule.active),
        run(one_line(rule.text, width), *(() if rule.active else ("muted", "struck"))),
    ]
    return spread(left, [run(" "), *_status(rule, session, shown)], width)


def command_for(action: str, rule: Rule, session: SessionView, shown: RequestView) -> str:
    """The command line that a key stands for. A rule with no number is kept for new chats alone."""
    if not rule.id:
        return f"/unpin --always {rule.text}" if action in ("always", "remove") else f"/pin {rule.text}"
    # One key removes any rule. The model is told only where it has been given the rule as one.
    told = not shown.following or (shown.record and place(rule, shown.working_set))
    removal = "/rules dismiss" if rule.status == "suggested" else "/revoke" if told else "/unpin"
    return {
        "pin": f"/pin {rule.id}",
        "always": f"/{'un' * (rule.text in session.always)}pin --always {rule.id}",
        "remove": f"{removal} {rule.id}",
        "edit": f"/rules edit {rule.id}",
        "enforce": f"/enforce {rule.id}{' off' * rule.enforced}",
        "why": f"/why {rule.id}",
    }[action]


class RulesPanel(Rows):
    BINDINGS = [(key, f"act('{action}')") for key, action in KEYS.items()]

    def __init__(self, session: SessionView, open: Callable[[int | None], None]) -> None:
        super().__init__(shy=True, id="rules")
        self._session, self._open = session, open
        self._shown = RequestView()
        self._rules: list[Rule] = []
        self._room = 1
        self.border_title = section("Your rules")

    def fit(self, room: int) -> None:
        self._room = room
        self.styles.height = max(1, min(len(self._rules), room)) + 1

    def update(self, shown: RequestView) -> None:
        state, self._shown = self._session.state, shown
        suggested = [rule for rule in state.active if rule.status == "suggested"]
        self._rules = rules = [*state.pinned, *suggested[-_SUGGESTIONS:]]
        if rules:
            self.show(len(rules), lambda at, width: [rule_row(rules[at], self._session, shown, width)])
        else:
            hint = "None yet. /pin one." if state.setup.bare else "None yet. Say “From now on…”, or /pin one."
            self.show_note(run(hint, "muted"))
        self.fit(self._room)
        # The title still answers for the rules that have no room below it.
        sent = sum(place(rule, shown.working_set) is not None for rule in state.pinned) if shown.record else 0
        facts = [f"{sent:,} of {len(state.pinned):,} sent"] * (len(state.pinned) > self._room)
        facts += [f"{len(suggested):,} suggested, in /rules"] * (len(suggested) > _SUGGESTIONS)
        self.border_title = section("Your rules", *(run(fact, "muted") for fact in facts))

    @property
    def _current(self) -> Rule | None:
        return self._rules[self.cursor] if self._rules and self.cursor is not None else None

    def action_act(self, action: str) -> None:
        if rule := self._current:
            self.post_message(RunLine(command_for(action, rule, self._session, self._shown)))

    def action_open(self) -> None:
        self._open(self._current.id if self._current else None)
