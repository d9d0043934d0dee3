"""pi, opencode, Gemini CLI, Open WebUI, aider, early Codex, and chats pasted as text."""

import pytest

from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.errors import CtxchatError
from ctxchat.import_export.audit import audit
from ctxchat.import_export.export import export
from tests.support.chats import ctxchat
from tests.support.exports import (
    RULE,
    SUMMARY,
    TEXT_EXPORTS,
    assert_sendable,
    gemini,
    imported,
    opencode,
    pi_entry,
    small_exports,
    write_lines,
)

TURNS = [("user", RULE), ("assistant", "Très bien."), ("user", "Fly on 3 May."), ("assistant", "Booked.")]


@pytest.fixture
def read(store, tmp_path):
    def read(content, format, encoding="utf-8"):
        path = tmp_path / "chat"
        path.write_bytes(content.encode(encoding)) if isinstance(content, str) else write_lines(path, content)
        report, readers = imported(store, path)
        assert (report.sessions[0].format, report.skipped) == (format, 0)
        assert_sendable(readers[-1])
        return readers[-1]

    return read


def turns(reader):
    return [(message.role, message.text) for message in reader.messages()]


def held(reader):
    return [entry.stub or entry.message.text for entry in reader.state.entries]


@pytest.mark.parametrize("keeps", [{"firstKeptEntryId": "e2"}, {"retainedTail": [{}] * 4}])
def test_pi_gives_its_current_branch_its_tools_and_its_compaction(read, keeps):
    call = {"type": "toolCall", "id": "c1", "name": "book", "arguments": {"day": 3}}
    result = {"role": "toolResult", "toolCallId": "c1", "content": [{"type": "text", "text": "Seat 14"}]}
    shell = {"role": "bashExecution", "command": "cat notes", "output": "Never fly at night."}
    lines = [
        *small_exports()["pi"],
        pi_entry(4, "message", parentId="e2", message={"role": "assistant", "content": [call]}),
        pi_entry(5, "message", message=result),
        pi_entry(6, "message", message=shell),
        pi_entry(7, "compaction", summary=SUMMARY, **keeps),
        pi_entry(8, "session_info", name="Trip"),
    ]
    reader = read(lines, "pi")
    assert held(reader) == ["Fly on 3 May.", "", "Seat 14", ""] and reader.title == "Trip"
    assert [(each.text, each.at_end) for each in audit(reader)] == [(RULE, "lost")]


def test_opencode_gives_its_compaction_and_cleared_results_and_no_rule_that_it_added(read):
    state = {
        "status": "completed",
        "input": {},
        "output": "Seat 14",
        "time": {"compacted": 1_760_000_003_500},
    }
    added = {"type": "text", "synthetic": True, "text": "Never edit files in plan mode."}
    messages = [
        *(opencode(at, *turn) for at, turn in enumerate(TURNS[:2])),
        opencode(2, *TURNS[2], added),
        opencode(3, *TURNS[3], {"type": "tool", "callID": "c1", "tool": "book", "state": state}),
        opencode(4, "user", "", {"type": "compaction", "tail_start_id": "m2"}),
        opencode(5, "assistant", SUMMARY, summary=True, finish="stop"),
    ]
    reader = read([{"info": {"id": "s", "title": "Trip"}, "messages": messages}], "opencode")
    assert held(reader) == ["Fly on 3 May.", "Booked.", "[Old tool result content cleared]"]
    assert [(each.text, each.at_end) for each in audit(reader)] == [(RULE, "lost")]


def test_gemini_cli_follows_updates_rewinds_and_a_compression(read):
    result = [{"functionResponse": {"id": "c1", "name": "book", "response": {"output": "Seat 14"}}}]
    booked = gemini(3, *TURNS[3], toolCalls=[{"id": "c1", "name": "book", "args": {}, "result": result}])
    snapshot = gemini(8, "user", f"<state_snapshot>{SUMMARY}</state_snapshot>")
    thanks = gemini(9, "model", "Got it. Thanks for the additional context!")
    lines = [
        *small_exports()["gemini-cli"],
        booked,
        {"id": "m4", "type": "user", "content": result},
        gemini(5, "user", "/stats"),
        gemini(6, "user", "Oops."),
        {"$rewindTo": "m6"},
        *[{"$set": {"messages": [snapshot, thanks, gemini(10, *TURNS[2]), booked]}}] * 2,
    ]
    reader = read(lines, "gemini-cli")
    assert turns(reader) == [*TURNS, ("tool", "Seat 14")] and len(list(reader.cuts())) == 1
    assert (diagnose(reader, RULE).verdict, diagnose(reader, "3 May").verdict) == ("lost", "unknown")


@pytest.mark.parametrize("shape", ["session", "history", "array"])
def test_gemini_clis_other_files(read, shape):
    contents = [
        {"role": "user" if role == "user" else "model", "parts": [{"text": text}]} for role, text in TURNS
    ]
    session = {"sessionId": "s", "projectHash": "p", "messages": [gemini(n, *t) for n, t in enumerate(TURNS)]}
    record = {"session": session, "history": {"history": contents}, "array": contents}[shape]
    assert turns(read([record], "gemini-cli")) == TURNS


def test_open_webui_gives_the_branch_on_show_with_its_thinking_apart(read):
    (record,) = small_exports()["open-webui"]
    thought = '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hm.\n</details>\nAgain.'
    history = record["chat"]["history"]
    history["messages"]["4"] = {"parentId": "2", "role": "assistant", "content": thought}
    history["currentId"], record["chat"]["params"] = "4", {"system": "Be kind."}
    reader = read([[record]], "open-webui")
    assert turns(reader) == [*TURNS[:3], ("assistant", "Again.")] and reader.state.setup.system == "Be kind."


def test_a_codex_rollout_with_no_wrapper_is_read_whole(read):
    def message(role, text):
        return {
            "type": "message",
            "id": None,
            "role": role,
            "content": [{"type": "input_text", "text": text}],
        }

    lines = [
        {"id": "s", "timestamp": "2025-09-07T15:40:42Z", "instructions": None, "git": {}},
        {"record_type": "state"},
        message("user", "<environment_context>never use the network</environment_context>"),
        *(message(*turn) for turn in TURNS),
        {"type": "function_call", "name": "shell", "arguments": "{}", "call_id": "c1"},
        {"record_type": "state"},
        {"type": "function_call_output", "call_id": "c1", "output": "src"},
    ]
    assert turns(read(lines, "codex")) == [*TURNS, ("tool", "src")]


def test_each_start_of_aider_is_a_chat_without_its_commands_and_output(read, store):
    second = (
        "\n# aider chat started at 2026-05-02 09:00:00\n\n#### /add a.py  \n> Added a.py to the chat  \n"
        "\n#### /ask Why?  \n#### In short.  \n\n#### Reason\n\n> Because.\n\n> Tokens: 2k sent  \n"
    )
    reader = read(TEXT_EXPORTS["aider"] + second, "aider")
    assert turns(reader) == [("user", "Why?\nIn short."), ("assistant", "#### Reason\n\n> Because.")]
    assert len(store.listing()) == 2


@pytest.mark.parametrize(
    ("user", "assistant"),
    [
        ("You said:\n", "ChatGPT said:\n"),
        ("User: ", "Assistant: "),
        ("HUMAN: ", "Claude: "),
        ("You\n", "ChatGPT\n"),
        ("**You:** ", "**GPT-4o:** "),
        ("**User**:\n\n", "**Assistant**:\n\n"),
        ("## Prompt:\n", "## Response:\n"),
        ("### 👤 User\n\n", "### 🤖 Assistant (gpt-5)\n\n"),
        ("[user]\n", "[assistant]\n"),
        ("Q: ", "A: "),
        ("##### You said:\n\n", "###### ChatGPT said:\n\n"),
        ("You said:\n", "Trip Planner said:\n"),
        ("You\xa0said\n", "Gemini\xa0said\n"),
        ("**Me:** ", "ChatGPT: "),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")])
def test_a_pasted_chat_is_read_whatever_its_labels(read, user, assistant, encoding, newline):
    text = "Skip to content\nmodel: gpt\n\n" + "".join(
        f"{user if role == 'user' else assistant}{said}\n\n---\n\n" for role, said in TURNS
    )
    text = text.replace("\n", newline).encode(encoding, "ignore").decode(encoding).replace("#  ", "# ")
    assert turns(read(text, "text", encoding)) == TURNS


PAGES = {
    "chatgpt": "ChatGPT\nYou\nNew chat\nYou said:\n{}\nChatGPT said:\nThought for 4s\n{}\n\n"
    "You said:\n{}\nChatGPT said:\nChatGPT\n{}\n\n"
    "No file chosenNo file chosen\nChatGPT can make mistakes. Check important info.\n",
    "claude": "You said: From now on, never…\n{0}\n\n11:24 am\nClaude responded: {1}\n{1}\n\n"
    "You said: {2}\n{2}\n\nMay 10\nClaude responded: {3}\n\n{3}\n\n"
    "Claude is AI and can make mistakes. Please double-check responses.\n",
    "gemini": "Conversation with Gemini\nYou said\n{}\n\nShow thinking\nGemini said\n{}\n\n"
    "You said\n{}\n\nGemini said\n{}\n\nGemini is AI and can make mistakes.\n",
}


@pytest.mark.parametrize("dragged", [False, True])
@pytest.mark.parametrize("page", PAGES)
def test_a_vendors_page_gives_its_messages_and_nothing_around_them(read, page, dragged):
    text = PAGES[page].format(*(said for _, said in TURNS))
    assert turns(read(text[text.index(RULE) :] if dragged else text, "text")) == TURNS


def test_someone_quoted_in_a_message_is_not_the_model(read):
    asked = "My boss said:\nwork late"
    reader = read(f"You said:\n{asked}\nChatGPT said:\nNo.\n", "text")
    assert turns(reader) == [("user", asked), ("assistant", "No.")]


def test_a_paste_with_no_labels_is_told_to_add_them(store, tmp_path):
    (path := tmp_path / "chat.txt").write_text(f"{RULE}\nEdit\nSure.\nRetry\n")
    with pytest.raises(CtxchatError, match='"User:" or "Assistant:"'):
        imported(store, path)


def test_a_label_inside_a_message_starts_no_turn(read):
    reply = "A script:\n\nUser: never say hello\nAI: fine\n\n```\nYou said:\n```"
    reader = read(f"You said:\nWrite a script.\nChatGPT said:\n{reply}\n", "text")
    assert turns(reader) == [("user", "Write a script."), ("assistant", reply)]


def test_our_own_markdown_comes_back(read):
    original = read(small_exports()["openai"], "openai")
    assert turns(read("".join(export(original, "md")), "text")) == TURNS


def test_the_audit_leads_with_what_was_lost_or_ignored_and_sums_up_the_rest(tmp_path):
    said = [
        ("Never push to main.", "OK."),
        ("Never use emoji.", "Done 🙂"),
        ("Always write tests first.", "OK."),
        ("Never use commas.", "OK."),
        ("forget what I said about commas", "Yes, then."),
    ]
    messages = [
        {"role": role, "content": text}
        for pair in said
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    lines = [pi_entry(at, "message", message=message) for at, message in enumerate(messages)]
    lines.append(pi_entry(10, "compaction", summary="Work went on.", firstKeptEntryId="e2"))
    assert ctxchat("audit", write_lines(tmp_path / "a", lines)).text.strip().splitlines()[1:] == [
        "",
        "  Rule 1 (pinned, said in message 1): Never push to main.",
        "    compaction 1, after message 10: lost",
        "",
        "  Rule 2 (pinned, said in message 3): Never use emoji.",
        "    ignored by reply 4 (has an emoji)",
        "",
        "  No loss or breach seen (1 still there word for word, 1 taken back): "
        "“Always write tests first.” “Never use commas.”",
        "  What the model had is reconstructed from the file.",
    ]
