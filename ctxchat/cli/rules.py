"""`ctxchat rules`: detection and checks, with no chat and no model."""

import json
import sys

import click

from ctxchat.cli import output
from ctxchat.errors import CtxchatError
from ctxchat.text import decoded_lines, storable

_BROKEN, _NO_CHECK, _FAILURE = 1, 3, 4
_LONGEST = 40_000_000  # of a reply, or of one line


@click.group()
def rules() -> None:
    """Detect rules in messages, or check a reply against one."""


@rules.command()
def detect() -> None:
    """Find the rules in each line of {"text": …} on stdin.

    Writes a line of {"pinned": […], "suggested": […], "carried": […]} for each. A bad line gets one with
    an "error" too, and the exit status is then 1.
    """
    from ctxchat.rules.detect import detect

    failed = False
    for number, line in enumerate(decoded_lines(sys.stdin.buffer, _LONGEST, output.say), 1):
        if not line.strip():
            continue
        try:
            text = json.loads(line, strict=False)["text"]
        except (ValueError, TypeError, KeyError, RecursionError):
            text = None
        found = detect(text) if isinstance(text, str) else []
        result: dict[str, object] = {
            tier: [each.text for each in found if each.tier == tier]
            for tier in ("pinned", "suggested", "carried")
        }
        if not isinstance(text, str):
            failed, message = True, f'Line {number} is not JSON of the form {{"text": "…"}}. Correct it.'
            result["error"] = {"code": "bad_line", "message": message}
            output.say(message)
        output.write_json(result)
    if failed:
        raise SystemExit(1)


@rules.command()
@click.argument("rule")
def check(rule: str) -> None:
    """Judge the reply on stdin against RULE.

    Exits 0 if it is kept, 1 if broken, and 4 on a failure. Exits 3 if code cannot check such a rule,
    or if the checks pass but cover only part of the rule.
    """
    from ctxchat.conversation.rule import Rule
    from ctxchat.rules.checks import checks_of, describe, fully_checked, judge_by_checks

    judged = Rule(0, storable(rule))
    try:
        reply = output.read_stdin(_LONGEST)
        checks = "; ".join(map(describe, checks_of(judged)))
        mark = judge_by_checks(judged, reply)
    except (CtxchatError, OSError) as error:
        output.say(str(error))
        raise SystemExit(_FAILURE) from error
    if not mark:
        output.say(
            f"The check ({checks}) cannot tell for this reply."
            if checks
            else "ctxchat cannot check that rule in code."
        )
        raise SystemExit(_NO_CHECK)
    if mark.kept and not fully_checked(judged):
        output.say(f"The reply passes the check ({checks}), but that covers only part of the rule.")
        raise SystemExit(_NO_CHECK)
    output.write(f"kept: {checks}\n" if mark.kept else f"broken: {mark.reason}\n")
    if not mark.kept:
        raise SystemExit(_BROKEN)
