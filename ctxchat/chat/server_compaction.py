"""A summary by the provider's own compaction, and going on without one that can no longer be sent."""

from dataclasses import replace

from ctxchat.chat.client import ModelClient
from ctxchat.chat.recorder import Call
from ctxchat.chat.session import Session
from ctxchat.context import cuts, wording
from ctxchat.context.assemble import assemble, instruction
from ctxchat.context.cuts import Plan
from ctxchat.context.tokens import count
from ctxchat.conversation.cut import Summary
from ctxchat.conversation.message import Compaction
from ctxchat.conversation.model import ModelProfile
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.json_values import Json, mappings, parsed, string
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.reply import ReplyBuilder
from ctxchat.providers.wires import WIRES
from ctxchat.providers.wires.turns import compaction_items

ENCRYPTED = "[The provider compacted the earlier conversation. Its summary is encrypted.]"


def is_offered(profile: ModelProfile) -> bool:
    return WIRES[profile.wire].compacting is not None and not profile.name.startswith("bedrock/")


def is_encrypted(profile: ModelProfile) -> bool:
    compacting = WIRES[profile.wire].compacting
    return compacting is not None and compacting.encrypted


async def write(session: Session, plan: Plan, focus: str = "") -> Summary | None:
    """It stands for the earlier summaries too. None leaves the summary to the model, and a failure raises."""
    model = await session.connect(session.setup.model)
    if not (is_offered(model.profile) and model.endpoint.compacts):
        return _left_to_model(session, f"{model.profile.name} has no compaction of its own.")
    encrypted, state, budget = is_encrypted(model.profile), session.state, session.budget
    if focus and encrypted:
        return _left_to_model(session, "The provider's compaction takes no focus.")
    working_set = _to_compact(session, plan, focus, encrypted)
    if budget.scaled(working_set.raw_tokens) > budget.ceiling or _is_stranded(session):
        return _left_to_model(session, "This history cannot be sent to the provider's compaction.")
    session.status("Compacting at the provider")
    call = Call("summary", replace(session.setup, reply_tokens=None), working_set)
    try:
        record = await ModelClient(session, compact=True).send(call, _objection)
    except ProviderError as error:
        unknown = error.code == "not_found" or (
            error.code == "bad_request" and "compact" in error.facts.words
        )
        if not unknown and error.code != "overflow":
            raise
        # A compaction that is in use shows that the service has them, and must go on being sent.
        model.learn(compacts=not unknown or any(each.compaction for each in state.head.summaries))
        return _left_to_model(session, f"{error.cause}.")
    if record.error:
        raise CtxchatError("summary_failed", record.error)
    if not (items := list(mappings(parsed(record.answer)))):
        return _left_to_model(session, "The server sent no compaction.")
    summary = _summary(session, plan, record, items, encrypted)
    size = count(summary.text) + (summary.compaction.tokens if summary.compaction else 0)
    if size >= min(cuts.freed(state, replace(plan, merges=True), budget), budget.raw_room(state) // 2):
        return _left_to_model(session, "The provider's compaction would free too little.")
    return summary


def _left_to_model(session: Session, reason: str) -> Summary | None:
    session.notice(f"{reason} The model writes the summary instead.", once=True)
    return None


def _objection(reply: ReplyBuilder) -> str:
    if reply.ending != "complete":
        return "The provider's compaction was cut off or refused."
    return "" if reply.answer.strip() else "The provider's compaction was empty."


def _to_compact(session: Session, plan: Plan, focus: str, encrypted: bool) -> WorkingSet:
    """The start of the last request, up to the end of what is cut."""
    state = session.state
    entries = [entry for entry in state.entries if entry.number <= plan.entries[-1].number]
    if encrypted:
        # It keeps user messages word for word, so a rule that was unpinned later could never be taken out.
        entries = [replace(entry, addenda=()) for entry in entries]
        opening = None if any(each.compaction for each in state.head.summaries) else state.head.opening
        state = replace(state, head=replace(state.head, opening=opening, lines=()))
    blocks = assemble(replace(state, entries=entries)).blocks
    if focus:
        words = max(15, cuts.summary_allowance(state, session.budget) * 2 // 3)
        blocks += (instruction(wording.summary_instruction(words, merge=True, focus=focus)),)
    return WorkingSet(blocks)


def _summary(
    session: Session, plan: Plan, record: RequestRecord, items: list[Json], encrypted: bool
) -> Summary:
    state = session.state
    covered = [entry.number for entry in cuts.sources(state, plan, session.budget)]
    covered += [number for old in state.head.summaries for number in (old.first, old.last) if number]
    texts = [
        string(item.get("content"))
        or "\n".join(string(part.get("text")) for part in mappings(item.get("content")))
        for item in items
    ]
    unseen = round((record.usage.output_tokens or 0) / record.scale) if encrypted else 0
    return Summary(
        "\n\n".join(filter(None, [ENCRYPTED if encrypted else "", *texts])),
        min(covered, default=0),
        max(covered, default=0),
        "hidden" if encrypted else "model",
        record.number,
        Compaction(record.model, record.wire, record.answer, unseen),
    )


def _is_stranded(session: Session) -> bool:
    """Whether an encrypted compaction is held that cannot be sent. A readable one goes as its text."""
    model = session.services.connected(session.setup.model)
    return any(
        not (compaction_items(each.compaction, model.endpoint) if model else parsed(each.compaction.items))
        for each in session.state.head.summaries
        if each.compaction and each.author == "hidden"
    )


def rebuild(session: Session) -> None:
    """Undo the cuts behind a stranded compaction. The next request then cuts as its budget requires."""
    if not _is_stranded(session):
        return
    log = session.log
    for event, cut in list(log.cuts()):
        if cut.kind == "compaction" and _is_stranded(session):
            session.append(cuts.undo(cut, log.state_at(log.parent(event)), session.state))
    session.notice(
        "The encrypted summary can no longer be sent, so its messages are back from the transcript."
    )
