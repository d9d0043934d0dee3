"""A message as a list of parts: its text, its folds, its marks and its badges."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ctxchat.context import labels
from ctxchat.conversation.message import Ending, Image, Message
from ctxchat.text import counted, one_line
from ctxchat.ui.transcript.blocks import PlacedPart, Splitter, split
from ctxchat.ui.transcript.gutter import MessageStatus
from ctxchat.ui.transcript.lines import Run, pieces
from ctxchat.ui.transcript.parts import (
    FoldHandle,
    Part,
    Plain,
    Preview,
    Remark,
    Space,
    WithBadges,
    WithBreach,
)

# A user's message over either limit is folded to its first rows.
PASTE_LINES, PASTE_SIZE, PREVIEW_ROWS = 24, 2400, 4
_ENDINGS: dict[Ending, tuple[str, str]] = {
    "length": ("cut off at the length limit", "warning"),
    "refused": ("refused", "warning"),
    "cancelled": ("stopped", "muted"),
    "failed": ("failed", "error"),
    "interrupted": ("interrupted", "warning"),
}


class Fold(NamedTuple):
    name: str
    open: bool
    text: str


class Layout:
    """`chosen` holds the folds that the user has opened or shut. A reply that is arriving is `live`."""

    def __init__(
        self, message: Message, status: MessageStatus, chosen: Mapping[str, bool], live: Splitter | None
    ) -> None:
        self.parts: list[Part] = []
        self.folds: list[Fold] = []
        self._chosen = chosen
        if message.role == "assistant":
            self._reply(message, live)
        elif message.role == "tool":
            self._result(message)
        else:
            self._typed(message.text)
        # Badges speak of the message's own words, so they come before its attachments.
        badged = len(self.parts) - 1
        for index, document in enumerate(message.documents):
            label = (Run(one_line(document.name), ("attachment",)), _size(document.text))
            self._fold(f"document {index}", label, document.text)
        self.parts += [Remark("▣", _describe(image), "attachment") for image in message.images]
        self.parts = self.parts or [Space() if live else Plain("(empty)", ("muted",))]
        if badges := tuple(_badges(message, status, live is not None)):
            self.parts[badged] = WithBadges(self.parts[badged], badges)
        if message.role == "assistant" and message.ending in _ENDINGS and not live:
            self.parts.append(Remark("■", *_ENDINGS[message.ending]))
        for mark in message.marks:
            if not mark.kept:
                glyph, role = ("?", "warning") if mark.judge else ("✗", "error")
                self.parts.append(Remark(glyph, labels.breach(mark), role))

    def _typed(self, text: str) -> None:
        text = text.rstrip("\r\n")
        if len(text) > PASTE_SIZE or text.count("\n") >= PASTE_LINES:
            opened = self._chosen.get("text", False)
            self.folds.append(Fold("text", opened, text))
            self.parts += _plain(text) if opened else [Preview(text[:PASTE_SIZE], PREVIEW_ROWS)]
            label = (Run("show less" if opened else "show all", ("attachment",)), _size(text))
            self.parts.append(FoldHandle("text", opened, label))
        elif text:
            self.parts += _plain(text)

    def _reply(self, message: Message, live: Splitter | None) -> None:
        if message.reasoning and (thought := message.reasoning.text.strip()):
            thinking = live is not None and not message.text and not message.calls
            label = (Run("thinking" if thinking else "thought", ("thought",)), _size(thought))
            self._fold("reasoning", label, thought, ("thought",), thinking)
            if self.folds[-1].open and message.text:
                self.parts.append(Space())
        blocks = live.split(message.text) if live else split(message.text)
        self.parts += [_marked(placed, message) for placed in blocks]
        for index, call in enumerate(message.calls):
            name = Run(one_line(call.name), ("tool",))
            size = _size(call.arguments) if len(call.arguments) > 60 else Run("")
            gist = Run("  " + one_line(call.arguments, 200), ("muted",))
            self._fold(f"call {index}", (name, size), call.arguments, gist=gist)

    def _result(self, message: Message) -> None:
        label = [Run(one_line(message.tool) or "result", ("tool",))]
        if message.ending in _ENDINGS:
            words, role = _ENDINGS[message.ending]
            label.append(Run(f" {words}", (role,)))
        gist = Run("  " + one_line(message.text, 200), ("muted",))
        self._fold("result", (*label, _size(message.text)), message.text.rstrip("\r\n"), gist=gist)

    def _fold(
        self,
        name: str,
        label: tuple[Run, ...],
        text: str,
        roles: tuple[str, ...] = (),
        opened: bool = False,
        gist: Run = Run(""),  # noqa: B008
    ) -> None:
        opened = self._chosen.get(name, opened)
        self.folds.append(Fold(name, opened, text))
        self.parts.append(FoldHandle(name, opened, label if opened else (*label, gist)))
        if opened:
            self.parts += _plain(text, roles, barred=True)


def _plain(text: str, roles: tuple[str, ...] = (), barred: bool = False) -> list[Part]:
    return [Plain(text[start:stop], roles, joint, barred) for start, stop, joint in pieces(text)]


def _marked(placed: PlacedPart, message: Message) -> Part:
    part = placed.part
    for mark in message.marks:
        if mark.span and not mark.kept:
            start, stop = max(mark.span[0], placed.start), min(mark.span[1], placed.stop)
            if words := message.text[start:stop].strip():
                part = WithBreach(part, message.text[placed.start : start], words)
    return part


def _badges(message: Message, status: MessageStatus, live: bool) -> Iterator[Run]:
    if live:
        yield Run("▍", ("cursor",))
    for rule in status.rules:
        yield (
            Run(f"◆{rule.id}", ("pinned",)) if rule.status == "pinned" else Run(f"◇{rule.id}", ("suggested",))
        )
    if message.marks and all(mark.kept for mark in message.marks):
        if not all(mark.judge for mark in message.marks):
            yield Run(labels.kept(message), ("success",))
        for judge in dict.fromkeys(mark.judge for mark in message.marks if mark.judge):
            yield Run(f"✓? says {one_line(judge, 60)}", ("muted",))
    if status.kept:
        yield Run("⚑ kept", ("pinned",))
    if message.planted:
        yield Run("planted", ("label",))
    if status.alternatives[1] > 1:
        yield Run("‹{}/{}›".format(*status.alternatives), ("muted",))


def _size(text: str) -> Run:
    size = _bytes(len(text.encode("utf-8", "replace")))
    lines = text.rstrip("\n").count("\n") + 1
    return Run(f" · {counted(lines, 'line')}, {size}" if lines > 1 else f" · {size}", ("muted",))


def _describe(image: Image) -> str:
    shape = f"{image.width}×{image.height}, " if image.width else ""
    return f"{one_line(image.name) or 'image'} · {shape}{_bytes(len(image.data) * 3 // 4)}"


def _bytes(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.3g} KB" if count < 999_500 else f"{count / 1e6:.1f} MB"
