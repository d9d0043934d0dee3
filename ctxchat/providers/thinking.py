"""The thinking levels that a model takes, and which of them stands in for one that it does not."""

import re

LEVELS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
COMMON_LEVELS = ("none", "low", "medium", "high")

# The first pattern that matches a model's name gives its levels. A refusal that lists them outranks this.
_KNOWN = (
    (r"gpt-[34]|chatgpt-", ""),
    (r"o\d|gpt-oss|gpt-5(\.1)?-codex(?!-max)", "low medium high"),
    (r"gpt-5(?![.\d])(?!-pro)", "minimal low medium high"),
    (r"gpt-5\.1(?!-codex)", "none low medium high"),
    (r"gpt-5\.[2-5](?!-pro|-codex)", "none low medium high xhigh"),
    (r"gpt-(5\.[6-9]|[6-9])", "none low medium high xhigh max"),
    (r"gemini-(2\.5|[3-9][.\d]*)-pro", "low medium high"),
    (r"gemini-[3-9]", "minimal low medium high"),
    (r"claude-\w+-4[-.]6", "none low medium high max"),
    (r"claude-", "none low medium high xhigh max"),
)


def known_efforts(model: str) -> tuple[str, ...] | None:
    """None where the name does not tell. A model that does not reason has no levels."""
    name = re.sub(r"^.*/|^([a-z]+\.)+", "", model.lower())  # Gateways and Bedrock put the maker first.
    return next((tuple(levels.split()) for pattern, levels in _KNOWN if re.match(pattern, name)), None)


def nearest_effort(think: str, offered: tuple[str, ...]) -> str:
    """The offered level nearest to a `think` setting; of two as near, the higher."""
    wanted = LEVELS.index({"on": "medium", "off": "none"}.get(think, think))
    levels = [level for level in reversed(offered) if level != "none" or not wanted]
    return min(levels, key=lambda level: abs(LEVELS.index(level) - wanted), default="none")
