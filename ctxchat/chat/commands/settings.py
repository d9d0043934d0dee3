"""Commands that change a chat's model and settings."""

from dataclasses import replace
from functools import partial
from typing import Any

from ctxchat.chat import estimates
from ctxchat.chat.commands.base import Command, Options, first_word, nothing_more, words
from ctxchat.chat.opening import SETTABLE, named_model, with_model
from ctxchat.chat.prefix import reload_prefix
from ctxchat.chat.session import Session
from ctxchat.context import labels
from ctxchat.context.assemble import assemble
from ctxchat.context.policies import POLICIES
from ctxchat.context.tokens import count
from ctxchat.context.wording import lines
from ctxchat.conversation.cut import PromptLine
from ctxchat.conversation.setup import Setup
from ctxchat.errors import UsageError
from ctxchat.providers.catalogue import BUILTIN, provider_names, resolve, split_name
from ctxchat.providers.listing import list_models
from ctxchat.providers.thinking import nearest_effort
from ctxchat.settings.table import CHAT, THINKING
from ctxchat.text import one_line, suggest

_MOST_LISTED = 60
_WORTH_ASKING = 0.05  # US dollars that the first request to another model would cost


async def _adopt(session: Session, setup: Setup) -> str:
    """Go on with these settings, and say what that costs in cache."""
    before = session.state
    if setup.breaks_from(session.setup):
        await reload_prefix(session, setup)
        return f" {estimates.cache_cost(session, before, session.state)}".rstrip()
    session.configure(**{name: getattr(setup, name) for name in (*SETTABLE, "learnt_window")})
    return ""


async def _assign(session: Session, name: str, text: str) -> str:
    setting = CHAT[name]
    unset = text.lower() in ("auto", "default", "none") and setting.default is None
    try:
        value: Any = None if unset else setting.parse(text)
    except ValueError as error:
        raise UsageError(f"{name} must be {error}, not {one_line(text, 40)}.") from error
    return await _adopt(session, replace(session.setup, **{name: value}))


async def _set(session: Session, rest: str) -> str:
    name, text = first_word(rest)
    name = name.lower().replace("-", "_")
    if name and name not in SETTABLE:
        raise UsageError(f"{one_line(name, 40)} is not a chat's setting. {suggest(name, SETTABLE)}")
    cost = await _assign(session, name, text.removeprefix("=").strip()) if text else ""
    shown = ((each, getattr(session.setup, each)) for each in ([name] if name else SETTABLE))
    return (
        "\n".join(f"{each} = {'unset' if v in (None, '') else one_line(str(v))}" for each, v in shown) + cost
    )


async def _system(session: Session, rest: str) -> str:
    old = session.setup.system
    text = "" if rest == "--clear" else rest or await session.host.edit("System prompt", old)
    if text is None or text.strip() == old.strip():
        return f"The system prompt is:\n{old}" if old else "There is no system prompt. /system TEXT sets one."
    cost = await _adopt(session, replace(session.setup, system=text.strip()))
    return f"The system prompt is {'set' if text.strip() else 'cleared'}.{cost}"


async def _budget(session: Session, rest: str) -> str:
    if rest:
        await _assign(session, "budget", rest)
        if (session.setup.budget or 0) > session.budget.tokens:
            session.configure(learnt_window=None)  # it may have been a guess; a refusal teaches it again
    budget = session.budget
    capped = " That is all that the window leaves." if (session.setup.budget or 0) > budget.tokens else ""
    return (
        f"The budget is {budget.tokens:,} tokens, and the working set has "
        f"~{assemble(session.state, budget.scale).tokens:,}.{capped} "
        f"The window is {budget.window:,} ({labels.WINDOW_SOURCES[budget.window_source]})."
    )


async def _policy(session: Session, rest: str) -> str:
    if rest:
        await _assign(session, "policy", rest)
        policy = session.setup.policy
        return f"The policy is {policy}: it {POLICIES[policy].help}."
    (heading, outlooks), current = estimates.outlooks(session), session.setup.policy
    rows = [
        f"{'●' if each.policy == current else ' '} {each.policy:<8} keeps {each.messages:,} whole,"
        f" ~{each.tokens:,} tokens, ~{each.afresh:,} not cached, cost"
        f" {labels.cost(each.cost)}\n{'':11}{each.help}"
        for each in outlooks
    ]
    return "\n".join((heading, *rows))


async def _remind(session: Session, rest: str) -> str:
    if rest:
        await _assign(session, "remind", rest)
    mode, pinned = (
        session.setup.remind,
        [PromptLine("reminder", rule.id, rule.text) for rule in session.state.pinned],
    )
    when = {
        "auto": "after a cut, after a breach, and when last stated far back",
        "always": "after every message",
        "off": "never",
    }.get(mode, f"every {mode} messages")
    when = "never, as the chat is bare" if mode == "auto" and session.setup.bare else when
    cost = (
        f" A reminder costs ~{session.budget.scaled(count(lines('reminder', pinned)))} tokens."
        if pinned
        else ""
    )
    return f"Reminders are {'on' if mode.isdigit() else mode}: pinned rules are restated {when}.{cost}"


def _efforts(session: Session) -> tuple[str, ...] | None:
    """The model's thinking levels, as far as they are known without asking its server."""
    choice = session.setup.model
    if model := session.services.connected(choice):
        return model.endpoint.efforts
    provider, name = split_name(choice.name)
    return None if provider == BUILTIN else resolve(choice, session.config).endpoint(name).efforts


def _levels(session: Session) -> tuple[str, ...]:
    if (efforts := _efforts(session)) is None:
        return THINKING
    taken = {"default", *efforts, *(["on"] if efforts else []), *(["off"] if "none" in efforts else [])}
    return tuple(level for level in THINKING if level in taken)


async def _think(session: Session, rest: str) -> str:
    cost = await _assign(session, "think", rest) if rest else f" Choose from: {', '.join(_levels(session))}."
    think, efforts = session.setup.think, _efforts(session)
    if think not in _levels(session):
        sent = nearest_effort(think, efforts) if efforts else "no level"
        cost = f" {session.setup.model.name} does not take that, so {sent} is sent.{cost}"
    return f"Thinking is {think}.{cost}"


def _think_options(session: Session, before: list[str], typed: str) -> Options:
    return () if before else ((level, "") for level in _levels(session))


async def switch_model(session: Session, name: str) -> bool:
    """False if the user declines the cost. A model that cannot be reached leaves the old one in place."""
    if not name.startswith("builtin/"):  # which may go on as a file's path
        nothing_more(first_word(name)[1], "a model's name is one word")
    provider, _ = split_name(session.setup.model.name)
    known = name.partition("/")[0] in provider_names(session.config) or name.startswith("builtin/")
    choice = named_model(
        name if known else f"{provider}/{name}", [*session.earlier_models, session.setup.model]
    )
    if choice == session.setup.model:
        return True
    await session.connect(choice)
    setup = with_model(session.setup, choice)
    after = replace(session.state, setup=setup)
    cost = estimates.cache_cost(session, session.state, after)
    if cost and any(each.compaction and each.author == "hidden" for each in session.state.head.summaries):
        cost += " It cannot read the encrypted summary, so the messages behind that are read too."
    price = estimates.price(session, choice, assemble(after, session.scale(choice)).tokens) if cost else None
    if price and price.dollars >= _WORTH_ASKING:
        if not await session.host.confirm(f"{choice.name} has none of this chat in its cache. {cost}"):
            return False
    elif cost:
        session.notice(cost)
    session.earlier_models.append(session.setup.model)
    await reload_prefix(session, setup)
    return True


async def _model(session: Session, rest: str) -> str:
    provider, _ = split_name(session.setup.model.name)
    providers = provider_names(session.config)
    if rest.rstrip("/") in providers:
        provider, rest = rest.rstrip("/"), ""
    elif "/" in rest and rest.partition("/")[0] in (*providers, "builtin"):
        await switch_model(session, rest)
        return _current(session)
    choice = named_model(f"{provider}/", [*session.earlier_models, session.setup.model])
    names = [each.name for each in await list_models(choice, session.config)]
    if rest and f"{provider}/{rest}" in names:
        await switch_model(session, f"{provider}/{rest}")
        return _current(session)
    found = [name for name in names if all(word in name.lower() for word in rest.lower().split())]
    if rest and not found:
        raise UsageError(f"{provider} lists no model like {one_line(rest, 40)}. Give it as PROVIDER/MODEL.")
    more = [f"… and {len(found) - _MOST_LISTED} more"] if len(found) > _MOST_LISTED else []
    return "\n  ".join((f"{_current(session)} Switch with /model NAME:", *found[:_MOST_LISTED], *more))


def _current(session: Session) -> str:
    tiny = " It is tiny: good for lessons, poor for answers." if session.profile.tiny else ""
    return (
        f"The model is {session.setup.model.name}, with a budget of {session.budget.tokens:,} tokens.{tiny}"
    )


def model_names(session: Session, before: list[str], typed: str) -> Options:
    used = dict.fromkeys(choice.name for choice in reversed(session.earlier_models))
    providers = (f"{name}/" for name in provider_names(session.config))
    return ((name, "") for name in (*used, *providers)) if typed and not before else ()


def _options(table: dict[str, str], session: Session, before: list[str], typed: str) -> Options:
    return () if before else table.items()


COMMANDS = (
    Command("model", "[NAME]", "choose a model, or add a provider's key", _model, model_names),
    Command("think", "[LEVEL]", "set how hard the model reasons", _think, _think_options),
    Command("system", "[TEXT | --clear]", "set or edit the system prompt", _system),
    Command("budget", "[N | auto]", "the most input tokens that a request may carry", _budget),
    Command(
        "policy",
        "[NAME]",
        "what happens when the budget is near",
        _policy,
        partial(_options, {name: policy.help for name, policy in POLICIES.items()}),
    ),
    Command(
        "remind",
        "[WHEN]",
        "restate rules: auto, always, off or every N",
        _remind,
        words("auto", "always", "off"),
    ),
    Command(
        "set",
        "[NAME [VALUE]]",
        "show or change any setting of this chat",
        _set,
        partial(_options, {name: CHAT[name].help for name in SETTABLE}),
    ),
)
