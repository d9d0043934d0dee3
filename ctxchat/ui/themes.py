"""Finding and reading themes."""

from pathlib import Path

from textual.color import Color, ColorParseError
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
