"""The few lines that end a watch."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ctxchat.context import labels, presence
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.store.reader import Reader
from ctxchat.text import counted, one_line

_MOST_CHATS = 3
_MOST_RULES = 5
_SOURCES = {
    "tools": "tool definitions",
    "system": "system prompt",
    "project": "project instructions",
    "app": "the app's own notes",
    "summary": "summary",
    "rider": "added by --guard",
    "unseen": "held by the server",
}
_SPEAKERS = {"user": "you", "assistant": "replies", "tool": "tool results"}
_FATES = {"absent": "Lost", "paraphrased": "Only paraphrased", "hidden": "Cannot be seen"}


def closing_report(chats: Sequence[Reader]) -> str:
    """`chats` has the one used last at its end."""
    lines = [line for chat in chats[-_MOST_CHATS:] for line in _chat_lines(chat)]
    if earlier := len(chats[:-_MOST_CHATS]):
        lines.append(f"`ctxchat sessions` lists the {counted(earlier, 'other chat')}.")
    return "\n".join(lines)


def _chat_lines(chat: Reader) -> Iterator[str]:
    totals = chat.requests.totals()
    cuts = sum(1 for _ in chat.cuts())
    cost = "cost unknown" if totals.unpriced == totals.requests else f"cost ~{labels.dollars(totals.dollars)}"
    yield (
        f"Watched “{chat.title}”: {counted(totals.requests, 'request')}, {counted(cuts, 'cut')}, "
        f"cache hit rate {labels.percent(totals.hit_rate)}, {cost}."
    )
    if last := chat.requests.last_chat():
        sent = chat.requests.working_set(last)
        yield f"  The last request held ~{sent.tokens:,} tokens: {_sources(sent)}."
        yield from (f"  {line}" for line in _rule_lines(chat, sent))
        if (record := chat.requests.record(last)).truncated:
            yield f"  The server reports reading only {record.usage.input_tokens:,} of them."
    if any(record.purpose == "summary" and not record.error for record in chat.requests.recent(1)):
        yield "  The app has written a summary since. Its next request will show what that lost."
    yield f"  To open it: ctxchat -r {chat.name}"


def _sources(sent: WorkingSet) -> str:
    sizes: Counter[str] = Counter()
    for block in sent.blocks:
        sizes[_SOURCES.get(block.kind) or _SPEAKERS[block.role]] += block.tokens
    whole = max(1, sent.raw_tokens)
    return ", ".join(f"{name} {size / whole:.0%}" for name, size in sizes.most_common() if size > whole / 200)


def _rule_lines(chat: Reader, sent: WorkingSet) -> list[str]:
    state = chat.state
    own = WorkingSet(tuple(block for block in sent.blocks if _states_rules(block)))
    lines, lost = [], False
    for rule in sorted(state.active, key=lambda rule: rule.status != "pinned"):
        verdict = presence.find(rule.text, own).verdict
        added = any(block.kind == "rider" and rule.text in block.text for block in sent.blocks)
        if fate := "Put back" if added else _FATES.get(verdict):
            lines.append(f"{fate}: {one_line(rule.text, 100)}")
            lost |= not added and verdict != "hidden" and rule.status == "pinned"
    if not lines:
        return [
            f"{counted(len(state.active), 'rule')} found, and none lost."
            if state.active
            else "No rule was found."
        ]
    more = [f"And {counted(len(lines) - _MOST_RULES, 'more rule')}."] if len(lines) > _MOST_RULES else []
    cure = ["--guard puts such rules back."] if lost and state.setup.watched != "guard" else []
    return [*lines[:_MOST_RULES], *more, *cure]


def _states_rules(block: Block) -> bool:
    return block.kind == "summary" or (block.role in ("user", "system") and block.kind != "rider")
