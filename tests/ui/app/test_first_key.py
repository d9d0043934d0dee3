"""From a first run with no key to a hosted model."""

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail, null

from ctxchat.chat.opening import ChatOptions
from ctxchat.conversation.model import ModelChoice
from ctxchat.providers.catalogue import resolve
from ctxchat.providers.keys import key_source
from ctxchat.settings.config import load_config
from tests.support.app import SMALL, configure, running

KEY = "sk-ant-0123456789abcdefghij"


class InMemory(KeyringBackend):
    priority = 0

    def __init__(self):
        self.held = {}

    def get_password(self, service, username):
        return self.held.get((service, username))

    def set_password(self, service, username, password):
        self.held[service, username] = password


@pytest.fixture(autouse=True)
def hosted(server):
    server.key = KEY
    configure(f'[providers.anthropic]\nbase_url = "{server.url}"\n')
    yield
    keyring.set_keyring(null.Keyring())


async def paste_key(ui, *keys):
    await ui.dialog("needs ANTHROPIC_API_KEY")
    await ui.enter("claude")
    for key in keys:
        await ui.dialog("Paste your key for Anthropic" if key == keys[0] else "Check the key")
        await ui.type(key)
        assert "•••" in ui.text and key not in ui.text
        await ui.press("enter")
    await ui.dialog("anthropic/scripted")
    await ui.press("enter")
    await ui.until(lambda: load_config()["model"] == "anthropic/scripted")


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_pasted_key_is_tried_kept_in_the_keyring_and_sent_only_to_its_address(server, home):
    keyring.set_keyring(ring := InMemory())
    async with running(start=ChatOptions(), size=SMALL) as ui:
        await paste_key(ui, "sk-wrong", f'export ANTHROPIC_API_KEY="{KEY}"\n')
    async with running(start=ChatOptions()) as ui:
        await ui.send("Hello")
        assert ui.messages == ["Hello", "Reply 1."]
    assert ring.held == {("ctxchat", server.url): KEY} and KEY.encode() not in on_disk(home)
    assert key_source(resolve(ModelChoice("anthropic/x", server.url), load_config())) is None
    configure('[providers.anthropic]\nbase_url = "http://127.0.0.1:9"\n')
    assert key_source(resolve(ModelChoice("anthropic/x"), load_config())) is None


@pytest.mark.parametrize("ring", [fail.Keyring, null.Keyring])
async def test_with_no_keyring_the_key_lasts_for_the_run_and_the_shell_line_is_given(home, ring):
    keyring.set_keyring(ring())
    async with running(start=ChatOptions()) as ui:
        await ui.dialog("choose a model")
        await ui.enter(KEY)
        await ui.dialog("That looks like a key")
        await paste_key(ui, KEY)
        await ui.until("export ANTHROPIC_API_KEY=YOUR_KEY")
        await ui.send("Hello")
        assert ui.messages == ["Hello", "Reply 1."]
    assert KEY.encode() not in on_disk(home) and not load_config()["saved_keys"]
