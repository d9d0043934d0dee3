"""SillyTavern's chat files: a header line, then a message a line."""

from collections.abc import Iterator

from ctxchat.import_export import fields
from ctxchat.import_export.source import ImportFile
from ctxchat.import_export.spool import Spool
from ctxchat.import_export.steps import Conversation, Recap, Step
from ctxchat.json_values import Json, dig, mapping, string


def recognises(record: Json) -> bool:
    return "chat_metadata" in record or ("mes" in record and ("is_user" in record or "name" in record))


def read(source: ImportFile) -> Iterator[Conversation]:
    messages: Spool[Json] = Spool()
    characters: set[str] = set()
    id = ""
    for line in source:
        if "mes" in line:
            messages.append(line)
            if not fields.flag(line.get("is_user")) and not fields.flag(line.get("is_system")):
                characters.add(fields.word(line.get("name")))
        elif "chat_metadata" in line or "user_name" in line:
            id = fields.name(dig(line, "chat_metadata", "integrity"))
        else:
            source.skip()
    yield Conversation(_steps(messages, is_group=len(characters) > 1), id)


def _steps(messages: Spool[Json], *, is_group: bool) -> Iterator[Step]:
    for message in messages:
        extra, name = mapping(message, "extra"), string(message.get("name"))
        turn = fields.turn("user" if fields.flag(message.get("is_user")) else "assistant", message["mes"])
        turn.time, turn.hidden = (
            fields.moment(message.get("send_date")),
            fields.flag(message.get("is_system")),
        )
        if turn.role == "assistant":
            # A group's replies all have one role, so the character's name goes where the model's is shown.
            turn.model = " · ".join(filter(None, (name if is_group else "", string(extra.get("model")))))
            turn.thinking = string(extra.get("reasoning"))
        yield turn
        if (memory := string(extra.get("memory"))).strip():
            yield Recap(memory)
