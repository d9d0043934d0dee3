"""What a folder may give without the user naming each file. Git itself is the judge."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from ctxchat.tools.library import Library
from ctxchat.tools.library_files import SECRET, walk, why_withheld
from tests.support.chats import ctxchat, flags

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "user/xdg"))
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)
    git("init", "-q", ".")


def git(*words):
    return subprocess.run(["git", *words], capture_output=True, text=True, check=True).stdout


def write(files):
    for name, text in files.items():
        path = Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


def taken(folder="."):
    found = walk(Path(folder).resolve(), "")
    return {path.relative_to(Path.cwd()).as_posix() for path, _, reason in found if not reason}


def test_what_is_taken_is_what_git_does_not_ignore():
    chance = random.Random(0)
    folders = ["", "a/", "a/b/", "b/", "b/a/"]
    write({folder + name: "x" for folder in folders for name in ("x.md", "y.log", "é z", "#n")})
    patterns = ["*.log", "x.md", "/x.md", "a", "a/", "/b", "b/*", "a/**", "**/b", "a/b/", "a/*/x.md", "*"]
    patterns += ["*/", "[xy].*", "é*", "\\#n", "#n", "b/**/y.log"]
    places = [".gitignore", "a/.gitignore", "b/a/.gitignore", ".git/info/exclude", "~/xdg/git/ignore"]
    for _ in range(200):
        for place in places:
            lines = [
                chance.choice(["", "", "!"]) + each for each in chance.sample(patterns, chance.randrange(3))
            ]
            write({place: chance.choice(["", "\ufeff"]) + chance.choice(["\n", "\r\n", " \n"]).join(lines)})
        listed = git("ls-files", "-zo", "--exclude-standard").split("\0")
        kept = {name for name in listed if name and ".gitignore" not in name}
        assert taken() == kept, {place: Path(place).expanduser().read_bytes() for place in places}


def test_a_subfolder_has_its_parents_rules_and_the_file_that_the_config_names():
    write({".gitignore": "docs/a\n", "~/.gitconfig": "[core]\nexcludesFile = ~/mine", "~/mine": "b"})
    write({"docs/a": "x", "docs/b": "x", "docs/c": "x", "docs/.dev.vars": "x"})
    assert taken("docs") == {"docs/c"}


def test_an_inner_repository_and_a_worktree_have_their_own_rules():
    git("init", "-q", "inner")
    git("-C", "inner", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "--allow-empty", "-m", "a")
    git("-C", "inner", "worktree", "add", "../tree")
    write({"inner/.git/info/exclude": "a", "inner/a": "x", "tree/a": "x", "tree/b": "x", "a": "x"})
    assert taken() == {"a", "tree/b"}


def test_rules_count_without_a_repository_and_a_named_path_overrules_them():
    write({".gitignore": "out\n", "out/a": "x", "out/b": "x", "out/.gitignore": "b"})
    assert (taken(), taken("out"), taken("out/b")) == (set(), {"out/a"}, {"out/b"})
    shutil.rmtree(".git")
    assert taken() == set()


@pytest.mark.parametrize(
    ("target", "reason"),
    [("docs/a.md", ""), (".env", "secrets"), (".x/a", "hidden"), ("out/a", "ignores"), ("../a", "outside")],
)
def test_a_link_is_judged_by_where_it_leads(target, reason):
    write({".gitignore": "out/", target: "x"})
    Path("AGENTS.md").symlink_to(target)
    found = why_withheld(Path("AGENTS.md"), Path.cwd())
    assert reason in found and bool(found) == bool(reason)
    assert taken() <= {"docs/a.md"}


def test_a_file_that_git_comes_to_ignore_leaves():
    write({"a": "apples", "b": "bananas"})
    library = Library()
    library.add(Path())
    write({".gitignore": "b"})
    library.add(Path())
    assert "apples" in library.whole() and "bananas" not in library.whole()


@pytest.mark.parametrize("mode", ["whole", "retrieve"])
def test_the_user_is_told_what_was_added_and_what_joins_later(server, mode):
    write({".gitignore": "database.yml", "docs/database.yml": "hunter2", "docs/old.md": "Apples."})
    first = ctxchat("play", "-", *flags(server), stdin=f"/library --mode {mode} docs\nApples?")
    assert "  docs/old.md" in first.text and "docs/database.yml: Git ignores it." in first.text
    assert "New in the library" not in first.errors
    write({"docs/new.md": "Bananas."})
    later = ctxchat("play", "-", "-c", stdin=f"/library --mode {mode}\nBananas?")
    assert "new.md" in later.errors and "old.md" not in later.errors
    sent = json.dumps([seen.json for seen in server.requests])
    assert "Bananas." in sent and "hunter2" not in sent


def test_a_file_of_secrets_is_known_by_its_name_though_git_does_not_ignore_it(tmp_path):
    secret = ["secrets.prod.yaml", "prod.secrets.yml", "api_keys.txt", "token.json", "a.tfstate.backup"]
    secret += ["serviceAccountKey.json", "aws-credentials.csv", "kubeconfig"]
    for name in (*secret, "secrets.md", "auth.py", "password-policy.txt", "tokenizer.json"):
        (tmp_path / name).write_text("a")
    assert {path.name for path, _, reason in walk(tmp_path, "p") if reason == SECRET} == set(secret)
