"""The JSON files that list MCP servers: a project's `.mcp.json`, and the user's own two."""

import hashlib
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from yoker.config.home import Home
from yoker.config.layers import Layer, expand, layer_of
from yoker.config.mcp_spellings import respelled
from yoker.config.project import Withheld
from yoker.config.setting_keys import Key, flatten
from yoker.config.trust import is_trusted, setting_lines
from yoker.errors import ConfigurationError
from yoker.files import read_user_file, repository_root

PROJECT_FILE = ".mcp.json"
SERVERS_FORM = '{"mcpServers": {...}}'
TABLES = ("mcpServers", "servers", "mcp_servers", "mcp")
# Only this form is a variable here, as in Claude Code, so a `$` in a password or a script stays.
BRACED_VARIABLE = r"\$\{(?:env:|input:)?([\w-]+)(?::-([^}]*))?\}"
# Each of these also matches a string, as its first group, so that none is found inside one.
COMMENT = r'("(?:[^"\\\n]|\\.)*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)|```\w*'
LAST_COMMA = r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[}\]])'


def file_of(scope: str, workspace: Path, home: Home) -> Path:
    """Return the file of a scope. `local` is the user's own, for this project alone."""
    if scope == "user":
        return home.folder / "mcp.json"
    if scope == "local":
        return home.sessions(repository_root(workspace)) / "mcp.json"
    return project_file(workspace)


def project_file(workspace: Path) -> Path:
    """A repository's file serves each of its folders that has none of its own."""
    own = workspace / PROJECT_FILE
    return own if os.path.exists(own) else repository_root(workspace) / PROJECT_FILE


def parse_json(text: str, source: Path | str, form: str = SERVERS_FORM) -> dict[str, Any]:
    """Parse JSON as READMEs show it: with comments and spare commas, or without outer braces."""
    text = _without(COMMENT, text)
    if text.lstrip().startswith('"'):
        text = "{" + text + "}"
    text = _without(LAST_COMMA, text)
    try:
        document = json.loads(text if text.strip() else "{}")
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"{source} is not valid JSON: {error}. Mend that line.") from None
    if not isinstance(document, dict):
        raise ConfigurationError(f"{source} must have the form {form}.")
    return document


def has_comments(text: str) -> bool:
    return _without(COMMENT, text) != text


def _without(pattern: str, text: str) -> str:
    """Keep the line ends, so that an error names the right line."""
    return re.sub(pattern, lambda match: match[1] or "\n" * match[0].count("\n"), text)


def servers_in(document: dict[str, Any]) -> dict[str, Any]:
    """Return the table of servers. A plugin's file has them at its root."""
    for name in TABLES:
        table = document.get(name)
        if isinstance(table, dict) and (name == TABLES[0] or not _is_server(table)):
            return table
    return document if any(map(_is_server, document.values())) else {}


def _is_server(entry: Any) -> bool:
    return isinstance(entry, dict) and any(
        isinstance(entry.get(name), str | list) for name in ("command", "url")
    )


def settings_in(servers: dict[str, Any]) -> dict[Key, Any]:
    return respelled(dict(flatten({"mcp": servers})))


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def own_servers(scope: str, workspace: Path, home: Home) -> Layer:
    """Return the servers of one of the user's own files, which need no trust."""
    layer = _read(file_of(scope, workspace, home), workspace)
    return expand(layer, re.compile(BRACED_VARIABLE)) if layer.values else layer


def project_servers(workspace: Path, home: Home) -> tuple[Layer, Withheld | None]:
    """Return the servers of `.mcp.json` if it is trusted as it now is, or else what it holds."""
    path = project_file(workspace)
    layer = _read(path, path.parent)
    if not layer.values:
        return layer, None
    names = list(dict.fromkeys(key[1] for key in layer.values))
    if not is_trusted(home, layer.source, layer.digest):
        notice = (
            f"This folder is not trusted, so the MCP servers in its {PROJECT_FILE} do not start: "
            f"{', '.join(names)}. Use /trust in the app, or `yoker trust`."
        )
        lines = (f"MCP servers that would start, in {PROJECT_FILE}:", *setting_lines(layer.values))
        withheld = Withheld(layer.source, layer.digest, lines)
        return Layer(layer.source, {}, notices=(notice,)), withheld
    layer = expand(layer, re.compile(BRACED_VARIABLE))
    if path.parent != workspace:  # Its paths were written for the folder that it lies in.
        for key in (("mcp", name, "cwd") for name in names):
            folder = os.path.expanduser(str(layer.values.get(key, "")))
            layer.values[key] = str(path.parent / folder)
    return layer, None


def _read(path: Path, workspace: Path) -> Layer:
    """Read a file, if there is one. No mistake in it keeps Yoker from starting."""
    layer = Layer(str(path), {})
    if not os.path.exists(path):
        return layer
    try:
        text = read_user_file(path)
        # Cursor and VS Code have this name for the project's folder.
        filled = text.replace("${workspaceFolder}", json.dumps(str(workspace))[1:-1])
        document = parse_json(filled, path)
    except ConfigurationError as error:
        return replace(layer, notices=(f"No MCP server of this file starts. {error}",))
    layer.digest = digest_of(text)
    servers = servers_in(document)
    if not servers:
        layer.unused = tuple(name for name in document if name not in (*TABLES, "$schema"))
    for name, entry in servers.items():
        if not isinstance(entry, dict):
            layer.unused += (name,)
            continue
        try:
            server = layer_of(settings_in({name: entry}), path, "")
        except (ConfigurationError, RecursionError) as error:
            layer.notices += (f"The MCP server {name} is left out. {error}",)
        else:
            layer.values |= server.values
            layer.unused += server.unused
    return layer
