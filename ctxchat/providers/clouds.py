"""The clouds whose address follows from the environment, by the variables that their own SDKs read."""

import os
import re
import shutil
from collections.abc import Callable

from ctxchat.errors import UsageError

Place = tuple[str, str]  # the address, which is "" if the environment does not tell it, and the wire


def gcloud_token() -> tuple[str, ...] | None:
    """The command that gives Vertex's token, which lasts an hour. On Windows it is gcloud.cmd."""
    program = shutil.which("gcloud")
    return (program, "auth", "print-access-token") if program else None


def _variable(*names: str, form: str = r"[a-z0-9-]+", example: str) -> str:
    """The first that is set. It goes into an address, so it must not be able to name another host."""
    for name in names:
        if value := os.environ.get(name, "").strip():
            if not re.fullmatch(form, value):
                raise UsageError(f"{name} is not valid. It should look like {example}.")
            return value
    return ""


def _azure(model: str) -> Place:
    example = "https://NAME.openai.azure.com"
    root = _variable("AZURE_OPENAI_ENDPOINT", form=r"https?://[^\s/?@]+(/\S*)?", example=example)
    return root and re.sub(r"(?<!/)/openai\b.*|/$", "", root) + "/openai/v1", "responses"


def _bedrock(model: str) -> Place:
    region = _variable("AWS_REGION", "AWS_DEFAULT_REGION", example="us-east-1")
    path, wire = "/v1", "chat"
    if "anthropic." in model:
        path, wire = "/anthropic", "anthropic"
    elif re.search(r"openai\.gpt-\d", model):
        path, wire = "/openai/v1", "responses"
    return region and f"https://bedrock-mantle.{region}.api.aws{path}", wire


def _vertex(model: str) -> Place:
    project = _variable("GOOGLE_CLOUD_PROJECT", form=r"[a-z0-9][a-z0-9.:-]*", example="my-project")
    location = _variable("GOOGLE_CLOUD_LOCATION", example="us-central1") or "global"
    host = "aiplatform.googleapis.com" if location == "global" else f"{location}-aiplatform.googleapis.com"
    return project and f"https://{host}/v1/projects/{project}/locations/{location}/endpoints/openapi", "chat"


CLOUDS: dict[str, Callable[[str], Place]] = {"azure": _azure, "bedrock": _bedrock, "vertex": _vertex}
