"""Seeded damage to a file of each format: it is imported whole and usable, or refused in words."""

import copy
import json
import os
import random
from contextlib import closing, suppress

import pytest
import yaml

from ctxchat.errors import CtxchatError
from ctxchat.import_export.audit import audit
from ctxchat.import_export.export import export
from ctxchat.import_export.formats import EXPORTS, IMPORTS, OWN
from ctxchat.import_export.importing import import_file
from ctxchat.store.sessions import Store
from tests.support.damage import places
from tests.support.exports import TEXT_EXPORTS, assert_sendable, eventful_chat, small_exports

ROUNDS = int(os.environ.get("CTXCHAT_FUZZ_ROUNDS", "60"))
VALUES = (None, True, 0, 1, 2, -1, 10**14, 1e300, float("nan"), "", "user", "\ud800\0", [], [[]], {}, [{}])
BYTES = (b"\n", b'"', b"\\", b"{", b"}", b"[", b"]", b",", b":", b"\0", b"\xff", b"\xff\xfe", b"- ", b"&a ")


def reshaped(records, chance):
    records = copy.deepcopy(records)
    for _ in range(chance.randint(1, 3)):
        everywhere = list(places(records)) or [([None], 0)]
        (holder, key), (other, other_key) = chance.choice(everywhere), chance.choice(everywhere)
        match chance.randrange(4):
            case 0:
                del holder[key]
            case 1:
                holder[key] = copy.deepcopy(other[other_key])
            case 2 if type(holder[key]) is int:
                holder[key] += chance.choice((-1, 1))
            case _:
                holder[key] = copy.deepcopy(chance.choice(VALUES))
    return records


def mixed_up(records, chance):
    """One value takes the place of another of the same name, which a check of types alone lets through."""
    records = copy.deepcopy(records)
    everywhere = list(places(records))
    holder, key = chance.choice(everywhere)
    holder[key] = copy.deepcopy(chance.choice([other[name] for other, name in everywhere if name == key]))
    return records


def scratched(data, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data = data[:at] + chance.choice(BYTES) + data[at + chance.choice((0, 1, 20)) :]
    return data


def spelt(records, format, chance):
    if format == "aichat" and records:
        return yaml.dump(json.loads(json.dumps(records[0]))).encode()
    return chance.choice(("\n".join(map(json.dumps, records)), json.dumps(records, indent=1))).encode()


@pytest.mark.parametrize("format", IMPORTS)
async def test_no_damage_crashes_an_import_or_what_reads_it(store, tmp_path, format):
    if format == OWN:
        records = [json.loads("".join(export(await eventful_chat(store), "json")))]
    else:
        records = small_exports().get(format)
    path, taken = tmp_path / "damaged", 0
    for round in range(ROUNDS):
        chance = random.Random(f"{format} {round}")
        if format in TEXT_EXPORTS:
            path.write_bytes(scratched(TEXT_EXPORTS[format].encode() * 2, chance))
        elif round % 3:
            damage = reshaped if round % 3 == 1 else mixed_up
            path.write_bytes(spelt(damage(records, chance), format, chance))
        else:
            path.write_bytes(scratched(spelt(records, format, chance), chance))
        with closing(Store(None)) as fresh:
            sessions = []
            with suppress(CtxchatError):
                sessions = import_file(fresh, path).sessions
            assert not fresh.db.value("SELECT count(*) FROM sessions WHERE kind != 'chat'")
            for reader in (fresh.read(each.session) for each in sessions):
                taken += 1
                if format != OWN:
                    assert_sendable(reader)
                audit(reader)
                for name in EXPORTS:
                    "".join(export(reader, name)).encode()
    assert taken >= ROUNDS // 20
