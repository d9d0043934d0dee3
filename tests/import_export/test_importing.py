"""Importing: duplicates, damage, encodings, archives, limits and interruptions."""

import json
import random
import re
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
import yaml

from ctxchat.context.assemble import assemble
from ctxchat.context.fates import Fates
from ctxchat.context.losses import losses
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from ctxchat.errors import CtxchatError
from ctxchat.import_export import limits
from ctxchat.import_export.formats import IMPORTS, OWN
from ctxchat.import_export.importing import import_file
from ctxchat.store.sessions import Store
from tests.support.exports import (
    RULE,
    TEXT_EXPORTS,
    assert_sendable,
    imported,
    said,
    small_exports,
    write_lines,
)

FORMATS = list(small_exports())


def chat(*texts, **more):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[at % 2], "content": text} for at, text in enumerate(texts)], **more}


def refusal(store, path):
    with pytest.raises(CtxchatError) as caught:
        import_file(store, path)
    assert store.listing() == []
    return caught.value.message


def test_no_format_goes_untested():
    assert {*FORMATS, *TEXT_EXPORTS, OWN} == set(IMPORTS)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_saved_another_way_is_the_same_chat(store, tmp_path, format):
    records = small_exports()[format]
    first, (reader,) = imported(store, write_lines(tmp_path / "chat", records))
    assert [(each.format, each.user_messages) for each in first.sessions] == [(format, 2)]
    assert [(rule.text, rule.status, rule.source) for rule in reader.state.rules] == [(RULE, "pinned", 1)]
    assert_sendable(reader)
    lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    indented = json.dumps(records, indent=2, ensure_ascii=False)
    for text in (lines, indented, f"```json\n{indented}\n```\n", f"// Saved\n\n{lines}\n\n"):
        for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"):
            (path := tmp_path / "again.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
            report = import_file(store, path)
            assert (report.skipped, report.sessions[0].session) == (0, reader.name)
    assert len(store.listing()) == 1


def test_yaml_does_not_turn_words_into_numbers_or_truth(store, tmp_path):
    path = tmp_path / "session.yaml"
    path.write_text(
        "```yaml\nmessages:\n- role: user\n  content: no\n- role: assistant\n  content: 1.10\n```"
    )
    assert said(imported(store, path)[1][0]) == [("user", "no"), ("assistant", "1.10")]


def test_a_compaction_has_fates_and_a_loss_report(store, tmp_path):
    _, (reader,) = imported(store, write_lines(tmp_path / "a", small_exports()["claude-code"]))
    ((event, cut),) = reader.cuts()
    fates = Fates(assemble(reader.state), 6, lambda number: reader.removal(number, reader.leaf).value)
    assert [fates.of(number) for number in range(1, 7)] == ["summarised"] * 5 + ["sent"]
    lost = losses(reader.state_at(reader.parent(event)), reader.state_at(event))
    assert "3 May" in [loss.text for loss in lost]
    assert cut.lost == len(lost)
    assert cut.tokens_before == assemble(reader.state_at(reader.parent(event))).tokens
    assert cut.tokens_after == assemble(reader.state_at(event)).tokens


def test_a_huge_cut_measured_on_a_sample_still_takes_out_every_message(store, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MEASURED_BYTES", 10_000)
    lines = [{"mes": f"word {n} " * 20, "is_user": n % 2 == 0, "is_system": n % 3 == 0} for n in range(300)]
    _, (reader,) = imported(store, write_lines(tmp_path / "a", lines))
    ((event, cut),) = reader.cuts()
    assert [entry.number for entry in reader.state.entries] == [n + 1 for n in range(300) if n % 3]
    assert cut.tokens_before == pytest.approx(assemble(reader.state_at(event - 1)).tokens, rel=0.05)
    assert cut.tokens_after == pytest.approx(assemble(reader.state).tokens, rel=0.05)


def test_a_chat_that_has_grown_keeps_its_session(store, tmp_path):
    path = tmp_path / "a"
    (first,) = import_file(store, write_lines(path, [chat("Hi", "Hello", id="c")])).sessions
    report, (reader,) = imported(store, write_lines(path, [chat("Hi", "Hello", "More", id="c")]))
    assert (reader.name, report.sessions[0].outcome, len(said(reader))) == (first.session, "updated", 3)
    assert len(store.listing()) == len(store.listing("hello")) == 1


def test_a_longer_export_does_not_overwrite_a_continued_chat(store, tmp_path):
    path = tmp_path / "a"
    (first,) = import_file(store, write_lines(path, [chat("Hi", "Hello", id="c")])).sessions
    with closing(store.open(first.session)) as log:
        log.append(MessageAdded(Message(3, "user", "Mine")))
    report = import_file(store, write_lines(path, [chat("Hi", "Hello", "Theirs", id="c")]))
    assert said(store.read(first.session))[-1] == ("user", "Mine")
    assert len(store.listing()) == 2
    assert first.session in report.notes[0]


def test_twins_in_one_file_both_arrive_and_only_once(store, tmp_path):
    path = write_lines(tmp_path / "a", [chat("Hi", "Hello")] * 2)
    names = [[each.session for each in import_file(store, path).sessions] for _ in range(2)]
    assert names[0] == names[1]
    assert len(store.listing()) == 2


@pytest.mark.parametrize("format", ["claude-code", "codex", "sillytavern", "llm-logs"])
@pytest.mark.parametrize("damage", ['{"type": "user", "mess', "\0\0\0", "# text", "[1, 2", '{"a": ' * 5000])
def test_a_damaged_line_costs_no_other_line(store, tmp_path, format, damage):
    records = small_exports()[format]
    clean = import_file(store, write_lines(tmp_path / "a", records)).sessions[0]
    for place in range(1, len(records) + 1):
        lines = [*map(json.dumps, records[:place]), damage, *map(json.dumps, records[place:])]
        (path := tmp_path / "b").write_text("\n".join(lines))
        report = import_file(store, path)
        assert (report.skipped, report.sessions[0].session) == (1, clean.session)
        assert f"line {place + 1} " in report.notes[0]


def test_a_download_that_was_cut_short_gives_its_whole_chats(store, tmp_path):
    (path := tmp_path / "a").write_text(json.dumps([chat("One"), chat("Two"), chat("Three")])[:-12])
    report, readers = imported(store, path)
    assert ([reader.title for reader in readers], report.skipped) == (["One", "Two"], 1)
    assert "cut short" in report.notes[0]


@pytest.mark.parametrize(
    "content", [b"", b"[]", b'{"a": 1}', b"Dear diary", bytes(range(256)) * 9, b"a,b\n1,2"]
)
def test_an_unknown_file_is_refused_with_the_formats_named(store, tmp_path, content):
    (path := tmp_path / "a.json").write_bytes(content)
    message = refusal(store, path)
    assert all(format.label in message for format in IMPORTS.values())


def test_a_folder_or_a_missing_file_is_refused(store, tmp_path):
    assert "not a file" in refusal(store, tmp_path)
    assert "Cannot read" in refusal(store, tmp_path / "missing")


def test_a_vendors_zip_gives_its_chats_and_nothing_else(store, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("user.json", json.dumps(chat("Not a chat of theirs")))
        archive.writestr("../conversations.json", json.dumps(small_exports()["chatgpt"]))
    assert [each.title for each in import_file(store, path).sessions] == ["Trip"]
    assert not list(tmp_path.rglob("conversations.json"))


def test_what_unpacks_without_limit_is_refused(store, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", b" " * (limits.ZIP_FREE + 1))
    assert "times its size" in refusal(store, path)
    messages = chat("Hi")["messages"]
    (path := tmp_path / "a.yaml").write_text(
        yaml.dump({"compressed_messages": messages, "messages": messages})
    )
    assert "aliases" in refusal(store, path)


@pytest.mark.parametrize("depth", [limits.DEPTH + 1, 1_000_000])
@pytest.mark.parametrize("start", ['{"messages": [{"role": "user", "content": ', "messages: ", ""])
def test_deep_nesting_is_refused_and_does_not_crash(store, tmp_path, start, depth):
    nest = "[" * (depth + 1) + "]" * (depth + 1)
    (path := tmp_path / "a").write_text(start + nest + ("}]}" if start.startswith("{") else ""))
    # The YAML library has a limit of its own, which it may come to first.
    own = start == "messages: " and depth > 1000
    assert re.search(f"more than {limits.DEPTH} levels" + "|not valid YAML" * own, refusal(store, path))


@pytest.mark.parametrize("limit", ["FILE_BYTES", "MESSAGES"])
def test_past_a_limit_nothing_is_stored(store, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    assert "limit" in refusal(store, write_lines(tmp_path / "a", [chat("a", "b", "c", "d")]))


def test_a_chat_too_long_to_hold_whole_loses_nothing(store, tmp_path):
    texts = [f"{n} " + "long reply " * 3000 if n % 2 else f"Question {n}" for n in range(200)]
    shares = []
    report = import_file(store, write_lines(tmp_path / "a", [chat(*texts, title="Long")]), shares.append)
    reader = store.read(report.sessions[0].session)
    assert ([text for _, text in said(reader)], reader.title) == (texts, "Long")
    assert shares == sorted(shares) and len(set(shares)) > 5 and shares[-1] == 1


KILLED = """
import os, sys
from pathlib import Path
from ctxchat.import_export.importing import import_file
from ctxchat.store.sessions import Store

store, left = Store(Path(sys.argv[1])), int(sys.argv[3])
def statement(sql):
    global left
    left -= sql.startswith(("INSERT INTO events", "UPDATE sessions SET kind", "COMMIT"))
    if left < 0:
        os.kill(os.getpid(), 9)
store.db._connection.set_trace_callback(statement)
import_file(store, Path(sys.argv[2]))
"""


def test_a_killed_import_leaves_whole_chats_and_can_be_run_again(tmp_path):
    lengths = (4, 900, 4)
    chats = [chat(*(f"w{id}x{n}" for n in range(length))) for id, length in enumerate(lengths)]
    path = write_lines(tmp_path / "a", chats)
    for point in (2, 7, *random.Random(1).sample(range(420, 900), 2), 915):
        file = tmp_path / f"{point}.db"
        assert subprocess.run([sys.executable, "-c", KILLED, file, path, str(point)]).returncode
        with closing(Store(file)) as store:
            assert store.db.value("PRAGMA integrity_check") == "ok"
            assert [each.messages for each in reversed(store.listing())] in ([], [4], [4, 900])
            import_file(store, path)
            assert sorted(each.messages for each in store.listing()) == sorted(lengths)
            assert store.db.value("SELECT count(*) FROM events") == sum(lengths)
            assert store.db.value("SELECT count(*) FROM search WHERE search MATCH 'w1x0'") == 1
