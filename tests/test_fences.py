import pytest

from ctxchat.fences import fenced_blocks


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("a\n```Python\nx\n```\nb\n~~~\ny\n~~~", [("python", "x"), ("", "y")]),
        ("````md\n```\nx\n```\n````\nb", [("md", "```\nx\n```")]),
        ("> ```\r\n> x\r\n> ```\r\nb", [("", "> x")]),
        ("```\nx```\nb", [("", "x")]),
        ("```sh\nnever closed", [("sh", "never closed")]),
        ("Never use ``` blocks.\n```inline``` code", []),
    ],
)
def test_where_blocks_lie(text, blocks):
    assert [(block.label, text[slice(*block.code)].strip()) for block in fenced_blocks(text)] == blocks
