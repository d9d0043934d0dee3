"""Cutting a clause into the words and parts of words that the network has vectors for."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from ctxchat.rules.lexicon import Lexeme

WORD_START = "▁"
MARKS = {"comma": ",", "break": "—", "colon": ":", "question": "?", "quote": '"'}
UNKNOWN = 0
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_LONGEST_PIECE = 20
# Of a long clause the two ends are read, since Japanese and German put the verb last.
_FIRST, _LAST = 32, 12
_T = TypeVar("_T")


class Piece(NamedTuple):
    row: int  # in the table of vectors
    term: int  # the one that it begins in


def pieces(terms: list[Lexeme], rows: Mapping[str, int]) -> list[Piece]:
    kept = _ends(list(range(len(terms))))
    spelt = [_spelling(terms[at]) for at in kept]
    owners = [at for at, spelling in zip(kept, spelt, strict=True) for _ in spelling]
    found = [Piece(row, owners[at]) for at, row in _longest_first("".join(spelt), rows)]
    return _ends(found)


def _ends(row: list[_T]) -> list[_T]:
    return row if len(row) <= _FIRST + _LAST else row[:_FIRST] + row[-_LAST:]


def _spelling(term: Lexeme) -> str:
    if _UNSPACED.match(term.text):
        return term.text.replace(" ", "")
    if not term.text[:1].isalnum():
        return next((mark for cue, mark in MARKS.items() if cue in term.cues), MARKS["break"])
    return WORD_START + term.text[: 2 * _LONGEST_PIECE].replace("'", "").replace(" ", WORD_START)


def _longest_first(text: str, rows: Mapping[str, int]) -> Iterator[tuple[int, int]]:
    start = 0
    while start < len(text):
        limit = start + (6 if _UNSPACED.match(text, start) else _LONGEST_PIECE)
        end = text.find(WORD_START, start + 1, limit)
        end = min(limit, len(text)) if end < 0 else end
        while end > start + 1 and text[start:end] not in rows:
            end -= 1
        yield start, rows.get(text[start:end], UNKNOWN)
        start = end
