"""The manual's tables are current, its links lead somewhere, and its examples work."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest

from ctxchat.chat.rule_sets import load_rule_set
from ctxchat.cli import SUBCOMMANDS, subcommand
from ctxchat.cli.chat import chat
from ctxchat.settings.config import load_config
from ctxchat.tools.mcp_config import read_servers
from ctxchat.ui.keys import Keymap
from tests.support.chats import Chats, asks_for_summary, do
from tests.support.server import ScriptedServer

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def examples(language, containing=""):
    found = [
        pytest.param(text, id=f"{page.stem}-{index}")
        for page in PAGES
        for index, (kind, text) in enumerate(FENCED.findall(page.read_text("utf-8")))
        if kind == language and containing in text
    ]
    assert found
    return pytest.mark.parametrize("example", found)


@pytest.fixture
def server(home):
    reply = "Here is a reply, which goes on for long enough to be worth summarising later."
    with ScriptedServer(lambda seen: "Plans." if asks_for_summary(seen) else reply) as scripted:
        (home / "config.toml").write_text(
            'model = "mine/scripted"\nfind_servers = false\n[providers.mine]\nbase_url ='
            f' "{scripted.base_url()}"'
        )
        yield scripted


def test_the_generated_tables_are_current():
    done = subprocess.run([sys.executable, ROOT / "scripts/write_tables.py", "--check"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text("utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                link
            )


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text("utf-8")] == []


@examples("console")
def test_a_shell_example_runs_and_prints_what_it_shows(server, example):
    lines = example.splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script],
        env=os.environ | {"PATH": path},
        input="",
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert [line for line in lines if not line.startswith("$ ") and line not in done.stdout] == []


@examples("ctxchat")
async def test_a_chat_example_plays_without_an_error(server, example):
    chats = Chats(server)
    try:
        assert (await do(chats.open(), *example.splitlines())).output
    finally:
        await chats.aclose()


@examples("python")
def test_a_python_example_runs(server, example):
    Path("test_example.py").write_text(example, "utf-8")
    runner = ["-m", "pytest", "-p", "no:cacheprovider"] if "def test_" in example else []
    done = subprocess.run([sys.executable, *runner, "test_example.py"], capture_output=True, text=True)
    assert done.returncode == 0 and server.requests, done.stdout + done.stderr


@examples("sh", "ctxchat ")
def test_a_command_that_needs_a_model_or_a_terminal_has_flags_that_exist(example):
    for line in example.replace("\\\n", " ").splitlines():
        if not (found := re.match(r"(?:\w+=\S+ )*(?:ctxchat|scripts/run)(?: (.*))?$", line)):
            continue
        words = shlex.split(re.split(r" [|>] ", found[1] or "")[0], comments=True)
        command = subcommand(words.pop(0)) if words and words[0] in SUBCOMMANDS else chat
        if isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        with command.make_context("ctxchat", words) as context:
            assert context.args == []


@examples("toml")
def test_a_toml_example_is_read_as_what_it_says_it_is(home, example):
    data = tomllib.loads(example)
    if example.startswith("# rules/"):
        Path("set.toml").write_text(example, "utf-8")
        assert len(load_rule_set("set.toml")) == len(data["rules"])
    elif example.startswith("# config.toml") or data.keys() <= {"providers", "prices", "profiles", "keys"}:
        (home / "config.toml").write_text(example, "utf-8")
        assert Keymap(load_config().keys).label("send")
    assert data


@examples("json", "mcpServers")
def test_an_mcp_example_has_no_mistake(home, monkeypatch, example):
    for name in re.findall(r"\$\{(\w+)", example):
        monkeypatch.setenv(name, os.environ.get(name, "set"))
    (home / "mcp.json").write_text(example, "utf-8")
    assert [server.problem for server in read_servers()] == ["", ""]
