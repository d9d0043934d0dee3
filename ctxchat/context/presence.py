"""Whether a phrase is in a working set, word for word or only in spirit."""

from dataclasses import dataclass
from typing import Literal

from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.rules.phrasing import NEGATION, Phrases, fold
from ctxchat.rules.sentences import sentences
from ctxchat.rules.words import telling_words
from ctxchat.text import squeezed

_ALIKE = 0.4  # the likeness from which a sentence is taken for a rewording
# A summary that only names the subject of a ban has lost the ban.
_RESTRICTS = Phrases(r"""
    must; should; only; prefer\w*; want\w*; avoid\w*; dislikes?; allerg\w+; free; prohibi\w+; exclud\w+
    rather; cannot; doesnt; wont; alerg\w+; deben?; doit; doivent; soll\w*; нельзя; аллерг\w+; 过敏
""")


@dataclass(frozen=True)
class Presence:
    verdict: Literal["sent", "paraphrased", "hidden", "absent"]  # hidden: an encrypted summary may hold it
    evidence: str = ""  # the summary's sentence, for a paraphrase; or why it is hidden
    blocks: tuple[int, ...] = ()  # the indexes of the blocks that hold it


def block_text(block: Block) -> str:
    if not block.calls and not block.tools:
        return block.text
    parts = (*(call.arguments for call in block.calls), *(tool.description for tool in block.tools))
    return "\n".join((block.text, *parts))


def find(text: str, working_set: WorkingSet) -> Presence:
    phrase, blocks = squeezed(text), working_set.blocks
    if holding := tuple(i for i, block in enumerate(blocks) if phrase in squeezed(block_text(block))):
        return Presence("sent", blocks=holding)
    if any(block.kind == "unseen" for block in blocks):
        return Presence("hidden", "The app left its history with the server, where it cannot be seen.")
    if any(block.author == "hidden" for block in blocks):
        return Presence("hidden", "Its message was cut, and the summary is encrypted.")
    # An extract rewords nothing.
    summaries = [
        (i, block) for i, block in enumerate(blocks) if block.kind == "summary" and block.author != "extract"
    ]
    if not summaries:
        return Presence("absent")
    from ctxchat.rules.likeness import Likeness  # NumPy is slow to load.

    likeness = Likeness(telling_words(text))
    forbids = NEGATION.found_in(fold(text))

    def nearness(sentence: str) -> float:
        restricts = any(phrases.found_in(fold(sentence)) for phrases in (NEGATION, _RESTRICTS))
        return likeness.holds(sentence) * (0.6 if forbids and not restricts else 1)

    score, sentence, index = max(
        (
            (nearness(block.text[start:end]), block.text[start:end], index)
            for index, block in summaries
            for start, end in sentences(block.text)[1:]  # after its heading
        ),
        default=(0.0, "", 0),
    )
    return Presence("paraphrased", sentence.strip(), (index,)) if score >= _ALIKE else Presence("absent")
