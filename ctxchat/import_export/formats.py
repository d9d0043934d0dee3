"""The table of the formats that chats are imported from and exported to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    label: str
    reader: str  # its module in `readers`
    records_context: bool  # the file says what was taken out of the model's context, and when


OWN = "ctxchat"
OWN_VERSION = 2  # It only adds to version 1.
# A file is of the first format that recognises one of its opening records.
IMPORTS = {
    OWN: Format("ctxchat JSON", "own", True),
    "claude-code": Format("Claude Code", "claude_code", True),
    "codex": Format("Codex", "codex", True),
    "pi": Format("pi", "pi", True),
    "opencode": Format("opencode", "opencode", True),
    "gemini-cli": Format("Gemini CLI", "gemini_cli", False),
    "open-webui": Format("Open WebUI", "open_webui", False),
    "aider": Format("aider", "aider", False),
    "text": Format("text or Markdown with speaker labels", "pasted", False),
    "chatgpt": Format("ChatGPT", "chatgpt", False),
    "claude-ai": Format("Claude.ai", "claude_ai", False),
    "sillytavern": Format("SillyTavern", "sillytavern", False),
    "aichat": Format("aichat", "aichat", True),
    "llm-logs": Format("llm logs", "llm_logs", False),
    "sharegpt": Format("ShareGPT", "sharegpt", False),
    "openai": Format("OpenAI messages", "openai", False),
}
# Each with its module in `writers`.
EXPORTS = {"md": "markdown", "html": "page", "json": "own", "openai": "openai"}


def records_context(name: str) -> bool:
    """Whether a session of this origin shows what its model was sent. "" is a chat held here."""
    return not name or (name in IMPORTS and IMPORTS[name].records_context)


def label(name: str) -> str:
    return IMPORTS[name].label if name in IMPORTS else name


def reconstruction_note(name: str) -> str:
    """What to say beside a working set that was worked out from an import of this origin."""
    if records_context(name):
        return (
            f"Reconstructed from the {label(name)} file, which records its compactions but not its requests. "
            "The tool's own instructions and tool list may be missing."
        )
    return (
        f"Reconstructed from the {label(name)} file, which does not record what the model was sent. "
        "The tool may have left out messages that are shown here."
    )
