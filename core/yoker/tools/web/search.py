"""The `web_search` tool, on the user's SearXNG or on Ollama's hosted search."""

import os
from typing import TYPE_CHECKING, Annotated

from yoker.cards import read_card
from yoker.config.catalog import pasted_key
from yoker.config.schema import WebSearchConfig
from yoker.errors import ToolError
from yoker.permissions.modes import Effect
from yoker.providers.http import bearer
from yoker.text import counted, shortened
from yoker.tools.annotations import Query, tool
from yoker.tools.context import ToolContext
from yoker.tools.schema import ToolResult

if TYPE_CHECKING:
    import httpx

OLLAMA_URL = "https://ollama.com/api/web_search"
OLLAMA_MAX_RESULTS = 10
MAX_ANSWER_BYTES = 10_000_000
MAX_EXCERPT_CHARACTERS = 500  # Ollama sends most of each page.
OLLAMA_ADVICE = {401: "The user must check OLLAMA_API_KEY."}
SEARXNG_ADVICE = {403: "The user must add json to search.formats in its settings.yml."}


@tool(effect=Effect.READ, card=read_card)
async def web_search(context: ToolContext, query: Annotated[str, Query()]) -> ToolResult:
    """Search the web."""
    from yoker.network.client import new_client, url_port
    from yoker.tools.web.download import explained, url_host

    config = context.config.web_search
    if not config.is_set_up:
        raise ToolError(
            "Web search is not set up. The user can set OLLAMA_API_KEY or "
            "tools.web_search.searxng_url."
        )
    async with new_client(MAX_ANSWER_BYTES, timeout=None) as client:
        request = _request(client, config, query)
        host = request.url.host
        await context.require_host(url_host(request.url), url_port(request.url))
        async with explained(lambda: host, config.timeout_seconds):
            reply = await client.send(request)
    if not reply.is_success:
        advice = (SEARXNG_ADVICE if config.searxng_url else OLLAMA_ADVICE).get(reply.status_code)
        raise ToolError(f"{host} answered {reply.status_code}. {advice or ''}".strip())
    try:
        found = [_entry(result) for result in reply.json()["results"][: config.max_results]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ToolError(f"The answer from {host} is no list of search results.") from None
    summary = counted(len(found), "result")
    return ToolResult(result="\n\n".join(found) or "[No results.]", summary=summary)


def _request(client: "httpx.AsyncClient", config: WebSearchConfig, query: str) -> "httpx.Request":
    if config.searxng_url:
        url = config.searxng_url.removesuffix("/search") + "/search"
        return client.build_request("GET", url, params={"q": query, "format": "json"})
    body = {"query": query, "max_results": min(config.max_results, OLLAMA_MAX_RESULTS)}
    headers = bearer(pasted_key(os.environ["OLLAMA_API_KEY"]))
    return client.build_request("POST", OLLAMA_URL, json=body, headers=headers)


def _entry(result: dict[str, str | None]) -> str:
    """Return a result's title, address and excerpt. Both services use these three names."""
    fields = (" ".join((result.get(name) or "").split()) for name in ("title", "url", "content"))
    title, url, content = fields
    return "\n".join(filter(None, (title, url, shortened(content, MAX_EXCERPT_CHARACTERS))))
