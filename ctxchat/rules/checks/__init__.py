"""Checks of replies against rules, in code: no check, no verdict."""

from ctxchat.rules.checks.judging import (
    checks_of,
    describe,
    fully_checked,
    judge,
    judge_by_checks,
    parse_check,
)
from ctxchat.rules.checks.kinds import KINDS
from ctxchat.rules.checks.wording.derive import derive

__all__ = [
    "KINDS",
    "checks_of",
    "derive",
    "describe",
    "fully_checked",
    "judge",
    "judge_by_checks",
    "parse_check",
]
