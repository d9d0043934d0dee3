"""Running a comparison: every line goes to both sides."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ctxchat.chat.commands.base import parse_command
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.session import Session
from ctxchat.context import labels
from ctxchat.conversation.setup import Setup
from ctxchat.errors import UsageError
from ctxchat.lab.compare.changes import EXAMPLES, NAMES, parse
from ctxchat.lab.compare.side import Side, spent
from ctxchat.text import counted, one_line

# The commands that mean the same on both sides. A message's number, or a session, would not.
SHARED = (
    *("pin", "unpin", "revoke", "enforce", "rules", "why", "note", "compact", "reset", "handoff", "undo"),
    *("losses", "retry", "budget", "policy", "remind", "think", "system", "set", "attach", "library"),
)


class Comparison:
    """Made by `begin`. Run one line at a time, cancel its task to stop it, and `aclose` at the end."""

    def __init__(self) -> None:
        self.sides: list[Side] = []

    @property
    def differing(self) -> list[str]:
        left, right = (side.session.setup for side in self.sides)
        return [name for name in NAMES if getattr(left, name) != getattr(right, name)]

    def label(self, side: Side) -> str:
        """What sets a side apart, as things stand: a command may have changed it."""
        return " · ".join(_worded(side.session.setup, name) for name in self.differing) or "the same set-up"

    @property
    def common(self) -> list[str]:
        names = (name for name in ("model", "policy", "bare") if name not in self.differing)
        budgets = {side.session.budget.tokens for side in self.sides}
        words = [_worded(self.sides[0].session.setup, name) for name in names]
        return words + ([f"budget {budgets.pop():,}"] if len(budgets) == 1 else [])

    async def submit(self, line: str, mentions: Sequence[Path] | None = None) -> list[Outcome | None]:
        """Each side's outcome. None for one that sits out a /retry, because only the other failed."""
        left, right = self.sides
        command = parse_command(line)
        name = left.chat.commands.lookup(command[0]).name if command else ""
        if name and name not in SHARED:
            raise UsageError(f"/{name} does not work on two sides at once. /help lists what does.")
        asks = name in ("", "retry")
        catching_up = command == ("retry", "") and any(side.owed for side in self.sides)

        async def run(side: Side) -> Outcome | None:
            if not (own := side.owed if catching_up else line):
                return None
            if not asks:
                return await side.chat.submit(own, mentions)
            latest, outcome = side.session.state.latest, None
            try:
                outcome = await side.chat.submit(own, mentions)
            finally:
                unsaid = side.session.state.latest == latest and not name
                side.owed = "" if outcome and not outcome.error else own if unsaid else "/retry"
            return outcome

        # Each side is waited for, whatever the other does.
        try:
            ended = await asyncio.gather(run(left), run(right), return_exceptions=True)
        finally:
            left.list_rules_of(right)
            right.list_rules_of(left)
        outcomes: list[Outcome | None] = []
        rules = {rule.text: rule for side in self.sides for rule in side.session.state.pinned}
        for side, outcome in zip(self.sides, ended, strict=True):
            if isinstance(outcome, BaseException):
                raise outcome
            if asks and outcome and (not outcome.error or outcome.error.code == "rule_broken"):
                await side.check(list(rules.values()))
            outcomes.append(outcome)
        return outcomes

    @property
    def share_a_cache(self) -> bool:
        """Whether the last requests were twins, so that the second could read the first's cache."""
        sent = [
            (side.last.model, side.session.log.requests.working_set(side.last.number).blocks)
            for side in self.sides
            if side.last
        ]
        return len(sent) == 2 and sent[0] == sent[1]

    def result(self) -> Outcome:
        """The figures, and the way into each side's session."""
        if not any(side.used for side in self.sides):
            return Outcome(output="Nothing was compared.")
        rows = [
            (self.label(side), *_figures(side), f"session {side.session.log.name}") for side in self.sides
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        offers = (
            Offer(f"go on with {one_line(self.label(side), 30)}", f"/resume {side.session.log.name}")
            for side in self.sides
        )
        return Outcome(output="\n".join(lines), offers=tuple(offers))

    async def aclose(self) -> None:
        """Both sides stay as sessions, unless nothing was said."""
        used = any(side.used for side in self.sides)
        for side in self.sides:
            side.listener, log = None, side.session.log
            try:
                if used:
                    log.rename(f"{one_line(log.title.removesuffix(' (fork)'), 120)} ({self.label(side)})")
                else:
                    side.session.services.store.discard(log)
            finally:
                await side.session.aclose()


def _worded(setup: Setup, name: str) -> str:
    if name == "model":
        return setup.model.name
    if name == "bare":
        return "bare" if setup.bare else "pinned"
    value = getattr(setup, name)
    if name == "policy":
        return str(value)
    return f"{name} {'unset' if value in (None, '') else one_line(str(value), 30)}"


def _figures(side: Side) -> tuple[str, ...]:
    totals, verdicts = side.totals, side.verdicts
    kept = f"kept {sum(verdicts)} of {len(verdicts)}" if verdicts else "not checked"
    return kept, f"hit {labels.percent(totals.hit_rate)}", spent(totals), counted(side.cuts, "cut")


async def begin(session: Session, text: str) -> Comparison:
    """Fork the chat twice, as `text` says. The chat itself does not change."""
    changes, asking, comparison = parse(text), asyncio.Lock(), Comparison()
    try:
        for name, own in zip(("left", "right"), changes, strict=True):
            comparison.sides.append(side := Side(session, name, asking))
            await side.set_up(own)
        if not comparison.differing:
            raise UsageError(f"Both sides would have the same set-up. {EXAMPLES}")
    except BaseException:
        await comparison.aclose()
        raise
    return comparison
