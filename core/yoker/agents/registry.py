"""The agents, skills and commands on offer: those of packages, the user's, then the project's."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from yoker.agents import places
from yoker.agents.definition import (
    OUR_TOOLS,
    AgentDefinition,
    load_agent_definition,
    unknown_tools,
)
from yoker.agents.skills import INIT, Skill, load_command, load_skill
from yoker.agents.sources import Sources
from yoker.config import Config
from yoker.config.schema import AgentsConfig, SkillsConfig
from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError, YokerError
from yoker.permissions.outside import holds_home
from yoker.secrets.masking import Masker

Entry = TypeVar("Entry", AgentDefinition, Skill)


class Place(NamedTuple):
    """A folder of agents, skills or commands."""

    folder: str
    dialect: places.Dialect
    is_own: bool  # It is the user's, and not the project's.
    prefix: str = ""  # This starts the name of each entry.
    namespace: str = ""  # Each entry also answers to `namespace:name`.

    def name_of(self, path: Path, separator: str) -> str:
        return separator.join(path.relative_to(self.folder).with_suffix("").parts)


class DefinitionRegistry:
    """What a session can use, by name in lower case. Prompt commands are among the skills."""

    def __init__(self, sources: Sources, config: Config, masker: Masker) -> None:
        self.sources = sources
        self.agents: dict[str, AgentDefinition] = {}
        self.skills: dict[str, Skill] = {}
        # For each kind, this has the names that came from each folder.
        self.origins: dict[places.Kind, dict[str, list[str]]] = {k: {} for k in places.FOLDERS}
        self._seen: set[tuple[places.Kind, str]] = set()  # These are real paths.
        self._real = places.RealPaths()
        self._project = [places.project_folders(str(folder)) for folder in sources.folders]
        for entry in config.provenance.packaged:
            if isinstance(entry, AgentDefinition):
                self._add("agents", self.agents, entry, "packages")
            elif isinstance(entry, Skill):
                self._add("skills", self.skills, entry, "packages")
        self._load("agents", self._listed(config.agents), self.agents, self._read_agent)
        self._load("skills", self._listed(config.skills), self.skills, self._read_skill)
        self._load("commands", [], self.skills, self._read_command)
        self.skills.setdefault(INIT.name, INIT)
        for name, agent in self.agents.items():
            self.agents[name] = replace(agent, system_prompt=masker.mask(self._prompt_of(agent)))

    @property
    def skill_folders(self) -> list[Path]:
        """The real folders outside the project that hold the files of skills."""
        folders = {s.folder for s in self.skills.values() if s.folder and not s.is_from_project}
        # Skills that lie side by side often share files.
        tops = {folder.parent if folder.parent.name == "skills" else folder for folder in folders}
        return sorted(folder for folder in tops if not holds_home(folder))

    def agent(self, reference: str) -> AgentDefinition:
        """Find an agent by name, or by the user's path. `package:name` may be cut to `name`."""
        matches = names_for(reference, self.agents)
        if len(matches) == 1:
            return self.agents[matches[0]]
        if matches:
            raise ConfigurationError(f"Say which agent you mean: {' or '.join(matches)}.")
        if Path(reference).suffix or "/" in reference:
            return load_agent_definition(Path(reference).expanduser().absolute())
        known = f"Use one of: {', '.join(self.agents)}; or" if self.agents else "Give"
        raise ConfigurationError(f"There is no agent {reference}. {known} the path of a .md file.")

    def skill(self, name: str) -> Skill | None:
        """Find a skill by its short or its long name, unless several have it."""
        matches = names_for(name, self.skills)
        return self.skills[matches[0]] if len(matches) == 1 else None

    def skill_aliases(self) -> dict[str, str]:
        """Return the second name of each skill that has one to itself."""
        aliases = {name: _alias(name, skill) for name, skill in self.skills.items()}
        uses = Counter([*self.skills, *aliases.values()])
        return {name: alias for name, alias in aliases.items() if alias and uses[alias] == 1}

    def command(self, typed: str) -> Skill | None:
        """Return what the user means by `/typed`. Codex puts `prompts:` before the name."""
        found = self.skill(typed) or self.skill(typed.lower().removeprefix("prompts:"))
        return found if found and found.is_for_user else None

    def load_project_agent(self, path: Path) -> AgentDefinition:
        """Load a file that the model has named. It may not choose where prompts go."""
        return replace(load_agent_definition(self.sources.workspace.resolve(str(path))), model=None)

    def check_tools(self, in_use: AgentDefinition | None, added: Collection[str]) -> None:
        """Report each name in a definition that means no tool. `added` are the extensions'."""
        for agent in filter(None, (in_use, *self.agents.values())):
            names = unknown_tools(agent, added)
            if names:
                where = self.sources.label(agent.source_path) if agent.source_path else agent.name
                known = [*OUR_TOOLS, *added]
                guesses = ", ".join(name + suggestion(name, known) for name in names)
                self.sources.report(f"{where} names a tool that is not here: {guesses}.")

    def _listed(self, table: AgentsConfig | SkillsConfig) -> list[Place]:
        """Return the folders that the config names."""

        def place(written: str) -> Place:
            folder = self.sources.root / os.path.expanduser(written)
            return Place(str(folder), "yoker", not self.sources.is_inside(folder))

        plain = [place(one)._replace(namespace=Path(one).name) for one in table.directories]
        named = [place(one)._replace(prefix=f"{name}:") for name, one in table.namespaces.items()]
        return plain + named

    def _places(self, kind: places.Kind, listed: list[Place]) -> Iterator[Place]:
        sources = self.sources

        def usual(tools: dict[str, str], *, is_own: bool) -> Iterator[Place]:
            for tool, name, dialect in places.FOLDERS[kind]:
                if tool in tools:
                    yield Place(f"{tools[tool]}/{name}", dialect, is_own)

        yield from usual(sources.own, is_own=True)
        yield from listed
        for tools in self._project:
            yield from usual(tools, is_own=False)

    def _load(
        self,
        kind: places.Kind,
        listed: list[Place],
        table: dict[str, Entry],
        read: Callable[[Path, Place], Entry | None],
    ) -> None:
        for place in self._places(kind, listed):
            origin = ""
            for path in _files(kind, place):
                # One file is often linked into the folders of several agents.
                real = self._real[str(path)]
                if (kind, real) in self._seen:
                    continue
                self._seen.add((kind, real))
                origin = origin or self.sources.label(place.folder)
                try:
                    if not place.is_own:
                        self.sources.check_project_file(Path(real), path)
                    entry = read(path, place)
                except YokerError as error:
                    self.sources.report(f"Skipped: {error}")
                    continue
                if entry:
                    named = replace(
                        entry, name=place.prefix + entry.name, namespace=place.namespace
                    )
                    self._add(kind, table, named, origin)

    def _add(self, kind: places.Kind, table: dict[str, Entry], entry: Entry, origin: str) -> None:
        name = entry.name.lower()
        label = self.sources.label
        first = table.setdefault(name, entry)
        if first is not entry:
            owner = label(first.source_path) if first.source_path else "a package"
            remark = f"{label(entry.source_path)} was left out: {owner} has the name {name} too."
            self.sources.report(remark, is_problem=False)
            return
        self.origins[kind].setdefault(origin, []).append(name)
        if entry.unused:
            remark = f"In {label(entry.source_path)}, no effect here: {', '.join(entry.unused)}."
            self.sources.report(remark, is_problem=False)

    def _read_agent(self, path: Path, place: Place) -> AgentDefinition | None:
        from yoker.agents.front_matter import Document

        name = place.name_of(path, "/") if place.dialect == "opencode" else ""
        if name and any(map(Document(path).flag, ("disable", "disabled"))):
            self.sources.report(f"{self.sources.label(path)} is disabled.", is_problem=False)
            return None
        agent = load_agent_definition(path, default_name=name)
        wishes = [f"sends its prompts to the model {agent.model}"] if agent.model else []
        if place.is_own or self.sources.grants(path, wishes):
            return agent
        return replace(agent, model=None)

    def _read_skill(self, path: Path, place: Place) -> Skill:
        return self._judged(load_skill(path, self._real), place)

    def _read_command(self, path: Path, place: Place) -> Skill:
        return self._judged(load_command(path, place.name_of(path, ":"), place.dialect), place)

    def _judged(self, skill: Skill, place: Place) -> Skill:
        """Mark a project's skill as such, and say whether it may do all that it asks for."""
        if place.is_own:
            return skill
        from yoker.agents import references

        sources = self.sources
        text = skill.instructions
        if skill.folder and not skill.folder.is_relative_to(sources.top):
            skill = replace(skill, folder=None)
        folders = skill.search_folders(sources.root)
        names = references.mentions(text) if references.MAY_LEAVE.search(text) else []
        files = {name: references.mentioned_file(name, folders) for name in names}
        outside = {name: f for name, f in files.items() if f and sources.leads_outside(f)}
        wishes = [f"runs, read-only: {command}" for command in references.commands(text)]
        wishes += [f"reads {sources.label(file.resolve())}" for file in outside.values()]
        if not sources.grants(skill.source_path, wishes):
            return replace(skill, is_from_project=True, is_trusted=False)
        return replace(skill, is_from_project=True, outside_files=tuple(outside))

    def _prompt_of(self, agent: AgentDefinition) -> str:
        """Return an agent's prompt, with the skills that it starts with."""
        parts = [agent.system_prompt]
        for name in agent.skills:
            from yoker.agents.expansion import with_paths

            if skill := self.skill(name):
                parts.append(f"Follow the skill {name}:\n{with_paths(skill, self.sources.root)}")
            else:
                self.sources.report(f"The agent {agent.name} names a missing skill, {name}.")
        return "\n\n".join(parts)


def names_for(written: str, table: dict[str, Entry]) -> list[str]:
    """Return the entries that a name can mean: itself, or else it with or without a namespace."""
    wanted = written.strip().lower()
    if wanted in table:
        return [wanted]
    return [name for name, entry in table.items() if wanted and wanted == _alias(name, entry)]


def _alias(name: str, entry: AgentDefinition | Skill) -> str:
    """Return the long form of a short name, the short form of a long one, if it has one."""
    return f"{entry.namespace.lower()}:{name}" if entry.namespace else name.partition(":")[2]


def agent_files(folder: Path) -> list[Path]:
    return _files("agents", Place(str(folder), "yoker", is_own=True))


def skill_files(folder: Path) -> list[Path]:
    return _files("skills", Place(str(folder), "yoker", is_own=True))


def _files(kind: places.Kind, place: Place) -> list[Path]:
    is_ours = place.dialect == "yoker"
    if kind == "skills":
        lone = places.markdown_files(place.folder, depth=1) if is_ours else ()
        return [Path(path) for path in (*lone, *places.skill_files(place.folder))]
    depth = 1 if is_ours and kind == "agents" else places.MAX_DEPTH
    return [Path(path) for path in places.markdown_files(place.folder, depth)]
