"""The traps of each tool's format that the samples do not show."""

import pytest

from ctxchat.import_export.audit import audit
from tests.support import exports
from tests.support.exports import RULE, SUMMARY, claude_code, codex, codex_message, said, spoken

BOUNDARY = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}


@pytest.fixture
def read(store, tmp_path):
    def read(records):
        _, (reader,) = exports.imported(store, exports.write_lines(tmp_path / "chat", records))
        exports.assert_sendable(reader)
        return reader

    return read


def verdicts(reader):
    return [[each.verdict for each in finding.compactions] for finding in audit(reader)]


def test_a_summary_a_reply_or_a_tool_result_makes_no_rule(read):
    result = {"type": "tool_result", "tool_use_id": "t", "content": RULE}
    lines = claude_code(
        spoken("user", f"Hello<system-reminder>{RULE}</system-reminder>"),
        spoken(
            "assistant", [{"type": "text", "text": RULE}, {"type": "tool_use", "id": "t", "name": "Read"}]
        ),
        spoken("user", [result]),
        spoken("user", RULE, isMeta=True),
        spoken("user", RULE, isSidechain=True),
        BOUNDARY,
        spoken("user", RULE, isCompactSummary=True),
    )
    assert read(lines).state.rules == ()


def test_each_compaction_is_judged_by_itself(read):
    lines = [spoken("user", RULE), spoken("assistant", "OK.")]
    for summary in (f'They said "{RULE}"', "The user wants no emoji.", SUMMARY):
        lines += [BOUNDARY, spoken("user", summary, isCompactSummary=True), spoken("user", "Go on")]
    assert verdicts(read(claude_code(*lines))) == [["verbatim", "paraphrased", "lost"]]


def test_a_rewound_turn_is_not_in_the_transcript(read):
    lines = claude_code(
        spoken("user", "One"),
        spoken("assistant", "1"),
        spoken("user", "Tow"),
        spoken("user", "Two", parentUuid="u1"),
    )
    assert [text for _, text in said(read(lines))] == ["One", "1", "Two"]


def test_links_that_form_a_loop_end(read):
    lines = claude_code(spoken("user", "One", parentUuid="u1"), spoken("assistant", "1"))
    assert said(read(lines)) == [("user", "One"), ("assistant", "1")]


def test_a_microcompaction_is_an_offload_and_not_a_compaction(read):
    lines = exports.small_exports()["claude-code"][:5]
    cleared = {"subtype": "microcompact_boundary", "microcompactMetadata": {"compactedToolIds": ["t1"]}}
    reader = read([*lines, {"type": "system", "uuid": "m", "parentUuid": "u4", **cleared}])
    assert [cut.kind for _, cut in reader.cuts()] == ["offload"]
    assert "cleared" in reader.state.entries[-1].stub


def test_a_rule_behind_an_encrypted_summary_is_unknown_and_not_lost(read):
    lines = [
        codex("response_item", **codex_message("user", RULE)),
        codex(
            "compacted", message="", replacement_history=[{"type": "compaction", "encrypted_content": "x"}]
        ),
    ]
    assert verdicts(read(lines)) == [["unknown"]]


def test_an_export_with_no_record_of_context_never_says_that_a_rule_survived(read):
    assert [finding.at_end for finding in audit(read(exports.small_exports()["chatgpt"]))] == ["unknown"]


def test_a_hidden_message_is_in_the_transcript_and_not_in_the_working_set(read):
    reader = read([{"is_user": True, "is_system": True, "mes": RULE}, {"name": "Ann", "mes": "Hi"}])
    assert (len(said(reader)), [entry.number for entry in reader.state.entries]) == (2, [2])
    assert audit(reader)[0].at_end == "lost"


def test_calls_without_results_and_results_without_calls_can_still_be_sent(read):
    call = {"id": "same id!", "function": {"name": "a.b", "arguments": "not JSON"}}
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "tool", "tool_call_id": "nobody's", "content": "42"},
        {"role": "assistant", "content": None, "tool_calls": [call, call]},
        {"role": "user", "content": [{"type": "text", "text": "Well?"}]},
    ]
    reader = read([messages])
    ids = [call.id for message in reader.messages() for call in message.calls]
    assert (len(set(ids)), reader.state.setup.system) == (3, "Be brief.")


def test_words_in_a_new_kind_of_block_are_not_lost(read):
    message = {"sender": "human", "content": [{"type": "voice_note", "text": "Hello"}]}
    message["attachments"] = [{"file_name": "a.txt", "extracted_content": RULE}]
    reader = read([{"chat_messages": [message]}])
    assert (said(reader), reader.state.rules) == ([("user", "Hello")], ())
    assert next(reader.messages()).documents[0].text == RULE


def test_an_image_by_address_is_a_note_and_is_never_fetched_or_sent_on(read):
    part = {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}
    (message,) = read([{"messages": [{"role": "user", "content": [part]}]}]).messages()
    assert message.documents and not message.images and "example.invalid" not in repr(message)


def test_lone_surrogates_and_nul_are_stored(read):
    reader = read([{"title": "\ud800", "messages": [{"role": "user", "content": "a\0b\udc00"}]}])
    assert (reader.title, said(reader)) == ("\ufffd", [("user", "a\0b\ufffd")])
