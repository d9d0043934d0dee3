"""`ctxchat play`: a script of lines, each taken as if typed."""

import asyncio
import json
from pathlib import Path
from typing import Any

import click

from ctxchat.chat.api import Chat
from ctxchat.chat.commands.base import parse_command
from ctxchat.chat.host import Outcome
from ctxchat.cli import output
from ctxchat.cli.flags import chat_flags, session_flags, start_from
from ctxchat.cli.headless import run_chat
from ctxchat.context import tokens
from ctxchat.errors import CtxchatError
from ctxchat.lab.commands import COMMANDS
from ctxchat.text import read_text

LONGEST_SCRIPT = 200_000_000  # bytes


@click.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False, allow_dash=True))
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON an input.")
@chat_flags
@session_flags
def play(file: Path, as_json: bool, **options: Any) -> None:
    """Take each line of a file as if typed, slash commands too.

    In a .jsonl file each line is a JSON string; - is stdin. It goes on after an error, and then exits 1.
    """
    tokens.preload()
    start = start_from(options)
    text = (
        output.read_stdin(LONGEST_SCRIPT) if str(file) == "-" else read_text(file, LONGEST_SCRIPT, output.say)
    )

    async def work(chat: Chat) -> int:
        chat.commands.add(*COMMANDS)
        failed = False
        for number, line in enumerate(text.split("\n"), 1):
            requests, latest = len(chat.session.calls), chat.view.state.latest
            try:
                line = _unpacked(line, f"{file}, line {number}") if file.suffix.lower() == ".jsonl" else line
                if not line.strip():
                    continue
                outcome = await chat.submit(line)
            except CtxchatError as error:
                outcome = Outcome(error=error)
            except asyncio.CancelledError:
                if as_json and not parse_command(line):
                    output.write_json(_as_json(chat, line, _cancelled(chat, requests, latest)))
                raise
            seen = len(chat.session.calls)
            await chat.session.settle()
            outcome.requests += chat.session.calls[seen:]
            if outcome.finish:  # A judge may have marked the reply meanwhile.
                outcome.marks = next(chat.view.log.messages(backwards=True)).marks
            failed |= outcome.error is not None
            if as_json:
                output.write_json(_as_json(chat, line, outcome))
            elif shown := outcome.output or outcome.reply:
                output.end_progress()
                output.write(shown + "\n")
                for offer in outcome.offers:
                    output.say(f"To {offer.label}: {offer.command}")
            if outcome.error:
                output.say(outcome.error.message)
            if outcome.quit:
                break
        return int(failed)

    run_chat(start, work)


def _cancelled(chat: Chat, requests: int, latest: int) -> Outcome:
    """What had come of a message when a signal stopped it. The counts are from before it was sent."""
    last = next(chat.view.log.messages(backwards=True), None)
    reply = last.text if last and last.number > latest and last.role == "assistant" else ""
    return Outcome(reply, requests=chat.session.calls[requests:], finish="cancelled")


def _unpacked(line: str, place: str) -> str:
    if not (line := line.strip().lstrip("\ufeff")):
        return ""
    try:
        value = json.loads(line, strict=False) if line.startswith('"') else None
    except ValueError:
        value = None
    if not isinstance(value, str):
        raise CtxchatError("bad_line", f'{place} is not a JSON string, and was skipped. Write it as "text".')
    return value


def _as_json(chat: Chat, line: str, outcome: Outcome) -> dict[str, Any]:
    verdicts = {mark.rule: "kept" if mark.kept else "broken" for mark in outcome.marks}
    judges = {mark.rule: {"judge": mark.judge} for mark in outcome.marks if mark.judge}
    return {
        "input": line,
        "session": chat.view.log.name,
        "reply": outcome.reply,
        "output": outcome.output,
        "finish": outcome.finish,
        "error": outcome.error and {"code": outcome.error.code, "message": outcome.error.message},
        "requests": [
            {
                "number": record.number,
                "purpose": record.purpose,
                "input_tokens": record.usage.input_tokens,
                "cached_tokens": record.usage.cached_tokens,
                "forecast_cached_tokens": record.forecast.cached_tokens,
                "output_tokens": record.usage.output_tokens,
                "estimated_tokens": record.tokens,
                "truncated": record.truncated,
                "cost": record.cost and record.cost.dollars,
            }
            for record in sorted(outcome.requests, key=lambda record: record.number)
        ],
        "rules": [
            {"id": rule.id, "text": rule.text, "state": rule.status, "verdict": verdicts.get(rule.id)}
            | judges.get(rule.id, {})
            for rule in chat.view.state.active
        ],
    }
