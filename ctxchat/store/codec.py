"""The names under which values are stored and exported, and their way to JSON and back.

These names are the format, so they never change. A field that equals its default is left out, which
makes the defaults part of the format too.
"""

import json
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple, TypeVar, get_args

import msgspec

from ctxchat.conversation.cut import Cut, Entry, Head, Opening, PromptLine, Stub, Summary
from ctxchat.conversation.events import (
    AddendaAttached,
    CutReversed,
    Event,
    KeepChanged,
    MessageAdded,
    NoteChanged,
    ReplyJudged,
    RuleChanged,
    SetupChanged,
)
from ctxchat.conversation.message import Compaction, Document, Image, Message, Reasoning, ToolCall, ToolSpec
from ctxchat.conversation.model import Cost, ModelChoice, Usage
from ctxchat.conversation.request import Forecast, RequestRecord, Totals
from ctxchat.conversation.rule import Check, CheckResult, Guard, Rule, RuleRecord
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State
from ctxchat.conversation.stored import Words
from ctxchat.conversation.working_set import Block
from ctxchat.text import one_line, storable

T = TypeVar("T")
# What stands for a `Words` field is the caller's choice: the store gives a text's id, an export the text.
Swap = Callable[[Any], Any]

EVENTS: dict[str, type[Event]] = {
    "said": MessageAdded,
    "rode": AddendaAttached,
    "ruled": RuleChanged,
    "judged": ReplyJudged,
    "noted": NoteChanged,
    "kept": KeepChanged,
    "cut": Cut,
    "uncut": CutReversed,
    "configured": SetupChanged,
}
KINDS = {kind: name for name, kind in EVENTS.items()}

# Each class's stored names. Where the Python field has another name, it is written STORED=FIELD.
STORED_NAMES: dict[type, str] = {
    MessageAdded: "message stub",
    AddendaAttached: "message riders=addenda",
    RuleChanged: "rule",
    ReplyJudged: "message rule mark",
    NoteChanged: "id text",
    KeepChanged: "message kept",
    Cut: "kind removed offloaded head folds summary tokens_before tokens_after lost number",
    CutReversed: "entries cut head opening",
    SetupChanged: "setup",
    Message: (
        "number role text documents images planted calls reasoning ending model request marks phase"
        " call_id tool typed unchecked"
    ),
    Image: "name media_type data width height",
    Document: "name text",
    ToolCall: "id name arguments extra",
    Reasoning: "model text opaque plain",
    ToolSpec: "name description schema",
    Rule: (
        "id text status origin category source confidence checks judged enforced guards challenge changed_by"
    ),
    Check: "kind argument",
    Guard: "tools action",
    CheckResult: "rule kept reason span judge",
    RuleRecord: "rule kept broken recent",
    PromptLine: "kind id text score",
    Summary: "text first last author request compaction",
    Compaction: "model wire items tokens",
    Opening: "message text whole",
    Head: "opening summaries lines",
    Entry: "message riders=addenda stub",
    Stub: "message text",
    Setup: (
        "model system project project_folder withheld budget policy remind bare think temperature"
        " reply_tokens summaries compact_every overlap handoff_every learnt_window reads_images tools"
        " tools_on tools_off approved library library_files library_mode library_text watched"
    ),
    ModelChoice: "name base_url key_env wire window",
    State: (
        "setup head entries rules records notes kept opening latest broken_at just_cut turns"
        " since_compaction since_reset"
    ),
    Block: (
        "kind role text tokens message covers author offloaded tools images calls reasoning phase"
        " call_id tool is_error compaction"
    ),
    RequestRecord: (
        "number purpose model wire time tokens scale budget forecast think ending usage cost"
        " truncated absurd=usage_implausible learnt_scale digest remark error answer"
    ),
    Forecast: "cached_tokens cause against block offset",
    Usage: (
        "input_tokens cached_tokens cache_write_tokens cache_write_1h_tokens output_tokens"
        " reasoning_tokens cost"
    ),
    Cost: "dollars saved reported",
    Totals: "requests input_tokens output_tokens cached_tokens rated_tokens dollars saved unpriced",
}

dumps = json.JSONEncoder(separators=(",", ":")).encode


class _Field(NamedTuple):
    name: str
    default: Any
    holds: Any  # Words or a stored class, alone or in a tuple; None for plain JSON


def encode(value: Any, put: Swap) -> dict[str, Any]:
    kind: type = type(value)
    return {
        stored: _encoded(content, holds, put)
        for stored, (name, default, holds) in _fields(kind).items()
        if (content := getattr(value, name)) != default
    }


def decode(kind: type[T], data: Any, get: Swap) -> T:
    """Raises ValueError, which says what is wrong, for an unknown name or a value of the wrong type."""
    return msgspec.convert(_renamed(data, kind, get), kind)


def _encoded(value: Any, holds: Any, put: Swap) -> Any:
    if isinstance(value, tuple):
        return [_encoded(each, holds, put) for each in value]
    if holds is None or value is None:
        return value
    return put(value) if holds is Words else encode(value, put)


def _renamed(data: Any, holds: Any, get: Swap) -> Any:
    """Stored JSON with its words put back, and with Python's names for the stored ones."""
    if holds is None or data is None:
        return data
    if isinstance(data, list):
        return [_renamed(each, holds, get) for each in data]
    if holds is Words:
        return get(data)
    if not isinstance(data, dict):
        return data
    known = _fields(holds)
    if unknown := data.keys() - known.keys():
        raise ValueError(f'there is an unknown member, "{storable(one_line(min(unknown), 40))}"')
    return {known[name].name: _renamed(each, known[name].holds, get) for name, each in data.items()}


@cache
def _fields(kind: type) -> dict[str, _Field]:
    """A class's fields by their stored names."""
    stored = {entry.rpartition("=")[2]: entry.partition("=")[0] for entry in STORED_NAMES[kind].split()}
    if differing := stored.keys() ^ {field.name for field in fields(kind)}:
        raise AssertionError(f"STORED_NAMES and {kind.__name__} disagree on {sorted(differing)}.")
    return {stored[each.name]: _Field(each.name, each.default, _held_by(each.type)) for each in fields(kind)}


def _held_by(hint: Any) -> Any:
    if hint == Words:
        return Words
    return hint if hint in STORED_NAMES else next(filter(None, map(_held_by, get_args(hint))), None)
