"""The files that go with a message, and what they cost."""

from pathlib import Path

from ctxchat.context import wording
from ctxchat.context.tokens import count, image_tokens
from ctxchat.conversation.message import Document, Image
from ctxchat.text import Tell

Attachment = Document | Image


def load(path: Path, tell: Tell | None = None) -> Attachment:
    from ctxchat.tools import attachments

    return attachments.load(path, tell=tell)


def mentioned(text: str) -> list[Path]:
    """The files that a message names with @."""
    if "@" not in text:
        return []
    from ctxchat.tools.mentions import mentions

    return mentions(text, Path.cwd())


def tokens(attachment: Attachment) -> int:
    return image_tokens(attachment) if isinstance(attachment, Image) else count(wording.document(attachment))
