"""A draft, which knows the @ signs that were typed from those that were pasted. Only the typed attach."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ctxchat.conversation.message import Message
from ctxchat.tools.mentions import mentioned_words, mentions, named_files

# A typed @ is held as this Unicode noncharacter, so it keeps its meaning through every edit and undo.
TYPED_AT = "\ufdd0"


def unmarked(text: str) -> str:
    return text.replace(TYPED_AT, "@")


def foreign(text: str) -> str:
    """Text from outside, which must not pass for typing."""
    return text.replace(TYPED_AT, "\ufffd")


@dataclass(frozen=True)
class Draft:
    marked: str = ""  # the text, with TYPED_AT for each @ that was typed

    def __bool__(self) -> bool:
        return bool(self.marked)

    @property
    def text(self) -> str:
        return unmarked(self.marked)

    @property
    def words(self) -> list[str]:
        """The paths that were typed after an @."""
        found = mentioned_words(self.text) if TYPED_AT in self.marked else ()
        return [word for at, word in found if self.marked[at] == TYPED_AT]

    def files(self) -> list[Path]:
        return named_files(self.words, Path.cwd())

    @classmethod
    def typed(cls, text: str) -> Self:
        return cls(foreign(text).replace("@", TYPED_AT))

    @classmethod
    def naming(cls, text: str, words: Collection[str] = ()) -> Self:
        """Text that has been outside the input. Only the mentions of `words` are known to have been typed."""
        characters = list(foreign(text))
        for at, word in mentioned_words(text) if words else ():
            if word in words:
                characters[at] = TYPED_AT
        return cls("".join(characters))

    @classmethod
    def recalled(cls, text: str, message: Message) -> Self:
        """A stored message's mentions attach again only if every one of them did when it was sent."""
        sent = sorted([each.name for each in message.documents] + [each.name for each in message.images])
        if sent and sent == sorted(path.name for path in mentions(text, Path.cwd())):
            return cls.typed(text)
        return cls(foreign(text))

    @classmethod
    def joined(cls, drafts: Iterable[Self]) -> Self:
        return cls("\n".join(each.marked for each in drafts if each))

    def stored(self) -> str:
        """The plain text, where /redact can find it, and then the paths that were typed."""
        return TYPED_AT.join((self.text, *self.words))

    @classmethod
    def from_stored(cls, stored: str) -> Self:
        text, *words = stored.split(TYPED_AT)
        return cls.naming(text, words)
