"""The register: a chat's rules as a value. Each change comes back as the rules to store."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ctxchat.conversation.rule import CheckResult, Origin, Rule, Status
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.rules.checks import checks_of, judge
from ctxchat.rules.detect import DetectedRule
from ctxchat.text import one_line, squeezed

LONGEST_RULE = 100_000  # characters
_MOST_SUGGESTED = 100  # Further ones are carried as any sentence is, so that the register stays small.


@dataclass(frozen=True)
class Register:
    rules: tuple[Rule, ...]
    next_id: int  # Other branches have rules too, and no number is used twice.

    def __getitem__(self, id: int) -> Rule:
        if rule := next((rule for rule in self.rules if rule.id == id), None):
            return rule
        raise CtxchatError("not_found", f"There is no rule {id}. /rules lists them.")

    def pinned(self, rule: Rule) -> Rule:
        """A rule that has no id yet, as it is once pinned. The same words again are the same rule."""
        text = _words(rule.text)
        key = _key(text)
        if old := next((old for old in self.rules if _key(old.text) == key), None):
            rule = replace(
                old.settled("pinned"),
                text=text,
                origin=rule.origin,
                enforced=old.enforced or rule.enforced,
                checks=old.checks if rule.checks is None else rule.checks,
                judged=old.judged or rule.judged,
                guards=rule.guards or old.guards,
            )
        else:
            rule = replace(rule, id=self.next_id, text=text)
        if rule.enforced and not (rule.judged or checks_of(rule)):
            raise UsageError(
                f'ctxchat cannot check "{one_line(rule.text, 60)}", so it cannot be enforced. '
                f"Word it more plainly, or {'' if old else 'pin it and '}have a model judge it: "
                f"/rules check {old.id if old else 'N'} judge."
            )
        return rule

    def reworded(self, id: int, text: str) -> Rule:
        text = _words(text)
        return replace(self[id].settled("pinned"), text=text, origin="typed", source=None, category=None)

    def adopted(self, found: DetectedRule, source: int, origin: Origin) -> Rule | None:
        """What finding a rule in message `source` makes of it, if that changes anything."""
        key, pinned = _key(found.text), found.tier == "pinned"

        def is_same(rule: Rule) -> bool:
            words = _key(rule.text)
            return words == key or (rule.source == source and (key in words or words in key))

        old = next(filter(is_same, self.rules), None)
        if old and old.challenge and origin == "detected" and old.changed_by != source:
            return old.settled("pinned" if pinned else old.status)  # Saying it anew is an answer.
        # A known rule can be promoted. One that was removed returns only if the user says it anew.
        if old and not (old.status == "suggested" and pinned if old.active else origin == "detected"):
            return None
        if not pinned and sum(each.status == "suggested" for each in self.rules) >= _MOST_SUGGESTED:
            return None
        return replace(
            (old or Rule(self.next_id, found.text)).settled("pinned" if pinned else "suggested"),
            text=found.text,
            origin=origin,
            category=found.category,
            source=source,
            confidence=round(found.score, 2),
        )

    def removed(self, id: int, status: Status) -> list[Rule]:
        """The rule in a state that ends it, and the rules that it had put in doubt and no longer does."""
        rule = self[id]
        freed = (each.settled(each.status) for each in self.rules if each.challenge == rule.text)
        return [*freed, rule.settled(status)]


def check_reply(rules: Iterable[Rule], text: str) -> tuple[tuple[CheckResult, ...], list[str]]:
    """How a reply fares against each rule that has a check, and why any check could not finish."""
    marks, failures = [], []
    for rule in rules:
        try:
            marks.append(judge(rule, text))
        except CtxchatError as error:
            failures.append(f"Rule {rule.id} was not checked. {error.message}")
    return tuple(filter(None, marks)), failures


def _key(text: str) -> str:
    return squeezed(text).rstrip(".!。")


def _words(text: str) -> str:
    if not text.strip() or len(text) > LONGEST_RULE:
        raise UsageError(f"A rule needs some words, and at most {LONGEST_RULE:,} characters.")
    return text.strip()
