"""The presets for Azure OpenAI, Bedrock and Vertex."""

import pytest

from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.providers.catalogue import resolve
from ctxchat.providers.connect import connect
from ctxchat.providers.discovery import in_use
from ctxchat.providers.keys import keyed_endpoint
from ctxchat.settings.config import Config
from tests.support.server_client import ask

AZURE, MANTLE = "https://acme.openai.azure.com", "https://bedrock-mantle.eu-west-1.api.aws"
VERTEX = "aiplatform.googleapis.com/v1/projects/acme/locations/{}/endpoints/openapi"


@pytest.mark.parametrize(
    ("name", "variables", "address", "wire"),
    [
        ("azure/mine", {"AZURE_OPENAI_ENDPOINT": f"{AZURE}/"}, f"{AZURE}/openai/v1", "responses"),
        ("azure/mine", {"AZURE_OPENAI_ENDPOINT": f"{AZURE}/openai/v1/"}, f"{AZURE}/openai/v1", "responses"),
        (
            "bedrock/anthropic.claude-sonnet-5",
            {"AWS_REGION": "eu-west-1"},
            f"{MANTLE}/anthropic",
            "anthropic",
        ),
        ("bedrock/openai.gpt-5.5", {"AWS_REGION": "eu-west-1"}, f"{MANTLE}/openai/v1", "responses"),
        ("bedrock/openai.gpt-oss-120b", {"AWS_DEFAULT_REGION": "eu-west-1"}, f"{MANTLE}/v1", "chat"),
        ("vertex/google/m", {"GOOGLE_CLOUD_PROJECT": "acme"}, f"https://{VERTEX.format('global')}", "chat"),
        (
            "vertex/google/m",
            {"GOOGLE_CLOUD_PROJECT": "acme", "GOOGLE_CLOUD_LOCATION": "us-east5"},
            f"https://us-east5-{VERTEX.format('us-east5')}",
            "chat",
        ),
    ],
)
def test_the_address_follows_from_the_environment(monkeypatch, name, variables, address, wire):
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    provider = resolve(ModelChoice(name), Config())
    assert (provider.base_url, provider.wire) == (address, wire)
    assert in_use(provider.name, Config()) is None  # With no key, nothing is run and nobody is asked.


async def test_a_missing_or_wrong_variable_is_named(monkeypatch):
    with pytest.raises(CtxchatError, match="Set AWS_REGION"):
        await connect(ModelChoice("bedrock/m"), Config(), print)
    monkeypatch.setenv("AWS_REGION", "EU (Ireland)")
    with pytest.raises(CtxchatError, match="AWS_REGION is not valid"):
        resolve(ModelChoice("bedrock/m"), Config())


async def test_azure_is_reached_with_its_own_variables(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "azure-key")
    server.key = "azure-key"
    reply, _ = await ask(await connect(ModelChoice("azure/mine"), Config(), print))
    assert (reply.text, server.requests[0].path) == ("OK.", "/openai/v1/responses")


async def test_bedrock_takes_a_bearer_key_on_anthropics_wire(server, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "bedrock-key")
    config = Config(providers={"bedrock": {"base_url": f"{server.url}/anthropic", "wire": "anthropic"}})
    await ask(await connect(ModelChoice("bedrock/anthropic.claude-sonnet-5"), config, print))
    (seen,) = server.requests
    assert (seen.path, seen.headers["Authorization"]) == ("/anthropic/v1/messages", "Bearer bedrock-key")


async def test_gcloud_is_run_only_for_googles_own_address_and_its_failure_names_it(server, monkeypatch, home):
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "acme")
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(CtxchatError, match="Set GOOGLE_OAUTH_ACCESS_TOKEN"):
        await keyed_endpoint(resolve(ModelChoice("vertex/m"), Config()), "m")
    gcloud = home / "gcloud"
    gcloud.write_text("#!/bin/sh\nexit 1")
    gcloud.chmod(0o700)
    with pytest.raises(CtxchatError, match="gcloud auth login"):
        await keyed_endpoint(resolve(ModelChoice("vertex/m"), Config()), "m")
    gcloud.write_text('#!/bin/sh\necho "$2"')
    assert (await keyed_endpoint(resolve(ModelChoice("vertex/m"), Config()), "m")).key == "print-access-token"
    assert resolve(ModelChoice("vertex/m", server.url), Config()).key_command is None
