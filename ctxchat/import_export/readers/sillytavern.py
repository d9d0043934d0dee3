"""SillyTavern's chat files: a header line, then a message a line."""

from collections.abc import Iterator

from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile, Record
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import Conversation, Recap, Step


def recognises(record: Record) -> bool:
    return "chat_metadata" in record or ("mes" in record and ("is_user" in record or "name" in record))


def read(source: ImportFile) -> Iterator[Conversation]:
    messages: Spool[Record] = Spool()
    characters: set[str] = set()
    id = ""
    for line in source:
        if "mes" in line:
            messages.append(line)
            if not fields.flag(line.get("is_user")) and not fields.flag(line.get("is_system")):
                characters.add(fields.word(line.get("name")))
        elif "chat_metadata" in line or "user_name" in line:
            id = fields.name(fields.inner(line, "chat_metadata").get("integrity"))
        else:
            source.skip()
    yield Conversation(_steps(messages, is_group=len(characters) > 1), id)


def _steps(messages: Spool[Record], *, is_group: bool) -> Iterator[Step]:
    for message in messages:
        extra, name = fields.inner(message, "extra"), fields.text(message.get("name"))
        turn = fields.turn("user" if fields.flag(message.get("is_user")) else "assistant", message["mes"])
        turn.time, turn.hidden = (
            fields.moment(message.get("send_date")),
            fields.flag(message.get("is_system")),
        )
        if turn.role == "assistant":
            # A group's replies all have one role, so the character's name goes where the model's is shown.
            turn.model = " · ".join(filter(None, (name if is_group else "", fields.text(extra.get("model")))))
            turn.thinking = fields.text(extra.get("reasoning"))
        yield turn
        if (memory := fields.text(extra.get("memory"))).strip():
            yield Recap(memory)
