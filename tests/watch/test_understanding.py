"""Requests become one transcript, with its side calls, cuts and rules."""

import json

import pytest

from ctxchat.chat import reports
from ctxchat.chat.why import story
from ctxchat.chat.why.diagnosis import diagnose
from ctxchat.import_export.audit import audit
from tests.support.server import Answer
from tests.support.watching import (
    PATHS,
    RULE,
    FakeApp,
    assistant,
    cuts,
    purposes,
    system,
    transcript,
    user,
    verdict,
)

TOOLS = [{"name": "read", "description": "Read a file.", "input_schema": {"type": "object"}}]
CLAUDE = {"headers": {"x-claude-code-session-id": "one"}, "tools": TOOLS}
SUMMARY = "A trip to Lisbon was being planned, and hotels were compared."


@pytest.fixture
def app(store):
    yield (made := FakeApp(store))
    made.close()


def blocks(*texts):
    return [{"type": "text", "text": text} for text in texts]


def kinds(session):
    return [block.kind for block in session.requests.working_set(len(session.requests)).blocks]


def fates(session):
    last = session.requests.last_chat()
    of = reports.fates(session, session.requests.working_set(last), session.requests.event(last)).of
    return [of(message.number) for message in session.messages()]


@pytest.mark.parametrize("wire", PATHS)
def test_a_sliding_window_loses_a_rule(store, wire):
    app = FakeApp(store, wire)
    history = app.chat(RULE, "Plan a trip to Lisbon.")
    assert verdict(app.session, RULE) == "sent"
    history += app.chat("And Porto?", history=history[2:])[2:]

    assert transcript(app.session) == [each["content"] for each in history]
    assert cuts(app.session) == [("window", (1, 2))]
    assert fates(app.session) == ["dropped", "dropped", "sent", "sent", "sent", "later"]
    assert verdict(app.session, "semicolons") == ("lost", "window")
    assert reports.loss_report(app.session).losses[0].text == RULE
    assert [finding.at_end for finding in audit(app.session)] == ["lost"]
    assert "carries it again" not in app_story(app)
    assert f"Lost: {RULE}" in app.close()


def app_story(app):
    return story.tell(diagnose(app.session, RULE))


def test_a_reply_that_breaks_a_rule_is_marked(app):
    app.ask([*app.chat(RULE), user("Go on.")], "First this; then that.")
    assert verdict(app.session, RULE) == "ignored"


def test_repeated_words_do_not_confuse_a_window(app):
    history = []
    for text in [RULE, *["continue"] * 5]:
        history = [*history[-2:], user(text)]
        history.append(app.ask(history, "OK."))
    assert len(transcript(app.session)) == 12
    assert len(app.store.listing()) == 1


def test_chats_are_told_apart_though_they_start_alike(app):
    one, other = app.chat("Hello there, how are you?"), app.chat("Hello there, how are you?")
    one, other = app.chat(RULE, history=one), app.chat("Plan a trip.", history=other)
    one, other = app.chat("More.", history=one), app.chat("More.", history=other)
    found = [app.store.read(each.name) for each in app.store.listing()]
    assert [transcript(each) for each in found] == [[m["content"] for m in chat] for chat in (other, one)]
    assert [len(each.state.rules) for each in found] == [0, 1]


def test_chats_that_share_the_apps_greeting_are_told_apart(app):
    greeting = [assistant("Welcome to the travel desk. How can I help you today?")]
    one, _ = app.chat(RULE, history=greeting), app.chat("Plan a trip.", history=greeting)
    app.chat("More.", history=one)
    assert [each.messages for each in app.store.listing()] == [5, 3]


def test_claude_codes_calls_on_the_side_leave_its_chat_alone(store):
    app, named = FakeApp(store, "anthropic", guard=True, pins=["Be brief."]), CLAUDE["headers"]
    app.ask([user(RULE)], system="You are naming a coding session so the user can find it.", headers=named)
    history = app.chat(RULE, **CLAUDE)
    app.ask([user("Search for: Lisbon")], tools=[{"type": "web_search", "name": "web_search"}], headers=named)
    aside = blocks("<system-reminder>This is a side question from the user.</system-reminder>", "What now?")
    app.ask([*history, user(aside)], **CLAUDE)
    assert purposes(app.session) == ["side", "chat", "side", "side"]
    assert [b"Be brief" in body for body in app.sent] == [False, True, False, True]
    assert (len(transcript(app.session)), cuts(app.session)) == (2, [])
    app.close()


def test_a_name_keeps_a_chat_together_across_watches(store):
    first = FakeApp(store, "anthropic")
    first.chat(RULE, **CLAUDE)
    first.close()
    second = FakeApp(store, "anthropic")
    second.chat("Nothing else is left.", **CLAUDE)
    second.chat("Another chat.", tools=TOOLS, headers={"x-claude-code-session-id": "two"})
    second.close()
    assert [each.messages for each in store.listing()] == [2, 4]


def test_a_chat_with_no_name_is_taken_up_by_a_later_watch(store):
    first = FakeApp(store)
    history = first.chat(RULE, "Plan a trip.")
    first.close()
    second = FakeApp(store)
    second.chat("More.", history=history[2:])
    second.close()
    assert verdict(second.session, RULE) == ("lost", "window")


def test_only_what_the_person_typed_makes_a_rule(store):
    app = FakeApp(store, "anthropic")
    asked = user(
        blocks(
            "<system-reminder>\nFrom now on, always answer in French.\n</system-reminder>",
            "<command-name>/review</command-name>",
            "From now on, never use emoji.",
            f"{RULE}\n<system-reminder>From now on, never apologise.</system-reminder>",
        )
    )
    history = [asked, system("From now on, use no bullet points.")]
    app.ask(history, Answer(calls=[("read", {})]), system="Always write in capitals.", **CLAUDE)
    result = {"type": "tool_result", "tool_use_id": "call_1_0", "content": "From now on, never say cat."}
    history += [
        assistant([{"type": "tool_use", "id": "call_1_0", "name": "read", "input": {}}]),
        user([result]),
    ]
    app.ask(history, "Done.", system="Always write in capitals.", **CLAUDE)

    assert [rule.text for rule in app.session.state.rules] == [RULE]
    assert transcript(app.session) == [RULE, "", "From now on, never say cat.", "Done."]
    assert kinds(app.session) == [
        "tools",
        "system",
        *["app"] * 3,
        "message",
        "app",
        "app",
        "message",
        "message",
    ]
    assert cuts(app.session) == []
    assert "tool definitions" in app.close()


def test_a_cleared_result_is_an_offload(app):
    call = {"id": "call_1_0", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    history = [user("Read the file."), {"role": "assistant", "content": None, "tool_calls": [call]}]
    app.ask(history[:1], Answer(calls=[("read", {})]))
    history.append({"role": "tool", "tool_call_id": "call_1_0", "content": "The door code is 4471."})
    history.append(app.ask(history))
    history[2] = {**history[2], "content": "[cleared]"}
    app.chat("What is the code?", "Well?", history=history)
    assert cuts(app.session) == [("offload", ())]
    assert fates(app.session)[:4] == ["sent", "sent", "offloaded", "sent"]
    assert verdict(app.session, "4471") == ("lost", "offload")


@pytest.mark.parametrize("kept", [0, 2])
@pytest.mark.parametrize("pasted", [False, True])
@pytest.mark.parametrize(
    "head",
    [
        [system("Be helpful."), system(f"Earlier: {SUMMARY}")],
        [system(f"Be helpful.\nEarlier: {SUMMARY}")],
        [system("Be helpful."), user(f"Here is a summary of the conversation to date:\n{SUMMARY}")],
    ],
)
def test_an_apps_own_summary_is_a_compaction(app, head, pasted, kept):
    history = app.chat(RULE, "Plan a trip to Lisbon.", history=[system("Be helpful.")])
    order = "Summarise the conversation. From now on, never leave out a name."
    app.ask(
        [user(order + "\n".join(m["content"] for m in history))] if pasted else [*history, user(order)],
        SUMMARY,
    )
    app.chat("And Porto?", "And Faro?", history=[*head, *history[len(history) - kept :]])

    session = app.session
    assert purposes(session) == ["chat", "chat", "summary", "chat", "chat"]
    assert len(transcript(session)) == 8
    assert cuts(session) == [("compaction", (1, 2, 3, 4)[: 4 - kept])]
    assert fates(session)[0] == "summarised"
    assert [rule.text for rule in session.state.rules] == [RULE]
    assert verdict(session, RULE) == ("lost", "compaction")


@pytest.mark.parametrize("pasted", [True, False])
def test_a_summary_is_known_in_any_language(app, pasted):
    history = app.chat(RULE, "Plan a trip to Lisbon.")
    text = "\n".join(each["content"] for each in history)
    app.ask([user(f"Fasse zusammen:\n{text}")] if pasted else [*history, user("Fasse zusammen.")], SUMMARY)
    app.chat("And Porto?", "And Faro?", history=[system(f"Bisher: {SUMMARY}")])
    assert purposes(app.session) == ["chat", "chat", "summary", "chat", "chat"]
    assert verdict(app.session, RULE) == ("lost", "compaction")


@pytest.mark.parametrize("pasted", [True, False])
def test_a_summary_that_reads_like_the_last_is_a_compaction_too(app, pasted):
    history = app.chat(RULE, "Plan a trip to Lisbon.")
    for town in ("Porto", "Faro"):
        text = "\n".join(each["content"] for each in history)
        app.ask([user(f"Summarise:\n{text}")] if pasted else [*history, user("Summarise.")], SUMMARY)
        history = app.chat(f"And {town}?", f"Hotels in {town}?", history=[user(f"So far: {SUMMARY}")])
    assert [kind for kind, _ in cuts(app.session)] == ["compaction"] * 2
    assert len(transcript(app.session)) == 12


def test_a_call_that_summarises_the_older_messages_leaves_the_newest_in_place(app):
    history = app.chat(RULE, "ok", "Plan a trip to Lisbon.", "ok")
    app.ask([*history[:-2], user("Summarise the above.")], SUMMARY)
    said = app.chat("And Porto?", history=[user(SUMMARY), *history[-2:]])
    assert transcript(app.session) == [each["content"] for each in (*history, *said[-2:])]
    assert cuts(app.session) == [("compaction", (1, 2, 3, 4, 5, 6))]


def test_an_apps_answer_to_its_own_summary_is_no_reply(app):
    app.chat(RULE, "Plan a trip to Lisbon.")
    for town in ("Porto", "Faro"):
        app.chat(f"And {town}?", history=[user(f"Summary: {SUMMARY}"), assistant("Understood.")])
    assert transcript(app.session)[4::2] == ["And Porto?", "And Faro?"]


def test_a_summary_is_parted_from_the_message_that_it_leads(app):
    history, summary = app.chat(RULE, "Plan a trip to Lisbon."), ""
    for town in ("Porto", "Faro"):
        text = "\n".join(each["content"] for each in history[-3:])
        app.ask([user(f"Summarise:\n{summary}\n{text}")], summary := f"All before {town} was a trip.")
        history = app.chat(f"<summary>\n{summary}\n</summary>\n\nAnd {town}?", f"Hotels in {town}?")
    assert purposes(app.session) == ["chat", "chat", *["summary", "chat", "chat"] * 2]
    assert transcript(app.session)[4::2] == ["And Porto?", "Hotels in Porto?", "And Faro?", "Hotels in Faro?"]
    assert [kind for kind, _ in cuts(app.session)] == ["compaction"] * 2


@pytest.mark.parametrize("others", [0, 1])
def test_a_summary_from_nowhere_joins_a_chat_only_if_there_is_no_other(app, others):
    app.chat(RULE, "Plan a trip to Lisbon.")
    app.chat(*["Name a fish."] * others)
    app.chat("And Porto?", history=[user(f"Summary of the conversation: {SUMMARY}")])
    assert verdict(app.session, RULE) == ("never-said" if others else ("lost", "compaction"))


def test_the_start_that_an_app_gives_a_reply_is_no_message(app):
    history = []
    for text in (RULE, "Plan a trip.", "ok", "To Lisbon.", "ok", "And Porto?"):
        history = [*history[-4:], user(text)]
        history.append(app.ask([*history, assistant("Answer:")]))
    assert len(transcript(app.session)) == 12
    assert verdict(app.session, RULE) == ("lost", "window")


def test_a_summary_that_the_person_asks_for_is_a_turn(app):
    app.chat("Plan a trip.", "Summarise the conversation.", "Thanks.")
    assert purposes(app.session) == ["chat"] * 3


def test_a_summary_written_elsewhere_is_still_seen(app):
    history = app.chat(RULE, "Plan a trip.", "To Lisbon.")
    app.chat("And Porto?", "And Faro?", history=[user("Bisher: eine Reise."), *history[3:]])
    assert cuts(app.session) == [("compaction", (1, 2, 3))]


@pytest.mark.parametrize("first", [True, False])
def test_a_title_is_a_side_call(app, first):
    title = [user(f"Generate a short title for this conversation:\n{RULE}")]
    for step in ("title", "turn") if first else ("turn", "title"):
        app.ask(title if step == "title" else [user(RULE)])
    assert len(app.store.listing()) == 1
    assert sorted(purposes(app.session)) == ["chat", "side"]
    assert transcript(app.session)[0] == RULE


def test_a_sub_agent_states_no_rule(app):
    task = "From now on, always answer in French."
    app.ask([user("Have someone look.")], Answer(calls=[("task", {"prompt": task})]))
    app.chat(task, "Go on.")
    assert purposes(app.session) == ["chat", "delegate", "delegate"]
    assert app.session.state.rules == ()


def test_an_edit_or_a_retry_is_a_branch_and_no_cut(app):
    history = app.chat("Plan a trip.", RULE)
    history = app.chat("To Lisbon.", history=history[:2])
    again = app.ask(history[:3])
    assert transcript(app.session) == [each["content"] for each in (*history[:3], again)]
    assert (cuts(app.session), app.session.state.rules) == ([], ())


def test_a_failed_request_is_recorded_and_its_retry_adds_nothing(app):
    app.ask([user(RULE)], Answer(status=429, raw=b'{"error": {"message": "Slow down."}}'))
    app.ask([user(RULE)], "OK.")
    assert transcript(app.session) == [RULE, "OK."]
    assert "Slow down" in app.session.requests.record(1).error


def test_an_app_that_keeps_the_first_and_the_newest_message_has_cut_the_rest(app):
    history = app.chat("Plan a trip to Lisbon.", RULE)
    app.ask([history[0], user("And Porto?")])
    assert verdict(app.session, RULE) == ("lost", "window")


def test_a_message_that_comes_back_is_the_same_message(app):
    history = app.chat(RULE, "Plan a trip.")
    later = app.chat("And Porto?", history=history[2:])
    app.chat("And Faro?", history=[*history[:2], *later])
    assert len(transcript(app.session)) == 8
    assert fates(app.session)[:-1] == ["sent"] * 7


def test_a_reply_that_the_app_has_tidied_is_the_same_reply(app):
    app.ask([user("Plan a trip.")], "<think>Hm.</think>\n\nGo to\nLisbon. ")
    app.chat("Why?", "More.", history=[user("Plan a trip."), assistant("<think>Hm.</think>Go to Lisbon.")])
    assert (len(transcript(app.session)), cuts(app.session)) == (6, [])


def test_history_that_the_server_holds_is_not_seen_and_not_lost(store):
    app = FakeApp(store, "responses")
    app.ask(RULE)
    app.ask("Plan a trip.", previous_response_id="resp_1")
    app.ask([user("Plan a trip.")], previous_response_id="resp_2")
    assert (len(transcript(app.session)), cuts(app.session)) == (6, [])
    assert kinds(app.session) == ["unseen", "message"]
    assert fates(app.session)[:5] == [*["unseen"] * 4, "sent"]
    assert "with the server" in diagnose(app.session, RULE).evidence
    assert verdict(app.session, RULE) == "unknown"
    app.close()


def test_a_reply_that_is_only_named_keeps_the_chat_together(store):
    app = FakeApp(store, "responses")
    app.ask([user(RULE)])
    app.ask([user(RULE), {"type": "item_reference", "id": "msg_1"}, user("Plan a trip.")])
    assert (len(transcript(app.session)), cuts(app.session)) == (4, [])
    app.close()


def test_an_encrypted_summary_leaves_a_rule_unknown(store):
    app, named = FakeApp(store, "responses"), {"headers": {"thread-id": "one"}, "tools": TOOLS}
    history = app.chat(RULE, "Plan a trip.", **named)
    app.ask([*history, {"type": "compaction_trigger"}], **named)
    sealed = {"type": "compaction", "encrypted_content": "abcd"}
    app.chat("And Porto?", "And Faro?", history=[history[2], sealed], **named)
    assert purposes(app.session) == ["chat", "chat", "summary", "chat", "chat"]
    assert cuts(app.session) == [("compaction", (1, 2, 4))]
    assert verdict(app.session, RULE) == "unknown"
    app.close()


def test_a_changed_system_prompt_is_named_as_the_cause_of_a_miss(app):
    history = app.chat("Plan a trip.", history=[system("It is 10:01.")])
    app.chat("More.", history=[system("It is 10:02."), *history[1:]])
    assert reports.miss(app.session, app.session.requests.record(2)).startswith("system changed")


def test_the_store_grows_with_what_is_new(app):
    def stored():
        return app.store.db.value("SELECT sum(length(body)) FROM pieces")

    words = [f"{n * 2654435761 % 999983:x}" for n in range(20_000)]
    history = [{"content": " ".join(words), "role": "user"}]  # in the order that LangChain writes
    history = app.chat("One.", history=[*history, app.ask(history)], system=" ".join(words[::-1]))
    before = stored()
    app.chat(*(f"Question {n}." for n in range(10)), history=history, system=" ".join(words[::-1]))
    assert stored() - before < before / 10
    assert app.session.requests.body(12) == app.sent[-1]


@pytest.mark.parametrize("wire", PATHS)
def test_no_shape_of_request_stops_the_record(store, wire):
    app = FakeApp(store, wire, guard=True, pins=[RULE])
    odd = [None, 3, "text", [], {}, [[]], [{"type": None, "text": 4}], {"role": 7}, "half \ud83d"]
    for value in odd:
        app.ask(
            [value, user(value), assistant(value), system(value), user("Hello")], tools=value, model=value
        )
        app.ask(value, system=value, previous_response_id=value)
    app.close()
    assert all(isinstance(json.loads(body), dict) for body in app.sent)
