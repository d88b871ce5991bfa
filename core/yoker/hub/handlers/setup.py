"""Getting a first model: a key, a pull or a download."""

import asyncio
import contextlib
from pathlib import Path

from yoker import events
from yoker.config import describe_config, load_catalog, save_key
from yoker.config.connection import Connection
from yoker.config.services import ENGINE
from yoker.errors import ValidationError
from yoker.hub import commands
from yoker.hub.handlers.route import handle
from yoker.hub.session import LiveSession
from yoker.providers import check_key


@handle.register
async def config(_: commands.DescribeConfig, session: LiveSession) -> str:
    return describe_config(session.agent.config)


@handle.register
async def keep_key(command: commands.SaveKey, session: LiveSession) -> None:
    agent = session.agent
    await check_key(agent.config, agent.home, command.provider, command.key)
    await asyncio.to_thread(save_key, agent.home, command.provider, command.key)


@handle.register
async def download_size(command: commands.DownloadSize, session: LiveSession) -> tuple[str, int]:
    from yoker.providers.downloads import plan_download
    from yoker.providers.engine_server import require_engine

    require_engine()
    folder = Path(_connection(ENGINE, session).base_url)
    plan = await plan_download(folder, command.model.partition("/")[2])
    return f"{plan.repo}/{plan.file}", plan.size


@handle.register
async def fetch_model(command: commands.FetchModel, session: LiveSession) -> None:
    from yoker.providers.downloads import download, plan_download
    from yoker.providers.pull import pull

    async def fetch() -> None:
        provider, _, name = command.model.partition("/")
        connection = _connection(provider, session)
        if provider == ENGINE:
            plan = await plan_download(Path(connection.base_url), name)
            name, steps = plan.name, download(Path(connection.base_url), plan)
        else:
            steps = pull(connection, name)
        async with contextlib.aclosing(steps):
            async for step in steps:
                session.publish(events.ProgressEvent(step.status, step.done, step.total))
        await handle(commands.Configure(command.session, model=f"{provider}/{name}"), session)

    task = session.start("downloading", fetch)
    await asyncio.wait([task])
    if task.cancelled():
        session.publish(events.NoticeEvent("Paused. Pick it again in /setup to go on from here."))
    else:
        task.result()
        session.publish(events.NoticeEvent(f"{session.agent.model} is ready."))


def _connection(provider: str, session: LiveSession) -> Connection:
    connections = load_catalog(session.agent.config, session.agent.home).connections
    if provider not in connections:
        raise ValidationError("Only ollama/NAME and local/NAME can be fetched. Pick one in /setup.")
    return connections[provider]
