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
    | (?P<system>system(?:\ prompt)?) | (?P<tool>tool) )"""
_LABEL = re.compile(
    rf"""^(?P<style>(?:>\ ?)?(?:\#{{1,6}}\ +)?(?:\*\*|__|\[)?) (?:\d+\ )? (?:[^\w\s*>\#\[_"'({{-]{{1,3}}\ )?
    {_NAME} (?P<said>\ said)? (?:\ \([^()\n]{{1,60}}\) | \ ·\ [^\n]{{1,80}}$)?
    (?:\*\*|__|\])? (?: \ ?(?P<colon>[:：]) (?:\*\*|__)? | (?=[ \t]*$) )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


class SpeakerLabel(NamedTuple):
    role: Literal["user", "assistant", "system", "tool"]
    start: int
    end: int


def labels(text: str) -> Iterator[SpeakerLabel]:
    """A message may hold lines like "User:" or "A:", so a label must be spelt as its role's first was."""
    code = deque(block.span for block in fenced_blocks(text) if block.code[1] < block.span[1])  # if closed
    spellings: dict[str, tuple[str, ...]] = {}
    for found in _LABEL.finditer(text):
        while code and code[0][1] <= found.start():
            code.popleft()
        role = next(name for name in ("user", "assistant", "system", "tool") if found[name])
        if code and code[0][0] < found.start():
            continue
        style = (found["style"], (found["said"] or "").lower(), found["colon"] or "")
        # The first label is the user's or the system's, and the others are written in its manner.
        if (role in ("assistant", "tool") and "user" not in spellings) or (
            role == "system" and "user" in spellings
        ):
            continue
        if role in ("assistant", "tool") and style != spellings["user"][1:]:
            continue
        name = re.split(r"[\W\d]", found[role].lower())[0]
        if spellings.setdefault(role, (name, *style)) == (name, *style):
            yield SpeakerLabel(role, *found.span())  # type: ignore[arg-type]


def is_transcript(start: str) -> bool:
    """Whether a file that starts so is a chat in text."""
    if start.lstrip().startswith("{"):
        return False
    found = list(labels(start))
    asks = [label for label in found if label.role == "user"]
    opens = bool(asks) and not start[: asks[0].start].strip()
    return bool(AIDER_START.search(start)) or opens or any(label.role == "assistant" for label in found)
