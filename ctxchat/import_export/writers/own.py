"""Export as lossless JSON: every event of every branch, and every request byte for byte."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from ctxchat.conversation.events import Event, SetupChanged
from ctxchat.import_export.formats import OWN, OWN_VERSION
from ctxchat.import_export.sharing import difference
from ctxchat.import_export.writers.json_text import array, dumps
from ctxchat.store import codec
from ctxchat.store.reader import Reader
from ctxchat.store.request_parts import RequestParts

_Part = Literal["body", "blocks"]
# Some gateways take their key in the address: before the host, or in the query.
_SECRETS = re.compile(r"(?<=://)[^/]*@|[?#].*", re.DOTALL)


def write(reader: Reader) -> Iterator[str]:
    last = reader.db.last_number("events", reader.base)  # another process may be adding more
    origin = "" if reader.origin == OWN else reader.origin
    head = {
        "format": OWN,
        "version": OWN_VERSION,
        "title": reader.title,
        "origin": origin,
        "leaf": reader.leaf,
    }
    parts = RequestParts(reader)
    indexes: dict[_Part, dict[int, int]] = {"body": {}, "blocks": {}}
    arrays = {
        "events": _events(reader, last),
        "requests": _requests(reader, last, parts, indexes),
        "body_pieces": _bodies(parts, indexes["body"]),
        "blocks": _blocks(parts, indexes["blocks"]),
    }
    yield dumps(head).removesuffix("}")
    for name, rows in arrays.items():
        yield f',\n"{name}": '
        yield from array(rows)
    yield "}\n"


def _events(reader: Reader, last: int) -> Iterator[dict[str, Any]]:
    for id, parent, time, event in reader.events():
        if id <= last:
            data = codec.encode(_without_secrets(event), str)
            yield {"id": id, "parent": parent, "time": time, "kind": codec.KINDS[type(event)], "data": data}


def _without_secrets(event: Event) -> Event:
    if not isinstance(event, SetupChanged) or not event.setup.model.base_url:
        return event
    model = replace(event.setup.model, base_url=_SECRETS.sub("", event.setup.model.base_url))
    return SetupChanged(replace(event.setup, model=model))


def _requests(
    reader: Reader, last: int, parts: RequestParts, indexes: dict[_Part, dict[int, int]]
) -> Iterator[dict[str, Any]]:
    before: dict[tuple[str, _Part], list[int]] = {}
    for record in reader.requests:
        event, address = reader.requests.event(record.number), reader.requests.address(record.number)
        if event > last:
            return
        row: dict[str, Any] = {
            "event": event,
            "record": codec.encode(record, str),
            "url": _SECRETS.sub("", address.url),
            "headers": address.headers,
        }
        for part, index in indexes.items():
            now = [index.setdefault(id, len(index)) for id in parts.ids(record.number, part)]
            row[part] = difference(before.get((record.purpose, part), []), now)
            before[record.purpose, part] = now
        yield row


def _bodies(parts: RequestParts, index: dict[int, int]) -> Iterator[str]:
    for id in index:
        yield parts.body(id).decode()


def _blocks(parts: RequestParts, index: dict[int, int]) -> Iterator[dict[str, Any]]:
    for id in index:
        yield codec.encode(parts.block(id), str)
