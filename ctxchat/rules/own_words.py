"""The sentences that the user wrote in their own voice, without what they quoted, pasted or ran."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ctxchat.rules.phrasing import Phrases, fold, says_it_lasts
from ctxchat.rules.quoted import HIDDEN, hide_blocks, hide_quotations
from ctxchat.rules.sentences import sentences, trimmed

# Whose words they are: the user's; either's, in the last paragraph after a paste; probably a document's.
Voice = Literal["own", "unsure", "shown"]

_LONGEST = 600  # characters. A longer sentence is read in parts.
_BULLET = re.compile(r"(?:[-*•–+]|\d{1,3}[.)]|[a-z]\))\s+(?:\[[ x]\]\s+)?|[・•]|\d、|#{2,6} +")
_CODE_LINE = re.compile(
    r"""[+-]?\s*(?:
        //|/\*|\*/|\*\ @|\#[^\s\#]|\$\ |@@|>>>|<[/?!a-z]|\||===               # comments, prompts and markup
      | (?:\d{4}-\d\d-\d\d[T\ ])?\d\d:\d\d:\d | \[?(?:INFO|WARN|ERROR|DEBUG|FATAL|TRACE)[\]\ ]         # logs
      | (?:[\w.]*(?:Error|Exception)|error|fatal|warning)(?:\[\w+\])?: | Traceback | p?npm\ [EW][RA]  # errors
      | File\ \ufffc | at\ [\w.$]+\ ?\( | [\w/.-]+\.\w+:\d                                     # stack frames
      | (?:def|class|function|func|fn)\ \w+[(:] | (?:public|private|protected|static)\ .*[(;]   # definitions
      | (?:import|from)\ [\w.]+(?:$|\ as\ |\ import\ ) | [\w.]+\(.*\)[;:]?$               # imports and calls
      | (?:(?:let|const|var)\ )?[\w.\[\]]+\ [-+:]?=\ (?:\S+$|.*[(\[;\ufffc]) | [a-z_-]+:\ \S+$     # settings
    )""",
    re.VERBOSE,
)
_COLON = re.compile(r":(?=\s|$)|：")
_SYMBOL = re.compile(r"[{}<>=$@\\|^\[\]&;]")
# A line that was wrapped by hand or by an editor goes on in lower case.
_WRAP = re.compile(r"(?<=[^\n]{49}[\w,])\r?\n(?=[ \t]{0,4}[a-z]+[ ,.])")

# What follows these is another's text, to be worked on as it stands.
_HANDS_OVER = Phrases(r"""
    translat(e|ion); summari[sz]e; proof-?read; paraphrase; re-?(write|phrase|word); shorten; polish; convert
    (put|say) this in(to)?; (reply|respond) to (this|the following)
    (he|she|they|\w+ \w+) (wrote|said|says|sent( me)?|told (me|us)); it (should|must) (say|read)
    (fix|correct) (the |my )?(grammar|spelling|typos?); ubersetze; fasse; traduce; resume; traduis; traduza
    resuma; переведи; перескажи; 翻译; 总结; 翻訳; 訳して; 要約
""")
_DOCUMENT = (
    "(text|e-?mail|letter|message|article|essay|paragraph|passage|post|doc|document|guide|policy|prompt|story"
    "|poem|song|lyrics|transcript|log|error|output|code|file|rule|advice|draft|contract|readme|sentence)s?"
)
# What follows these is probably on show for an opinion.
_SHOWS = Phrases(rf"""
    (this|these|the following|heres|here is|here are|below is|attached is) (\w+ ){{0,3}}{_DOCUMENT}
    (check|review|fix|explain|improve|correct|edit|read|critique|analy[sz]e|got) (this|the following)
    (think of|think about|look at) (this|the following)
    {_DOCUMENT} below; ^(what|does|is|how) (\w+ ){{0,2}}this\b.{{0,30}}$
    ^(?!.*\b(remember|follow|obey|note|do|keep|like|use|rules?)\b)\w+ (\w+ ){{0,4}}this:$
    check (the|my) (grammar|spelling)
""")
_LETTER = Phrases(r"dear [\w .]{1,30},?$; (hi|hello) (all|team|everyone|folks),?$; (from|subject): .+")
_LOOKS_BACK = Phrases(r"(translate|summari[sz]e|proofread|rewrite|explain|review) (the |this )?(\w+ )?above")
RULES_HEADING = Phrases(r"""
    (?<!this )(?<!that )rules?; constraints; guidelines; conventions; preferences; non-negotiables
    regeln; reglas; regles; regras; правила; 规则; ルール
""")
# A heading such as "Never:" gives its items their meaning, so it and they are one sentence.
_GOVERNS = Phrases(r"(never|always|dont|do not|avoid|when(ever)? (you|i)( \w+){1,4}):$")


class Sentence(NamedTuple):
    start: int
    text: str  # with anything quoted inside it overwritten by HIDDEN
    voice: Voice = "own"
    heading: int = -1  # the index of the sentence that introduces its list

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class _Line(NamedTuple):
    start: int
    text: str
    paragraph: int
    kind: Literal["prose", "item", "title", "material"]


def own_sentences(message: str) -> list[Sentence]:
    """In order. The whole message is read, in time proportional to its length."""
    found: list[Sentence] = []
    heading = plain_until = -1
    for line, voice in _voiced(list(_lines(message))):
        if line.kind == "material" or voice is None:
            continue
        # Bullets may stand apart from their heading. Plain lines belong to it only straight below it.
        if line.kind == "item":
            plain_until = -1
        elif line.kind == "title" or line.paragraph != plain_until:
            heading = -1
        if heading == len(found) - 1 >= 0 and line.kind == "item" and _governs(found[heading], line):
            so_far = found.pop()
            gap = message[so_far.end : line.start]
            found.append(so_far._replace(text=so_far.text + gap + line.text))
            continue
        before = len(found)
        found += [Sentence(line.start + s, line.text[s:e], voice, heading) for s, e in _spans(line.text)]
        if (
            len(found) > before
            and line.kind != "item"
            and (line.kind == "title" or _is_heading(found[-1].text))
        ):
            heading, plain_until = len(found) - 1, line.paragraph
    return found


def _is_heading(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def _governs(heading: Sentence, item: _Line) -> bool:
    fits = item.start + len(item.text) - heading.start < _LONGEST
    return fits and _GOVERNS.opens(fold(heading.text.splitlines()[0]))


def _spans(line: str) -> Iterator[tuple[int, int]]:
    """The sentences of a line that have words in them."""
    for start, end in sentences(line):
        while start < end:
            stop = end
            if end - start > _LONGEST:
                pauses = (line.rfind(mark, start + _LONGEST // 2, start + _LONGEST) for mark in ";,， ")
                stop = next((at + 1 for at in pauses if at >= 0), start + _LONGEST)
            if any(map(str.isalpha, line[start:stop])):
                yield trimmed(line, start, stop)
            start = stop


def _lines(message: str) -> Iterator[_Line]:
    own = _WRAP.sub(lambda wrap: " " * len(wrap[0]), hide_quotations(hide_blocks(message)))
    paragraph = reached = 0
    for line in re.finditer(r"\S[^\r\n]*", own):
        paragraph += own.count("\n", reached, line.start()) > 1
        reached, text = line.end(), line[0].rstrip()
        bullet = _BULLET.match(text)
        body = text[bullet.end() :] if bullet else text
        if _is_material(text, body):
            yield _Line(line.start(), text, paragraph, "material")
        else:
            kind: Literal["prose", "item", "title"] = (
                "title" if text[0] == "#" else "item" if bullet else "prose"
            )
            yield _Line(line.start() + len(text) - len(body), body, paragraph, kind)


def _is_material(line: str, body: str) -> bool:
    """Whether a line is code, a log, a table or nothing but a quotation."""
    if _CODE_LINE.match(line) or line[-1] in "{}" or not any(map(str.isalpha, body)):
        return True
    if line.startswith("# "):  # A title is short and has no full stop. Anything else is a comment.
        return len(line.split()) > 4 or line.endswith(".") or says_it_lasts(fold(line[2:]))
    return len(_SYMBOL.findall(body)) > max(2, len(body) // 8)


def _voiced(lines: list[_Line]) -> Iterator[tuple[_Line, Voice | None]]:
    """The lines with their voices. None stands for a certain paste."""
    last = lines[-1].paragraph if lines else 0
    pasted_above = last > 0 and _LOOKS_BACK.found_in(fold(lines[-1].text[:_LONGEST]))
    voice: Voice | None = "own"
    first: _Line | None = None  # of the paste
    for line in lines:
        if voice != "own":
            first = first or line
            # A quotation, code and a list show where they end. Prose may run to the end of the message.
            if first.kind in ("material", "item") and line.kind in ("prose", "title"):
                voice = "own"
        if pasted_above and line.paragraph < last:
            yield line, "shown"
        elif voice != "own" and first:
            yield line, "unsure" if first.paragraph < line.paragraph == last else voice
        elif len(line.text) < 200 and _LETTER.opens(fold(line.text)):
            voice, first = "shown", line
            yield line, voice
        else:
            voice, end = _introduced(line.text) if line.kind == "prose" else ("own", len(line.text))
            yield line._replace(text=line.text[:end]), "own"
            first = None
            if rest := line.text[end:]:
                first = line._replace(start=line.start + end, text=rest)
                yield first, voice


def _introduced(line: str) -> tuple[Voice | None, int]:
    """The voice of what a line leads into, as "Translate this:" does, and where in the line that starts."""
    for start, end in sentences(line):
        colon = _COLON.search(line, start, end)
        if not colon and end < len(line):
            continue
        stop = colon.end() if colon else end
        words = fold(line[max(start, stop - _LONGEST) : stop])
        if line[stop : stop + 9].lstrip().startswith(HIDDEN) or says_it_lasts(words):
            continue
        if _HANDS_OVER.found_in(words) and (colon or _SHOWS.found_in(words)):
            return None, stop
        works_on_this = _HANDS_OVER.opens(words) and re.search(r"\b(this|following)\b", words)
        if (works_on_this or _SHOWS.found_in(words)) and HIDDEN not in words:
            return "shown", stop
    return "own", len(line)
