"""The app's speed, guarded by counting its work."""

from dataclasses import replace

from ctxchat.chat.opening import ChatOptions
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import MessageAdded, SetupChanged
from ctxchat.conversation.message import Message
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.setup import Setup
from ctxchat.settings import paths
from ctxchat.store.database import Database
from ctxchat.store.sessions import Store
from tests.support.app import running, steady


def stored(server, messages):
    store = Store(paths.store_file())
    log = store.create()
    with log.together():
        log.append(SetupChanged(Setup(replace(ModelChoice("openai/scripted"), base_url=server.base_url()))))
        for number in range(1, messages + 1):
            log.append(MessageAdded(Message(number, ("assistant", "user")[number % 2], f"Line {number}.")))
            if number % 50 == 0:
                log.append(Cut("prune", tuple(entry.number for entry in log.state.entries[:-10])))
        log.checkpoint()
    log.close()
    store.close()
    return log.name


async def test_opening_and_sending_read_no_more_rows_from_a_long_chat(server, monkeypatch):
    names, read, rows = [stored(server, size) for size in (100, 5000)], [], Database.rows

    def counted(db, *query):
        found = rows(db, *query)
        read[-1] += len(found)
        return found

    monkeypatch.setattr(Database, "rows", counted)
    for name in names:
        read.append(0)
        async with running(start=ChatOptions(session=name)) as ui:
            await ui.send("And now?")
            await steady(lambda: ui.text)
    assert len(server.requests) == 2 and read[1] < 1.5 * read[0]
