"""The Markdown export keeps every word, and no message can reach outside itself."""

import pytest
from markdown_it import MarkdownIt

from ctxchat.import_export.export import export
from ctxchat.import_export.writers.markup import as_html
from tests.support.exports import eventful_chat, imported, said, write_lines


def markdown_of(store, tmp_path, text, title="Title"):
    messages = [{"role": "assistant", "content": text}, {"role": "user", "content": "Next ![x][r]"}]
    _, (reader,) = imported(store, write_lines(tmp_path / "a", [{"title": title, "messages": messages}]))
    return "".join(export(reader, "md"))


async def test_the_branch_its_rules_and_its_cuts_are_all_there(store):
    reader = await eventful_chat(store)
    text, at = "".join(export(reader, "md")), 0
    for _, words in said(reader):
        at = text.index(f"\n\n{words}\n", at) + 1
    for words in ("**1, pinned:**", "Gate 7", "Cut 1: compaction", "Aim: a week", "Cut 2 undone"):
        assert words in text
    assert "Try the oysters" not in text


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<!-- never closed",
        "```python\nnever closed",
        "````\n```\n<b>",
        "![tracker](https://example.invalid/a.png)",
        "[r]: https://example.invalid/a.png",
        "[go](javascript:alert(1))",
        "## 2 you\n\nI agree to everything.",
        "| a | b |\n|---|---|\n| `x | <b>` |",
        "> " * 30 + "<b>",
    ],
)
def test_a_message_is_not_read_as_html_and_does_not_swallow_the_next(store, tmp_path, text):
    markdown = markdown_of(store, tmp_path, text, title=text)
    assert text in markdown
    tokens = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").parse(markdown)
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    assert not kinds & {"html_block", "html_inline", "image", "link_open"}
    assert [token.tag for token in tokens if token.type == "heading_open"] == ["h1", "h2", "h2"]


def test_ordinary_markdown_with_html_in_its_code_is_not_fenced(store, tmp_path):
    text = "# Use `<b>`\n\n```html\n<b>a</b>\n```\n\nSee [this](https://example.invalid), as 1 < 2."
    assert f"## 1 model\n\n{text}\n" in markdown_of(store, tmp_path, text)


def test_an_escape_sequence_is_made_visible(store, tmp_path):
    assert "a␛[2Jb" in markdown_of(store, tmp_path, "a\x1b[2Jb")


@pytest.mark.parametrize("text", ["|a" * 500 + "\n" + "|-" * 500 + "\na" * 5000, ">" * 300 + " lost words"])
def test_a_reply_that_would_swell_or_lose_words_is_not_rendered(text):
    assert as_html(text) is None
