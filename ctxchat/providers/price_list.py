"""Windows and prices from genai-prices. What was looked up is kept on disk, to spare its slow import."""

import importlib.util
import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from ctxchat.conversation.model import Price, Usage
from ctxchat.errors import CtxchatError
from ctxchat.providers.catalogue import Provider
from ctxchat.settings import paths
from ctxchat.settings.files import write_private

KEPT = 200  # models in the file


@dataclass(frozen=True)
class PriceEntry:
    listed: bool = False
    window: int | None = None
    price: Price | None = None  # only where it is the same at every hour and date
    price_up_to: int | None = None  # longer prompts are in a dearer tier


class _SavedPrices(msgspec.Struct):
    edition: str
    models: dict[str, PriceEntry]


def remembered(provider: Provider, model: str) -> PriceEntry | None:
    """What an earlier look-up found, at no cost; None if there was none."""
    if provider.local:  # a model that runs at home must not get a hosted namesake's figures
        return PriceEntry()
    return _saved().get(_key(provider, model))


def entry(provider: Provider, model: str) -> PriceEntry:
    found = remembered(provider, model)
    if found is None:
        found = _look_up(provider, model)
        models = [*_saved().items(), (_key(provider, model), found)]
        with suppress(CtxchatError):  # a cache that cannot be written only costs time
            write_private(
                _file(), msgspec.json.encode(_SavedPrices(_edition(), dict(models[-KEPT:]))).decode()
            )
    return found


def prepare(provider: Provider, model: str) -> PriceEntry:
    """The entry, with the slow import done now if pricing a request is going to need it."""
    found = entry(provider, model)
    if found.listed and not found.price:
        _calculate(provider, model, Usage())
    return found


def listed_dollars(provider: Provider, model: str, usage: Usage, when: float) -> float | None:
    found = entry(provider, model)
    if not found.listed:
        return None
    in_first_tier = (usage.input_tokens or 0) < (found.price_up_to or math.inf)
    if found.price and in_first_tier and not usage.cache_write_1h_tokens:
        return dollars_at(found.price, usage)
    try:
        return float(_calculate(provider, model, usage, datetime.fromtimestamp(when, UTC)).total_price)
    except (LookupError, ValueError, ArithmeticError, OSError):
        return None


def dollars_at(price: Price, usage: Usage) -> float:
    read, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    return (
        ((usage.input_tokens or 0) - read - written) * price.input
        + read * (price.input if price.cache_read is None else price.cache_read)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + (usage.output_tokens or 0) * price.output
    ) / 1e6


def _calculate(provider: Provider, model: str, usage: Usage, when: datetime | None = None) -> Any:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens or 0,
        cache_read_tokens=usage.cached_tokens or 0,
        cache_write_tokens=usage.cache_write_tokens or 0,
        cache_write_1h_tokens=usage.cache_write_1h_tokens or 0,
        output_tokens=usage.output_tokens or 0,
    )
    name = provider.price_list or provider.name.lower()
    found = genai_prices.calc_price(counts, model, provider_id=name, genai_request_timestamp=when)
    if found.provider.id != name:  # it also matches names that merely look like a vendor's
        raise LookupError(name)
    return found


def _look_up(provider: Provider, model: str) -> PriceEntry:
    sample = Usage(input_tokens=1009, cached_tokens=307, cache_write_tokens=211, output_tokens=101)
    try:
        found = _calculate(provider, model, sample)
    except (LookupError, ValueError):
        return PriceEntry()
    rates, starts = {}, []
    for name in ("input", "output", "cache_read", "cache_write"):
        rate = getattr(found.model_price, f"{name}_mtok", None)
        starts += [tier.start for tier in getattr(rate, "tiers", ())]
        rates[name] = None if rate is None else float(getattr(rate, "base", rate))
    fresh, output = rates["input"] or 0.0, rates["output"] or 0.0
    price = Price(
        fresh,
        output,
        *(fresh if rates[name] is None else rates[name] for name in ("cache_read", "cache_write")),
    )
    # The four rates are kept only where they give the library's own answer.
    steady = not isinstance(found.model.prices, list)
    plain = steady and math.isclose(dollars_at(price, sample), found.total_price)
    return PriceEntry(True, found.model.context_window, price if plain else None, min(starts, default=None))


def _key(provider: Provider, model: str) -> str:
    return f"{provider.name}/{model}"


def _file() -> Path:
    return paths.cache_dir() / "price-list.json"


def _saved() -> dict[str, PriceEntry]:
    with suppress(OSError, ValueError, RecursionError):
        saved = msgspec.json.decode(_file().read_bytes(), type=_SavedPrices)
        if saved.edition == _edition():
            return saved.models
    return {}


@cache
def _edition() -> str:
    """Changes whenever the package is installed anew. Reading its version would take far longer."""
    spec = importlib.util.find_spec("genai_prices")
    return str(Path(spec.origin).stat().st_mtime_ns) if spec and spec.origin else ""
