"""The web page, in a real browser."""

import pytest

from ctxchat.context.fates import Fates
from ctxchat.context.labels import block_body, percent
from ctxchat.conversation.message import Document, Image
from ctxchat.import_export.export import export
from tests.support import exports
from tests.support.browser import Browser
from tests.support.exports import chatting, eventful_chat, exported, imported, say, write_lines
from tests.support.server import Answer, ScriptedServer

FATES = """Object.fromEntries([...document.querySelectorAll("article:not([hidden])")]
    .map((each) => [parseInt(each.querySelector("b").textContent), each.dataset.fate]))"""
OPEN_ALL = """new Promise((done) => {
    document.querySelectorAll("details").forEach((each) => (each.open = true));
    setTimeout(done, 30);
})"""
HOSTILE = (
    "</script></pre></title><!--<script>alert(1)</script><img src=x.png onerror=alert(2)>\"'><svg"
    " onload=alert(3)><link rel=stylesheet href=x.css>&amp;{title}"
)
MARKDOWN = (
    "![i](x.png) [j](javascript:alert(4)) [k](//example.invalid) [l](https://example.invalid/a)\n\n"
    '```"><script>alert(5)</script>\ncode\n```\n\n| a |\n|--:|\n| 1 |\n\n\u202eup\x1b[2J'
)


@pytest.fixture(scope="module")
def browser():
    with Browser() as browser:
        yield browser


async def test_each_request_shows_what_the_store_holds(store, tmp_path, browser):
    reader = await eventful_chat(store)
    browser.open(exported(reader, "html", tmp_path / "a.html"), "#request-1")
    seen = set()
    for record in reader.requests:
        event, sent = reader.requests.event(record.number), reader.requests.working_set(record.number)

        def removal(number, event=event):
            return item.value if (item := reader.removal(number, event)) else None

        fates, shown = Fates(sent, reader.latest_at(event), removal), browser.run(FATES)
        assert shown == {number: fates.of(int(number)) for number in shown}
        assert {str(block.message) for block in sent.blocks if block.message} <= set(shown)
        seen |= set(shown.values())
        browser.run(OPEN_ALL)
        assert browser.texts(".block pre") == [block_body(block) for block in sent.blocks]
        assert browser.texts(".figures b")[:2] == [f"{record.usage.input_tokens:,}", percent(record.hit_rate)]
        assert browser.texts(".rules bdi:not(summary *)") == [
            rule.text for rule in reader.state_at(event).rules
        ]
        browser.press("ArrowRight")
    assert seen == {"sent", "summarised", "dropped", "later"}
    assert browser.problems == browser.fetched == []


async def test_a_retried_reply_is_shown_only_with_its_own_request(store, tmp_path, browser):
    reader = await eventful_chat(store)
    path = exported(reader, "html", tmp_path / "a.html")
    for scripts in (False, True):
        browser.open(path, scripts=scripts)
        text = browser.run("document.body.innerText")
        assert "A vegetarian place." in text and "Try the oysters" not in text and "took out" in text
    number = next(message.request for _, message in reader.every_message() if "Try the" in message.text)
    browser.open(path, f"#request-{number}")
    text = browser.run("document.body.innerText")
    assert "breaks rule 1" in text and "another branch" in text and "A vegetarian place." not in text


async def test_hostile_text_stays_text_and_nothing_is_fetched(store, tmp_path, browser):
    reply = Answer(f"{MARKDOWN}\n\n{HOSTILE}", thinking=HOSTILE)
    with ScriptedServer(reply) as server:
        server.queue(Answer(calls=[("tool", {"a": HOSTILE})]))
        async with chatting(store, server, system=HOSTILE) as chat:
            files = [Document(HOSTILE, HOSTILE), Image(HOSTILE, "image/png", "AAAA")]
            await chat.submit(f"/pin {HOSTILE}")
            await say(chat, HOSTILE, MARKDOWN, attachments=files)
            server.queue(Answer(status=400, error=HOSTILE))
            await chat.submit("Fail")
            chat.session.log.rename(HOSTILE)
            browser.open(exported(chat.session.log, "html", tmp_path / "a.html"), "#request-1")
    for _ in browser.texts("option"):
        browser.run(OPEN_ALL)
        assert browser.texts(".rules bdi:not(summary *)") == [HOSTILE]
        browser.click("#next")
    assert browser.problems == browser.fetched == []
    assert browser.run("document.title") == browser.texts("h1")[0] == browser.texts(".typed")[0] == HOSTILE
    assert browser.texts(".prose p")[-1] == HOSTILE.replace("&amp;", "&")  # as Markdown reads it
    assert len(browser.texts("script")) == 2 and browser.texts("img:not([src^='data:'])") == []
    assert browser.texts("svg, body link, [onerror], [onload]") == []
    assert set(browser.run("[...document.querySelectorAll('.prose a[href]')].map((a) => a.href)")) == {
        "https://example.invalid/a"
    }
    assert not {"\u202e", "\x1b"} & set(browser.run("document.querySelector('main').textContent"))


def test_an_imported_working_set_is_labelled_as_reconstructed(store, tmp_path, browser):
    _, (reader,) = imported(store, write_lines(tmp_path / "a", exports.small_exports()["claude-code"]))
    browser.open(exported(reader, "html", tmp_path / "a.html"), "#after-compaction-1")
    assert all("reconstructed" in name for name in browser.texts("option"))
    assert "Reconstructed from the Claude Code file" in browser.texts(".note")[0]
    assert browser.texts(".rules small") == ["pinned · not sent word for word"]
    assert any("3 May" in loss for loss in browser.texts(".cut li"))


def test_a_chat_with_nothing_in_it_gives_a_page_that_opens(store, tmp_path, browser):
    log = store.create()
    browser.open(exported(log, "html", tmp_path / "a.html"))
    log.close()
    assert browser.problems == [] and browser.texts("h1") == [f"Chat {log.name}"]


@pytest.mark.parametrize("settings", [{"policy": "full"}, {"policy": "window", "budget": 1000}])
async def test_an_export_grows_in_step_with_its_chat(store, settings):
    sizes = []
    with ScriptedServer(lambda seen: f"About {seen.last}: " + "well, " * 30) as server:
        async with chatting(store, server, **settings) as chat:
            for start in (0, 30, 60):
                await say(chat, *(f"Topic {n}" for n in range(start, start + 30)))
                sizes.append([len("".join(export(chat.session.log, format))) for format in ("html", "json")])
    for first, second, third in zip(*sizes, strict=True):
        assert third - second < 1.1 * (second - first)
