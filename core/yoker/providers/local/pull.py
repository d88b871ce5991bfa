"""Having Ollama download a model."""

import contextlib
from collections.abc import AsyncGenerator
from typing import NamedTuple

from yoker.config.connection import Connection
from yoker.errors import NetworkError, ProviderError
from yoker.providers.http import Endpoint
from yoker.providers.local.progress import Progress, throttled
from yoker.providers.refusals import RefusalError


class SuggestedModel(NamedTuple):
    name: str
    size: str
    why: str


SUGGESTED_PULLS = (
    SuggestedModel("qwen3.5:4b", "3.4 GB", "Calls tools well, and fits a laptop with 8 GB"),
    SuggestedModel("qwen3.5:9b", "6.6 GB", "Better at code; wants 16 GB of memory"),
    SuggestedModel("gpt-oss:20b", "14 GB", "Steadier on long tasks; wants 24 GB of memory"),
)


def pull(connection: Connection, name: str) -> AsyncGenerator[Progress, None]:
    """Have Ollama fetch a model, and yield the progress. A cancelled pull resumes next time."""
    return throttled(_pull(connection, name.strip()))


async def _pull(connection: Connection, name: str) -> AsyncGenerator[Progress, None]:
    hint = "Start Ollama with `ollama serve`."
    server = Endpoint(connection.base_url, connection.api_key, connection.timeout_seconds, hint)
    # Ollama counts each layer from zero, and we show one bar for all.
    done: dict[str, int] = {}
    total: dict[str, int] = {}
    try:
        async with contextlib.aclosing(server.frames("/api/pull", {"model": name})) as batches:
            async for batch in batches:
                for frame in map(server.parse, batch):
                    if "error" in frame:
                        raise RefusalError(500, frame, {}, server.masked)
                    status = "done" if frame["status"] == "success" else str(frame["status"])
                    if layer := frame.get("digest"):
                        status = "downloading"
                        done[layer] = frame.get("completed", 0)
                        total[layer] = frame.get("total", 0)
                    yield Progress(status, sum(done.values()), sum(total.values()))
                    if status == "done":
                        return
    except RefusalError as refusal:
        raise ProviderError(
            f"Ollama could not pull {name!r}: {str(refusal).rstrip('.') or refusal.status}. "
            "Check the name at ollama.com/library, the network and the free disk space."
        ) from None
    except (LookupError, TypeError) as error:
        raise server.garbled() from error
    finally:
        await server.close()
    raise NetworkError(f"Ollama stopped before it had all of {name}. Pull again: it will resume.")
