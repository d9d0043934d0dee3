"""What a release stored opens whole. The files in format-N are as it wrote them: never remake them."""

import json
import lzma
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from ctxchat.chat.opening import ChatOptions
from ctxchat.chat.rule_sets import load_rule_set
from ctxchat.import_export.importing import import_file
from ctxchat.settings.config import load_config
from ctxchat.store.database import FORMAT
from ctxchat.store.sessions import Store
from tests.support.chats import Chats, do, held
from tests.support.server import ScriptedServer


@pytest.fixture(params=sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def expected(request, home):
    shutil.copytree(request.param, home, dirs_exist_ok=True)
    (home / "sessions.db").write_bytes(lzma.decompress((home / "sessions.db.xz").read_bytes()))
    return json.loads((home / "expected.json").read_text("utf-8"))


def contents(reader):
    return {
        "title": reader.title,
        "branch": [message.number for message in reader.messages()],
        "messages": [[each.number, each.role, each.text] for _, each in reader.every_message()],
        "rules": [[rule.id, rule.status, rule.text] for rule in reader.state.rules],
        "notes": [note.text for note in reader.state.notes],
        "cuts": [cut.kind for _, cut in reader.cuts()],
        "requests": [
            [each.purpose, each.usage.input_tokens, sha256(reader.requests.body(each.number)).hexdigest()]
            for each in reader.requests
        ],
    }


async def test_a_released_store_opens_whole_and_goes_on(expected):
    with ScriptedServer() as server:
        chats = Chats(server)
        chat = chats.start(
            ChatOptions(connection={"base_url": server.base_url()}, session=expected["session"])
        )
        try:
            assert (
                contents(chat.session.log) == expected["contents"] and held(chat) == expected["working_set"]
            )
            assert [each.name for each in chat.session.services.store.listing("东京")] == [
                expected["session"]
            ]
            await do(chat, "/undo", "And now?")
        finally:
            await chats.aclose()
    assert "No seafood." in server.requests[0].text


def test_a_released_store_gets_the_new_number_when_it_is_written_and_not_when_it_is_read(expected, home):
    store = Store(home / "sessions.db")
    released = store.db.value("PRAGMA user_version")
    assert contents(store.read(expected["session"])) == expected["contents"]
    assert store.db.value("PRAGMA user_version") == released
    import_file(store, home / "export.json")
    assert store.db.value("PRAGMA user_version") == FORMAT
    assert contents(store.read(expected["session"])) == expected["contents"]
    store.close()


def test_a_released_json_export_imports_whole(expected, home):
    store = Store(None)
    (session,) = import_file(store, home / "export.json").sessions
    assert contents(store.read(session.session)) == expected["contents"]


def test_a_released_config_and_rule_set_are_read(expected):
    config = load_config()
    assert (config["budget"], config["theme"], config["allow_tools"]) == (4000, "paper", ("demo/echo",))
    assert config.profile("review")["policy"] == "prune" and config.keys == {"inspector": "ctrl+b"}
    assert (
        config.providers["office"]["key_env"] == "OFFICE_KEY" and config.prices["office/big"]["output"] == 2
    )
    seafood, short = load_rule_set("trip")
    assert (seafood.text, seafood.guards[0].action) == ("No seafood.", "never")
    assert short.enforced and short.checks[0].kind == "max-words"
