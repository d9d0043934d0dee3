"""What a refusal's words say of the request: a limit that it passed, or the part that is at fault."""

import re
from dataclasses import dataclass, field
from typing import Any

from ctxchat.providers.thinking import LEVELS

_CAP = r"max_(?:completion_|output_|new_)?tokens"
_REPLY_CAPS = (
    rf"{_CAP}.{{0,60}} less than or equal to\W{{1,3}}(\d+)",
    rf"{_CAP}: \d{{1,12}} > (\d+)",
    rf"range of {_CAP} (?:is|should be) \[1, (\d+)",
    r"at most (\d+) completion tokens",
    r"can only afford (\d+)",
)
# These could be about the sum of the prompt and the reply, so they count only if no prompt is spoken of.
_LOOSE_CAPS = (
    rf"(?:{_CAP}|maximum tokens|output tokens).{{0,80}}?(?:at most|<=|not exceed|between \d and"
    r"|(?:no|not be) (?:more|greater) than|(?:model|output) limit of"
    r"|maximum(?: allowed)?(?: value)? (?:is|of))\W{1,3}(\d+)",
)
_PROMPT = re.compile(r"\b(inputs?|prompt|messages)\b")
# What a server says when it lacks a part of the common wire, and the change of dialect that does without it.
_DEPARTURES: dict[str, dict[str, Any]] = {
    r"(unrecognized|unknown|unsupported|unexpected).{0,40}(stream_options|include_usage)"
    r"|stream_options.{0,40}(not (supported|permitted|allowed)|unsupported)": {"ask_for_usage": False},
    r"use \W?max_completion_tokens": {"cap_field": "max_completion_tokens"},
    r"system (role|messages?|prompts?) (is |are )?not (supported|allowed)|does not support \W?system"
    r"|(developer|system) instruction is not enabled|only user and assistant roles": {"system_role": False},
}
_STRICT_ROLES = re.compile(r"role \W?user\W? after role \W?tool|roles must alternate")
_REQUEST_LIMITS = (r"request too large.{0,300}tokens per min.{0,30}limit:? (\d+)",)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_NO_THINKING = re.compile(
    r"does not support thinking|reasoning.effort\W{1,3}is not supported with this model"
    r"|unrecognized request argument supplied: reasoning"
)
_LISTED = re.compile(r"(?:supported values are|supported levels|must be|input should be)([^.]{1,200})")
_ALWAYS_THINKS = re.compile(r"reasoning is mandatory|only works in thinking mode|budget 0 is invalid")


@dataclass(frozen=True)
class Facts:
    words: str = ""  # the whole refusal in lower case. It may hold a key, so it is never shown.
    reply_cap: int | None = None  # the longest reply that may be asked for
    request_limit: int | None = None  # tokens a minute, which this one request is over
    efforts: tuple[str, ...] | None = None  # the thinking levels that the model takes
    always_thinks: bool = False
    strict_roles: bool = False
    tool: int | None = None  # an index into the request's tools
    item: tuple[int, int | None] | None = None  # indexes into its messages, and into that one's parts
    dialect: dict[str, Any] = field(default_factory=dict)  # the fields of `Dialect` that it shows to be wrong


def facts_in(words: str) -> Facts:
    figures = re.sub(r"(?<=\d),(?=\d{3})", "", words)
    # Gemini nests its declarations in a single tool.
    tool = re.search(r"function_declarations\[(\d{1,5})", words) or re.search(r"\btools[.\[](\d{1,5})", words)
    item = re.search(r"\b(?:messages|input)[.\[](\d{1,6})\]?(?:\.content[.\[](\d{1,6}))?", words)
    return Facts(
        words,
        figure(_REPLY_CAPS if _PROMPT.search(words) else _REPLY_CAPS + _LOOSE_CAPS, figures),
        figure(_REQUEST_LIMITS, figures),
        _efforts(words),
        bool(_ALWAYS_THINKS.search(words)),
        bool(_STRICT_ROLES.search(words)),
        int(tool[1]) if tool else None,
        (int(item[1]), int(item[2]) if item[2] else None) if item else None,
        next((change for sign, change in _DEPARTURES.items() if re.search(sign, words)), {}),
    )


def _efforts(words: str) -> tuple[str, ...] | None:
    listed = _LISTED.search(words)
    named = re.findall(r"\w+", listed[1]) if listed and re.search("effort|reasoning|think", words) else []
    levels = tuple(level for level in LEVELS if level in named)
    if set(levels) - {"none"}:  # Other fields take "none" too.
        return levels
    return () if _NO_THINKING.search(words) else None


def named_wait(words: str) -> float | None:
    """The seconds in "try again in 1m2.5s". An error inside a stream has no header to give them."""
    found = re.search(r"try again in ((?:\d{1,9}(?:\.\d{1,9})? ?(?:ms|s|m|h)){1,3})", words)
    parts = re.findall(r"([\d.]+) ?(ms|s|m|h)", found[1]) if found else []
    return sum(float(amount) * _UNITS[unit] for amount, unit in parts) if parts else None


def figure(patterns: tuple[str, ...], words: str) -> int | None:
    for pattern in patterns:
        # Bounding the digits keeps the search linear and the number sane.
        if found := re.search(pattern.replace(r"(\d+)", r"(?<!\d)([1-9]\d{0,8})(?!\d)"), words):
            return int(found[1])
    return None
