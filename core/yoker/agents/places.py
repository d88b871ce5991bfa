"""Where Yoker, Claude Code, Codex and opencode keep the files that users write for them."""

import os
from collections import deque
from collections.abc import Iterator
from typing import Literal

from yoker.config import Home

Kind = Literal["skills", "agents", "commands"]
Dialect = Literal["yoker", "claude", "codex", "opencode"]

# Of two entries with one name, the one in the earlier folder counts.
FOLDERS: dict[Kind, tuple[tuple[str, str, Dialect], ...]] = {
    "skills": (
        (".yoker", "skills", "yoker"),
        (".agents", "skills", "claude"),
        (".claude", "skills", "claude"),
        (".codex", "skills", "claude"),
        (".opencode", "skills", "claude"),
        (".opencode", "skill", "claude"),
    ),
    "agents": (
        (".yoker", "agents", "yoker"),
        (".claude", "agents", "claude"),
        (".opencode", "agents", "opencode"),
        (".opencode", "agent", "opencode"),
    ),
    "commands": (
        (".yoker", "commands", "yoker"),
        (".claude", "commands", "claude"),
        (".codex", "prompts", "codex"),
        (".opencode", "commands", "opencode"),
        (".opencode", "command", "opencode"),
    ),
}
TOOL_FOLDERS = (".yoker", ".agents", ".claude", ".codex", ".opencode")
MAX_DEPTH = 4
MAX_FOLDERS = 10_000


def own_folders(home: Home) -> dict[str, str]:
    """Return the user's folders that exist, each by the name that it has in a project."""
    settings = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    written = {
        ".yoker": str(home.folder),
        ".agents": "~/.agents",
        ".claude": os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude",
        ".codex": os.environ.get("CODEX_HOME") or "~/.codex",
        ".opencode": f"{settings}/opencode",
    }
    folders = {name: os.path.abspath(os.path.expanduser(path)) for name, path in written.items()}
    return {name: path for name, path in folders.items() if os.path.isdir(path)}


def project_folders(folder: str) -> dict[str, str]:
    return {name: f"{folder}/{name}" for name in TOOL_FOLDERS if os.path.isdir(f"{folder}/{name}")}


class RealPaths(dict[str, str]):
    """Maps a path to its real one. Each folder is resolved once, however many files are in it."""

    def __missing__(self, path: str) -> str:
        folder, name = os.path.split(path)
        is_plain = name not in ("", ".", "..") and not os.path.islink(path)
        self[path] = os.path.join(self[folder], name) if is_plain else os.path.realpath(path)
        return self[path]


def markdown_files(folder: str, depth: int = MAX_DEPTH) -> Iterator[str]:
    """Yield the Markdown files in `folder`, and down to `depth` levels of folders."""
    for _, files in _walk(folder, depth, last=""):
        for file in files:
            if file.name.lower().endswith(".md") and file.name.lower() != "readme.md":
                yield file.path


def skill_files(folder: str) -> Iterator[str]:
    """Yield the SKILL.md of each folder below `folder`. Skills may be sorted into groups."""
    for level, files in _walk(folder, MAX_DEPTH + 1, last="skill.md"):
        if level > 1:
            yield from (file.path for file in files if file.name.lower() == "skill.md")


def _walk(top: str, depth: int, last: str) -> Iterator[tuple[int, list[os.DirEntry[str]]]]:
    """Yield each folder's level and files, the nearest first. A file named `last` ends a branch.

    Links are followed, so the count of folders is limited too.
    """
    waiting = deque([(1, top)])
    for _ in range(MAX_FOLDERS):
        if not waiting:
            return
        level, folder = waiting.popleft()
        entries = _entries(folder)
        files = [entry for entry in entries if not os.path.isdir(entry)]
        yield level, files
        is_last = level > 1 and any(file.name.lower() == last for file in files)
        if level < depth and not is_last:
            waiting += ((level + 1, entry.path) for entry in entries if os.path.isdir(entry))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            shown = [e for e in entries if e.name[0] != "." and e.name != "node_modules"]
    except OSError:
        return []
    return sorted(shown, key=lambda entry: entry.name)
