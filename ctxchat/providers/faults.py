"""What went wrong with a provider: its kind, whether to try again, and words that name the remedy."""

import html
import json
import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import urlsplit

from ctxchat.errors import CtxchatError
from ctxchat.providers.endpoint import Endpoint, is_loopback, url_secrets
from ctxchat.providers.refusal_facts import Facts, facts_in, figure, named_wait
from ctxchat.text import one_line, printable, storable

Code = Literal[
    "auth",
    "billing",
    "rate_limit",
    "overflow",
    "not_found",
    "unreachable",
    "timeout",
    "bad_request",
    "images",
    "server",
    "stream",
]
_READ_AT_MOST = 20_000  # characters of an error
_MASK = "[key]"
# An error can come with the chat's own words, which must not decide its kind.
_BESIDE_THE_POINT = ("choices", "delta", "input", "failed_generation", "model", "usage")

# Gemini's ordinary rate limit also says "exceeded your current quota", so that phrase is no sign.
_BILLING = re.compile(
    r"insufficient[_ ](quota|balance|credits|funds)|billing_(error|hard_limit|not_active)"
    r"|spend_limit_reached|credit balance|reached your specified.{0,20} usage limits"
)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|n_keep|context[ _](length|window|size|limit)"
    r"|(prompt|input) (is )?too long|exceeds the maximum number of tokens|maximum (prompt|model) length"
    r"|tokens exceed the configured limit|reduce the length of the messages"
    r"|range of input length|exceeded model token limit|prompt exceeds max|inputs` tokens \+"
    r"|(prompt|input) (token count|tokens|length).{0,30} exceed|tokens in the prompt cannot exceed"
    r"|too many (input|prompt) tokens|max size: \d{1,9} tokens"
)
_PICTURES = re.compile(r"\b(images?|image_url|input_image|vision|multi-?modal|mmproj)\b")
_CANNOT = re.compile(
    r"(not|n't|only) (be )?support|unsupported (content|input|type)|unknown variant|not a multi-?modal"
    r"|no endpoints found|missing data required|not enabled|at most 0 "
)
_BAD_PICTURE = re.compile(r"image (format|type|size)|unsupported image|media.type|mime")
_AUTH = re.compile(
    r"api_key_invalid|invalid_api_key|authentication_error|(valid|incorrect) api key|key not valid"
)
_NO_MODEL = re.compile(
    r"model_not_found|not_found_error|(invalid|unknown|not a valid|no such) model|model_decommissioned"
    r"|model.{0,120} (not found|not exist)|supported api model names"
)
_PASSING = re.compile(r"overloaded|server_error|api_error|unavailable")
_INCURABLE = re.compile(r"template|jinja|tools? (param|call)|failed to parse|not supported|unsupported")
_WINDOWS = (
    r"n_ctx\W{1,5}(\d+)",
    r"> (\d+) maximum",
    r"context limit: \d+ \+ \d+ > (\d+)",
    r"(\d+) maximum context length",
    r"(?:context (?:length|window|size|limit)|(?:prompt|model) length|configured limit|tokens allowed)"
    r"(?: is| of)?(?: only)?:? \(?(\d+)",
    r"(?:input length should be \[1,|model token limit:|tokens` must be <=|prompt cannot exceed|max size:"
    r"|exceeds the limit of|while limit is) (\d+)",
)
_PROMPTS = (
    r"n_(?:prompt_tokens|keep)\W{1,5}(\d+)",
    r"(\d+) tokens > ",
    r"context limit: (\d+) \+",
    r"(\d+) (?:in the messages|of text input|input tokens)",
    r"(?:resulted in|contains|token count|request|requested|requested about) \(?(\d+)",
)
_WORD = re.compile(r"[\w*•…+/=-]+(?:\.+[\w*•…+/=-]+)*\.{0,3}")
_GAP = re.compile(r"[*•…]+|\.{2,}")


class ProviderError(CtxchatError):
    def __init__(
        self,
        code: Code,
        message: str,
        status: int | None = None,
        window: int | None = None,
        prompt_tokens: int | None = None,
    ) -> None:
        super().__init__(code, message)
        self.status = status
        self.window = window  # these two are read from an overflow's words, where it has them
        self.prompt_tokens = prompt_tokens
        self.passing = False  # the same request may work later
        self.retry_after: float | None = None  # seconds, where the server names a wait
        self.cause = message  # without the remedy
        self.facts = Facts()


def fault(endpoint: Endpoint, code: Code, cause: str, remedy: str = "") -> ProviderError:
    """An error that reads "PROVIDER CAUSE. REMEDY"."""
    cause = f"{endpoint.provider} {cause}".rstrip(".")
    stop = "" if cause.endswith(("?", "!", "…")) else "."
    error = ProviderError(code, f"{cause}{stop} {remedy or _remedy(endpoint, code)}")
    error.cause = cause
    return error


def from_answer(endpoint: Endpoint, status: int | None, answer: object) -> ProviderError:
    """The error for a failed response's parsed body or text. One inside a stream has no status."""
    fields = list(_fields(answer))
    words = "; ".join(
        dict.fromkeys(v for k, v in fields if k in ("", "error", "message", "detail", "msg", "raw"))
    )
    signs = " ".join(f"{key}: {value}" for key, value in fields)[:_READ_AT_MOST].lower()
    stated = (int(v) for k, v in fields if k in ("code", "status_code") and re.fullmatch(r"[45]\d\d", v))
    known = status or next(stated, None)
    facts = facts_in(signs)
    code = _classify(known, facts)
    cause = _CAUSES[code].format(model=endpoint.model) + (f" (HTTP {status})" if status else "")
    if said := quote(endpoint, words):
        cause += f": {said}"
    error = fault(endpoint, code, cause, _special_remedy(code, known, facts))
    error.status, error.facts, error.retry_after = known, facts, named_wait(signs)
    incurable = endpoint.dialect.incurable_500 and known == 500 and _INCURABLE.search(signs)
    error.passing = (code in ("rate_limit", "timeout") and not facts.request_limit) or known == 409
    if code == "server" and not incurable:
        error.passing = known is not None or bool(_PASSING.search(signs))
    if code == "overflow":
        figures = re.sub(r"(?<=\d),(?=\d{3})", "", signs)
        error.window, error.prompt_tokens = figure(_WINDOWS, figures), figure(_PROMPTS, figures)
    return error


def _fields(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every plain value in an error with its key. Gateways nest another service's JSON in a string."""
    if depth > 8 or key in _BESIDE_THE_POINT:
        return
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            value = value[:_READ_AT_MOST]
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _fields(item, name, depth + 1)
    elif isinstance(value, list):
        for item in value[:20]:
            yield from _fields(item, key, depth + 1)
    elif value is not None and value != "":
        yield key, str(value)[:_READ_AT_MOST]


def _classify(status: int | None, facts: Facts) -> Code:
    signs = facts.words
    if facts.request_limit:  # Groq's has the status 413, and a link to its billing page.
        return "rate_limit"
    if status == 402 or _BILLING.search(signs):
        return "billing"
    if status == 429 or (status is None and "rate_limit" in signs):
        return "rate_limit"
    if status == 401 or _AUTH.search(signs):
        return "auth"
    if facts.reply_cap or (facts.tool is not None and status in (400, 422)):  # Either may name the window.
        return "bad_request"
    if _OVERFLOW.search(signs):
        return "overflow"
    if re.search(r"content\W? must be a string(?! or)", signs):  # Only an image makes it anything else.
        return "images"
    if _PICTURES.search(signs) and _CANNOT.search(signs) and not _BAD_PICTURE.search(signs):
        return "images"
    if status == 403 and not re.search("moderation|flagged", signs):
        return "auth"
    if status in (404, 405) or _NO_MODEL.search(signs):
        return "not_found"
    if status in (408, 504):
        return "timeout"
    if status is None:
        return "bad_request" if "invalid_request" in signs else "server"
    return "server" if status >= 500 else "bad_request"


_CAUSES: dict[Code, str] = {
    "auth": "refused access",
    "billing": "says that the account is out of credit",
    "rate_limit": "is limiting the rate of requests",
    "overflow": "says that the request is too long for {model}",
    "not_found": "did not find {model} at this address",
    "timeout": "timed out",
    "bad_request": "refused the request",
    "images": "says that {model} cannot read images",
    "server": "failed",
}


def _remedy(endpoint: Endpoint, code: Code) -> str:
    match code:
        case "auth" if endpoint.key:
            source = f" ({endpoint.key_hint})" if endpoint.key_hint else ""
            return f"Check the key{source} and that it may use this model."
        case "auth":
            return f"No key was sent: set {endpoint.key_hint or 'a variable and name it with --key-env'}."
        case "billing":
            return "Add credit or raise the spending limit, or choose another model with /model."
        case "rate_limit":
            return "Wait and try again, or choose another model with /model."
        case "overflow":
            return "Make room with /compact or /drop, or lower --budget."
        case "not_found" if endpoint.wire == "ollama":
            return f"Run `ollama pull {endpoint.model}`, or check the address ({address(endpoint)})."
        case "not_found":
            return f"Check the name with /model, and the address ({address(endpoint)})."
        case "unreachable" if is_loopback(endpoint.base_url):
            return "Start the server, or give its address with --base-url."
        case "unreachable":
            return "Check the network, any proxy, and the address."
        case "bad_request":
            return "Change what it names, or choose another model with /model."
        case "images":
            return "Choose a model that can with /model, or take the image out with /drop."
        case _:
            return "Try again with /retry, or choose another model with /model."


def _special_remedy(code: Code, status: int | None, facts: Facts) -> str:
    signs = facts.words
    if facts.request_limit:
        return "Waiting cannot help: send less with a lower /budget or reply_tokens."
    if facts.reply_cap and code == "bad_request":
        return f"Ask for a shorter reply: /set reply_tokens {facts.reply_cap}."
    if code != "bad_request":
        return ""
    if status == 413:
        return "Send less: /drop a large attachment, /compact, or lower --budget."
    if "temperature" in signs:
        return "Leave the temperature unset for this model: /set temperature default."
    if "bound to a different conversation" in signs:
        return "Run /compact, which leaves the earlier thinking out."
    if "function tools with reasoning_effort" in signs:
        return "Use --wire responses."
    if re.search("thinking|reasoning", signs):
        return "Try /think default."
    return ""


def address(endpoint: Endpoint) -> str:
    """Where the server is, without the parts of a URL that can hold a secret."""
    parts = urlsplit(endpoint.base_url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def quote(endpoint: Endpoint, words: str) -> str:
    """A server's words on one line, safe to show and to store."""
    words = words[:_READ_AT_MOST]
    if re.match(r"\s*<(!doctype|html|head|body|h1|\?xml)", words, re.IGNORECASE):
        title = re.search(r"<title>([^<]+)", words, re.IGNORECASE)
        words = html.unescape(title[1] if title else re.sub(r"<[^<>]*>", " ", words))
    for secret in (endpoint.key, *url_secrets(endpoint.base_url)):
        if secret and secret.strip():
            words = _masked(words, secret.strip())
    return printable(storable(one_line(words, 500)))


def _masked(words: str, key: str) -> str:
    """Hide a key, and the pieces of it that services echo, such as sk-ab***wxyz."""
    if len(key) < 8:  # a placeholder, which may well be part of an ordinary word
        return re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", _MASK, words)

    def hide(match: re.Match[str]) -> str:
        word = match[0]
        elided = bool(_GAP.search(word))
        for piece in _GAP.split(word.rstrip(".")):
            plain = piece.isalpha() and piece.islower() and not elided
            if (
                len(piece) >= (2 if elided else 4)
                and not plain
                and (key.startswith(piece) or key.endswith(piece))
            ):
                return _MASK
        return _MASK if any(word[at : at + 12] in key for at in range(len(word) - 11)) else word

    return _WORD.sub(hide, words.replace(key, _MASK))
