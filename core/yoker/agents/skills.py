"""Skills and prompt commands: instructions that wait until the model or the user asks for them."""

import os
import re
from pathlib import Path

from yoker.agents.places import Dialect, RealPaths
from yoker.errors import ConfigurationError
from yoker.files import read_user_file
from yoker.record import Record
from yoker.text import shortened

MAX_DESCRIPTION_CHARACTERS = 1_024
MAX_HINT_CHARACTERS = 32  # A longer one would push the descriptions out of the palette.
UNUSED_KEYS = ("allowed-tools", "model", "agent", "context", "subtask", "hooks")


class Skill(Record):
    """Named instructions, with the folder of the files that belong to them."""

    name: str
    description: str
    instructions: str
    folder: Path | None
    is_from_project: bool = False  # If so, its files pass the workspace's guard.
    is_trusted: bool = True  # Only then do its commands run.
    outside_files: tuple[str, ...] = ()  # A project's skill may import only these from outside.
    is_for_model: bool = True
    is_for_user: bool = True
    is_command: bool = False  # It is one request, and no way of working that should last.
    hint: str = ""  # This shows which arguments it takes.
    parameters: tuple[str, ...] = ()  # These name its arguments, in order.
    dialect: Dialect = "yoker"
    source_path: str = ""
    unused: tuple[str, ...] = ()  # These keys of its front matter have no effect here.
    namespace: str = ""  # It also answers to `namespace:name`.

    def search_folders(self, root: Path) -> list[Path]:
        """Return where an `@path` in its instructions is looked for."""
        return [self.folder, root] if self.folder else [root]


def load_skill(path: Path, real: RealPaths | None = None) -> Skill:
    """Read `NAME/SKILL.md`, which needs no front matter, or a lone file, which does."""
    if path.name.lower() == "skill.md":
        folder = path.parent
        return _load(path, folder.name, Path((real or RealPaths())[str(folder)]), "claude", False)
    return _load(path, "", None, "yoker", False)


def load_command(path: Path, name: str, dialect: Dialect) -> Skill:
    return _load(path, name, None, dialect, True)


def _load(path: Path, name: str, folder: Path | None, dialect: Dialect, is_command: bool) -> Skill:
    from yoker.agents.front_matter import Document

    document = Document(path)
    if not is_command:
        name = document.text("name") or name or document.require("name")
    description = document.summary if is_command or folder else document.require("description")
    if not document.body:
        raise ConfigurationError(f"{path} has no instructions. Write them below its front matter.")
    hint = document.text("argument-hint")
    when = document.text("when_to_use")
    is_manual = document.flag("disable-model-invocation") or _is_manual_in_codex(folder)
    parameters = document.structure("arguments")
    is_plain = isinstance(parameters, str) or (
        isinstance(parameters, list) and all(isinstance(item, str) for item in parameters)
    )
    return Skill(
        re.sub(r"[^\w:-]+", "-", name.lower()),
        f"{description} {when}".strip()[:MAX_DESCRIPTION_CHARACTERS],
        document.body,
        folder,
        is_for_model=not (is_command or is_manual),
        is_for_user=document.flag("user-invocable", default=True),
        is_command=is_command,
        hint=shortened(hint, MAX_HINT_CHARACTERS),
        parameters=tuple(document.items("arguments")) if is_plain else (),
        dialect=dialect,
        source_path=str(path),
        unused=tuple(key for key in UNUSED_KEYS if key in document),
    )


def _is_manual_in_codex(folder: Path | None) -> bool:
    """Codex keeps this switch in a file beside the skill."""
    if folder is None or not os.path.isfile(f"{folder}/agents/openai.yaml"):
        return False
    settings = read_user_file(folder / "agents/openai.yaml")
    return bool(re.search(r"^ +allow_implicit_invocation: *false\b", settings, re.MULTILINE))


INIT = Skill(
    "init",
    "Draft an AGENTS.md for this project",
    "Write an AGENTS.md in this folder, for a coding agent that has never seen the project. "
    "First look: at the README, the build and CI files, some source and tests, and any rules for "
    "other agents (CLAUDE.md, .cursor/rules, .github/copilot-instructions.md). Put in only what "
    "you have confirmed and what an agent would otherwise get wrong: the exact commands to build, "
    "lint, test and run a single test; how the main parts fit together; conventions that differ "
    "from the language's usual ones; and what must not be touched. Leave out lists of files and "
    "general advice, and stay under 60 lines. If there is an AGENTS.md, improve it and keep what "
    "is still true. If there is a CLAUDE.md, carry its rules over, since AGENTS.md is read in its "
    "place. End by telling the user that the file counts from the next session on.",
    None,
    is_for_model=False,
    is_command=True,
)
