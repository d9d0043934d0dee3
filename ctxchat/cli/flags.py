"""The flags of everything that chats."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.shell_completion import CompletionItem

from ctxchat.errors import UsageError
from ctxchat.settings.table import CHAT, POLICIES, PROVIDER, THINKING, WIRES, Setting
from ctxchat.text import storable

if TYPE_CHECKING:
    from ctxchat.chat.opening import ChatOptions

F = TypeVar("F", bound=Callable[..., Any])


class _Parsed(click.ParamType):  # type: ignore[type-arg]
    """A flag's value, read as the same setting is in config.toml."""

    def __init__(self, setting: Setting, words: tuple[str, ...] = ()) -> None:
        self.name = setting.name
        self._setting = setting
        self._words = words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._setting.parse(storable(value))
        except ValueError as error:
            self.fail(f"it must be {error}.", param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(word) for word in self._words if word.startswith(incomplete)]


def _setting(name: str, metavar: str, *words: str, short: str = "", **more: Any) -> Callable[[F], F]:
    setting = (CHAT | PROVIDER)[name]
    help = setting.help.replace("`", "")
    names = (*([short] if short else []), f"--{name.replace('_', '-')}")
    more.setdefault("help", f"{help[0].upper()}{help[1:]}.")
    return click.option(*names, type=_Parsed(setting, words), metavar=metavar, **more)


def session_names(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from ctxchat.cli.sessions import open_store

    with open_store() as store:
        names = [("last", "the last session"), *((each.name, each.title) for each in store.listing(limit=50))]
    return [CompletionItem(name, help=title) for name, title in names if name.startswith(typed)]


def _all(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def chat_flags(function: Any = None, *, many_models: bool = False) -> Any:
    """The model and how it is spoken to. Use it bare, or called with `many_models`."""
    decorate = _all(
        _setting(
            "model",
            "PROVIDER/MODEL",
            short="-m",
            multiple=many_models,
            help="The model. By default, the built-in tiny one.",
        ),
        _setting("base_url", "URL"),
        _setting("key_env", "NAME"),
        _setting("wire", "|".join(WIRES), *WIRES, help="The protocol that the server speaks."),
        _setting("context_window", "N", help="The model's window, where its server does not tell."),
        _setting("budget", "N"),
        _setting("policy", "|".join(POLICIES), *POLICIES),
        _setting("remind", "WHEN", "auto", "always", "off"),
        click.option("--bare", is_flag=True, help="No rule detection and no reminders, so that rot shows."),
        _setting("system", "TEXT"),
        _setting("think", "LEVEL", *THINKING, help=f"How hard the model reasons: {', '.join(THINKING)}."),
        _setting("temperature", "T"),
        click.option("--pin", multiple=True, metavar="RULE", help="Pin a rule. It repeats."),
        click.option("--profile", metavar="NAME", help="Start from a profile in config.toml."),
    )
    return decorate(function) if function else decorate


def session_flags(function: F) -> F:
    """Which session a chat goes in, and what it may use."""
    return _all(
        click.option(
            "--enforce", multiple=True, metavar="RULE", help="Pin a rule, and ask again when it is broken."
        ),
        click.option(
            "-f",
            "--file",
            "files",
            multiple=True,
            type=click.Path(path_type=Path, readable=False),
            metavar="FILE",
            help="Attach a file to the first message. It repeats.",
        ),
        click.option(
            "--allow-tool",
            multiple=True,
            metavar="NAME",
            help="Run this tool, or SERVER/NAME, without asking.",
        ),
        click.option("-c", "--continue", "last", is_flag=True, help="Continue the last session."),
        click.option(
            "-r", "--resume", metavar="SESSION", shell_complete=session_names, help="Resume a session."
        ),
        click.option("--fork", is_flag=True, help="With -c or -r, go on in a copy."),
        click.option("--no-save", is_flag=True, help="Store nothing of this chat."),
    )(function)


def start_from(options: Mapping[str, Any]) -> "ChatOptions":
    from ctxchat.chat.opening import ChatOptions

    session = options.get("resume", None)
    if options.get("last"):
        if session is not None:
            raise UsageError("-c and -r both name a session. Give one of them.")
        session = "last"
    if session is not None and not session.strip():
        raise UsageError("-r needs a session: an id, the start of one, or last.")
    if options.get("fork") and not session:
        raise UsageError("--fork copies a session. Name it with -c or -r.")
    if options.get("no_save") and session:
        raise UsageError("--no-save starts a chat that is never stored, so it cannot resume one.")
    return ChatOptions.from_arguments(
        profile=options.get("profile"),
        pins=options.get("pin", ()),
        enforce=options.get("enforce", ()),
        files=options.get("files", ()),
        allow_tools=options.get("allow_tool", ()),
        resume=session,
        fork=options.get("fork", False),
        save=not options.get("no_save"),
        project=True,
        mentions=True,
        **{name: options.get(name) for name in CHAT | PROVIDER} | {"bare": options.get("bare") or None},
    )
