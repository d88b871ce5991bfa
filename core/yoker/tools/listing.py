"""The `list` tool."""

import asyncio
import contextlib
import os
import pathlib
from collections.abc import Callable
from typing import Annotated

from yoker.cards import search_card
from yoker.errors import ToolError
from yoker.permissions.modes import Effect
from yoker.tools import finder
from yoker.tools.annotations import Path, Text, tool
from yoker.tools.context import ToolContext
from yoker.tools.globs import glob_matcher
from yoker.tools.results import ResultLines
from yoker.tools.schema import ToolResult


@tool(name="list", effect=Effect.READ, card=search_card)
async def list_folder(
    context: ToolContext,
    path: Annotated[pathlib.Path, Path()] = pathlib.Path(),
    pattern: Annotated[str, Text("Glob, such as *.py")] = "",
    max_depth: Annotated[int, Text("Levels to show; default 1")] = 1,
) -> ToolResult:
    """List a folder. Folders end in /."""
    if not path.is_dir():
        raise ToolError(f"{context.workspace.relative(path)} is not a folder.")
    wanted = glob_matcher(pattern or "*")
    depth = min(max(max_depth, 1), context.config.list.max_depth)
    found = ResultLines(context, path, context.config.list.max_entries)
    folders = [""]
    tracked = finder.Tracked(path)
    async with found.time_limit():
        top = await finder.top_of(context.workspace.root, path)
        # It goes level by level, so that a full list still shows the top of the tree.
        while folders and depth and not found.is_cut:
            entries, repositories = await asyncio.to_thread(_entries, path, folders, wanted)
            tracked.unread += repositories
            ignored = set(entries).difference(await finder.unignored(top, path, entries))
            ignored -= await tracked.among(ignored)
            if folders == [""] and not pattern:
                found.remark = _ignored_remark(context, found.prefix, ignored)
            folders = []
            for name in entries:
                if name in ignored or context.workspace.is_hidden(found.prefix + name):
                    continue
                if name.endswith("/"):
                    folders.append(name)
                if wanted(name.removesuffix("/")) and not found.add(name):
                    break
            depth -= 1
    found.lines.sort()
    deeper = " here; raise max_depth to look deeper" if folders else ""
    return found.result("entry", "entries", "List a subfolder, or give a pattern", deeper)


def _ignored_remark(context: ToolContext, prefix: str, ignored: set[str]) -> str:
    """Name the ignored folders, since a model may need the packages that are installed there."""
    folders = (prefix + name for name in sorted(ignored) if name.endswith("/"))
    shown = [name for name in folders if not context.workspace.is_hidden(name)]
    return f"[Ignored by git: {', '.join(shown)[:200]}]" if shown else ""


def _entries(
    start: pathlib.Path, folders: list[str], wanted: Callable[[str], object]
) -> tuple[list[str], list[str]]:
    """Return the wanted files and the subfolders in `folders`, and which are repositories."""
    names = []
    repositories = []
    for folder in folders:
        with (
            contextlib.suppress(PermissionError, FileNotFoundError),
            os.scandir(f"{start}/{folder}") as entries,
        ):
            for entry in entries:
                name = folder + entry.name
                if entry.name == ".git":
                    if folder:
                        repositories.append(folder)
                elif entry.is_dir(follow_symlinks=False):
                    names.append(f"{name}/")
                elif wanted(name):
                    names.append(name)
    return sorted(names), repositories
