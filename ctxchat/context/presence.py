"""Whether a phrase is in a working set, word for word or only in spirit."""

import re
from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.rules.sentences import sentences
from ctxchat.text import squeezed

_ALIKE = 0.6  # the share of a phrase's telling words that a rewording keeps
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")
_COMMON_WORDS = """a about all also always am an and any are as at be by can do does don every for from go has
have i if in is it its m make me must my never no not now of on or our please s should so sure t that the
their them they this to us use user want was we when will with would you your"""
_COMMON = frozenset(_COMMON_WORDS.split())


@dataclass(frozen=True)
class Presence:
    verdict: Literal["sent", "paraphrased", "hidden", "absent"]  # hidden: an encrypted summary may hold it
    evidence: str = ""  # the summary's sentence, for a paraphrase
    blocks: tuple[int, ...] = ()  # the indexes of the blocks that hold it


def block_text(block: Block) -> str:
    if not block.calls and not block.tools:
        return block.text
    parts = (*(call.arguments for call in block.calls), *(tool.description for tool in block.tools))
    return "\n".join((block.text, *parts))


def stems(text: str) -> set[str]:
    """The telling words, cut short so that their forms match."""
    return {word.removesuffix("s")[:5] for word in _WORD.findall(text.casefold()) if word not in _COMMON}


def overlap(wanted: set[str], text: str) -> float:
    return len(wanted & stems(text)) / len(wanted) if wanted else 0.0


def find(text: str, working_set: WorkingSet) -> Presence:
    phrase, blocks = squeezed(text), working_set.blocks
    if holding := tuple(i for i, block in enumerate(blocks) if phrase in squeezed(block_text(block))):
        return Presence("sent", blocks=holding)
    if any(block.author == "hidden" for block in blocks):
        return Presence("hidden")
    wanted = stems(text)
    score, sentence, index = max(
        (
            (overlap(wanted, block.text[start:end]), block.text[start:end], index)
            for index, block in enumerate(blocks)
            if block.kind == "summary" and block.author != "extract"  # an extract rewords nothing
            for start, end in sentences(block.text)[1:]  # after its heading
        ),
        default=(0.0, "", 0),
    )
    return Presence("paraphrased", sentence.strip(), (index,)) if score >= _ALIKE else Presence("absent")
