"""Loads a package. This runs its code, so the user's trust must come first."""

import contextlib
import functools
import importlib
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from yoker.agents import AgentDefinition
from yoker.agents.registry import Entry
from yoker.agents.skills import Skill
from yoker.config.layers import Layer
from yoker.errors import ConfigurationError
from yoker.plugins.declaration import PluginManifest
from yoker.plugins.manifest import Manifest, PluginTable, code_folder, read_contents
from yoker.plugins.sources import Source
from yoker.record import Record
from yoker.tools import BUILTIN_TOOLS, Tool, tool


class Package(Record):
    """A loaded package. Each of its tools is named `package__tool`."""

    name: str
    tools: tuple[Callable[..., Any], ...]
    entries: tuple[AgentDefinition | Skill, ...]
    settings: Layer | None
    notices: tuple[str, ...]


def load_package(source: Source, manifest: Manifest, command: str = "") -> Package:
    """Import a package, and read its agents and skills.

    With a `command`, this is the package that is run, and its settings count. Without, it is a
    plugin, and its agents and skills are named `package:name`.
    """
    with _running_package_code(source):
        declared = _declaration(source, manifest)
        own = f"{source.name}__"
        functions = {Tool(one).name.removeprefix(own): one for one in declared.tools}
        if len(functions) < len(declared.tools):
            raise ConfigurationError("Two of its tools have the same name. Rename one.")
        tools = tuple(_renamed(function, own + name) for name, function in functions.items())
        folders = {"agents_dir": declared.agents_dir, "skills_dir": declared.skills_dir}
        written = {key: str(name) for key, name in folders.items() if name}
        written |= {name: getattr(manifest.plugin, name) for name in manifest.plugin.given}
        plugin = PluginTable(**written)
        contents = read_contents(source, plugin)
        agents = [
            # With no path, a resumed session finds its agent by name, in the new copy.
            replace(one, tools=_tools_of(one, source, functions), source_path="")
            for one in (*contents.agents, *declared.agents)
        ]
        is_plugin = not command
        skills = (*contents.skills, *declared.skills)
        entries: tuple[AgentDefinition | Skill, ...] = (
            *(_named(agent, source.name, is_plugin) for agent in agents),
            *(_named(skill, source.name, is_plugin) for skill in skills),
        )
    only_agent = agents[0].name if len(agents) == 1 else ""
    agent = manifest.run.agent or declared.agent or only_agent
    prompt = manifest.run.prompt or declared.prompt or ""
    if not (tools or entries or manifest.path or prompt):
        raise ConfigurationError(
            " ".join([f"{source.origin} has no agent.toml, agents or skills.", *contents.notices])
        )
    settings = manifest.layer(command, agent, prompt) if command else None
    return Package(source.name, tools, entries, settings, tuple(contents.notices))


def _named(entry: Entry, package: str, is_plugin: bool) -> Entry:
    """Return an agent or a skill that also answers to `package:name`."""
    if is_plugin:
        return replace(entry, name=f"{package}:{entry.name}")
    return replace(entry, namespace=package)


def _declaration(source: Source, manifest: Manifest) -> PluginManifest:
    name = manifest.plugin.tools_module
    if not name and source.kind != "module":
        return PluginManifest()
    module = _import_tools(source, name) if name else importlib.import_module(source.origin)
    if declared := getattr(module, "__YOKER_MANIFEST__", None):  # It may be of any class.
        defaults = vars(PluginManifest())
        return PluginManifest(**{key: getattr(declared, key, defaults[key]) for key in defaults})
    if not name:
        if manifest.path:
            return PluginManifest()
        raise ConfigurationError("It has no __YOKER_MANIFEST__, so it is not a Yoker package.")
    tools = getattr(module, "__YOKER_TOOLS__", getattr(module, "tools", None))
    if not isinstance(tools, list | tuple):
        raise ConfigurationError(f"{name} lists no tools. Add __YOKER_TOOLS__ = [its functions].")
    return PluginManifest(tools)


def _import_tools(source: Source, name: str) -> ModuleType:
    folder = str(code_folder(source, name))
    if source.kind == "module":
        return importlib.import_module(f"{source.origin}.{name}")
    # It gets a parent of its own, since every other package has a `tools.py` too.
    parent = ModuleType(f"yoker_package_{abs(hash(folder))}")
    parent.__path__ = [folder]
    sys.modules[parent.__name__] = parent
    sys.path.append(folder)  # It goes last, so that it cannot shadow anything installed.
    return importlib.import_module(f"{parent.__name__}.{name}")


def _renamed(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Return a tool under another name. The function itself is left as it is."""
    own = Tool(function)
    mark = tool(name=name, description=own.description, effect=own.effect, card=own.describe_call)
    renamed = mark(functools.partial(function))
    assert Tool(renamed).spec  # A signature that has no schema fails now, not in mid-turn.
    return renamed


def _tools_of(agent: AgentDefinition, source: Source, own: Iterable[str]) -> tuple[str, ...] | None:
    """Return an agent's tools. A bare name is the package's own, unless a built-in has it."""
    if agent.tools is None:
        return None
    built_in = {"agent", "skill", *(one.name for one in BUILTIN_TOOLS)}
    bare = {name.lower() for name in own} - built_in
    return tuple(f"{source.name}__{name}" if name.lower() in bare else name for name in agent.tools)


@contextlib.contextmanager
def _running_package_code(source: Source) -> Iterator[None]:
    """Name any failure by file and line, and keep what is printed off stdout."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except ConfigurationError as error:
        raise ConfigurationError(f"Cannot load {source.origin}. {source.named(error)}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).is_relative_to(source.root)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        is_missing = isinstance(error, ModuleNotFoundError)
        hint = "Add that with `yoker install`." if is_missing else "Mend its code."
        cause = source.named(error).partition("\n")[0].rstrip(".")
        raise ConfigurationError(
            f"Cannot load {source.origin}. {type(error).__name__}: {cause}{place}. {hint}"
        ) from error
