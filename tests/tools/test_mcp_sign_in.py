"""OAuth from end to end, against a server of the SDK's. The browser is an HTTP client."""

import stat
import sys

import pytest

from ctxchat.settings import paths
from ctxchat.tools import mcp_sign_in
from tests.support.chats import Chats, do, until
from tests.support.mcp_oauth_server import guarded_server
from tests.support.mcp_server import write_mcp_json
from tests.support.server import Answer


class Browser:
    """The program that BROWSER names. Like real ones, it prints what nobody asked for."""

    def __init__(self, folder):
        self.program, self._log = folder / "browser", folder / "visits"
        self._log.touch()
        self.does()

    def does(self, first="pass"):
        self.program.write_text(
            f"#!{sys.executable}\nimport sys, time, urllib.request as web\n"
            f"print('Opening a window'); print(sys.argv[1], file=open({str(self._log)!r}, 'a'), flush=True)\n"
            f"{first}\nweb.build_opener(web.ProxyHandler({{}})).open(sys.argv[1])"
        )
        self.program.chmod(0o700)

    @property
    def visits(self):
        return len(self._log.read_text().splitlines())


@pytest.fixture
def browser(tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", str((browser := Browser(tmp_path)).program))
    return browser


@pytest.fixture
async def authority(home, browser):
    async with guarded_server() as authority:
        write_mcp_json(home, work={"url": authority.url})
        yield authority


@pytest.fixture
async def chats(server, authority):
    yield (chats := Chats(server))
    await chats.aclose()


async def called(chat, server, tool="whoami"):
    chat.session.host.approval = "once"
    server.queue(Answer(calls=[(tool, {})]))
    await do(chat, "Use the tool.")
    return server.requests[-1].last


async def test_one_sign_in_lasts_and_its_tokens_stay_in_their_own_file(
    chats, server, authority, browser, home, capfd
):
    chat = chats.open()
    assert await called(chat, server) == "You hold [hidden]."
    assert "Sign in to MCP server work" in chat.session.host.said
    authority.access.clear()  # The token expires, and ctxchat is started again.
    chat = await chats.restart(chat)
    assert await called(chat, server) == "You hold [hidden]."
    assert (browser.visits, len(authority.issued)) == (1, 4)
    assert "Opening a window" not in capfd.readouterr().out
    await do(chat, f"/export {home / 'chat.json'}")
    await chats.close(chat)
    tokens = [token.encode() for token in authority.issued]
    files = [path for path in home.rglob("*") if path.is_file()]
    (holder,) = [path for path in files if any(token in path.read_bytes() for token in tokens)]
    assert (holder.parent, stat.S_IMODE(holder.stat().st_mode)) == (paths.sign_in_dir(), 0o600)
    assert not any(token in seen.body for seen in server.requests for token in tokens)


async def test_a_declined_sign_in_leaves_the_chat_working_and_can_be_tried_again(chats, authority):
    authority.agrees, chat = False, chats.open()
    assert (await do(chat, "Hello")).reply == "OK."
    assert "Sign in again with /tools reload" in chat.session.host.said
    authority.agrees = True
    assert "work/whoami" in (await do(chat, "/tools reload")).output


async def test_a_person_gets_longer_than_the_server_does(chats, authority, home, browser):
    browser.does("time.sleep(2.5)")
    write_mcp_json(home, work={"url": authority.url, "timeout": 2})
    assert "work/whoami" in (await do(chats.open(), "/tools")).output


async def test_a_sign_in_that_nobody_finishes_ends(chats, authority, home, browser, monkeypatch):
    browser.does("sys.exit()")
    monkeypatch.setattr(mcp_sign_in, "SIGN_IN_SECONDS", 0)
    write_mcp_json(home, work={"url": authority.url, "timeout": 2})
    assert "the sign-in was not finished" in (await do(chats.open(), "/tools")).output


async def test_a_key_of_the_users_own_opens_no_browser(chats, authority, home, browser):
    write_mcp_json(home, work={"url": authority.url, "headers": {"Authorization": "Bearer wrong-key"}})
    assert "HTTP 401" in (await do(chats.open(), "/tools")).output
    assert not browser.visits


async def test_a_damaged_file_of_tokens_is_named(chats):
    paths.sign_in_dir().mkdir()
    (paths.sign_in_dir() / "oauth.sqlite3").write_text("no database")
    assert f"Delete {paths.sign_in_dir()}" in (await do(chats.open(), "/tools")).output


async def test_tools_that_a_server_says_have_changed_are_offered_from_the_next_break(chats, server):
    chat = chats.open()
    await called(chat, server, "grow")
    await until(chat.session.services.hub._links["work"].changed.is_set)
    await do(chat, "And now?")
    assert (
        "grown" not in server.requests[-1].tools and "tools on offer have changed" in chat.session.host.said
    )
    await do(chat, "/reset", "And now?")
    assert "grown" in server.requests[-1].tools
