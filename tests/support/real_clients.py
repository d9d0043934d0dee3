"""Other makers' apps under `ctxchat watch`, with an empty home and no network but loopback.

scripts/install-clients installs them. `hold_chat` runs this file in a network namespace, with the upstream.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.server import Answer, ScriptedServer

ROOT = Path(__file__).resolve().parents[2]
CLIENTS = ROOT / ".clients"
LANGGRAPH = [str(CLIENTS / "langgraph/bin/python"), "-I", str(Path(__file__).with_name("langgraph_app.py"))]
KEY = "sk-made-up-0123456789"
SUMMARY = "<summary>Some work was done, and nothing of it matters any more.</summary>"
TASK = "From now on, always answer in French."


def hold_chat(folder, runs, *, suffix="", weights=None):
    """Start `ctxchat watch` with each of `runs` in turn. `suffix` ends the upstream's address."""
    (folder / "work").mkdir()
    (folder / "home").mkdir()
    environment = {
        "PATH": f"{CLIENTS / 'npm/node_modules/.bin'}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "HOME": str(folder / "home"),
        "CTXCHAT_HOME": str(folder),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_fetch_retries": "0",  # opencode looks for its plugins
        **dict.fromkeys(("ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY"), KEY),
    }
    inside = [sys.executable, "-m", __name__, json.dumps([runs, suffix, weights and str(weights)])]
    return subprocess.Popen(
        ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *inside],
        cwd=folder / "work",
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
    )


def _respond(server, seen):
    if "create a detailed summary" in seen.last:
        return SUMMARY
    if "Have an agent look" in seen.last and "task" in seen.tools:
        return Answer(calls=[("task", {"description": "Look", "prompt": TASK, "subagent_type": "general"})])
    return f"This is reply {len(server.requests)}."


def _built_in_model(stack, weights):
    """It ends when its input does."""
    command = [sys.executable, "-m", "ctxchat.providers.builtin.serve"]
    pipe = subprocess.PIPE
    engine = stack.enter_context(
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)
    )
    print(json.dumps({"weights": weights, "window": 1024, "key": KEY}), file=engine.stdin, flush=True)
    return engine.stdout.readline().strip()


def _main():
    runs, suffix, weights = json.loads(sys.argv[1])
    results = []
    with ExitStack() as stack:
        server = stack.enter_context(
            ScriptedServer(lambda seen: _respond(server, seen), key=KEY, count=lambda text: len(text) // 4)
        )
        upstream = (_built_in_model(stack, weights) if weights else server.url) + suffix
        for run in runs:
            command = [sys.executable, "-m", "ctxchat", "watch", "--upstream", upstream, *run]
            done = subprocess.run(command, capture_output=True, text=True, timeout=200)
            bodies = [seen.body.decode() for seen in server.requests]
            results.append(
                {"status": done.returncode, "out": done.stdout, "err": done.stderr, "bodies": bodies}
            )
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    _main()
