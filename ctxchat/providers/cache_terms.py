"""How each service's prompt cache behaves, by model."""

import re
from dataclasses import replace

from ctxchat.conversation.model import CacheTerms

_LOCAL = {
    "llamacpp": CacheTerms(keeps_reply=True),
    "lmstudio": CacheTerms(keeps_reply=True),
    "ollama": CacheTerms(lifetime=300, keeps_reply=True),  # it unloads an idle model
    "vllm": CacheTerms(minimum=64, step=64, keeps_reply=True),
}
_OPENROUTER_PIN = 600  # seconds for which an idle chat stays with one upstream


def cache_terms(service: str, model: str) -> CacheTerms:
    model, service = model.lower(), {"azure": "openai", "vertex": "gemini"}.get(service, service)
    if service in _LOCAL:
        return _LOCAL[service]
    if service == "openrouter":
        vendor, _, rest = model.partition("/")
        terms = cache_terms({"google": "gemini"}.get(vendor, vendor), rest)
        return replace(terms, lifetime=min(terms.lifetime or _OPENROUTER_PIN, _OPENROUTER_PIN))
    if service == "anthropic":
        return CacheTerms(_claude_minimum(model), lifetime=300, whole_blocks=True, marked_only=True)
    # Behind an address of the user's, an OpenAI model's name means a proxy.
    if service == "openai" or (service == "generic" and re.match(r"gpt-\d|o\d", model)):
        if _version(model) >= (5, 6) and model.startswith("gpt-"):
            return CacheTerms(1024, lifetime=1800, whole_blocks=True, marked_only=True)
        return CacheTerms(1024, 2048 if model.startswith("gpt-5.5") else 128, 1800)
    if service == "deepseek":
        return CacheTerms(128, 128)
    if service == "gemini":
        return CacheTerms(2048 if (0, 0) < _version(model) < (3, 0) else 4096)
    return CacheTerms()


def _claude_minimum(model: str) -> int:
    version = _version(model)
    if "haiku" in model and version < (5, 0):
        return 4096 if version >= (4, 5) else 2048
    if "opus" in model and (4, 5) <= version <= (4, 7):
        return 2048 if version == (4, 7) else 4096
    return 512 if version >= ((5, 5) if "sonnet" in model else (5, 0)) else 1024


def _version(model: str) -> tuple[int, int]:
    """(4, 5) from claude-sonnet-4-5-20250929 or claude-sonnet-4.5; (5, 0) from gpt-5-2025-08-07."""
    found = re.search(r"-(\d{1,2})(?!\d)(?:[.-](\d{1,2})(?!\d))?", model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)
