"""The prompt as a local server's chat template renders it: the text that the model really reads."""

import json

from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.json_values import dig
from ctxchat.providers.catalogue import in_ollama_cloud
from ctxchat.providers.endpoint import DIALECTS, is_loopback
from ctxchat.providers.listing import ask
from ctxchat.providers.model import Model, Options
from ctxchat.text import storable

LOADING_SECONDS = 120.0  # Ollama loads the model to render its template


async def rendered_template(model: Model, body: bytes) -> str | None:
    """None where the server does not offer it. `body` is a request that was made for this model."""
    try:
        request, endpoint = json.loads(body), await model.ready()
        root = endpoint.base_url.removesuffix("/v1")
        may_be_llamacpp = endpoint.dialect == DIALECTS["llamacpp"] or (
            is_loopback(root) and model.profile.cache.keeps_reply
        )
        if not isinstance(request, dict):
            return None
        if endpoint.wire == "ollama":
            if in_ollama_cloud(endpoint):
                return None  # a server that ignored the option would answer, and might charge for it
            # One token bounds the work of a release that is too old to know the option.
            options = {**(dig(request, "options") or {}), "num_predict": 1}
            request |= {"stream": False, "_debug_render_only": True, "options": options}
            answer = await ask(endpoint, f"{root}/api/chat", request, LOADING_SECONDS)
            text = dig(answer, "_debug_info", "rendered_template")
        elif endpoint.wire == "chat" and may_be_llamacpp:
            text = dig(await ask(endpoint, f"{root}/apply-template", request), "prompt")
        else:
            return None
    except (CtxchatError, ValueError):
        return None
    return storable(text) if isinstance(text, str) else None


async def ignores_tools(model: Model, tools: Block) -> bool:
    """Whether the prompt comes out the same with these tools as with none. Ollama refuses such a request."""
    if model.endpoint.wire != "chat":
        return False
    greeting = Block("message", "user", "Hello.")
    offered, plain = (
        model.encode(WorkingSet(blocks), Options()).body for blocks in ((tools, greeting), (greeting,))
    )
    text = await rendered_template(model, offered)
    return text is not None and text == await rendered_template(model, plain)
