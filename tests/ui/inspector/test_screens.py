"""The rules, cache, loss and policy screens, in the real app."""

from dataclasses import replace

from ctxchat.conversation.rule import Check
from ctxchat.store.requests import Requests
from tests.support.inspecting import TURNS, inspecting, planner


async def test_each_key_of_the_register_changes_the_rule_under_the_cursor():
    async with inspecting(planner, size=(80, 24)) as ui:
        await ui.say("/pin No seafood.", "/pin Answer in at most 20 words.", "One.", "Two.", "/rules")
        first = ui.chat.session.state.rule(1)

        def second():
            return ui.chat.session.state.rule(2)

        await ui.press("down")
        for words in (
            "at most 20 words (from its words)",
            "✗✗  kept 0, broken 2",
            "restated after the question",
        ):
            await ui.sees(words)
        assert "Reminded  1 time in request 2, for ~" in ui.text
        await ui.press("f")
        await ui.until(lambda: second().enforced)
        await ui.press("c", *"max-words", "enter", "9", "enter")
        await ui.until(lambda: second().checks == (Check("max-words", "9"),))
        for key, status in (("d", "revoked"), ("p", "pinned")):
            await ui.press(key)
            await ui.sees(f"State     {status.replace('revoked', 'removed')}")
            assert second().status == status
        assert ui.chat.session.state.rule(1) == first


async def test_a_refused_command_is_explained_on_the_screen_that_covers_the_notices():
    async with inspecting(size=(80, 24)) as ui:
        await ui.say("/pin No seafood.", "/rules")
        await ui.press("c", *"max-words", "enter", "x", "enter")
        await ui.sees("✗ Cannot use this max-words check")


async def test_thousands_of_requests_are_read_only_as_they_come_into_view(monkeypatch):
    async with inspecting() as ui:
        await ui.say("One.")
        log = ui.chat.session.log
        requests = log.requests
        first = requests.record(1)
        parts = requests.working_set(1), requests.body(1), requests.address(1), requests.event(1)
        with log.together():
            for number in range(2, 3001):
                requests.add(replace(first, number=number), *parts)
        read, record = [], Requests.record
        monkeypatch.setattr(Requests, "record", lambda self, n: read.append(n) or record(self, n))
        await ui.say("/cache")
        await ui.sees("Request 3,000")
        await ui.press("pageup", "home")
        await ui.sees("Request 1 ")
        assert len(set(read)) < 200


async def test_a_miss_names_its_block_and_opens_at_the_changed_character():
    prompt = "\n".join(f"Guideline {n} holds." for n in range(300))
    async with inspecting(system=prompt) as ui:
        await ui.say("One.", f"/system {prompt.replace('200 holds', '200 is void')}", "Two.", "/cache")
        await ui.sees(f"system changed at character {prompt.index('200 holds') + 5:,}")
        await ui.press("enter")
        await ui.sees("+ Guideline 200 is void.")
        assert "− Guideline 200 holds." in ui.text and "Guideline 100" not in ui.text


async def test_a_loss_is_restored_the_summary_edited_and_the_cut_undone_by_one_key_each():
    async with inspecting(planner, bare=True) as ui:
        await ui.say(*TURNS, "/compact", "/losses")
        await ui.sees("○ identifier LX-48213          My booking is LX-48213.")
        assert any("A week is being planned." in row for row in ui.rows())
        await ui.click("○ identifier")
        await ui.press("r")
        await ui.sees("✓ identifier")
        assert "LX-48213" in ui.chat.session.state.notes[0].text
        await ui.press("e")
        await ui.sees("Summary 1")
        await ui.press("X", "ctrl+s")
        await ui.sees("Summary, as you wrote it")
        await ui.press("u")
        await ui.sees("cut 2 came after this one")
        await ui.press("right", "u")
        await ui.until(lambda: ui.chat.session.state.head.summaries[0].author == "model")


async def test_the_policy_picker_calls_no_model_and_sets_the_policy():
    async with inspecting(planner, size=(80, 24)) as ui:
        await ui.say(*TURNS, "/policy")
        await ui.until(lambda: any("+ summary" in row and "~$" in row for row in ui.rows()))
        await ui.sees("keeps 10 of 10")
        await ui.press(*"window", "enter")
        await ui.until(lambda: ui.chat.session.setup.policy == "window")
        assert len(ui.server.requests) == len(TURNS)


async def test_no_key_fails_in_an_empty_chat_or_on_a_tiny_screen():
    async with inspecting() as ui:
        for size in ((160, 45), (20, 6)):
            await ui.pilot.resize_terminal(*size)
            ui.inspector.focus()
            await ui.press("left", "right", "enter", "d", "2", "3", "i", "4", "1", "end", "tab", "tab", "p")
            for line in ("/cache", "/rules", "/policy"):
                await ui.say(line)
                await ui.press("down", "end", "d", "escape")
            assert (await ui.main.submit("/losses")).error.code == "not_found"
        assert ui.app.screen is ui.main and not ui.server.requests
