"""The grammar of fenced code blocks, for typed messages, replies and documents alike."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# The line that opens or closes a block. Compile these patterns with re.MULTILINE.
FENCE_LINE = r"^[ \t>]*+(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+)(?P<label>[^\n]*+)"
# People often close a block on its last line of code. A block that is never closed runs to the end.
FENCED_BLOCK = rf"{FENCE_LINE}(?P<code>(?s:.*?))(?:(?:^[ \t>]*+|(?<=[^\s`~]))(?P=fence)[`~]*+[ \t\r]*+$|\Z)"


class FencedBlock(NamedTuple):
    span: tuple[int, int]
    code: tuple[int, int]  # the span between the fences
    label: str  # in lower case, such as "python"


def fenced_blocks(text: str) -> Iterator[FencedBlock]:
    for block in re.finditer(FENCED_BLOCK, text, re.MULTILINE):
        yield FencedBlock(block.span(), block.span("code"), block["label"].strip().lower())
