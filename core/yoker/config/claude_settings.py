"""Claude Code's `settings.json`. Its `deny` rules hold here too, and nothing else in it counts.

A ban only narrows, so it needs no trust. No mistake in these files keeps Yoker from starting.
"""

import os
import re
from pathlib import Path
from typing import Any

from yoker.config.layers import Layer
from yoker.config.mcp_files import parse_json
from yoker.config.protections import DENY, check_bans
from yoker.errors import ConfigurationError
from yoker.files import read_user_file, repository_root
from yoker.rule import Rule

PROJECT_FILES = (".claude/settings.json", ".claude/settings.local.json")
PATH_TOOLS = {
    **dict.fromkeys(("read", "grep", "glob", "ls"), "read"),
    **dict.fromkeys(("edit", "write", "multiedit", "notebookedit"), "write"),
}
WHOLE_TOOLS = {
    **{name: [name] for name in ("bash", "read", "write", "fetch", "web_search", "agent", "skill")},
    "edit": ["write", "update"],
    "task": ["agent"],
}
# People ban these to save tokens. Our sandbox would hide them from builds and tests as well.
BULK = re.compile(
    r"(.*/)?(node_modules|\.?venv|vendor|__pycache__|\.git|\.next|build|dist|target|coverage"
    r"|[^/]*\.lock|[^/]*-lock\.\w+|go\.sum)[/*]*"
)


def claude_layers(workspace: Path) -> list[Layer]:
    """Return a layer for each file that exists: the user's, the repository's and the folder's."""
    own = Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")).absolute()
    # Each file has the folders at which its `/path` and its `./path` start.
    files = {own / "settings.json": (own, workspace)}
    for folder in (repository_root(workspace), workspace):
        for name in PROJECT_FILES:
            files.setdefault(folder / name, (folder, folder))
    return [
        _read(path, *starts, workspace) for path, starts in files.items() if os.path.exists(path)
    ]


def _read(path: Path, top: Path, here: Path, workspace: Path) -> Layer:
    layer = Layer(str(path), {})
    try:
        document = parse_json(read_user_file(path), path, form='{"permissions": {...}}')
    except ConfigurationError as error:
        layer.notices = (f"No deny rule of this file holds. {error}",)
        return layer
    permissions = document.pop("permissions", None)
    if not isinstance(permissions, dict):
        permissions = {}
    written = permissions.pop("deny", None) or []
    unused = [name for name in document if name != "$schema"]
    unused += (f"permissions.{name}" for name in permissions)
    bans: list[str] = []
    lost = []
    for text in written if isinstance(written, list) else [written]:
        try:
            rules = _translate(text, top, here, workspace)
            check_bans(rules, path)
        except (ValueError, ConfigurationError):
            lost.append(str(text))
            continue
        bans += rules
        if not rules:
            unused.append(f"the deny rule {text}")
    if bans:
        layer.values[DENY] = list(dict.fromkeys(bans))
    if lost:
        more = f" and {len(lost) - 1} more" if lost[1:] else ""
        layer.notices = (
            f"In {path}, the deny rule {lost[0]}{more} cannot be honoured, and forbids nothing.",
        )
    layer.unused = (*unused, *(f"the deny rule {text}" for text in lost))
    return layer


def _translate(text: Any, top: Path, here: Path, workspace: Path) -> list[str]:
    """Return our rules for one of Claude Code's, or raise `ValueError` if there can be none."""
    if not isinstance(text, str) or not text.strip().isprintable():
        raise ValueError(text)
    tool, pattern = Rule.parse(text)
    if pattern == "*":
        if tool.startswith("mcp__"):  # It names a whole server.
            raise ValueError(text)
        return [tool] if "__" in tool else WHOLE_TOOLS.get(tool, [])
    if tool == "bash":
        command = re.sub(r"[?\[]", r"[\g<0>]", pattern)  # Only `*` is a wildcard there.
        command = re.sub(r" ?:\*$", " *", command)
        return [f"bash({command})"]
    if tool == "fetch" and pattern.startswith("domain:"):
        host = pattern.removeprefix("domain:").strip()
        return ["fetch" if host == "*" else f"network({host})"]
    if tool not in PATH_TOOLS:
        raise ValueError(text)
    if PATH_TOOLS[tool] == "read" and BULK.fullmatch(pattern):
        return []
    return [f"{PATH_TOOLS[tool]}({path})" for path in _paths(pattern, top, here, workspace)]


def _paths(pattern: str, top: Path, here: Path, workspace: Path) -> list[str]:
    """There, `//` starts at the root, `/` at `top`, and a bare name matches at any depth."""
    if pattern.startswith("**/") or "/" not in pattern:
        return [pattern]
    if re.fullmatch(r"[^/.~][^/]*/|\.[^/.]+/", pattern):
        return [f"**/{pattern}"]
    if pattern.startswith(("//", "~/")):
        whole = os.path.expanduser(pattern.removeprefix("/"))
    else:
        whole = f"{top}{pattern}" if pattern.startswith("/") else f"{here}/{pattern}"
    whole = os.path.normpath(whole)
    path = f"./{whole[len(f'{workspace}/') :]}" if whole.startswith(f"{workspace}/") else whole
    start, any_depth, rest = whole.partition("/**/")
    if not any_depth:
        return [path]
    # There `**` also stands for no folder. And our tools name the workspace's files from its root.
    if workspace.is_relative_to(start or "/"):
        return [path, f"**/{rest}"]
    return [path, path.replace("/**/", "/")]
