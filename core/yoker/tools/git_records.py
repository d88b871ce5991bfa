"""Streams what git prints about a folder, which need not be a repository."""

import contextlib
import os
import signal
import tempfile
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path

from yoker.errors import ToolError
from yoker.files import common_git_folder, explained, git_folder
from yoker.process.git import GitRunner
from yoker.process.git_settings import safe_variables
from yoker.process.program import require_program, signal_groups
from yoker.text import decode, encode

MAX_RECORD_BYTES = 8_000_000


class GitError(ToolError):
    """Git failed. The text is git's own."""


class BigFileError(GitError):
    """Git met a file of `max_bytes` or more."""


async def git_records(
    top: Path,
    folder: Path,
    arguments: list[str],
    separator: bytes = b"\0",
    *,
    input_text: str = "",
    git_dir: Path | None = None,
    max_bytes: int = 0,
) -> AsyncGenerator[list[str], None]:
    """Yield the records that git prints, in batches.

    Without `git_dir`, git gets an empty repository. `max_bytes` limits one allocation, unless 0.
    """
    require_program("git")
    withheld = {name for name in os.environ if name.startswith("GIT_")}
    with (
        explained(f"list the files in {folder}", "try again; TMPDIR needs room too"),
        contextlib.nullcontext(git_dir) if git_dir else _empty_repository(top) as git_folder,
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(encode(input_text))
        stdin.seek(0)
        variables = safe_variables() | {
            "GIT_DIR": str(git_folder),
            "GIT_WORK_TREE": str(top),
            "GIT_FLUSH": "0",
            "GIT_ALLOC_LIMIT": str(max_bytes),
        }
        runner = GitRunner(folder, variables, withheld)
        process = await runner.program(*arguments, stdin=stdin, stderr=stderr).start_asyncio()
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
                signal_groups([process.pid], signal.SIGKILL)
            await process.communicate()  # A pipe closes only once it has been read to its end.
        if process.returncode not in (0, 1):  # 1 only says that nothing was found.
            stderr.seek(0)
            message = decode(stderr.read()).strip()
            kind = BigFileError if f"over limit {max_bytes}" in message else GitError
            raise kind(message.removeprefix("fatal: ")[:500])


@contextlib.contextmanager
def _empty_repository(top: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="yoker-") as name:
        empty = Path(name)
        for part in ("objects", "refs", "info"):
            (empty / part).mkdir()
        (empty / "HEAD").write_text("ref: refs/heads/main\n")
        (empty / "info/exclude").symlink_to(common_git_folder(git_folder(top)) / "info/exclude")
        # Projects mark lock files and the like `-diff`, which would make git skip them as binary.
        (empty / "info/attributes").write_text("* !diff\n")
        yield empty
