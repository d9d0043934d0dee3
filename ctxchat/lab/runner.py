"""Running a plan: agreement first, then its trials in order, a few at a time, within the cost allowed."""

import asyncio
import re
import time
from collections.abc import Iterator

from ctxchat.chat.host import Host, Notice, StatusChanged
from ctxchat.chat.services import Services
from ctxchat.context.labels import dollars
from ctxchat.errors import CtxchatError
from ctxchat.lab.bench import Bench
from ctxchat.lab.plan import LabJob, ModelRun, RunPlan, make_plan
from ctxchat.lab.report import LabReport, report_of
from ctxchat.providers.catalogue import BUILTIN

USUAL_JOBS = 4
_FATAL = ("auth", "billing", "not_found", "engine", "store", "usage")  # every other trial would meet it too
_MOST_UNREACHED = 4  # trials in a row
_MOST_BARREN = 12  # failures with no trial scored yet
# Settings that the lab sends for the sake of the measurement, and that some models refuse.
_REFUSABLE = {"temperature": re.compile("temperature"), "think": re.compile("reasoning|thinking|effort")}


async def conduct(services: Services, job: LabJob, host: Host) -> LabReport:
    """Plan a run, show it, ask if it may cost money, and run it. Cancelling keeps what was scored."""
    plan = await make_plan(services, job, host)
    shown = "\n".join(plan.lines())
    asking = plan.spends and not job.yes
    try:
        plan.require_affordable()
    except CtxchatError:
        host.notify(Notice(shown))
        raise
    if not asking:
        host.notify(Notice(shown))
    elif not await host.confirm(shown):
        raise CtxchatError(
            "declined", "The run was declined, and nothing was sent. --yes agrees to its cost."
        )
    run = _Run(plan, host)
    try:
        for part in plan.parts:
            if job.fresh:
                part.journal.remove()
            await run.through(part)
    except asyncio.CancelledError:
        if services.store.db.path:
            host.notify(Notice("Interrupted. The same command goes on from here."))
        raise
    finally:
        host.notify(StatusChanged())
    if not run.stops:
        for part in plan.parts:
            part.journal.remove()
    return report_of(plan, run.stops, time.monotonic() - run.began)


class _Run:
    def __init__(self, plan: RunPlan, host: Host) -> None:
        self.began = time.monotonic()
        self.stops: dict[str, str] = {}  # why a model's trials ended early
        self._plan = plan
        self._host = host
        self._committed = 0.0  # dollars spent, and set aside for the trials under way
        self._unreached = 0

    async def through(self, part: ModelRun) -> None:
        if not part.waiting:
            return
        try:
            await self._plan.services.model(part.subject.setup.model, self._status)
        except CtxchatError as error:
            self.stops[part.name] = error.message
            return
        self._unreached = 0
        self._progress(part)
        jobs = self._plan.job.jobs or (1 if part.name.startswith(f"{BUILTIN}/") else USUAL_JOBS)
        queue, lanes = iter(part.waiting), dict[str, asyncio.Event]()
        workers = [asyncio.create_task(self._work(part, queue, lanes)) for _ in range(jobs)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def _work(self, part: ModelRun, queue: Iterator[int], lanes: dict[str, asyncio.Event]) -> None:
        for index in queue:
            lane = part.design.trials[index].lane
            if lane in lanes:
                await lanes[lane].wait()
            warmed = lanes.setdefault(lane, asyncio.Event()) if lane else asyncio.Event()
            try:
                if part.name in self.stops:
                    return
                await self._afford(part, index)
            finally:
                warmed.set()
            self._progress(part)

    async def _afford(self, part: ModelRun, index: int) -> None:
        most = self._plan.job.max_cost
        expected = 0.0 if most is None else self._plan.price(part, part.design.trials[index].load) or 0.0
        if most is not None and self._committed + expected > most:
            self.stops[part.name] = f"One more trial could take the cost over --max-cost, {dollars(most)}."
            return
        self._committed += expected
        await self._try(part, index)
        if (spent := part.results[index].dollars) is not None:
            self._committed += spent - expected

    async def _try(self, part: ModelRun, index: int) -> None:
        trial, failure = part.design.trials[index], None
        bench = Bench(self._plan.services, part.subject, f"{self._plan.name}: {trial.label}")
        try:
            try:
                await trial.run(bench)
            except CtxchatError as error:
                failure = error
            result = bench.result(index, failure.message if failure else "")
            refused = _refused(bench, failure)
        finally:
            await bench.session.aclose()
        if refused:
            part.subject.refused.add(refused)
            await self._try(part, index)
            return
        part.results[index] = result
        self._unreached = self._unreached + 1 if failure and failure.code == "unreachable" else 0
        if not failure:
            part.journal.add(result)
        elif failure.code in _FATAL or self._unreached >= _MOST_UNREACHED or _barren(part):
            self.stops.setdefault(part.name, failure.message)

    def _status(self, text: str, fraction: float | None) -> None:
        self._host.notify(StatusChanged(text, fraction))

    def _progress(self, part: ModelRun) -> None:
        done, whole = len(part.results), len(part.design.trials)
        self._status(f"{self._plan.name} on {part.name}: {done:,} of {whole:,}", done / whole)


def _refused(bench: Bench, failure: CtxchatError | None) -> str | None:
    """The setting that a server objected to, if this trial sent it and could do without."""
    if not failure or failure.code != "bad_request":
        return None
    setup = bench.session.setup
    sent = {"temperature": setup.temperature is not None, "think": setup.think == "off"}
    return next(
        (name for name, sign in _REFUSABLE.items() if sent[name] and sign.search(failure.message)), None
    )


def _barren(part: ModelRun) -> bool:
    return len(part.results) >= _MOST_BARREN and all(result.error for result in part.results.values())
