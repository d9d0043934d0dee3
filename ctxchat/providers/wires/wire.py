"""What a wire is, and the choices that a request is made with."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.json_values import Json
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.wires.reader import WireReader
from ctxchat.text import storable

_LEVELS = ("minimal", "low", "medium", "high", "max")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


@dataclass(frozen=True)
class Options:
    think: str = "default"  # one of settings.table.THINKING
    temperature: float | None = None
    reply_tokens: int | None = None  # an explicit cap on the reply
    cache_key: str = ""  # one for each conversation

    def cap(self, profile: ModelProfile) -> int | None:
        """The cap to send. A tiny model always has one, since it can ramble to the end of its window."""
        return self.reply_tokens or (profile.reply_tokens if profile.tiny else None)

    def effort(self, offered: tuple[str, ...]) -> str:
        """The offered level nearest to the one asked for; of two as near, the higher."""
        if self.think == "off":
            return "none"
        wanted = _LEVELS.index("medium" if self.think == "on" else self.think)
        return min(reversed(offered), key=lambda level: abs(_LEVELS.index(level) - wanted))


@dataclass(frozen=True)
class Wire:
    path: str
    body: Callable[[ModelProfile, Endpoint, WorkingSet, Options], Json]
    reader: type[WireReader]
    headers: Mapping[str, str] = field(default_factory=dict)
    key_header: str = "Authorization"
    key_prefix: str = "Bearer "

    def url(self, base_url: str) -> str:
        """The address to post to. A base that already ends in the path, or in its /v1, is forgiven."""
        parts = urlsplit(base_url)
        base = parts.path.rstrip("/").removesuffix(self.path)
        base = base.removesuffix(self.path.rpartition("/")[0])
        return parts._replace(path=base + self.path, fragment="").geturl()


def to_bytes(body: Json) -> bytes:
    """Compact JSON in UTF-8."""
    text = _ENCODER.encode(body)
    try:
        return text.encode()
    except UnicodeEncodeError:
        return storable(text).encode()


def present(**fields: object) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}
