"""Finding and reading themes, and drawing without them under NO_COLOR."""

from functools import cache, lru_cache
from pathlib import Path

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color, ColorParseError
from textual.filter import LineFilter
from textual.theme import Theme

from ctxchat.errors import CtxchatError
from ctxchat.settings import paths
from ctxchat.settings.files import read_toml
from ctxchat.text import one_line, suggest

DEFAULT = "ink"
_DEFAULT_LIGHT = "paper"
_STATUS = ("primary", "secondary", "accent", "success", "warning", "error")
_TEXTUAL = ("background", "surface", "panel", "foreground", *_STATUS)
COLOURS = (*_TEXTUAL, "muted", "border", "selection")
# Differences in brightness, from 0 to 1.
_STANDS_OUT = 0.22  # a background that differs from the screen's by more is a cursor, a selection or a bar
_FAINT = 0.35  # text that differs from its background by less is a frame or a placeholder
_PLAIN = Style(color="default", bgcolor="default")


def _bundled() -> Path:
    package = Path(__file__).resolve().parents[1]
    return package / "themes" if (package / "themes").is_dir() else package.parent / "themes"


def _files() -> dict[str, Path]:
    """The user's folder comes last, so that a file there replaces a bundled one of the same name."""
    return {
        path.stem.casefold(): path
        for folder in (_bundled(), paths.config_dir() / "themes")
        for path in folder.glob("*")
        if path.suffix.lower() == ".toml" and not path.name.startswith(".")
    }


def theme_names() -> list[str]:
    return sorted(_files(), key=lambda name: (name != DEFAULT, name != _DEFAULT_LIGHT, name))


def load_theme(name: str) -> Theme:
    name = name.strip().casefold()
    path = _files().get(name)
    if path is None:
        raise CtxchatError("theme", f"There is no theme called {name}. {suggest(name, theme_names())}")
    colours = _read(path)
    dark = "background" not in colours or Color.parse(colours["background"]).brightness < 0.5
    if len(colours) < len(COLOURS):
        colours = _read(_bundled() / f"{DEFAULT if dark else _DEFAULT_LIGHT}.toml") | colours
    return Theme(
        name=name,
        dark=dark,
        variables=_variables(colours),
        **{key: colours[key] for key in _TEXTUAL},  # type: ignore[arg-type]
    )


def _read(path: Path) -> dict[str, str]:
    colours = {}
    for written, value in read_toml(path).items():
        key = written.strip().lower()
        if key not in COLOURS:
            raise CtxchatError("theme", f"{path}: {written} is not a theme's key. {suggest(key, COLOURS)}")
        colour = _colour(value)
        if colour is None:
            raise CtxchatError(
                "theme",
                f"{path}: {written} is {one_line(repr(value), 40)}, which is not a solid colour. "
                'Write one in quotes, such as "#88b4e7".',
            )
        colours[key] = colour.hex
    if not colours:
        raise CtxchatError("theme", f'{path} sets no colour. Add one, such as primary = "#88b4e7".')
    return colours


def _colour(value: object) -> Color | None:
    try:
        colour = Color.parse(value.strip().lower()) if isinstance(value, str) else None
    except (ColorParseError, ValueError):
        return None
    return colour.clamped if colour is not None and colour.a == 1 and colour.ansi is None else None


def _variables(colours: dict[str, str]) -> dict[str, str]:
    """Textual would derive these by blending, which loses the contrast that a theme chose."""
    uses = {
        "foreground": ("text", "block-cursor-blurred-foreground"),
        "muted": ("text-muted", "foreground-muted", "scrollbar-hover"),
        "border": ("border-blurred", "scrollbar"),
        "selection": (
            "block-cursor-blurred-background",
            "input-selection-background",
            "screen-selection-background",
        ),
        "background": (
            "block-cursor-foreground",
            "button-color-foreground",
            "link-color-hover",
            "scrollbar-background",
        ),
        **{key: (f"text-{key}",) for key in _STATUS},
    }
    return {variable: colours[key] for key, variables in uses.items() for variable in variables}


class Colourless(LineFilter):
    """The terminal's own two colours, with reverse video and dim text. Textual would paint in greys."""

    def __init__(self, screen: str, selection: str) -> None:
        super().__init__()
        self._screen, self._selection = Color.parse(screen), Color.parse(selection)
        self._instead = lru_cache(1024)(self._without)

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text, style and style + self._instead(style.color, style.bgcolor), control)
            for text, style, control in segments
        ]

    def _without(self, colour: RichColor | None, background: RichColor | None) -> Style:
        if background is None or background.is_default:
            return _PLAIN
        behind = Color.from_rich_color(background)
        if behind == self._selection or abs(behind.brightness - self._screen.brightness) > _STANDS_OUT:
            return _PLAIN + Style(reverse=True)
        faint = colour and abs(Color.from_rich_color(colour).brightness - behind.brightness) < _FAINT
        return _PLAIN + Style(dim=True) if faint else _PLAIN


_shared = cache(Colourless)  # Textual keeps each line's result by the filter's identity


def colourless(theme: Theme) -> Colourless:
    return _shared(theme.background, theme.variables["input-selection-background"])
