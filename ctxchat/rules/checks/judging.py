"""Reading, describing and running the checks of a rule."""

from ctxchat.conversation.rule import Check, CheckResult, Rule
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.rules.checks.kinds import BY_NAME, Kind
from ctxchat.rules.checks.wording.derive import derive, derived
from ctxchat.text import one_line, storable, suggest


def checks_of(rule: Rule) -> tuple[Check, ...]:
    return derive(rule.text) if rule.checks is None else rule.checks


def fully_checked(rule: Rule) -> bool:
    """Whether the rule's checks test all that it asks. Checks that the user set are taken to."""
    return derived(rule.text).complete if rule.checks is None else bool(rule.checks)


def judge(rule: Rule, reply: str) -> CheckResult | None:
    """The mark that a reply has earned. Checks that cover part of a rule can break it, but never keep it."""
    mark = judge_by_checks(rule, reply)
    return mark if mark and (not mark.kept or fully_checked(rule)) else None


def judge_by_checks(rule: Rule, reply: str) -> CheckResult | None:
    """The first breach; kept only if every check could tell; otherwise no mark."""
    checks = checks_of(rule)
    if not checks or not reply.strip():
        return None
    reply = reply.replace("\ufeff", " ")
    sure = True
    for check in checks:
        try:
            kind, argument = _read(check)
        except UsageError as error:
            raise CtxchatError("check", error.message) from error
        finding = kind.judge(argument, reply)
        if finding and not finding.kept:
            return CheckResult(rule.id, False, storable(finding.reason), finding.span)
        sure = sure and finding is not None
    return CheckResult(rule.id, True) if sure else None


def parse_check(text: str) -> Check:
    """A check as typed: a kind and its argument, or plain words that give exactly one check."""
    name, argument = [*text.strip().split(None, 1), "", ""][:2]
    check = Check(name.lower().replace("_", "-"), argument)
    if check.kind not in BY_NAME and len(checks := derive(text)) == 1:
        return checks[0]
    return Check(check.kind, _read(check)[1])


def describe(check: Check) -> str:
    try:
        kind, argument = _read(check)
    except UsageError:
        return one_line(f"{check.kind} {check.argument} (not a valid check)")
    return one_line(kind.describe(argument), 120)


def _read(check: Check) -> tuple[Kind, str]:
    """Checks also come from files and other versions, so none is taken on trust."""
    kind = BY_NAME.get(check.kind)
    if kind is None:
        remedy = suggest(check.kind, BY_NAME, f"Use one of {', '.join(BY_NAME)}.")
        raise UsageError(f"There is no kind of check called “{one_line(check.kind, 40)}”. {remedy}")
    try:
        return kind, kind.read(check.argument.strip())
    except ValueError as error:
        form = f"{kind.name} {kind.argument}".strip()
        raise UsageError(f"Cannot use this {kind.name} check: {error}. Write it as: {form}") from error
