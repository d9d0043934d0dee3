"""Cutting a message into the clauses that could each be a rule, leaving out what was pasted."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from ctxchat.rules.cues import ABOUT_CHAT, LASTING, ORDERS, PADDING, PAUSES, TASKS, opening, words
from ctxchat.rules.lexicon import Lexeme, cues_of, read
from ctxchat.rules.quoted import HIDDEN, hide_blocks, hide_quotations
from ctxchat.rules.sentences import sentences, trimmed
from ctxchat.rules.splitting import parts, run_on

# Rules stand at the ends of a long message. Reading only its ends bounds the time taken.
_HEAD, _TAIL = 2400, 800
_FIRST_SENTENCES, _LAST_SENTENCES = 32, 8
_LONGEST_SENTENCE = 600

_BULLET = re.compile(r"(?:[-*•–+]|\d{1,2}[.)]|[a-z]\))\s+(?:\[[ x]\]\s+)?|[・•]|\d、")
_CODE = re.compile(
    r"===|[✓✔✗✘]|\w+\.\w+\(|//|/\*|#(?!#* [A-Z])|--\s|\$"
    r" |\||@@|\d{4}-\d\d-\d\d|\[\w+\]|[\w/]+\.\w+:\d|[\w.]+ = "
    r"|[a-z_-]+: (?:always|never|true|false)$"
)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_THIS_CHAT = re.compile(r"(?i)\b(?:this|our) (?:chat|conversation|session)\b")
_TITLE = re.compile(r"(?:[A-Z][a-z'’]+ ){2}[A-Z][a-z]")
_ONLY_QUOTED = re.compile(rf"\s{{0,8}}{HIDDEN}++(?=[.?!]?(?:[ \t]*(?:[\r\n]|$)| +[A-Z]))")
_SHAPES_ITEMS = frozenset({"never", "dont", "always", "whenyou", "wheni", "whenever"})

Span = tuple[int, int]
Place = Literal["typed", "listed", "maybe paste", "after paste", "end of paste"]


@dataclass(frozen=True, eq=False)  # hashed by identity, for caches
class Clause:
    start: int
    end: int
    terms: list[Lexeme]
    cues: frozenset[str]  # with those lent by a lead such as "From now on:"
    place: Place
    sentence: int = 0  # where its sentence ends, which the parts of one sentence share

    @cached_property
    def opening(self) -> frozenset[str]:
        return opening(self.terms)


def clauses(message: str) -> list[Clause]:
    """The clauses that the user wrote in their own voice, in order."""
    own = hide_blocks(message)
    long = len(own) > _HEAD + _TAIL
    if long:
        tail_at = len(own) - _TAIL
        head, tail = hide_quotations(own[:_HEAD]), hide_quotations(own[tail_at:])
        own = head + own[_HEAD:tail_at] + tail
        # The sentences that the two cuts fall in are incomplete.
        spans = sentences(head)[:-1] + [
            (start + tail_at, end + tail_at) for start, end in sentences(tail)[1:]
        ]
    else:
        own = hide_quotations(own)
        spans = sentences(own)
    spans = [piece for span in spans for piece in run_on(own, *span)]
    if len(spans) > _FIRST_SENTENCES + _LAST_SENTENCES:
        spans = spans[:_FIRST_SENTENCES] + spans[-_LAST_SENTENCES:]

    closing = _closing(own, spans, long)
    reader = _Reader(own)
    reader.read(spans[:closing], ends_at_paragraph=long)
    body = len(reader.found)
    if reader.pasted or long:
        reader.resume()
    reader.read(spans[closing:], ends_at_paragraph=False)
    if reader.pasted:
        reader.afterthought(spans[-1])
    ending = reader.found[body:]
    if any("above" in clause.cues and clause.opening & (TASKS | {"above"}) for clause in ending):
        # "Summarise the above" shows that the rest was pasted.
        return [
            clause for clause in reader.found[:body] if "scope" in clause.cues and clause.cues & ABOUT_CHAT
        ] + ending
    return reader.found


def _closing(own: str, spans: list[Span], long: bool) -> int:
    """The first sentence of the last paragraph, where the user may speak again after a paste."""
    for index in range(len(spans) - 1, max(len(spans) - _LAST_SENTENCES, 0), -1):
        (start, end), following = spans[index - 1], spans[index][0]
        if following - end > _LONGEST_SENTENCE:
            break
        if _BLANK_LINE.search(own, end, following):
            # A paragraph straight after "Translate this:" is the paste itself.
            introduced = end - start <= _LONGEST_SENTENCE and _introduces(
                read(own, start, end), ends_line=True
            )
            return len(spans) if introduced else index
    return max(len(spans) - 2, 0) if long else len(spans)


class _Reader:
    """Walks through the sentences, keeping track of headings and of where a paste begins."""

    def __init__(self, own: str) -> None:
        self.own = own
        self.found: list[Clause] = []
        self.place: Place = "typed"
        self.pasted = False
        self.heading: Clause | None = None
        self.items: Literal["none", "bulleted", "plain"] = "none"
        self.reached = 0

    def resume(self) -> None:
        self.place, self.pasted, self.heading = "after paste", False, None

    def afterthought(self, span: Span) -> None:
        """Take a paste's last sentence as the user's if it says how this chat is to go on."""
        start, end = span
        if end - start > _LONGEST_SENTENCE or not self.own[self.reached : start].strip():
            return
        terms = read(self.own, start, end)
        cues = cues_of(terms)
        aside = bool(terms) and bool(terms[0].cues & {"join", "note"})
        if "scope" in cues and (aside or cues & ABOUT_CHAT or _THIS_CHAT.search(self.own, start, end)):
            self.place, self.reached = "end of paste", end
            self._add(start, end, terms, frozenset())

    def read(self, spans: list[Span], ends_at_paragraph: bool) -> None:
        for start, end in spans:
            if self.pasted:
                return
            gap = self.own[max(self.reached, start - 20) : start] if self.reached else ""
            self.reached = end
            bullet = _BULLET.match(self.own, start, end)
            new_paragraph = bool(_BLANK_LINE.search(gap))
            if not bullet and {"none": False, "bulleted": "\n" in gap, "plain": new_paragraph}[self.items]:
                self.heading, self.items = None, "none"
            if bullet:
                start = bullet.end()
            if (
                end - start > _LONGEST_SENTENCE
                or _CODE.match(self.own, start, end)
                or self.own[end - 1] in "{}"
            ):
                continue
            terms = read(self.own, start, end)
            if not terms:
                continue
            if new_paragraph and self.place == "typed" and self.found and _shows(self.found[-1]):
                self.place = "maybe paste"
            greets = "greeting" in terms[0].cues and self.own[end : end + 1] in ("\n", "\r")
            if greets or ("label" in terms[0].cues and self.found):
                self.pasted = True
            elif _heads(terms) and not (bullet and self.heading):
                self.heading, self.items = Clause(start, end, terms, cues_of(terms), self.place), "none"
            elif self.heading:
                self._item(self.heading, start, end, terms, bool(bullet))
            elif (
                ends_at_paragraph
                and new_paragraph
                and not bullet
                and not cues_of(terms) & {"scope", "replies"}
            ):
                self.pasted = True
            else:
                self._sentence(start, end, terms, frozenset())

    def _item(self, heading: Clause, start: int, end: int, terms: list[Lexeme], bulleted: bool) -> None:
        if self.items == "none":
            self.items = "bulleted" if bulleted else "plain"
        is_list = self.items == "bulleted" or "colon" in heading.terms[-1].cues
        # "Write a limerick. Rules: ..." are rules for the limerick.
        for_task = "scope" not in heading.cues and any(
            clause.opening & {"make", "rework"} and "piece" in clause.cues for clause in self.found[:2]
        )
        shapes = bool(heading.cues & _SHAPES_ITEMS) and "rule" not in heading.cues
        reworks = "rework" in opening(terms) and not (shapes and bulleted)
        if not is_list or for_task or reworks or "question" in cues_of(terms):
            self._sentence(start, end, terms, heading.cues & {"scope"})
            if self.items == "plain":
                self.heading, self.items = None, "none"
        elif shapes:
            # "Never:" gives its items their meaning, so it and they are one rule.
            so_far = self.found.pop() if self.found and self.found[-1].start == heading.start else heading
            terms = so_far.terms + terms
            self.found.append(Clause(heading.start, end, terms, cues_of(terms), "listed"))
        else:
            self.found.append(Clause(start, end, terms, cues_of(terms), "listed"))

    def _sentence(self, start: int, end: int, terms: list[Lexeme], lent: frozenset[str]) -> None:
        sentence, sentence_end, rest = terms, end, []
        for index, term in enumerate(terms[:-1]):
            if "colon" in term.cues and _introduces(terms[: index + 1], ends_line=False):
                terms, end, self.pasted = terms[: index + 1], term.end, True
                break
        else:
            self.pasted = _introduces(terms, ends_line=self.own[end : end + 1] in ("\n", "\r"))
        # Material in quotation marks or a fence has a known end, and the user speaks again after it.
        if self.pasted and (quoted := _ONLY_QUOTED.match(self.own, end)):
            self.pasted = False
            rest = [term for term in sentence if term.start >= quoted.end()]
        for part, following in pairwise([*parts(terms), []]):
            if following and "colon" in following[0].cues and cues_of(part) & {"rule", "note"}:
                lent |= cues_of(part) & {"rule", "note"}
            else:
                self._add(start, following[0].start if following else end, part, lent)
            start = following[0].start if following else end
        if rest:
            self._add(rest[0].start, sentence_end, rest, frozenset())

    def _add(self, start: int, end: int, terms: list[Lexeme], lent: frozenset[str]) -> None:
        # Without its accent the Portuguese "é" (is) reads as "e" (and).
        while len(terms) > 1 and terms[0].cues & (PAUSES | {"join"}) and self.own[terms[0].start] not in "Éé":
            terms = terms[1:]
            start = terms[0].start
        while len(terms) > 1 and terms[-1].cues & PAUSES:
            end = terms[-1].start
            terms = terms[:-1]
        start, end = trimmed(self.own, start, end)
        text = self.own[start:end]
        if text.count(")") > text.count("("):
            end = start + len(text.rstrip(").").rstrip())
        if start == end or not text.strip(HIDDEN):
            return
        if _TITLE.match(text):
            lent |= {"title"}
        if self.found and start - self.found[-1].end < 4 and _is_frame(self.found[-1].terms):
            lent |= self.found[-1].cues & {"scope"}
        if self.found and _points_back(terms) and start - self.found[-1].end < 4:
            earlier = self.found.pop()
            start, terms = earlier.start, earlier.terms + terms
            lent |= {"nag"}
        self.found.append(Clause(start, end, terms, cues_of(terms) | lent, self.place, self.reached))


def _heads(terms: list[Lexeme]) -> bool:
    """Whether a sentence only announces the rules that follow, as "Rules:" and "From now on." do."""
    cues, said = cues_of(terms), words(terms)
    if cues & {"said", "rework", "question", "past"} or opening(terms) & {"make", "wh"} or len(said) > 12:
        return False
    if "colon" not in terms[-1].cues:
        return 0 < len(said) <= 2 and all(term.cues & {"rule", "scope"} for term in said)
    if opening(terms) & (_SHAPES_ITEMS - {"dont"}):
        return len(said) < 7
    return bool(cues & {"rule", "scope"} or (len(said) < 3 and cues & {"note", "dont", "project"}))


def _shows(clause: Clause) -> bool:
    """Whether the next paragraph may be what a clause asks about, as after "Is this good advice?"."""
    points = "this" in clause.cues or any(term.text.endswith(" this") for term in clause.terms)
    return "rework" in clause.opening or (points and "question" in clause.cues)


def _is_frame(terms: list[Lexeme]) -> bool:
    """Whether a clause only says how long the next one holds, as "For the rest of this session." does."""
    return bool(said := words(terms)) and "scope" in said[-1].cues and not cues_of(said) & ORDERS


def _introduces(terms: list[Lexeme], ends_line: bool) -> bool:
    """Whether what follows these words is material to work on, as after "Translate this:" or "She wrote:"."""
    cues = cues_of(terms)
    colon = bool(terms) and "colon" in terms[-1].cues
    if cues & (LASTING | {"rule", "note", "whenyou", "wheni"}) and "said" not in cues:
        writes = "rework" in opening(terms) or ("make" in opening(terms) and "piece" in cues)
        return colon and writes and "scope" not in cues
    if colon:
        # "In French, please:" asks for a translation.
        translates = "language" in cues and "prep" in opening(terms)
        return translates or bool(
            cues & {"rework", "present", "said"} or (cues & {"piece", "this"} and cues & TASKS)
        )
    return ends_line and "present" in cues and bool(cues & (TASKS | {"question"}) - {"present"})


def _points_back(terms: list[Lexeme]) -> bool:
    """Whether a clause means nothing without the one before, as "Stop it." and "Never do that again." do."""
    said = words(terms)
    if not 0 < len(said) <= 5 or not said[0].cues & {"stop", "dont", "never"}:
        return False
    rest = {term.text for term in said[1:] if not term.cues & (PADDING | {"this", "again", "scope", "stop"})}
    return rest <= {"do", "doing", "do it"}
