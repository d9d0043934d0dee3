"""Where the sentences of a text begin and end, in any script."""

import re

# The look-behind starts a match only at the head of a run of stops, which keeps the search linear.
_END = re.compile(
    r"""[\n\r\u2028\u2029]
      | [。！？｡।॥؟۔።]+ [」』”’）)"]*+
      | (?<![.!?…]) [.!?…]++ ["'”’»)\]*_]*+ (?=\s|$|[\u3040-\u9fff])""",
    re.VERBOSE,
)
_LAST_WORD = re.compile(r"[\w.]+$")
_NEXT = re.compile(r"[ \t]{0,8}(\S)")
_NEVER_LAST = re.compile(
    r"mrs?|ms|dr|prof|sra?|dra|mme|st|mt|p\.s|vs|cf|e\.g|i\.e|eg|ie|approx|incl|esp|z\.b|d\.h|bzw|ca|ggf|nr|p\.ej|т\.е|напр"
)
_SOMETIMES_LAST = re.compile(r"etc|usw|inc|ltd|co|jr|al|max|min|resp|oz|lbs?|ft|т|г|др|ул|(?:\w\.)+\w")
# After a single capital, these words show that it ended a sentence ("option B. The…") and was no initial.
_OPENER = re.compile(r"\s(?:An?|And|But|He|I|If|In|Its?|She|So|That|The|Then|There|These|They|This|We|You)\b")
_BEFORE_NUMBER = re.compile(r"no|p|pp|fig|vol|art|ch|sec|eq|jan|feb|aug|sept?|oct|nov|dec")


def sentences(text: str) -> list[tuple[int, int]]:
    """The (start, end) of each sentence, without the white space around it. A line break ends one too."""
    spans = []
    start = 0
    for stop in _END.finditer(text):
        if not _goes_on(text, start, stop):
            spans.append(trimmed(text, start, stop.end()))
            start = stop.end()
    spans.append(trimmed(text, start, len(text)))
    return [(start, end) for start, end in spans if start < end]


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """A span without the white space at its ends."""
    piece = text[start:end].lstrip()
    start = end - len(piece)
    return start, start + len(piece.rstrip())


def _goes_on(text: str, start: int, stop: re.Match[str]) -> bool:
    """Whether a stop belongs to an abbreviation, an initial, a list number or a pause."""
    mark, at = stop.group(), stop.start()
    if mark[-1] in "!?" or mark[0] not in ".!?…":
        return False
    following = _NEXT.match(text, stop.end())
    if not following:
        return False
    after = following.group(1)
    if mark != ".":  # An ellipsis, or a stop inside quotation marks or brackets.
        return after.islower()
    found = _LAST_WORD.search(text, max(start, at - 8), at)
    if not found:
        return False
    word = found.group()
    if word.isdigit():
        return at - start < 12 and not text[start : found.start()].strip()
    if len(word) == 1 and word.isupper():
        return word != "I" and after.isupper() and not _OPENER.match(text, stop.end())
    word = word.lower()
    if _BEFORE_NUMBER.fullmatch(word):
        return after.isdigit()
    return bool(_NEVER_LAST.fullmatch(word) or (_SOMETIMES_LAST.fullmatch(word) and not after.isupper()))
