"""The page's transcript as HTML, which reads without a script. Other branches are in it, hidden."""

from collections.abc import Iterator
from html import escape
from typing import Any

from ctxchat.context.losses import losses
from ctxchat.conversation.cut import Cut
from ctxchat.conversation.events import Event, Ruled, Said, Uncut
from ctxchat.conversation.message import Image, Message
from ctxchat.conversation.state import step
from ctxchat.import_export.fields import is_picture
from ctxchat.import_export.writers import captions
from ctxchat.import_export.writers.markup import as_html
from ctxchat.store.reader import Reader
from ctxchat.text import one_line


def escaped(text: str) -> str:
    return escape(captions.shown(text))


class PageTranscript:
    """Writing the HTML also gathers what the page's script needs to know of each event."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.parents = [0]  # by event
        self.events: dict[int, dict[str, Any]] = {}
        self.replies: dict[int, int] = {}  # for a request, the event of the reply that it brought
        self.imported_cuts: list[int] = []  # the events of the compactions that another tool made

    def html(self) -> Iterator[str]:
        on_branch = self._reader.leads_to(self._reader.leaf)
        for id, parent, _, event in self._reader.events():
            self.parents.append(parent)
            self._note(id, event)
            if isinstance(event, Said):
                tag, kind, inside = "article", str(event.message.role), _message(event.message)
            elif isinstance(event, Cut | Uncut):
                tag, kind, inside = "div", "cut", self._cut(parent, event)
            else:
                continue
            hidden = "" if on_branch(id) else " hidden"
            yield f'<{tag} id="e{id}" class="{kind}"{hidden}>{"".join(inside)}</{tag}>\n'

    def _note(self, id: int, event: Event) -> None:
        match event:
            case Said(message):
                marks = [(mark.rule, mark.kept) for mark in message.marks]
                self.events[id] = {"message": message.number} | ({"marks": marks} if marks else {})
                if message.request and message.role == "assistant":
                    self.replies[message.request] = id
            case Ruled(rule):
                self.events[id] = {"rule": rule.id, "text": captions.shown(rule.text), "status": rule.status}
            case Cut():
                gone = [*event.removed, *(stub.message for stub in event.offloaded)]
                self.events[id] = {"removed": gone, "summary": bool(event.summary)}
                author = event.summary.author if event.summary else ""
                if event.kind == "compaction" and author in ("imported", "hidden"):
                    self.imported_cuts.append(id)

    def _cut(self, parent: int, event: Cut | Uncut) -> Iterator[str]:
        yield f"<p>{escaped(captions.divider(event))}</p>"
        if isinstance(event, Uncut):
            return
        if event.summary:
            yield _folded("The summary", event.summary.text)
        if event.lost:
            before = self._reader.state_at(parent)
            yield "<details><summary>What was lost</summary><ul>"
            for loss in losses(before, step(before, event)):
                where = f"message {loss.message}" if loss.message else "a summary"
                yield f"<li><bdi>{escaped(loss.text)}</bdi> <small>{loss.kind}, in {where}</small></li>"
            yield "</ul></details>"


def _message(message: Message) -> Iterator[str]:
    yield f"<header><b>{captions.speaker(message)}</b> <small>{escaped(captions.remarks(message))}</small>"
    if message.request and message.role == "assistant":
        yield f'<a href="#request-{message.request}">request {message.request}</a>'
    yield "</header>"
    if message.reasoning and message.reasoning.text.strip():
        yield _folded("Thinking", message.reasoning.text)
    if message.role == "tool":
        yield _folded(one_line(message.text) or "(empty)", message.text)
    elif message.text.strip():
        html = as_html(captions.shown(message.text)) if message.role == "assistant" else None
        yield f'<div class="{"prose" if html else "typed"}" dir="auto">{html or escaped(message.text)}</div>'
    for document in message.documents:
        yield _folded(f"Attached {document.name}", document.text)
    yield from map(_image, message.images)
    for call in message.calls:
        yield _folded(f"→ {call.name} {one_line(call.arguments)}", call.arguments)
    for breach in captions.breaches(message):
        yield f'<p class="breach">{escaped(breach)}</p>'


def _folded(label: str, text: str) -> str:
    return f"<details><summary>{escaped(label)}</summary><pre>\n{escaped(text)}</pre></details>"


def _image(image: Image) -> str:
    if not is_picture(image):
        return f"<p><small>Attached {escaped(image.name)}</small></p>"
    return f'<img alt="{escaped(image.name)}" src="data:{image.media_type};base64,{image.data}">'
