"""Handles the commands that set up a model: saving a key, a pull and a download."""

import asyncio
import contextlib
from pathlib import Path

from yoker import events
from yoker.config import auth
from yoker.config.catalog import load_catalog
from yoker.config.connection import Connection
from yoker.config.known_providers import ENGINE
from yoker.errors import ValidationError
from yoker.hub import commands
from yoker.hub.handlers.settings import configure
from yoker.hub.live_session import LiveSession
from yoker.providers import check_key


async def save_key(command: commands.SaveKey, live: LiveSession) -> None:
    home = live.session.project.home
    await check_key(live.session.config, home, command.provider, command.key)
    await asyncio.to_thread(auth.save_key, home, command.provider, command.key)


async def download_size(command: commands.DownloadSize, live: LiveSession) -> tuple[str, int]:
    from yoker.providers.local.downloads import plan_download
    from yoker.providers.local.engine_server import require_engine

    require_engine()
    folder = Path(_connection(ENGINE, live).base_url)
    name = command.model.partition("/")[2]
    plan = await plan_download(folder, name)
    return f"{plan.repo}/{plan.file}", plan.size


async def fetch_model(command: commands.FetchModel, live: LiveSession) -> None:
    from yoker.providers.local.downloads import download, plan_download
    from yoker.providers.local.pull import pull

    async def fetch() -> None:
        provider, _, name = command.model.partition("/")
        connection = _connection(provider, live)
        if provider == ENGINE:
            folder = Path(connection.base_url)
            plan = await plan_download(folder, name)
            name = plan.name
            steps = download(folder, plan)
        else:
            steps = pull(connection, name)
        async with contextlib.aclosing(steps):
            async for step in steps:
                live.publish(events.ProgressEvent(step.status, step.done, step.total))
        await configure(commands.Configure(command.session, model=f"{provider}/{name}"), live)

    task = live.start("downloading", fetch)
    await asyncio.wait([task])
    if task.cancelled():
        live.publish(events.NoticeEvent("Paused. Pick it again in /setup to go on from here."))
    else:
        task.result()
        live.publish(events.NoticeEvent(f"{live.session.settings.model} is ready."))


def _connection(provider: str, live: LiveSession) -> Connection:
    connections = load_catalog(live.session.config, live.session.project.home).connections
    if provider not in connections:
        raise ValidationError("Only ollama/NAME and local/NAME can be fetched. Pick one in /setup.")
    return connections[provider]
