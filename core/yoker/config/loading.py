"""Finds and merges the settings: defaults, the user's, the project's, a package's, flags."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from yoker.config.catalog_files import own_address, read_listed, unused_keys
from yoker.config.claude_settings import claude_layers
from yoker.config.home import Home
from yoker.config.known_providers import ENGINE, SERVICES, ollama_host, origin, usual_address
from yoker.config.layers import Layer, expand, flag_layer, read_layer
from yoker.config.lua_scripts import project_scripts
from yoker.config.mcp_files import own_servers, project_servers
from yoker.config.project import Withheld
from yoker.config.protections import CUMULATIVE, check_bans
from yoker.config.schema import Config, McpConfig, Provenance
from yoker.config.setting_keys import TRUSTED, Key, nest
from yoker.config.tables import validated
from yoker.config.trust import Baseline, is_trusted, merge_withheld, withhold, withhold_scripts
from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError
from yoker.files import resolved

MAX_NOTICE_NAMES = 3


def user_file() -> Path:
    return Path.home() / ".yoker.toml"


def load_config(
    path: str | Path | None = None,
    *,
    workspace: str | Path = ".",
    command: str = "",
    overrides: Mapping[str, Any] | None = None,
    home: Home | None = None,
    manifests: Sequence[Layer] = (),
    packaged: Sequence[object] = (),
) -> Config:
    """Return the settings in force for `workspace`.

    `path` takes the place of the workspace's `yoker.toml`, and is trusted because the caller
    named it. `command` picks the table, such as `[chat]`, that overlays each file's root.
    `manifests` and `packaged` are the settings, and the agents and skills, of trusted packages.
    `overrides` has dotted keys and comes last.
    """
    home = home or Home()
    workspace = resolved(workspace)
    layers = _own_layers(command)
    own = _merge(layers)
    servers, withheld_servers = project_servers(workspace, home)
    # Each TOML file comes after the JSON of its scope, so it can tune or disable a server.
    user_servers = own_servers("user", workspace, home)
    layers = [user_servers, *layers, servers, own_servers("local", workspace, home)]
    files = {"user": str(user_file())} if user_file().exists() else {}
    withheld = None
    project_file = workspace / "yoker.toml" if path is None else Path(path).expanduser().absolute()
    if path is not None or project_file.exists():
        project = read_layer(project_file, command)
        if path is None:
            _drop_trust(project)
            if not is_trusted(home, project.source, project.digest):
                withheld = withhold(project, Baseline(own, home, workspace))
        layers.append(expand(project))
        files["project"] = project.source
    last = [*manifests, flag_layer(overrides or {})]
    config = _merge([*layers, *last])
    # A program that uses the library is not the user's coding agent, and keeps its own rights.
    foreign = claude_layers(workspace) if command and config.permissions.claude_code_deny else []
    if bans := [replace(layer, unused=()) for layer in foreign if layer.values]:
        config = _merge([*layers, *bans, *last])
    scripts = project_scripts(workspace, home)
    withheld_scripts = withhold_scripts(scripts, workspace, home)
    config._provenance = replace(
        config.provenance,
        files=files,
        withheld=merge_withheld(withheld, withheld_servers, withheld_scripts),
        scripts={} if withheld_scripts else scripts,
        own_addresses=own.backend.addresses,
    )
    notices = (*_notices(config, home), *_trust_notices(withheld, withheld_scripts))
    notices += tuple(notice for layer in (*layers, *foreign) for notice in layer.notices)
    # What is meant for another agent is no slip, so only `yoker config` lists it.
    unused = {layer.source: layer.unused for layer in foreign if layer.unused}
    config._provenance = replace(
        config.provenance,
        notices=notices,
        unused={**config.provenance.unused, **unused},
        packaged=tuple(packaged),
    )
    return config


def load_user_config(*, with_file: bool = True) -> Config:
    """Return the settings that hold in every folder."""
    config = _merge(_own_layers("", with_file))
    config._provenance = replace(config.provenance, own_addresses=config.backend.addresses)
    return config


def _own_layers(command: str, with_file: bool = True) -> list[Layer]:
    layers = []
    if host := ollama_host():
        layers.append(Layer("OLLAMA_HOST", {("backend", "ollama", "base_url"): host}))
    if with_file and user_file().exists():
        layers.append(expand(read_layer(user_file(), command)))
    return layers


def _drop_trust(project: Layer) -> None:
    """Remove `plugins.trusted`, since not even a trusted folder may vouch for packages."""
    kept = {key: value for key, value in project.values.items() if key[:2] != TRUSTED}
    if len(kept) < len(project.values):
        project.unused += ("plugins.trusted (it counts only in ~/.yoker.toml)",)
    project.values = kept


def _merge(layers: Sequence[Layer]) -> Config:
    values: dict[Key, Any] = {}
    sources: dict[Key, str] = {}
    broken_servers: dict[str, str] = {}
    config = Config()
    for layer in layers:
        if not (layer.values or layer.broken_servers):
            continue
        _set_aside_server_mistakes(layer)
        alone = validated(Config, nest(layer.values), layer.source)
        check_bans(alone.permissions.deny, layer.source)
        for name, address in alone.backend.addresses.items():
            if origin(address) != origin(config.backend.addresses.get(name) or usual_address(name)):
                # A key goes only to the host that it was written for.
                bound = (("backend", name, "api_key"), ("backend", name, "headers"))
                values = {key: value for key, value in values.items() if key[:3] not in bound}
        for name, server in alone.mcp.items():
            if server.command or server.url:  # Another server gets none of the earlier one's keys.
                values = {key: value for key, value in values.items() if key[:2] != ("mcp", name)}
                broken_servers.pop(name, None)
        broken_servers |= layer.broken_servers
        for key, value in layer.values.items():
            if key in CUMULATIVE and key in values:
                values[key] = [*values[key], *value]
                sources[key] = f"{sources[key]}, {layer.source}"
            else:
                values[key] = value
                sources[key] = layer.source
        config = validated(Config, nest(values), layer.source)
    for name, problem in broken_servers.items():
        config.mcp.setdefault(name, McpConfig())._problem = problem
    config._provenance = Provenance(
        sources={key: sources[key] for key in values},
        unused={layer.source: layer.unused for layer in layers if layer.unused},
        key_variables=frozenset(name for layer in layers for name in layer.key_variables),
        unset_keys={name: unset for layer in layers for name, unset in layer.unset_keys.items()},
    )
    return config


def _set_aside_server_mistakes(layer: Layer) -> None:
    """Take out each wrong setting of an MCP server, so that it stops that server alone."""
    for key in [key for key in layer.values if key[0] == "mcp"]:
        try:
            validated(Config, nest({key: layer.values[key]}), layer.source)
        except ConfigurationError as error:
            layer.broken_servers.setdefault(key[1], str(error))
            del layer.values[key]


def _notices(config: Config, home: Home) -> Iterator[str]:
    for source, unused in config.provenance.unused.items():
        typos_first = sorted(unused, key=lambda name: not name.endswith("?)"))
        yield f"{source} has settings that Yoker does not use: {_first_names(typos_first)}."
    if unused_names := unused_keys(home):
        names = _first_names(unused_names)
        yield f"{home.providers_file} has settings that Yoker does not use: {names}."
    for name, table in config.backend.tables.items():
        if table.base_url or name in (*SERVICES, ENGINE):
            continue
        if not own_address(config, read_listed(home), name):
            yield f"[backend.{name}]{suggestion(name, SERVICES)} has no base_url, and is not used."


def _trust_notices(settings: Withheld | None, scripts: Withheld | None) -> Iterator[str]:
    if scripts:
        yield (
            "This folder is not trusted, so its .yoker/init.lua does not run. "
            "Use /trust in the app."
        )
    if settings:
        names = [line.partition(" = ")[0] for line in settings.settings]
        yield (
            f"This folder is not trusted, so its yoker.toml does not set {_first_names(names)}. "
            "Use /trust in the app, or pass --config yoker.toml."
        )


def _first_names(names: Sequence[str]) -> str:
    more = len(names) - MAX_NOTICE_NAMES
    rest = f" and {more} more (see `yoker config`)" if more > 0 else ""
    return ", ".join(names[:MAX_NOTICE_NAMES]) + rest
