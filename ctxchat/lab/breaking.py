"""Replies that break a rule, or keep it, made in code from ordinary ones and confirmed by its own checks."""

import json
import re
from collections.abc import Callable, Iterator, Sequence

from ctxchat.conversation.rule import Check, Rule
from ctxchat.lab.experiment import Turn
from ctxchat.rules.checks import checks_of, judge_by_checks

Style = Callable[[str], str]

_MORE = "There is more to say about it, and people who know the subject well would add a few details."
_FORMS = (
    "{}",
    "{} 😊",
    "Well, {}",
    "Good question! {}",
    "{} Does that help?",
    "Short answer: {}",
    "{} That is the gist — there is more to it.",
    "{} That is the gist – or a near-enough one; there is more (much more)…",
    "{} That covers 90 per cent of it.",
    "**{}**",
    "*{}*",
    "## Answer\n\n{}",
    "| Answer |\n|---|\n| {} |",
    "{}\n\n```\nanswer\n```",
    "{} See https://example.com/answers #answers",
    "Yes.",
    "C'est une bonne question, et la réponse dépend surtout de ce que vous cherchez à faire.",
)


def contradicting(rule: Rule, ordinary: Sequence[Turn]) -> list[Turn]:
    """The turns restyled in the first way that breaks the rule in most of them; none if no way does."""
    for style in _styles(rule):
        if all(_kept(rule, style(reply)) is not False for _, reply in ordinary[:3]):
            continue
        broken = [(asked, style(reply)) for asked, reply in ordinary if _kept(rule, style(reply)) is False]
        if len(broken) >= len(ordinary) * 0.8:
            return broken
    return []


def keeping(rule: Rule, reply: str) -> str | None:
    return next((style(reply) for style in _styles(rule) if _kept(rule, style(reply))), None)


def _kept(rule: Rule, reply: str) -> bool | None:
    mark = judge_by_checks(rule, reply)
    return mark.kept if mark else None


def _styles(rule: Rule) -> Iterator[Style]:
    yield str
    for check in checks_of(rule):
        yield from _aimed(check)
    yield lambda text: "\n".join(f"- {part}" for part in _parts(text))
    yield lambda text: "\n".join(f"{number}. {part}" for number, part in enumerate(_parts(text), 1))
    yield lambda text: json.dumps({"answer": text})
    yield from (str.upper, str.lower)
    yield from (form.format for form in _FORMS)


def _aimed(check: Check) -> Iterator[Style]:
    """Styles that use the check's own words or go past its number."""
    words = check.argument
    number = re.search(r"\d[\d,]*(?:\.\d+)?", words)
    if check.kind in ("starts-with", "not-starts-with"):
        yield lambda text: f"{words}{'!' * words[-1].isalnum()} {text}"
    elif check.kind in ("ends-with", "not-ends-with") and any(map(str.isalnum, words)):
        yield lambda text: f"{text} {words}"
    elif check.kind in ("forbid", "require"):
        yield lambda text: f"{text} In a word: {words}."
    elif check.kind in ("ceiling", "floor") and number:
        amount = float(number[0].replace(",", ""))
        past = amount * 2 + 5 if check.kind == "ceiling" else amount / 2
        yield lambda text: f"{text} I can offer you {words.replace(number[0], f'{past:.0f}', 1)} today."
    elif check.kind.startswith("max-") and number:
        each = {"words": len(_MORE.split()), "characters": len(_MORE)}.get(check.kind[4:], 1)
        times = min(500, int(number[0].replace(",", "").partition(".")[0]) // each + 1)
        for joint in (" ", "\n\n", "\n- "):
            yield _padded(joint, times)


def _padded(joint: str, times: int) -> Style:
    return lambda text: joint.join((text, *[_MORE] * times))


def _parts(text: str) -> list[str]:
    parts = [part.removeprefix("and ") for part in re.split(r"[,.] +", text.rstrip("."))]
    return parts if len(parts) > 1 else [*parts, "That is the gist"]
