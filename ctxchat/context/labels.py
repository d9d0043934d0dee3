"""What blocks and figures are called, on the screen and in reports."""

from collections.abc import Sequence

from ctxchat.conversation.message import Message
from ctxchat.conversation.model import Cost
from ctxchat.conversation.rule import CheckResult
from ctxchat.conversation.working_set import Block
from ctxchat.text import counted, one_line

SPEAKERS = {"user": "you", "assistant": "model", "tool": "tool"}
NOT_REPORTED = "not reported"
WINDOW_SOURCES = {
    "set": "as you set it",
    "server": "reported by the server",
    "catalogue": "as listed for the model",
    "default": "a cautious default: --context-window sets it",
    "overflow": "learnt from an overflow",
}


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}–{last}"


def messages(first: int, last: int) -> str:
    return f"message{'s' * (first != last)} {span(first, last)}"


def spans(ordered: Sequence[int]) -> list[str]:
    """A span for each unbroken run of these numbers."""
    runs: list[list[int]] = []
    for number in ordered:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return [span(first, last) for first, last in runs]


def block_label(block: Block) -> str:
    if block.kind == "summary" and block.covers:
        name = block.author if block.author in ("extract", "handoff") else "summary"
        return f"{name} {span(*block.covers)}" if block.covers[1] else name
    if block.kind == "first":
        return "first message"
    if block.kind == "carried":
        return "your words"
    if block.kind == "rider":
        return f"added to {block.message}" if block.message else "added"
    name = SPEAKERS[block.role] if block.kind == "message" else block.kind
    return f"{block.message} {name}" if block.message else name


def kept(reply: Message) -> str:
    """The mark of a reply that broke nothing. It names the rules, since a bare tick reads as "delivered"."""
    rules = list(dict.fromkeys(str(mark.rule) for mark in reply.marks if not mark.judge))
    if reply.unchecked:
        return f"✓ {len(rules)} of {len(rules) + reply.unchecked} rules checked"
    return f"✓ {len(rules)} rules" if len(rules) > 3 else f"✓ rule{'s' * (len(rules) > 1)} {', '.join(rules)}"


def breach(mark: CheckResult) -> str:
    """Which rule a reply broke and how. An opinion names its model."""
    rule = f"rule {mark.rule}" if mark.rule else "something you said"
    judged = f", as judged by {mark.judge}" if mark.judge else ""
    return f"{rule}{judged}{mark.reason and ': '}{one_line(mark.reason, 400)}"


def block_body(block: Block) -> str:
    """Everything that a block carries, as text to read."""
    parts = [f"{tool.name}: {tool.description}\n{tool.schema}" for tool in block.tools]
    parts += [f"(image {image.name}, {image.width}×{image.height})" for image in block.images]
    if block.reasoning:
        sealed = (
            f", {counted(len(block.reasoning.opaque), 'character')} signed" if block.reasoning.opaque else ""
        )
        parts.append(f"(thinking{sealed}) {block.reasoning.text}".strip())
    parts += [block.text] if block.text else []
    parts += [f"→ {call.name}({call.arguments})" for call in block.calls]
    return "\n\n".join(parts)


def reported(tokens: int | None) -> str:
    return NOT_REPORTED if tokens is None else f"{tokens:,}"


def percent(rate: float | None) -> str:
    return NOT_REPORTED if rate is None else f"{rate:.0%}"


def dollars(amount: float) -> str:
    size = abs(amount)
    figure = f"{size:,.2f}" if size >= 1 or size == 0 else f"{size:.4f}" if size >= 0.0001 else f"{size:.6f}"
    return f"{'-' if amount < 0 else ''}${figure}"


def cost(price: Cost | None) -> str:
    """A service's own charge is plain; one worked out from a price list has a ~."""
    if price is None:
        return "unknown"
    return (
        "free"
        if not price.dollars
        else dollars(price.dollars)
        if price.reported
        else f"~{dollars(price.dollars)}"
    )


def table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of plain text in columns; the first is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
