import base64
import gzip
import hashlib
import json
import subprocess
import sys

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st

from ctxchat.context import tokens


@pytest.fixture(scope="module")
def reference():
    names = gzip.decompress(tokens._TABLE.read_bytes()).split()
    table = b"".join(b"%s %d\n" % (name, rank) for rank, name in enumerate(names))  # as it is published
    assert hashlib.sha256(table).hexdigest().startswith("446a9538cb6c348e3516120d7c08b09f")
    ranks = {base64.b64decode(name): int(rank) for name, rank in map(bytes.split, table.splitlines())}
    encoding = tiktoken.Encoding("o200k", pat_str=tokens.PIECES, mergeable_ranks=ranks, special_tokens={})
    return lambda text: len(encoding.encode_ordinary(text))


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Hello, world! It's 12,345.67 o'clock.\r\n\r\n   Indented",
        "<|endoftext|> stays text",
        "Grüße aus 東京, naïve café 👩‍👩‍👧 Привет مرحبا",
        "def f(x):\n\treturn x_1 ** 2  # CamelCaseName\n" * 2000,
    ],
    ids=range(5),
)
def test_counts_are_tiktokens(reference, text):
    assert tokens.count(text) == reference(text)


def test_counts_of_real_chats_are_tiktokens_to_a_thousandth(reference, samples):
    lines = (samples / "filler.jsonl").read_text().splitlines()[::4]
    texts = [message["content"] for line in lines for message in json.loads(line)["messages"]]
    assert sum(map(tokens.count, texts)) == pytest.approx(sum(map(reference, texts)), rel=0.001)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text(max_size=400), st.integers(0, 60))
def test_a_clip_is_a_start_within_its_limit(text, limit):
    start = tokens.clip(text, limit)
    assert text.startswith(start)
    assert tokens.count(start) <= limit + 1


def test_a_megabyte_without_a_break_is_counted_in_parts():
    assert tokens.count("a" * 1_000_000) == 125_000


@pytest.mark.parametrize("character", [" ", "\n", "!", "東", "\ud800"])
def test_a_long_run_of_one_character_is_counted_and_clipped(character):
    text = character * 1_100_000
    assert 0 < tokens.count(text) <= tokens.upper_bound(text)
    assert 0 < tokens.count(tokens.clip(text, 5000)) <= 5000


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text(max_size=400), st.integers(0, 400))
def test_the_bound_is_never_under_the_count(text, limit):
    assert tokens.count(text) <= tokens.upper_bound(text)
    assert tokens.fits(text, limit) == (tokens.count(text) <= limit)


def test_a_text_whose_bytes_fit_does_not_load_the_table():
    code = "from ctxchat.context.tokens import *; print(fits('é', 2), clip('ab', 2), count(''), loaded())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True ab 0 False\n"
