"""Model lists, what a first run offers, and `ctxchat doctor`."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

from ctxchat.cli.doctor import doctor
from ctxchat.conversation.model import ModelChoice
from ctxchat.errors import CtxchatError
from ctxchat.providers.catalogue import CATALOGUE
from ctxchat.providers.discovery import ModelOffer, discover
from ctxchat.providers.listing import Listed, list_models
from ctxchat.settings import paths
from ctxchat.settings.config import Config
from tests.support.asking import connected
from tests.support.pages import Pages
from tests.support.real_servers import free_port


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands at every usual address, under the provider's name, so that any contact is seen."""
    monkeypatch.setattr(paths, "cache_dir", lambda: tmp_path / "cache")
    with Pages() as pages:
        for name, provider in CATALOGUE.items():
            older = provider.older_url and f"{pages.url}/older/v1"
            moved = replace(provider, base_url=f"{pages.url}/{name}/v1", older_url=older)
            monkeypatch.setitem(CATALOGUE, name, moved)
        yield pages


def contacted(server):
    return {path.split("/")[1] for _, path, _ in server.seen}


def models(*names, **more):
    return {"data": [{"id": name, **more} for name in names]}


async def test_every_page_of_a_list_is_read_and_a_loop_ends(server):
    server.pages["/v1/models"] = models("a", max_input_tokens=1000) | {"has_more": True}
    for last in "ab":
        server.pages[f"/v1/models?limit=1000&after_id={last}"] = models("b") | {"has_more": True}
    listed = await list_models(ModelChoice("anthropic", server.url), Config())
    assert listed == [Listed("anthropic/a", 1000), Listed("anthropic/b")]


async def test_a_list_holds_only_names_that_can_be_chosen(server):
    server.pages["/models"] = models("models/flash", "models/text-embedding-004", "\x1b[2J", 7, None)
    assert await list_models(ModelChoice("gemini/x", server.url), Config()) == [Listed("gemini/flash")]


async def test_an_answer_that_is_no_list_is_an_error(server):
    server.pages["/models"] = {"hello": 1}
    with pytest.raises(CtxchatError, match="list of models"):
        await list_models(ModelChoice("mine", server.url), Config())


async def test_keys_are_offered_without_a_request_and_servers_with_one(server, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "secret")
    monkeypatch.setenv("GROQ_API_KEY", " ")
    server.pages["/ollama/api/tags"] = {"models": [{"name": "a"}, {"name": "b"}]}
    server.pages["/vllm/v1/models"] = models("only")
    mine = {"base_url": f"{server.url}/mine", "key_command": "no-such-program-here"}
    offers = await discover(Config(providers={"mine": mine, "unfinished": {"wire": "chat"}}))
    assert offers[:4] == [
        ModelOffer("gemini", None, "Google Gemini", "key in GOOGLE_API_KEY"),
        ModelOffer("ollama", None, "Ollama", f"2 models at {server.url}/ollama/v1"),
        ModelOffer("vllm", "vllm/only", "vLLM", f"1 model at {server.url}/vllm/v1"),
        ModelOffer("mine", None, "mine", f"key from key_command, at {server.url}/mine"),
    ]
    builtin = [(offer.model, offer.detail) for offer in offers[4:]]
    assert builtin == [("builtin/smollm2", "270 MB download"), ("builtin/smollm2-1.7b", "3.4 GB download")]
    assert contacted(server) == {"ollama", "llamacpp", "older", "lmstudio", "vllm"}


async def test_the_search_for_servers_can_be_turned_off(server):
    assert {offer.provider for offer in await discover(Config({"find_servers": False}))} == {"builtin"}
    assert server.seen == []


async def test_llama_servers_old_port_is_used_only_if_it_is_llama_server(server, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", "secret")
    for owner, place in (("someone", "llamacpp"), ("llamacpp", "older")):
        assert not any("/older" in path and headers["Authorization"] for _, path, headers in server.seen)
        server.pages["/older/v1/models"] = models("m", owned_by=owner)
        async with connected(ModelChoice("llamacpp/m")) as model:
            assert model.endpoint.base_url == f"{server.url}/{place}/v1"


def test_doctor_contacts_only_what_is_set_up_and_shows_no_key(server, monkeypatch, home):
    (home / "config.toml").write_text("find_servers = false\n")
    monkeypatch.setenv("GROQ_API_KEY", "gsk-secret")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/proxy")
    server.pages |= {"/groq/v1/models": models("a", "b"), "/proxy/models": models("c")}
    result = CliRunner().invoke(doctor)
    assert result.exit_code == 0
    assert f"2 models at {server.url}/groq/v1, with the key from GROQ_API_KEY" in result.output
    assert "no key (MISTRAL_API_KEY)" in result.output
    assert str(home / "sessions.db") in result.output
    assert "secret" not in result.output
    assert contacted(server) == {"groq", "proxy"}


def test_doctor_fails_for_a_configured_server_but_not_for_an_absent_one(server, home):
    assert CliRunner().invoke(doctor).exit_code == 0
    (home / "config.toml").write_text(f'[providers.mine]\nbase_url = "http://127.0.0.1:{free_port()}"\n')
    result = CliRunner().invoke(doctor)
    assert result.exit_code == 1
    assert "cannot be reached" in result.output


def test_doctor_reports_a_broken_config_and_contacts_nobody(server, monkeypatch, home):
    monkeypatch.setenv("GROQ_API_KEY", "gsk-secret")
    (home / "config.toml").write_text("modle = 1\n")
    result = CliRunner().invoke(doctor)
    assert (result.exit_code, server.seen) == (1, [])
    assert "Did you mean model?" in result.output
