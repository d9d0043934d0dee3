"""Reading a piece of text as a row of cues, the classes of phrase that every language shares.

Each language has a file in words/ with lines of `cue: phrase, phrase`. `cue/topic` also names what the
phrase is about, `(a|b|)` stands for each choice in turn, `stem*` for any ending, `~ending` for any
unlisted word that ends so, and `=word: slip, slip` lists other spellings. Phrases are looked up in a table,
since compiling as many patterns would slow start-up.
"""

import re
import unicodedata
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ctxchat.rules.quoted import HIDDEN

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(
    rf"""(?:[cdjlmnst]|qu|jusqu)['’](?!{_LETTER}['’]) | w/o\b
       | {_LETTER}+ (?:['’](?!re\b){_LETTER}+ | [._/]{_LETTER}+)*+ \*?
       | [{_UNSPACED}] | {HIDDEN}+ | [,;:?(，、；：？—–] | (?<=\s)--?(?=\s)""",
    re.VERBOSE | re.IGNORECASE,
)
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u3400-\u9fff]")
_CYRILLIC = re.compile("[а-яё]", re.IGNORECASE)
_LATIN = ("en", "es", "fr", "de", "pt")
_MARKS = {
    **dict.fromkeys(",，、", "comma"),
    **dict.fromkeys(["—", "–", "-", "--", ";", "；", "("], "break"),
    **dict.fromkeys(":：", "colon"),
    **dict.fromkeys("?？", "question"),
    HIDDEN: "quote",
}
# Slips are mended only in the words that decide most, so that few real words are mistaken for them.
_MENDED = frozenset(
    {"scope", "always", "never", "replies", "speak", "surface", "habit", "need", "whenever", "tone"}
)
_ENGLISH = frozenset(
    {"the", "and", "that", "this", "with", "you", "are", "is", "it", "of", "we", "be", "not", "if", "can"}
)
_SHORTEST_INFLECTED = 5
_NONE: frozenset[str] = frozenset()


class Lexeme(NamedTuple):
    """A known phrase, or one other word (which has no cues)."""

    text: str
    start: int
    end: int
    cues: frozenset[str]
    topic: str


class _Entry(NamedTuple):
    """What a lexicon knows of one word."""

    spelt: str
    forms: list[str]
    begun: list[str]  # the forms that begin a longer phrase
    meaning: tuple[frozenset[str], str]


class _Lexicon:
    def __init__(self, language: str) -> None:
        self.entry = lru_cache(maxsize=2048)(self._entry)
        self.phrases: dict[str, tuple[frozenset[str], str]] = {}
        self.openings: set[str] = set()
        self.spellings: dict[str, str] = {}
        mended: set[str] = set()
        source = (Path(__file__).parent / "words" / f"{language}.txt").read_text("utf-8")
        for line in fold(source).splitlines():
            if line and not line.startswith("#"):
                name, _, listed = line.partition(": ")
                phrases = _expand(listed, spaced=language in ("en", "de", "es", "pt", "ru"))
                if name.startswith("="):
                    self.spellings.update(dict.fromkeys(phrases, name[1:]))
                    continue
                cue, _, topic = name.partition("/")
                self._add(phrases, cue, topic)
                if cue in _MENDED:
                    mended.update(" ".join(phrases).split())
        self.words = set(" ".join(self.phrases).split())
        self.stems = {word[:-1] for word in self.words if "*" in word}
        self.endings = tuple(sorted(word[1:] for word in self.words if "~" in word))
        for word in sorted(mended):
            for slip in _slips(word):
                if slip not in self.words:
                    self.spellings.setdefault(slip, word)

    def _add(self, phrases: list[str], cue: str, topic: str) -> None:
        meaning = (frozenset({cue}), topic)
        table, openings = self.phrases, self.openings
        for phrase in phrases:
            if (known := table.setdefault(phrase, meaning)) is not meaning:
                table[phrase] = (known[0] | meaning[0], known[1] or topic)
            while " " in phrase and (phrase := phrase.rpartition(" ")[0]) not in openings:
                openings.add(phrase)

    def _forms(self, word: str) -> list[str]:
        """The entries that a word can stand for: itself, and its stems or else its ending."""
        if not self.stems:
            return [word]
        stems = [f"{word[:n]}*" for n in range(min(len(word), 16), 1, -1) if word[:n] in self.stems]
        if stems or word in self.words or len(word) < _SHORTEST_INFLECTED:
            return [word, *stems]
        return [word, *(f"~{ending}" for ending in self.endings if word.endswith(ending))]

    def _entry(self, word: str) -> _Entry:
        spelt = self.spellings.get(word, word)
        forms = self._forms(spelt)
        alone = next((self.phrases[form] for form in forms if form in self.phrases), None)
        return _Entry(
            spelt, forms, [f for f in forms if f in self.openings], alone or (_plain_cues(spelt), "")
        )

    def read(self, words: list[tuple[str, int, int]]) -> list[Lexeme]:
        """Terms, taking the longest phrase at each place."""
        entries = [self.entry(word) for word, _, _ in words]
        terms = []
        at = 0
        while at < len(words):
            text, _, begun, meaning = entries[at]
            last = reach = at
            while begun and (reach := reach + 1) < len(words):
                paths = [f"{path} {form}" for path in begun for form in entries[reach].forms]
                for path in paths:
                    if path in self.phrases:
                        last, meaning = reach, self.phrases[path]
                        break
                begun = [path for path in paths if path in self.openings]
            if last > at:
                text = " ".join([entry.spelt for entry in entries[at : last + 1]])
            terms.append(Lexeme(text, words[at][1], words[last][2], *meaning))
            at = last + 1
        return terms


def read(text: str, start: int = 0, end: int | None = None) -> list[Lexeme]:
    """The terms of text[start:end], in the language that accounts for most of it."""
    end = len(text) if end is None else end
    words = [(_key(word.group()), *word.span()) for word in _WORD.finditer(text, start, end)]
    for script, language in ((_KANA, "ja"), (_HAN, "zh"), (_CYRILLIC, "ru")):
        if script.search(text, start, end):
            terms = _lexicon(language).read(words)
            # An English rule can name a foreign word.
            if _known(terms) >= _known(english := _lexicon("en").read(words)):
                return terms
            return english
    best = _lexicon("en").read(words)
    if _sounds_english(best, words, text[start:end]):
        return best
    return max([best, *(_lexicon(language).read(words) for language in _LATIN[1:])], key=_known)


def cues_of(terms: list[Lexeme]) -> frozenset[str]:
    return _NONE.union(*[term.cues for term in terms])


def _sounds_english(terms: list[Lexeme], words: list[tuple[str, int, int]], text: str) -> bool:
    """Whether the other languages need not be tried, which takes most of the time."""
    if sum(word in _ENGLISH for word, _, _ in words) >= (1 if text.isascii() else 2):
        return True
    known = [term for term in terms if term.cues and len(term.text) > 2]
    return text.isascii() and (len(known) >= 4 or len(known) * 2 > len(terms))


def _known(terms: list[Lexeme]) -> float:
    """How much of the text has a cue. Short words count for less, since languages share them by chance."""
    return sum(min(len(term.text), 3) + term.text.count(" ") * 3 for term in terms if term.cues)


@cache
def _lexicon(language: str) -> _Lexicon:
    return _Lexicon(language)


def _plain_cues(word: str) -> frozenset[str]:
    if word in _MARKS:
        return frozenset({_MARKS[word]})
    if word[0].isdigit():
        return frozenset({"number"})
    if "." in word or "_" in word or "/" in word:
        return frozenset({"name"})
    return frozenset({"ing"}) if len(word) > 5 and word.endswith("ing") else _NONE


@lru_cache(maxsize=4096)
def _key(word: str) -> str:
    if word[0] == HIDDEN:
        return HIDDEN
    word = fold(word).replace("’", "'").rstrip("*")
    # The apostrophe of an elision (l', n') stays; the one that people drop (don't, I'm) goes.
    return word if word.endswith("'") else word.replace("'", "")


def fold(text: str) -> str:
    """Lower case without accents, which people leave out when they type fast."""
    if text.isascii():
        return text.lower()
    bare = re.sub("[\u0300-\u036f](?<!и.)", "", unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


def _expand(listed: str, spaced: bool) -> list[str]:
    phrases: list[str] = []
    for entry in re.split(r", (?<!\|, )", listed):
        if "(" in entry:
            parts = [part.split("|") for part in entry.replace(")", "(").split("(")]
            phrases += map("".join, product(*parts))
        else:
            phrases.append(entry)
    return list(map(" ".join, map(str.split if spaced else _WORD.findall, phrases)))


def _slips(word: str) -> list[str]:
    """A word with two letters swapped, one doubled or one left out. The first letter is rarely wrong."""
    if len(word) < 5 or word.endswith("*"):
        return []
    slips = [word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(1, len(word) - 1)]
    if len(word) > 5:
        slips += [word[:n] + word[n + 1 :] for n in range(1, len(word) - 1)]
        slips += [word[:n] + word[n - 1 :] for n in range(2, len(word) + 1)]
    return slips
