"""What a package's files say of it: `agent.toml`, its agents and skills, its dependencies."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yoker.agents import AgentDefinition, load_agent_definition
from yoker.agents.registry import Entry, agent_files, skill_files
from yoker.agents.skills import Skill, load_skill
from yoker.config.layers import Layer, expand, layer_of, parse_toml
from yoker.config.schema import RunConfig
from yoker.config.setting_keys import Key, follow, nest
from yoker.config.tables import Table, validated
from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError
from yoker.files import read_user_file
from yoker.plugins.sources import Source, module_in

# Which packages load, and which saved session one gets to read, is for the user to say.
USER_ONLY_KEYS = ("plugins", "source", "persist", "session_id")


class PluginTable(Table):
    """The `[plugin]` table of `agent.toml`."""

    agents_dir: str = "agents"
    skills_dir: str = "skills"
    tools_module: str = ""


@dataclass
class Manifest:
    """A package's `agent.toml`. `path` is as the user knows it, and "" if there is none."""

    path: str = ""
    run: RunConfig = field(default_factory=RunConfig)
    plugin: PluginTable = field(default_factory=PluginTable)
    overrides: dict[Key, Any] = field(default_factory=dict)

    def layer(self, command: str, agent: str, prompt: str) -> Layer:
        """Return the settings for `run` or `loop`."""
        task = {(command, "agent"): agent, (command, "prompt"): prompt}
        written = {key: value for key, value in task.items() if value} | self.overrides
        return expand(layer_of(written, self.path or "__YOKER_MANIFEST__", command))


@dataclass
class PackageContents:
    agents: list[AgentDefinition] = field(default_factory=list)
    skills: list[Skill] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_manifest(source: Source) -> Manifest:
    file = next(source.root.glob("[aA][gG][eE][nN][tT].[tT][oO][mM][lL]"), None)
    if file is None:
        return Manifest()
    with source.named_errors():
        written = parse_toml(read_user_file(file), file)
        own: dict[Key, Any] = {}
        overrides: dict[Key, Any] = {}
        for key, value in written.items():
            spelled = tuple(step.strip().lower().replace("-", "_") for step in key)
            if _is_user_only(spelled):
                raise ConfigurationError(f"{file} may not set {'.'.join(key)}. Remove that line.")
            if spelled[0] == "plugin" or spelled in (("run", "agent"), ("run", "prompt")):
                own[spelled] = value
            elif spelled[0] == "run" and not follow(key[1:])[0]:
                hint = suggestion(spelled[-1], ("agent", "prompt"))
                raise ConfigurationError(f"In {file}, there is no {'.'.join(key)}{hint}.")
            elif spelled[-1] == "api_key":  # It is masked, however it is spelled.
                overrides[*key[:-1], "api_key"] = value
            else:
                overrides[key] = value
        tables = nest(own)
        return Manifest(
            f"{source.origin}/{file.name}",
            validated(RunConfig, tables.get("run", {}), f"[run] of {file}"),
            validated(PluginTable, tables.get("plugin", {}), f"[plugin] of {file}"),
            overrides,
        )


def read_contents(source: Source, plugin: PluginTable) -> PackageContents:
    """Read a package's agents and skills. A bad file is skipped, with a notice."""
    notices: list[str] = []

    def read(
        name: str, files: Callable[[Path], Iterable[Path]], load: Callable[[Path], Entry]
    ) -> list[Entry]:
        entries: dict[str, Entry] = {}
        folder = _inside(source, name)
        if not os.path.isdir(folder):
            return []
        for path in files(folder):
            try:
                entry = load(path)
                if entries.setdefault(entry.name.lower(), entry) is not entry:
                    raise ConfigurationError(f"{path} has the name {entry.name}, which is taken.")
            except ConfigurationError as error:
                notices.append(f"Skipped: {source.named(error)}")
        return list(entries.values())

    return PackageContents(
        read(plugin.agents_dir, agent_files, load_agent_definition),
        read(plugin.skills_dir, skill_files, load_skill),
        notices,
    )


def code_folder(source: Source, tools_module: str) -> Path:
    """Return the folder from which `tools_module` is imported."""
    parts = tools_module.split(".")
    if all(part.isidentifier() for part in parts):
        for folder in (source.root, source.root / "src"):
            if module_in(folder, parts):
                return folder
    raise ConfigurationError(
        f"{source.origin} has no module {tools_module}. "
        'For the file tools.py, write tools_module = "tools".'
    )


def dependencies(source: Source) -> list[str]:
    """Return those in `pyproject.toml`. Yoker installs none of them, except in an image."""
    file = source.root / "pyproject.toml"
    if not file.is_file():
        return []
    with source.named_errors():
        listed = parse_toml(read_user_file(file), file).get(("project", "dependencies"), [])
        if not isinstance(listed, list):
            raise ConfigurationError(f"In {file}, project.dependencies must be a list.")
    return [str(requirement).strip() for requirement in listed]


def _is_user_only(key: Key) -> bool:
    below = key[1:] if key[0] in ("run", "loop") and len(key) > 1 else key
    return below[0] in USER_ONLY_KEYS


def _inside(source: Source, name: str) -> Path:
    folder = source.root / name.replace("\\", "/")
    if not Path(os.path.normpath(folder)).is_relative_to(source.root):
        raise ConfigurationError(
            f"{source.origin} names the folder {name}, which is outside it. Use one inside."
        )
    return folder
