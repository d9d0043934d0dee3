"""A bare Model and small working sets, for tests of the wires."""

import contextlib

from ctxchat.conversation.message import Reasoning
from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.providers.endpoint import DIALECTS, Endpoint
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.model import Model, Options
from ctxchat.providers.reply import ReplyBuilder
from ctxchat.providers.wires import WIRES


def model_for(wire="chat", dialect="generic", url="http://127.0.0.1", name="scripted", tiny=False, **more):
    profile = ModelProfile(f"{dialect}/{name}", wire, 8192, "set", 1024, tiny=tiny)
    return Model(profile, Endpoint(dialect, name, wire, url, dialect=DIALECTS[dialect], **more))


def user(text, **more):
    return Block("message", "user", text, **more)


def said(text="", **more):
    return Block("message", "assistant", text, **more)


def result(call, text="done", **more):
    return Block("message", "tool", text, call_id=call.id, tool=call.name, **more)


def block_of(reply):
    """A reply as it goes into the next request."""
    reasoning = Reasoning("m", reply.thinking, reply.opaque)
    return said(reply.text, calls=reply.calls, reasoning=reasoning, phase=reply.phase)


def read(wire, pieces, dialect="generic", with_tools=False):
    """The reply in these pieces of a stream, and its error or None."""
    reply = ReplyBuilder()
    reader = WIRES[wire].reader(model_for(wire, dialect).endpoint, reply, with_tools)
    try:
        for piece in pieces:
            reader.feed(piece)
        reader.close()
    except ProviderError as error:
        return reply, error
    return reply, None


async def ask(model, *blocks, told=None, **options):
    """The reply to these blocks, and its error or None. What the model tells is added to `told`."""
    reply, told = ReplyBuilder(), [] if told is None else told
    request = model.encode(WorkingSet(blocks or (user("Hi"),)), Options(**options))
    try:
        async with contextlib.aclosing(model):
            async for news in model.stream(request, reply):
                told.append(news)
    except ProviderError as error:
        return reply, error
    return reply, None
