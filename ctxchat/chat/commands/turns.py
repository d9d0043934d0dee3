"""Commands that ask again, and step between the answers."""

from functools import partial

from ctxchat.chat import branches, turn
from ctxchat.chat.commands.base import Command, first_word, is_number, number
from ctxchat.chat.commands.settings import model_names, switch_model
from ctxchat.chat.session import Session


def _numbered(rest: str) -> tuple[int | None, str]:
    word, text = first_word(rest)
    return (number(word, ""), text) if is_number(word) else (None, rest)


async def _retry(session: Session, rest: str) -> turn.Turn | str:
    message, model = _numbered(rest)
    branches.question(session, message)
    if model and not await switch_model(session, model):
        return "The model is unchanged, and nothing was sent."
    branches.rewind(session, message)
    return turn.run(session)


async def _edit(session: Session, rest: str) -> turn.Turn | str:
    message, text = _numbered(rest)
    item, old = branches.question(session, message)
    if not text:
        text = await session.host.edit(f"Message {old.number}", old.text) or ""
        if text.strip() in ("", old.text.strip()):
            return f"Message {old.number} is unchanged. /retry asks it again."
    edited = await turn.compose(session, text, old.attachments)
    with session.log.together():
        branches.move(session, session.log.parent(item.event))
        turn.add_message(session, edited)
    return turn.run(session)


async def _step(by: int, session: Session, rest: str) -> str:
    index, total = branches.show_alternative(session, number(rest, "/next [N]") if rest else None, by)
    return f"Alternative {index} of {total}."


COMMANDS = (
    Command(
        "retry", "[N] [MODEL]", "ask again, keeping the old reply as an alternative", _retry, model_names
    ),
    Command("edit", "[N] [TEXT]", "change a message of yours and go on from there", _edit),
    Command("next", "[N]", "show a turn's next alternative", partial(_step, 1)),
    Command("previous", "[N]", "show its previous one", partial(_step, -1), aliases=("prev",)),
)
