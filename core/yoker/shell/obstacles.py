"""Finds out from a command's output what the sandbox kept it from, and what would let it."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from yoker.permissions.commands import Access
from yoker.record import Record
from yoker.shell.grants import Grants

# The second is what removing a protected path gives, and the third is macOS's word for both.
REFUSED_WRITE = re.compile(
    r"Read-only file ?system|EROFS|readonly database|Device or resource busy|EBUSY"
    r"|Operation not permitted",
    re.IGNORECASE,
)
BUSY = re.compile(r"Device or resource busy|EBUSY", re.IGNORECASE)
NOT_FOUND = re.compile(r"No such file or directory|ENOENT|not found|does not exist", re.IGNORECASE)
UNREACHABLE = re.compile(
    r"Network is unreachable|ENETUNREACH|Could not resolve host|failure in name resolution"
    r"|EAI_AGAIN|connect to the Docker daemon|connect to bus|no new privileges",
    re.IGNORECASE,
)
OUTSIDE_PATH = re.compile(r"(?<![\w./:-])(?:~|\.\.)?/[^\s'\"`‘’:,;()<>|]+")
MAX_LINE_CHARACTERS = 1_000

UNCONFINED = "It needs to leave the sandbox, so nothing would limit it."
BEYOND_UNDO = (
    "It tried to change .git, a secret or a file outside the project. "
    "If it may leave the sandbox, undo cannot bring those back."
)


class Obstacle(Record):
    """What stopped a command. `grants` are the narrowest with which it would get past."""

    note: str  # This is for the model.
    reason: str = ""  # This is for the user, who is asked for the grants.
    grants: Grants | None = None


class ObstacleFinder(Record):
    root: Path
    read_only: Sequence[Path]  # These are the workspace's protected paths.
    is_shown: Callable[[Path], bool]
    is_secret: Callable[[Path], bool]

    def find(self, output: str, has_failed: bool, grants: Grants) -> Obstacle | None:
        lines = [line[:MAX_LINE_CHARACTERS] for line in output.split("\n")]
        refusals = [line for line in lines if REFUSED_WRITE.search(line)]
        if not has_failed:  # Tools warn of a cache that they cannot write, and do without.
            refusals = [line for line in refusals if "cache" not in line.lower()]
        if refusals:
            return self._refused_write("\n".join(refusals), has_failed, grants)
        if not has_failed:
            return None
        if path := next(self._hidden_paths(lines), None):
            return self._hidden_path(path, grants)
        if any(map(UNREACHABLE.search, lines)):
            note = "It reaches the network only through its proxy, and no socket of the machine."
            return Obstacle(note, UNCONFINED, Grants(Access.UNCONFINED))
        return None

    def _refused_write(self, text: str, has_failed: bool, grants: Grants) -> Obstacle:
        is_in_git = ".git/" in text
        if grants.access is Access.READ_ONLY and not is_in_git:
            return Obstacle(
                "The workspace is read-only for it.",
                "It needs to write in the workspace.",
                replace(grants, access=Access.WORKSPACE),
            )
        for path in self.read_only:
            is_named = re.search(rf"(?<![\w.-]){re.escape(path.name)}(?![\w.-])", text)
            if is_named and path.name != ".git" and path not in grants.writable:
                return Obstacle(
                    f"{path.name} is read-only for it.",
                    f"It needs to change {os.path.relpath(path, self.root)}, which is protected.",
                    replace(grants, writable=(*grants.writable, path)),
                )
        unconfined = Grants(Access.UNCONFINED) if has_failed else None
        if BUSY.search(text):
            note = "A folder that holds a secret or a protected file cannot be moved or removed."
            return Obstacle(note, BEYOND_UNDO, unconfined)
        note = "It can write only in the workspace and /tmp, and not in .git or to secrets."
        return Obstacle(note, BEYOND_UNDO, unconfined)

    def _hidden_paths(self, lines: list[str]) -> Iterator[Path]:
        """Yield the paths that it did not find, although they exist."""
        for line in filter(NOT_FOUND.search, lines):
            for written in OUTSIDE_PATH.findall(line):
                path = Path(os.path.realpath(self.root / os.path.expanduser(written.rstrip("."))))
                if os.path.exists(path) and not self.is_shown(path):
                    yield path

    def _hidden_path(self, path: Path, grants: Grants) -> Obstacle:
        if self.is_secret(path):
            return Obstacle(f"{path} is hidden from it, as it may hold secrets.")
        return Obstacle(
            f"{path} is hidden from it.",
            f"It needs to read {path}, outside the project.",
            replace(grants, readable=(*grants.readable, path)),
        )
