"""Secrets are not stored, and what is called erased is gone."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from ctxchat.conversation.events import SetupChanged
from ctxchat.store import database
from tests.support.chats import ctxchat, do, talk
from tests.support.server import Answer

SECRET = "hunter2xyzzy"
ADDRESSES = [
    "http://me:{key}@{host}/v1",
    "http://{key}@{host}/v1",
    "http://{host}/v1?api-version=1&key={key}",
]


def on_disk(home, text=SECRET):
    return any(text.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("form", ADDRESSES)
def test_a_key_in_the_address_reaches_the_server_and_nothing_else(server, home, form):
    url = form.format(key=SECRET, host=f"127.0.0.1:{server.port}")
    server.queue("OK.", Answer(status=400, error=f"Bad key {SECRET}"))
    assert ctxchat("-p", "One.", "-m", "openai/scripted", "--base-url", url).returncode == 0
    sent = server.requests[0]
    assert SECRET in sent.path or sent.headers["Authorization"].startswith("Basic ")
    shown = [
        ctxchat("-cp", "Two.", "--base-url", url),
        ctxchat("inspect", "last", "--curl"),
        ctxchat("export", "last", "--format", "json"),
        refused := ctxchat("-cp", "Three."),
    ]
    assert not on_disk(home) and not any(SECRET in each.text + each.errors for each in shown)
    assert refused.returncode == 1 and "--base-url" in refused.errors and len(server.requests) == 2
    assert ctxchat("-cp", "Four.", OPENAI_BASE_URL=url).returncode == 0
    assert server.requests[-1].path == sent.path and "One." in server.requests[-1].text


@pytest.mark.parametrize("form", ADDRESSES)
async def test_redact_finds_a_key_in_an_address_that_format_1_stored(chats, server, home, form):
    chat = chats.open()
    url = form.format(key=SECRET, host=f"127.0.0.1:{server.port}")
    chat.session.log.append(
        SetupChanged(replace(chat.session.setup, model=replace(chat.session.setup.model, base_url=url)))
    )
    await talk(chat, 2)
    chat.session.log.checkpoint()
    assert "Erased" in (await do(chat, f"/redact {SECRET}")).output
    assert not on_disk(home) and SECRET not in repr((await chats.restart(chat)).view.setup)


@pytest.mark.parametrize("line", [f"/redact {SECRET}", "/delete"])
async def test_nothing_is_called_erased_while_a_reader_keeps_it_on_disk(chats, home, monkeypatch, line):
    monkeypatch.setattr(database, "_READER_PATIENCE", 0.05)
    chat = chats.open()
    await do(chat, f"My code is {SECRET}.")
    with closing(sqlite3.connect(home / "sessions.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM texts").fetchall()
        outcome = await chat.submit(line)
        assert "another program is reading" in outcome.error.message and not outcome.output
    ctxchat("sessions")
    assert not on_disk(home)


async def test_nothing_is_called_erased_while_another_ctxchat_holds_a_session_with_it(chats):
    first, second = chats.open(), chats.open()
    for chat in (first, second):
        await do(chat, f"My code is {SECRET}.")
    outcome = await second.submit(f"/redact --all {SECRET}")
    assert first.session.log.name in outcome.error.message and not outcome.output


async def test_a_draft_that_was_cleared_or_changed_is_not_on_disk(chats, home):
    chat = chats.open()
    for after in ("", "my code is"):
        chat.session.log.save_draft(f"my code is {SECRET}")
        assert on_disk(home)
        chat.session.log.save_draft(after)
        assert not on_disk(home)


async def test_redacting_everywhere_reaches_titles_and_drafts_and_leaves_last_alone(chats, home):
    chat = chats.open()
    await do(chat, f"My code is {SECRET}.", "/new", "Hello.", f"/rename {SECRET}", "/new")
    chat.session.log.save_draft(SECRET)
    await do(chat, "/new", "The newest.")
    order = [each.name for each in chat.session.services.store.listing()]
    await do(chat, f"/redact --all {SECRET}")
    assert [each.name for each in chat.session.services.store.listing()] == order and not on_disk(home)
    assert chat.session.services.store.read("last").name == chat.session.log.name


async def test_a_deleted_chat_takes_its_system_prompt_with_it(chats, home):
    chat = chats.open(system="Be brief.")
    await do(chat, f"/system My code is {SECRET}.", "Hello.", "/delete")
    assert chat.session.setup.system == "Be brief." and not on_disk(home)


@pytest.mark.parametrize("mode", ["whole", "retrieve", "menu"])
async def test_redacted_text_does_not_come_back_from_a_file(chats, server, home, mode):
    Path("notes").mkdir()
    Path("notes/vault.md").write_text(f"# Vault {SECRET}\nThe vault code is {SECRET}.")
    Path("notes/garden.md").write_text("# Garden\nThe vault is by the garden.")
    Path("AGENTS.md").write_text(f"Deploy with {SECRET}.")
    chat = chats.open()
    await do(chat, f"/library --mode {mode} notes", "What is the vault code?")
    said = (await do(chat, f"/redact {SECRET}")).output
    assert "vault.md" in said and "AGENTS.md" in said
    sent = len(server.requests)
    await do(chat, "The vault code?", "/reset", "And the vault code?")
    await do(await chats.restart(chat), "/reset", "Where is the vault?")
    assert not any(SECRET in seen.text for seen in server.requests[sent:]) and not on_disk(home)
    assert "arden" in server.requests[-1].text and "Deploy with" in server.requests[-1].text
