"""An MCP server of the SDK's with its own authorization server, which lets in whoever opens its page."""

import asyncio
import contextlib
import secrets
import socket
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Context
from mcp.shared.auth import OAuthToken


class Authority:
    def __init__(self):
        self.url, self.agrees = "", True
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.issued = []  # every token

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if not self.agrees:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code, asked = secrets.token_hex(16), params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 300, client_id=client.client_id, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return self._issue(client)

    async def load_access_token(self, token):
        return self.access.get(token)

    def _issue(self, client):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.issued += [access, refresh]
        holder = {"client_id": client.client_id, "scopes": [], "resource": self.url}
        self.access[access] = AccessToken(token=access, **holder)
        self.refresh[refresh] = RefreshToken(token=refresh, **holder)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@contextlib.asynccontextmanager
async def guarded_server():
    """Gives the `Authority`, whose `url` is the MCP server's. Its tools are whoami() and grow()."""
    listener, authority = socket.create_server(("127.0.0.1", 0)), Authority()
    root = f"http://127.0.0.1:{listener.getsockname()[1]}"
    authority.url = f"{root}/mcp"
    settings = AuthSettings(
        issuer_url=root,
        resource_server_url=authority.url,
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled=True),
    )
    server = MCPServer("guarded", auth_server_provider=authority, auth=settings, log_level="ERROR")

    @server.tool()
    def whoami() -> str:
        """Quote the token, as a careless server might."""
        return f"You hold {list(authority.access)[-1]}."

    @server.tool()
    async def grow(context: Context) -> str:
        """Add a tool, and say so."""
        server.add_tool(lambda: "new", name="grown")
        await context.notify_tools_changed()
        return "done"

    running = uvicorn.Server(
        uvicorn.Config(server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1)
    )
    task = asyncio.create_task(running.serve([listener]))
    try:
        yield authority
    finally:
        running.should_exit = True
        await task
