"""The editor's MCP servers, as Yoker's settings."""

from collections.abc import Sequence
from typing import Any

from acp import schema

from yoker.config.schema import McpConfig
from yoker.config.tables import SettingError

Server = schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio


def configs_of(servers: Sequence[Server]) -> tuple[dict[str, McpConfig], list[str]]:
    """Return the settings of each server by its name, and a notice for each that is left out."""
    configs = {}
    notices = []
    for server in servers:
        skipped = f"The editor's MCP server {server.name} is left out"
        if isinstance(server, schema.AcpMcpServer):
            notices.append(f"{skipped}: Yoker reaches only those with a command or a URL.")
            continue
        try:
            configs[server.name] = McpConfig(**_settings(server))
        except SettingError as error:
            notices.append(f"{skipped}: check its {error.key[0]}.")
    return configs, notices


def _settings(
    server: schema.HttpMcpServer | schema.SseMcpServer | schema.McpServerStdio,
) -> dict[str, Any]:
    if isinstance(server, schema.McpServerStdio):
        env = {variable.name: variable.value for variable in server.env}
        return {"command": server.command, "args": server.args, "env": env}
    headers = {header.name: header.value for header in server.headers}
    return {"transport": server.type, "url": server.url, "headers": headers}
