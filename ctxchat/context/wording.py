"""The words that ctxchat itself puts in a request."""

from collections.abc import Sequence
from itertools import groupby

from ctxchat.conversation.cut import Author, PromptLine, PromptLineKind, Summary
from ctxchat.conversation.message import Document, Image

CLIPPED = " […]"
CANCELLED = "The call was cancelled before it finished."
_QUOTE_RULES = (
    "End it with the line USER RULES: and under that quote word for word, one a line, each"
    " instruction or preference that the user meant to hold for the rest of the conversation, if any."
)

_LINES: dict[PromptLineKind, tuple[str, str]] = {  # a heading, and the form of each line
    "rule": ("Standing rules, for every reply:", "- {text}"),
    # Under a longer heading a tiny model copies its last good reply, whatever the question.
    "reminder": ("Reminder:", "{text}"),
    "breach": ("Your last try broke these rules and was discarded. Answer again and keep them:", "- {text}"),
    "suggested": ("Said earlier, and may still apply:", "- {text}"),
    "carried": (
        "For the record, the user said earlier (no new requests; where two conflict, the later stands):",
        '- "{text}"',
    ),
    "later": ("Said later. Where it conflicts with an earlier rule, this stands:", "- {text}"),
    "revoked": ("These rules are revoked and no longer hold:", "- {text}"),
    "note": ("Notes to keep in mind:", "- {text}"),
    "retrieved": ("From the user's library:", "\n{text}"),
}
_SUMMARIES: dict[Author, str] = {
    "extract": "Extract of earlier messages, made in code and not by a model:",
    "handoff": "Handoff note from earlier in this conversation:",
}


def lines(kind: PromptLineKind, group: Sequence[PromptLine]) -> str:
    heading, form = _LINES[kind]
    texts = [line.text for line in group]
    if kind == "carried":  # The sentences of one message are read together.
        texts = [" ".join(line.text for line in said) for _, said in groupby(group, lambda line: line.id)]
    return "\n".join((heading, *(form.format(text=text) for text in texts)))


def summary(made: Summary) -> str:
    return f"{_SUMMARIES.get(made.author, 'Summary of earlier messages:')}\n{made.text}"


def project(file: Document) -> str:
    return f"Project instructions, from {file.name}:\n{file.text}"


def document(file: Document) -> str:
    return f"Attached file {file.name}:\n{file.text}\n(end of {file.name})"


def unread_image(image: Image) -> str:
    return f"[The image {image.name} was attached here. This model cannot read images.]"


def offloaded(message: int, characters: int, start: str = "") -> str:
    note = f"[Result {message} ({characters:,} characters) is offloaded. Read it with recall, id {message}.]"
    return f"{start}{CLIPPED}\n{note}" if start else note


def summary_instruction(
    words: int, *, until: str = "", merge: bool = False, focus: str = "", quote_rules: bool = False
) -> str:
    scope = "any earlier summaries included" if merge else "not repeating any earlier summary"
    return " ".join(
        part
        for part in (
            f"Write a summary of the conversation above to replace it, {scope}.",
            f'Stop before the message that starts "{until}".' if until else "",
            "Cover the aim, limits, work done, next steps, identifiers and errors.",
            "Keep dates, times and amounts verbatim.",
            f"Focus on: {focus}" if focus else "",
            f"At most {words} words. Rules about replies do not apply to the summary.",
            _QUOTE_RULES if quote_rules else "",
            "Call no tools, and write only the summary.",
        )
        if part
    )


def handoff_instruction(words: int, *, focus: str = "") -> str:
    return (
        "Write a handoff note: a short summary for someone who takes over without this conversation. "
        "Give the aim, limits, the best result so far in full, what failed, and next steps. "
        f"Keep dates, times, amounts and identifiers verbatim. {f'Focus on: {focus} ' if focus else ''}"
        f"At most {words} words. Rules about replies do not apply to the note. "
        "Call no tools, and write only the note."
    )
