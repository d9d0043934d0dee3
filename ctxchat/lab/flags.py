"""The lab's own options, shared by `ctxchat lab` and `/lab`."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctxchat.conversation.model import ModelChoice
from ctxchat.settings.table import whole
from ctxchat.text import storable

if TYPE_CHECKING:
    from ctxchat.lab.plan import LabJob

_ITEMS = ("trials", "turns", "lengths", "conditions", "rule", "checks", "against", "cases")
_RUN = ("seed", "jobs", "max_cost", "min_half_life", "yes", "fresh")


def _names(context: click.Context, option: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [name.strip() for name in value.split(",") if name.strip()]


def _numbers(context: click.Context, option: click.Parameter, value: str | None) -> list[int] | None:
    try:
        return None if value is None else [whole(0)(word) for word in re.split(r"[,\s]+", value.strip(", "))]
    except ValueError as error:
        raise click.BadParameter("it takes whole numbers with commas between, as in 0,2,8.") from error


def parse_dollars(context: click.Context, option: click.Parameter, value: str | None) -> float | None:
    try:
        amount = None if value is None else float(value.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if amount is not None and not 0 <= amount < math.inf:
        raise click.BadParameter("it takes US dollars, as in 0.50.")
    return amount


def options() -> list[click.Parameter]:
    file = click.Path(dir_okay=False, path_type=Path)

    def option(*names: str, **more: Any) -> click.Option:
        return click.Option(names, **more)

    return [
        option("--trials", type=click.IntRange(1, 10_000), metavar="N", help="Trials for each point."),
        option(
            "--turns", callback=_numbers, metavar="N,…", help="drift: the numbers of contradicting turns."
        ),
        option("--lengths", callback=_numbers, metavar="N,…", help="The lengths to try, where they vary."),
        option("--conditions", callback=_names, metavar="NAME,…", help="Run only these conditions."),
        option("--rule", metavar="TEXT", help="drift: a rule of your own."),
        option("--check", "checks", multiple=True, metavar="CHECK", help="drift: how to score it. Repeats."),
        option("--against", multiple=True, metavar="REPLY", help="drift: a reply that breaks it. Repeats."),
        option("--cases", metavar="FILE", help="judge: labelled cases of your own, as JSON Lines."),
        option("--min-half-life", type=click.IntRange(0), metavar="N", help="drift: fail if it is under N."),
        option("--seed", type=int, default=0, metavar="N", help="Draws the items and their order."),
        option("--jobs", type=click.IntRange(1, 64), metavar="N", help="Trials at a time; 4 by default."),
        option(
            "--max-cost", callback=parse_dollars, metavar="USD", help="Stop before spending more than this."
        ),
        option("-y", "--yes", is_flag=True, help="Agree to the cost without being asked."),
        option("--fresh", is_flag=True, help="Start again, where an interrupted run would go on."),
        option("--csv", type=file, metavar="FILE", help="Write every score to this file."),
        option("--html", type=file, metavar="FILE", help="Write a report that needs no other file."),
    ]


def job_from(
    name: str,
    given: Mapping[str, Any],
    models: Sequence[ModelChoice],
    settings: Mapping[str, Any],
    pins: Sequence[str] = (),
) -> "LabJob":
    from ctxchat.lab.plan import LabJob

    items = {key: _clean(given[key]) for key in _ITEMS if given[key] not in (None, ())}
    return LabJob(name, models, items, settings, _clean(pins), **{key: given[key] for key in _RUN})


def _clean(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_clean(each) for each in value]
    return storable(value) if isinstance(value, str) else value
