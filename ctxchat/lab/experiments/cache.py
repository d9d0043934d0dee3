"""Cache: one script is played under each policy, and the server says how much of each prompt it reused."""

from dataclasses import dataclass
from functools import partial

from ctxchat.context.policies import POLICIES
from ctxchat.lab import filler
from ctxchat.lab.bench import Bench, total
from ctxchat.lab.experiment import Design, Experiment, Ground, Items, Load, Trial, known, size
from ctxchat.lab.scores import Cell, Chart, Tally
from ctxchat.lab.verdict import Verdict

HITS = Chart("hits", "Share of the prompt that the server read from its cache", "turn", "rate")
AFRESH = Chart("afresh", "Tokens read afresh in the whole chat, summaries included", unit="number")
COST = Chart("cost", "Cost of the whole chat", unit="dollars")
OVERALL = Chart("overall", "Hit rate of the whole chat, weighted by tokens", unit="rate")
CUTS = Chart("cuts", "Cuts made", unit="number")
CONTROL = "full"
_HELD = 0.5  # the control's least hit rate


@dataclass(frozen=True, kw_only=True)
class Cache(Items):
    conditions: tuple[str, ...]
    messages: int
    system_tokens: int
    message_tokens: int
    room: int  # the budget, less the system prompt
    role: str
    question: str

    def __post_init__(self) -> None:
        super().__post_init__()
        known(self.conditions, POLICIES)
        if not 3 <= self.messages <= 200 or self.room < 3 * self.message_tokens + 50:
            raise ValueError("messages must be from 3 to 200, and room at least 50 more than three messages")


def design(items: Cache, ground: Ground) -> Design:
    ground.fitting([items.system_tokens + items.messages * (items.message_tokens + 40)])
    trials = []
    for number in range(items.trials):
        random = ground.random(number)
        system = " ".join((items.role, *filler.passage(random, items.system_tokens)))
        script = [
            " ".join((*filler.passage(random, items.message_tokens), items.question))
            for _ in range(items.messages)
        ]
        for policy in dict.fromkeys((CONTROL, *items.conditions)):
            cells = [Cell(HITS.key, policy, turn) for turn in range(1, len(script) + 1)]
            cells += [Cell(chart.key, policy) for chart in (OVERALL, AFRESH, COST, CUTS)]
            calls, lead, each = len(script) + 2 * (policy == "compact"), size(system), size(script[0]) + 30
            history = calls * each // 2 if policy == CONTROL else min(calls * each // 2, items.room)
            shared = (calls - 1) * (lead + (history - each) * (policy != "window"))
            load = Load(calls, calls * (lead + history), calls * min(40, items.reply), max(0, shared))
            trials.append(
                Trial(
                    f"{policy}, trial {number + 1}", cells, load, partial(_run, items, policy, system, script)
                )
            )
    about = (
        f"{items.messages} turns over a system prompt of ~{items.system_tokens:,} tokens, with a budget of"
        f" ~{items.room:,} more. The control, {CONTROL}, has room for it all. Each chat starts with a cold"
        " cache."
    )
    published = [
        "DeepSeek Flash, 12 turns over 2,500 tokens: a sliding window settled at 53–54% hits and compacting"
        " once at about 90%. The window cost 54% more."
    ]
    return Design(about, (HITS, OVERALL, AFRESH, COST, CUTS), trials, _conclude, published)


async def _run(items: Cache, policy: str, system: str, script: list[str], bench: Bench) -> None:
    session = bench.session
    # The session's name comes first, so that no chat is served from another's cache.
    bench.start(f"Chat {session.log.name}. {system}", policy=policy)
    for turn, message in enumerate(script, 1):
        await bench.ask(message)
        bench.score(bench.requests[-1].hit_rate, Cell(HITS.key, policy, turn))
        if turn == 1 and policy != CONTROL:  # now that the model's own tokens are known
            session.configure(budget=session.budget.scaled(size(session.setup.system) + items.room))
    totals = session.log.requests.totals()
    read = total(record.usage.input_tokens for record in bench.requests)
    bench.score(totals.hit_rate, Cell(OVERALL.key, policy))
    bench.score(
        read - totals.cached_tokens if read and totals.rated_tokens else None, Cell(AFRESH.key, policy)
    )
    bench.score(None if totals.unpriced else totals.dollars or None, Cell(COST.key, policy))
    bench.score(len(list(session.log.cuts())), Cell(CUTS.key, policy))


def _conclude(tally: Tally) -> Verdict:
    verdict, control = Verdict(), tally.point(OVERALL.key, CONTROL)
    text = f"With no cut, the hit rate was {control}" if control.trials else "No cached tokens were reported"
    if not verdict.control((control.mean or 0.0) >= _HELD, text):
        return verdict
    policies = [policy for policy in tally.series(OVERALL.key) if policy != CONTROL]
    for policy in policies:
        if tally.point(CUTS.key, policy).mean == 0:
            verdict.findings.append(
                f"The policy {policy} never had to cut, so this run does not show its price."
            )
        else:
            verdict.compare(f"Hit rate, {policy}", tally.point(OVERALL.key, policy), "with no cut", control)
    chart, name = (COST, "Cost") if tally.point(COST.key, CONTROL).trials else (AFRESH, "Tokens read afresh")
    for policy in policies:
        if policy != "window":
            window = tally.point(chart.key, "window")
            verdict.compare(f"{name}, window", window, f"under {policy}", tally.point(chart.key, policy))
    return verdict


EXPERIMENT = Experiment(Cache, design, sets=("policy", "budget"))
