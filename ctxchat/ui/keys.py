"""The one table of keys. It feeds the bindings, config's [keys], the hints, F1, the palette and the docs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from textual.binding import Binding, BindingType
from textual.keys import Keys

from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.text import one_line, suggest
from ctxchat.ui.modal import key_name

# Where a key works: in the input, on the chat's screen, in dialogs too, or on a selected message.
Scope = Literal["input", "screen", "app", "message"]


@dataclass(frozen=True)
class Action:
    name: str  # in config's [keys]
    keys: str
    help: str
    scope: Scope = "screen"
    first: bool = True  # it is taken before the widget with the focus sees it
    listed: bool = True  # in the palette


ACTIONS = {
    action.name: action
    for action in (
        Action("send", "enter", "send; during a reply, queue", "input", False, False),
        Action("newline", "shift+enter,ctrl+j,alt+enter", "start a new line", "input", False, False),
        Action(
            "stop",
            "escape",
            "go back, stop the reply, or clear notices; twice: edit a message",
            first=False,
            listed=False,
        ),
        Action("interrupt", "ctrl+c", "copy, else stop, else clear; twice: quit", "app", listed=False),
        Action(
            "offer", "ctrl+o,f3,f4,f5,f6", "take an offer on show; the first key always undoes", listed=False
        ),
        Action("unqueue", "alt+up", "take the queue back into the draft"),
        Action("editor", "ctrl+g", "write the draft in $VISUAL or $EDITOR"),
        Action("browse", "ctrl+up", "select the last message"),
        Action("next_pane", "tab", "go to the next pane", first=False, listed=False),
        Action("previous_pane", "shift+tab", "go to the previous pane", first=False, listed=False),
        Action("page_up", "pageup", "scroll back", first=False, listed=False),
        Action("page_down", "pagedown", "scroll on", first=False, listed=False),
        Action("inspector", "f2,ctrl+t", "hide or show the inspector"),
        Action("wider", "f7", "widen the inspector"),
        Action("narrower", "f8", "narrow the inspector"),
        Action("find", "ctrl+f", "search this chat"),
        Action("sessions", "ctrl+r", "search, resume, rename and delete sessions"),
        Action("palette", "ctrl+p", "search every command and key", listed=False),
        Action("help", "f1", "show the keys, signs and commands"),
        Action("quit", "ctrl+q", "quit", "app", listed=False),
        Action("leave", "ctrl+d", "quit, if the draft is empty", first=False, listed=False),
        Action("why", "w", "say why this reply kept or broke the rules", "message", False),
        Action("retry", "r", "ask this turn again", "message", False),
        Action("edit", "e", "edit this turn's question", "message", False),
        Action("drop", "d", "drop this turn from the working set, or bring it back", "message", False),
        Action("keep", "p", "keep it through cuts, or release it", "message", False),
        Action("copy", "c", "copy its source", "message", False),
        Action("copy_code", "b", "copy one of its code blocks", "message", False),
        Action("previous", "left", "show its previous alternative", "message", False),
        Action("next", "right", "show its next alternative", "message", False),
        Action("older_match", "n", "go to the search's next older match", "message", False, False),
        Action("newer_match", "N", "go to its next newer match", "message", False, False),
    )
}

_NAMED = {key.value for key in Keys if "+" not in key.value and key.value.isalnum()} - {"return"}
_SPELLINGS = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown", "del": "delete"}
_SPELLINGS |= {"control": "ctrl", "meta": "alt", "option": "alt", "cmd": "super"}
_MODIFIERS = ("alt", "ctrl", "shift", "super")  # in the order that Textual writes them
_MOST_OFFERS = 9


def bindings(scope: Scope) -> list[BindingType]:
    """The usual keys of one scope. `Keymap.overrides` changes them by their ids."""
    return [
        Binding(
            keys, f"screen.message({call!r})" if scope == "message" else call, priority=action.first, id=call
        )
        for action in ACTIONS.values()
        if action.scope == scope
        for call, keys in _calls(action.name, action.keys.split(","))
    ]


def _calls(name: str, keys: Sequence[str]) -> Iterator[tuple[str, str]]:
    """An action's calls, each with its keys. Textual cannot unbind, so a made-up key stands for none."""
    if name == "offer":
        for index in range(_MOST_OFFERS):
            yield f"offer({index})", keys[index] if index < len(keys) else f"no_offer_{index}"
    else:
        yield name, ",".join(keys) or f"no_{name}"


class Keymap:
    """The table under config's [keys]. An action's keys there replace its usual ones; [] unbinds it."""

    def __init__(self, written: Mapping[str, str]) -> None:
        self._keys = {name: action.keys.split(",") for name, action in ACTIONS.items()}
        for given, keys in written.items():
            name = given.strip().lower().replace("-", "_")
            if name not in ACTIONS:
                raise _mistake(f"keys.{given} is not an action. {suggest(name, ACTIONS)}")
            self._keys[name] = [_key(ACTIONS[name], key.strip()) for key in keys.split(",") if key.strip()]
        if not self._keys["send"]:
            raise _mistake('keys.send needs a key, such as "enter".')
        owners: dict[str, str] = {}
        for name, own in self._keys.items():
            for key in own:
                if owners.setdefault(key, name) != name:
                    raise _mistake(
                        f"{key} is the key of both {owners[key]} and {name}. "
                        "Under [keys], give one of them another key, or [] for none."
                    )

    def labels(self, name: str) -> list[str]:
        return [key_name(key) for key in self._keys[name]]

    def label(self, name: str) -> str:
        """The action's first key, or "" if it has none."""
        return next(iter(self.labels(name)), "")

    @property
    def overrides(self) -> dict[str, str]:
        """What differs from the usual keys, as `App.set_keymap` takes it."""
        changed = (name for name, keys in self._keys.items() if ",".join(keys) != ACTIONS[name].keys)
        return {call: keys for name in changed for call, keys in _calls(name, self._keys[name])}


def _key(action: Action, written: str) -> str:
    """A key as people write it, in Textual's spelling."""
    *held, last = re.split(r"\s*[+-]\s*(?=.)", written)
    modifiers = {_SPELLINGS.get(part.lower(), part.lower()) for part in held}
    if len(last) > 1 or modifiers:
        last = _SPELLINGS.get(last.lower(), last.lower())
    if modifiers == {"shift"} and len(last) == 1:
        modifiers, last = set(), last.upper()
    name = next(iter(Binding.make_bindings([(last, "")]))).key if len(last) == 1 else last
    typed = len(last) == 1 or name == "space"
    if not modifiers <= {*_MODIFIERS} or not (typed or name in _NAMED):
        raise _mistake(
            f'keys.{action.name}: "{one_line(written, 40)}" is not a key. '
            'Write one such as "ctrl+b", "alt+up" or "f9".'
        )
    if typed and not modifiers and action.scope != "message":
        raise _mistake(f'keys.{action.name}: "{written}" is needed for typing. Add ctrl+ or alt+ to it.')
    return "+".join((*(each for each in _MODIFIERS if each in modifiers), name))


def _mistake(message: str) -> CtxchatError:
    return CtxchatError("config", f"{paths.config_file()}: {message}")
