"""Lessons played through a real socket, and on the real small model."""

from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from ctxchat.chat.host import Host
from ctxchat.chat.opening import ChatOptions, open_services
from ctxchat.cli import main
from ctxchat.conversation.model import Usage
from ctxchat.lab.lessons import SHIPPED, shipped
from ctxchat.lab.lessons.conditions import NUMBERS, TEXTS, TRUTHS
from ctxchat.lab.lessons.lesson import COMMANDS, load
from ctxchat.lab.lessons.player import Player, open_classroom
from tests.support.app import configure, start_on
from tests.support.browser import Browser
from tests.support.server import Answer

# How the shipped narration owns up.
DOUBTS = ("did not show", "not tested", "prove nothing", "cannot", "did not help", "still missed", "by hand")
DOUBTS += ("missed it", "no gain", "gained nothing", "does not show", "could not show", "nothing to save")
SENT = {  # whether the watched words reach the model, at each live step
    "sent": [True, False, True],
    "window": [True, False, True],
    "summary": [True, False, True],
    "ignored": [True, True, True],
    "reset": [True, True, False, False],
    **{name: [False, True] for name in ("retrieval", "losses", "delegate", "menu")},
    "yours": [True, False, True],
}
WORKSHOP = Path(__file__).resolve().parents[2] / "docs" / "workshop.md"


@asynccontextmanager
async def playing(path, start):
    services = open_services(start, mcp=False)
    chat = open_classroom(services, start, Host())
    try:
        yield Player(load(path), chat, start), chat
    finally:
        await chat.aclose()
        await services.aclose()


async def play(player, steps=99):
    """Always with the first choice."""
    while player.upcoming and steps:
        card = await player.advance(0)
        assert not card.failed, card.text
        steps -= not card.choices
    return player.cards


def attentive(seen):
    return "Captain Zed." if any("zed" in text.lower() for _, text in seen.messages) else "Friend."


async def test_the_window_loses_the_rule_and_the_register_brings_it_back(server):
    server.respond = attentive
    async with playing(shipped("window"), start_on(server)) as (player, chat):
        cards = await play(player)
        messages = list(chat.session.log.messages())
    assert [b"Zed" in str(seen.json).encode() for seen in server.requests] == [True, False, True]
    assert "“Friend.”" in cards[3].text and "never saw the rule" in cards[3].text
    assert (cards[3].guess.right, cards[3].guess.answer, player.score) == (False, "Something else", (1, 2))
    assert [message.planted for message in messages] == [True] * (len(messages) - 2) + [False] * 2
    assert set(cards[3].facts) == {*TRUTHS, *NUMBERS, *TEXTS}


@pytest.mark.parametrize(
    ("name", "reply", "words"),
    [
        ("window", "Captain Zed.", "the harm did not show"),
        ("window", "Friend.", "we cannot blame the window"),
        ("ignored", "1. One\n2. Two", "the effect did not show"),
        ("ignored", "One, two.", "the cure did not show"),
        ("reset", "Crumbs.", "the effect did not show"),
    ],
)
async def test_an_effect_that_does_not_show_is_not_claimed(server, name, reply, words):
    server.respond = reply
    async with playing(shipped(name), start_on(server)) as (player, _):
        assert any(words in card.text for card in await play(player))


@pytest.mark.parametrize("name", SHIPPED)
async def test_each_lesson_ends_on_a_server_that_reports_nothing(server, name):
    server.respond = Answer("OK.", usage=None)
    async with playing(shipped(name), start_on(server)) as (player, _):
        cards = await play(player)
    assert len(cards) == len(player.lesson.step)
    assert not any("%" in card.text or "(not reported)" in card.text for card in cards)


async def test_a_long_reply_is_quoted_at_the_word_that_decided_it(server):
    server.respond = "Well, there are so many names to choose from that it is hard, but Captain Zed is best."
    async with playing(shipped("window"), start_on(server)) as (player, _):
        assert "but Captain Zed is best.”" in (await play(player, 2))[-1].text


async def test_the_narration_follows_what_the_learner_did(server):
    server.respond = attentive
    async with playing(shipped("window"), start_on(server)) as (player, chat):
        await play(player, 3)
        await chat.submit("/budget 2000")
        assert "did not drop it" in (await play(player, 1))[-1].text


@pytest.mark.parametrize("line", ["Remember: call me Captain Zed.", "/reset", "/drop 1", "/retry"])
async def test_a_learners_own_turn_or_cut_is_set_aside_and_changes_no_narration(server, line):
    server.respond = attentive
    async with playing(shipped("window"), start_on(server)) as (player, _):
        alone = [card.text for card in await play(player)]
    async with playing(shipped("window"), start_on(server)) as (player, chat):
        while player.upcoming:
            await play(player, 1)
            await chat.submit(line)
        assert [card.text for card in player.cards] == alone


async def test_the_closing_exercise_loses_and_restores_the_learners_own_rule(server):
    rule = "Speak like a pirate, {matey}!"
    async with playing(shipped("yours"), start_on(server)) as (player, chat):
        await play(player, 1)
        assert player.preview() == "use an example instead"
        await chat.submit(rule)
        await chat.submit("Is it sunny?")
        assert player.preview() == "go on" and not player.strayed
        cards = await play(player)
    assert [rule in seen.text for seen in server.requests] == [True, True, False, True]
    assert "lost, not ignored" in cards[2].text and "word for word" in cards[3].text
    assert [(each.fate, each.text) for each in cards[2].scene.exhibits] == [("dropped", rule)]


async def test_a_cards_size_is_the_servers_count_or_else_an_estimate_that_says_so(server):
    server.queue(Answer("OK.", usage=Usage(63)), "OK.", "OK.", Answer("OK.", usage=None))
    for figure in ("to 63 tokens", "to ~"):
        async with playing(shipped("sent"), start_on(server)) as (player, _):
            assert figure in (await play(player))[1].text


async def test_the_cache_lesson_prices_a_request_at_its_named_price(server):
    server.queue("Paris.", Answer("Rome.", usage=Usage(200, 160)))
    async with playing(shipped("cache"), start_on(server)) as (player, _):
        assert "would cost $0.07" in (await play(player, 3))[-1].text  # 40 at $1.25, and 160 at $0.125


async def test_a_failed_step_is_tried_again_with_nothing_planted_twice_and_the_guess_kept(server):
    async with playing(shipped("losses"), start_on(server)) as (player, chat):
        await play(player, 1)
        await player.advance()
        server.queue(Answer(status=400))
        assert (await player.advance(1)).failed and player.preview() == "try again"
        card = await player.advance()
        texts = [message.text for message in chat.session.log.messages()]
    assert len(texts) == len(set(texts)) and (card.guess.right, card.facts["cuts"]) == (True, 1)
    assert [each.number for each in player.cards] == [1, 2]


async def test_nothing_is_planted_in_a_chat_that_the_learner_has_gone_to(server):
    async with playing(shipped("window"), start_on(server)) as (player, chat):
        await play(player, 2)
        lesson = chat.session.log.name
        await chat.submit("/new")
        await chat.submit("My own chat.")
        own = chat.session.log.name
        await play(player, 1)
        assert (chat.session.log.name, chat.session.services.store.read(own).length()) == (lesson, 2)


async def test_the_users_prompt_rules_and_project_stay_out_and_a_flag_wins(server):
    configure('system = "CONFIG"\nrules = ["CONFIG"]')
    Path("AGENTS.md").write_text("PROJECT")
    async with playing(shipped("sent"), start_on(server, {"temperature": 0.5})) as (player, _):
        await play(player)
    for seen in server.requests:
        assert seen.json["temperature"] == 0.5
        assert "CONFIG" not in str(seen.json) and "PROJECT" not in str(seen.json)


async def test_a_model_that_refuses_the_temperature_or_thinks_past_the_cap_still_answers(server):
    server.queue(Answer(status=400, error="Unsupported value: 'temperature'"), Answer("", finish="length"))
    async with playing(shipped("sent"), start_on(server)) as (player, _):
        assert (await play(player))[1].facts["reply"] == "OK."
    assert all(not {"temperature", "max_tokens"} & set(seen.json) for seen in server.requests[2:])


async def test_a_classmates_run_on_the_same_server_does_not_hide_the_cache_miss(server):
    for _ in range(2):
        async with playing(shipped("clock"), start_on(server)) as (player, _):
            assert (await play(player))[-2].facts["hit"] < 50


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main(["learn", *arguments])
    return ended.value.code, *capsys.readouterr()


def test_a_copied_lesson_is_played_by_its_path(server, capsys):
    Path("mine.toml").write_text(run(capsys, "1", "--template")[1].replace("Biscuit", "Rex"), "utf-8")
    server.respond = "Rex.\x1b[2J"
    code, out, _ = run(capsys, "mine.toml", "--print", "-m", "openai/x", "--base-url", server.base_url())
    assert code == 0 and "Type /why Rex" in out and "\x1b" not in out
    assert "[○ “Rex” not sent]  [✓ reply passes]" in out and "/ ✓ The whole chat" in out


def test_the_recording_steps_through_predictions_on_a_phone_and_fetches_nothing(server, capsys):
    nasty = "<img src=x.png><script>alert(1)</script>"
    server.respond = lambda seen: attentive(seen) + nasty
    model = ("-m", "openai/x", "--base-url", server.base_url(), "--no-save")
    assert run(capsys, "--html", "all.html", *model)[0] == 0
    with Browser() as browser:

        def shown(selector):
            return " ".join(browser.texts(f"section:not([hidden]) {selector}"))

        browser.open("all.html", width=360, height=700)
        assert "A recording of openai/x" in browser.texts("header p")[0]
        assert len(browser.texts("option")) == len(SHIPPED) + 1
        browser.run("contents.value = 'lesson-2'; contents.onchange()")
        for _ in range(3):
            browser.click("#next")
        assert "Predict first" in shown(".card") and "never saw" not in shown(".card")
        browser.click("section:not([hidden]) .choices button")
        assert "✗ You predicted “Captain Zed”. The answer: Something else" in shown(".guess")
        assert "not sent" in shown(".marks") and nasty in shown(".panes")
        assert "Captain Zed" in shown(".panes > :first-child .dropped")
        assert "Zed" not in shown(".panes > :last-child")
        widths = "steps.map((_, at) => (show(at), document.documentElement.scrollWidth))"
        assert max(browser.run(widths)) <= 360 and "ChatGPT or Claude" in shown("h2")
        assert browser.fetched == [] and browser.problems == []


def test_a_page_that_cannot_be_written_is_refused_before_any_call(server, capsys):
    code, _, error = run(capsys, "--html", "no/such.html", "-m", "openai/x", "--base-url", server.base_url())
    assert code == 2 and "cannot write" in error and not server.requests


def test_with_no_terminal_the_lessons_are_listed_and_none_is_opened(capsys):
    assert [line.split()[1] for line in run(capsys)[1].splitlines()] == list(SHIPPED)
    code, _, error = run(capsys, "sent")
    assert code == 2 and "--print" in error


async def test_the_workshops_example_plays_and_its_reference_is_whole(server):
    page = WORKSHOP.read_text(encoding="utf-8")
    Path("a.toml").write_text(page.split("```toml\ntitle")[1].split("```")[0].join(("title", "")), "utf-8")
    async with playing(Path("a.toml"), start_on(server)) as (player, _):
        assert len(await play(player)) == 2
    assert all(f"| `{name}` | {meaning} |" in page for name, meaning in (TRUTHS | NUMBERS | TEXTS).items())
    assert all(f"`{name}`" in page for name in (*SHIPPED, *(f"/{each}" for each in COMMANDS)))


@pytest.mark.model
@pytest.mark.timeout(900)
async def test_every_lesson_shows_its_effect_and_its_cure_on_the_built_in_model(small_model):
    start = ChatOptions({"model": "builtin/smollm2"})
    async with playing(shipped("sent"), start) as (_, chat):
        played = {name: await play(Player(load(shipped(name)), chat, start)) for name in SHIPPED}
    for name, sent in SENT.items():
        assert [card.facts["sent"] for card in played[name] if card.facts["replies"]][: len(sent)] == sent, (
            name
        )
    warm, _, window, _, pruned = (card.facts["hit"] for card in played["cache"][2:])
    assert window < 50 < min(warm, pruned)
    live = [card for name in ("window", "cache") for card in played[name] if card.scene.record]
    assert all(card.facts["tokens"] <= card.facts["budget"] for card in live)
    assert all(card.scene.record.ending == "complete" for card in played["cache"][1:])
    assert played["menu"][1].facts["toolless"]
    # Another processor can tip a choice between two near-equal words, and with it one of these replies.
    told = [card.text for cards in played.values() for card in cards if card.facts["replies"]]
    doubted = [text for text in told if any(doubt in text for doubt in DOUBTS)]
    assert len(doubted) <= 2, doubted
