"""Errors in each service's shape are given the right kind, figures and words."""

import json

import pytest

from ctxchat.providers.faults import from_answer
from tests.support.server_client import model_for

KEY = "sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8tWx1z"


def failure(status, body, dialect="openai", key=KEY):
    body = {"error": {"message": body}} if isinstance(body, str) and body[:1] != "<" else body
    return from_answer(model_for("chat", dialect, key=key, key_hint="MY_KEY").endpoint, status, body)


@pytest.mark.parametrize(
    ("status", "body", "code", "passing"),
    [
        (429, {"error": {"code": "insufficient_quota"}}, "billing", False),
        (None, {"type": "error", "code": "insufficient_quota", "message": "No"}, "billing", False),
        (429, {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}, "billing", False),
        (400, "Your credit balance is too low", "billing", False),
        (402, "Pay up", "billing", False),
        (429, [{"error": {"message": "You exceeded your current quota, see billing"}}], "rate_limit", True),
        (429, "Too many tokens a minute: reduce the prompt or context length", "rate_limit", True),
        (400, [{"error": {"details": [{"reason": "API_KEY_INVALID"}]}}], "auth", False),
        (401, {"detail": "Unauthorized"}, "auth", False),
        (404, {"error": "model 'x' not found"}, "not_found", False),
        (400, {"message": "Invalid model: x"}, "not_found", False),
        (400, "unknown variant `image_url`, expected `text`", "images", False),
        (404, "No endpoints found that support image input", "images", False),
        (500, "image input is not supported - hint: provide the mmproj", "images", False),
        (400, "You uploaded an unsupported image. It is not supported", "bad_request", False),
        (400, "Unsupported parameter: 'temperature'", "bad_request", False),
        (408, "Slow", "timeout", True),
        (409, "Locked", "bad_request", True),
        (529, {"type": "error", "error": {"type": "overloaded_error"}}, "server", True),
        (None, {"type": "error", "error": {"type": "overloaded_error"}}, "server", True),
        (
            None,
            {"error": {"code": 502}, "choices": [{"delta": {"content": "context length"}}]},
            "server",
            True,
        ),
        (502, "<html><head><title>Bad Gateway</title></head></html>", "server", True),
    ],
)
def test_an_error_is_retried_only_if_that_can_help(status, body, code, passing):
    error = failure(status, body)
    assert (error.code, error.passing) == (code, passing)
    assert error.message.startswith("openai ")
    assert "<" not in error.message


def test_llama_servers_template_fault_is_not_retried():
    assert not failure(500, "Jinja Exception: System message must be at the beginning", "llamacpp").passing


LLAMA = {"error": {"type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 4096}}


@pytest.mark.parametrize(
    ("body", "window", "prompt"),
    [
        ("prompt is too long: 5000 tokens > 4096 maximum", 4096, 5000),
        (
            "maximum context length is 4096 tokens. You requested 6000 tokens (5000 in the messages, 1000",
            4096,
            5000,
        ),
        ("maximum context length is 4,096 tokens. However, you requested about 5,000 tokens", 4096, 5000),
        ("maximum context length is 4096 tokens. However, your request has 5000 input tokens", 4096, 5000),
        ("The input token count (5000) exceeds the maximum number of tokens allowed (4096).", 4096, 5000),
        ("Prompt contains 5000 tokens, too large for model with 4096 maximum context length", 4096, 5000),
        ("Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)", 4096, 5000),
        ("the model is loaded with context length of only 4096 tokens", 4096, None),
        ("`inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000 `inputs` tokens", 4096, None),
        ("Range of input length should be [1, 4096]", 4096, None),
        ("Your request exceeded model token limit: 4096", 4096, None),
        ("total number of tokens in the prompt cannot exceed 4096 - received 5000", 4096, None),
        ("Please reduce the length of the messages. Current length is 5000 while limit is 4096", 4096, None),
        ("Request body too large for gpt-4o model. Max size: 4096 tokens.", 4096, None),
        ("prompt token count of 5000 exceeds the limit of 4096", 4096, None),
        ("Prompt exceeds max length", None, None),
        (LLAMA, 4096, 5000),
        ({"error": json.dumps(LLAMA)}, 4096, 5000),
        (
            {"error": {"message": "Provider returned error", "metadata": {"raw": json.dumps(LLAMA)}}},
            4096,
            5000,
        ),
        ("Your input exceeds the context window of this model.", None, None),
        ("the prompt is longer than the context length currently available", None, None),
        ("prompt too long; exceeded max context length by 904 tokens", None, None),
    ],
)
def test_an_overflow_teaches_the_window_and_never_a_wrong_one(body, window, prompt):
    error = failure(400, body)
    assert (error.code, error.window, error.prompt_tokens) == ("overflow", window, prompt)


@pytest.mark.parametrize(
    "echo",
    [KEY, f"'Bearer {KEY}'", "sk-proj-Ab3d********Wx1z", "****Wx1z", "sk-proj-Ab3d...", "Wx1z", KEY[5:30]],
)
def test_no_part_of_a_key_reaches_a_message(echo):
    for padding in ("", "x " * 235):  # the second puts the key where a long message is cut
        message = failure(401, f"{padding}Wrong key: {echo}. Sorry").message
        assert not any(part in message for part in ("Ab3d", "Wx1z", "Op5q", "sk-pr"))
        assert "[key]" in message
        assert "MY_KEY" in message


def test_a_placeholder_key_does_not_spoil_ordinary_words():
    assert "max_tokens exceeds" in failure(400, "max_tokens exceeds", key="x").message
    assert "model is required" in failure(400, "model is required", key="sk-no-key-required").message


def test_a_servers_words_cannot_drive_the_terminal_or_flood_it():
    message = failure(400, "\x1b]0;title\x07\ud800[/bold]\n" + "9" * 1_000_000).message
    assert message.isprintable()
    assert "[/bold]" in message
    assert len(message) < 700
