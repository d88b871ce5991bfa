"""One connection to an MCP server."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import httpx2
import pydantic
from mcp import Client, MCPError, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from yoker.config.known_providers import origin
from yoker.config.schema import McpConfig
from yoker.errors import ConfigurationError, ToolError
from yoker.plugins.mcp import failures
from yoker.plugins.mcp.catalog import Content, McpCatalog
from yoker.plugins.mcp.content import content_of, result_of
from yoker.plugins.mcp.http import HttpStatus, open_transport
from yoker.plugins.mcp.listing import list_catalog, mend_tools
from yoker.plugins.mcp.oauth import may_sign_in
from yoker.plugins.mcp.stdio import StdioServer
from yoker.providers.framing import MAX_FRAME_BYTES
from yoker.secrets.masking import Masker
from yoker.tools import ToolContext, ToolResult

OVERRUN = f"it sent a line of over {MAX_FRAME_BYTES / 1e6:.0f} MB"
OLD_TRANSPORT_STATUSES = (400, 404, 405)  # The specification names these.
LIST_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)

# With no handler, the SDK's tracebacks would be printed over the app's screen.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


@dataclass
class McpConnection:
    """An open connection to a server. Each failure of a request is a `ToolError`."""

    name: str
    client: Client
    config: McpConfig
    status: HttpStatus
    stdio: StdioServer
    is_lost: bool = False

    async def catalog(self) -> McpCatalog:
        async with self._asking():
            return await list_catalog(self.client)

    async def call(self, tool: str, arguments: dict[str, Any], context: ToolContext) -> ToolResult:
        async def progress(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            context.progress(message or count)

        async with self._asking():
            result = await self.client.call_tool(tool, arguments, progress_callback=progress)
        text, images = await asyncio.to_thread(result_of, result, has_vision=context.vision)
        if result.is_error:
            return ToolResult(False, error=Masker(failures.keys_of(self.config)).mask(text))
        return ToolResult(result=text or None, images=images)

    async def read(self, uri: str, *, has_vision: bool) -> Content:
        async with self._asking():
            result = await self.client.read_resource(uri)
        return await asyncio.to_thread(content_of, result.contents, has_vision=has_vision)

    async def prompt(self, name: str, values: dict[str, str], *, has_vision: bool) -> Content:
        async with self._asking():
            result = await self.client.get_prompt(name, values)
        blocks: list[types.ContentBlock] = []
        is_dialogue = any(message.role != "user" for message in result.messages)
        for message in result.messages:
            if is_dialogue:
                blocks.append(types.TextContent(text=f"[{message.role}]"))
            blocks.append(message.content)
        return await asyncio.to_thread(content_of, blocks, has_vision=has_vision)

    @contextlib.asynccontextmanager
    async def _asking(self) -> AsyncIterator[None]:
        seconds = self.config.timeout_seconds
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise ToolError(f"The MCP server gave no answer in {seconds:g} s.") from None
        except AuthorizationRequiredError:
            raise ToolError(f"The sign-in has ended. {_how_to_sign_in(self.name)}") from None
        except OAuthError as error:
            raise ToolError(failures.masked(str(error), self.config)) from None
        except pydantic.ValidationError:
            raise ToolError("The MCP server's answer does not follow the protocol.") from None
        except MCPError as error:
            self.is_lost = isinstance(error, ConnectionClosedError | SessionNotFoundError)
            again = " The next call connects anew." if self.is_lost else ""
            message = f"The MCP server was stopped: {OVERRUN}" if self.stdio.has_overrun else ""
            cause = failures.masked(message or error.message, self.config).rstrip(".")
            raise ToolError(f"{cause}{self.status}.{again}") from None


@contextlib.asynccontextmanager
async def connect(
    name: str,
    config: McpConfig,
    root: Path,
    auth: httpx2.Auth | None,
    on_change: Callable[[], None],
) -> AsyncIterator[tuple[McpConnection, McpCatalog]]:
    """Connect for the block, and then end any server that this started.

    `on_change` is called when one of the server's lists has changed. Any failure is a `YokerError`.
    """
    if bool(config.command) == bool(config.url):
        raise ConfigurationError("give it either a command or a url.")
    async with contextlib.AsyncExitStack() as stack:
        try:
            opened = await stack.enter_async_context(_open(name, config, root, auth, on_change))
        except failures.WrongTransportError as first:
            config = config.with_values(transport="sse")
            try:
                opened = await stack.enter_async_context(_open(name, config, root, auth, on_change))
            except ToolError as second:
                raise second if isinstance(second, failures.LoginNeededError) else first from None
        yield opened


@contextlib.asynccontextmanager
async def _open(
    name: str,
    config: McpConfig,
    root: Path,
    auth: httpx2.Auth | None,
    on_change: Callable[[], None],
) -> AsyncIterator[tuple[McpConnection, McpCatalog]]:
    async def notice_change(message: object) -> None:
        if isinstance(message, LIST_CHANGES):
            on_change()

    status = HttpStatus()
    stdio = StdioServer(config, root)
    try:
        async with contextlib.AsyncExitStack() as stack:
            limit = await stack.enter_async_context(asyncio.timeout(config.timeout_seconds))
            client = Client(
                await open_transport(config, auth, status, stack)
                if config.url
                else stdio.transport(),
                client_info=types.Implementation(name="yoker", version=version("yoker")),
                mode="legacy" if config.transport == "sse" else "auto",
                message_handler=notice_change,
                middleware=[mend_tools],
                validate_tool_results=False,  # The model can read a result that is a little off.
            )
            await stack.enter_async_context(client)
            stack.callback(asyncio.create_task(_listen(client, on_change)).cancel)
            catalog = await list_catalog(client)
            limit.reschedule(None)
            yield McpConnection(name, client, config, status, stdio), catalog
    except Exception as group:
        error = ToolError(OVERRUN) if stdio.has_overrun else failures.first_cause(group)
        if isinstance(error, AuthorizationRequiredError) or (
            status.code == 401 and may_sign_in(config) and not isinstance(error, OAuthError)
        ):
            refusal = f"it wants a sign-in{status}, at {origin(config.url)}."
            raise failures.LoginNeededError(f"{refusal} {_how_to_sign_in(name)}") from None
        cause = failures.explained(error, config, str(status))
        if status.code in OLD_TRANSPORT_STATUSES and not config.transport:
            raise failures.WrongTransportError(cause) from None
        raise ToolError(f"{cause} {failures.stderr_note(stdio.stderr, config)}".strip()) from None


async def _listen(client: Client, on_change: Callable[[], None]) -> None:
    """Since the protocol of 2026-07-28, a server tells of changes only to those who ask."""
    has = client.server_capabilities
    if not any(part and part.list_changed for part in (has.tools, has.prompts, has.resources)):
        return
    with contextlib.suppress(ListenNotSupportedError, SubscriptionLost, MCPError, OAuthError):
        async with client.listen(
            tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
        ) as changes:
            async for _ in changes:
                on_change()


def _how_to_sign_in(name: str) -> str:
    return f"Run `yoker mcp login {name}` in a terminal."
