"""Having a model judge a reply against a rule that code cannot check. It happens only when asked for."""

from collections.abc import Sequence

from ctxchat.chat import estimates
from ctxchat.chat.client import ModelClient
from ctxchat.chat.host import ReplyMarked
from ctxchat.chat.recorder import Call
from ctxchat.chat.session import Session
from ctxchat.context import labels
from ctxchat.context.assemble import FRAME, instruction
from ctxchat.context.budget import budget_for
from ctxchat.context.tokens import clip, count
from ctxchat.conversation.events import ReplyJudged
from ctxchat.conversation.message import Message
from ctxchat.conversation.model import ModelChoice
from ctxchat.conversation.rule import CheckResult, Rule
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.working_set import Block, WorkingSet
from ctxchat.errors import CtxchatError
from ctxchat.rules import opinions

ANSWER_TOKENS = 60  # expected of a verdict
_LONGEST_QUESTION = 300  # tokens of the user's message that the judge is shown


async def the_judge(session: Session) -> ModelChoice:
    choice = session.defaults.helper or session.setup.model
    if (profile := (await session.connect(choice)).profile).tiny:
        raise CtxchatError(
            "judge",
            f"{profile.name} is too small to judge a reply. Set helper_model in the config to a larger "
            "model, and see how well it judges with `ctxchat lab judge`.",
        )
    return choice


def request(rule: str, asked: str, reply: str) -> WorkingSet:
    system = Block("instruction", "system", opinions.INSTRUCTION, count(opinions.INSTRUCTION) + FRAME)
    return WorkingSet((system, instruction(opinions.question(rule, clip(asked, _LONGEST_QUESTION), reply))))


async def price(session: Session, rules: Sequence[Rule], reply: str) -> str:
    """Who would judge, and what that would cost."""
    choice = await the_judge(session)
    tokens = sum(request(rule.text, "", reply).raw_tokens for rule in rules)
    cost = labels.cost(estimates.price(session, choice, tokens, output=ANSWER_TOKENS * len(rules)))
    return f"{session.services.profile(choice).name} (~{tokens:,} input tokens; cost: {cost})"


async def opinion(session: Session, setup: Setup, rule: Rule, asked: str, reply: str) -> CheckResult | None:
    """The mark that the model of `setup` gives; None if its answer is no verdict."""
    working_set = request(rule.text, asked, reply)
    budget = budget_for(setup, session.services.profile(setup.model), session.scale(setup.model))
    if budget.window_source != "default" and budget.scaled(working_set.raw_tokens) > budget.ceiling:
        raise CtxchatError("too_large", "The reply is too long for the judge's window. Choose a larger one.")
    record = await ModelClient(session).send(Call("judge", setup, working_set))
    return opinions.read(record.answer, rule.id, reply, record.model)


async def judge(session: Session, rule: Rule, reply: Message) -> CheckResult | None:
    """Ask the judge, and store its verdict."""
    log = session.log
    asked = next(
        (m for m in log.messages(backwards=True) if m.role == "user" and m.number < reply.number), None
    )
    setup = Setup(await the_judge(session))
    mark = await opinion(session, setup, rule, asked.text if asked else "", reply.text)
    if mark and log.find(reply.number):  # The user may have moved to another branch meanwhile.
        session.append(ReplyJudged(reply.number, rule.text, mark))
        session.notify(ReplyMarked(log.message(reply.number)[0]))
    return mark


async def review(session: Session, reply: Message) -> tuple[CheckResult, ...]:
    """Judge a new reply against the rules that ask for it. Only an enforced one is waited for."""
    marked = {mark.rule for mark in reply.marks}
    rules = [rule for rule in session.state.in_force if rule.judged and rule.id not in marked]
    if not rules or not reply.text.strip() or session.parent:
        return reply.marks
    if unhurried := [rule for rule in rules if not rule.enforced]:
        session.spawn(_judge_each(session, unhurried, reply))
    await _judge_each(session, [rule for rule in rules if rule.enforced], reply)
    return session.log.message(reply.number)[1].marks


async def _judge_each(session: Session, rules: Sequence[Rule], reply: Message) -> None:
    for rule in rules:
        try:
            if not await judge(session, rule, reply):
                text = f"The judge gave no usable verdict on rule {rule.id} for reply {reply.number}."
                session.notice(text, warning=True)
        except CtxchatError as error:
            session.notice(f"Rule {rule.id} was not judged. {error.message}", warning=True, once=True)
