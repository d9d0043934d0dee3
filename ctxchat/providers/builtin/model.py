"""The built-in models as a `Model`, whose address is that of an engine kept running for it."""

import asyncio
import math
from contextlib import aclosing, suppress
from dataclasses import replace

from ctxchat.conversation.model import ModelChoice, ModelProfile, WindowSource
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.providers.builtin.engine import Engine, check_installed, log_file
from ctxchat.providers.builtin.sources import NAMED, SHARD, source_of
from ctxchat.providers.builtin.weights import Progress, weights_of
from ctxchat.providers.cache_terms import cache_terms
from ctxchat.providers.catalogue import BUILTIN, split_name
from ctxchat.providers.endpoint import DIALECTS, Endpoint
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.model import Model, Request, load_transport
from ctxchat.providers.reply import News, ReplyBuilder
from ctxchat.providers.windows import llamacpp, reply_room

TINY_BYTES = 450_000_000  # about half a billion parameters, quantised
TINY_BUDGET = 2000
TINY_REPLY = 400


class BuiltinModel(Model):
    def __init__(self, profile: ModelProfile, engine: Engine) -> None:
        model = profile.name.partition("/")[2]
        # The port is known once the engine runs, and changes when it is restarted.
        super().__init__(
            profile,
            Endpoint(BUILTIN, model, "chat", "http://127.0.0.1/v1", engine.key, "", DIALECTS["llamacpp"]),
        )
        self.engine = engine
        self._open = True

    async def ready(self) -> Endpoint:
        if not self._open:
            self.engine, self._open = Engine.share(self.engine.weights, self.engine.window), True
        address = await self.engine.address()
        self.endpoint = replace(self.endpoint, base_url=f"{address}/v1", key=self.engine.key)
        return self.endpoint

    async def stream(self, request: Request, reply: ReplyBuilder) -> News:
        for is_last in (False, True):
            try:
                async with aclosing(super().stream(request, reply)) as stream:
                    async for news in stream:
                        yield news
                break
            except ProviderError as error:
                if error.code not in ("unreachable", "stream") or not await self.engine.has_died():
                    raise
                if is_last or reply.started:
                    raise ProviderError(
                        "stream",
                        f"The built-in engine stopped before the end of its answer; {log_file()} may "
                        "say why. Send again, and it is restarted.",
                    ) from error
            reply.ending = "interrupted"

    async def aclose(self) -> None:
        if self._open:
            self._open = False
            self.engine.release()
        await super().aclose()


def builtin_profile(choice: ModelChoice, served: int | None = None, size: float = math.inf) -> ModelProfile:
    """`served` is the running engine's window, which no setting can exceed; `size` is the weights'."""
    if choice.base_url or choice.key_env or choice.wire not in (None, "chat"):
        raise UsageError(
            "The built-in model takes no --base-url, --key-env or --wire. "
            "Name the server's model too, as in -m openai/MODEL."
        )
    model = split_name(choice.name)[1]
    source = source_of(model)
    window = choice.window or source.window
    origin: WindowSource = "set" if choice.window else "catalogue" if source in NAMED.values() else "default"
    if served and (served < window or origin == "default"):
        window, origin = min(window, served), "server"
    tiny = source.tiny or size < TINY_BYTES
    return ModelProfile(
        f"{BUILTIN}/{model}",
        "chat",
        window,
        origin,
        reply_room(window, TINY_REPLY if tiny else None),
        cache_terms("llamacpp", model),
        TINY_BUDGET if tiny else None,
        reads_images=False,
        tiny=tiny,
    )


async def connect_builtin(choice: ModelChoice, progress: Progress) -> Model:
    profile = builtin_profile(choice)
    check_installed()
    source = source_of(split_name(choice.name)[1])
    weights = await weights_of(source, progress)
    size = math.inf if SHARD.search(weights.name) else weights.stat().st_size
    progress("Starting the model", None)
    model = BuiltinModel(profile, Engine.share(weights, max(source.window, profile.window)))
    try:
        endpoint, _ = await asyncio.gather(model.ready(), load_transport())
        served = None
        with suppress(CtxchatError):
            served = (await llamacpp(endpoint)).window
        model.profile = builtin_profile(choice, served, size)
    except BaseException:
        await model.aclose()
        raise
    return model
