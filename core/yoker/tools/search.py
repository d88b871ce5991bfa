"""The `search` tool."""

import asyncio
import contextlib
import pathlib
import re
from collections.abc import Callable
from functools import cache
from typing import Annotated, Literal

from yoker.cards import search_card
from yoker.errors import ToolError
from yoker.permissions.modes import Effect
from yoker.text import list_names, shortened
from yoker.tools import finder
from yoker.tools.annotations import Path, Text, tool
from yoker.tools.context import ToolContext
from yoker.tools.excerpts import excerpt, masker_for_file
from yoker.tools.git_records import BigFileError, GitError
from yoker.tools.globs import file_filter, fixed_suffix, glob_matcher
from yoker.tools.parameters import Unlisted
from yoker.tools.results import ResultLines
from yoker.tools.schema import ToolResult

MAX_PATTERN_CHARACTERS = 10_000
MAX_CONTEXT_LINES = 50
MAX_NAMED_FILE_BYTES = 1_000_000_000
BASE64 = re.compile(r"[A-Za-z\d+/]{16}")

OutputMode = Literal["content", "files_with_matches", "count"]


@tool(effect=Effect.READ, card=search_card)
async def search(
    tool_context: ToolContext,
    *,
    path: Annotated[pathlib.Path, Path()] = pathlib.Path(),
    pattern: Annotated[str, Text("Regex for content; glob for filename")],
    type: Literal["content", "filename"] = "content",
    glob: Annotated[str, Text("Only such files")] = "",
    context: Annotated[int, Text("Lines around each match")] = 0,
    # These are not offered. They are for the models that know Claude Code's Grep.
    output_mode: Unlisted[OutputMode] = "content",
    head_limit: Unlisted[int] = 0,
    offset: Unlisted[int] = 0,
) -> ToolResult:
    """Search files by content (the default) or by name."""
    if not (path.is_dir() or (path.is_file() and type == "content")):
        name = tool_context.workspace.relative(path)
        raise ToolError(f"{name} is not a folder that can be searched.")
    if len(pattern) > MAX_PATTERN_CHARACTERS or "\0" in pattern:
        raise ToolError("pattern may have up to 10,000 characters, and no NUL. Write it shorter.")
    folder = path if path.is_dir() else path.parent
    most = tool_context.config.search.max_results
    is_limited = 0 < head_limit < most
    found = ResultLines(tool_context, folder, head_limit if is_limited else most, offset)
    by_file = type == "content" and output_mode != "content"
    is_wanted = file_filter(glob.strip())
    async with found.time_limit():
        if type == "content":
            context_lines = 0 if by_file else min(max(context, 0), MAX_CONTEXT_LINES)
            query = finder.GrepQuery(pattern, context_lines, fixed_suffix(glob), counts=by_file)
            await _by_content(tool_context, path, query, output_mode, is_wanted, found)
        else:
            await _by_name(tool_context, path, pattern, is_wanted, found)
    if not (found.lines or found.remark) and path == tool_context.workspace.root:
        found.remark = "[To search what git ignores, give its folder as the path.]"
    if_none = f" in files like {glob}" if glob else ""
    one, many = ("matching file", "matching files") if by_file else ("match", "matches")
    advice = "Raise head_limit" if is_limited else "Narrow the path or the pattern"
    return found.result(one, many, advice, if_none)


async def _by_content(
    context: ToolContext,
    path: pathlib.Path,
    query: finder.GrepQuery,
    mode: OutputMode,
    is_wanted: Callable[[str], bool],
    found: ResultLines,
) -> None:
    workspace = context.workspace
    may_show: dict[str, bool] = {}
    masker_of = cache(lambda name: masker_for_file(context.masker, workspace.path_of(name)))

    def add(name: str, number: int, column: int, text: str) -> bool:
        if mode != "content":
            return found.add(f"{name}:{number}" if mode == "count" else name)
        # Only a line that may be a part of a key is worth reading its file for.
        may_be_key = query.context_lines or BASE64.search(text)
        masker = masker_of(found.prefix + name) if may_be_key else context.masker
        place = f"{name}:{number}:" if column else f"{name}-{number}-"
        return found.add(f"{place} {excerpt(masker, text, column)}", counts=column > 0)

    def judge(names: set[str]) -> dict[str, bool]:
        paths = {name: found.prefix + name for name in names}
        return {name: is_wanted(one) and workspace.may_show(one) for name, one in paths.items()}

    async def collect(left_out: list[str] | None) -> None:
        found.clear()
        batches = finder.matches(workspace.root, path, query, left_out)
        async with contextlib.aclosing(batches):
            async for lines in batches:
                if new := {line.name for line in lines if line.name not in may_show}:
                    # To judge a hard link, the whole tree may be read.
                    may_show.update(await asyncio.to_thread(judge, new))
                if not all(add(*line) for line in lines if may_show[line.name]):
                    return

    if path.is_file() and path.stat().st_size > MAX_NAMED_FILE_BYTES:
        raise ToolError(f"{workspace.relative(path)} is over 1 GB. Use bash with grep.")
    try:
        try:
            await collect([] if path.is_file() else None)
        except BigFileError:
            big = await finder.big_files(workspace.root, path)
            if shown := list(filter(workspace.may_show, (found.prefix + name for name in big))):
                names = shortened(list_names(shown, 3), 200)
                found.remark = f"[Files of 50 MB or more are searched only as the path: {names}]"
            await collect(big)
    except GitError as error:
        raise ToolError(
            f"The search failed: {error}. Simplify the regex, and escape ( [ + ? to match them."
        ) from None


async def _by_name(
    context: ToolContext,
    path: pathlib.Path,
    pattern: str,
    is_wanted: Callable[[str], bool],
    found: ResultLines,
) -> None:
    matches = glob_matcher(pattern, or_part_of_name="*" not in pattern and "?" not in pattern)
    prefix = found.prefix
    async with contextlib.aclosing(finder.files(context.workspace.root, path)) as batches:
        async for batch in batches:
            named = [name for name in batch if matches(prefix + name)]
            for name in [name for name in named if is_wanted(prefix + name)]:
                if not context.workspace.is_hidden(prefix + name) and not found.add(name):
                    return
