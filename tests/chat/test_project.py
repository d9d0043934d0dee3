"""The project's instructions: whose they are, what they may be, and what is said when they change."""

from pathlib import Path

import pytest

from ctxchat.chat.why.diagnosis import diagnose
from tests.support.chats import do, talk


@pytest.fixture
def elsewhere(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "AGENTS.md").write_text("Use COBOL.")
    return tmp_path / "other"


@pytest.mark.parametrize("target", [".env", "config/database.yml", ".git/config", "private.md", "../out.md"])
async def test_a_link_to_anything_but_the_projects_own_prose_is_not_sent(chats, server, target):
    Path(".git").mkdir()
    Path(".gitignore").write_text("private.md\n")
    Path(target).parent.mkdir(exist_ok=True)
    Path(target).write_text("TOKEN=hunter2")
    Path("AGENTS.md").symlink_to(target)
    chat = chats.open()
    await do(chat, "Hello.")
    assert "hunter2" not in server.requests[0].text and "is a link" in chat.session.host.said


@pytest.mark.parametrize("target", ["CLAUDE.md", ".github/copilot-instructions.md", ".cursorrules"])
async def test_a_link_to_another_tools_instructions_is_followed(chats, server, target):
    Path(target).parent.mkdir(exist_ok=True)
    Path(target).write_text("Use tabs.")
    Path("AGENTS.md").symlink_to(target)
    await do(chats.open(), "Hello.")
    assert "Use tabs." in server.requests[0].text


@pytest.mark.parametrize("own", ["Use tabs.", ""])
async def test_a_chat_keeps_its_own_project_wherever_it_is_resumed(
    chats, server, elsewhere, monkeypatch, own
):
    if own:
        Path("AGENTS.md").write_text(own)
    chat = chats.open()
    await talk(chat, 4)
    monkeypatch.chdir(elsewhere)
    chat = await chats.restart(chat)
    await do(chat, "/compact", "/system Be brief.", "Go on.")
    assert own in server.requests[-1].text and "COBOL" not in server.requests[-1].text
    await do(chat, "/new", "Hello.")
    assert "COBOL" in server.requests[-1].text


async def test_an_instruction_that_was_taken_out_is_reported_like_any_loss(chats, server):
    Path("AGENTS.md").write_text("# Style\n- Use tabs.\n- Write tests.\n")
    chat = chats.open()
    await talk(chat, 4)
    Path("AGENTS.md").write_text("# Style\n- Write tests.\n")
    assert " 0 details lost" not in (await do(chat, "/compact")).output
    assert 'no longer told "- Use tabs."' in chat.session.host.said
    report = (await do(chat, "/losses")).output
    assert "1  instruction  Use tabs." in report and "Write tests" not in report
    for line in ("/cache", "Go on."):
        await do(chat, line)
        found = diagnose(chat.session.log, "use tabs")
        assert (found.verdict, found.by) == ("lost", "compaction")
    await do(chat, "/restore 1", "And on.")
    assert "Use tabs." in server.requests[-1].last


async def test_why_finds_what_an_earlier_system_prompt_said(chats):
    chat = chats.open(system="You plan trips to Lisbon.")
    await do(chat, "One.", "/system You plan trips to Porto.", "Two.")
    assert diagnose(chat.session.log, "trips to Lisbon").verdict == "lost"
