"""The providers as data, and how config.toml and the flags turn a choice into one of them."""

import os
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import UsageError
from ctxchat.providers.builtin.sources import source_of
from ctxchat.providers.clouds import CLOUDS, gcloud_token
from ctxchat.providers.endpoint import DIALECTS, MASK, Endpoint, masked, without_login
from ctxchat.settings import paths, table
from ctxchat.settings.config import Config
from ctxchat.text import one_line, printable, suggest

BUILTIN = "builtin"
OPENAI_WIRES = ("chat", "responses")


@dataclass(frozen=True)
class Provider:
    name: str
    label: str
    base_url: str
    key_envs: tuple[str, ...] = ()  # the first that is set is used
    wire: str = "chat"
    local: bool = False  # a server that users run themselves: free, and found by discovery
    older_url: str | None = None  # where earlier releases listen
    price_list: str = ""  # its name in genai-prices, if that differs
    address_env: str = ""  # what a cloud's address is made from
    # From config.toml and the flags
    kind: str = ""  # the entry whose ways it follows, if not its own
    key_command: str | tuple[str, ...] | None = None
    key_named: bool = False  # the user said where the key is, so it must be there
    pasted_key: str | None = field(default=None, repr=False)
    key_saved: bool = False  # in the system keyring
    address_named: bool = False
    window: int | None = None

    @property
    def ways(self) -> str:
        return self.kind or self.name

    @property
    def needs_key(self) -> bool:
        return self.key_named or not (self.local or self.address_named)

    @property
    def root(self) -> str:
        return self.base_url.removesuffix("/v1")

    @property
    def place(self) -> str:
        """The address for showing: a login or a query may hold a secret."""
        return without_login(self.base_url).partition("?")[0]

    @property
    def key_address(self) -> str:
        """What a pasted key is kept under, so that it never follows a provider's name to another server."""
        return self.place.removesuffix("/v1")

    def endpoint(self, model: str, key: str | None = None, key_hint: str = "") -> Endpoint:
        address = self.root if self.wire == "ollama" else self.base_url  # a /v1 there is forgiven
        return Endpoint(self.name, model, self.wire, address, key, key_hint, DIALECTS[self.ways])


CATALOGUE = {
    provider.name: provider
    for provider in (
        Provider("openai", "OpenAI", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "responses"),
        Provider("anthropic", "Anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), "anthropic"),
        Provider("deepseek", "DeepSeek", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",)),
        Provider(
            "gemini",
            "Google Gemini",
            "https://generativelanguage.googleapis.com/v1beta/openai",
            ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
            price_list="google",
        ),
        Provider("openrouter", "OpenRouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",)),
        Provider("groq", "Groq", "https://api.groq.com/openai/v1", ("GROQ_API_KEY",)),
        Provider("mistral", "Mistral", "https://api.mistral.ai/v1", ("MISTRAL_API_KEY",)),
        Provider(
            "azure",
            "Azure OpenAI",
            "",
            ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
            address_env="AZURE_OPENAI_ENDPOINT",
        ),
        Provider(
            "bedrock",
            "Amazon Bedrock",
            "",
            ("AWS_BEARER_TOKEN_BEDROCK",),
            price_list="aws",
            address_env="AWS_REGION",
        ),
        Provider(
            "vertex",
            "Google Vertex AI",
            "",
            ("GOOGLE_OAUTH_ACCESS_TOKEN",),
            price_list="google",
            address_env="GOOGLE_CLOUD_PROJECT",
        ),
        Provider("ollama", "Ollama", "http://127.0.0.1:11434", wire="ollama", local=True),
        Provider(
            "llamacpp",
            "llama.cpp",
            "http://127.0.0.1:9931/v1",
            ("LLAMA_API_KEY",),
            local=True,
            older_url="http://127.0.0.1:8080/v1",
        ),
        Provider("lmstudio", "LM Studio", "http://127.0.0.1:1234/v1", local=True),
        Provider("vllm", "vLLM", "http://127.0.0.1:8000/v1", ("VLLM_API_KEY",), local=True),
    )
}


def provider_names(config: Config) -> list[str]:
    return [name for name in {**CATALOGUE, **config.providers} if name != BUILTIN]


def in_ollama_cloud(endpoint: Endpoint) -> bool:
    """Whether a model runs in Ollama's paid cloud, to which even a local Ollama passes requests on."""
    return urlsplit(endpoint.base_url).hostname == "ollama.com" or endpoint.model.endswith(
        (":cloud", "-cloud")
    )


def split_name(name: str) -> tuple[str, str]:
    """The provider and the model, which is empty in a name such as `ollama` or `ollama/`."""
    provider, _, model = (part.strip() for part in name.partition("/"))
    if not provider or len(name) > 4096 or not name.strip().isprintable():
        raise UsageError(f"{_quoted(name)} is not a model's name. Write PROVIDER/MODEL, as in ollama/qwen3.")
    known = provider.lower() in CATALOGUE or provider.lower() == BUILTIN
    return provider.lower() if known else provider, model


def with_environment(choice: ModelChoice) -> ModelChoice:
    """Fold in what depends on where the choice is made, so that a resumed chat finds the same model."""
    name, model = split_name(choice.name)
    if name == BUILTIN and (path := source_of(model).path):
        return replace(choice, name=f"{BUILTIN}/{path}")
    address = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
    if name != "openai" or choice.base_url or address in ("", CATALOGUE["openai"].base_url):
        return choice
    try:
        address = table.url(address)
    except ValueError as error:
        raise UsageError(f"OPENAI_BASE_URL must be {error}.") from error
    usual = "OPENAI_API_KEY" if os.environ.get("OPENAI_API_KEY", "").strip() else None
    return replace(choice, base_url=address, key_env=choice.key_env or usual)


def storable_choice(choice: ModelChoice, config: Config) -> ModelChoice:
    """The choice with the secrets in its address masked. `config` holds on to them, in memory."""
    if not choice.base_url or masked(choice.base_url) == choice.base_url:
        return choice
    config.addresses[masked(choice.base_url)] = choice.base_url
    return replace(choice, base_url=masked(choice.base_url))


def _unmasked(address: str | None, config: Config) -> str | None:
    if not address or MASK not in address:
        return address
    given = config.addresses.get(address) or os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")
    return given if masked(given) == address else address


def resolve(choice: ModelChoice, config: Config) -> Provider:
    """The catalogue's entry, under config.toml, under the flags."""
    name, model = split_name(choice.name)
    written = next((values for key, values in config.providers.items() if key.lower() == name.lower()), {})
    if name in CATALOGUE:
        provider = CATALOGUE[name]
    elif choice.base_url or "base_url" in written:
        provider = Provider(name, name, "", kind="generic")
    elif written:
        raise UsageError(f"[providers.{name}] in {paths.config_file()} has no base_url. Add one.")
    else:
        known = suggest(name.lower(), [BUILTIN, *provider_names(config)])
        advice = "For a server of your own, add --base-url." if model else "Write PROVIDER/MODEL."
        raise UsageError(f"There is no provider {_quoted(name)}. {known} {advice}")

    if name == "ollama" and not (choice.base_url or "base_url" in written):
        provider = _moved(provider, ollama_host(), None)
    if name in CLOUDS and not (choice.base_url or "base_url" in written):
        address, wire = CLOUDS[name](model)
        # Only a model that was chosen is reason to run gcloud: a look at what is there is not.
        command = gcloud_token() if name == "vertex" and model else None
        provider = replace(provider, base_url=address, wire=wire, key_command=command)
    provider = _moved(provider, written.get("base_url"), written.get("wire"))
    provider = _keyed(provider, written.get("key_env"), written.get("key_command"))
    if choice.base_url:
        # An address from the command line gets no key unless one is named with it.
        provider = replace(provider, key_envs=(), key_command=None, key_named=False)
    elif not choice.key_env:
        address = provider.key_address
        pasted, saved = config.pasted_keys.get(address), address in config["saved_keys"]
        provider = replace(provider, pasted_key=pasted, key_saved=saved)
    provider = _moved(
        provider, _checked("base_url", _unmasked(choice.base_url, config)), _checked("wire", choice.wire)
    )
    provider = _keyed(provider, _checked("key_env", choice.key_env), None)
    return replace(provider, window=choice.window or written.get("context_window"))


def _moved(provider: Provider, base_url: str | None, wire: str | None) -> Provider:
    if base_url:
        _check_address(base_url)
        provider = replace(provider, base_url=base_url, older_url=None, address_named=True)
        if provider.name == "openai":
            # Most servers that call themselves compatible know neither Responses nor OpenAI's extras.
            own = urlsplit(base_url).hostname == urlsplit(CATALOGUE["openai"].base_url).hostname
            provider = replace(provider, wire="chat", kind="" if own else "generic")
    elif wire and provider.base_url and (wire in OPENAI_WIRES) != (provider.wire in OPENAI_WIRES):
        provider = replace(provider, base_url=provider.root + ("/v1" if wire in OPENAI_WIRES else ""))
    return replace(provider, wire=wire or provider.wire)


def _keyed(provider: Provider, variable: str | None, command: str | tuple[str, ...] | None) -> Provider:
    if not variable and not command:
        return provider
    return replace(provider, key_envs=(variable,) if variable else (), key_command=command, key_named=True)


def _checked(name: str, value: str | None) -> str | None:
    try:
        return None if value is None else str(table.PROVIDER[name].parse(value))
    except ValueError as error:
        raise UsageError(f"--{name.replace('_', '-')} must be {error}.") from error


def _check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        sound = bool(parts.hostname) and parts.port != 0 and address.isprintable()
    except ValueError:
        sound = False
    if not sound:
        raise UsageError(
            "The server's address has no valid host and port. Write it as http://HOST:PORT/PATH."
        )


def ollama_host() -> str | None:
    """OLLAMA_HOST as Ollama's own client reads it: `host`, `:port`, `host:port`, or a whole URL."""
    value = os.environ.get("OLLAMA_HOST", "").strip().strip("\"'").strip()
    if not value:
        return None
    scheme, has_scheme, rest = value.rpartition("://")
    place, slash, path = rest.partition("/")
    if place.count(":") > 1 and "[" not in place and "@" not in place:
        place = f"[{place}]"
    host, colon, port = place.rpartition(":")
    if not colon or port.endswith("]") or "@" in port:
        host, port = place, "" if has_scheme else "11434"
    # A server's "listen everywhere" is not an address that every system can connect to.
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    try:
        address = table.url(f"{scheme or 'http'}://{host}{port and ':' + port}{slash}{path}")
        _check_address(address)
    except (ValueError, UsageError) as error:
        raise UsageError("OLLAMA_HOST is not an address. Set it to HOST:PORT, or unset it.") from error
    return address


def _quoted(text: str) -> str:
    return f'"{printable(one_line(text))}"'
