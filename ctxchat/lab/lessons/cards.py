"""What a lesson shows at each step."""

from dataclasses import dataclass, field

from ctxchat.lab.lessons.conditions import Facts
from ctxchat.lab.lessons.scene import Scene
from ctxchat.text import counted, one_line


@dataclass(frozen=True)
class Guess:
    chosen: str
    right: bool | None  # None: the record fits none of the choices
    answer: str = ""


@dataclass(frozen=True)
class Card:
    """A step's narration or, with `choices`, the question before it."""

    number: int  # of its step
    label: str  # of the chat that it is about
    text: str
    choices: tuple[str, ...] = ()
    look: str = "chat"
    guess: Guess | None = None
    facts: Facts = field(default_factory=dict)
    failed: bool = False
    scene: Scene = field(default_factory=Scene)
    answers: tuple[str, ...] = ()  # the choices that turned out right

    @property
    def marks(self) -> list[tuple[str, str]]:
        """The record in a few words, each with its sign. No lesson can reword these."""
        facts, found = self.facts, []
        if not facts.get("replies"):
            return []
        if facts["sent"] is not None:
            sign, fate = (
                ("●", "sent")
                if facts["sent"]
                else ("≈", "only paraphrased")
                if facts["paraphrased"]
                else ("○", "not sent")
            )
            delegated = self.scene.record and self.scene.record.purpose == "delegate"
            fate += " to the sub-agent" if delegated else ""
            found.append((sign, f"“{one_line(str(facts['watch']), 28)}” {fate}"))
        if facts["truncated"]:
            found.append(("✗", "truncated by the server"))
        if facts["kept"] is not None and isinstance(replies := facts["replies"], int):
            several = f"{facts['passes']} of {counted(replies, 'reply', 'replies')} pass"
            one = "reply passes" if facts["kept"] else "reply fails"
            found.append(("✓" if facts["kept"] else "✗", several if replies > 1 else one))
        return found
