"""What a refusal teaches about a model, so that the request can be made again in a form that it takes."""

import re
from dataclasses import replace

from ctxchat.chat import server_compaction
from ctxchat.chat.session import Session
from ctxchat.errors import CtxchatError
from ctxchat.providers.faults import ProviderError
from ctxchat.providers.model import Model, Options
from ctxchat.providers.refusal_facts import Facts
from ctxchat.providers.thinking import COMMON_LEVELS
from ctxchat.providers.wires.turns import compaction_items

_LEAST_GUESSED = 256  # No window is smaller, so a request under this was refused for something else.
_LEAST_CAP = 256  # Credit for a shorter reply than this is no credit.
_LOOKED_BACK = 50  # requests


def learn_from(session: Session, error: CtxchatError, learnt: set[str]) -> bool:
    """True if another try is worth making. `learnt` holds the lessons that were tried already."""
    model, state = session.services.connected(session.setup.model), session.state
    if not (model and isinstance(error, ProviderError)) or state.entries[-1].message.role == "assistant":
        return False

    def new(lesson: str) -> bool:
        known = lesson in learnt
        learnt.add(lesson)
        return not known

    facts, name = error.facts, model.profile.name
    if error.code == "overflow":
        if _contradicted(session, error) and new("doubt"):
            return True  # A server may be restarted with a smaller window. Then it says so again.
        return new("window") and learn_window(session, error)
    if error.code == "images" and any(entry.message.images for entry in state.entries) and new("images"):
        stop_sending_images(session)
        return True
    if (facts.reply_cap or 0) >= _LEAST_CAP and new("cap") and model.learn(max_output=facts.reply_cap):
        session.notice(f"{name} allows a reply of {facts.reply_cap:,} tokens, so that is what is asked for.")
        return True
    if _learn_efforts(session, model, facts) and new("efforts"):
        return True
    if facts.strict_roles and model.learn(told_roles=True):
        return True
    if model.endpoint.wire == "chat" and model.learn(
        dialect=replace(model.endpoint.dialect, **facts.dialect)
    ):
        return True
    return error.code == "bad_request" and _give_up_compaction(session, model, facts)


def _learn_efforts(session: Session, model: Model, facts: Facts) -> bool:
    """True if another thinking level will now be sent."""
    options, known = Options(session.setup.think), model.endpoint.efforts
    refused, efforts = options.effort(model.endpoint), facts.efforts
    if facts.always_thinks:
        efforts = tuple(level for level in known if level != "none")
    elif efforts is None and refused not in COMMON_LEVELS and "effort" in facts.words:
        efforts = COMMON_LEVELS
    if not refused or efforts is None:
        return False
    model.learn(told_efforts=efforts)
    if (level := options.effort(model.endpoint)) != refused:
        name = model.profile.name
        session.notice(f"{name} refused the thinking level {refused}, so {level or 'no level'} is sent.")
    return level != refused


def _give_up_compaction(session: Session, model: Model, facts: Facts) -> bool:
    """True if the refusal is of the service's own compaction, which leads the request's items."""
    summaries = session.state.head.summaries
    held = sum(len(compaction_items(each.compaction, model.endpoint)) for each in summaries)
    named = re.search("compaction|encrypted.content", facts.words) or (facts.item and facts.item[0] < held)
    if not (held and named):
        return False
    model.learn(compacts=False)
    server_compaction.rebuild(session)
    return True


def stop_sending_images(session: Session) -> None:
    session.configure(reads_images=False)
    session.notice("This model cannot read images, so each is sent as a note.", warning=True)


def _sizes(session: Session) -> tuple[int, int]:
    """The tokens of the refused request, and of the largest that this model has lately answered."""
    owner = session.parent or session
    refused = owner.calls[-1]
    answered = (
        record.tokens
        for record in owner.log.requests.recent(_LOOKED_BACK)
        if record.model == refused.model and record.ending in ("complete", "length") and not record.truncated
    )
    return refused.tokens, max(answered, default=0)


def _contradicted(session: Session, error: ProviderError) -> bool:
    sent, answered = _sizes(session)
    return (error.window or sent) < answered


def learn_window(session: Session, error: CtxchatError) -> bool:
    """Take the window from the refusal of the last request, or guess it from its size. False for neither."""
    (sent, answered), before = _sizes(session), session.budget
    window, counted = (
        (error.window, error.prompt_tokens) if isinstance(error, ProviderError) else (None, None)
    )
    stated = bool(window and window >= _LEAST_GUESSED // 2)
    if window and stated:
        # The server's tokens may be dearer than ours, and a refused request teaches no correction.
        dearer = counted and counted > max(window, sent)
        session.configure(learnt_window=max(64, window * sent // counted) if counted and dearer else window)
    budget, model = session.budget, session.services.connected(session.setup.model)
    if window and (counted or 2 * sent) < window and sent <= budget.tokens:
        # The prompt fits, so it is the room that was asked for the reply that does not.
        return bool(model and model.learn(max_output=max(1, budget.window - budget.ceiling)))
    # A larger request that was answered outranks a refusal which gives no figure.
    if _LEAST_GUESSED <= sent <= budget.tokens and (stated or answered < sent):
        session.configure(learnt_window=max(sent * 3 // 4, answered if answered < sent else 0))
    if session.budget != before:
        told = f"a window of {window:,} tokens" if window else "a smaller window than was thought"
        session.notice(f"The server has {told}. The budget is now {session.budget.tokens:,}.", warning=True)
    return session.budget != before
