"""Playing lessons with nobody at the keys, to print them or to make a page of them."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from ctxchat.chat.api import Chat
from ctxchat.chat.host import Outcome
from ctxchat.chat.opening import ChatOptions
from ctxchat.errors import CtxchatError
from ctxchat.import_export.writers.markup import as_html
from ctxchat.import_export.writers.templates import render
from ctxchat.lab.lessons.cards import Card
from ctxchat.lab.lessons.conditions import filled
from ctxchat.lab.lessons.lesson import Lesson
from ctxchat.lab.lessons.player import Player


@dataclass
class PlayedStep:
    card: Card = field(default_factory=lambda: Card(0, "", ""))
    question: Card | None = None
    typed: list[tuple[str, str]] = field(default_factory=list)  # each line, with its reply or output


async def rehearse(lesson: Lesson, chat: Chat, start: ChatOptions) -> AsyncIterator[PlayedStep]:
    step = PlayedStep()

    async def submit(line: str) -> Outcome:
        outcome = await chat.submit(line)
        step.typed.append((line, (outcome.reply or outcome.output or "").strip()))
        return outcome

    player = Player(lesson, chat, start, submit)
    while player.upcoming:
        card = await player.advance()
        if card.failed:
            raise CtxchatError("lesson", f"{lesson.title}, step {card.number}: {card.text}")
        if card.choices:
            step.question = card
        else:
            step.card = card
            yield step
            step = PlayedStep()


def as_lines(step: PlayedStep) -> Iterator[str]:
    card = step.card
    if step.question:
        choices = (f"✓ {each}" if each in card.answers else each for each in step.question.choices)
        yield f"Predict: {step.question.text} ({' / '.join(choices)})"
    for line, answer in step.typed:
        yield f"  > {line}"
        yield from (f"    {each}" for each in answer.splitlines())
    yield f"{card.number}. {card.text}"
    yield from (f"   {each.sign} {each.label}: {each.text}" for each in card.scene.exhibits)
    if card.marks:
        yield "   " + "  ".join(f"[{sign} {text}]" for sign, text in card.marks)
    yield ""


def as_page(played: list[tuple[Lesson, list[PlayedStep]]], model: str) -> Iterator[str]:
    here = Path(__file__).parent
    handout = as_html((here / "handout.md").read_text("utf-8"))
    return render(
        here / "page.html", played=played, model=model, day=date.today(), handout=handout, filled=filled
    )
