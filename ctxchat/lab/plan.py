"""Planning a run: each model's trials, what is left of them, and what they will cost."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any

from ctxchat.chat.host import Host, StatusChanged
from ctxchat.chat.opening import setup_from
from ctxchat.chat.services import Services
from ctxchat.context.budget import budget_for
from ctxchat.context.labels import dollars
from ctxchat.conversation.model import ModelChoice, Usage
from ctxchat.conversation.setup import Setup
from ctxchat.errors import UsageError
from ctxchat.lab import items
from ctxchat.lab.bench import Subject
from ctxchat.lab.experiment import Design, Ground, Load, size
from ctxchat.lab.journal import Journal
from ctxchat.lab.scores import TrialResult
from ctxchat.providers.catalogue import BUILTIN, in_ollama_cloud, resolve, split_name
from ctxchat.providers.endpoint import is_loopback
from ctxchat.providers.prices import MOST_TOKENS, cost_of
from ctxchat.text import counted
from ctxchat.version import __version__

# Nothing is cut, detected or repeated unless the experiment or a flag asks for it.
_QUIET = Setup(policy="full", remind="off", bare=True, temperature=0.0)
_SLACK = 0.8  # of the window: a model's tokens may be dearer than the table's, and a prompt has a frame


@dataclass(frozen=True)
class LabJob:
    """A run, as asked for."""

    name: str
    models: Sequence[ModelChoice]
    items: Mapping[str, Any] = field(default_factory=dict)  # over those of the experiment's file
    settings: Mapping[str, Any] = field(default_factory=dict)  # a chat's, by their names in config.toml
    pins: Sequence[str] = ()
    seed: int = 0
    jobs: int | None = None
    max_cost: float | None = None
    min_half_life: int | None = None
    yes: bool = False
    fresh: bool = False


@dataclass
class ModelRun:
    """One model's share of a run."""

    name: str
    subject: Subject
    design: Design
    own: bool  # it runs on a server of the user's, where no price means no cost
    journal: Journal
    results: dict[int, TrialResult]
    resumed: int = 0

    @property
    def waiting(self) -> list[int]:
        return [index for index in range(len(self.design.trials)) if index not in self.results]


@dataclass
class RunPlan:
    job: LabJob
    services: Services
    name: str
    title: str
    parts: list[ModelRun]
    notes: list[str]

    def load(self, part: ModelRun) -> Load:
        return sum((part.design.trials[index].load for index in part.waiting), Load())

    def price(self, part: ModelRun, load: Load, *, cached: bool = False) -> float | None:
        """Priced as so many calls of the mean size, since long prompts have a dearer rate."""
        calls, setup = max(1, load.calls), part.subject.setup
        own = size(setup.system, *part.subject.pins)
        tokens = min(MOST_TOKENS, load.input // calls + own)
        usage = Usage(
            tokens, min(tokens, load.shared // calls + own) * cached, None, None, load.output // calls
        )
        cost = cost_of(setup.model, self.services.config, usage, time.time())
        return cost.dollars * load.calls if cost else None

    @property
    def spends(self) -> bool:
        """A server of the user's own counts too if it has a price: it may be a proxy for a paid one."""
        return any(
            part.waiting and (not part.own or self.price(part, self.load(part))) for part in self.parts
        )

    def lines(self) -> Iterator[str]:
        yield f"{self.name}: {self.title}"
        for part in self.parts:
            load = self.load(part)
            least, most = self.price(part, load, cached=True), self.price(part, load)
            if least is None or most is None:
                cost = "no price is known"
            elif not most:
                cost = "free"
            else:
                cost = f"~{dollars(most)}" + (f", or ~{dollars(least)} if the cache hits" * (least < most))
            yield (
                f"  {part.name}: {counted(len(part.waiting), 'trial')}, ~{counted(load.calls, 'call')}, "
                f"~{load.input:,} tokens in and ~{load.output:,} out; {cost}"
            )
            if part.resumed:
                yield (
                    f"  Going on from {counted(part.resumed, 'trial')} already scored; --fresh starts again."
                )
        yield from (f"  {note}" for note in self.notes)

    def require_affordable(self) -> None:
        if self.job.max_cost is None:
            return
        least = 0.0
        for part in self.parts:
            cost = self.price(part, self.load(part), cached=True)
            if cost is None and not part.own:
                raise UsageError(
                    f"--max-cost needs the price of {part.name}, which is not known. "
                    f'Add [prices."{part.name}"] with input and output to config.toml.'
                )
            least += cost or 0.0
        if least > self.job.max_cost:
            raise UsageError(
                f"The run would cost ~{dollars(least)} or more, over --max-cost {self.job.max_cost:g}. "
                "Nothing was sent. Raise it, or ask for fewer --trials."
            )


async def make_plan(services: Services, job: LabJob, host: Host) -> RunPlan:
    """Only the user's own servers are contacted, to learn their windows."""
    source = items.find(job.name)
    if job.min_half_life is not None and source.kind != "drift":
        raise UsageError(f"--min-half-life applies to drift, not to {source.name}.")
    await asyncio.to_thread(source.items, job.items, False)  # a wrong call is refused before any download
    choices = list(dict.fromkeys(job.models))
    own = {choice: is_own(services, choice) for choice in choices}
    for choice in choices:
        if own[choice]:
            await services.model(choice, lambda *step: host.notify(StatusChanged(*step)))
            host.notify(StatusChanged())
    small = [services.profile(choice).tiny for choice in choices]
    chosen = source.items(job.items, any(small))
    held = [name for name in source.experiment.sets if name in job.settings]
    notes = [f"--{name} is not used: {source.name} sets that itself." for name in held]
    if any(small) and not all(small):
        notes.append("All the models get the items for a tiny model, so that they can be compared.")
    settings = {name: value for name, value in job.settings.items() if name not in ("model", *held)}
    parts = []
    for choice in choices:
        profile = services.profile(choice)
        base = replace(_QUIET, model=choice, budget=profile.window, reply_tokens=chosen.reply_tokens or None)
        setup = setup_from(settings, {}, base)
        room = int(budget_for(replace(setup, budget=profile.window), profile).tokens * _SLACK)
        ground = Ground(profile, setup, job.seed, room - size(setup.system, *job.pins))
        design = await asyncio.to_thread(source.experiment.design, chosen, ground)
        notes += [note for note in design.notes if note not in notes]
        identity = repr((__version__, source.kind, chosen, ground, tuple(job.pins))).encode(errors="replace")
        journal = Journal(blake2b(identity, digest_size=12).hexdigest() if services.store.db.path else None)
        done = {} if job.fresh else journal.read()
        done = {index: done[index] for index in range(len(design.trials)) if index in done}
        parts.append(
            ModelRun(profile.name, Subject(setup, job.pins), design, own[choice], journal, done, len(done))
        )
    return RunPlan(job, services, source.name, chosen.title, parts, notes)


def is_own(services: Services, choice: ModelChoice) -> bool:
    """Whether it runs on a server of the user's own."""
    name, model = split_name(choice.name)
    if name == BUILTIN:
        return True
    provider = resolve(choice, services.config)
    return (provider.local or is_loopback(provider.base_url)) and not in_ollama_cloud(
        provider.endpoint(model)
    )
