"""What the sandbox must know of the workspace's folders."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from yoker.permissions import autostart
from yoker.permissions.workspace import Workspace
from yoker.undo.budget import covering_paths
from yoker.undo.index import Index
from yoker.undo.reading import is_secret_link
from yoker.undo.snapshot import Kind
from yoker.undo.versions import LINK

MAX_MOUNTS = 2000  # Bubblewrap takes 9,000 arguments, and a mount is three or four.
MAX_TOO_BIG_PATHS = 300


@dataclass(frozen=True)
class Survey:
    """What the sandbox must know of the workspace's folders. All paths are real and absolute."""

    hidden: Sequence[Path] = ()  # These are secrets.
    read_only: Sequence[Path] = ()  # Every .git, what starts by itself, and what is too big.
    sockets: Sequence[Path] = ()
    unscanned: str = ""  # This says why the secrets are not known, so nothing can be confined.
    unrecordable: str = ""  # This says why changes cannot be recorded, so writing asks.


class Surveyor:
    """Makes surveys from an index, and asks it again only when something notable has changed."""

    def __init__(self, workspace: Workspace, index: Index) -> None:
        self._workspace = workspace
        self._index = index
        self._made_at = -1
        self._from_index = Survey()
        self._protected: list[Path] = []
        self._secret_links: list[str] = []
        self._hooks: dict[str, tuple[int, Path | None]] = {}

    def survey(self) -> Survey:
        if self._made_at != self._index.notable_changes:
            with self._index.snapshot.transaction():
                self._read_index()
            self._made_at = self._index.notable_changes
        survey = self._from_index
        # Links can change in folders that are not watched, so they are followed each time.
        behind = dict.fromkeys(path for top in self._index.tops for path in self._behind(top))
        hidden = dict.fromkeys([*survey.hidden, *self._behind_secret_links()])
        read_only = _without_inner([*survey.read_only, *behind], set(hidden))
        if len(hidden) + len(read_only) + len(survey.sockets) > MAX_MOUNTS:
            return Survey(unscanned=f"It has over {MAX_MOUNTS:,} secret or protected files.")
        return replace(survey, hidden=list(hidden), read_only=read_only)

    def _read_index(self) -> None:
        index = self._index
        entries = index.snapshot.notable()

        def of_kind(kind: Kind) -> list[str]:
            return [entry.path for entry in entries if entry.kind is kind]

        self._secret_links = [e.path for e in entries if is_secret_link(e.path, e.version)]
        protected = [e for e in entries if autostart.is_where_starting_begins(e.path)]
        links = {entry.path for entry in protected if entry.version.content.startswith(LINK)}
        # A mount would follow a link, and those that lead inside are found by `_behind`.
        read_only = [entry.path for entry in protected if entry.path not in links]
        in_tops = [path for path in read_only if os.path.dirname(path) in index.tops]
        self._protected = list(map(Path, [*in_tops, *links]))
        too_big = covering_paths(of_kind(Kind.TOO_BIG), index.tops) if index.snapshot.path else []
        unrecordable = ""
        if len(too_big) > MAX_TOO_BIG_PATHS:
            unrecordable = "The workspace has too many files that are too big to save."
            too_big = []
        self._from_index = Survey(
            _without_inner(list(map(Path, of_kind(Kind.HIDDEN))), set()),
            list(map(Path, [*read_only, *too_big])),
            list(map(Path, of_kind(Kind.SOCKET))),
            unrecordable=unrecordable,
        )

    def _behind(self, top: str) -> Iterator[Path]:
        """Yield git's hooks, and what links among them and the protected paths lead to."""
        for path in autostart.real_paths(Path(top), self._protected, self._hooks_folder(top)):
            if self._is_inside(path) and os.path.exists(path):
                yield path

    def _hooks_folder(self, top: str) -> Path | None:
        configured_at = 0
        with contextlib.suppress(OSError):
            configured_at = os.stat(f"{top}/.git/config").st_mtime_ns
        if top not in self._hooks or self._hooks[top][0] != configured_at:
            self._hooks[top] = (configured_at, autostart.hooks_folder(Path(top)))
        return self._hooks[top][1]

    def _behind_secret_links(self) -> Iterator[Path]:
        """Yield the files behind links like `.env`, which may be newer than the files' entries."""
        for link in self._secret_links:
            path = Path(os.path.realpath(link))
            if self._is_inside(path) and path.is_file() and self._workspace.is_secret_path(path):
                yield path

    def _is_inside(self, path: Path) -> bool:
        return any(str(path).startswith(f"{top}/") for top in self._index.tops)


def _without_inner(paths: list[Path], hidden: set[Path]) -> list[Path]:
    """Drop the paths that lie in another or are hidden. Of two mounts, the deeper counts."""
    outer = {*paths, *hidden}
    unique = dict.fromkeys(paths)
    return [path for path in unique if path not in hidden and outer.isdisjoint(path.parents)]
