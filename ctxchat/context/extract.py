"""The stand-in for a summary when no model writes one: whole sentences, chosen in code."""

from collections.abc import Sequence

from ctxchat.context.facts import facts
from ctxchat.context.tokens import clip, count
from ctxchat.context.wording import CLIPPED
from ctxchat.conversation.cut import Entry, Summary
from ctxchat.rules.sentences import sentences
from ctxchat.text import squeezed

NOTHING = "(nothing was kept)"
_LONGEST = 60  # tokens of one sentence
_MOST_MESSAGES = 2000
_MOST_READ = 6000  # characters of one message


def extract(
    earlier: Sequence[Summary], entries: Sequence[Entry], elsewhere: Sequence[str], allowance: int
) -> str:
    """What was asked, and the sentences richest in particulars, in their order.

    Sentences that hold a text from `elsewhere` are left out: the register has those, or has ended them.
    """
    candidates: list[tuple[float, str]] = []
    for summary in earlier:
        lines = summary.text.splitlines() if summary.author == "extract" else _sentences(summary.text)
        candidates += [(1.0 + _particulars(line), line) for line in lines if line != NOTHING]
    for entry in entries[-_MOST_MESSAGES:]:
        message = entry.message
        for index, sentence in enumerate(_sentences((entry.stub or message.text)[:_MOST_READ])):
            score = (
                _particulars(sentence)
                + (index == 0)
                + 2.5 * (message.role == "user")
                - (message.role == "tool")
            )
            short = clip(sentence, _LONGEST)
            candidates.append(
                (score, f"{message.role.title()}: {short}{CLIPPED if short != sentence else ''}")
            )

    ruled = list(map(squeezed, elsewhere))
    chosen: dict[str, int] = {}
    # Between equals the later sentence wins.
    for index, (score, line) in sorted(enumerate(candidates), key=lambda pair: (-pair[1][0], -pair[0])):
        if score <= 0 or allowance < 5:
            break
        if (
            line not in chosen
            and count(line) < allowance
            and not any(rule in squeezed(line) for rule in ruled)
        ):
            chosen[line] = index
            allowance -= count(line) + 1
    return "\n".join(sorted(chosen, key=chosen.__getitem__)) or NOTHING


def _sentences(text: str) -> list[str]:
    return [line for start, end in sentences(text) if len(line := " ".join(text[start:end].split())) > 3]


def _particulars(sentence: str) -> float:
    return min(2.4, sum(1.0 if kind == "date" else 0.6 for kind, _, _ in facts(sentence)))
