"""What can be done with a message in the transcript: finding it, copying it, and the keys that act on it."""

from itertools import islice
from typing import TYPE_CHECKING

from ctxchat.chat.branches import find_message
from ctxchat.chat.lines import is_number, number
from ctxchat.context.labels import SPEAKERS
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.message import Message
from ctxchat.conversation.transcript import Item
from ctxchat.errors import CtxchatError, UsageError
from ctxchat.store.search import Hit, in_session
from ctxchat.text import counted, one_line
from ctxchat.ui.dialogs import Question
from ctxchat.ui.picker import Choice, Picker
from ctxchat.ui.transcript.blocks import code_blocks

if TYPE_CHECKING:
    from ctxchat.ui.screen import MainScreen

_RECENT = 400  # messages offered for editing, or looked through for one to copy
_COPY = "/copy takes a message's number, the word code, or both: /copy 4 code."


class Messages:
    def __init__(self, screen: "MainScreen") -> None:
        self._screen, self._chat = screen, screen.chat
        self._transcript = screen.panes.transcript
        self._query = ""
        self._found: list[int] = []  # message numbers, newest first

    @property
    def selected(self) -> Message | None:
        item = self._transcript.selected
        return item.value if item and isinstance(item.value, Message) else None

    async def act(self, name: str) -> None:
        """Do what a key of the "message" scope says."""
        item, message, state = self._transcript.selected, self.selected, self._chat.state
        if name in ("older_match", "newer_match"):
            self._step(1 if name == "older_match" else -1)
        elif item is None or message is None:
            self._screen.footer.flash("That key acts on a message. ↑ and ↓ select one.")
        elif name == "copy":
            self._screen.copy(source(message))
        elif name == "copy_code":
            await self._copy_code(message)
        elif name == "why":
            self._screen.submit(f"/why --message {message.number}")
        elif name in ("previous", "next"):
            if not (await self._screen.submit(f"/{name} {message.number}")).error:
                self._screen.panes.reveal(item.position)
        else:
            undone = {"drop": not state.entry(message.number), "keep": message.number in state.kept}
            self._screen.submit(f"/{'un' * undone.get(name, False)}{name} {message.number}")

    async def open(self, item: Item) -> None:
        if isinstance(item.value, Cut):
            self._screen.panes.inspector.open_cut(item.value.number)
        elif isinstance(item.value, Message):
            await self._screen.commands.palette(message=True)

    async def edit_earlier(self) -> None:
        recent = islice(self._chat.log.messages(backwards=True), _RECENT)
        rows = [
            Choice(str(each.number), each.text or "(files only)", columns=(str(each.number),))
            for each in recent
            if each.role == "user"
        ]
        if rows and (chosen := await self._screen.host.ask(Picker("Edit an earlier turn", rows))):
            self._screen.submit(f"/edit {chosen.key}")

    async def follow(self, url: str) -> None:
        """A link shows its target before anything is opened, and only a web page is."""
        web = url.lower().startswith(("https://", "http://"))
        options = [("o", "open in a browser")] * web + [("c", "copy")]
        answer = await self._screen.host.ask(Question("Link", url, options))
        if answer == "o":
            self._screen.app.open_url(url)
        elif answer == "c":
            self._screen.copy(url)

    # Copying

    async def copy_as_asked(self, rest: str) -> None:
        given = rest.lower().split()
        code = "code" in given
        numbers = [word for word in given if word != "code"]
        if len(numbers) > 1 or not all(map(is_number, numbers)):
            raise UsageError(_COPY)
        message = find_message(self._chat, number(numbers[0], _COPY))[1] if numbers else self._last(code)
        if code:
            await self._copy_code(message)
        else:
            self._screen.copy(source(message))

    def _last(self, with_code: bool) -> Message:
        for each in islice(self._chat.log.messages(backwards=True), _RECENT):
            if each.role == "assistant" and (code_blocks(each.text) if with_code else each.text):
                return each
        what = "a code block" if with_code else "text"
        raise CtxchatError("not_found", f"No recent reply has {what} to copy. /copy N copies message N.")

    async def _copy_code(self, message: Message) -> None:
        blocks = code_blocks(message.text)
        if not blocks:
            raise CtxchatError(
                "not_found", f"Message {message.number} has no code block. /copy takes it whole."
            )
        rows = [
            Choice(str(at), block, columns=(counted(block.count("\n") + 1, "line"),))
            for at, block in enumerate(blocks)
        ]
        picker = Picker("Copy a code block", rows, preview=lambda row: row.label[:4000])
        if chosen := rows[0] if len(rows) == 1 else await self._screen.host.ask(picker):
            self._screen.copy(chosen.label)

    # Finding

    @property
    def match(self) -> str:
        """Which of the search's matches is selected, in words."""
        message = self.selected
        if not message or message.number not in self._found:
            return ""
        return f"match {self._found.index(message.number) + 1} of {len(self._found)}"

    async def search(self, query: str = "") -> None:
        """Go to the newest match; with no query, to one chosen while typing."""
        if query:
            if not (hits := self._hits(query)):
                raise CtxchatError("not_found", f'Nothing on this branch has "{one_line(query, 60)}".')
            self.jump(query, hits[0].message.number)
            return

        def rows(typed: str) -> list[Choice]:
            return [
                Choice(typed, hit.excerpt, columns=(_whose(hit.message),), value=hit.message.number)
                for hit in self._hits(typed)
            ]

        picker = Picker("Find in this chat", search=rows, query=self._query, empty="No matches.")
        if chosen := await self._screen.host.ask(picker):
            self.jump(chosen.key, chosen.value)

    def jump(self, query: str, message: int) -> None:
        self._query, self._found = query, [hit.message.number for hit in self._hits(query)]
        self._screen.output.close()
        self._transcript.highlight(query)
        self._screen.panes.reveal(find_message(self._chat, message)[0].position)

    def forget_search(self) -> None:
        self.end_search()
        self._query = ""

    def end_search(self) -> None:
        if self._found:
            self._found = []
            self._transcript.highlight("")

    def _hits(self, query: str) -> list[Hit]:
        log = self._chat.log
        return [hit for hit in in_session(log.db, log.id, query) if hit.live]

    def _step(self, by: int) -> None:
        if not self._found:
            self._screen.action_find()
            return
        here = self.selected.number if self.selected else 0
        ahead = [each for each in self._found[::by] if (here - each) * by > 0]
        self._screen.panes.reveal(find_message(self._chat, (ahead or self._found[::by])[0])[0].position)


def _whose(message: Message) -> str:
    return f"{message.number} {SPEAKERS[message.role]:<5}"


def source(message: Message) -> str:
    return message.text or "\n".join(f"{call.name}({call.arguments})" for call in message.calls)
