"""Reading the words after `/compare` as what each side changes."""

from ctxchat.chat.commands.base import shell_words
from ctxchat.chat.opening import SETTABLE
from ctxchat.context.policies import POLICIES
from ctxchat.errors import UsageError
from ctxchat.text import one_line, suggest

Changes = dict[str, str]  # settings by name, as /set takes them, and "model"

_WORDS = {name: ("policy", name) for name in POLICIES} | {"pinned": ("bare", "off"), "bare": ("bare", "on")}
NAMES = ("model", *SETTABLE)
EXAMPLES = "Try /compare bare, /compare compact window, or /compare PROVIDER/MODEL."


def parse(text: str) -> tuple[Changes, Changes]:
    """What each side changes. A setting named twice differs; so does the first, named once, from the chat's.

    Any other that is named once holds for both.
    """
    named = [_setting(word) for word in shell_words(text) if word.lower() != "vs"]
    given = {name: [value for each, value in named if each == name] for name, _ in named}
    if crowded := [name for name, values in given.items() if len(values) > 2]:
        raise UsageError(f"There are two sides, so give {crowded[0]} at most twice. {EXAMPLES}")
    left = {name: values[0] for name, values in given.items()}
    right = {name: values[-1] for name, values in given.items()}
    if named and len(named) == len(given):
        del left[named[0][0]]
    return left, right


def _setting(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    name = name.lower().replace("-", "_")
    if equals and name in NAMES:
        if not value.strip():
            raise UsageError(f"{name}= needs a value, with no space before it.")
        return name, value
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if "/" in word:
        return "model", word
    hint = suggest(name, NAMES if equals else _WORDS)
    raise UsageError(f"{one_line(word, 40)} is not a policy, a model or SETTING=VALUE. {hint}")
