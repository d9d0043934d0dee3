"""Erasing text from a session, wherever it is stored."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from zlib import crc32

from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import SetupChanged
from ctxchat.conversation.message import Message
from ctxchat.json_values import dig
from ctxchat.store import index
from ctxchat.store.log import Log, opening_words
from ctxchat.store.pieces import packed, unpacked
from ctxchat.store.reader import Reader
from ctxchat.store.texts import text_hash
from ctxchat.text import squeezed

MARK = "[redacted]"
_URL = re.compile(r'(?<=")https?://[^"]+')
_LOGIN = re.compile(r"(?<=://)[^/?#]*(?=@)|(?<=\?).+")  # the parts of an address that may hold a key
_JSON_STRING = re.compile(rb'("[^"\\]*+(?:\\.[^"\\]*+)*+")(:?)')


def pattern_of(secret: str) -> re.Pattern[str]:
    """The text in any case and spacing, and as it is spelt inside a tool call's JSON."""
    spellings = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    options = (r"\s+".join(map(re.escape, spelling.split())) for spelling in sorted(spellings, key=len)[::-1])
    return re.compile("|".join(options), re.IGNORECASE)


def holds(session: Reader, secret: str) -> bool:
    found = pattern_of(secret).search
    texts = (body for _, body in session.db.scan("texts", "body", session.base))
    logins = (part for _, setup in session.setups() for part in _LOGIN.findall(setup.model.base_url or ""))
    return any(map(found, chain((session.title, session.draft), texts, logins)))


def redact(log: Log, secret: str, withhold: Sequence[str] = ()) -> int:
    """Replace the text in every branch, summary and request, and say in how many places.

    `withhold` names the files that still have it, which the chat must not read again.
    Call `Database.scrub` afterwards to clear the file of the old rows.
    """
    pattern, db, places = pattern_of(secret), log.db, 0
    log.hold()
    with log.together():
        touched = [(key, old) for key, old in log.every_message() if pattern.search(index.searchable(old))]
        for key, old in touched:
            index.remove(db, key, old)
        addresses = {id for _, id in db.scan("requests", "address", log.base)}
        for key, body in db.scan("texts", "body", log.base):
            text, found = pattern.subn(MARK, body)
            if key - log.base in addresses:
                text = _in_urls(pattern, body)
                found = text != body
            if found:
                db.run("UPDATE texts SET hash = ?, body = ? WHERE key = ?", text_hash(text), text, key)
                places += found
        for key, kind, body in db.scan("pieces", "kind, body", log.base):
            if kind == "body" and (data := _within_strings(pattern, before := unpacked(db, body))) != before:
                db.run("UPDATE pieces SET hash = ?, body = ? WHERE key = ?", crc32(data), packed(data), key)
                places += 1
        places += _in_settings(pattern, log)
        title, stretch = log.title, squeezed(log.title.removesuffix("…"))
        for key, old in touched:
            message = log.item_at(key - log.base).value
            assert isinstance(message, Message)
            index.add(db, key, message)
            # A title is a stretch of a message, and may hold a part of the text that no pattern would find.
            if stretch in squeezed(old.text) and stretch not in squeezed(message.text):
                title = opening_words(message.text)
        places = places or sum(bool(pattern.search(text)) for text in (log.title, log.draft))
        if places:
            _void_compactions(log)
        log.rename(_in_title(pattern, secret, title))
        log.save_draft(pattern.sub(MARK, log.draft))
        log.reload()
        if places or withhold:
            # The prefix has changed, which is a break. That is no use of the chat, so `last` stays.
            updated = db.value("SELECT updated FROM sessions WHERE id = ?", log.id)
            log.append(Cut("redact"))
            if withhold:
                log.append(
                    SetupChanged(replace(log.state.setup, withheld=(*log.state.setup.withheld, *withhold)))
                )
            db.run("UPDATE sessions SET updated = ? WHERE id = ?", updated, log.id)
    return places


def _void_compactions(log: Log) -> None:
    """A service's compaction is signed or encrypted, so it cannot be edited, and may hold the text unseen."""
    for _, kind, data in log.db.scan("events", "kind, data", log.base):
        if kind == "cut" and (id := dig(json.loads(data), "summary", "compaction", "items")):
            log.db.run(
                "UPDATE texts SET hash = ?, body = ? WHERE key = ?", text_hash(MARK), MARK, log.base + id
            )


def _in_urls(pattern: re.Pattern[str], text: str) -> str:
    """Mask the text in the login or query of an address, where format 1 stored those."""
    return _URL.sub(lambda url: _LOGIN.sub(lambda part: pattern.sub("***", part[0]), url[0]), text)


def _in_settings(pattern: re.Pattern[str], log: Log) -> int:
    """A server's address is in the events and saved states themselves, and not among the texts."""
    db, places = log.db, 0
    for key, kind, data in db.scan("events", "kind, data", log.base):
        if kind == "configured" and (erased := _in_urls(pattern, data)) != data:
            db.run("UPDATE events SET data = ? WHERE key = ?", erased, key)
            places += 1
    for key, state in db.scan("checkpoints", "state", log.base) if places else ():
        text = state if isinstance(state, str) else unpacked(db, state).decode()
        db.run(
            "UPDATE checkpoints SET state = ? WHERE key = ?", packed(_in_urls(pattern, text).encode()), key
        )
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
