"""Finds files and lines with git, in a process that can be killed.

Git runs on an empty repository of our own with the user's folder as its work tree. So it works
outside repositories too, and honours every .gitignore. The folder's own repository is asked only
which files it tracks, since no ignore file applies to those, and it runs no program for that.
"""

import asyncio
import bisect
import contextlib
import os
from collections.abc import AsyncGenerator, AsyncIterator, Coroutine
from pathlib import Path
from typing import Any, NamedTuple

from yoker.files import explained, repository_root
from yoker.tools.git_records import GitError, git_records
from yoker.tools.top_files import top_files

MAX_FILE_BYTES = 50_000_000  # Git loads each file whole, on every core at once.
MAX_PATHSPECS = 250  # The system limits the length of a command.
BATCH_LINES = 50  # Few more files than a result holds are then judged.


class GrepQuery(NamedTuple):
    """What to look for in the files whose names end in `suffix`."""

    pattern: str
    context_lines: int = 0
    suffix: str = ""
    counts: bool = False  # Each file then gives one line, whose `number` counts its matches.


class FoundLine(NamedTuple):
    """A line that was found. `column` counts bytes from 1, and is 0 for a line of context."""

    name: str
    number: int
    column: int
    text: str


async def top_of(root: Path, folder: Path) -> Path:
    """Return the folder where ignore files begin to count.

    That is `folder` itself if it is ignored, since whoever names it wants to see into it.
    """
    top = repository_root(folder)
    if not (top / ".git").exists():
        top = root
    if top == folder or not folder.is_relative_to(top):
        return folder
    return top if await unignored(top, folder.parent, [folder.name]) else folder


async def unignored(top: Path, folder: Path, names: list[str]) -> list[str]:
    """Return those of `names`, relative to `folder`, that no ignore file excludes."""
    paths = "".join(f"./{name}\0" for name in names)  # A bare name could be read as `:magic`.
    records = git_records(
        top, folder, ["check-ignore", "--no-index", "--stdin", "-z"], input_text=paths
    )
    async with contextlib.aclosing(records):
        ignored = {record.removeprefix("./") async for batch in records for record in batch}
    return [name for name in names if name not in ignored]


class Tracked:
    """The files below a folder that its repository, or one inside it, tracks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: list[str] = []
        self.unread = [""]  # These folders' repositories have yet to be asked.

    async def among(self, names: set[str]) -> set[str]:
        """Return the tracked files among `names`, and the folders (`name/`) that hold one."""
        while names and self.unread:
            prefix = self.unread.pop()
            self._names += (prefix + name for name in await _tracked(self._folder / prefix))
        self._names.sort()
        return set(filter(self._contains, names))

    def _contains(self, name: str) -> bool:
        def first_from(start: str) -> str:
            at = bisect.bisect_left(self._names, start)
            return self._names[at] if at < len(self._names) else ""

        plain = name.removesuffix("/")  # A submodule is tracked as a file is.
        return first_from(plain) == plain or (name != plain and first_from(name).startswith(name))


async def files(root: Path, folder: Path) -> AsyncGenerator[list[str], None]:
    """Yield in batches every file below `folder` that is tracked or not ignored, relative to it."""
    top = await top_of(root, folder)
    walked = []
    async with _in_background(_tracked(folder)) as tracked:
        async with contextlib.aclosing(_walk(top, folder)) as batches:
            async for names in batches:
                yield [name for name in names if name[-1] != "/"]
                walked += names
        names = await _not_walked(top, folder, await tracked, walked)
    yield [name for name in names if name[-1] != "/"]
    for name in _repositories(walked + names):
        async with contextlib.aclosing(files(folder / name, folder / name)) as batches:
            async for batch in batches:
                yield [name + inner for inner in batch]


async def top_entries(root: Path) -> list[str]:
    """Return the first files and folders (`name/`) in `root` that are not ignored.

    Git leaves each folder at its first file, so this is quick in a tree of any size.
    """
    with explained(f"list the files in {root}"):
        names = sorted(await asyncio.to_thread(os.listdir, root), key=str.casefold)
    pathspecs = [f":(literal){name}" for name in names[:MAX_PATHSPECS]]
    form = ["--directory", "--no-empty-directory", "-z"]
    command = ["ls-files", "--others", "--exclude-standard", *form, "--", *pathspecs]
    return await _collect(git_records(await top_of(root, root), root, command)) if names else []


def _walk(top: Path, folder: Path) -> AsyncGenerator[list[str], None]:
    return git_records(top, folder, ["ls-files", "--others", "--exclude-standard", "-z"])


def _repositories(names: list[str]) -> list[str]:
    """Return the nested repositories, which a walk names but does not enter."""
    return [name for name in names if name[-1] == "/" and name != "./"]


async def _tracked(folder: Path) -> list[str]:
    """Return the names in the index of the repository around `folder`. A broken one has none."""
    top = repository_root(folder)
    if not (top / ".git").exists():
        return []
    command = ["ls-files", "--cached", "-z"]
    try:
        return await _collect(git_records(top, folder, command, git_dir=top / ".git"))
    except GitError:
        return []


async def _not_walked(top: Path, folder: Path, tracked: list[str], walked: list[str]) -> list[str]:
    """Return the tracked files and submodules that an ignore file kept from the walk."""
    names = sorted(set(tracked).difference(walked)) if tracked else []
    if names:
        names = await asyncio.to_thread(_present, folder, names)
    return await _ignored(top, folder, names)


async def _ignored(top: Path, folder: Path, names: list[str]) -> list[str]:
    kept = set(await unignored(top, folder, names)) if names else set()
    return [name for name in names if name not in kept]


def _present(folder: Path, names: list[str]) -> list[str]:
    """Return the names that exist and are not behind a link. A submodule's gets a slash."""
    parents = {os.path.dirname(name) for name in names}
    real = {name for name in parents if os.path.realpath(folder / name) == str(folder / name)}
    present = []
    for name in names:
        path = f"{folder}/{name}"
        if os.path.dirname(name) not in real:
            continue
        if os.path.islink(path) or os.path.isfile(path):
            present.append(name)
        elif os.path.exists(f"{path}/.git"):
            present.append(f"{name}/")
    return present


async def _missed_by_grep(top: Path, folder: Path) -> list[str]:
    """Return those of `files` that grep takes for ignored.

    It knows no index, and it applies a repository's ignore files to the ones inside it.
    """
    tracked = await _tracked(folder)
    walked = await _collect(_walk(top, folder))
    names = await _not_walked(top, folder, tracked, walked)
    inner = []
    for name in _repositories(walked + names):
        inner += [name + file for file in await _collect(files(folder / name, folder / name))]
    return [name for name in names if name[-1] != "/"] + await _ignored(top, folder, inner)


async def _collect(batches: AsyncGenerator[list[str], None]) -> list[str]:
    async with contextlib.aclosing(batches):
        return [name async for batch in batches for name in batch]


@contextlib.asynccontextmanager
async def _in_background(
    work: Coroutine[Any, Any, list[str]],
) -> AsyncIterator[asyncio.Task[list[str]]]:
    """Run a task beside the block, and end it with the block."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


async def big_files(root: Path, folder: Path) -> list[str]:
    """Return the files that are too big to search."""

    def is_big(name: str) -> bool:
        with contextlib.suppress(OSError):
            return os.lstat(f"{folder}/{name}").st_size >= MAX_FILE_BYTES
        return False

    names = await _collect(files(root, folder))
    return await asyncio.to_thread(lambda: list(filter(is_big, names)))


async def matches(
    root: Path, path: Path, query: GrepQuery, left_out: list[str] | None
) -> AsyncGenerator[list[FoundLine], None]:
    """Yield the matching lines and their context, in batches. Names are relative to the folder.

    Without `left_out`, a big file raises `BigFileError`. Few trees have one, and to look at each
    file's size beforehand would take as long as the search.
    """
    max_bytes = MAX_FILE_BYTES if left_out is None else 0
    reported: set[str] = set()  # A file may be in two runs.
    async with contextlib.aclosing(_scopes(root, path, query.suffix, left_out or [])) as scopes:
        async for top, folder, scope in scopes:
            earlier = frozenset(reported)
            async with contextlib.aclosing(_grep(top, folder, query, scope, max_bytes)) as found:
                async for lines in found:
                    reported.update(line.name for line in lines)
                    yield [line for line in lines if line.name not in earlier]


async def _scopes(
    root: Path, path: Path, suffix: str, left_out: list[str]
) -> AsyncGenerator[tuple[Path, Path, list[str]], None]:
    """Yield the top, folder and arguments of each run of grep that it takes to search `path`."""
    if not path.is_dir():  # Ignored or not. A single thread prints each line as it finds it.
        yield path.parent, path.parent, ["--threads=1", "--", f":(literal){path.name}"]
        return
    top = await top_of(root, path)
    excluded = [f":(exclude,literal){name}" for name in left_out]
    # Git walks all of a tree before it reports anything, and a few files may fill the result.
    if first := await asyncio.to_thread(top_files, path, suffix, MAX_PATHSPECS):
        names = [f":(literal){name}" for name in first]
        yield top, path, ["--exclude-standard", "--", *names, *excluded]
    async with _in_background(_missed_by_grep(top, path)) as missed:
        yield (
            top,
            path,
            ["--exclude-standard", "--", f":(icase)*{suffix}" if suffix else ".", *excluded],
        )
        names = [f":(literal){name}" for name in await missed if name not in left_out]
    for at in range(0, len(names), MAX_PATHSPECS):
        yield top, path, ["--", *names[at : at + MAX_PATHSPECS]]


async def _grep(
    top: Path, folder: Path, query: GrepQuery, scope: list[str], max_bytes: int
) -> AsyncGenerator[list[FoundLine], None]:
    pattern = query.pattern
    regex = f"(*ANYCRLF){pattern}" if "$" in pattern else pattern  # So `$` stops at a CR.
    places = ["--line-number", "--column", f"-C{query.context_lines}"]
    form = ["--no-color", "--no-full-name", "-z", "-I", *(["--count"] if query.counts else places)]
    command = ["grep", "--no-index", *form, "-P", "-e", regex, *scope]
    records = git_records(top, folder, command, b"\n", max_bytes=max_bytes)
    async with contextlib.aclosing(records):
        name_start = ""
        async for batch in records:
            lines = []
            for record in batch:
                if record == "--" and query.context_lines and not name_start:
                    continue  # Git puts this between groups of lines.
                if "\0" not in record:  # The file's name has a newline in it.
                    name_start += record + "\n"
                    continue
                name, _, rest = (name_start + record).partition("\0")
                number, _, rest = rest.partition("\0")
                name_start = ""
                column, is_match, text = rest.partition("\0")
                if is_match and column.isdecimal():
                    lines.append(FoundLine(name, int(number), int(column), text))
                else:
                    lines.append(FoundLine(name, int(number), 0, rest))
                if len(lines) == BATCH_LINES:
                    yield lines
                    lines = []
            yield lines
