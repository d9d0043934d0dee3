"""The rules panel: each rule that holds, its record, its place in the request shown, and its keys."""

from collections.abc import Callable
from dataclasses import dataclass

from ctxchat.conversation.rule import Rule, RuleRecord
from ctxchat.conversation.state import State
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.text import one_line
from ctxchat.ui.inspector.request_view import RequestView
from ctxchat.ui.inspector.static_rows import run, section, spread
from ctxchat.ui.rows import Rows
from ctxchat.ui.runner import RunLine
from ctxchat.ui.transcript.lines import Line, Run

_GLYPHS = {"pinned": run("◆", "pinned"), "suggested": run("◇", "suggested")}
_MARKS = 6
KEYS = {"p": "pin", "d": "dismiss", "e": "edit", "r": "revoke", "f": "enforce", "w": "why"}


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


def reminder_tokens(working_set: WorkingSet) -> int:
    return sum(working_set.size(block) for block in working_set.blocks if block.kind == "reminder")


def marks(record: RuleRecord, most: int) -> list[Run]:
    return [run("✓", "success") if kept else run("✗", "error") for kept in record.recent[-most:]]


def _status(rule: Rule, shown: RequestView) -> Run:
    if rule.challenge:
        return run(f"still holds? /pin {rule.id} · /revoke {rule.id}", "warning")
    if rule.status == "suggested":
        return run(f"suggested · /pin {rule.id}", "muted")
    if not rule.active:
        return run(rule.status, "muted")
    found = place(rule, shown.working_set)
    if found is None:
        return run("goes next" if shown.following else "not in this request", "muted")
    if found.reminded:
        return run("just reminded", "type")
    return run(f"~{found.distance:,} tokens back" if found.distance else "with the question", "muted")


def rule_row(rule: Rule, state: State, shown: RequestView, width: int) -> Line:
    record = state.record(rule.id)
    left = [
        _GLYPHS.get(rule.status, run("·", "muted")),
        run(f"{rule.id} ", "suggested" if rule.active else "muted"),
        *[run("enforced ", "label")] * (rule.enforced and rule.active),
        run(one_line(rule.text, width), *(() if rule.active else ("muted", "struck"))),
    ]
    status = _status(rule, shown)
    right = [*marks(record, _MARKS), status._replace(text=status.text.rjust(20))]
    return spread(left, right if record.recent else [run(" "), status], width)


def command_for(action: str, rule: Rule) -> str:
    """The command line that a key stands for."""
    return {
        "pin": f"/unpin {rule.id}" if rule.status == "pinned" and not rule.challenge else f"/pin {rule.id}",
        "dismiss": f"/rules dismiss {rule.id}",
        "edit": f"/rules edit {rule.id}",
        "revoke": f"/revoke {rule.id}",
        "enforce": f"/enforce {rule.id}{' off' * rule.enforced}",
        "why": f"/why {rule.id}",
    }[action]


class RulesPanel(Rows):
    BINDINGS = [(key, f"act('{action}')") for key, action in KEYS.items()]

    def __init__(self, open: Callable[[int | None], None]) -> None:
        super().__init__(shy=True, id="rules")
        self._open = open
        self._rules: list[Rule] = []
        self._room = 1
        self.border_title = section("Rules")

    def fit(self, room: int) -> None:
        self._room = room
        self.styles.height = max(1, min(len(self._rules), room)) + 1

    def update(self, state: State, shown: RequestView) -> None:
        self._rules = rules = sorted(state.active, key=lambda rule: rule.status != "pinned")
        if rules:
            self.show(len(rules), lambda at, width: [rule_row(rules[at], state, shown, width)])
        else:
            hint = "None yet. /pin one." if state.setup.bare else "None yet. Say “From now on…”, or /pin one."
            self.show_note(run(hint, "muted"))
        self.fit(self._room)
        pinned, reminders = len(state.pinned), reminder_tokens(shown.working_set)
        facts = {
            f"{pinned:,} pinned": pinned,
            f"{len(rules) - pinned:,} suggested": len(rules) - pinned,
            f"reminders ~{reminders:,} tokens": reminders,
        }
        self.border_title = section("Rules", *(run(fact, "muted") for fact, count in facts.items() if count))

    @property
    def _current(self) -> Rule | None:
        return self._rules[self.cursor] if self._rules and self.cursor is not None else None

    def action_act(self, action: str) -> None:
        if rule := self._current:
            self.post_message(RunLine(command_for(action, rule)))

    def action_open(self) -> None:
        self._open(self._current.id if self._current else None)
