"""The files of a workspace that run, or instruct a model, without anyone starting them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from yoker.permissions.workspace import path_matcher
from yoker.process.git import GitRunError, GitRunner
from yoker.secrets.detector import matcher

# These are written as a rule's paths are: each covers what is below it, at any depth.
STARTS_BY_ITSELF = (
    *("yoker.toml", ".yoker", "agent.toml", ".mcp.json", "mcp.json", "opencode.json*"),
    *(".claude", ".codex", ".cursor", ".gemini", ".agents", ".aider.conf.yml"),
    *(".git", ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.y*ml", ".lefthook*"),
    *(".gitattributes", ".gitmodules", ".lintstagedrc*", "lint-staged.config.*"),
    *(".envrc", "mise.toml", ".mise.toml", "flake.nix", "shell.nix"),
    *(".vscode", "*.code-workspace", ".idea", ".zed", ".devcontainer", ".devcontainer.json"),
    *(".exrc", ".nvimrc", ".nvim.lua", ".dir-locals.el", ".gdbinit", ".lldbinit", ".pdbrc"),
    *("*.pth", "sitecustomize.py", "usercustomize.py"),
    *("**/.github/workflows", "**/.github/actions", ".gitlab-ci.yml", ".circleci", ".ci"),
    *("Jenkinsfile", ".travis.yml", ".buildkite", "azure-pipelines.yml"),
)
# These run only when someone builds, and ordinary work changes them, as `npm install` does.
BUILD_FILES = (
    *("Makefile", "GNUmakefile", "Justfile", "Taskfile.y*ml"),
    *("package.json", ".yarnrc*", ".pnpmfile.cjs", "bunfig.toml", ".cargo", "build.rs", ".mvn"),
    *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "noxfile.py", "uv.toml"),
)
INSTRUCTIONS = (
    *("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md"),
    *(".cursorrules", ".windsurfrules", ".clinerules", "**/.github/copilot-instructions.md"),
)
DEPENDENCIES = (
    *(".venv", "./venv", "site-packages", "dist-packages", "__pypackages__", ".tox", ".nox"),
    *("node_modules", ".yarn", ".pnp.*", "bower_components", "./vendor", ".bundle"),
    *(".direnv", ".pixi", ".terraform"),
)
# A folder with one of these holds dependencies, whatever its name.
ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
MAX_GIT_SECONDS = 5

IT_RUNS = "decides what runs later"
IT_IS_INSTALLED = "lies among installed dependencies"
UNATTENDED = (*STARTS_BY_ITSELF, *INSTRUCTIONS)
ONLY_IN_GITHUB = frozenset(os.path.basename(path) for path in UNATTENDED if ".github/" in path)
REASONS = {
    STARTS_BY_ITSELF: IT_RUNS,
    BUILD_FILES: IT_RUNS,
    INSTRUCTIONS: "instructs the model in later sessions",
    DEPENDENCIES: IT_IS_INSTALLED,
}

# The patterns are slow to compile, so each waits until it is needed.
_paths = cache(path_matcher)


@cache
def _names(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matching single names is many times quicker, which counts in a snapshot of a big tree."""
    return matcher(map(os.path.basename, patterns))


def is_dependency(relative: str) -> bool:
    """Return whether the path lies among installed dependencies, going by its name."""
    return bool(_paths(DEPENDENCIES).match(relative))


def starts_by_itself(relative: str) -> bool:
    """Return whether the path runs, or instructs a model, unbidden. No sandbox may write it."""
    return _has_name(relative, _names(UNATTENDED)) and bool(_paths(UNATTENDED).match(relative))


def is_where_starting_begins(path: str) -> bool:
    """Return whether the path starts by itself for its own name, and not only for a folder's."""
    *folders, name = path.rsplit("/", 2)
    if not _names(UNATTENDED).match(name):
        return False
    return name.lower() not in ONLY_IN_GITHUB or folders[-1:] == [".github"]


def is_build_file(relative: str) -> bool:
    """Return whether the path only decides what a build runs. It is writable, and marked."""
    return _has_name(relative, _names(BUILD_FILES)) and not starts_by_itself(relative)


def decides_what_runs(relative: str) -> bool:
    """Return whether a review should show a change to this path first."""
    return starts_by_itself(relative) or is_build_file(relative)


def _has_name(relative: str, names: re.Pattern[str]) -> bool:
    return any(map(names.match, relative.split("/")))


def reason_by_name(relative: str, *, with_builds: bool = True) -> str:
    """Return why a change to this path asks, as the rest of a sentence, or "" if it need not."""
    kinds = (names for names in REASONS if with_builds or names is not BUILD_FILES)
    return next((REASONS[names] for names in kinds if _paths(names).match(relative)), "")


def reason_for(root: Path, path: Path, *, with_builds: bool) -> str:
    """Return why a change to a real path inside `root` asks, by its name or what leads to it."""
    relative = path.relative_to(root)
    if reason := reason_by_name(relative.as_posix(), with_builds=with_builds):
        return reason
    folders = [root / folder for folder in relative.parents[:-1]]
    if any(os.path.exists(folder / marker) for folder in folders for marker in ENVIRONMENT_MARKERS):
        return IT_IS_INSTALLED
    indirect = indirect_paths(root, with_builds=with_builds)
    return IT_RUNS if any(map(path.is_relative_to, indirect)) else ""


def indirect_paths(root: Path, *, with_builds: bool = True) -> Iterator[Path]:
    """Yield git's folder of hooks, and the real paths behind hooks and listed names in `root`."""
    entries = _entries(root)
    listed = [entry for entry in entries if reason_by_name(entry.name, with_builds=with_builds)]
    return real_paths(root, listed, hooks_folder(root))


def real_paths(root: Path, listed: list[Path], hooks: Path | None) -> Iterator[Path]:
    """Yield the real paths behind `listed` and `hooks`, and behind the links in them."""
    if hooks and hooks != root:
        listed = [*listed, hooks]
    for entry in listed:
        yield Path(os.path.realpath(entry))
        if not is_dependency(entry.name):  # Their links may lead to the project's source.
            links = filter(os.path.islink, _entries(entry))
            yield from (Path(os.path.realpath(link)) for link in links)


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return list(folder.iterdir())
    return []


def hooks_folder(root: Path) -> Path | None:
    """Return git's folder of hooks, also in a linked work tree and under `core.hooksPath`."""
    # The safe variables would hide the folder, and those that the user set may move it.
    variables = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
    runner = GitRunner(root, variables)
    try:
        output = runner.run("rev-parse", "--git-path", "hooks", seconds=MAX_GIT_SECONDS)
    except GitRunError:
        return None
    return Path(os.path.realpath(root / os.fsdecode(output.rstrip(b"\n"))))
