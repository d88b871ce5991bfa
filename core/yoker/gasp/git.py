"""Runs git on one folder, never on a repository around it, and with no hooks or signing."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from yoker.process.git import GitRunner
from yoker.process.git_settings import safe_variables
from yoker.record import Record

SETTINGS = {"commit.gpgSign": "false", "core.autocrlf": "false"}
DEFAULT_AUTHOR = {"user.name": "Yoker", "user.email": "yoker@localhost"}


class GaspRepository(Record):
    """The git repository that holds an agent's recorded state."""

    root: Path

    def run(self, *words: str) -> bytes:
        """Return the output of a git command that must succeed."""
        return self._runner({}).run(*words)

    def commit(self, message: str, *paths: str) -> None:
        """Commit only these paths. Whatever else is staged stays staged."""
        configured = self.run("config", "--list", "--name-only").decode(errors="replace").split()
        author = {key: value for key, value in DEFAULT_AUTHOR.items() if key not in configured}
        self.run("add", "--force", "--", *paths)
        self._runner(author).run("commit", "--quiet", "--message", message, "--", *paths)

    def is_on(self, setting: str) -> bool:
        return self.run("config", "--type=bool", "--default=false", setting).strip() == b"true"

    def has_commits(self) -> bool:
        return bool(self.run("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"))

    def committed(self, path: str, commit: str = "HEAD") -> bytes | None:
        """Return a file as it is in a commit, or None if it is absent."""
        [content] = self.versions(path, [commit])
        return content

    def versions(self, path: str, commits: Iterable[str]) -> Iterator[bytes | None]:
        """Yield a file as it is in each of these commits, or None where it is absent."""
        return self._runner({}).read_objects([f"{commit}:{path}" for commit in commits])

    def _runner(self, settings: dict[str, str]) -> GitRunner:
        variables = safe_variables(extra_settings=SETTINGS | settings)
        variables["GIT_CEILING_DIRECTORIES"] = str(self.root.parent)
        return GitRunner(self.root, variables)
