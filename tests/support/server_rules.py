"""What the real services refuse, in their own words. The scripted server refuses the same."""

import base64
import io
import itertools
import re

import imagesize

COMPACTION_BETA = "compact-2026-09-04"


def broken_rule(seen):
    """The words of the refusal that a request has earned, or None."""
    return next((words for rule in _RULES.get(seen.wire, ()) for words in rule(seen)), None)


def _anthropic_tools(seen):
    for index, tool in enumerate(seen.json.get("tools", [])):
        if {"oneOf", "allOf", "anyOf"} & tool["input_schema"].keys():
            place = f"tools.{index}.custom.input_schema"
            yield f"{place}: input_schema does not support oneOf, allOf, or anyOf at the top level"


def _openai_tools(seen):
    for tool in (tool.get("function", tool) for tool in seen.json.get("tools", [])):
        if {"oneOf", "allOf", "anyOf", "enum", "not"} & tool.get("parameters", {}).keys():
            yield (
                f"Invalid schema for function '{tool['name']}': schema must have type 'object' and not have"
                " 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."
            )


def _parts(seen):
    """(place, part) for each part of Anthropic's messages, and of the tool results in them."""
    for index, message in enumerate(seen.json["messages"]):
        for at, part in enumerate(message["content"] if isinstance(message["content"], list) else ()):
            inner = part.get("content") if isinstance(part.get("content"), list) else ()
            yield from ((f"messages.{index}.content.{at}", each) for each in (part, *inner))


def _anthropic_images(seen):
    images = [(place, part["source"]["data"]) for place, part in _parts(seen) if part["type"] == "image"]
    side, many = (2000, " for many-image requests") if len(images) > 20 else (8000, "")
    for place, data in images:
        if len(data) > 5 * 2**20:
            yield f"{place}.image.source.base64: image exceeds 5 MB maximum"
        if max(imagesize.get(io.BytesIO(base64.b64decode(data)))) > side:
            yield (
                f"{place}.image.source.base64.data: At least one of the image dimensions exceed max allowed"
                f" size{many}: {side} pixels"
            )


def _anthropic_blocks(seen):
    with_beta = COMPACTION_BETA in seen.headers.get("anthropic-beta", "")
    if seen.compacts and not with_beta:
        yield "compaction: Extra inputs are not permitted"
    for place, part in _parts(seen):
        if part["type"] == "text" and not part["text"].strip():
            yield f"{place}: text content blocks must contain non-whitespace text"
        if part["type"] != "compaction":
            continue
        if place != "messages.0.content.0" or not with_beta:
            yield f"{place}: compaction_block_misplaced"
        if part.get("signature") != signature(part.get("content") or ""):
            yield f"{place}: compaction_content_mismatch"


def signature(summary):
    return "signed-" + base64.b64encode(summary.encode()).decode()


def _mistral_roles(seen):
    roles = [message["role"] for message in seen.json["messages"]]
    if "mistral" in seen.json.get("model", "") and ("tool", "user") in itertools.pairwise(roles):
        yield "Unexpected role 'user' after role 'tool'"


def _gemini_signatures(seen):
    """OpenRouter's Gemini 3 wants the reasoning of each call since the last user message."""
    for message in reversed(
        seen.json["messages"] if re.match("google/gemini-3", seen.json.get("model", "")) else ()
    ):
        if message["role"] == "user":
            return
        if message.get("tool_calls") and not message.get("reasoning_details"):
            yield "Gemini models require OpenRouter reasoning details to be preserved in each request."


_RULES = {
    "anthropic": (_anthropic_tools, _anthropic_images, _anthropic_blocks),
    "responses": (_openai_tools,),
    "chat": (_openai_tools, _mistral_roles, _gemini_signatures),
}
