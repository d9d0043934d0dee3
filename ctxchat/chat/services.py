"""What all the chats of one process share: config, the store, connected models and MCP servers."""

import asyncio
from collections.abc import Callable, Iterable

from ctxchat.conversation.model import ModelChoice, ModelProfile
from ctxchat.providers.connect import connect, describe
from ctxchat.providers.model import Model
from ctxchat.settings import paths
from ctxchat.settings.config import Config
from ctxchat.store.sessions import Store
from ctxchat.text import Tell
from ctxchat.tools.hub import Hub
from ctxchat.tools.mcp_config import read_servers


class Services:
    def __init__(
        self, config: Config, store: Store, *, allowed: Iterable[str] = (), mcp: bool = True
    ) -> None:
        self.config = config
        self.store = store
        self.allowed = {*allowed, *config["allow_tools"]}  # tools that run without asking
        self.hub: Hub | None = None
        self._mcp = mcp
        self._models: dict[ModelChoice, Model] = {}
        self._described: dict[ModelChoice, ModelProfile] = {}
        self._connecting = asyncio.Lock()
        self._starting: asyncio.Task[None] | None = None

    def profile(self, choice: ModelChoice) -> ModelProfile:
        """What is known of a model now, without asking its server."""
        if choice in self._models:
            return self._models[choice].profile
        if choice not in self._described:
            self._described[choice] = describe(choice, self.config)
        return self._described[choice]

    def connected(self, choice: ModelChoice) -> Model | None:
        return self._models.get(choice)

    async def model(self, choice: ModelChoice, progress: Callable[[str, float | None], None]) -> Model:
        if choice not in self._models:
            async with self._connecting:
                if choice not in self._models:
                    self._models[choice] = await connect(choice, self.config, progress)
        return self._models[choice]

    async def disconnect(self, choice: ModelChoice) -> None:
        """Let a model go, so that its key and window are looked up afresh if it is used again."""
        if model := self._models.pop(choice, None):
            await model.aclose()

    async def tool_hub(self, reserved: Iterable[str], tell: Tell, *, again: bool = False) -> Hub | None:
        """The MCP servers, started on first need; None where none is configured. `again` rereads mcp.json."""
        if again:
            await self._close_hub()
        if self.hub is None and self._mcp and paths.mcp_file().exists():
            self.hub = Hub(read_servers(), reserved, tell)
            self._starting = asyncio.create_task(self.hub.start())
        if self._starting:
            await asyncio.shield(self._starting)  # Esc stops the wait, and the servers go on starting
        if self.hub:
            await self.hub.refresh()
        return self.hub

    async def _close_hub(self) -> None:
        hub, starting, self.hub, self._starting = self.hub, self._starting, None, None
        if starting:
            starting.cancel()
            await asyncio.gather(starting, return_exceptions=True)
        if hub:
            await hub.aclose()

    async def aclose(self) -> None:
        await self._close_hub()
        for choice in list(self._models):
            await self.disconnect(choice)
        self.store.close()
