"""Seeded nonsense after every slash command: each gives its answer or an error, and the store stays sound."""

import random

import pytest

from ctxchat.chat.commands.rules import ACTIONS
from ctxchat.chat.opening import SETTABLE
from tests.support.chats import do, talk

# These would name a model, and so a server, or write a file at a path made of nonsense.
LEFT_OUT = {"model", "retry", "export"}
PIECES = [
    *("1", "2", "3", "0", "-1", "7-2", "1,2", "99999999999999999999999", "²", "٣", "1e9", "nan", "last"),
    *(
        "--",
        "--preview",
        "--edit",
        "--replay",
        "--trials",
        "--remove",
        "--mode",
        "--fresh",
        "--message",
        "--request",
    ),
    *("on", "off", "ask", "never", "add", "auto", "none", "regex", "schema", "max-words", "menu", "window"),
    *(
        "'",
        '"',
        "(",
        "[/bold]",
        "%s",
        "{}",
        "*",
        "\\",
        "\x00",
        "\x1b[2J",
        "\ud800",
        "\u202e",
        "\n",
        "é😀",
        "x" * 300,
        "~nobody-here/x",
    ),
    *(name for name in ACTIONS if name != "save"),
    *SETTABLE,
]


@pytest.mark.parametrize("seed", range(6))
async def test_no_command_line_crashes(chats, seed):
    chance = random.Random(seed)
    chat = chats.open(window=32_000)
    await do(chat, "/pin No commas.")
    await talk(chat, 4, 20)
    names = [name for name in chat.commands.by_name if name not in LEFT_OUT] + ["rules", "set"] * 4
    for _ in range(300):
        line = " ".join((f"/{chance.choice(names)}", *chance.choices(PIECES, k=chance.randint(0, 4))))
        assert all(each.start <= len(line) for each in chat.commands.completions(chat.session, line))
        outcome = await chat.submit(line)
        assert outcome.error.message if outcome.error else (outcome.output, outcome.reply) != (None, None), (
            line
        )
        if not chat.session.log.length():
            await chat.submit("Hello again.")
    state = chat.session.state
    chat.session.log.reload()
    assert chat.session.state == state
