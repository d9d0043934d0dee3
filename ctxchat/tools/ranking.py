"""Ranking sections against a question with SQLite's FTS5, and judging whether the match is weak."""

import itertools
import math
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ctxchat.store.terms import folded, spaced
from ctxchat.text import storable
from ctxchat.tools.sections import FileSection

QUERY_LIMIT = 4000  # characters of a long message, half from each end
LOOKUP_LIMIT = 96  # different words looked up
TERM_LIMIT = 16  # of those, the rarest are ranked by
POSTING_LIMIT = 8000  # and no more once they occur in this many sections between them
CANDIDATES = 60
WEAK_SHARE = 0.4  # of the question's weight, which one section must hold

_BATCH = 200  # sections indexed at a time, so that a search never waits long
_K1 = 1.2  # FTS5's
_WORD = re.compile(r"[^\W_]+")
_HIRAGANA = re.compile("[\u3040-\u309f]+")  # mostly grammar
_CJK = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")

# Words that say nothing about what a question is after.
_ENGLISH = """a about above after again all also am an and any anyone anything are aren as at be because been
before being below between both but by can cannot could couldn d did didn do does doesn doing don done down
during each else ever every explain few for from get gets give go going got had has hasn have haven having he
hello her here hers hey hi him his how i if in into is isn it its just kindly know let like ll long m many may
me mean means might more most much must my need no nor not now of off ok okay on once only or other our ours
out over own please re really s said same say says shall she should shouldn show so some someone something
such t take takes tell than thank thanks that the their theirs them then there these they thing things this
those through to too under until up us ve very want was wasn we were weren what when where whether which while
who whom whose why will with within won would wouldn yes you your yours"""
# Less those that mean something in English, such as "die", "war", "son" and "pour".
_OTHERS = """\
der das den dem des ein eine einen und oder ist sind ich du wir sie es wie wo wann warum wer nicht
mit von zu für auf im kann le la les un une de et ou est sont je tu il elle nous vous que qui quoi quel quelle
où comment dans sur avec pas ce au aux qu l el los las una del y qué cómo cuál cuándo dónde en por para se
lo os um uma é não em da di che è и в во на с со что как где когда это не по для из у о к я мы вы ли
什么 怎么 如何 哪里 为什 请问 可以 是什 是多 多少 一下 我们 这个 那个 的 是 了 吗 呢"""
_STOP = frozenset(map(folded, f"{_ENGLISH} {_OTHERS}".split()))


@dataclass(frozen=True)
class Ranking:
    matches: list[tuple[FileSection, float]]  # best first; 1 would be every word of the question, many times
    weak: str | None = None
    spread: int = 0  # the number of sections that hold even the rarest word that was found


class Index:
    """Safe to fill in one thread while another searches."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
        self._db.execute(
            "CREATE VIRTUAL TABLE words USING fts5(title, text, content='',"
            " tokenize='porter unicode61 remove_diacritics 2')"
        )
        self._lock = threading.Lock()
        self._sections: dict[int, FileSection] = {}
        self._rows: dict[str, int] = {}
        self._last = 0

    def add(self, sections: Sequence[FileSection]) -> None:
        for start in range(0, len(sections), _BATCH):
            batch = [(section, _columns(section)) for section in sections[start : start + _BATCH]]
            with self._lock, self._db:
                self._db.execute("BEGIN")
                for section, columns in batch:
                    row = self._last = self._last + 1
                    self._db.execute(
                        "INSERT INTO words(rowid, title, text) VALUES (?, ?, ?)", (row, *columns)
                    )
                    self._sections[row], self._rows[section.id] = section, row

    def remove(self, sections: Sequence[FileSection]) -> None:
        for section in sections:
            with self._lock:
                row = self._rows.pop(section.id)
                del self._sections[row]
                self._db.execute(
                    "INSERT INTO words(words, rowid, title, text) VALUES ('delete', ?, ?, ?)",
                    (row, *_columns(section)),
                )

    def rank(self, query: str) -> Ranking:
        words = _words(query)
        if not words:
            return Ranking([], "The message has no words to search for.")
        with self._lock:
            counts = {word: self._count(word) for word in words}
            missing = [word for word in words if not counts[word]]
            terms = _rarest(counts)
            if not terms:
                return Ranking([], f"No section mentions {_listed(missing)}.")
            # A word that is nowhere counts like a rare one. Pairs of CJK characters count for less,
            # since every other pair straddles two words.
            weights = {word: self._weight(counts[word]) for word in terms}
            absent = self._weight(1) * sum(0.3 if _CJK.match(word) else 1 for word in missing)
            total = sum(weights.values()) + absent * len(terms) / (len(words) - len(missing))
            found = self._strengths(terms, counts)
            scores = {
                row: sum(weights[w] * s for w, s in held.items()) / total for row, held in found.items()
            }
            order = sorted(scores, key=lambda row: (-scores[row], row))
            matches = [(self._sections[row], scores[row]) for row in order]
        fullest = max(order, key=lambda row: sum(weights[word] for word in found[row]))
        weak = None
        if sum(weights[word] for word in found[fullest]) < WEAK_SHARE * total:
            lacking = missing + [word for word in terms if word not in found[fullest]]
            weak = f"The closest section has {_listed(list(found[fullest]))}, but not {_listed(lacking)}."
        return Ranking(matches, weak, counts[terms[0]])

    def _count(self, word: str) -> int:
        rows = self._db.execute("SELECT count(*) FROM words WHERE words MATCH ?", (_phrase(word),))
        return int(rows.fetchone()[0])

    def _weight(self, count: int) -> float:
        return math.log(1 + (len(self._sections) - count + 0.5) / (count + 0.5))

    def _strengths(self, terms: list[str], counts: dict[str, int]) -> dict[int, dict[str, float]]:
        """For the best candidates, how strongly each holds each term, from 0 to 1.

        FTS5 gives no weight to a word that is in half the sections, which in a small library is
        most words. So its weight is divided out of each term's bm25, to be replaced by `_weight`.
        """
        best = self._db.execute(
            "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 2, 1), rowid LIMIT ?",
            (" OR ".join(map(_phrase, terms)), CANDIDATES),
        )
        found: dict[int, dict[str, float]] = {row: {} for (row,) in best}
        # The plus keeps SQLite from running the match again for each row.
        among = f"+rowid IN ({', '.join(map(str, found))})"
        for word in terms:
            theirs = math.log((len(self._sections) - counts[word] + 0.5) / (counts[word] + 0.5))
            for row, score in self._db.execute(
                f"SELECT rowid, bm25(words, 2, 1) FROM words WHERE words MATCH ? AND {among}",
                (_phrase(word),),
            ):
                found[row][word] = min(1, -score / (theirs if theirs > 0 else 1e-6) / (_K1 + 1))
        return found


def _searchable(text: str) -> str:
    """Ligatures from a PDF and full-width letters match their plain forms."""
    return text if text.isascii() else spaced(folded(text))


def _columns(section: FileSection) -> tuple[str, str]:
    file = section.source.rpartition("/")[2].rsplit(".", 1)[0]
    return _searchable(f"{file} {section.title}"), _searchable(section.text)


def _words(query: str) -> list[str]:
    if len(query) > QUERY_LIMIT:
        query = f"{query[: QUERY_LIMIT // 2]} {query[-QUERY_LIMIT // 2 :]}"
    text = _searchable(storable(query)).lower()
    # Python's \w leaves out the vowel signs of Indic scripts, and would break their words apart.
    text = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text)
    # The last character of a CJK run comes again on its own, and adds nothing to its pair.
    pairs = itertools.pairwise(["", *text.split()])
    parts = (word for last, word in pairs if not (_CJK.match(word) and last[1:] == word))
    words = [word for word in dict.fromkeys(parts) if word not in _STOP and _WORD.match(word)]
    words = [word for word in words if not _HIRAGANA.fullmatch(word)] or words
    half = LOOKUP_LIMIT // 2
    return words if len(words) <= LOOKUP_LIMIT else words[:half] + words[-half:]


def _phrase(word: str) -> str:
    """Quoted, so that no word is an operator. One CJK character is found at the start of a pair."""
    return f'"{word}"*' if len(word) == 1 and _CJK.match(word) else f'"{word}"'


def _rarest(counts: dict[str, int]) -> list[str]:
    terms: list[str] = []
    postings = 0
    for word in sorted((word for word in counts if counts[word]), key=counts.__getitem__)[:TERM_LIMIT]:
        if postings > POSTING_LIMIT:
            break
        terms.append(word)
        postings += counts[word]
    return terms


def _listed(words: list[str]) -> str:
    return ", ".join(f"“{word[:40]}”" for word in words[:5]) + (" and more" if len(words) > 5 else "")
