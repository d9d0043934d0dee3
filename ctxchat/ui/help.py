"""F1: the keys as they are bound now, what the signs mean, and the commands."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from textual import events
from textual.app import ComposeResult

from ctxchat.chat.commands.table import CommandTable
from ctxchat.ui.keys import ACTIONS, Keymap
from ctxchat.ui.modal import Keys, Modal
from ctxchat.ui.pager import Page, Pager, Span
from ctxchat.ui.transcript.gutter import FATES

Row = tuple[str, str, str]  # a term, its role, and its meaning
_WIDTH = 104
_TERM = 32
_TYPING = (
    ("/", "open the menu of commands"),
    ("@", "attach a file, and complete its path"),
    ("↑ ↓", "recall what you sent before"),
)
_MOVING = (
    ("↑ ↓", "select another; an old reply shows the request behind it"),
    ("Space", "fold or unfold its thinking, calls and results"),
    ("Enter", "list these actions; on a cut's divider, what it lost"),
)
_INSPECTING = (
    ("↑ ↓, Enter", "choose a block, a rule or the cache, and open it"),
    ("← →, l", "show the request before, the one after, or the latest"),
    ("v, 0 to 4", "change the view: overview, blocks, diff, raw JSON, template"),
)
_SIGNS = (
    ("◆ ◇", "pinned", "a pinned rule, and a suggested one"),
    ("✓ ✗", "success", "a reply kept its rules, or broke one"),
    ("~", "muted", "an estimate; a plain figure is the server's own"),
)


class Help(Modal[None]):
    DEFAULT_CSS = f"""
    Help > #frame {{ width: {_WIDTH}; height: 90%; padding: 0 1 0 2; }}
    Help.-short > #frame {{ height: 100%; }}
    """
    AUTO_FOCUS = "Pager"
    BINDINGS = [("f1,q", "cancel")]

    def __init__(self, keymap: Keymap, commands: CommandTable) -> None:
        super().__init__("Help")
        self._sections = list(sections(keymap, commands))
        self._pager = Pager()

    def compose(self) -> ComposeResult:
        with self.frame:
            yield self._pager
            yield Keys([("pagedown", "more"), ("escape", "close")])

    def on_resize(self, event: events.Resize) -> None:
        self._pager.show(*laid_out(self._sections, min(_WIDTH, event.size.width) - 8))


def sections(keymap: Keymap, commands: CommandTable) -> Iterator[tuple[str, list[Row]]]:
    def keys(*scopes: str) -> list[Row]:
        bound = (each for each in ACTIONS.values() if each.scope in scopes and keymap.labels(each.name))
        return [(", ".join(keymap.labels(each.name)), "key", each.help) for each in bound]

    yield "Typing", [*keys("input"), *((term, "key", meaning) for term, meaning in _TYPING)]
    yield "Anywhere", keys("screen", "app")
    yield "On a selected message", [*((term, "key", meaning) for term, meaning in _MOVING), *keys("message")]
    yield "In the inspector, which Tab reaches", [(term, "key", meaning) for term, meaning in _INSPECTING]
    yield "Signs", [*((sign.glyph, fate, sign.meaning) for fate, sign in FATES.items()), *_SIGNS]
    for group, members in commands.grouped().items():
        yield f"Commands: {group.lower()}", [(each.signature, "key", each.help) for each in members]


def laid_out(parts: Sequence[tuple[str, list[Row]]], width: int) -> tuple[str, list[Span]]:
    """Two columns. A term too long for the first has its meaning underneath."""
    column = min(_TERM, width // 3)
    page, under = Page(), "\n" + " " * (column + 4)
    for heading, rows in parts:
        page.line(heading, "strong")
        for term, role, meaning in rows:
            page.spans.append((page.length + 2, page.length + 2 + len(term), role))
            start = f"  {term}{under}" if len(term) > column else f"  {term:<{column}}  "
            page.line(start + under.join(wrap(meaning, max(10, width - column - 4))))
        page.line()
    return page.text.rstrip(), page.spans
