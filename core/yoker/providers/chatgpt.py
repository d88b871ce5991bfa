"""The Responses API on a ChatGPT plan, which has tokens that expire and takes fewer fields."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from yoker.config.connection import Connection
from yoker.errors import ConfigurationError, ProviderError, StorageError
from yoker.login.chatgpt_tokens import SIGN_IN, USAGE_URL, access_token
from yoker.providers.base import Request
from yoker.providers.exchange import LEVELS, Decoder, Exchange, Facts, Json
from yoker.providers.refusals import RefusalError
from yoker.providers.responses import ResponsesDecoder, ResponsesProvider

UNSUPPORTED_FIELDS = ("max_output_tokens", "temperature", "top_p")
NAMESPACE = {"type": "namespace", "name": "yoker", "description": "Tools on the user's machine."}
Result = TypeVar("Result")


class ChatGPTProvider(ResponsesProvider):
    namespace = NAMESPACE["name"]

    def __init__(self, connection: Connection, account_file: Path) -> None:
        super().__init__(connection)
        self._access_token = partial(access_token, account_file, connection.base_url)

    async def _list(self) -> dict[str, Json]:
        listing = await self._authorized(partial(self._server.ask, "/models"))
        return {row["slug"]: row for row in listing["models"] if row.get("visibility") == "list"}

    async def _facts(self, name: str, model_id: str) -> Facts:
        facts = await super()._facts(name, model_id)
        listed = self._listed.get(model_id, {}).get("supported_reasoning_levels") or ()
        efforts = [level["effort"] for level in listed]
        levels = tuple(level for level in LEVELS[1:] if level in efforts)
        return replace(facts, thinking=True, levels=levels) if levels else facts

    async def _open(
        self, name: str, request: Request
    ) -> tuple[AsyncGenerator[list[bytes], None], list[bytes], Decoder]:
        return await self._authorized(partial(super()._open, name, request))

    def _encode(self, exchange: Exchange) -> tuple[str, Json, Decoder]:
        path, body, _ = super()._encode(exchange)
        body = {name: value for name, value in body.items() if name not in UNSUPPORTED_FIELDS}
        if "tools" in body:  # A plan takes functions only inside a namespace.
            body["tools"] = [NAMESPACE | {"tools": body["tools"]}]
        return path, body, ResponsesDecoder(output_limit=None)

    def _is_free(self, name: str) -> bool:
        return True  # The plan is paid by the month, so a reply has no price.

    def _hint(self, refusal: RefusalError) -> str:
        if refusal.cause == "billing":
            return f"See your plan's limits at {USAGE_URL}, or switch with /model."
        if refusal.status == 401:
            return SIGN_IN
        if refusal.status == 403:
            return "Only Plus and Pro plans, in regions that OpenAI serves, work in other tools."
        return super()._hint(refusal)

    async def _authorized(self, send: Callable[[], Awaitable[Result]]) -> Result:
        """Send with the current token. If that is rejected before its time, renew it once."""
        token = await self._use_token()
        try:
            return await send()
        except RefusalError as refusal:
            if refusal.status != 401:
                raise
        await self._use_token(rejected=token)
        return await send()

    async def _use_token(self, rejected: str = "") -> str:
        try:
            token = await self._access_token(rejected)
        except (ConfigurationError, StorageError) as error:
            raise ProviderError(str(error)) from None
        self._server.use_token(token)
        return token
