"""One block of Markdown as lines."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from ctxchat.tex import escape_math
from ctxchat.text import printable
from ctxchat.ui.transcript.code import draw_code
from ctxchat.ui.transcript.lines import Line, Run, indent, wrap
from ctxchat.ui.transcript.table import draw_table, escape_surplus_bars

# HTML, entities and link definitions are shown as typed: parsing them would hide text.
_WORD_PARSER = MarkdownIt("js-default", {"maxNesting": 12}).disable("entity")
# Blocks are parsed apart from their words, so that a growing table or list parses only its new words.
_BLOCK_PARSER = MarkdownIt("js-default").disable(["reference", "code", "inline"])
_ADDRESS = re.compile(r"(https?://(?:[^\s<>()\"]|\([^\s<>()]*\))+(?<![.,;:!?'*\]。，]))")
_INLINE = {"strong": "strong", "em": "emphasis", "s": "struck"}
_HEADINGS = {"h1": "title", "h2": "heading", "h3": "heading"}
DEEPEST = 40
NARROWEST = 8


def draw_prose(text: str, width: int, nested: bool) -> list[Line]:
    tokens = _BLOCK_PARSER.parse(escape_surplus_bars(escape_math(printable(text))))
    if _too_deep(tokens):
        return wrap([Run(text)], width)
    return _blocks(SyntaxTreeNode(tokens).children, width, (), nested) or [Line()]


def _blocks(nodes: Sequence[SyntaxTreeNode], width: int, roles: tuple[str, ...], nested: bool) -> list[Line]:
    lines: list[Line] = []
    for previous, node in zip((None, *nodes), nodes, strict=False):
        if previous and previous.map and node.map:
            apart = node.map[0] > previous.map[1]
            if apart or node.type in ("heading", "table") or previous.type == "table":
                lines.append(Line())
        lines += _block(node, width, roles, nested)
    return lines


def _block(node: SyntaxTreeNode, width: int, roles: tuple[str, ...], nested: bool) -> list[Line]:
    match node.type:
        case "heading":
            return wrap(_words(node, (*roles, _HEADINGS.get(node.tag, "strong"))), width)
        case "bullet_list" | "ordered_list":
            return _list(node, width, roles, nested)
        case "blockquote" if width < NARROWEST:
            return _blocks(node.children, width, roles, nested)
        case "blockquote":
            quoted = _blocks(node.children, width - 2, (*roles, "quote"), nested)
            return indent(quoted or [Line()], Run("▎ ", ("bullet",)))
        case "hr":
            return [Line(lead=(Run("─" * width, ("faint",)),))]
        case "fence":
            return draw_code(node.content.removesuffix("\n"), node.info.strip(), width, labelled=True)
        case "table":
            head, *body = [row.children for section in node.children for row in section.children]
            rows = [[_words(cell, (*roles, "strong")) for cell in head]]
            rows += [[_words(cell, roles) for cell in row] for row in body]
            aligns = [str(cell.attrs.get("style", "")).removeprefix("text-align:") for cell in head]
            return draw_table(rows, aligns, width)
        case _:
            return wrap(_words(node, roles), width)


def _list(node: SyntaxTreeNode, width: int, roles: tuple[str, ...], nested: bool) -> list[Line]:
    lines = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}{item.markup} " if node.type == "ordered_list" else "◦ " if nested else "• "
        if width - len(marker) < NARROWEST:
            lines += wrap([Run(marker, ("bullet",))], width) + _blocks(item.children, width, roles, True)
            continue
        first, *rest = _blocks(item.children, width - len(marker), roles, True) or [Line()]
        bullet = Run(marker, ("bullet",))
        # The marker is copied with its item, unless a bar or a panel stands between them.
        if first.lead:
            lines.append(first._replace(lead=(bullet, *first.lead)))
        else:
            lines.append(first._replace(runs=(bullet, *first.runs)))
        lines += indent(rest, Run(" " * len(marker)))
    return lines


def _too_deep(tokens: Sequence[Token]) -> bool:
    return any(token.level > DEEPEST for token in tokens)


def _words(node: SyntaxTreeNode, roles: tuple[str, ...]) -> Sequence[Run]:
    return _parse_words(node.children[0].content, roles)


@lru_cache(512)
def _parse_words(text: str, roles: tuple[str, ...]) -> Sequence[Run]:
    tokens = _WORD_PARSER.parseInline(text)[0].children or []
    return (Run(text, roles),) if _too_deep(tokens) else tuple(_inline(SyntaxTreeNode(tokens), roles))


def _inline(parent: SyntaxTreeNode, roles: tuple[str, ...], link: str = "") -> Iterator[Run]:
    for node in parent.children:
        match node.type:
            case "text" if not link:
                for index, text in enumerate(_ADDRESS.split(node.content)):
                    yield Run(text, (*roles, "link"), text) if index % 2 else Run(text, roles)
            case "text" | "text_special":
                yield Run(node.content, roles, link)
            case "code_inline":
                yield Run(node.content, (*roles, "literal"), link)
            case "softbreak" | "hardbreak":
                yield Run("\n")
            case "link" | "image":
                target = str(node.attrs.get("href") or node.attrs.get("src") or "")
                label = list(_inline(node, (*roles, "link"), target))
                yield from label
                if target and "".join(run.text for run in label) != target.removeprefix("mailto:"):
                    yield Run(f" ({target})" if label else target, (*roles, "muted"), target)
            case kind:
                yield from _inline(node, (*roles, _INLINE[kind]) if kind in _INLINE else roles, link)
