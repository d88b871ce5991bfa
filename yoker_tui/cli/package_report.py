"""Describes a package for the user, without running any of it."""

import os
import sys
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from yoker.agents import AgentDefinition
from yoker.config import Config, Home
from yoker.config.trust import setting_lines
from yoker.plugins.manifest import Manifest, code_folder, dependencies, read_contents, read_manifest
from yoker.plugins.sources import Source
from yoker.plugins.trust import TrustStatus, trust_status
from yoker.text import counted, list_names
from yoker_tui.cli.questions import can_ask
from yoker_tui.text import escape_controls

if TYPE_CHECKING:
    from yoker.plugins.package import Package

LABEL_WIDTH = 11
READABLE = (".py", ".sh", ".md")
CODE_ENDINGS = (".py", ".so", ".pyd", ".dylib", ".sh")


def report(source: Source, manifest: Manifest, trust: TrustStatus) -> str:
    """Describe all that can be known of a package without running it."""
    contents = read_contents(source, manifest.plugin)
    module = manifest.plugin.tools_module
    tools = "none, so no code is imported"
    if module:
        code_folder(source, module)
        tools = f"from the module {module}, which runs with your rights"
    elif source.kind == "module":
        tools = "from its __YOKER_MANIFEST__, which only an import can read; that needs trust"
    rows: dict[str, Iterable[str]] = {
        "Package": [source.name],
        "Origin": [f"{source.origin} ({source.kind})"],
        "Location": [str(source.root)] if source.kind == "module" else [],
        "Commit": [source.commit],
        "Content": [source.digest],
        "Trust": [trust],
        "Agents": map(_agent_entry, contents.agents),
        "Skills": (f"{skill.name}: {skill.description}" for skill in contents.skills),
        "Tools": [tools],
        "Code": [list_names([name for name in source.files if name.endswith(CODE_ENDINGS)])],
        "Needs": dependencies(source),
        "Agent": [manifest.run.agent],
        "Prompt": [manifest.run.prompt],
        "Overrides": setting_lines(manifest.overrides),
        "Left out": [list_names(source.left_out)],
        "Problems": contents.notices,
    }
    return "\n".join(row for label, lines in rows.items() for row in _rows(label, lines))


def overview(source: Source, config: Config, home: Home) -> str:
    """Return the report on a package, with its own manifest and its present trust."""
    return report(source, read_manifest(source), trust_status(source, config, home))


def contents_line(package: "Package") -> str:
    """Say how many tools, agents and skills a loaded package has."""
    agents = sum(isinstance(entry, AgentDefinition) for entry in package.entries)
    counts = {"tool": len(package.tools), "agent": agents, "skill": len(package.entries) - agents}
    return ", ".join(counted(count, kind) for kind, count in counts.items() if count) or "a prompt"


def code_listing(source: Source) -> str:
    """Return a package's code and its Markdown for the model, in full."""
    shown = {name: path for name, path in source.files.items() if name.lower().endswith(READABLE)}
    texts = {name: path.read_text("utf-8-sig", "replace") for name, path in shown.items()}
    parts = (f"--- {name!r}\n{text}".replace("\n", "\n  ") for name, text in texts.items())
    return escape_controls("\n".join(parts)) or "It has no Python, shell or Markdown files."


def _rows(label: str, texts: Iterable[str]) -> Iterator[str]:
    """Yield a row's lines. Each is indented, so a package cannot write a row of its own."""
    lines = [escape_controls(line) for text in texts for line in text.splitlines()]
    room = os.get_terminal_size(sys.stderr.fileno()).columns - LABEL_WIDTH if can_ask() else 0
    if room > 0:
        # A hash or a path stays whole.
        wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
        lines = [part for line in lines for part in wrapper.wrap(line) or [""]]
    for index, line in enumerate(lines):
        yield f"{'' if index else label:{LABEL_WIDTH}}{line}"


def _agent_entry(agent: AgentDefinition) -> str:
    names = ["all"] if agent.tools is None else agent.tools
    tools = ", ".join(names) or "none"
    model = f"; model: {agent.model}" if agent.model else ""
    return f"{agent.name}: {agent.description}\n  tools: {tools}{model}"
