import pytest

from ctxchat.rules.sentences import sentences


@pytest.mark.parametrize(
    "expected",
    [
        [],
        ["One.", "Two?!", "Three"],
        ["Ask Dr. Lee, e.g. by mail.", "Then wait."],
        ["It costs 3.50 at example.com.", "Fine."],
        ["1. Open it.", "Well... maybe."],
        ['He said "go."', "I went."],
        ["Take option B.", "The rest, 5 oz. of it, can wait."],
        ['She said "stop!" and left.', "J. Smith stayed."],
        ["你好。", "元気？", "Да."],
    ],
)
@pytest.mark.parametrize("gap", [" ", "\r\n\r\n"])
def test_where_sentences_end(expected, gap):
    text = gap + gap.join(expected) + gap
    assert [text[start:end] for start, end in sentences(text)] == expected
