"""What ctxchat writes never costs the user a file."""

from pathlib import Path

import pytest

from ctxchat.errors import CtxchatError
from ctxchat.lab import journal
from ctxchat.settings import paths
from ctxchat.settings.config import load_config, remember
from ctxchat.settings.files import write_file
from ctxchat.settings.table import url
from tests.support.chats import ctxchat, flags


def test_remembered_settings_that_are_a_link_stay_one():
    (mine := Path("mine.toml").absolute()).write_text("budget = 4000")
    paths.config_dir().mkdir(exist_ok=True)
    paths.remembered_file().symlink_to(mine)
    remember(theme="paper")
    assert paths.remembered_file().is_symlink() and "paper" in mine.read_text()
    assert load_config()["budget"] == 4000


def test_a_report_does_not_replace_the_sessions(server):
    ctxchat("-p", "Hello.", *flags(server))
    small = ("--turns", "0", "--trials", "1", "--conditions", "plain", "--yes")
    ran = ctxchat("lab", "drift", *small, "--csv", paths.store_file(), *flags(server))
    assert "holds all your sessions" in ran.errors and "Hello." in ctxchat("sessions").text


@pytest.mark.parametrize("ending", ["", "-wal"])
def test_nothing_replaces_the_store_or_its_log(ending):
    with pytest.raises(CtxchatError, match="all your sessions"):
        write_file(Path(f"{paths.store_file()}{ending}"), ["text"])


def test_forgetting_the_lab_leaves_what_the_user_keeps_in_its_folder():
    journal.folder().mkdir(parents=True)
    for name in ("novel.jsonl", f"{'a' * 24}.jsonl"):
        (journal.folder() / name).write_text("{}")
    ctxchat("lab", "--forget")
    assert [path.name for path in journal.folder().iterdir()] == ["novel.jsonl"]


def test_an_address_loses_only_its_fragment():
    assert url("http://a:b%2F@[::1]:8000/v1#key") == "http://a:b%2F@[::1]:8000/v1"
    assert url("http://127.0.0.1:8000/@cf/v1?to=a@b") == "http://127.0.0.1:8000/@cf/v1?to=a@b"
