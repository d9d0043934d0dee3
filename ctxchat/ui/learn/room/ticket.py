"""What a guest's process is told, and the limits that it shares with the server."""

from dataclasses import dataclass
from typing import Any

from ctxchat.conversation.model import ModelProfile
from ctxchat.providers.endpoint import Endpoint

TICKET_FILE = "ticket.json"
GUEST_MESSAGE = 4000  # characters
GUEST_REQUEST = 200_000  # bytes
GUEST_REPLY = 2000  # tokens

# The relay's own refusals, by the HTTP status that each goes with.
SPENT, TOO_LARGE, BROKEN = 402, 413, 424
REFUSALS = {
    SPENT: "This room has reached its spending limit, so nothing was sent. Tell the teacher.",
    TOO_LARGE: "This chat is too large for the room. Make it smaller with /reset, or start a /new one.",
    BROKEN: "The room's model did not answer. Try again, or tell the teacher, whose terminal says why.",
}


@dataclass(frozen=True)
class Ticket:
    """It holds no key or address of the teacher's: `endpoint` is the relay, with this seat's own key."""

    profile: ModelProfile
    endpoint: Endpoint
    price: dict[str, Any] | None  # the model's, where config.toml sets it
    settings: dict[str, Any]  # the teacher's flags
    pins: tuple[str, ...]
    lesson: str | None  # the path of the one to open with
