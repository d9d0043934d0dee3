"""A reply as it arrives. The caller owns it, so a failed or cancelled stream keeps what came."""

import json
import re
import secrets
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Any

from ctxchat.conversation.message import Ending, ToolCall
from ctxchat.conversation.model import Usage
from ctxchat.fences import FENCED_BLOCK
from ctxchat.text import storable

_TAGS = {f"<{name}>": f"</{name}>" for name in ("think", "thinking", "thought", "seed:think")}
_TAGS |= {"[THINK]": "[/THINK]", "◁think▷": "◁/think▷"}  # Magistral's and Kimi's
_OPEN, _CLOSE = (f"(?:{'|'.join(map(re.escape, tags))})" for tags in (_TAGS, _TAGS.values()))
_CODE_OR_TAG = re.compile(
    FENCED_BLOCK + rf"|^(?: {{4}}|\t) *(?:{_OPEN}|{_CLOSE})"
    r"|(?<!`)(?P<ticks>`++).{1,300}?(?P=ticks)"
    # A tag is being spoken of within a sentence, after an opening mark, or before what no answer starts with.
    rf"|(?:\A|(?<=[^\s.!?…]) ){_CLOSE} [a-z(|—–]|(?<=[\w:]) {_CLOSE}\Z"
    rf"""|(?:(?<![^\s(])["'“‘*]{{1,3}}|[(\[]){_CLOSE}"""
    rf"""|{_CLOSE}(?:["'”’]?(?:[,;:?)\]]|[.!](?!\S))|["'”’](?!\S)|</(?!think))"""
    rf"|(?P<open>{_OPEN})|(?P<close>{_CLOSE})",
    re.MULTILINE,
)
_LEADING_SPACE = 64  # more white space than this is not a preamble to a tag


@dataclass(frozen=True)
class Delta:
    """What was just added to a reply. An empty one means that its usage has changed."""

    text: str = ""
    thinking: str = ""


@dataclass(frozen=True)
class Waiting:
    """A countdown to the next attempt."""

    seconds: float
    attempt: int  # the one to come; the first retry is 2
    reason: str


News = AsyncGenerator[Delta | Waiting, None]


@dataclass
class OpenCall:
    """A tool call whose pieces are still arriving."""

    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    spare_id: str = field(default_factory=lambda: "call_" + secrets.token_hex(8))


class _Pieces:
    """Text that grows in pieces, which may split a surrogate pair."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._untold: list[str] = []
        self._half = ""
        self.length = 0

    def add(self, piece: str, last: bool = False) -> None:
        piece, self._half = self._half + piece, ""
        if not last and "\ud800" <= piece[-1:] <= "\udbff":
            piece, self._half = piece[:-1], piece[-1]
        if piece := storable(piece):
            self._pieces.append(piece)
            self._untold.append(piece)
            self.length += len(piece)

    def replace(self, text: str) -> None:
        self._pieces, self.length = [text], len(text)

    def news(self) -> str:
        untold, self._untold = self._untold, []
        return "".join(untold)

    def __str__(self) -> str:
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]


class ReplyBuilder:
    def __init__(self) -> None:
        self.usage = Usage()
        self.ending: Ending = "interrupted"  # until the stream has ended well
        self.finish = ""  # the service's own word for the ending
        self.phase = ""
        self.open_calls: list[OpenCall] = []
        # Signed or encrypted reasoning, and between those, {"slot": ...} for each text and call.
        self.items: list[dict[str, Any]] = []
        self.compaction: list[dict[str, Any]] = []  # the items of a compaction by the service
        self._text = _Pieces()
        self._thinking = _Pieces()
        self.size = 0  # characters of text, thinking and arguments
        self._place = "start"  # then "inside" and "after" a leading <think>, and "text"
        self._closing = ""  # the tag that ends the thinking, if the text holds it
        self._held = ""  # may be the start of a tag
        self._before = ""  # the last two characters of the thinking

    @property
    def text(self) -> str:
        """All the text so far. This copies it, so follow a stream by its deltas."""
        return str(self._text)

    @property
    def thinking(self) -> str:
        return str(self._thinking)

    @property
    def opaque(self) -> str:
        """JSON for `Reasoning.opaque`, or "" if the service wants nothing back."""
        if all("slot" in item for item in self.items):
            return ""
        return storable(json.dumps(self.items, ensure_ascii=False, separators=(",", ":")))

    @property
    def answer(self) -> str:
        """What came back: the text, or a compaction's items as JSON."""
        return storable(json.dumps(self.compaction, ensure_ascii=False)) if self.compaction else self.text

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for call in self.open_calls:
            call_id = storable(call.id)
            if not call_id or call_id in calls:
                call_id = call.spare_id
            arguments = storable("".join(call.pieces))
            # No arguments means {}, unless the reply was cut off before they could come.
            if not arguments.strip() and (self.ending == "complete" or call is not self.open_calls[-1]):
                arguments = "{}"
            extra = json.dumps(call.extra, separators=(",", ":")) if call.extra else ""
            calls[call_id] = ToolCall(call_id, storable(call.name) or "unnamed", arguments, extra)
        return tuple(calls.values())

    @property
    def started(self) -> bool:
        """Whether the model has produced anything."""
        return bool(self.size or self.open_calls or self._has_reasoning)

    @property
    def _has_reasoning(self) -> bool:
        return bool(self._thinking.length) or any("slot" not in item for item in self.items)

    def add_thinking(self, piece: str) -> None:
        self.size += len(piece)
        self._thinking.add(piece)

    def add_arguments(self, call: OpenCall, piece: str) -> None:
        self.size += len(piece)
        call.pieces.append(piece)

    def break_thinking(self) -> None:
        """Start a new paragraph of thinking."""
        if self._thinking.length:
            self._thinking.add("\n\n")

    def add_text(self, piece: str) -> None:
        """Add to the answer. A leading <think>…</think> goes to the thinking."""
        self.size += len(piece)
        piece, self._held = self._held + piece, ""
        if self._place == "start" and piece:
            bare = piece.lstrip()
            if self._has_reasoning:  # The server sends it apart, so a tag here is part of the answer.
                self._place = "text"
            elif opening := re.match(_OPEN, bare):
                self._place, self._closing, piece = "inside", _TAGS[opening[0]], bare[opening.end() :]
            elif any(tag.startswith(bare) for tag in _TAGS) and len(piece) <= _LEADING_SPACE:
                piece, self._held = "", piece
            else:
                self._place = "text"
        if self._place == "inside":
            # A model that is asked about these tags writes them as code while it thinks.
            closing = re.compile(rf"(?<![ (]`){re.escape(self._closing)}")
            thought, piece = self._before + piece, ""
            tag = thought.rfind(self._closing[0], len(self._before))
            if closed := closing.search(thought, len(self._before)):
                self._place, thought, piece = "after", thought[: closed.start()], thought[closed.end() :]
            elif tag >= 0 and self._closing.startswith(thought[tag:]):
                thought, self._held = thought[:tag], thought[tag:]
            thought, self._before = thought[len(self._before) :], thought[-2:]
            self._thinking.add(thought if self._thinking.length else thought.lstrip())
        if self._place == "after" and (piece := piece.lstrip("\r\n ")):
            self._place = "text"
        self._text.add(piece)

    def add_slot(self, kind: str, **keys: str) -> None:
        """Note that a "text" or a "call" begins here, so that reasoning can go back in its place."""
        slot = {"slot": kind, "at": self._text.length}
        self.items.append(slot | {key: value for key, value in keys.items() if value})

    def flush(self) -> None:
        """No more will come: stop waiting for the rest of a tag or of a character."""
        self.finish, self.phase = storable(self.finish), storable(self.phase)
        held, self._held = self._held, ""
        inside = self._place == "inside"
        self._thinking.add(held if inside else "", last=True)
        self._text.add("" if inside else held, last=True)
        if not (self._closing or self._has_reasoning):
            self._split_at_closing_tag()

    def _split_at_closing_tag(self) -> None:
        """Some templates put the opening tag in the prompt, so the reply has only the closing one."""
        text = self.text
        for found in _CODE_OR_TAG.finditer(text) if re.search(_CLOSE, text) else ():
            if found["close"]:
                self._closing = found["close"]
                self._thinking.replace(text[: found.start()].strip())
                self._text.replace(text[found.end() :].lstrip("\r\n "))
            if found["open"] or found["close"]:
                return

    def news(self) -> Delta:
        """What has been added since this was last asked."""
        return Delta(self._text.news(), self._thinking.news())
