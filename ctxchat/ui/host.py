"""The chat's host: it passes updates to the screen, and asks the chat's questions in dialogs."""

import asyncio
import json
from collections.abc import Callable
from typing import Any, TypeVar

from textual.app import App
from textual.content import Content

from ctxchat.chat.host import Approval, ApprovalRequest, Host, Notice, Update
from ctxchat.text import printable
from ctxchat.ui.dialogs import Question, TextEditor
from ctxchat.ui.modal import Modal

Result = TypeVar("Result")
_ANSWERS: dict[str, tuple[Approval, str]] = {
    "y": ("once", "once"),
    "c": ("chat", "for this chat"),
    "a": ("always", "always"),
    "n": ("no", "no"),
}


class ScreenHost(Host):
    def __init__(self, app: App[Any], stop: Callable[[], object]) -> None:
        """`stop` ends the line that is running."""
        self._app, self._stop = app, stop
        self._listener: Callable[[Update], None] | None = None
        self._early: list[Notice] = []
        self._asking = asyncio.Lock()  # parallel tool calls ask one at a time

    def attach(self, listener: Callable[[Update], None]) -> None:
        """Start passing updates on, with the notices from before there was a screen."""
        self._listener = listener
        while self._early:
            listener(self._early.pop(0))

    def notify(self, update: Update) -> None:
        if self._listener is None:
            self._early += [update] if isinstance(update, Notice) else []
        elif self._app.is_running:
            self._listener(update)

    async def ask(self, dialog: Modal[Result]) -> Result | None:
        """Show a dialog and wait for its result. It closes if the task that waits is cancelled."""
        answer: asyncio.Future[Result | None] = asyncio.Future()

        def take(result: Result | None) -> None:
            if not answer.done():
                answer.set_result(result)

        self._app.push_screen(dialog, take)
        try:
            return await answer
        except asyncio.CancelledError:
            if self._app.is_running:
                dialog.finish(None)
            raise

    async def approve(self, asking: ApprovalRequest) -> Approval:
        keys = "yn" if asking.rule else "ycan"
        options = [(key, _ANSWERS[key][1]) for key in keys]
        async with self._asking:
            key = await self.ask(
                Question(f"Run {asking.tool}?", _describe(asking), options, "stop the turn", "n")
            )
            if key is None:
                self._stop()
                await asyncio.sleep(0)  # the turn ends here, before it can ask about its next call
        return _ANSWERS[key or "n"][0]

    async def confirm(self, question: str) -> bool:
        return await self._yes_or_no(question, "y")

    async def confirm_erasing(self, question: str) -> bool:
        return await self._yes_or_no(question, "n")

    async def _yes_or_no(self, question: str, default: str) -> bool:
        async with self._asking:
            options = [("y", "yes"), ("n", "no")]
            return await self.ask(Question("Go ahead?", question, options, default=default)) == "y"

    async def edit(self, title: str, text: str) -> str | None:
        return await self.ask(TextEditor(title, text))


def _describe(asking: ApprovalRequest) -> Content:
    """All of the arguments, after the rule that says to ask, if there is one."""
    body = _arguments(asking.arguments)
    if not asking.rule:
        return body
    why = printable(f"Rule {asking.rule.id} says to ask: {asking.rule.text}")
    return Content.assemble((why, "$text-accent"), "\n\n", body)


def _arguments(written: str) -> Content:
    try:
        given = json.loads(written)
        if isinstance(given, dict):
            return Content("\n").join([_argument(*each) for each in given.items()]) or Content(
                "No arguments."
            )
    except (ValueError, RecursionError):
        pass
    return Content(printable(written))


def _argument(name: str, value: object) -> Content:
    """A script or a file's text keeps its lines, behind a bar so that none can pass for another argument."""
    head = Content.styled(printable(_json(name)[1:-1]) + ":", "bold $text-primary")
    if isinstance(value, str) and "\n" in value:
        lines = printable(value).expandtabs(4).split("\n")
        return head + Content("").join([Content.assemble(("\n│ ", "$text-muted"), line) for line in lines])
    return head + " " + printable(_json(value))


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
