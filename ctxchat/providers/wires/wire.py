"""What a wire is, and the choices that a request is made with."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.json_values import Json
from ctxchat.providers.endpoint import Endpoint
from ctxchat.providers.thinking import nearest_effort
from ctxchat.providers.wires.reader import WireReader
from ctxchat.text import storable

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


@dataclass(frozen=True)
class Options:
    think: str = "default"  # one of settings.table.THINKING
    temperature: float | None = None
    reply_tokens: int | None = None  # an explicit cap on the reply
    cache_key: str = ""  # one for each conversation
    compact: bool = False  # ask for the service's own compaction in place of a reply

    def cap(self, profile: ModelProfile, endpoint: Endpoint) -> int | None:
        """The cap to send. A tiny model always has one, since it can ramble to the end of its window."""
        needed = profile.tiny or endpoint.dialect.reserves_reply
        cap = self.reply_tokens or (profile.reply_tokens if needed else None)
        return cap and min(cap, endpoint.max_output or cap)

    def effort(self, endpoint: Endpoint) -> str | None:
        """The level to send, if one is set and the model has any."""
        if self.think == "default" or not endpoint.efforts:
            return None
        return nearest_effort(self.think, endpoint.efforts)


@dataclass(frozen=True)
class Compacting:
    """How a wire asks for the service's own compaction."""

    suffix: str = ""  # of the path
    headers: Mapping[str, str] = field(default_factory=dict)  # also sent whenever a compaction goes back
    encrypted: bool = False


@dataclass(frozen=True)
class Wire:
    path: str
    body: Callable[[ModelProfile, Endpoint, WorkingSet, Options], Json]
    reader: type[WireReader]
    headers: Mapping[str, str] = field(default_factory=dict)
    key_header: str = "Authorization"
    key_prefix: str = "Bearer "
    compacting: Compacting | None = None

    def key_form(self, endpoint: Endpoint) -> tuple[str, str]:
        """The header that takes the key, and what goes before the key in it."""
        return ("Authorization", "Bearer ") if endpoint.dialect.bearer else (self.key_header, self.key_prefix)

    def url(self, base_url: str, suffix: str = "") -> str:
        """The address to post to. A base that already ends in the path, or in its /v1, is forgiven."""
        parts = urlsplit(base_url)
        base = parts.path.rstrip("/").removesuffix(self.path)
        base = base.removesuffix(self.path.rpartition("/")[0])
        return parts._replace(path=base + self.path + suffix, fragment="").geturl()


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
