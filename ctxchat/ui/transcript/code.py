"""Highlighted code. Tokens become roles, so the colours follow the theme."""

from collections.abc import Iterator
from functools import cache, lru_cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name, get_all_lexers
from pygments.token import Token

from ctxchat.ui.transcript.lines import Line, Run, cells, clip, wrap

PANEL: tuple[str, ...] = ("code",)
_ROLES: dict[tuple[str, ...], str] = {
    Token.Comment: "comment",
    Token.Comment.Preproc: "keyword",
    Token.Keyword: "keyword",
    Token.Keyword.Constant: "number",
    Token.Keyword.Type: "type",
    Token.Operator.Word: "keyword",
    Token.String: "string",
    Token.Number: "number",
    Token.Name.Attribute: "type",
    Token.Name.Builtin: "type",
    Token.Name.Class: "function",
    Token.Name.Decorator: "type",
    Token.Name.Function: "function",
    Token.Name.Tag: "function",
    Token.Name.Variable: "type",
    Token.Generic.Deleted: "removed",
    Token.Generic.Inserted: "added",
    Token.Generic.Heading: "function",
    Token.Generic.Subheading: "function",
    Token.Generic.Prompt: "comment",
}


def draw_code(text: str, language: str, width: int, labelled: bool) -> list[Line]:
    lines = []
    if labelled and language:
        label = clip([Run(language, (*PANEL, "muted"))], width - 2)
        space = Run(" " * (width - cells(label) - 1), PANEL)
        lines.append(Line(joint="", lead=(space, *label), fill=PANEL))
    rows: list[Line] = []
    for row in wrap(_highlight(text, language), width - 2):
        rows.append(row)
        if row.joint == "\n":
            lines += _hang(rows, width - 2)
            rows = []
    return lines


def _hang(rows: list[Line], width: int) -> Iterator[Line]:
    """The rows of one line of code. Those after the first keep its indentation, behind an arrow."""
    first, *rest = rows
    yield first._replace(lead=(Run(" ", PANEL),), fill=PANEL)
    if rest:
        depth = min(len(first.text) - len(first.text.lstrip()), width // 3)
        lead = Run(" " * depth + " ↪ ", (*PANEL, "faint"))
        runs = [run for row in rest for run in (*row.runs, Run(row.joint.strip("\n"), PANEL))]
        for row in wrap(runs, width - depth - 2):
            yield row._replace(lead=(lead,), fill=PANEL)


def _highlight(text: str, language: str) -> Iterator[Run]:
    lexer = _lexer(language.lower())
    # Lexers expect a final newline.
    tokens = list(lexer.get_tokens_unprocessed(text + "\n")) if lexer else []
    if "".join(value for _, _, value in tokens) != text + "\n":
        yield Run(text, PANEL)
        return
    roles, gathered = PANEL, ""
    for _, token, value in tokens:
        if _roles(token) != roles and value.strip():
            yield Run(gathered, roles)
            roles, gathered = _roles(token), ""
        gathered += value
    yield Run(gathered[:-1], roles)


@lru_cache(64)
def _lexer(language: str) -> Lexer | None:
    # Asking pygments for a name that it lacks makes it search every installed package.
    if not any(language in aliases for _, aliases, _, _ in get_all_lexers(plugins=False)):
        return None
    lexer: Lexer = find_lexer_class_by_name(language)(startinline=True)
    return lexer


@cache
def _roles(token: tuple[str, ...]) -> tuple[str, ...]:
    if token in _ROLES:
        return (*PANEL, _ROLES[token])
    return _roles(token[:-1]) if token else PANEL
