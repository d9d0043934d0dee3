"""Importing and exporting in tests, chats to export, and what must hold of every imported chat."""

import json
import re
from contextlib import asynccontextmanager

from ctxchat.chat import cutting
from ctxchat.chat.api import Chat
from ctxchat.chat.host import Host
from ctxchat.chat.opening import ChatOptions, open_session
from ctxchat.chat.services import Services
from ctxchat.context.cuts import Plan, undo
from ctxchat.conversation.message import Document
from ctxchat.import_export.export import export_file
from ctxchat.import_export.importing import import_file
from ctxchat.settings.config import load_config
from tests.support.server import Answer, ScriptedServer


def imported(store, path):
    report = import_file(store, path)
    return report, [store.read(each.session) for each in report.sessions]


def assert_sendable(reader):
    """Messages are numbered with no gaps, and each call is followed by its result, cuts or no cuts."""
    messages = list(reader.messages())
    assert [message.number for message in messages] == list(range(1, len(messages) + 1))
    for run in (messages, [entry.message for entry in reader.state.entries]):
        waiting = []
        for message in run:
            if message.role == "tool":
                assert message.call_id == waiting.pop(0)
            else:
                assert not waiting
                waiting = [call.id for call in message.calls]
        assert not waiting


def exported(reader, format, path):
    export_file(reader, format, path)
    return path


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def said(reader):
    return [(message.role, message.text) for message in reader.messages()]


@asynccontextmanager
async def chatting(store, server, session=None, connection=None, **settings):
    """A real chat with a scripted server."""
    services = Services(load_config(), store, mcp=False)
    connection = {"base_url": server.base_url(), "window": 100_000, **(connection or {})}
    start = ChatOptions({"model": "openai/scripted", **settings}, connection, session=session)
    chat = Chat(open_session(services, start, Host()))
    try:
        yield chat
    finally:
        await chat.aclose()
        await services.disconnect(chat.session.setup.model)


async def say(chat, *texts, attachments=()):
    for text in texts:
        chat.session.attachments += attachments
        outcome = await chat.submit(text)
        assert outcome.error is None, outcome.error


def _planner(seen):
    if "Write a summary" in seen.last:
        return "Aim: a week in Lisbon. Days one to three are planned."
    day = re.search(r"day (\d+)", seen.last)
    return (
        f"**Day {day[1] if day else 1}**\n\n- Walk up through Alfama before the heat, and see the castle.\n"
        "- Lunch near the market costs about €18.\n- Take the tram back down, and rest before dinner."
    )


async def eventful_chat(store):
    """A stored chat with a rule, a breach, a retry, an edit, compactions, a drop and an undone one."""
    with ScriptedServer(_planner) as server:
        async with chatting(store, server, budget=600, system="You plan trips.") as chat:
            await say(
                chat, "Plan a week in Lisbon from 3 May.", attachments=[Document("notes.txt", "Gate 7")]
            )
            await say(chat, 'From now on, never use the word "oysters".')
            await say(chat, *(f"And day {day}, with Marta Silva?" for day in range(2, 9)))
            server.queue(
                "Try the oysters at the market.", Answer("A vegetarian place.", thinking="No shells.")
            )
            await say(chat, "Where should we eat?")
            await chat.submit("/retry")
            await say(chat, "And dya 9?")
            await chat.submit("/edit And day 9?")
            for undone in (True, False):
                before = chat.session.state
                await cutting.apply(chat.session, Plan("drop", before.entries[-4:-2]))
                if undone:
                    chat.session.append(undo(next(chat.session.log.cuts())[1], before, chat.session.state))
            await say(chat, "And day 10?")
            return store.read(chat.session.log.name)


RULE = "From now on, never use emoji."
SUMMARY = "The user is planning a trip."


def claude_code(*lines):
    """Claude Code's lines, each linked to the one before unless it says otherwise."""
    return [
        {"uuid": f"u{place}", "parentUuid": f"u{place - 1}" if place else None, "sessionId": "s", **line}
        for place, line in enumerate(lines)
    ]


def spoken(role, content, **more):
    return {"type": role, "message": {"role": role, "content": content}, **more}


def codex(kind, **payload):
    return {"timestamp": "2026-01-02T03:04:05Z", "type": kind, "payload": payload}


def codex_message(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def pi_entry(at, kind, **more):
    return {"type": kind, "id": f"e{at}", "parentId": f"e{at - 1}" if at else None, **more}


def opencode(at, role, text, *parts, **info):
    info = {"id": f"m{at}", "role": role, "time": {"created": 1_760_000_000_000 + 1000 * at}, **info}
    return {"info": info, "parts": [{"type": "text", "text": text}, *parts]}


def gemini(at, role, text, **more):
    return {
        "id": f"m{at}",
        "type": "user" if role == "user" else "gemini",
        "content": [{"text": text}],
        **more,
    }


TEXT_EXPORTS = {
    "aider": f"\n# aider chat started at 2026-05-01 09:00:00\n\n> Aider v0.86.2  \n"
    f"\n#### {RULE}  \n\nTrès bien.\n",
    "text": f"You said:\n{RULE}\nChatGPT said:\nTrès bien.\n",
}


def small_exports():
    """A small file of each foreign format, as its records. Each starts with RULE, and has two turns."""
    turns = [("user", RULE), ("assistant", "Très bien."), ("user", "Fly on 3 May."), ("assistant", "Booked.")]
    messages = [{"role": role, "content": text} for role, text in turns]
    call = {"type": "tool_use", "id": "t1", "name": "Book", "input": {"day": 3}}
    nodes = {
        str(place): {
            "parent": str(place - 1),
            "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}},
        }
        for place, (role, text) in enumerate(turns)
    }
    tree = {str(at): {"parentId": str(at - 1), **message} for at, message in enumerate(messages)}
    recap = {"role": "system", "content": f"This is a summary of the chat history as a recap: {SUMMARY}"}
    return {
        "claude-code": claude_code(
            *(spoken(*turn) for turn in turns[:3]),
            spoken("assistant", [call]),
            spoken("user", [{"type": "tool_result", "tool_use_id": "t1", "content": "Seat 14"}]),
            {
                "type": "system",
                "subtype": "compact_boundary",
                "parentUuid": None,
                "logicalParentUuid": "gone",
            },
            spoken("user", SUMMARY, isCompactSummary=True),
            spoken(*turns[3]),
        ),
        "codex": [
            codex("session_meta", id="s"),
            *(codex("response_item", **codex_message(*turn)) for turn in turns[:3]),
            codex("response_item", type="function_call", call_id="t1", name="book", arguments="{}"),
            codex("response_item", type="function_call_output", call_id="t1", output="Seat 14"),
            codex("compacted", message=SUMMARY, replacement_history=[codex_message(*turns[0])]),
            codex("response_item", **codex_message(*turns[3])),
        ],
        "pi": [
            {"type": "session", "version": 3, "id": "s", "cwd": "/work"},
            *(pi_entry(at, "message", message=message) for at, message in enumerate(messages)),
        ],
        "opencode": [
            {"info": {"id": "s"}, "messages": [opencode(at, *turn) for at, turn in enumerate(turns)]}
        ],
        "gemini-cli": [
            {"sessionId": "s", "projectHash": "p"},
            *(gemini(at, *turn) for at, turn in enumerate(turns)),
        ],
        "open-webui": [{"id": "c", "chat": {"history": {"currentId": "3", "messages": tree}}}],
        "chatgpt": [{"id": "c", "title": "Trip", "mapping": nodes, "current_node": "3"}],
        "claude-ai": [
            {"uuid": "c", "chat_messages": [{"sender": role, "text": text} for role, text in turns]}
        ],
        "sillytavern": [
            {"chat_metadata": {}},
            *({"name": role, "is_user": role == "user", "mes": text} for role, text in turns),
        ],
        "aichat": [{"model": "m", "compressed_messages": messages[:2], "messages": [recap, *messages[2:]]}],
        "llm-logs": [
            {"prompt": turns[at][1], "response": turns[at + 1][1], "conversation_id": "c"} for at in (0, 2)
        ],
        "sharegpt": [{"conversations": [{"from": role, "value": text} for role, text in turns]}],
        "openai": [{"messages": messages}],
    }
