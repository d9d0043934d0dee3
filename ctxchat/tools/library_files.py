"""Which of a folder's files may be sent without the user naming each, and why not the others."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dulwich.config import StackedConfig
from dulwich.ignore import IgnoreFilter, default_user_ignore_filter_path, read_ignore_patterns
from dulwich.repo import Repo

from ctxchat.text import storable

DEPTH_LIMIT = 50

_MADE_BY_TOOLS = {"venv", "node_modules", "__pycache__", "__macosx", "site-packages"}
_SECRET = re.compile(
    r"\.env(rc|[._-].*)?|\.dev\.vars.*|kubeconfig|wp-config\.php"
    r"|.*\.(env|pem|key|p12|pfx|p8|jks|keystore|ppk|kdbx|tfvars|tfstate)(\.(bak|backup|old|orig|json))?"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials)"
    r"|\.?(credentials|secrets?)|(client_secret|service[-_]?account).*\.json|(auth|tokens?)\.json"
    r"|(.*[._-])?(credentials|secrets?|passwords?|api[-_]?keys?)(\.\w+)?\.(json|ya?ml|toml|ini|txt|csv)"
    r"|\.?mcp\.json|\.(ssh|aws|gnupg|kube|docker|azure)|\..*_history"
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----[\s\\n]*[\w+/:, -]{20}")
SECRET = "It looks as if it holds secrets. To send it all the same, attach it."


# Each ignore file with the folder that it covers. A later one outranks an earlier.
IgnoreRules = tuple[tuple[Path, IgnoreFilter], ...]


def holds_private_key(text: str) -> bool:
    return _PRIVATE_KEY.search(text) is not None


def why_withheld(path: Path, folder: Path, *, hidden_too: bool = False) -> str:
    """Why a file found in a project folder must not be sent unasked, or "" if it may be.

    A link is judged by the file that it leads to.
    """
    target, place = Path(os.path.realpath(path)), folder.resolve()
    if not target.is_relative_to(place):
        return "It is outside the folder."
    rules = _rules_around(place)
    for part in target.relative_to(place).parts:
        rules = _rules_inside(place, rules)
        if reason := _reason(place := place / part, rules, hidden_too):
            return reason
    return ""


def walk(path: Path, name: str) -> Iterator[tuple[Path, str, str]]:
    """Each file at or under `path`, in a fixed order, with its name and the reason to skip it, if any."""
    if _SECRET.fullmatch(path.name.lower()):
        yield path, name, SECRET
    elif path.is_dir():
        yield from _folder(path, name, _rules_around(path), 1)
    else:
        yield path, name, ""


def _folder(folder: Path, name: str, rules: IgnoreRules, depth: int) -> Iterator[tuple[Path, str, str]]:
    if depth > DEPTH_LIMIT:
        yield folder, name, f"It is over {DEPTH_LIMIT} folders deep. Add it by its own path."
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(e.name, e.is_symlink(), e.is_dir(follow_symlinks=False)) for e in listing]
    except OSError as error:
        yield folder, name, f"Cannot read it: {error.strerror}. Check its permissions."
        return
    rules = _rules_inside(folder, rules)
    for entry, is_link, is_folder in sorted(entries):
        path, inner = folder / entry, f"{name}/{storable(entry)}"
        if is_link:  # It could lead round in a loop, or to a file that the user never meant to send.
            yield path, inner, "It is a symbolic link."
        elif (reason := _reason(path, rules)) or not is_folder:
            yield path, inner, reason
        else:
            yield from _folder(path, inner, rules, depth + 1)


def _reason(path: Path, rules: IgnoreRules, hidden_too: bool = False) -> str:
    name = path.name.lower()
    if _SECRET.fullmatch(name):
        return SECRET
    if name == ".git" or (name.startswith(".") and not hidden_too):
        return "It is hidden."
    if name in _MADE_BY_TOOLS:
        return "It is made by a tool."
    return "Git ignores it." if _is_ignored(path, rules) else ""


def _is_ignored(path: Path, rules: IgnoreRules) -> bool:
    is_folder = path.is_dir()
    for folder, ignore_file in reversed(rules):
        name = os.fsencode(path.relative_to(folder).as_posix())
        for pattern in reversed(ignore_file.patterns):
            if pattern.matches(name, is_folder):
                return pattern.is_exclude
    return False


def _rules_around(folder: Path) -> IgnoreRules:
    """The rules that a folder inherits. By choosing one that git ignores, the user has overruled them."""
    tops = [each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")]
    place = tops[0] if tops else folder
    rules: IgnoreRules = ()
    for part in folder.relative_to(place).parts:
        rules = _rules_inside(place, rules)
        if _is_ignored(place := place / part, rules):
            rules = ()
    return rules


def _rules_inside(folder: Path, rules: IgnoreRules) -> IgnoreRules:
    files = [folder / ".gitignore"]
    if not rules or os.path.lexists(folder / ".git"):
        config, git_folder = StackedConfig.default(), folder / ".git"
        # The ignore files still count where there is no repository, or one that dulwich cannot open.
        with suppress(Exception), Repo(folder) as repository:
            config, git_folder = repository.get_config_stack(), Path(repository.commondir())
        users = os.path.expanduser(default_user_ignore_filter_path(config))  # noqa: PTH111 (pathlib's raises for ~nobody)
        files = [folder / users, git_folder / "info" / "exclude", *files]
    # dulwich's own reading of these files misses a first line that follows a byte order mark.
    patterns: list[bytes] = []
    for file in files:
        with suppress(OSError):
            data = file.read_bytes() if file.is_file() else b""
            patterns += read_ignore_patterns(io.BytesIO(data.removeprefix(codecs.BOM_UTF8)))
    # Git ignores case where the file system usually does.
    return (*rules, (folder, IgnoreFilter(patterns, ignorecase=sys.platform != "linux")))
