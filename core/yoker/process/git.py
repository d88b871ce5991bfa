"""Runs git: its environment, its time limit and its errors."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path

from yoker.errors import StorageError
from yoker.process.environment import child_environment
from yoker.process.git_settings import safe_variables
from yoker.process.program import DEVNULL, PIPE, Child, Program, Redirection, input_file
from yoker.process.search_path import trusted_program
from yoker.record import Record

MAX_SECONDS = 60
# These variables would point git at other files, or outrank our settings.
REDIRECTING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|CONFIG|CONFIG_PARAMETERS|DIFF_OPTS|\w+_PATHSPECS)"
)


class GitRunError(StorageError):
    """Git could not be started, failed, or ran out of time."""


class GitMissingError(GitRunError):
    """Git is not installed."""


class GitRunner(Record):
    """Runs git in `folder`, where it prompts for nothing and sees no key.

    `variables` are added to its environment, and `withheld` are left out. The default `variables`
    also keep it from the network, and from running a hook, a monitor or a signer.
    """

    folder: Path | None
    variables: Mapping[str, str] = field(default_factory=safe_variables)
    withheld: Collection[str] = ()

    def program(
        self,
        *arguments: str,
        stdin: Redirection = DEVNULL,
        stdout: Redirection = PIPE,
        stderr: Redirection = PIPE,
    ) -> Program:
        """Return the program that runs git with these arguments."""
        withheld = {*self.withheld, *filter(REDIRECTING.fullmatch, os.environ)}
        environment = {**child_environment(withheld), **self.variables}
        argv = [trusted_program("git", self.folder), "--no-pager", *arguments]
        return Program(argv, environment, self.folder, stdin, stdout, stderr)

    def start(
        self,
        *arguments: str,
        stdin: Redirection = DEVNULL,
        stdout: Redirection = PIPE,
        stderr: Redirection = PIPE,
    ) -> Child:
        """Start git, and leave it to the caller to wait for it."""
        with self._explain_start(arguments[0]):
            return self.program(*arguments, stdin=stdin, stdout=stdout, stderr=stderr).start()

    def run(
        self, *arguments: str, seconds: float = MAX_SECONDS, stdin: Redirection = DEVNULL
    ) -> bytes:
        """Block until git exits and return its output. Raise `GitRunError` unless it succeeds."""
        command = arguments[0]
        with self._explain_start(command):
            result = self.program(*arguments, stdin=stdin).run(seconds)
        if result.status is None:
            raise GitRunError(f"git {command} hangs in {self.folder}. Try it there.")
        if result.status:
            message = (result.stderr or result.stdout).decode(errors="replace")
            raise self._failure(command, message.strip().partition("\n")[0])
        return result.stdout

    def read_objects(self, names: Sequence[str]) -> Iterator[bytes | None]:
        """Yield the bytes of each of these objects, or None for one that is missing."""
        if not names:
            return
        with input_file(os.fsencode("".join(f"{name}\n" for name in names))) as listing:
            git = self.start("cat-file", "--batch", "--buffer", stdin=listing, stderr=DEVNULL)
        with git:
            assert git.stdout
            for _ in names:
                size = git.stdout.readline().rpartition(b" ")[2].strip()
                yield git.stdout.read(int(size) + 1)[:-1] if size.isdigit() else None

    @contextlib.contextmanager
    def _explain_start(self, command: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if isinstance(error, FileNotFoundError) and os.path.basename(error.filename) == "git":
                raise GitMissingError("git is not installed. Install it.") from None
            raise self._failure(command, error.strerror or str(error)) from error

    def _failure(self, command: str, cause: str) -> GitRunError:
        return GitRunError(f"git {command} failed in {self.folder}: {cause.rstrip('.')}.")
