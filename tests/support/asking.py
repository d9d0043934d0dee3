"""Talking to a model without a chat around it."""

from contextlib import aclosing, asynccontextmanager

from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.providers.connect import connect
from ctxchat.providers.model import Options
from ctxchat.providers.reply import ReplyBuilder
from ctxchat.settings.config import Config


@asynccontextmanager
async def connected(choice, config=None):
    async with aclosing(await connect(choice, config or Config(), lambda text, fraction: None)) as model:
        yield model


def request_for(model, *turns, tokens=12):
    """The turns are the user's and the model's in alternation."""
    blocks = tuple(Block("message", ("user", "assistant")[n % 2], text) for n, text in enumerate(turns))
    return model.encode(WorkingSet(blocks), Options(temperature=0, reply_tokens=tokens))


async def answer(model, *turns, tokens=12, notify=lambda news: None):
    reply = ReplyBuilder()
    async for news in model.stream(request_for(model, *turns, tokens=tokens), reply):
        notify(news)
    return reply
