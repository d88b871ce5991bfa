"""Finds files and lines with git, in a process that can be killed.

Git runs on an empty repository of our own with the user's folder as its work tree. So it works
outside repositories too, honours every .gitignore, and never reads the folder's .git/config,
which can name programs to run.
"""

import asyncio
import contextlib
import os
import re
import tempfile
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path

from yoker.errors import ToolError
from yoker.files import explained, repository_root
from yoker.tools.process import require_program
from yoker.tools.text import decode, encode

MAX_RECORD_BYTES = 8_000_000
MAX_FILE_BYTES = 50_000_000  # git loads each file whole, on every core at once


class GitError(ToolError):
    """Git's own words on why it gave up."""


class BigFileError(GitError):
    """Git met a file of `MAX_FILE_BYTES` or more."""


async def top_of(root: Path, folder: Path) -> Path:
    """Where ignore files begin to count. Whoever names an ignored folder wants to see into it."""
    top = repository_root(folder)
    if not (top / ".git").exists():
        top = root
    if top == folder or not folder.is_relative_to(top):
        return folder
    return top if await unignored(top, folder.parent, [folder.name]) else folder


async def unignored(top: Path, folder: Path, names: list[str]) -> list[str]:
    """Those of `names`, relative to `folder`, that no ignore file excludes."""
    asked = "".join(f"./{name}\0" for name in names)  # a bare name could be read as `:magic`
    records = _git(top, folder, ["check-ignore", "--no-index", "--stdin", "-z"], given=asked)
    async with contextlib.aclosing(records):
        ignored = {record.removeprefix("./") async for batch in records for record in batch}
    return [name for name in names if name not in ignored]


async def files(root: Path, folder: Path) -> AsyncGenerator[list[str], None]:
    """Every file below `folder` that is not ignored, relative to it, in batches."""
    top = await top_of(root, folder)
    records = _git(top, folder, ["ls-files", "--others", "--exclude-standard", "-z"])
    async with contextlib.aclosing(records):
        async for names in records:
            yield [name for name in names if name[-1] != "/"]
            # These are repositories inside this one, which git does not enter.
            for name in [name for name in names if name[-1] == "/" and name != "./"]:
                async with contextlib.aclosing(files(folder / name, folder / name)) as batches:
                    async for batch in batches:
                        yield [name + inner for inner in batch]


async def big_files(root: Path, folder: Path) -> list[str]:
    def is_big(name: str) -> bool:
        with contextlib.suppress(OSError):
            return os.lstat(f"{folder}/{name}").st_size >= MAX_FILE_BYTES
        return False

    async with contextlib.aclosing(files(root, folder)) as found:
        names = [name async for batch in found for name in batch]
    return await asyncio.to_thread(lambda: list(filter(is_big, names)))


async def matches(
    root: Path, path: Path, pattern: str, left_out: list[str] | None
) -> AsyncGenerator[tuple[str, int, int, str], None]:
    """The file, line, column and text of each match. Names are relative to the folder searched.

    Without `left_out`, a big file raises `BigFileError`. Few trees have one, and to look at each
    file's size beforehand would take as long as the search.
    """
    if path.is_dir():
        folder, top = path, await top_of(root, path)
        scope = ["--exclude-standard", "--", "."]
        scope += (f":(exclude,literal){name}" for name in left_out or ())
    else:  # ignored or not; a single thread prints each line as it finds it
        folder = top = path.parent
        scope = ["--threads=1", "--", f":(literal){path.name}"]
    regex = f"(*ANYCRLF){pattern}" if "$" in pattern else pattern  # so that `$` stops at a CR
    form = ["--no-color", "--no-full-name", "--line-number", "--column", "-z", "-I"]
    command = ["grep", "--no-index", *form, "-P", "-e", regex, *scope]
    most_bytes = MAX_FILE_BYTES if left_out is None else 0
    records = _git(top, folder, command, b"\n", most_bytes=most_bytes)
    async with contextlib.aclosing(records):
        name_start = ""
        async for batch in records:
            for record in batch:
                if "\0" not in record:  # a file name with a newline in it
                    name_start += record + "\n"
                    continue
                name, line, column, text = (name_start + record).split("\0", 3)
                name_start = ""
                yield name, int(line), int(column), text


def glob_matcher(pattern: str) -> re.Pattern[str]:
    """For relative paths, at any depth: `*` stays in one folder, `**` does not, `{a,b}` picks."""
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}
    meanings[","] = "|" if "{" in pattern else ","
    plain = re.sub(r"\*{3,}", "**", pattern.removeprefix("./"))
    parts = re.findall(r"\*\*/?|\*[\w.-]+(?=\*(?!\*))|\[[^]]+\]|.", plain)
    if sum("*" in part for part in parts) > 5:  # matching time grows with each star
        raise ToolError("That pattern has too many stars. Use at most five.")

    def translated(part: str) -> str:
        if part.startswith("*"):  # text between two stars: its first place is as good as any
            return f"(?>[^/]*?{re.escape(part[1:])})"
        return part.replace("[!", "[^") if len(part) > 1 else re.escape(part)

    regex = "".join(meanings.get(part) or translated(part) for part in parts)
    try:
        return re.compile(f"(?:.*/)?{regex}", re.IGNORECASE | re.DOTALL)
    except re.error as error:
        raise ToolError(f"{pattern} is not a valid glob. Write one such as *.py.") from error


async def _git(
    top: Path,
    folder: Path,
    arguments: list[str],
    separator: bytes = b"\0",
    *,
    given: str = "",
    most_bytes: int = 0,  # in one allocation; 0 is no limit
) -> AsyncGenerator[list[str], None]:
    """The records that git prints, in batches."""
    require_program("git")
    with (
        explained(f"list the files in {folder}", "try again; TMPDIR needs room too"),
        _environment(top) as environment,
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(encode(given))
        stdin.seek(0)
        process = await asyncio.create_subprocess_exec(
            *("git", *arguments),
            cwd=folder,
            env=environment | {"GIT_ALLOC_LIMIT": str(most_bytes), "GIT_FLUSH": "0"},
            stdin=stdin,
            stdout=asyncio.subprocess.PIPE,
            stderr=stderr,
        )
        assert process.stdout
        try:
            rest = b""
            while chunk := await process.stdout.read(1 << 16):
                whole, found, rest = (rest[:MAX_RECORD_BYTES] + chunk).rpartition(separator)
                if found:
                    yield decode(whole).split(separator.decode())
            await process.wait()
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.communicate()
        if process.returncode not in (0, 1):  # 1 only says that nothing was found
            stderr.seek(0)
            said = decode(stderr.read()).strip()
            kind = BigFileError if f"over limit {most_bytes}" in said else GitError
            raise kind(said.removeprefix("fatal: ")[:500])


@contextlib.contextmanager
def _environment(top: Path) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(prefix="yoker-") as name:
        empty = Path(name)
        for part in ("objects", "refs", "info"):
            (empty / part).mkdir()
        (empty / "HEAD").write_text("ref: refs/heads/main\n")
        (empty / "info/exclude").symlink_to(top / ".git/info/exclude")
        # Projects mark lock files and the like `-diff`, which would make git skip them as binary.
        (empty / "info/attributes").write_text("* !diff\n")
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        yield inherited | {"GIT_DIR": name, "GIT_WORK_TREE": str(top)}
