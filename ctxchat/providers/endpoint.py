"""Where a model is served, and the ways in which its service departs from the common wire."""

import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urlsplit

from ctxchat.providers.thinking import COMMON_LEVELS, LEVELS, known_efforts

MASK = "***"
ThinkSwitch = Literal["effort", "deepseek", "gemini", "openrouter", "template"]


@dataclass(frozen=True)
class Dialect:
    """What one service takes. The defaults send only what every compatible server knows."""

    cap_field: str = "max_tokens"
    ask_for_usage: bool = True  # stream_options.include_usage
    think_switch: ThinkSwitch = "effort"
    efforts: tuple[str, ...] = COMMON_LEVELS  # for a model whose own are not known
    reasoning_field: str = ""  # where readable reasoning goes back; "" is nowhere
    reasoning_required: bool = False  # with tools, every assistant message needs that field
    call_signature: str = ""  # stands in for the signature of a call that another model made
    short_call_ids: bool = False  # nine letters or digits
    cache_key_field: str = ""
    marks_claude: bool = False  # Claude's cache is off without a top-level cache_control
    compresses: bool = False  # cuts the middle out of a long prompt unless told not to
    silent_miss: bool = False  # leaves the cached figure out when it is 0
    incurable_500: bool = False  # answers 500 to requests that can never work
    reserves_reply: bool = False  # without a cap, it wants credit for the model's longest reply
    system_role: bool = True  # without it, the system prompt leads the first user message
    bearer: bool = False  # takes the key as a bearer token on every wire


DIALECTS = {
    "generic": Dialect(efforts=LEVELS),  # Nothing is known, so the level goes as asked until it is refused.
    "openai": Dialect(
        cap_field="max_completion_tokens",
        efforts=LEVELS,
        cache_key_field="prompt_cache_key",
    ),
    "azure": Dialect(cap_field="max_completion_tokens", efforts=LEVELS),
    "anthropic": Dialect(efforts=("none", "low", "medium", "high", "xhigh", "max")),
    "bedrock": Dialect(bearer=True),
    "deepseek": Dialect(
        think_switch="deepseek",
        efforts=("none", "low", "high", "max"),
        reasoning_field="reasoning_content",
        reasoning_required=True,
    ),
    "gemini": Dialect(
        think_switch="gemini",
        efforts=("none", "minimal", "low", "medium", "high"),
        call_signature="skip_thought_signature_validator",
        silent_miss=True,
    ),
    "openrouter": Dialect(
        ask_for_usage=False,
        think_switch="openrouter",
        efforts=LEVELS,
        reasoning_field="reasoning",
        cache_key_field="session_id",
        marks_claude=True,
        compresses=True,
        reserves_reply=True,
    ),
    "groq": Dialect(cap_field="max_completion_tokens", silent_miss=True),
    "mistral": Dialect(ask_for_usage=False, efforts=("none", "high"), short_call_ids=True),
    "ollama": Dialect(reasoning_field="reasoning"),
    "llamacpp": Dialect(think_switch="template", reasoning_field="reasoning_content", incurable_500=True),
    "lmstudio": Dialect(),
    "vllm": Dialect(think_switch="template", reasoning_field="reasoning"),
}
DIALECTS["vertex"] = DIALECTS["gemini"]


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str  # the id on the wire
    wire: str
    base_url: str  # as the vendor's SDK takes it: with /v1 for the OpenAI wires, without for the others
    key: str | None = field(default=None, repr=False)
    key_hint: str = ""  # where the key comes from, such as "OPENAI_API_KEY"
    dialect: Dialect = Dialect()
    # Learnt from the server, where it tells
    thinking_types: tuple[str, ...] | None = None  # Anthropic: "adaptive", "enabled", "disabled"
    max_output: int | None = None
    told_efforts: tuple[str, ...] | None = None
    told_roles: bool = False  # it has refused a user message straight after a tool's
    compacts: bool = True  # until it refuses to compact, or refuses a compaction back

    @property
    def name(self) -> str:
        """What only this model may be sent back is filed under this."""
        return f"{self.provider}/{self.model}"

    @property
    def efforts(self) -> tuple[str, ...]:
        """The model's thinking levels, with "none" if it can be told not to think."""
        if self.told_efforts is not None:
            return self.told_efforts
        known = known_efforts(self.model)
        return self.dialect.efforts if known is None else known

    @property
    def strict_roles(self) -> bool:
        """Whether only the assistant may speak after a tool, as on Mistral's models wherever they run."""
        return self.told_roles or bool(re.search(r"(?i)[a-z]stral|[ix]xtral", self.name))


def is_loopback(url: str) -> bool:
    """Whether an address is on this machine."""
    host = urlsplit(url).hostname or ""
    numeric = host.replace(".", "").isdigit()
    return (
        host in ("localhost", "::1", "0.0.0.0", "::")
        or host.endswith(".localhost")
        or (numeric and host.startswith("127."))
    )


def without_login(url: str) -> str:
    """An address with any user name and password taken out."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def masked(url: str) -> str:
    """An address as it may be stored and shown. Any value in its login or its query may be a key."""
    url = re.sub(r"(?<=://)[^/?#]*@", f"{MASK}@", url, count=1)
    address, mark, query = url.partition("?")
    fields = (field.partition("=") for field in query.split("&"))
    shown = (
        f"{name}{equals}{value}" if name == "api-version" else f"{name}={MASK}" if value.strip("=") else MASK
        for name, equals, value in fields
    )
    return f"{address}?{'&'.join(shown)}" if mark and query else url


def url_secrets(url: str) -> list[str]:
    """The parts of an address that `masked` hides, as written and decoded."""
    parts = urlsplit(url)
    fields = (field.partition("=") for field in parts.query.split("&"))
    values = [value if value.strip("=") else name for name, _, value in fields if name != "api-version"]
    found = [each for each in (parts.password or parts.username, *values) if each]
    return list(dict.fromkeys((*found, *map(unquote, found))))
