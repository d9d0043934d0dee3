"""Standing rules, the checks that follow from them, and the marks that replies earn."""

from dataclasses import dataclass, replace
from typing import Literal

from ctxchat.conversation.stored import Words

Category = Literal["action", "information", "process", "preference", "output"]
Status = Literal["pinned", "suggested", "unpinned", "dismissed", "revoked"]
Origin = Literal["typed", "detected", "extracted", "set"]


@dataclass(frozen=True)
class Check:
    """One test of a reply, written as `/rules check` takes it: kind "max-words", argument "50"."""

    kind: str
    argument: Words = ""


@dataclass(frozen=True)
class Guard:
    """Binds a rule to the tools whose name matches a glob."""

    tools: str
    action: Literal["ask", "never"]


@dataclass(frozen=True)
class Rule:
    id: int
    text: Words
    status: Status = "pinned"
    origin: Origin = "typed"
    category: Category | None = None  # None until someone looks: see register.category_of
    source: int | None = None  # the message that it was found in
    confidence: float = 1.0
    checks: tuple[Check, ...] | None = None  # None: derive them from the text
    judged: bool = False  # a model judges each reply that its checks leave open
    enforced: bool = False
    guards: tuple[Guard, ...] = ()
    challenge: Words = ""  # later words that put it in doubt, until the user says whether it holds
    changed_by: int | None = None  # the message that took it back or challenged it

    @property
    def active(self) -> bool:
        return self.status in ("pinned", "suggested")

    @property
    def is_detected(self) -> bool:
        """Whether it was found in a message, and not pinned by the user."""
        return self.origin in ("detected", "extracted")

    @property
    def is_own(self) -> bool:
        """Whether the user has pinned it or set it up, so that no reading of a message may remove it."""
        return not self.is_detected or self.judged or self.enforced or bool(self.guards)

    def settled(self, status: Status) -> "Rule":
        """The rule in a state that the user has chosen, which answers any challenge."""
        enforced = self.enforced and status == "pinned"
        return replace(self, status=status, enforced=enforced, challenge="", changed_by=None)


@dataclass(frozen=True)
class CheckResult:
    """How one reply fared against one rule."""

    rule: int
    kept: bool
    reason: Words = ""  # for a breach: "212 words, over 50"
    span: tuple[int, int] | None = None  # the offending characters of the reply
    judge: str = ""  # the model whose opinion this is; "" for a check in code


@dataclass(frozen=True)
class RuleRecord:
    """How the replies on this branch have fared against one rule."""

    rule: int
    kept: int = 0
    broken: int = 0
    recent: tuple[bool, ...] = ()
