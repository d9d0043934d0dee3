"""The Sent pane, in the real app, against a server on a real socket."""

import json
import re
import threading

import pytest

from ctxchat.context import tokens
from ctxchat.conversation.events import MessageAdded
from ctxchat.conversation.message import Message
from ctxchat.conversation.model import ModelChoice, Usage
from ctxchat.import_export.importing import import_file
from ctxchat.settings import paths
from ctxchat.store.sessions import Store
from ctxchat.ui.inspector import blocks
from tests.support.app import steady
from tests.support.inspecting import LONG, TURNS, inspecting, planner
from tests.support.server import Answer

AWKWARD = 'Café 東京 👩‍👩‍👧 "quoted" [bold red]x[/] [@click=app.quit]y[/] \x1b[2J \u202eevil \\n'


@pytest.mark.parametrize("wire", ["chat", "responses", "anthropic", "ollama"])
async def test_the_pane_the_store_and_the_wire_hold_the_same_bytes(wire):
    async with inspecting(planner, wire=wire, system="Be brief.") as ui:
        await ui.say(AWKWARD, "/pin No seafood.", *TURNS[1:4], "/compact", "Last one.")
        requests, pane = ui.chat.session.log.requests, ui.inspector.sent
        assert "summary" in {record.purpose for record in requests}
        assert len(requests) == len(ui.server.requests)
        await ui.sees(f"request {len(requests)}")
        pane.turn_to("raw")
        for number, seen in enumerate(ui.server.requests, 1):
            ui.inspector.show(number)
            assert pane.page.text.encode() == requests.body(number) == seen.body
            assert all(block.text in seen.text for block in pane.shown.working_set.blocks)
        await ui.sees(seen.body[:20].decode(), pane)


async def test_markup_escapes_and_bidi_marks_stay_text_in_every_view():
    async with inspecting(AWKWARD, size=(260, 45)) as ui:
        await ui.say("Hello", f"/pin {AWKWARD}", AWKWARD)
        await ui.sees("request 2")
        ui.inspector.focus()
        for keys in (["1"], ["enter"], ["2"], ["3"], ["i"]):
            await ui.press(*keys)
            await ui.sees("[bold red]x[/]", ui.inspector.sent)
            assert not {"\x1b", "\u202e"} & set(ui.text)


async def test_a_huge_block_opens_whole_and_only_rows_in_view_are_drawn(monkeypatch):
    async with inspecting(budget=150_000) as ui:
        await ui.say("\n".join(f"line {n}" for n in range(5000)))
        ui.inspector.sent.turn_to("blocks")
        await ui.click("1 you", ui.inspector)
        await ui.click("1 you", ui.inspector)
        await ui.sees("5,000 lines")
        await ui.press("end")
        await ui.sees("line 4999", ui.inspector)
        await ui.press("escape")
        drawn, row = [], blocks._row
        monkeypatch.setattr(blocks, "_row", lambda each, *rest: drawn.append(each) or row(each, *rest))
        ui.chat.session.append(
            *(MessageAdded(Message(n, "user" if n % 2 else "assistant", "m")) for n in range(3, 603))
        )
        await ui.say("Last.")
        await ui.sees("603 you", ui.inspector.sent)
        assert len(drawn) < 150


async def test_a_cut_reaches_the_gutter_and_the_pane_before_the_next_request():
    async with inspecting(planner, size=(160, 70)) as ui:
        await ui.say(*TURNS, "/compact")
        await ui.sees("≈  3 you", ui.main.panes.transcript)
        await ui.sees("− Messages 2–6: now cut", ui.inspector)
        ui.inspector.sent.turn_to("blocks")
        await ui.sees("− 3 you", ui.inspector)
        await ui.sees("+ summary 2–6", ui.inspector)
        await ui.say("/undo")
        await ui.sees("●  3 you", ui.main.panes.transcript)
        await ui.sees("● 3 you", ui.inspector)


async def test_stepping_reaches_a_summary_and_the_next_request_and_sending_returns():
    async with inspecting(planner) as ui:
        await ui.say(*TURNS, "/compact")
        await ui.sees("‹ request 5 ›")
        ui.inspector.focus()
        await ui.press("right")
        await ui.sees("Request 6 · summary")
        assert "A week is being planned." in ui.within(ui.inspector.sent)
        await ui.press("right")
        await ui.sees("≈ Summary of messages 2–6", ui.inspector.sent)
        await ui.until(lambda: "To be sent" in ui.text)
        await ui.press(*["left"] * 7)
        await ui.sees("Sent in request 1")
        await ui.sees("· 10 model")
        await ui.say("More.")
        await ui.sees("‹ request 7 ›")


async def test_typing_moves_nothing_and_warns_of_the_cut_that_it_would_bring():
    async with inspecting(planner, budget=1000) as ui:
        await ui.say(*TURNS)
        await ui.sees("+ the last reply")
        await steady(lambda: ui.text)
        before = [each.region for each in ui.inspector.children], ui.within(ui.inspector.sent)
        ui.main.composer.paste("castle\n" * 300)  # folded, so that the input keeps its height
        await ui.sees("! A summary is due")
        assert (
            [each.region for each in ui.inspector.children],
            ui.within(ui.inspector.sent),
        ) == before


async def test_the_forecast_stands_until_the_server_reports_and_silence_is_not_zero():
    async with inspecting(planner, system=LONG) as ui:
        await ui.say("One.")
        hold = threading.Event()
        ui.server.queue(Answer("Two.", hold=hold), Answer("Three.", usage=None))
        sending = ui.main.submit("Two.")
        await ui.sees("request 2")
        assert "hit expected" in ui.within(ui.inspector)
        await ui.until(lambda: "should come from the cache" in ui.text)
        hold.set()
        await sending
        seen = ui.server.requests[-1]
        await ui.sees(f" {seen.cached_tokens / seen.prompt_tokens:.0%} hit: ")
        await ui.until(lambda: f"model · {seen.prompt_tokens} / " in ui.text)
        await ui.say("Three.")
        await ui.sees("hit rate not reported")
        await ui.until(lambda: "Sent to the model · ~" in ui.text)


async def test_a_failure_and_a_truncation_are_marked():
    async with inspecting() as ui:
        ui.server.queue(Answer(status=400, error="No such [model]"), Answer("Hi", usage=Usage(512, 0)))
        await ui.main.submit("One.")
        await ui.sees("✗ Failed", ui.inspector)
        assert "[model]" in ui.within(ui.inspector)
        await ui.say(LONG * 40)
        await ui.sees("! truncated", ui.inspector)
        assert "reports reading 512" in ui.within(ui.inspector)


async def test_retrieval_picks_and_what_a_sub_agent_missed_are_shown(tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text(
        "".join(f"# {name}\n\nThe {name} opens early. {LONG}\n\n" for name in ("aquarium", "zoo"))
    )
    async with inspecting() as ui:
        await ui.say(f"/library {notes}", "When does the aquarium open?")
        await ui.sees("near miss", ui.inspector)
        assert re.search(r"picked +0\.\d\d +notes.md#1 +aquarium", ui.within(ui.inspector))
        await ui.say("/delegate Count the trams.")
        number = next(each.number for each in ui.chat.session.log.requests if each.purpose == "delegate")
        ui.inspector.show(number)
        await ui.sees("· sub-agent ·")
        await ui.sees("was not told: 2 messages", ui.inspector)
        await ui.until(lambda: "Next request" not in ui.text)
        await ui.until(lambda: "a context of its own" in ui.text)


async def test_a_block_and_its_message_mark_each_other():
    async with inspecting() as ui:
        await ui.say(*TURNS)
        ui.inspector.sent.turn_to("blocks")
        marked, transcript = [], ui.main.panes.transcript
        transcript.mark, mark = (lambda message: marked.append(message) or mark(message)), transcript.mark
        await ui.click("3 you", ui.inspector)
        await ui.until(lambda: marked == [3])
        ui.main.panes.reveal(4)
        await ui.sees("▸● 5 you", ui.inspector)


async def test_erased_text_leaves_an_open_view():
    async with inspecting() as ui:
        await ui.say("My key is hunter2-abcdef.", "Thanks.")
        await ui.sees("request 2")
        ui.inspector.sent.turn_to("raw")
        assert "hunter2" in ui.inspector.sent.page.text
        ui.chat.session.host.confirm_erasing = lambda question: _yes()
        await ui.say("/redact hunter2-abcdef")
        await ui.until(lambda: "hunter2" not in ui.within(ui.inspector))
        assert "Thanks." in ui.inspector.sent.page.text


async def _yes():
    return True


async def test_a_template_is_shown_where_offered_and_never_asked_of_another_model():
    async with inspecting(wire="ollama") as ui:
        await ui.say("One.")
        rendered = {"_debug_info": {"rendered_template": "<|im_start|>user\nOne.<|im_end|>"}}
        ui.server.queue(Answer(raw=json.dumps(rendered).encode()))
        await ui.sees("request 1")
        await ui.click("Template", ui.inspector)
        await ui.sees("One.<|im_end|>")
        asked = len(ui.server.requests)
        ui.chat.session.configure(model=ModelChoice("openai/other", ui.server.url))
        await ui.press("1", "4")
        await ui.sees("Only openai/scripted can render this")
        assert len(ui.server.requests) == asked


async def test_an_import_is_labelled_as_reconstructed(tmp_path):
    file = tmp_path / "chat.json"
    said = [{"role": "user", "content": "Old question"}, {"role": "assistant", "content": "Old answer"}]
    file.write_text(json.dumps({"messages": said}))
    store = Store(paths.store_file())
    import_file(store, file)
    store.close()
    async with inspecting(session="last") as ui:
        await ui.sees("Messages 1–2", ui.inspector)
        await ui.until(lambda: "Reconstructed · ~" in ui.text)


async def test_the_screen_takes_keys_while_the_token_table_loads():
    tokens.count("load")
    table, tokens._loaded = tokens._loaded, None
    tokens._lock.acquire()
    try:
        async with inspecting(system="A prompt that nothing has counted before, 8d1f.") as ui:
            await ui.press("h", "i")
            await ui.sees("> hi")
            assert "8d1f" not in ui.text and "§ System" not in ui.text
            tokens._loaded = table
            tokens._lock.release()
            await ui.sees("§ System")
    finally:
        tokens._loaded = table
        if tokens._lock.locked():
            tokens._lock.release()


async def test_a_narrow_screen_keeps_tokens_rules_and_hit_rate_on_one_line():
    async with inspecting(size=(80, 24)) as ui:
        await ui.say("/pin No seafood.", "One.", "Two.")
        seen, line = ui.server.requests[-1], ui.main.status_line
        rate = f"{seen.cached_tokens / seen.prompt_tokens:.0%} hit"
        await ui.sees(f"it all · ◆ 1 rule · cache {rate} · {seen.prompt_tokens} / 32,000 tokens", line)
        await ui.press("f2")
        for words in ("request 2", "word for word", "Next request", "◆1 No seafood.", rate):
            await ui.sees(words, ui.inspector)
