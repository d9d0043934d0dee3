"""kill -9 at 200 seeded points: 40 each in sending, streaming, compacting, tool calls and importing."""

import json
import os
import random
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ctxchat.chat.opening import ChatOptions
from ctxchat.import_export.importing import import_file
from ctxchat.store.sessions import Store
from tests.support.chats import asks_for_summary, do, until, words
from tests.support.exports import said, write_lines
from tests.support.mcp_server import write_mcp_json
from tests.support.server import Answer

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the jobs are forked")
POINTS = 40
ROOT = Path(__file__).resolve().parents[2]
STORY = " ".join(f"w{n:03}" for n in range(100))
PHASES = {  # the lines before the kill can come, and those in which it does
    "sending": (["/pin Marker ZX-41 stays."], ["One. From now on, be brief.", "Two."]),
    "streaming": (["/pin Marker ZX-41 stays."], ["Tell a story."]),
    "compacting": (
        ["/pin Marker ZX-41 stays.", *(words(90, f"turn{n}") for n in range(4))],
        [words(90, "turn4"), "Five.", "Six.", "/compact --extract", "/reset Afresh.", "Seven."],
    ),
    "tools": (["/pin Marker ZX-41 stays."], ["Use the tools."]),
}


def respond(seen):
    if asks_for_summary(seen):
        return "Things were said."
    if "Use the tools." in seen.last:
        return Answer(calls=[("do", {"size": 5000}), ("do", {"size": 9})])
    return Answer(STORY, chunk_size=5, delay=0.03) if "Tell a story." in seen.last else "OK."


def killed(job_for, *, by_time=False):
    """Jobs that were each killed at another point of the whole job's SQL statements, or of its reply."""
    chance = random.Random(9)
    with subprocess.Popen(
        [sys.executable, "-m", "tests.support.crashing"],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as runner:
        print(json.dumps(job_for("whole")), file=runner.stdin, flush=True)
        statements = range(1, int(runner.stdout.readline()) + 1)
        if by_time:
            points = [{"seconds": chance.uniform(0, 2.5)} for _ in range(POINTS)]
        else:
            points = [{"statement": each} for each in chance.sample(statements, POINTS)]
        jobs = [job_for(str(index)) | point for index, point in enumerate(points)]
        assert json.loads(runner.communicate(json.dumps(jobs))[0]) == [-signal.SIGKILL] * POINTS
    return jobs


def opened(job):
    store = Store(Path(job["home"], "sessions.db"))
    assert store.db.value("PRAGMA integrity_check") == "ok"
    return closing(store)


def tool_servers(folder):
    """The running processes, guards included, that were started for a home in this folder."""
    listed = subprocess.run(["ps", "-A", "-ww", "-o", "args="], capture_output=True, text=True, check=True)
    return [line for line in listed.stdout.splitlines() if "rough_server" in line and str(folder) in line]


@pytest.mark.parametrize("phase", PHASES)
async def test_a_killed_chat_has_all_that_was_sent_and_goes_on(chats, server, tmp_path, monkeypatch, phase):
    server.respond = respond

    def job_for(name):
        (home := tmp_path / name).mkdir()
        if phase == "tools":
            arguments = ["-S", str(ROOT / "tests/tools/rough_server.py"), str(home)]
            write_mcp_json(home, rough={"command": sys.executable, "args": arguments})
        before, lines = PHASES[phase]
        return {"home": str(home), "url": f"{server.url}/{name}/v1", "before": before, "lines": lines}

    jobs = killed(job_for, by_time=phase == "streaming")
    await until(lambda: not tool_servers(tmp_path))
    for job in jobs:
        sent = [seen for seen in server.requests if job["url"].endswith(seen.path.partition("/chat")[0])]
        with opened(job) as store:
            reader = store.read("last")
            texts = [message.text for message in reader.messages()]
            assert [reader.requests.body(n + 1) for n in range(len(sent))] == [seen.body for seen in sent]
        for line in job["lines"]:
            assert line in texts or line[0] == "/" or not any(line in seen.text for seen in sent)
        if phase == "streaming":
            arrivals = map(json.loads, Path(job["home"], "arrivals").read_text().splitlines())
            assert texts[-1].startswith("".join(text for age, text in arrivals if age > 1))
            assert texts[-1] and STORY.startswith(texts[-1])

        monkeypatch.setenv("CTXCHAT_HOME", job["home"])
        Path(job["home"], "mcp.json").unlink(missing_ok=True)
        chat = chats.start(ChatOptions(session="last"))
        assert (await do(chat, "Are you there?")).reply == "OK."  # the server refuses an unpaired call
        assert "ZX-41" in server.requests[-1].text
        await chats.close(chat)


def test_a_killed_import_shows_whole_chats_alone_and_can_be_run_again(tmp_path):
    talks = [
        [(("user", "assistant")[n % 2], f"Chat {chat}, line {n}.") for n in range(8)] for chat in range(3)
    ]
    records = [{"messages": [{"role": role, "content": text} for role, text in talk]} for talk in talks]
    file = write_lines(tmp_path / "chats.jsonl", records)

    def job_for(name):
        (home := tmp_path / name).mkdir()
        return {"home": str(home), "file": str(file)}

    for job in killed(job_for):
        with opened(job) as store:
            assert all(said(store.read(each.name)) in talks for each in store.listing())
            import_file(store, file)
            assert sorted(said(store.read(each.name)) for each in store.listing()) == talks
