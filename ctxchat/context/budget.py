"""How much a request may carry, and how that is shared out."""

from dataclasses import dataclass

from ctxchat.context.assemble import assemble, head_blocks, lead_blocks, tokens_of
from ctxchat.context.register import required_lines
from ctxchat.context.turns import protected
from ctxchat.conversation.cut import Head
from ctxchat.conversation.model import ModelProfile, WindowSource
from ctxchat.conversation.setup import Setup
from ctxchat.conversation.state import State
from ctxchat.settings.table import DEFAULT_BUDGET

CUT_AT = 0.8  # of the budget, so that the request for a summary still fits

UNKNOWN_LIMIT = (
    2_000_000  # the budget of a watched app, which cuts as it likes, where its window is not known
)


@dataclass(frozen=True)
class Budget:
    """Figures are in the model's tokens. Methods that return `raw` ones give the bundled table's."""

    tokens: int
    ceiling: int  # what the window leaves after the reply
    window: int
    window_source: WindowSource
    scale: float = 1.0

    @property
    def raw(self) -> int:
        return int(self.tokens / self.scale)

    def raw_room(self, state: State) -> int:
        """What is left for the conversation once all that no cut can touch is in."""
        return max(0, self.raw - fixed_tokens(state))

    def raw_level(self, state: State, share: float) -> int:
        """The size of a request in which the conversation takes this share of its room."""
        return self.raw - int(self.raw_room(state) * (1 - share))

    def raw_trigger(self, state: State) -> int:
        """Where a cut comes. Under a long system prompt it is later, or every turn would bring one."""
        return max(int(self.raw * CUT_AT), self.raw_level(state, 0.7))

    def holds(self, state: State) -> bool:
        return assemble(state).raw_tokens <= self.raw

    def scaled(self, raw: int) -> int:
        return round(raw * self.scale)


def budget_for(setup: Setup, profile: ModelProfile, scale: float = 1.0) -> Budget:
    window, source = profile.window, profile.window_source
    if setup.learnt_window and (setup.learnt_window < window or source == "default"):
        window, source = setup.learnt_window, "overflow"
    reply = (
        min(setup.reply_tokens, window // 2) if setup.reply_tokens else min(profile.reply_tokens, window // 4)
    )
    ceiling = window - reply
    wanted = setup.budget or profile.budget or DEFAULT_BUDGET
    # A window that is only a guess gives way to a budget that the user set.
    tokens = wanted if setup.budget and source == "default" else min(wanted, ceiling)
    return Budget(tokens, max(ceiling, tokens), window, source, scale)


def fixed_tokens(state: State) -> int:
    """Tools, system prompt, notes, the register and kept turns, by the bundled table."""
    blocks = (*lead_blocks(state.setup), *head_blocks(Head(lines=required_lines(state))))
    return sum(block.tokens for block in blocks) + tokens_of(state, protected(state))
