"""The labels that say who is speaking in a chat that is plain text or Markdown."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ctxchat.fences import fenced_blocks

AIDER_START = re.compile(r"^# aider chat started at (.*)$", re.MULTILINE)
_NAME = r"""(?: (?P<user>user|human|you|me|prompt|q)
    | (?P<assistant>assistant|ai|bot|model|response|a
        | (?:chat\ ?gpt|gpt|claude|gemini|copilot|grok|deepseek|llama|mistral|qwen|perplexity)
          (?:[ -]?\d[\w.-]*)?)
    | (?P<system>system(?:\ prompt)?) | (?P<tool>tool)
    | (?P<custom>\w[^\n:]{0,50}?(?=\ said:?[ \t]*$)) )"""
_LABEL = re.compile(
    rf"""^(?P<style>(?:>\ ?)?(?:\#{{1,6}}\ +)?(?:\*\*|__|\[)?) (?:\d+\ )? (?:[^\w\s*>\#\[_"'({{-]{{1,3}}\ )?
    {_NAME} (?P<said>[ \xa0](?:said|responded))? (?:\ \([^()\n]{{1,60}}\) | \ ·\ [^\n]{{1,80}}$)?
    (?:\*\*|__|\])? (?: \ ?(?P<colon>[:：]) (?:\*\*|__)? | (?=[ \t]*$) )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


class SpeakerLabel(NamedTuple):
    role: Literal["user", "assistant", "system", "tool"]
    start: int
    end: int
    name: str = ""  # empty for one that is not a known speaker's, such as a custom GPT's
    verb: str = ""  # as in "You said:", which a vendor's page has for screen readers
    marks: str = ""

    @property
    def manner(self) -> tuple[bool, str]:
        return bool(self.verb), self.marks


def _candidates(text: str) -> Iterator[SpeakerLabel]:
    code = deque(block.span for block in fenced_blocks(text) if block.code[1] < block.span[1])  # if closed
    for found in _LABEL.finditer(text):
        while code and code[0][1] <= found.start():
            code.popleft()
        if code and code[0][0] < found.start():
            continue
        role = next((name for name in ("user", "system", "tool") if found[name]), "assistant")
        name = re.split(r"[\W\d]", (found[role] or "").lower())[0]
        verb = (found["said"] or "").strip().lower()
        marks = found["style"] + (found["colon"] or "")
        # ChatGPT's page puts the two speakers in headings of different levels.
        marks = re.sub("#+", "#", marks) if verb else marks
        yield SpeakerLabel(role, *found.span(), name, verb, marks)  # type: ignore[arg-type]


def labels(text: str) -> Iterator[SpeakerLabel]:
    """A message may hold lines like "User:" or "A:", so each role has one spelling throughout."""
    found = list(_candidates(text))
    if any(each.role == "assistant" and each.name and each.verb for each in found):
        found = [each for each in found if each.verb or each.marks]  # A bare name is the page's menu.
    user = next((each for each in found if each.role == "user" or (each.verb and each.name)), None)
    if user is None:
        return
    if user.role != "user":
        # A selection that was dragged from the first message leaves out its hidden label.
        user = user._replace(role="user", start=0, end=0, name="you", verb="said")
        found.insert(0, user)
    yield from (each for each in found if each.role == "system" and each.start < user.start)
    later = [each for each in found if each.start >= user.start]
    tool = next((each for each in later if each.role == "tool" and each.manner == user.manner), None)
    replies = [each for each in later if each.role == "assistant" and (each.name or user.verb)]
    reply = max(replies, key=lambda each: (each.manner == user.manner, bool(each.name)), default=None)
    spellings = {(each.role, each.name, each.manner) for each in (user, tool, reply) if each}
    yield from (each for each in later if (each.role, each.name, each.manner) in spellings)


def is_transcript(start: str) -> bool:
    """Whether a file that starts so is a chat in text."""
    if start.lstrip().startswith("{"):
        return False
    found = list(labels(start))
    asks = [label for label in found if label.role == "user"]
    opens = bool(asks) and not start[: asks[0].start].strip()
    return bool(AIDER_START.search(start)) or opens or any(label.role == "assistant" for label in found)
