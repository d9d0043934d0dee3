"""The /rules screen: the whole register, with all that is known of the rule under the cursor."""

from dataclasses import replace

from textual import work
from textual.app import ComposeResult

from ctxchat.conversation.rule import Category, Origin, Rule
from ctxchat.rules.checks import KINDS, checks_of, describe
from ctxchat.rules.detect import categorise
from ctxchat.text import counted
from ctxchat.ui.choices import Choice
from ctxchat.ui.dialogs import Prompt
from ctxchat.ui.inspector import rules_panel
from ctxchat.ui.inspector.dialog import InspectorDialog
from ctxchat.ui.inspector.sent import SentPane
from ctxchat.ui.inspector.static_rows import run
from ctxchat.ui.modal import Keys
from ctxchat.ui.pager import Page, Pager
from ctxchat.ui.picker import Picker
from ctxchat.ui.rows import Rows

_ORIGINS: dict[Origin, str] = {
    "typed": "typed with /pin",
    "detected": "detected",
    "extracted": "found by a model",
    "set": "kept for every chat, or from a flag or a rule set",
}
_CATEGORIES: dict[Category, str] = {
    "action": "action: what may be done",
    "information": "information: what may be revealed or touched",
    "process": "process: how to work",
    "preference": "preference: which of the acceptable answers",
    "output": "output: the form of a reply",
}
_STATES = {
    "pinned": "pinned: sent word for word in every request",
    "suggested": "suggested: crosses cuts while there is room, and is not checked",
    "unpinned": "removed: no longer protected or repeated",
    "dismissed": "removed: not a rule",
    "revoked": "removed: the model is told that it no longer holds",
}


class RulesScreen(InspectorDialog):
    DEFAULT_CSS = """
    RulesScreen {
        & > #frame { width: 104; }
        Rows { height: 1fr; min-height: 2; }
        Pager { height: 11; max-height: 50vh; padding-left: 1; }
    }
    """
    BINDINGS = [
        *((key, f"act('{action}')") for key, action in rules_panel.KEYS.items()),
        ("c", "check", "Set a check"),
        ("n", "new", "New rule"),
    ]

    def __init__(self, sent: SentPane, rule: int | None) -> None:
        super().__init__("Rules", sent)
        self._rows = Rows()
        self._detail = Pager(classes="below")
        self._rules: list[Rule] = []
        self._wanted = rule

    def compose(self) -> ComposeResult:
        keys = {"p": "pin", "a": "always", "d": "remove", "e": "edit", "f": "enforce", "c": "check"}
        with self.frame:
            yield self._rows
            yield self._detail
            yield self.answer
            yield Keys([*keys.items(), ("w", "why"), ("n", "new"), ("escape", "close")])

    @property
    def _rule(self) -> Rule | None:
        return self._rules[self._rows.cursor] if self._rules and self._rows.cursor is not None else None

    def reload(self) -> None:
        state, shown = self.session.state, self.sent.shown
        wanted = self._rule.id if self._rule else self._wanted
        # In order of number, so that a rule stays under the cursor when its state changes.
        held = {rule.text for rule in state.rules}
        elsewhere = (replace(rule, status="unpinned") for rule in self.session.always.values())
        self._rules = rules = [*state.rules, *(rule for rule in elsewhere if rule.text not in held)]
        if rules:
            self._rows.show(
                len(rules), lambda at, width: [rules_panel.rule_row(rules[at], self.session, shown, width)]
            )
            self._rows.put_cursor(next((at for at, rule in enumerate(rules) if rule.id == wanted), 0))
        else:
            self._rows.show_note(run("No rules yet. Press n, or say “From now on…” in a message.", "muted"))
        self.frame.styles.height = min(len(rules) + 19, 38)
        self.frame.border_subtitle = f"reminders: {state.setup.remind}"
        self._describe()

    def _describe(self) -> None:
        page = Page()
        if rule := self._rule:
            page.line(rule.text, "strong")
            for name, text in self._facts(rule):
                page.spans.append((page.length, page.length + len(name), "muted"))
                page.line(f"{name:<10}{text}")
        self._detail.show(page.text.rstrip("\n"), page.spans)

    def _facts(self, rule: Rule) -> list[tuple[str, str]]:
        if not rule.id:
            return [("State", "pinned in every new chat, and not in this one")]
        shown, record = self.sent.shown, self.session.state.record(rule.id)
        origin = _ORIGINS[rule.origin] + (f" in message {rule.source}" if rule.source else "")
        origin += f", confidence {rule.confidence:.2f}" if rule.origin in ("detected", "extracted") else ""
        checks = "; ".join(map(describe, checks_of(rule)))
        checks = checks and f"{checks} ({'from its words' if rule.checks is None else 'as you set it'})"
        recent = "".join(mark.text for mark in rules_panel.marks(record, 12))
        facts = [
            ("State", _STATES[rule.status]),
            ("Origin", origin),
            ("Category", _CATEGORIES[rule.category or categorise(rule.text)]),
            ("Check", checks or "none: ctxchat cannot tell whether a reply keeps it. Press c to set one"),
            (
                "Record",
                f"{recent}  kept {record.kept:,}, broken {record.broken:,}" if recent else "no reply judged",
            ),
        ]
        where = f"request {shown.number:,}" if shown.number else "the next request"
        if place := rules_panel.place(rule, shown.working_set):
            far = f"~{place.distance:,} tokens before the question" if place.distance else "with the question"
            far = "restated after the question" if place.reminded else far
            facts.append(("Place", f"~{place.depth:.0%} deep in {where}, {far}"))
        else:
            facts.append(("Place", f"not in {where}" if shown.number else "nothing has been sent yet"))
        reminders = [b for b in shown.working_set.blocks if b.kind == "reminder" and rule.text in b.text]
        if reminders:
            # A reminder block may hold several rules, which share its cost by their length.
            tokens = sum(shown.working_set.size(b) * _share(rule, b.text) for b in reminders)
            facts.append(
                ("Reminded", f"{counted(len(reminders), 'time')} in {where}, for ~{tokens:,.0f} tokens")
            )
        if rule.text in self.session.always:
            facts.append(("Always", "every new chat starts with it"))
        if rule.enforced:
            facts.append(("Enforced", "a reply that breaks it is asked for again"))
        facts += [
            ("Tools", f"{'ask before' if g.action == 'ask' else 'never run'} {g.tools}") for g in rule.guards
        ]
        return facts

    def on_rows_moved(self) -> None:
        self.say("")
        self._describe()

    def action_act(self, action: str) -> None:
        if rule := self._rule:
            if action == "why":
                self.finish(None)  # its answer appears behind this screen
            self.run_line(rules_panel.command_for(action, rule, self.session, self.sent.shown))

    @work
    async def action_new(self) -> None:
        text = await self.app.push_screen_wait(
            Prompt("Pin a rule", placeholder="Answer in at most 50 words.")
        )
        if text and text.strip():
            self.run_line(f"/pin {text}")

    @work
    async def action_check(self) -> None:
        if not (rule := self._rule) or not rule.id:
            return
        choices = [
            Choice("auto", "auto", "derive it from the rule's words", current=rule.checks is None),
            Choice("none", "none", "no check, and so no verdict", current=rule.checks == ()),
        ]
        for kind in KINDS:
            form = f"{kind.name} {kind.argument}".strip()
            note = kind.argument and f"{form}: a reply {kind.help}"
            choices.append(Choice(kind.name, form, kind.help, value=note))
        title, ask = f"Check for rule {rule.id}", self.app.push_screen_wait
        if chosen := await ask(Picker(title, choices, accept_typed=True, placeholder="max-words 50")):
            check = await ask(Prompt(title, f"{chosen.key} ", chosen.value)) if chosen.value else chosen.key
            if check and check.strip():
                self.run_line(f"/rules check {rule.id} {check}")


def _share(rule: Rule, reminder: str) -> float:
    listed = reminder.partition("\n")[2]
    return min(1.0, (len(rule.text) + 2) / max(len(listed), 1))
