"""Erasing text from a session, wherever it is stored."""

import json
import re
from zlib import crc32

from ctxchat.conversation.message import Message
from ctxchat.store import index
from ctxchat.store.log import Log
from ctxchat.store.pieces import packed, unpacked
from ctxchat.store.reader import Reader
from ctxchat.store.texts import text_hash

MARK = "[redacted]"
_JSON_STRING = re.compile(rb'("[^"\\]*+(?:\\.[^"\\]*+)*+")(:?)')


def _pattern(secret: str) -> re.Pattern[str]:
    """The text in any case and spacing, and as it is spelt inside a tool call's JSON."""
    spellings = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    options = (r"\s+".join(map(re.escape, spelling.split())) for spelling in sorted(spellings, key=len)[::-1])
    return re.compile("|".join(options), re.IGNORECASE)


def holds(session: Reader, secret: str) -> bool:
    pattern = _pattern(secret)
    return any(pattern.search(body) for _, body in session.db.scan("texts", "body", session.base))


def redact(log: Log, secret: str) -> int:
    """Replace the text in every branch, summary and request, and say in how many places.

    Call `Database.scrub` afterwards to clear the file of the old rows.
    """
    pattern, db, places = _pattern(secret), log.db, 0
    with log.together():
        touched = [(key, old) for key, old in log.every_message() if pattern.search(index.searchable(old))]
        for key, old in touched:
            index.remove(db, key, old)
        addresses = {id for _, id in db.scan("requests", "address", log.base)}
        for key, body in db.scan("texts", "body", log.base):
            text, found = pattern.subn(MARK, body)
            if found and key - log.base not in addresses:
                db.run("UPDATE texts SET hash = ?, body = ? WHERE key = ?", text_hash(text), text, key)
                places += found
        for key, kind, body in db.scan("pieces", "kind, body", log.base):
            if kind == "body" and (data := _within_strings(pattern, before := unpacked(db, body))) != before:
                db.run("UPDATE pieces SET hash = ?, body = ? WHERE key = ?", crc32(data), packed(data), key)
                places += 1
        for key, _ in touched:
            message = log.item_at(key - log.base).value
            assert isinstance(message, Message)
            index.add(db, key, message)
        log.rename(_in_title(pattern, secret, log.title))
        log.save_draft(pattern.sub(MARK, log.draft))
    log.reload()
    return places


def _in_title(pattern: re.Pattern[str], secret: str, title: str) -> str:
    """A title is a message's start, so it may end partway through the text."""
    title, secret = pattern.sub(MARK, title), " ".join(secret.lower().split())
    if title.endswith("…"):
        for length in range(min(len(secret), len(title)), 3, -1):
            if title[:-1].lower().endswith(secret[:length]):
                return f"{title[: -1 - length]}{MARK}…"
    return title


def _within_strings(pattern: re.Pattern[str], data: bytes) -> bytes:
    """Erase inside a JSON fragment's string values, so that it stays the JSON that it was."""

    def erased(found: re.Match[bytes]) -> bytes:
        text, places = pattern.subn(MARK, json.loads(found[1]))
        return json.dumps(text, ensure_ascii=False).encode() if places and not found[2] else found[0]

    return _JSON_STRING.sub(erased, data)
