"""`/lab` and `/halflife`. The lab itself is imported only when one is run."""

from collections.abc import Mapping
from typing import Any

import click

from ctxchat.chat.commands.base import Command, Options, first_word, number, shell_words
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.session import Session
from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.lab import experiments
from ctxchat.lab.flags import job_from, options
from ctxchat.providers.connect import with_environment

# Enough for a first answer on any rule; `ctxchat lab drift --rule` runs the whole grid.
_QUICK = {"turns": [0, 1, 2, 4, 8, 16], "trials": 10, "conditions": ["plain", "reminder"]}
_FRAME = 6  # columns that the app takes around a command's text


async def _lab(session: Session, rest: str) -> Outcome | str:
    if not rest:
        return "\n".join(f"/lab {name:<11} {about}" for name, about in experiments.listing().items())
    given = _parsed(rest)
    if not given["name"]:
        raise UsageError("Name an experiment, as in /lab drift. /lab alone lists them.")
    return await _run(session, given["name"], given, {})


async def _halflife(session: Session, rest: str) -> Outcome:
    from ctxchat.rules.checks import checks_of

    word, rest = first_word(rest)
    rule, given = session.register[number(word, "/halflife N")], _parsed(rest)
    if given["name"] or given["rule"]:
        raise UsageError("/halflife takes one rule's number, then options such as --turns 0,2,8.")
    checks = given["checks"] or tuple(f"{check.kind} {check.argument}" for check in checks_of(rule))
    if not checks:
        raise CtxchatError(
            "check", f"Rule {rule.id} has no check, so code cannot score it. Give it one with /rules check."
        )
    given |= {key: value for key, value in _QUICK.items() if given[key] is None}
    given |= {"rule": rule.text, "checks": checks}
    return await _run(session, "drift", given, {"system": session.setup.system})


def _parsed(rest: str) -> dict[str, Any]:
    own = [click.Argument(["name"], required=False), click.Option(["-m", "--model"], multiple=True)]
    command = click.Command("lab", params=[*own, *options()], add_help_option=False)
    try:
        return command.make_context("lab", shell_words(rest)).params
    except click.ClickException as error:
        raise UsageError(f"{error.format_message()} `ctxchat lab --help` lists the options.") from error


async def _run(session: Session, name: str, given: Mapping[str, Any], settings: Mapping[str, Any]) -> Outcome:
    from ctxchat.lab.runner import conduct
    from ctxchat.lab.writers import files
    from ctxchat.lab.writers.text import as_text

    wanted, own = files.wanted(given), session.setup.model
    models = [own if each == own.name else with_environment(ModelChoice(each)) for each in given["model"]]
    report = await conduct(session.services, job_from(name, given, models or [own], settings), session.host)
    failure = CtxchatError("lab", shortfall) if (shortfall := report.shortfall()) else None
    try:
        written = files.save(report, wanted)
    except CtxchatError as error:
        written, failure = [], error
    offers = tuple(
        Offer(f"open a trial that {what}", f"/resume {result.session}")
        for what, _, result in report.outcomes[0].examples()
    )
    return Outcome(
        output="\n".join((as_text(report, "/resume", _FRAME), *written)), error=failure, offers=offers
    )


def _experiments(session: Session, before: list[str], typed: str) -> Options:
    return () if before else experiments.listing().items()


def _rules(session: Session, before: list[str], typed: str) -> Options:
    return () if before else ((str(rule.id), rule.text) for rule in session.state.active)


COMMANDS = [
    Command("lab", "[NAME] [OPTIONS]", "run an experiment on this model", _lab, _experiments, group="Lab"),
    Command(
        "halflife",
        "N",
        "measure how many contradicting turns rule N survives",
        _halflife,
        _rules,
        group="Lab",
    ),
]
