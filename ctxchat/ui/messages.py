"""What can be done with a message in the transcript: finding it, copying it, and the keys that act on it."""

from itertools import islice

from ctxchat.chat import branches
from ctxchat.chat.commands.base import is_number, number
from ctxchat.context.labels import SPEAKERS
from ctxchat.conversation.message import Message
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.text import counted, one_line
from ctxchat.ui.choices import Choice
from ctxchat.ui.composer.draft import Draft
from ctxchat.ui.dialogs import Question
from ctxchat.ui.picker import Picker
from ctxchat.ui.screen import ChatScreen
from ctxchat.ui.transcript.blocks import code_blocks

_RECENT = 400  # messages offered for editing, or looked through for one to copy
_COPY = "/copy takes a message's number, the word code, or both: /copy 4 code."


async def act(screen: ChatScreen, name: str) -> None:
    """Do what a key of the "message" scope says."""
    item, message, state = screen.panes.transcript.selected, screen.panes.selected, screen.session.state
    if name in ("older_match", "newer_match") and not screen.search.found:
        await find(screen)
    elif name in ("older_match", "newer_match"):
        screen.search.step(1 if name == "older_match" else -1)
    elif item is None or message is None:
        screen.footer.flash("That key acts on a message. ↑ and ↓ select one.")
    elif name == "copy":
        screen.copy(source(message))
    elif name == "copy_code":
        await _copy_code(screen, message)
    elif name == "why":
        screen.submit(f"/why --message {message.number}")
    elif name in ("previous", "next"):
        if not (await screen.submit(f"/{name} {message.number}")).error:
            screen.panes.reveal(item.position)
    else:
        undone = {"drop": not state.entry(message.number), "keep": message.number in state.kept}
        screen.submit(f"/{'un' * undone.get(name, False)}{name} {message.number}")


async def edit_earlier(screen: ChatScreen) -> None:
    recent = islice(screen.session.log.messages(backwards=True), _RECENT)
    rows = [
        Choice(str(each.number), each.text or "(files only)", columns=(str(each.number),))
        for each in recent
        if each.role == "user"
    ]
    if rows and (chosen := await screen.host.ask(Picker("Edit an earlier turn", rows))):
        screen.submit(f"/edit {chosen.key}")


def edit_in_input(screen: ChatScreen, number: int | None) -> str:
    """Put a message in the input, behind the command that sends it in place of the old one."""
    _, message = branches.question(screen.session, number)
    screen.back_to_input()
    screen.composer.borrow(Draft.naming(f"/edit {message.number} {message.text}"))
    send, stop = screen.keymap.label("send"), screen.keymap.label("stop")
    return f"Editing message {message.number}. {send} sends it, and {stop} leaves it as it was."


async def follow(screen: ChatScreen, url: str) -> None:
    """A link shows its target before anything is opened, and only a web page is."""
    web = url.lower().startswith(("https://", "http://"))
    options = [("o", "open in a browser")] * web + [("c", "copy")]
    answer = await screen.host.ask(Question("Link", url, options, default="c"))
    if answer == "o":
        screen.app.open_url(url)
    elif answer == "c":
        screen.copy(url)


async def copy_as_asked(screen: ChatScreen, rest: str) -> None:
    given = rest.lower().split()
    code = "code" in given
    numbers = [word for word in given if word != "code"]
    if len(numbers) > 1 or not all(map(is_number, numbers)):
        raise UsageError(_COPY)
    message = screen.session.log.message(number(numbers[0], _COPY))[1] if numbers else _last(screen, code)
    if code:
        await _copy_code(screen, message)
    else:
        screen.copy(source(message))


def _last(screen: ChatScreen, with_code: bool) -> Message:
    for each in islice(screen.session.log.messages(backwards=True), _RECENT):
        if each.role == "assistant" and (code_blocks(each.text) if with_code else each.text):
            return each
    what = "a code block" if with_code else "text"
    raise CtxchatError("not_found", f"No recent reply has {what} to copy. /copy N copies message N.")


async def _copy_code(screen: ChatScreen, message: Message) -> None:
    blocks = code_blocks(message.text)
    if not blocks:
        raise CtxchatError("not_found", f"Message {message.number} has no code block. /copy takes it whole.")
    rows = [
        Choice(str(at), block, columns=(counted(block.count("\n") + 1, "line"),))
        for at, block in enumerate(blocks)
    ]
    picker = Picker("Copy a code block", rows, preview=lambda row: row.label[:4000])
    if chosen := rows[0] if len(rows) == 1 else await screen.host.ask(picker):
        screen.copy(chosen.label)


async def find(screen: ChatScreen, query: str = "") -> None:
    """Go to the newest match; with no query, to one chosen while typing."""
    search = screen.search
    if query:
        if not (hits := search.hits(query)):
            raise CtxchatError("not_found", f'Nothing on this branch has "{one_line(query, 60)}".')
        screen.output.close()
        search.jump(query, hits[0].message.number)
        return

    def rows(typed: str) -> list[Choice]:
        return [
            Choice(typed, hit.excerpt, columns=(_whose(hit.message),), value=hit.message.number)
            for hit in search.hits(typed)
        ]

    picker = Picker("Find in this chat", search=rows, query=search.query, empty="No matches.")
    if chosen := await screen.host.ask(picker):
        screen.output.close()
        search.jump(chosen.key, chosen.value)


def _whose(message: Message) -> str:
    return f"{message.number} {SPEAKERS[message.role]:<5}"


def source(message: Message) -> str:
    return message.text or "\n".join(f"{call.name}({call.arguments})" for call in message.calls)
