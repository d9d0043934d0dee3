"""The project's instructions: whose they are, what they may be, and what is said when they change."""

import re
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


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)


async def test_instructions_are_read_from_the_repositorys_root_down(chats, server, monkeypatch):
    write({"../AGENTS.md": "Outer.", ".git/HEAD": "", "AGENTS.md": "Root.", "a/CLAUDE.md": "Middle."})
    write({"a/b/AGENTS.md": "Inner.", "a/b/c/AGENTS.md": "Below.", "x/AGENTS.md": "Beside."})
    monkeypatch.chdir("a/b")
    await do(chats.open(), "Hello.")
    assert re.findall(r"(?m)^([A-Z]\w+)\.$", server.requests[0].messages[0][1]) == ["Root", "Middle", "Inner"]


async def test_an_at_line_is_followed_once_from_its_own_folder_and_not_in_code(chats, server):
    agents = "\ufeff@docs/my\\ style.md \r\n```\r\n@code.md\r\n```\r\nAsk @code.md\r\n"
    write({"AGENTS.md": agents, "code.md": "Never.", "docs/tests.md": "Test it.\n@../AGENTS.md"})
    write({"docs/my style.md": "Use tabs.\n- @tests.md\n@tests.md".encode("utf-16")})
    chat = chats.open()
    await do(chat, "Hello.")
    text = server.requests[0].text
    assert (text.count("Use tabs."), text.count("Test it."), text.count("Never.")) == (1, 1, 0)
    assert not chat.session.host.notices
    await do(chat, "/redact Use tabs", "/system Be brief.", "Again.")
    assert "Use tabs" not in server.requests[-1].text


@pytest.mark.parametrize("target", [".env", ".git/config", "private.md", "../out.md", "link.md", "key.txt"])
async def test_an_at_line_sends_nothing_that_the_library_would_withhold(chats, server, target):
    write({".git/config": "hunter2", ".gitignore": "private.md", "AGENTS.md": f"Use tabs.\n@{target}"})
    write(dict.fromkeys((".env", "private.md", "../out.md"), "hunter2"))
    write({"key.txt": "-----BEGIN PRIVATE KEY-----\n" + "hunter2" * 9})
    Path("link.md").symlink_to("../out.md")
    chat = chats.open()
    await do(chat, "Hello.")
    assert "hunter2" not in server.requests[0].text and "Use tabs." in server.requests[0].text
    assert "named in an @ line" in chat.session.host.said
