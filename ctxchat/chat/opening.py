"""Opening a session from config and options: a new one, a resumed one, or a fork."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ctxchat.chat.host import Host
from ctxchat.chat.project import with_project
from ctxchat.chat.rule_sets import load_always, load_rule_set
from ctxchat.chat.services import Services
from ctxchat.chat.session import Defaults, Session
from ctxchat.conversation.events import SetupChanged
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.rule import Rule
from ctxchat.conversation.setup import Setup
from ctxchat.errors import UsageError
from ctxchat.providers.catalogue import storable_choice
from ctxchat.providers.connect import with_environment
from ctxchat.providers.endpoint import masked
from ctxchat.settings import paths
from ctxchat.settings.config import Config, check_values, load_config
from ctxchat.settings.table import CHAT, PROVIDER
from ctxchat.store.reader import Reader
from ctxchat.store.sessions import Store
from ctxchat.text import storable
from ctxchat.tools import attachments

_SETUP_FIELDS = {each.name for each in fields(Setup)} - {"model"}
SETTABLE = tuple(name for name in CHAT if name in _SETUP_FIELDS)  # the settings that a session keeps
_CONNECTION = {"base_url": "base_url", "key_env": "key_env", "wire": "wire", "context_window": "window"}
_ARGUMENTS = CHAT | {name: PROVIDER[name] for name in _CONNECTION}
_ARGUMENTS |= dict.fromkeys(("pins", "enforce", "allow_tools"), CHAT["rules"])


@dataclass(frozen=True)
class ChatOptions:
    """What a caller asks for. All that is left unset comes from the session, the profile or config.toml."""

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
    reads_project: bool = True
    reads_mentions: bool = True
    writes_ahead: bool = False

    @classmethod
    def from_arguments(
        cls,
        *,
        profile: str | None = None,
        pins: Sequence[str] = (),
        enforce: Sequence[str] = (),
        files: Sequence[str | Path] = (),
        allow_tools: Sequence[str] = (),
        resume: str | None = None,
        fork: bool = False,
        save: bool = True,
        project: bool = False,
        mentions: bool = False,
        **settings: Any,
    ) -> "ChatOptions":
        """`settings` go by their names in config.toml, and are checked as they are there."""
        if resume is not None and not (save and resume.strip()):
            raise UsageError("To resume a chat, name a stored session, and do not switch saving off.")
        given = {name: value for name, value in settings.items() if value is not None}
        lists = {"pins": pins, "enforce": enforce, "allow_tools": allow_tools}
        values = check_values(given | lists, _ARGUMENTS, "Chat.open")
        if values.get("bare"):
            values.setdefault("remind", "auto")  # config.toml's reminders would hide the rot
        return cls(
            {name: value for name, value in values.items() if name in CHAT},
            {field: values[name] for name, field in _CONNECTION.items() if name in values},
            profile,
            values["pins"],
            values["enforce"],
            [Path(file) for file in ([files] if isinstance(files, str | Path) else files)],
            values["allow_tools"],
            resume,
            fork,
            save,
            project,
            mentions,
        )

    def values(self, config: Config) -> dict[str, Any]:
        """The settings of a new chat: the flags, over the profile, over config.toml."""
        name = self.profile or config["profile"]
        return {**config.values, **(config.profile(name) if name else {}), **self.settings}


def open_services(options: ChatOptions, *, mcp: bool = True) -> Services:
    config = load_config()
    store = Store(paths.store_file() if options.save else None)
    return Services(config, store, allowed=options.allowed_tools, mcp=mcp)


def setup_from(values: Mapping[str, Any], connection: Mapping[str, Any], base: Setup | None = None) -> Setup:
    """`base` with these settings. Naming a model leaves the old one's address and key behind."""
    setup = replace(
        base or Setup(), **{name: value for name, value in values.items() if name in _SETUP_FIELDS}
    )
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


def open_session(services: Services, options: ChatOptions, host: Host) -> Session:
    """Everything that can be refused is looked at before a session is touched."""
    store, values = services.store, options.values(services.config)
    configured = [Rule(0, text, origin="set") for text in values.get("rules", ())]
    configured += [rule for name in values.get("rule_sets", ()) for rule in load_rule_set(name)]
    given = [Rule(0, storable(text), origin="set") for text in options.pins]
    given += [Rule(0, storable(text), origin="set", enforced=True) for text in options.enforced]
    always = load_always()
    guesses: list[str] = []
    files = [attachments.load(path, tell=guesses.append) for path in options.files]
    source = store.read(options.session) if options.session else None
    setup = _resumed(source, options, services.config) if source else setup_from(values, options.connection)
    if not source or setup.model != source.state.setup.model:
        setup = replace(setup, model=storable_choice(setup.model, services.config))
    if setup.model.base_url and setup.model.name.startswith("builtin/"):
        raise UsageError("--base-url needs the name of that server's model too: add -m openai/MODEL.")
    services.profile(setup.model)
    helper = named_model(values["helper_model"], [setup.model]) if values.get("helper_model") else None
    defaults = Defaults(
        helper,
        bool(helper and values.get("helper_summarises")),
        options.reads_project,
        options.reads_mentions,
        options.writes_ahead,
        (*configured, *given),
        values.get("system") or "",
    )

    log = store.create() if not source else store.fork(source) if options.fork else store.open(source.name)
    session = Session(services, log, host, defaults)
    session.attachments += files
    session.always = always
    try:
        for guess in guesses:
            session.notice(guess)
        new = not source or bool(log.origin and not len(log.requests) and not setup.project)
        if not setup.watched and (new or setup.breaks_from(session.setup)):
            setup = with_project(session, setup, new=new)
        if not source or (setup != session.setup and not setup.watched):
            session.append(SetupChanged(setup))
        for rule in given if source else (*always.values(), *defaults.rules):
            session.pin(rule)
    except BaseException:
        store.release(log)
        raise
    return session


def _resumed(source: Reader, options: ChatOptions, config: Config) -> Setup:
    """A resumed chat keeps its own settings, and so its prefix. An imported one has none yet."""
    own, values = source.state.setup, options.values(config)
    if own.watched:  # A copy goes on with the user's own model and prompt, and without the app's tools.
        return setup_from(values, options.connection) if options.fork else own
    asked = {**(config.profile(options.profile) if options.profile else {}), **options.settings}
    if source.origin and not len(source.requests):
        asked = values | {"system": own.system} | asked
    elif source.origin and own.model == ModelChoice():
        # Our own JSON is imported without its choice of model.
        last = source.requests.last_chat()
        if last and source.requests.record(last).model != ModelChoice().name:
            asked = {"model": values.get("model")} | asked
    return setup_from(asked, options.connection, own)


def start_anew(session: Session, *, default_rules: bool = True, **changes: Any) -> None:
    """Go on in a new log with the same settings, and with none of this one's tools or library."""
    old = setup_from(ChatOptions().values(session.config), {}) if session.setup.watched else session.setup
    kept = {name: getattr(old, name) for name in SETTABLE} | changes
    setup = with_project(session, Setup(old.model, **kept), new=True)
    session.always = load_always()
    log = session.services.store.create()
    log.append(SetupChanged(setup))
    session.switch(log)
    for rule in (*session.always.values(), *session.defaults.rules) if default_rules else ():
        session.pin(rule)
