"""The words on the inspector's frame: its title, and the keys of the part that has the focus."""

from textual.content import Content

from ctxchat.conversation.request import Purpose
from ctxchat.store.reader import Reader
from ctxchat.ui.inspector import figures
from ctxchat.ui.inspector.next_request import NextRequest
from ctxchat.ui.inspector.request_view import RequestView
from ctxchat.ui.inspector.static_rows import DOT, content, dotted, run

PURPOSES: dict[Purpose, str] = {
    "chat": "chat",
    "summary": "summary",
    "handoff": "handoff",
    "extract": "rule scan",
    "delegate": "sub-agent",
    "replay": "replay",
    "judge": "judge",
    "side": "side call",
}
_READING = (("←→", "request"), ("v", "view"), ("c", "copy"), ("Esc", "back"))
_KEYS = {
    "overview": (("Enter", "open"), ("←→", "request"), ("v", "view"), ("1", "every block")),
    "blocks": (
        ("Enter", "open"),
        ("←→", "request"),
        ("v", "view"),
        ("c", "copy"),
        ("d", "drop"),
        ("p", "keep"),
    ),
    "text": (("Esc", "back"), ("c", "copy")),
    "diff": _READING,
    "raw": (("i", "indent"), *_READING),
    "template": _READING,
    "next": (("Enter", "open"), ("→", "the whole next request")),
    "rules": (
        ("Enter", "details"),
        ("p", "pin"),
        ("a", "always"),
        ("d", "remove"),
        ("e", "edit"),
        ("w", "why"),
    ),
    "cache": (("Enter", "every request"),),
}


def _reconstructed(session: Reader) -> bool:
    return bool(session.origin) and session.requests.last_chat() is None


def title(shown: RequestView, session: Reader) -> Content:
    record, tokens = shown.record, shown.working_set.tokens
    if record is None:
        name = "Reconstructed" if _reconstructed(session) else "To be sent"
        estimate = [DOT, run(f"~{tokens:,} / {shown.budget:,} tokens", "muted")] if tokens else []
        return content([run(name, "strong"), *estimate])
    runs = [run("Sent to the model" if shown.following else f"Sent in request {record.number:,}", "strong")]
    if record.purpose != "chat":
        runs = [run(f"Request {record.number:,}", "strong"), DOT, run(PURPOSES[record.purpose], "label")]
    size = run(f"{figures.size(record)} tokens", "warning" if record.tokens > record.budget else "muted")
    if record.truncated or record.ending == "failed":
        runs += [DOT, run("! truncated" if record.truncated else "✗ failed", "error", "strong")]
    return content([*runs, DOT, size])


def unsent_note(session: Reader, ahead: NextRequest) -> str:
    if not ahead.next.working_set.blocks and ahead.next.cut:
        return ahead.next.cut
    if _reconstructed(session):
        return (
            "Reconstructed from the import. This is what ctxchat would send; "
            "what the other program sent may have differed."
        )
    return "" if ahead.settled.blocks else "All that the model gets will appear here."


def hints(part: str | None, width: int) -> Content:
    keys = [[run(key, "heading"), run(f" {does}", "muted")] for key, does in _KEYS.get(part or "", ())]
    return content(dotted(keys, width, run("  ")))
