"""`ctxchat import`, `audit` and `export`, as scripts see them."""

import json
import stat
import sys

import pytest

from ctxchat.cli import main
from tests.support.exports import RULE, SUMMARY, small_exports, write_lines
from tests.support.server import ScriptedServer


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([str(each) for each in arguments])
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, err
        return err if status else out

    return run


@pytest.fixture
def session(tmp_path):
    return write_lines(tmp_path / "session.jsonl", small_exports()["claude-code"])


def test_a_damaged_line_does_not_spoil_the_json_on_stdout(run, session):
    session.write_text(session.read_text() + '{"type": "us')
    (row,) = json.loads(run("import", session, "--json"))
    assert {"format": "claude-code", "user_messages": 2, "compactions": 1}.items() <= row.items()
    assert json.loads(run("import", session, "--json"))[0]["session"] == row["session"]


def test_a_refusal_is_a_failure_and_a_wrong_format_is_a_wrong_call(run, tmp_path):
    assert "ChatGPT" in run("import", write_lines(tmp_path / "a", [{}]), status=1)
    assert "openai" in run("export", "last", "--format", "pdf", status=2)


def test_audit_names_the_rule_its_message_and_its_fate(run, session):
    out = run("audit", session)
    assert f"said in message 1): {RULE}" in out and "after message 5: lost" in out and "reconstructed" in out
    (row,) = json.loads(run("audit", session, "--json"))
    assert row["rules"][0]["compactions"][0]["verdict"] == "lost"


def test_why_answers_for_an_imported_chat(run, session):
    run("import", session)
    assert {"verdict": "lost", "by": "compaction"}.items() <= json.loads(
        run("why", "last", RULE, "--json")
    ).items()


@pytest.mark.parametrize("wire", ["chat", "responses", "anthropic", "ollama"])
def test_a_continued_import_has_its_summary_and_its_lost_rule_back(run, session, wire, monkeypatch):
    run("import", session)
    with ScriptedServer("Noted.") as server:
        flags = ("-m", "openai/scripted", "--base-url", server.base_url(wire), "--wire", wire)
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        assert run("-r", "last", *flags, "-p", "What next?") == "Noted.\n"
    sent = repr(server.requests[-1].messages)
    assert RULE in sent and SUMMARY in sent and "Fly on 3 May" not in sent


def test_an_exported_file_is_private_and_of_the_format_that_its_name_says(run, session, tmp_path):
    run("import", session)
    run("export", "last", "-o", page := tmp_path / "a.html")
    assert page.read_text("utf-8") == run("export", "last", "--format", "html")
    assert stat.S_IMODE(page.stat().st_mode) == 0o600


def test_an_export_does_not_overwrite_the_store(run, session, store):
    run("import", session)
    assert "all your sessions" in run("export", "last", "-o", store.db.path, status=1)
    assert "Cannot write" in run("export", "last", "-o", "no/folder.md", status=1)


def test_our_own_json_goes_on_with_the_users_model_and_never_its_own(run, home, tmp_path, monkeypatch):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    with ScriptedServer() as theirs, ScriptedServer("Mine.") as mine:
        run("-m", "openai/scripted", "--base-url", theirs.base_url(), "-p", "Hi")
        run("export", "last", "-o", path := tmp_path / "a.json")
        (row,) = json.loads(run("import", path, "--json"))
        assert run("inspect", row["session"], "--raw").encode() == theirs.requests[0].body
        assert "no address" in run("inspect", row["session"], "--curl", status=1)
        config = f'model = "mine/scripted"\n[providers.mine]\nbase_url = "{mine.base_url()}"\n'
        (home / "config.toml").write_text(config)
        assert run("-r", row["session"], "-p", "And?") == "Mine.\n"
        assert len(theirs.requests) == 1
