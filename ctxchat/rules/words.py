"""The words of a text that say what it is about."""

import re

from ctxchat.rules.phrasing import UNSPACED, fold

_WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
_FUNCTION_WORDS = frozenset(
    """
    a about after again all also always am an and any anything are arent as at be been before being but by
    can cannot cant could did didnt do does doesnt dont ever every for from get give go got had has have how
    i if im in into is isnt it its ive just keep let make may me more much must my need never no not now of
    off on only or our out please should shouldnt so some something still such than that thats the their them
    then there these they thing things this those to too up us use used user users uses using very want wants
    was we were what whats when where which who why will with without wont would you youre your
    das der die ein eine ich ist nicht und warum de del el en es la las los por que un una le les des du est
    je ne pas pourquoi o os nao um uma и не в почему 的 了 是 我 你 は を の に
    """.split()  # noqa: SIM905
)


def telling_words(text: str, dropped: frozenset[str] = frozenset()) -> list[str]:
    """Each comes once, folded. Chinese and Japanese are parted into the pieces that have vectors."""
    words = []
    for run in _WORD.findall(fold(text)):
        cuts = [0]
        if UNSPACED[0] <= run[0] <= UNSPACED[-1]:
            from ctxchat.rules.vectors import pieces  # NumPy is slow to load.

            cuts = [at for _, at in pieces(run)]
        words += [run[start:end] for start, end in zip(cuts, [*cuts[1:], len(run)], strict=True)]
    return [word for word in dict.fromkeys(words) if word not in _FUNCTION_WORDS and word not in dropped]
