"""Commands that change a chat's model and settings."""

from dataclasses import replace
from functools import partial
from typing import Any

from ctxchat.chat import cutting, estimates
from ctxchat.chat.chat import Chat
from ctxchat.chat.commands.command import Command, Options, words
from ctxchat.chat.lines import first_word, nothing_more
from ctxchat.chat.start import SETTABLE, named_model, with_model
from ctxchat.context import labels
from ctxchat.context.assemble import assemble
from ctxchat.context.policies import POLICIES
from ctxchat.context.tokens import count
from ctxchat.context.wording import lines
from ctxchat.conversation.cut import Line
from ctxchat.conversation.setup import Setup
from ctxchat.errors import UsageError
from ctxchat.providers.catalogue import provider_names, split_name
from ctxchat.settings.table import CHAT, THINKING
from ctxchat.text import one_line, suggest

_MOST_LISTED = 60


async def _adopt(chat: Chat, setup: Setup) -> str:
    """Go on with these settings, and say what that costs in cache."""
    before = chat.state
    if setup.breaks_from(chat.setup):
        await cutting.take_break(chat, setup)
        return f" {estimates.cache_cost(chat, before, chat.state)}".rstrip()
    chat.configure(**{name: getattr(setup, name) for name in (*SETTABLE, "learnt_window")})
    return ""


async def _assign(chat: Chat, name: str, text: str) -> str:
    setting = CHAT[name]
    unset = text.lower() in ("auto", "default", "none") and setting.default is None
    try:
        value: Any = None if unset else setting.parse(text)
    except ValueError as error:
        raise UsageError(f"{name} must be {error}, not {one_line(text, 40)}.") from error
    return await _adopt(chat, replace(chat.setup, **{name: value}))


async def _set(chat: Chat, rest: str) -> str:
    name, text = first_word(rest)
    name = name.lower().replace("-", "_")
    if name and name not in SETTABLE:
        raise UsageError(f"{one_line(name, 40)} is not a chat's setting. {suggest(name, SETTABLE)}")
    cost = await _assign(chat, name, text.removeprefix("=").strip()) if text else ""
    shown = ((each, getattr(chat.setup, each)) for each in ([name] if name else SETTABLE))
    return (
        "\n".join(f"{each} = {'unset' if v in (None, '') else one_line(str(v))}" for each, v in shown) + cost
    )


async def _system(chat: Chat, rest: str) -> str:
    old = chat.setup.system
    text = "" if rest == "--clear" else rest or await chat.host.edit("System prompt", old)
    if text is None or text.strip() == old.strip():
        return f"The system prompt is:\n{old}" if old else "There is no system prompt. /system TEXT sets one."
    cost = await _adopt(chat, replace(chat.setup, system=text.strip()))
    return f"The system prompt is {'set' if text.strip() else 'cleared'}.{cost}"


async def _budget(chat: Chat, rest: str) -> str:
    if rest:
        await _assign(chat, "budget", rest)
        if (chat.setup.budget or 0) > chat.budget.tokens:
            chat.configure(learnt_window=None)  # it may have been a guess; a refusal teaches it again
    budget = chat.budget
    capped = " That is all that the window leaves." if (chat.setup.budget or 0) > budget.tokens else ""
    return (
        f"The budget is {budget.tokens:,} tokens, and the working set has "
        f"~{assemble(chat.state, budget.scale).tokens:,}.{capped} "
        f"The window is {budget.window:,} ({labels.WINDOW_SOURCES[budget.window_source]})."
    )


async def _policy(chat: Chat, rest: str) -> str:
    if rest:
        await _assign(chat, "policy", rest)
        return f"The policy is {chat.setup.policy}: it {POLICIES[chat.setup.policy].help}."
    heading, outlooks = estimates.outlooks(chat)
    rows = [
        f"{'●' if each.policy == chat.setup.policy else ' '} {each.policy:<8} keeps {each.messages:,} whole,"
        f" ~{each.tokens:,} tokens, ~{each.afresh:,} read afresh, cost"
        f" {labels.cost(each.cost)}\n{'':11}{each.help}"
        for each in outlooks
    ]
    return "\n".join((heading, *rows))


async def _remind(chat: Chat, rest: str) -> str:
    if rest:
        await _assign(chat, "remind", rest)
    mode, pinned = chat.setup.remind, [Line("reminder", rule.id, rule.text) for rule in chat.state.pinned]
    when = {
        "auto": "after a cut, after a breach, and when last stated far back",
        "always": "after every message",
        "off": "never",
    }.get(mode, f"every {mode} messages")
    when = "never, as the chat is bare" if mode == "auto" and chat.setup.bare else when
    cost = (
        f" A reminder costs ~{chat.budget.scaled(count(lines('reminder', pinned)))} tokens." if pinned else ""
    )
    return f"Reminders are {'on' if mode.isdigit() else mode}: pinned rules are restated {when}.{cost}"


async def _think(chat: Chat, rest: str) -> str:
    cost = await _assign(chat, "think", rest) if rest else f" Choose from: {', '.join(THINKING)}."
    return f"Thinking is {chat.setup.think}.{cost}"


async def switch_model(chat: Chat, name: str) -> bool:
    """False if the user declines the cost. A model that cannot be reached leaves the old one in place."""
    if not name.startswith("builtin/"):  # which may go on as a file's path
        nothing_more(first_word(name)[1], "a model's name is one word")
    provider, _ = split_name(chat.setup.model.name)
    known = name.partition("/")[0] in provider_names(chat.services.config) or name.startswith("builtin/")
    choice = named_model(name if known else f"{provider}/{name}", [*chat.connections, chat.setup.model])
    if choice == chat.setup.model:
        return True
    await chat.caller.model(choice)
    setup = with_model(chat.setup, choice)
    cost = estimates.cache_cost(chat, chat.state, replace(chat.state, setup=setup))
    if cost and not await chat.host.confirm(f"{choice.name} has none of this chat in its cache. {cost}"):
        return False
    chat.connections.append(chat.setup.model)
    await cutting.take_break(chat, setup)
    return True


async def _model(chat: Chat, rest: str) -> str:
    from ctxchat.providers.listing import list_models

    provider, _ = split_name(chat.setup.model.name)
    providers = provider_names(chat.services.config)
    if rest.rstrip("/") in providers:
        provider, rest = rest.rstrip("/"), ""
    elif "/" in rest and rest.partition("/")[0] in (*providers, "builtin"):
        await switch_model(chat, rest)
        return _current(chat)
    choice = named_model(f"{provider}/", [*chat.connections, chat.setup.model])
    names = [each.name for each in await list_models(choice, chat.services.config)]
    if rest and f"{provider}/{rest}" in names:
        await switch_model(chat, f"{provider}/{rest}")
        return _current(chat)
    found = [name for name in names if all(word in name.lower() for word in rest.lower().split())]
    if rest and not found:
        raise UsageError(f"{provider} lists no model like {one_line(rest, 40)}. Give it as PROVIDER/MODEL.")
    more = [f"… and {len(found) - _MOST_LISTED} more"] if len(found) > _MOST_LISTED else []
    return "\n  ".join((f"{_current(chat)} Switch with /model NAME:", *found[:_MOST_LISTED], *more))


def _current(chat: Chat) -> str:
    tiny = " It is tiny: good for lessons, poor for answers." if chat.profile.tiny else ""
    return f"The model is {chat.setup.model.name}, with a budget of {chat.budget.tokens:,} tokens.{tiny}"


def model_names(chat: Chat, before: list[str], typed: str) -> Options:
    used = dict.fromkeys(choice.name for choice in reversed(chat.connections))
    providers = (f"{name}/" for name in provider_names(chat.services.config))
    return ((name, "") for name in (*used, *providers)) if typed and not before else ()


def _options(table: dict[str, str], chat: Chat, before: list[str], typed: str) -> Options:
    return () if before else table.items()


COMMANDS = (
    Command("model", "[NAME]", "search the live list of models, or switch", _model, model_names),
    Command("think", "[LEVEL]", "set how hard the model reasons", _think, words(*THINKING)),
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
