"""Text in an old code page reaches the model whole by every way in, and the guess is named."""

import json
import subprocess
from pathlib import Path

import pytest

from ctxchat.text import decode
from tests.support.chats import command, ctxchat, flags
from tests.tools.test_attachments import JAPANESE, RUSSIAN

OLD = pytest.mark.parametrize(("encoding", "text"), [("CP932", JAPANESE), ("Windows-1251", RUSSIAN)])


@OLD
@pytest.mark.parametrize("way", ["-f", "@", "/attach", "/library", "pipe", "play", "AGENTS.md"])
def test_text_is_read_alike_by_every_way_in(server, way, encoding, text):
    data = text.encode(encoding)
    Path("AGENTS.md" if way == "AGENTS.md" else "old.txt").write_bytes(data)
    Path("script").write_text(f"{way} old.txt\nRead it.")
    words = {
        "-f": ["-p", "Read it.", "-f", "old.txt"],
        "@": ["-p", "Read @old.txt"],
        "/attach": ["play", "script"],
        "/library": ["play", "script"],
        "play": ["play", "old.txt"],
    }.get(way, ["-p", "Read it."])
    done = subprocess.run(
        command(*words, *flags(server)), input=data if way == "pipe" else b"", capture_output=True
    )
    assert text in server.requests[-1].body.decode()
    assert f"was read as {encoding}".encode() in done.stdout + done.stderr


@OLD
def test_an_import_may_show_its_encoding_late(encoding, text):
    said = [("user", "plain " * 400_000), ("assistant", text)]
    messages = [{"role": role, "content": content} for role, content in said]
    Path("chat.json").write_bytes(json.dumps(messages, ensure_ascii=False).encode(encoding))
    assert f"was read as {encoding}" in ctxchat("import", "chat.json").errors
    assert text in ctxchat("export", "last", "--format", "md").text


GERMAN = "Die Größe der Übung ist für schöne Mädchen natürlich wichtig. Wir müssen später darüber sprechen."


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("iso2022_jp", JAPANESE),
        ("iso8859_5", RUSSIAN),
        ("mac_cyrillic", RUSSIAN),
        ("iso8859_6", "من فضلك أجب دائما باللغة العربية ولا تستخدم الكلمات الصعبة في هذه المحادثة."),
        ("cp850", GERMAN),
        ("mac_roman", GERMAN),
    ],
)
def test_rarer_encodings_are_known(encoding, text):
    told = []
    assert decode(text.encode(encoding), "old.txt", told.append) == text and told
