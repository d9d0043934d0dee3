"""Titles made in code, and finding a chat again."""

import pytest

from tests.support.chats import do

TRACE = "Traceback (most recent call last):\n" + '  File "a.py", line 3, in run\n' * 9


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        (["hi", "How are you today?", "Can you help me plan a week in Lisbon?"], "Plan a week in Lisbon?"),
        (["From now on, no emoji.", "What is fado?"], "What is fado?"),
        (["Hello! I have a question. Why is my sourdough flat?"], "Why is my sourdough flat?"),
        ([f"{TRACE}Why does the importer crash?"], "Why does the importer crash?"),
        (["```sh\nls -l\n```\nExplain this command."], "Explain this command."),
        (["里斯本的电车很老", "More"], "里斯本的电车很老"),
        (["Hello"], "Hello"),
        (["hi", "/rename Mine", "What is fado?"], "Mine"),
    ],
)
async def test_a_title_is_the_first_thing_said_that_has_a_subject(chats, lines, title):
    chat = chats.open()
    await do(chat, *lines)
    assert chat.session.log.title == title


async def test_no_part_of_erased_text_stays_in_a_title_or_a_rule_for_new_chats(chats, home):
    chat = chats.open()
    await do(chat, "Hello. The vault opens with swordfish. Keep it safe.", "/pin --always Say Keep it safe")
    await do(chat, "/redact Hello. The vault opens with swordfish. Keep", "/redact it safe")
    assert "swordfish" not in chat.session.log.title and "safe" not in (home / "always.toml").read_text()


async def test_search_finds_a_chat_whose_words_are_in_different_messages(chats):
    chat = chats.open()
    await do(chat, "Trams.", "Where is the aquarium?", "And a café in Belém?", "/new", "Just the aquarium.")
    store = chat.session.services.store
    for query in ("aquarium belem", "cafe aquar"):
        (found,) = store.listing(query)
        assert found.title == "Trams." and found.hit.message.number in (3, 5)
    assert not store.listing("aquarium zebra")
