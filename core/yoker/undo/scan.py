"""Finds the paths that differ from a snapshot, by their status alone."""

import os
import stat
import threading
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from yoker.errors import StorageError
from yoker.permissions import autostart
from yoker.permissions.workspace import Workspace
from yoker.secrets.detector import NOT_SCANNED
from yoker.undo.access import is_open_folder
from yoker.undo.borrowed import Committed
from yoker.undo.snapshot import Entry, Kind, Snapshot
from yoker.undo.versions import FOLDER, journal_name
from yoker.undo.watcher import Watcher

SKIPPED_NAMES = NOT_SCANNED | {".tox", ".nox", ".pixi", ".direnv", "__pypackages__"}
CACHE_NAMES = frozenset(
    {".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".dart_tool", ".zig-cache"}
    | {".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".angular"}
)
CACHE_MARKER = "CACHEDIR.TAG"
VENV_NAMES = frozenset(
    {"pyvenv.cfg", "bin", "lib", "lib64", "include", "share", "etc", "man"}
    | {".gitignore", ".lock", ".DS_Store", CACHE_MARKER}
)


class TooManyFilesError(StorageError):
    """The workspace is too big to be searched for secrets."""


class Found(NamedTuple):
    """A path that must be read again. Without a `status`, it is gone."""

    path: str
    old: Entry | None
    status: os.stat_result | None = None
    kind: Kind = Kind.SAVED

    @property
    def is_plain_file(self) -> bool:
        """Whether it is a regular file, and lies where files are saved."""
        status = self.status
        return status is not None and stat.S_ISREG(status.st_mode) and self.kind is Kind.SAVED


class Scan:
    """One comparison of the disk with the snapshot. It writes to neither.

    With `committed`, it also doubts what an earlier session has judged: the rules on secrets may
    have changed, and git may have lost a blob. With `reopen`, it enters the folders that have been
    closed since the snapshot, as a command may have changed their files first.
    """

    def __init__(
        self,
        workspace: Workspace,
        snapshot: Snapshot,
        watcher: Watcher,
        committed: Committed | None,
        max_paths: int,
        stop: threading.Event,
        reopen: Callable[[str], object] | None,
    ) -> None:
        self.found: dict[str, Found] = {}
        self._workspace = workspace
        self._snapshot = snapshot
        self._watcher = watcher
        self._committed = committed
        self._paths_left = max_paths
        self._max_paths = max_paths
        self._stop = stop
        self._reopen = reopen
        self._listed: set[str] = set()
        self._linked: set[str] = set()

    def walk(self, top: str, kind: Kind = Kind.SAVED) -> None:
        """Compare all that is below a folder."""
        if self._reopen and not is_open_folder(top):
            self._reopen(top)
        if os.path.isdir(top) and not is_open_folder(top):  # Its secrets would seem to be gone.
            raise StorageError(f"Cannot read {top}. Use /undo, or mend its permissions.")
        folders = [(top, kind)]
        while folders:
            folder, kind = folders.pop()
            if folder in self._listed:
                continue
            self._listed.add(folder)
            self._watcher.watch(folder)
            known = {entry.path: entry for entry in self._snapshot.children(folder)}
            for path in sorted({*self._list(folder), *known}):
                old = known.get(path)
                if (inner := self._compare(path, old, kind, is_touched=False)) is not None:
                    folders.append((path, inner))

    def check(self, paths: Iterable[str], tops: Collection[str]) -> None:
        """Compare the paths that the watcher names, and the other names of their files."""
        for path in sorted(paths):
            if path in tops:
                self.walk(path)
            else:
                self._check(path)
        for inode in list(self._linked):
            for entry in self._snapshot.with_inode(inode):
                self._check(entry.path)

    def _forget(self, entry: Entry) -> None:
        """Take the entry, and all below it, for gone."""
        self.found[entry.path] = Found(entry.path, entry)
        self._forget_children(entry)

    def _check(self, path: str) -> None:
        folder = os.path.dirname(path)
        if path in self.found or folder in self._listed:
            # A stamp does not show a second write within one tick of the clock, so it is left out
            # of fresh entries, and the listing has found them.
            return
        parent = self._snapshot.get(folder)
        if parent is None or parent.kind not in (Kind.SAVED, Kind.CACHE):
            return
        if folder in self.found and not _is_entered(self.found[folder]):
            return
        old = self._snapshot.get(path)
        if (inner := self._compare(path, old, parent.kind, is_touched=True)) is not None:
            self.walk(path, inner)

    def _compare(
        self, path: str, old: Entry | None, outer: Kind, *, is_touched: bool
    ) -> Kind | None:
        """Note the path if it may have changed. Return its kind if it is a folder to enter."""
        self._count()
        try:
            status = os.lstat(path)
        except OSError:
            if old:
                self._forget(old)
            return None
        if stat.S_ISDIR(status.st_mode):
            return self._compare_folder(path, old, outer, status)
        if old:
            self._forget_children(old)
        if stat.S_ISSOCK(status.st_mode):
            self.found[path] = Found(path, old, status, Kind.SOCKET)
        elif outer is Kind.CACHE:
            if stat.S_ISREG(status.st_mode) and self._is_hidden(path):
                self.found[path] = Found(path, old, status, Kind.HIDDEN)
            elif old:
                self._forget(old)
        elif is_touched or not old or old.stamp != stamp_of(status) or self._is_in_doubt(old):
            self.found[path] = Found(path, old, status)
            if status.st_nlink > 1:
                self._linked.add(str(status.st_ino))
        return None

    def _compare_folder(
        self, path: str, old: Entry | None, outer: Kind, status: os.stat_result
    ) -> Kind | None:
        kind = self._kind_of_folder(path, old, outer)
        found = Found(path, old, status, kind)
        now = (kind, str(status.st_ino), FOLDER, stat.S_IMODE(status.st_mode))
        if not old or (old.kind, old.inode, *old.version) != now:
            self.found[path] = found
        was_open = old is not None and old.kind is Kind.SAVED and old.version.content == FOLDER
        if self._reopen and was_open and kind is Kind.HIDDEN and not is_open_folder(path):
            self._reopen(path)
            return Kind.SAVED if is_open_folder(path) else None
        # The entries in a folder that has become unreadable stay, to be compared when it opens.
        return kind if _is_entered(found) else None

    def _kind_of_folder(self, path: str, old: Entry | None, outer: Kind) -> Kind:
        name = os.path.basename(path)
        if name == ".git":
            return Kind.SKIPPED
        if self._is_hidden(path, "/") or not is_open_folder(path):
            return Kind.HIDDEN
        if self._committed and path in self._committed.folders:
            return Kind.SAVED
        # Otherwise a command could put a folder beyond undo, by leaving a marker in it.
        if old and old.version.content == FOLDER and old.kind is Kind.SAVED:
            return Kind.SAVED
        if name in SKIPPED_NAMES:
            return Kind.SKIPPED
        if os.path.exists(f"{path}/pyvenv.cfg"):
            # `python -m venv .` puts an environment among the user's own files.
            names = map(os.path.basename, self._list(path))
            return Kind.SKIPPED if VENV_NAMES.issuperset(names) else outer
        if any(os.path.exists(f"{path}/{marker}") for marker in autostart.ENVIRONMENT_MARKERS):
            return Kind.SKIPPED
        is_cache = name in CACHE_NAMES or os.path.exists(f"{path}/{CACHE_MARKER}")
        return Kind.CACHE if is_cache else outer

    def _is_in_doubt(self, old: Entry) -> bool:
        if self._committed is None:
            return False
        if old.blob and old.blob != self._committed.blobs.get(old.path):
            return True
        return old.kind is not Kind.SAVED or self._is_hidden(old.path)

    def _is_hidden(self, path: str, ending: str = "") -> bool:
        return self._workspace.is_hidden(journal_name(self._workspace.root, path) + ending)

    def _forget_children(self, folder: Entry) -> None:
        entries = [folder]
        while entries:
            entry = entries.pop()
            if entry.version.content == FOLDER:
                self._listed.add(entry.path)
                children = self._snapshot.children(entry.path)
                self.found.update((child.path, Found(child.path, child)) for child in children)
                entries += children

    def _list(self, folder: str) -> list[str]:
        try:
            return [f"{folder}/{name}" for name in os.listdir(folder)]
        except OSError:
            return []

    def _count(self) -> None:
        self._paths_left -= 1
        if self._paths_left < 0:
            raise TooManyFilesError(
                f"The workspace has over {self._max_paths:,} files. Start Yoker in a part of it."
            )
        check_stop(self._stop)


def check_stop(stop: threading.Event) -> None:
    if stop.is_set():
        raise StorageError("The session has ended.")


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_mode}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def lasting_stamp(status: os.stat_result, now: float) -> str:
    """Return the stamp, or "" if the file is so fresh that a write might not change it."""
    tick = 0.02 if status.st_ctime_ns % 1_000_000_000 else 2
    return stamp_of(status) if status.st_ctime < now - tick else ""


def _is_entered(found: Found) -> bool:
    is_folder = found.status is not None and stat.S_ISDIR(found.status.st_mode)
    return is_folder and found.kind in (Kind.SAVED, Kind.CACHE)
