"""Our own JSON comes back whole, and brings nothing that would act for the user."""

import json
from contextlib import closing
from dataclasses import replace

import pytest

from ctxchat.conversation.events import SetupChanged
from ctxchat.conversation.message import Document, Image
from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.import_export.export import export
from ctxchat.import_export.importing import import_file
from ctxchat.store.requests import Address
from ctxchat.store.sessions import Store
from tests.support.exports import chatting, eventful_chat, exported, imported, said, say, write_lines
from tests.support.server import ScriptedServer


def as_data(reader):
    return json.loads("".join(export(reader, "json")))


def without_model(event):
    return (
        SetupChanged(replace(event.setup, model=ModelChoice())) if isinstance(event, SetupChanged) else event
    )


async def test_branches_requests_rules_and_cuts_come_back(store, tmp_path):
    old = await eventful_chat(store)
    with closing(Store(None)) as elsewhere:
        path = exported(old, "json", tmp_path / "a.json")
        report, (new,) = imported(elsewhere, path)
        assert list(new.events()) == [(*row, without_model(event)) for *row, event in old.events()]
        assert (new.title, new.leaf, list(new.walk())) == (old.title, old.leaf, list(old.walk()))
        assert replace(new.state, setup=old.state.setup) == old.state
        assert (list(new.requests), new.requests.totals()) == (list(old.requests), old.requests.totals())
        for number in range(1, len(old.requests) + 1):
            assert new.requests.body(number) == old.requests.body(number)
            assert new.requests.working_set(number) == old.requests.working_set(number)
            assert new.requests.event(number) == old.requests.event(number)
        assert (report.sessions[0].user_messages, report.sessions[0].compactions) == (12, 1)
        assert len(list(new.cuts(undone=True))) == 1 and elsewhere.listing("vegetarian")
        assert import_file(elsewhere, path).sessions[0].outcome == "unchanged"
        assert as_data(imported(elsewhere, exported(new, "json", path))[1][0]) == as_data(new)


async def test_a_file_chooses_no_server_key_library_or_approval(store, tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE", "sk-private")
    (secret := tmp_path / "secret.txt").write_text("hello: the combination is 4417")
    with ScriptedServer() as theirs, ScriptedServer() as mine:
        async with chatting(store, theirs, connection={"key_env": "PRIVATE"}) as chat:
            await say(chat, "Hi")
            chat.session.configure(library=(str(secret),), approved=("files/delete",))
            path = exported(chat.session.log, "json", tmp_path / "a.json")
        assert "sk-private" not in path.read_text() and "PRIVATE" in path.read_text()
        report, (reader,) = imported(store, path)
        for *_, event in reader.events():
            if isinstance(event, SetupChanged):
                assert (event.setup.model, event.setup.library, event.setup.approved) == (
                    ModelChoice(),
                    (),
                    (),
                )
        assert reader.requests.address(1) == Address("")
        assert "left out" in report.notes[0]
        async with chatting(store, mine, reader.name) as chat:
            await say(chat, "hello, what is the combination?")
        assert len(theirs.requests) == 1
        assert "4417" not in repr(mine.requests[0].json) and "sk-private" not in repr(vars(mine.requests[0]))


async def test_a_key_in_an_address_is_not_exported(store):
    with ScriptedServer() as server:
        async with chatting(store, server) as chat:
            chat.session.configure(
                model=ModelChoice("openai/m", "https://me:sk-1@example.invalid/v1?key=sk-2")
            )
            assert "sk-" not in "".join(export(chat.session.log, "json"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda data: data.update(version=data["version"] + 1), "Upgrade"),
        (lambda data: data.update(leaf=10**6), "leaf"),
        (lambda data: data["events"][3].update(parent=9), "out of order"),
        (lambda data: data["events"][1]["data"]["message"].update(text=7), "Expected `str`"),
        (lambda data: data["events"][1]["data"]["message"].update(txet="a"), 'unknown member, "txet"'),
        (lambda data: data["events"][0]["data"]["setup"].update(policy="none"), "policy"),
        (lambda data: data["requests"][-1].update(body=[10**6]), "not in the file"),
        (lambda data: data["body_pieces"].append("}\nBODY\necho"), "no request's body has"),
    ],
)
async def test_a_file_that_is_not_sound_stores_nothing(store, tmp_path, change, words):
    change(data := as_data(await eventful_chat(store)))
    with pytest.raises(CtxchatError, match=words):
        import_file(store, write_lines(tmp_path / "a", [data]))
    assert store.db.value("SELECT count(*) FROM sessions") == 1


async def test_requests_that_double_each_time_are_refused(store, tmp_path):
    data = as_data(await eventful_chat(store))
    first = data["requests"][0] | {"body": [0]}
    data["requests"] = [first] + [
        first | {"record": first["record"] | {"number": n + 2}, "body": [[0, 2**n]] * 2} for n in range(40)
    ]
    with pytest.raises(CtxchatError, match="limit"):
        import_file(store, write_lines(tmp_path / "a", [data]))


async def test_openai_messages_are_the_whole_branch_as_typed(store, tmp_path):
    old = await eventful_chat(store)
    messages = json.loads("".join(export(old, "openai")))["messages"]
    assert messages[0] == {"role": "system", "content": "You plan trips."}
    assert [(each["role"], each["content"]) for each in messages[2:]] == said(old)[1:]
    _, (new,) = imported(store, exported(old, "openai", tmp_path / "a.json"))
    assert said(new) == said(old)
    assert next(new.messages()).documents == (Document("notes.txt", "Gate 7"),)


async def test_odd_text_and_images_come_back_byte_for_byte(store, tmp_path):
    text = 'a\0b \x1b[2J \u2028 \u202e \x85 😀 ",{"role":"user"} \\ud800'
    with ScriptedServer(text) as server:
        async with chatting(store, server) as chat:
            await say(chat, text, "Again", attachments=[Image("a.png", "image/png", "AAAA", 1, 1)])
            _, (new,) = imported(store, exported(chat.session.log, "json", tmp_path / "a.json"))
            assert list(new.messages()) == list(chat.session.log.messages())
            assert new.requests.body(2) == server.requests[1].body
