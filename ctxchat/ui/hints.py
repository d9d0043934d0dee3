"""Which keys the footer shows: those that help now, the most useful first."""

from textual.content import Content
from textual.widget import Widget

from ctxchat.chat.session import SessionView
from ctxchat.conversation.message import Message
from ctxchat.ui.bars import hint
from ctxchat.ui.composer.composer import Composer
from ctxchat.ui.keys import ACTIONS, Keymap
from ctxchat.ui.panes import Panes


def hints(
    session: SessionView, keymap: Keymap, panes: Panes, match: str, focused: Widget | None, busy: bool
) -> list[Content]:
    def key(name: str, meaning: str) -> Content:
        action = {"message": f"message({name!r})", "screen": name}.get(ACTIONS[name].scope, "")
        return hint(keymap.label(name), meaning, action)

    item = panes.transcript.selected
    if item and focused is panes.transcript:
        if not isinstance(item.value, Message):
            return [key("stop", "back"), hint("Enter", "what it lost"), hint("↑↓", "move")]
        number = item.value.number
        several = len(session.log.alternatives(item.event)) > 1
        return [
            key("stop", "back"),
            *([key("older_match", "older"), key("newer_match", "newer"), Content(match)] if match else []),
            *([key("previous", "previous"), key("next", "next")] if several else []),
            key("why", "why"),
            key("retry", "retry"),
            key("edit", "edit"),
            key("drop", "drop" if session.state.entry(number) else "undrop"),
            key("keep", "unkeep" if number in session.state.kept else "keep"),
            key("copy", "copy"),
            key("copy_code", "copy code") if "```" in item.value.text else Content(),
            hint("Enter", "more"),
        ]
    if focused and not isinstance(focused, Composer):
        return [key("stop", "back"), key("next_pane", "next pane"), key("help", "help")]
    if busy:
        return [key("stop", "stop")]
    other = ("back to chat" if panes.narrow else "hide inspector") if panes.inspecting else "what was sent"
    return [
        key("help", "help"),
        key("inspector", other),
        key("palette", "commands"),
        key("sessions", "sessions"),
        key("next_pane", "panes"),
    ]
