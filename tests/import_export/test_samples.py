"""Files that other tools wrote give the counts that were recorded for them."""

import json
from itertools import groupby

from ctxchat.conversation.cut import Cut
from ctxchat.import_export.audit import audit
from tests.support.exports import assert_sendable, imported


def counts(reader):
    roles, before_cuts, first = [], [], None
    for item in reader.walk():
        if isinstance(item.value, Cut):
            before_cuts.append(roles.count("user"))
        elif item.value.role != "tool" and item.value.text.strip():
            roles.append(item.value.role)
            first = first or (item.value.text.strip()[:40] if item.value.role == "user" else None)
    return {
        "user": roles.count("user"),
        "assistant": roles.count("assistant"),
        "assistant_runs": sum(role == "assistant" for role, _ in groupby(roles)),
        "first_user_40": first,
        "user_before_each_compaction": before_cuts,
    }


def test_no_sample_is_miscounted(store, samples):
    folder = samples / "exports"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        report, readers = imported(store, folder / name)
        found = [counts(reader) for reader in readers]
        assert (name, report.skipped, len(found)) == (name, 0, expected["conversations"])
        assert {each.format for each in report.sessions} == {expected["format"]}
        assert sum(each.user_messages for each in report.sessions) == expected["user"]
        assert sum(each.compactions for each in report.sessions) == expected["compactions"]
        for key in ("user", "assistant", "assistant_runs"):
            assert (name, key, sum(each[key] for each in found)) == (name, key, expected[key])
        assert next(filter(None, (each["first_user_40"] for each in found))) == expected["first_user_40"]
        assert found[0]["user_before_each_compaction"] == expected.get("user_before_each_compaction", [])
        for each, wanted in zip(found, expected.get("per_conversation", []), strict=False):
            assert wanted.items() <= each.items()
        for reader in readers:
            assert_sendable(reader)


def test_a_rule_that_codex_kept_is_not_reported_lost(store, samples):
    _, (codex,) = imported(store, samples / "exports" / "codex-local-compact.jsonl")
    _, (aichat,) = imported(store, samples / "exports" / "aichat-compressed.yaml")
    assert [entry.message.role for entry in codex.state.entries] == ["user"] * 4 + ["assistant"]
    assert audit(codex)[0].compactions[0].verdict == "verbatim"
    assert audit(aichat)[0].compactions[0].verdict == "lost"
