"""Mathematics keeps its source, in the transcript and in the HTML export."""

import html
import re

import pytest

from ctxchat.import_export.writers.markup import as_html
from ctxchat.ui.transcript.blocks import Splitter, split
from ctxchat.ui.transcript.lines import plain

INLINE = [
    r"$\{x\}$",
    r"$u\,v$",
    r"$a*b*c + x_1 * y_1$",
    r"$2*a*b$",
    r"$ \{ a \} $",
    r"$P(A | B) = \|x\| + |y|$",
    r"$$a \\ b$$",
    r"$$ a*b = b*a $$",
    r"\(a_{i} \, [b](c) <d> &lt;\)",
    r"\[ x \\ y \]",
]
DISPLAYED = [
    "$$\na\n=\nb \\\\\n- c\n+ d\n# e\n$$",
    "\\[\n\\begin{pmatrix} 1 & 2 \\\\\n3 & 4 \\end{pmatrix}\n=\n\\{x\\}\n\\]",
    "$$\na \\\\\n\n    b\\,c\n=\n$$",
    "$$ a\n=\nb $$",
    "$$\n" + "- x_{1} \\, y \\\\\n" * 60 + "$$",
]


def transcript(text, splitter=split):
    lines = (line for placed in splitter(text) for line in placed.part.draw(200))
    return " ".join(" ".join(plain(line.runs) for line in lines).split())


def page(text):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", as_html(text))).split())


both = pytest.mark.parametrize("shown", [transcript, page])


@both
@pytest.mark.parametrize("formula", INLINE)
@pytest.mark.parametrize(
    "around",
    ["So @ **holds**.", "- one\n  - @ **holds**", "> @ **holds**", "|a|b|\n|-|-|\n| @ | **holds** |"],
)
def test_an_inline_formula_is_shown_as_written(shown, formula, around):
    text = shown(around.replace("@", formula))
    assert formula in text and "holds" in text and "**" not in text


@both
@pytest.mark.parametrize("formula", DISPLAYED)
@pytest.mark.parametrize(("before", "margin"), [("", ""), ("So:\n", ""), ("1. So:\n", "   "), ("", "> ")])
def test_a_displayed_formula_is_shown_as_written(shown, formula, before, margin):
    text = shown(before + margin + formula.replace("\n", "\n" + margin) + "\n\nIt **holds**.")
    assert " ".join(formula.split()) in text and text.endswith("It holds.")


@pytest.mark.parametrize("formula", [*INLINE[:2], *INLINE[-2:], *DISPLAYED[:3]])
def test_a_formula_is_intact_while_it_arrives(formula):
    splitter = Splitter()
    for length in range(2, len(formula) + 1):
        assert transcript("So:\n\n" + formula[:length], splitter.split) == " ".join(
            ["So:", *formula[:length].split()]
        )


@both
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$5 and **more** for $6", "$5 and more for $6"),
        ("**$5**, *$6* or \\$7", "$5, $6 or $7"),
        ("Ramiro ($$) is **good**, Belcanto ($$) too", "Ramiro ($$) is good, Belcanto ($$) too"),
        ("Set $HOME and **then** $PATH", "Set $HOME and then $PATH"),
        ("`$a_b$` and `\\[x\\]`", "$a_b$ and \\[x\\]"),
        ("```\n$$\na_b\n$$\n```", "$$ a_b $$"),
        ("[see](https://x.example/?$a=b&$c=d) $x$", "$x$"),
    ],
)
def test_money_code_and_addresses_are_left_alone(shown, text, expected):
    assert shown(text).endswith(expected) and "%5C" not in as_html(text)


def test_prices_keep_their_table_cells():
    table = "|a|b|\n|-|-|\n|$5|6$|\n| $$ | $$ |\n|$|$|\n| $ | $$$ |"
    assert re.findall("<td>(.*)</td>", as_html(table)) == ["$5", "6$", "$$", "$$", "$", "$", "$", "$$$"]
