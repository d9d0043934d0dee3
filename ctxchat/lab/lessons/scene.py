"""A lesson's chat at one step: the transcript beside the request, and where the watched words are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ctxchat.chat import reports
from ctxchat.chat.session import Session
from ctxchat.context import labels
from ctxchat.context.assemble import assemble
from ctxchat.conversation.request import RequestRecord
from ctxchat.conversation.working_set import Fate, WorkingSet
from ctxchat.text import one_line, squeezed

SIGNS: dict[Fate, str] = {"sent": "●", "summarised": "≈", "offloaded": "□", "dropped": "○", "later": "·"}
_TOLD: dict[Fate, str] = {"sent": "", "dropped": "not sent", "later": ""}


@dataclass(frozen=True)
class Passage:
    """A message, or a block of a request."""

    label: str
    text: str
    fate: Fate = "sent"
    planted: bool = False

    @property
    def sign(self) -> str:
        return SIGNS[self.fate]

    @property
    def told(self) -> str:
        """Its fate, where that is news."""
        return _TOLD.get(self.fate, self.fate)


@dataclass(frozen=True)
class Scene:
    transcript: tuple[Passage, ...] = ()
    request: tuple[Passage, ...] = ()
    record: RequestRecord | None = None  # None: the step sent nothing, and `request` is the working set
    # Where the watched words were first said, and what else carries them. Either may have scrolled away.
    exhibits: tuple[Passage, ...] = ()


def working_set(session: Session, record: RequestRecord | None) -> WorkingSet:
    return session.log.requests.working_set(record.number) if record else assemble(session.state)


def capture(session: Session, record: RequestRecord | None, watch: str, library: str) -> Scene:
    log, sent = session.log, working_set(session, record)
    fates = reports.fates(log, sent, log.requests.event(record.number) if record else log.leaf)
    transcript = tuple(
        Passage(f"{each.number} {labels.SPEAKERS[each.role]}", each.text, fates.of(each.number), each.planted)
        for each in log.messages()
    )
    request = tuple(Passage(labels.block_label(block), labels.block_body(block)) for block in sent.blocks)
    scene = Scene(transcript, request, record)
    return replace(scene, exhibits=tuple(_exhibits(scene, watch, library)))


def _exhibits(scene: Scene, watch: str, library: str) -> Iterator[Passage]:
    if not (phrase := squeezed(watch)):
        return

    def quoted(passage: Passage) -> Passage:
        line = next((each for each in passage.text.splitlines() if phrase in squeezed(each)), passage.text)
        return Passage(passage.label, one_line(line, 200), passage.fate)

    holding = [each for each in scene.request if phrase in squeezed(each.text)]
    said = [each for each in scene.transcript if phrase in squeezed(each.text) and each.fate != "later"]
    if phrase in squeezed(library):
        yield quoted(
            Passage("the library", library, "sent" if holding else "dropped" if scene.record else "later")
        )
        return
    yield from map(quoted, said[:1])
    # Where the first is still sent, a later message that merely repeats it is no news.
    repeats = {each.label for each in said} if said and said[0].fate == "sent" else set()
    yield from map(quoted, [each for each in holding if each.label not in repeats][-1:])
