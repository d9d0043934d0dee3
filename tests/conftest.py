"""Every test has a home and a working folder of its own, and no keys. It may ask for a server or a store."""

import os
import signal
from contextlib import closing
from pathlib import Path

import pytest

from ctxchat.settings import paths
from ctxchat.store.sessions import Store
from tests.support.server import ScriptedServer

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "data"
OUTSIDE = ("_API_KEY", "_BASE_URL", "OLLAMA_HOST", "NO_COLOR", "VISUAL", "EDITOR")
CLOUDS = ("AWS_", "AZURE_", "GOOGLE_")

# A shell's background job ignores Ctrl+C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.endswith(OUTSIDE) or name.startswith(CLOUDS):
            monkeypatch.delenv(name)
    home, work = tmp_path / "home", tmp_path / "work"
    home.mkdir()
    work.mkdir()
    monkeypatch.setenv("CTXCHAT_HOME", str(home))
    monkeypatch.chdir(work)
    return home


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def store(home):
    with closing(Store(paths.store_file())) as opened:
        yield opened


@pytest.fixture(scope="session")
def samples():
    """The folder of outside samples, which is not part of the project."""
    if not SAMPLES.is_dir():
        pytest.skip("the outside samples are not at ../shared/data")
    return SAMPLES
