"""A sub-agent's session: a task in a clean context that has the pinned rules, and a short report back."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from ctxchat.chat.host import Approval, ApprovalRequest, Host, Notice, Update
from ctxchat.chat.session import Session
from ctxchat.chat.tools import specs
from ctxchat.context.losses import losses
from ctxchat.context.tokens import clip
from ctxchat.context.wording import CLIPPED
from ctxchat.conversation.events import MessageAdded, RuleChanged, SetupChanged
from ctxchat.conversation.message import Message
from ctxchat.store.sessions import Store
from ctxchat.text import counted

REPORT_WORDS = 80
_LONGEST_REPORT = 300  # tokens; the rest stays in the sub-agent's request
_INSTRUCTION = f"\n\nDo this task, then reply with only a report of at most {REPORT_WORDS} words."
_WITHHELD = (specs.DELEGATE.name, specs.FORGET.name, specs.NOTE.name)


class _Relay(Host):
    """A sub-agent's warnings and approvals reach the user, and its transcript does not."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def notify(self, update: Update) -> None:
        if isinstance(update, Notice) and update.level == "warning":
            self._host.notify(Notice(f"Sub-agent: {update.text}", "warning"))

    async def approve(self, asking: ApprovalRequest) -> Approval:
        return await self._host.approve(asking)


@contextmanager
def opened(parent: Session, task: str) -> Iterator[Session]:
    """Its events live in memory. Its requests go on the parent's record, and count in its cost."""
    state = parent.state
    with closing(Store(None)) as scratch:
        agent = Session(parent.services, scratch.create(), _Relay(parent.host), parent=parent)
        off = (*state.setup.tools_off, *_WITHHELD)
        rules = (rule for rule in state.active if rule.status == "pinned" or rule.guards)
        agent.append(
            SetupChanged(replace(state.setup, tools=(), tools_off=off, compact_every=0, handoff_every=0)),
            # A report need not pass the rules' checks, so nothing is enforced. Guards on tools still bind.
            *(RuleChanged(replace(rule, source=None, enforced=False)) for rule in rules),
            MessageAdded(Message(1, "user", task + _INSTRUCTION)),
        )
        parent.status("The sub-agent is working")
        try:
            yield agent
        finally:
            parent.status()
        parent.configure(approved=tuple(dict.fromkeys((*parent.setup.approved, *agent.setup.approved))))


def report(reply: str) -> str:
    whole = reply.strip() or "The sub-agent gave no report."
    text = clip(whole, _LONGEST_REPORT)
    return text if text == whole else text + CLIPPED


def not_told(parent: Session, agent: Session, task: str) -> str:
    state = parent.state
    told = any(entry.message.text.endswith(task) for entry in state.entries[-1:])  # by /delegate
    withheld = (
        (len(state.entries) + bool(state.head.opening) - told, "message"),
        (len(state.head.summaries), "summary", "summaries"),
        (len(state.notes), "note"),
        (len(state.active) - len(state.pinned), "suggested rule"),
    )
    counts = ", ".join(counted(*each) for each in withheld if each[0]) or "nothing"
    lost = (f"○ not told the {loss.kind}: {loss.text}" for loss in losses(state, agent.state)[:40])
    return "\n".join((f"The sub-agent was not told: {counts}.", *lost))
