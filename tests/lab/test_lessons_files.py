"""Lesson files: what is refused, in what words, and that no damage crashes the reader."""

import copy
import random
import tomllib
from contextlib import suppress

import pytest
import tomli_w

from ctxchat.chat.commands.table import CommandTable
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.lab.lessons import SHIPPED, shipped
from ctxchat.lab.lessons.conditions import NUMBERS, TEXTS, TRUTHS, filled, holds
from ctxchat.lab.lessons.lesson import COMMANDS, listing, load, path_of
from tests.support.damage import places

HEAD = 'title = "T"\n[[step]]\nsay = "S"\n'
VALUES = (True, 0, -1, 10**15, 1.5, "", " ", "{", "{x}", "not", "a.b < c", "/", [], [[]], [["a"]], {}, [{}])
BYTES = (b"\n", b'"', b"\\", b"{", b"}", b"[", b"]", b"=", b"#", b"\0", b"\xff", b"[[step]]\n", b" and ")


def written(tmp_path, text):
    (path := tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    return path


def test_every_shipped_lesson_predicts_and_has_a_cure():
    assert {file.stem for file in shipped("sent").parent.glob("*.toml")} == set(SHIPPED)
    for lesson in listing().values():
        assert sum(bool(step.predict) for step in lesson.step) >= 2
        assert any("the cure" in f"{step.start} {step.predict}".lower() for step in lesson.step)
        # What a reply came to is never told without looking.
        assert all(step.case for step in lesson.step if step.predict)


def test_a_lesson_is_found_by_name_number_or_path():
    assert path_of("Window") == path_of("2") == shipped("window")
    assert path_of("fixes") == path_of("7")
    assert str(path_of("mine.toml")) == "mine.toml"
    with pytest.raises(UsageError, match="Did you mean window"):
        path_of("windo")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('title = "T"', "step is missing"),
        (HEAD + 'sned = "x"', "step[1].sned. Did you mean send?"),
        (HEAD + 'plant = "dog"', "in step[1], [turns] has no set 'dog'"),
        (HEAD + 'predict = "Will it?"', "two or more choices"),
        (HEAD + 'case = [{when = "sent", say = "x"}]', "Add watch"),
        (HEAD + 'case = [{when = "kept", say = "x"}]', "Add checks"),
        (HEAD + 'case = [{when = "hit < 50%", say = "x"}]', "is not a condition"),
        (HEAD + 'case = [{when = "pinned or hit", say = "x"}]', "is not a condition"),
        (HEAD + 'case = [{when = "pinned < 2", say = "x"}]', "not a fact that fits"),
        (HEAD + 'case = [{when = "later.hit", say = "x"}]', "no earlier step has the name 'later'"),
        (HEAD.replace('"S"', '"{token}"'), "Did you mean tokens?"),
        (HEAD + 'checks = "max-word 5"', "the checks are wrong"),
        (HEAD + "settings = {budget = 3}", "settings.budget must be a whole number"),
        (HEAD + 'library = "whole"', "no library to give"),
        (HEAD + 'look = "left"', "chat, sent"),
        (HEAD + "send = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_its_remedy(tmp_path, text, words):
    with pytest.raises(CtxchatError) as caught:
        load(written(tmp_path, text))
    assert words in caught.value.message and "mine.toml" in caught.value.message


@pytest.mark.parametrize(
    "line",
    [
        *(f'send = " /{name.upper()} x"' for name in sorted(set(CommandTable().by_name) - set(COMMANDS))),
        *(f'send = "Read{gap}@notes.txt"' for gap in (" ", " (", "读")),
        *(f'settings = {{{key} = "x"}}' for key in ("model", "base_url", "key_env", "rule_sets", "library")),
    ],
)
def test_a_lesson_can_reach_no_server_key_file_or_other_session(tmp_path, line):
    with pytest.raises(CtxchatError, match=r"cannot (run|set)|attach a file"):
        load(written(tmp_path, HEAD + line))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_lesson_saved_on_windows_is_the_same_lesson(tmp_path, encoding):
    text = shipped("losses").read_text(encoding="utf-8")
    (path := tmp_path / "a.toml").write_text(text, encoding=encoding, newline="\r\n")
    assert load(path) == load(shipped("losses"))


def test_what_was_not_reported_is_never_zero_or_false():
    facts = {"hit": None, "kept": None, "read": 1200}
    assert not any(holds(each, facts) for each in ("hit < 50", "not hit < 50", "not kept", "read > hit"))
    assert holds("Read >= 1200 AND not read = 3", facts)
    assert filled("{hit}, {read}, {{read}}", facts) == "(not reported), 1,200, {read}"


def damaged(text, chance):
    if chance.random() < 0.4:
        data, at = text.encode(), chance.randrange(len(text))
        return data[:at] + chance.choice(BYTES) + data[at + chance.choice((0, 1, 20)) :]
    table = tomllib.loads(text)
    (holder, key), (other, other_key) = chance.choices(list(places(table)), k=2)
    if chance.random() < 0.2:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(chance.choice((other[other_key], chance.choice(VALUES))))
    return tomli_w.dumps(table).encode()


def test_no_damage_crashes_the_reader_or_the_narration(tmp_path):
    path, taken = tmp_path / "damaged.toml", 0
    facts = dict.fromkeys(TRUTHS, True) | dict.fromkeys(NUMBERS, 1) | dict.fromkeys(TEXTS, "x")
    for round in range(400):
        chance = random.Random(round)
        path.write_bytes(damaged(shipped(chance.choice(SHIPPED)).read_text(encoding="utf-8"), chance))
        with suppress(CtxchatError):
            for step in load(path).step:
                assert all(filled(case.say, facts) for case in (step, *step.case))
                for when in (*(case.when for case in step.case), *(when for _, when in step.choices)):
                    assert holds(when, facts) in (True, False)
            taken += 1
    assert 40 < taken < 360
