"""The commands that need a screen, and the palette of all commands and keys."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ctxchat.chat.commands.base import Command, CommandResult, Options, is_number, number, words
from ctxchat.chat.commands.table import CommandTable
from ctxchat.chat.estimates import outlooks
from ctxchat.chat.host import Offer, Outcome
from ctxchat.chat.session import Session
from ctxchat.context import labels
from ctxchat.context.assemble import assemble
from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.lab.commands import COMMANDS as LAB
from ctxchat.settings import paths
from ctxchat.settings.config import load_config
from ctxchat.ui import messages, models, sessions, themes
from ctxchat.ui.choices import Choice
from ctxchat.ui.compare.screen import compare_command
from ctxchat.ui.dialogs import Prompt
from ctxchat.ui.help import Help
from ctxchat.ui.keys import ACTIONS
from ctxchat.ui.picker import Picker
from ctxchat.ui.screen import ChatScreen

_CORE = CommandTable().by_name
_OnScreen = Callable[[ChatScreen, str], Awaitable[str | None]]
_Complete = Callable[[Session, list[str], str], Options]


def app_commands(screen: ChatScreen) -> list[Command]:
    """The commands that only the app has, and those that open a dialog when they are given no argument."""

    def own(name: str, usage: str, help: str, run: _OnScreen, complete: _Complete | None = None) -> Command:
        async def running(session: Session, rest: str) -> str:
            return await run(screen, rest) or ""

        return Command(name, usage, help, running, complete, instant=True, group="App")

    copy_help = "copy a message's source, or a code block in it; by default the last reply's"
    inspector, commands = screen.panes.inspector, screen.chat.commands
    return [
        own("copy", "[N] [code]", copy_help, messages.copy_as_asked, words("code")),
        own("find", "[TEXT]", "search this chat", messages.find),
        own("theme", "[NAME]", "change the colours", _theme, _themes),
        own("keys", "", "show the keys, and what the signs mean", _keys),
        replace(_CORE["model"], run=partial(_model, screen)),
        replace(_CORE["resume"], run=partial(_resume, screen)),
        replace(_CORE["edit"], run=partial(_edit, screen)),
        replace(commands.by_name["help"], run=partial(_help, commands, commands.by_name["help"])),
        compare_command(screen),
        _or_dialog("cache", inspector.open_cache),
        _or_dialog("rules", inspector.open_rules),
        _or_dialog("losses", inspector.open_last_cut),
        _or_dialog("policy", lambda: screen.attempt(_policy(screen))),
        *LAB,
    ]


def _or_dialog(name: str, open: Callable[[], None]) -> Command:
    async def run(session: Session, rest: str) -> CommandResult:
        if rest:
            return await _CORE[name].run(session, rest)
        open()
        return ""

    return replace(_CORE[name], run=run)


async def _edit(screen: ChatScreen, session: Session, rest: str) -> CommandResult:
    if rest and not is_number(rest):
        return await _CORE["edit"].run(session, rest)
    return messages.edit_in_input(screen, number(rest, "/edit [N]") if rest else None)


async def _help(commands: CommandTable, whole: Command, session: Session, rest: str) -> CommandResult:
    return await whole.run(session, rest) if rest else commands.everyday_help()


async def _keys(screen: ChatScreen, rest: str) -> None:
    screen.attempt(show_help(screen))


async def _model(screen: ChatScreen, session: Session, rest: str) -> CommandResult:
    if not (name := rest or await models.choose(screen)):
        return ""
    screen.activity.stop()  # the old model's download would hold up the new one
    before, result = session.setup.model, await _CORE["model"].run(session, name)
    if session.setup.model != before and session.setup.model == ModelChoice(session.setup.model.name):
        screen.remember(model=session.setup.model.name)  # An address from a flag would not come back with it.
    return result


async def _resume(screen: ChatScreen, session: Session, rest: str) -> CommandResult:
    if not rest:
        screen.attempt(sessions.browse(screen))
        return ""
    try:
        return await _CORE["resume"].run(session, rest)
    except CtxchatError as error:
        if error.code != "locked":
            raise
        return Outcome(error=error, offers=(Offer("go on in a fork", f"/resume --fork {rest}"),))


async def show_help(screen: ChatScreen) -> None:
    await screen.host.ask(Help(screen.keymap, screen.chat.commands))


async def _theme(screen: ChatScreen, rest: str) -> str:
    app = screen.app
    before = app.theme

    def wear(name: str) -> None:
        theme = themes.load_theme(name)
        app.register_theme(theme)
        app.theme = theme.name

    if not rest:
        choices = [Choice(name, name, current=name == before) for name in themes.theme_names()]
        picker = Picker("Theme", choices, initial=before, on_highlight=lambda row: wear(row.key), width=44)
        picker.styles.background = "transparent"  # the screen behind is the preview
        chosen = None
        try:
            chosen = await screen.host.ask(picker)
        finally:
            app.theme = app.theme if chosen else before
        if not chosen:
            return ""
        rest = chosen.key
    wear(rest)
    screen.remember(theme=app.theme)
    if (written := load_config()["theme"] or app.theme).strip().casefold() != app.theme:
        return f"The theme is {app.theme} until you quit: {paths.config_file()} sets {written}."
    return f"The theme is {app.theme}."


async def palette(screen: ChatScreen, *, message: bool = False) -> None:
    """Every offer, key and command; or, with `message`, only what acts on the selected one."""
    keymap = screen.keymap
    selected = screen.panes.selected is not None
    rows = [
        Choice(action.name, action.help, columns=(keymap.label(action.name),), value=action.scope)
        for action in ACTIONS.values()
        if action.listed and (selected if action.scope == "message" else not message)
    ]
    if not message:
        offers = [
            Choice(each.command, each.label, each.command, value=each) for each in screen.notices.offers
        ]
        commands = [
            Choice(each.name, each.signature, each.help, value=each)
            for each in screen.chat.commands.everyday_first()
        ]
        rows = [*offers, *commands, *rows]
    chosen = await screen.host.ask(Picker("This message" if message else "Commands and keys", rows))
    if not chosen:
        return
    if isinstance(chosen.value, Command):
        await _run_chosen(screen, chosen.value)
    elif chosen.value == "message":
        await messages.act(screen, chosen.key)
    elif chosen.value == "screen":
        await screen.run_action(chosen.key)
    elif chosen.value in screen.notices.offers:
        await screen.run_action(f"offer({screen.notices.slot(chosen.value)})")


async def _run_chosen(screen: ChatScreen, command: Command) -> None:
    """One that needs an argument asks for it, and leaves a draft alone."""
    line = f"/{command.name}"
    if command.runs_alone:
        screen.submit(line)
    elif not screen.composer.text:
        screen.set_focus(screen.composer)
        screen.composer.put(f"{line} ")
    elif rest := await screen.host.ask(Prompt(command.signature, note=command.help)):
        screen.submit(f"{line} {rest}")


def _themes(session: Session, before: list[str], typed: str) -> Options:
    return words(*themes.theme_names())(session, before, typed)


async def _policy(screen: ChatScreen) -> None:
    """Offer the policies, with what each would keep and cost on this chat."""
    session = screen.session
    await asyncio.to_thread(assemble, session.state)  # off the loop; the counts are cached
    heading, found = outlooks(session)
    held = len(session.state.entries)
    choices = [
        Choice(
            each.policy,
            each.policy,
            columns=(
                f"keeps {each.messages:,} of {held:,}"
                + " + summary" * (each.policy == "compact" and each.messages < held),
                labels.cost(each.cost) if each.cost else "cost unknown",
                f"~{each.tokens:,} tokens",
                f"~{each.afresh:,} uncached",
            ),
            current=each.policy == session.setup.policy,
            value=each.help,
        )
        for each in found
    ]
    picker = Picker(
        "Policy: what to do when the budget is near",
        choices,
        header=heading,
        initial=session.setup.policy,
        preview=lambda choice: f"{choice.key}: {choice.value}",
    )
    if chosen := await screen.host.ask(picker):
        screen.submit(f"/policy {chosen.key}")
