"""A terminal chat client that shows exactly what the model was sent."""

from typing import TYPE_CHECKING

from ctxchat.errors import CtxchatError
from ctxchat.version import __version__

if TYPE_CHECKING:
    from ctxchat.chat.api import Chat, Reply, Story

__all__ = ["Chat", "CtxchatError", "Reply", "Story", "__version__"]


def __getattr__(name: str) -> object:
    """The API is imported on first use, so that a command such as `ctxchat sessions` starts without it."""
    if name not in __all__:
        raise AttributeError(f"module 'ctxchat' has no attribute {name!r}")
    from ctxchat.chat import api

    return getattr(api, name)
