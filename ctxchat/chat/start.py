"""Starting a chat from config and flags: a new session, a resumed one, or a fork."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ctxchat.chat import register
from ctxchat.chat.attaching import load
from ctxchat.chat.chat import Chat
from ctxchat.chat.host import Host
from ctxchat.chat.project import with_project
from ctxchat.chat.rule_sets import load_rule_set
from ctxchat.chat.services import Services
from ctxchat.conversation.events import Configured
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.setup import Setup
from ctxchat.errors import UsageError
from ctxchat.providers.catalogue import storable_choice
from ctxchat.providers.connect import with_environment
from ctxchat.providers.endpoint import masked
from ctxchat.settings import paths
from ctxchat.settings.config import Config, load_config
from ctxchat.settings.table import CHAT
from ctxchat.store.sessions import Store
from ctxchat.text import storable

_SETUP_FIELDS = {each.name for each in fields(Setup)} - {"model"}
SETTABLE = tuple(name for name in CHAT if name in _SETUP_FIELDS)  # the settings that a session keeps


@dataclass(frozen=True)
class Start:
    """What the flags ask for. All that is left unset comes from the session, the profile or config.toml."""

    settings: Mapping[str, Any] = field(default_factory=dict)  # by their names in config.toml
    connection: Mapping[str, Any] = field(default_factory=dict)  # ModelChoice's fields, but for its name
    profile: str | None = None
    pins: Sequence[str] = ()
    enforced: Sequence[str] = ()
    files: Sequence[Path] = ()
    allowed_tools: Sequence[str] = ()
    session: str | None = None
    fork: bool = False
    save: bool = True

    def values(self, config: Config) -> dict[str, Any]:
        """The settings of a new chat: the flags, over the profile, over config.toml."""
        name = self.profile or config["profile"]
        return {**config.values, **(config.profile(name) if name else {}), **self.settings}


def open_services(start: Start, *, mcp: bool = True) -> Services:
    config = load_config()
    store = Store(paths.store_file() if start.save else None)
    return Services(config, store, allowed=start.allowed_tools, mcp=mcp)


def setup_from(values: Mapping[str, Any], connection: Mapping[str, Any], base: Setup) -> Setup:
    """`base` with these settings. Naming a model leaves the old one's address and key behind."""
    setup = replace(base, **{name: value for name, value in values.items() if name in _SETUP_FIELDS})
    if values.get("model"):
        return with_model(setup, with_environment(ModelChoice(values["model"], **connection)))
    # A key named for one address never follows the chat to another.
    old = setup.model.base_url or ""
    moved = masked(connection.get("base_url", old) or "") != masked(old)
    return with_model(
        setup, replace(replace(setup.model, key_env=None) if moved else setup.model, **connection)
    )


def named_model(name: str, earlier: Sequence[ModelChoice]) -> ModelChoice:
    """A model by name, at the address and with the key that its provider last had in this chat."""
    provider = name.partition("/")[0]
    same = next((each for each in reversed(earlier) if each.name.partition("/")[0] == provider), None)
    return with_environment(replace(same, name=name) if same else ModelChoice(name))


def with_model(setup: Setup, choice: ModelChoice) -> Setup:
    """The setup on another model, with what was learnt of the old one forgotten."""
    return (
        setup
        if choice == setup.model
        else replace(setup, model=choice, learnt_window=None, reads_images=True)
    )


def open_chat(services: Services, start: Start, host: Host) -> Chat:
    """Everything that can be refused is looked at before a session is touched."""
    config, store = services.config, services.store
    values = start.values(config)
    standing = [Rule(0, text, origin="set") for text in values.get("rules", ())]
    standing += [rule for name in values.get("rule_sets", ()) for rule in load_rule_set(name)]
    flagged = [Rule(0, storable(text), origin="set") for text in start.pins]
    flagged += [Rule(0, storable(text), origin="set", enforced=True) for text in start.enforced]
    guesses: list[str] = []
    attachments = [load(path, guesses.append) for path in start.files]

    if start.session:
        source = store.read(start.session)
        # A resumed chat keeps its own settings, and so its prefix. An imported one has none yet.
        asked = {**(config.profile(start.profile) if start.profile else {}), **start.settings}
        if source.origin and not len(source.requests):
            asked = values | {"system": source.state.setup.system} | asked
        elif source.origin and source.state.setup.model == ModelChoice():
            # Our own JSON comes without its choice of model.
            last = source.requests.last_chat()
            if last and source.requests.record(last).model != ModelChoice().name:
                asked = {"model": values.get("model")} | asked
        setup = setup_from(asked, start.connection, source.state.setup)
    else:
        setup = setup_from(values, start.connection, Setup())
    if not start.session or setup.model != source.state.setup.model:
        setup = replace(setup, model=storable_choice(setup.model, config))
    if setup.model.base_url and setup.model.name.startswith("builtin/"):
        raise UsageError("--base-url needs the name of that server's model too: add -m openai/MODEL.")
    services.profile(setup.model)
    helper = named_model(values["helper_model"], [setup.model]) if values.get("helper_model") else None

    log = (
        store.create() if not start.session else store.fork(source) if start.fork else store.open(source.name)
    )
    chat = Chat(services, log, host, helper=helper)
    chat.helper_summarises = bool(helper and values.get("helper_summarises"))
    chat.attachments += attachments
    for guess in guesses:
        chat.notice(guess)
    chat.default_system = values.get("system") or ""
    chat.standing = (*standing, *flagged)
    try:
        if not start.session or (log.origin and not len(log.requests) and not setup.project):
            setup = with_project(chat, setup, new=True)
        elif setup.breaks_from(log.state.setup):
            setup = with_project(chat, setup)
        if setup != log.state.setup or not start.session:
            chat.append(Configured(setup))
        for rule in flagged if start.session else chat.standing:
            register.pin(chat, rule)
    except BaseException:
        store.release(log)
        raise
    return chat


def new_session(chat: Chat, *, standing: bool = True, **changes: Any) -> None:
    """Leave for a new session with the same settings, and with none of this one's tools or library."""
    kept = {name: getattr(chat.setup, name) for name in SETTABLE} | changes
    setup = with_project(chat, Setup(chat.setup.model, **kept), new=True)
    log = chat.services.store.create()
    log.append(Configured(setup))
    chat.switch(log)
    for rule in chat.standing if standing else ():
        register.pin(chat, rule)
