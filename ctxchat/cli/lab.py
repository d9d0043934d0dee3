"""`ctxchat lab`: run an experiment on one model or several."""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from ctxchat.cli import output
from ctxchat.cli.flags import chat_flags, start_from
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.lab import experiments
from ctxchat.lab.flags import job_from, options
from ctxchat.text import counted

if TYPE_CHECKING:
    from ctxchat.lab.report import LabReport


def _names(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    known = experiments.listing().items()
    return [CompletionItem(name, help=about) for name, about in known if name.startswith(typed)]


_many_models: Callable[[Callable[..., None]], Callable[..., None]] = chat_flags(many_models=True)


@click.command(params=[click.Argument(["name"], required=False, shell_complete=_names), *options()])
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
@click.option("--plan", is_flag=True, help="Show the calls and their cost, and run nothing.")
@click.option("--template", is_flag=True, help="Print the experiment's file, to copy and edit.")
@click.option("--forget", is_flag=True, help="Erase every stored trial and unfinished run.")
@_many_models
def lab(name: str | None, as_json: bool, template: bool, forget: bool, **given: Any) -> None:
    """Measure context rot on a model. With no NAME, list the experiments."""
    if forget:
        if name:
            raise UsageError("--forget erases the trials of every experiment. Leave the name out.")
        _forget()
    elif not name:
        listing = experiments.listing()
        if as_json:
            output.write_json(listing)
        else:
            output.write("".join(f"{name:<11} {about}\n" for name, about in listing.items()))
    elif template:
        from ctxchat.lab.items import find
        from ctxchat.text import read_text

        output.write(read_text(find(name).files[-1][0]))
    else:
        _run(name, as_json, given)


def _forget() -> None:
    from ctxchat.cli.sessions import open_store
    from ctxchat.lab.journal import forget

    with open_store() as store:
        output.write(f"Erased {counted(forget(store), 'trial')}.\n")


def _run(name: str, as_json: bool, given: Mapping[str, Any]) -> None:
    import asyncio

    from ctxchat.context import tokens
    from ctxchat.lab.writers import files
    from ctxchat.lab.writers.data import as_json as data_of
    from ctxchat.lab.writers.text import as_text

    tokens.preload()
    wanted = files.wanted(given)
    if not (report := asyncio.run(_conduct(name, given))):
        return
    if as_json:
        output.write_json(data_of(report))
    else:
        output.write(as_text(report, "ctxchat -r") + "\n")
    for line in files.save(report, wanted):
        output.say(line)
    if shortfall := report.shortfall():
        raise CtxchatError("lab", shortfall)


async def _conduct(name: str, given: Mapping[str, Any]) -> "LabReport | None":
    from ctxchat.chat.opening import open_services, setup_from
    from ctxchat.chat.rule_sets import load_rule_set
    from ctxchat.cli.headless import Headless
    from ctxchat.conversation.setup import Setup
    from ctxchat.lab.plan import make_plan
    from ctxchat.lab.runner import conduct

    class ApprovalRequest(Headless):
        async def confirm(self, question: str) -> bool:
            return _agreed(question)

    starts = [start_from({**given, "model": model}) for model in given["model"] or [None]]
    start = starts[0]
    services = open_services(start, mcp=False)
    try:
        config = services.config
        models = [setup_from(each.values(config), each.connection, Setup()).model for each in starts]
        # config.toml gives the model and no more: its system prompt and rules would sway the results.
        settings = {**(config.profile(start.profile) if start.profile else {}), **start.settings}
        sets = [rule.text for each in settings.get("rule_sets", ()) for rule in load_rule_set(each)]
        job = job_from(name, given, models, settings, [*settings.get("rules", ()), *sets, *start.pins])
        if not given["plan"]:
            return await conduct(services, job, ApprovalRequest())
        output.write("\n".join((await make_plan(services, job, ApprovalRequest())).lines()) + "\n")
        return None
    finally:
        await services.aclose()
        output.end_progress()


def _agreed(plan: str) -> bool:
    import signal

    output.say(plan)
    if not (sys.stdin and sys.stdin.isatty()):
        raise CtxchatError(
            "declined", "This run may cost money, and there is no terminal to ask at. Add --yes to agree."
        )
    # asyncio's own handler would leave Ctrl+C waiting for the answer.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        sys.stderr.write("This may cost money. Run it? [y/N] ")
        sys.stderr.flush()
        return sys.stdin.readline().strip().lower() in ("y", "yes")
    finally:
        signal.signal(signal.SIGINT, handler)
