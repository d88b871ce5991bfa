"""Reads and writes git's trees. No hook runs, nor a filter of the repository's own."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from yoker.process.git import GitRunError, GitRunner
from yoker.process.git_settings import LIST_SETTINGS, GitSettings, safe_variables
from yoker.process.program import input_file

MAX_SECONDS = 600
FOLDER_MODE = "040000"
SUBMODULE_MODE = "160000"
NO_MODE = "000000"
SETTINGS = {"core.safecrlf": "false", "core.splitIndex": "false", "submodule.recurse": "false"}


class TreeChange(NamedTuple):
    """A path that differs between two trees, with git's mode for it in each."""

    path: str
    old_mode: str
    new_mode: str


class TreeGit:
    """Git at the top of one work tree. Only `check_out` and `snapshot` write its index."""

    def __init__(self, top: Path) -> None:
        self.top = top
        listed = os.fsdecode(GitRunner(top).run(*LIST_SETTINGS)).split("\0")[:-1]
        settings = GitSettings.parse(listed, top)
        # With 0, git checks out with a process for each core.
        workers = {"checkout.workers": settings.values.get("checkout.workers", "0")}
        self._variables = safe_variables(settings.own_filters(), SETTINGS | workers)

    def run(
        self, *arguments: str, paths: Iterable[str] = (), variables: Mapping[str, str] | None = None
    ) -> str:
        """Return what git prints. It reads `paths` from its input, each ended by a NUL."""
        runner = GitRunner(self.top, {**self._variables, **(variables or {})})
        with input_file(os.fsencode("".join(f"{path}\0" for path in paths))) as listing:
            output = runner.run(*arguments, seconds=MAX_SECONDS, stdin=listing)
        return os.fsdecode(output).removesuffix("\n")

    def names(self, *arguments: str) -> list[str]:
        return self.run(*arguments).split("\0")[:-1]

    def resolve(self, revision: str) -> str:
        """Return the id of an object, or "" if there is none."""
        try:
            return self.run("rev-parse", "--verify", "-q", "--end-of-options", revision)
        except GitRunError:
            return ""

    def check_out(self, tree: str) -> None:
        """Fill a new worktree with `tree`. Where that differs from HEAD, it is left unstaged."""
        self.run("read-tree", "--reset", "-u", tree)
        if tree != self.resolve("HEAD^{tree}"):
            self.run("read-tree", "--reset", "HEAD")

    def inner_repositories(self) -> list[str]:
        """Return the submodules that hold any file, and the untracked repositories."""
        staged = self.names("ls-files", "-z", "--stage")
        submodules = [line.partition("\t")[2] for line in staged if line.startswith(SUBMODULE_MODE)]
        others = self.names("ls-files", "-z", "--others", "--exclude-standard")
        found = [name for name in submodules if any((self.top / name).glob("*"))]
        return found + [name.removesuffix("/") for name in others if name.endswith("/")]

    def snapshot(self, left_out: Iterable[str]) -> str:
        """Store the files that are not ignored, committed or not, and return their tree.

        Git would run in an inner repository, under its settings, so those must be `left_out`.
        """
        paths = [".", *(f":(exclude,literal){name}" for name in left_out)]
        own_index = self.top / self.run("rev-parse", "--git-path", "index")
        # Otherwise each snapshot would read all the files that are as new as the index.
        with contextlib.suppress(GitRunError):
            self.run("update-index", "-q", "--ignore-submodules", "--refresh")
        with _scratch_index() as index:
            shutil.copy2(own_index, index["GIT_INDEX_FILE"])
            from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.run("add", "--all", *from_input, paths=paths, variables=index)
            return self.run("write-tree", variables=index)

    def with_own_files(self, tree: str, paths: Iterable[str]) -> str:
        """Return `tree`, with these paths as they are on disk here."""
        with _scratch_index() as index:
            self.run("read-tree", tree, variables=index)
            update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
            self.run(*update, paths=paths, variables=index)
            return self.run("write-tree", variables=index)

    def changes(self, old: str, new: str) -> list[TreeChange]:
        """Compare two trees. A file that has become a folder, or the reverse, is listed twice."""
        fields = self.names("diff-tree", "-r", "-t", "-z", "--no-renames", old, new)
        modes = (line.removeprefix(":").split()[:2] for line in fields[::2])
        return [TreeChange(path, *pair) for path, pair in zip(fields[1::2], modes, strict=True)]

    def export(self, tree: str, paths: Iterable[str], folder: Path) -> None:
        """Write files of `tree` into `folder` as a checkout would, with its line ends."""
        with _scratch_index() as index:
            self.run("read-tree", tree, variables=index)
            write = ("checkout-index", f"--prefix={folder}/", "-z", "--stdin")
            self.run(*write, paths=paths, variables=index)


@contextlib.contextmanager
def _scratch_index() -> Iterator[dict[str, str]]:
    """Yield the variables that give git an index of its own."""
    with tempfile.TemporaryDirectory(prefix="yoker-index-") as folder:
        yield {"GIT_INDEX_FILE": f"{folder}/index"}
