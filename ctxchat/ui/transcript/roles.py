"""The look of each role, as a Textual style in theme variables."""

from ctxchat.ui.transcript.gutter import FATES

ROLES: dict[str, str] = {
    # Any text
    "muted": "$text-muted",
    "faint": "$foreground 35%",
    "success": "$text-success",
    "warning": "$text-warning",
    "error": "$text-error",
    "added": "$text-success",
    "removed": "$text-error",
    "key": "$text-primary",
    "heading": "$text-primary bold",
    "match": "$text-warning bold reverse",
    "selected": "$text on $primary 45%",
    # Markdown
    "title": "$text-primary bold underline",
    "strong": "bold",
    "emphasis": "italic",
    "struck": "strike",
    "literal": "$text-accent",
    "link": "$text-primary underline",
    "quote": "$foreground 80% italic",
    "bullet": "$text-primary",
    # Code
    "code": "on $foreground 6%",
    "comment": "$text-muted italic",
    "keyword": "$text-secondary",
    "string": "$text-success",
    "number": "$text-warning",
    "function": "$text-primary",
    "type": "$text-accent",
    # Messages
    "you": "$text-primary bold",
    "model": "$text-secondary bold",
    "tool": "$text-accent",
    "attachment": "$text-primary",
    "thought": "$text-muted italic",
    "label": "$text-warning italic",
    "pinned": "$text-accent bold",
    "suggested": "$text-accent",
    "offending": "$text-error on $error 15% underline",
    "cursor": "$text-accent",
    "cut": "$text-warning bold",
    "stroke": "$warning 50%",
    # The budget bar
    "solid": "reverse",
    "track": "on $foreground 10%",
    # Whole rows
    "asked": "on $primary 12%",
    "current": "on $foreground 6%",
    "chosen": "on $block-cursor-blurred-background",
    "marked": "on $accent 14%",
    **{str(fate): sign.colour for fate, sign in FATES.items()},
}
