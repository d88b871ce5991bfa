"""Keeps a snapshot in step with the workspace's folders, and tells what has changed."""

import contextlib
import os
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from yoker.permissions.workspace import Workspace
from yoker.process.git import GitRunError, GitRunner
from yoker.undo.access import opened
from yoker.undo.borrowed import Committed
from yoker.undo.budget import choose_left_out
from yoker.undo.contents import Contents, Keep
from yoker.undo.reading import Reader, read_ahead
from yoker.undo.scan import Found, Scan, check_stop
from yoker.undo.snapshot import Entry, Kind, Snapshot
from yoker.undo.versions import (
    FOLDER,
    MAX_FILE_BYTES,
    NO_MODE,
    UNSAVED,
    FileEdit,
    Version,
    journal_name,
    unsaved_folder,
)
from yoker.undo.watcher import Watcher

MAX_PATHS = 500_000
MAX_PATHS_IN_MEMORY = 20_000
ENTRY_BYTES = 600  # An entry takes about this much, besides its copy.
# A batch of data leaves some room for the small files of everyday work.
BIG_BATCH_BYTES = 10_000_000
RESERVED_BYTES = 100_000_000
# These come and go with every test run, and nobody misses them.
UNMENTIONED = "__pycache__"


class Index:
    """The snapshot of `folders`. One in memory saves no bytes, and serves the sandbox alone."""

    def __init__(
        self,
        workspace: Workspace,
        folders: Iterable[Path],
        snapshot: Snapshot,
        stop: threading.Event,
    ) -> None:
        self.snapshot = snapshot
        self.tops = outermost(folders)
        self.notable_changes = 0  # This rises when what the sandbox must know has changed.
        self._workspace = workspace
        self._stop = stop
        self._watcher = Watcher(self.tops)
        self._is_new = True
        self._is_in_step = False

    @contextlib.contextmanager
    def update(self, contents: Contents | None = None) -> Iterator[list[FileEdit]]:
        """Bring the snapshot up to date. With `contents`, yield the changes and keep their bytes.

        If the block fails, the snapshot stays as it was, and the next update finds them again.
        """
        touched = self._watcher.take_changes()
        if self._is_in_step and touched is not None and not touched:
            yield []
            return
        if not self._is_in_step:
            touched = None
        self._is_in_step = False
        with self.snapshot.transaction():
            is_first = self._is_new and self.snapshot.path is not None
            committed = Committed(self.tops if is_first else ())
            reader = Reader(self._workspace, committed, may_open=contents is not None)
            edits = self._store_tops(is_new=touched is None)
            with contextlib.ExitStack() as stack:

                def reopen(folder: str) -> None:
                    stack.enter_context(opened([folder]))

                doubts = committed if is_first else None
                found = self._scan(touched, doubts, reopen if contents else None)
                keep = stack.enter_context(contents.packing()) if contents else None
                edits += self._store(found, reader, self._choose_left_out(found, committed), keep)
            yield [_as_kept(edit, contents) for edit in edits] if contents else []
        self._is_new = False
        self._is_in_step = True

    def close(self) -> None:
        """Stop watching. The snapshot stays open."""
        self._watcher.close()

    def _store_tops(self, *, is_new: bool) -> list[FileEdit]:
        """Enter the workspace's own folders, and return the changes to their modes."""
        snapshot = self.snapshot
        known = {entry.path: entry.version for entry in snapshot.children("")}
        if is_new:
            for path in known.keys() - self.tops:
                snapshot.remove_tree(path)
        edits = []
        for top in self.tops:
            old = known.get(top, Version(FOLDER))
            new = old
            with contextlib.suppress(OSError):
                new = Version(FOLDER, stat.S_IMODE(os.stat(top).st_mode))
            if is_new or new != old:
                snapshot.remove(top)
                snapshot.add(Entry(top, Kind.SAVED, new), is_top=True)
            if new != old and old.mode != NO_MODE:
                edits.append(FileEdit.between(top, old, new))
        return edits

    def _scan(
        self,
        touched: set[str] | None,
        committed: Committed | None,
        reopen: Callable[[str], None] | None,
    ) -> list[Found]:
        snapshot = self.snapshot
        limit = MAX_PATHS if snapshot.path else MAX_PATHS_IN_MEMORY
        scan = Scan(self._workspace, snapshot, self._watcher, committed, limit, self._stop, reopen)
        if touched is None:
            for top in self.tops:
                scan.walk(top)
        else:
            scan.check(touched, self.tops)
        return list(scan.found.values())

    def _store(
        self, found: list[Found], reader: Reader, left_out: set[str], keep: Keep | None
    ) -> list[FileEdit]:
        edits = []
        borrowed: list[Entry] = []
        # What turns up in a folder that was not entered before may have been there all along.
        entered = tuple(f"{item.path}/" for item in found if _is_newly_entered(item))
        for item in read_ahead(found):
            check_stop(self._stop)
            old = item.old
            new, data = reader.read(item, left_out)
            is_news = old or not item.path.startswith(entered)
            if keep and is_news and (edit := self._edit(item.path, old, new)):
                edits.append(edit)
                if new and data is not None:
                    keep(data, new.version.content)
                if old and old.blob:
                    borrowed.append(old)
                elif old and (copy := self.snapshot.copy_of(item.path)) is not None:
                    keep(copy)
            if old:
                self.snapshot.remove(item.path)
            if new:
                self.snapshot.add(new, None if new.blob else data)
            if _notability(old) != _notability(new):
                self.notable_changes += 1
        if keep:
            self._keep_borrowed(borrowed, keep)
        return edits

    def _edit(self, path: str, old: Entry | None, new: Entry | None) -> FileEdit | None:
        before = _recorded(old, new)
        after = _recorded(new, old)
        if before == after:
            return None
        return FileEdit.between(journal_name(self._workspace.root, path), before, after)

    def _keep_borrowed(self, entries: list[Entry], keep: Keep) -> None:
        for top in self.tops:
            blobs = [entry.blob for entry in entries if entry.path.startswith(f"{top}/")]
            with contextlib.suppress(GitRunError):  # The edits will own up to what is missing.
                for content in GitRunner(Path(top)).read_objects(blobs):
                    if content is not None:
                        keep(content)

    def _choose_left_out(self, found: list[Found], committed: Committed) -> set[str]:
        """Return the files that the snapshot has no room for."""
        sizes = {}
        room = self.snapshot.free_bytes
        for item in found:
            path, old, status, _ = item
            if old is None:
                room -= ENTRY_BYTES
            elif old.version.is_file and not old.blob:
                room += old.size
            if status and item.is_plain_file and status.st_size <= MAX_FILE_BYTES:
                sizes[path] = status.st_size
        if not self.snapshot.path:
            return set(sizes)
        if sum(map(_stored_size, sizes.values())) <= room - RESERVED_BYTES:
            return set()
        in_git = committed.sizes()
        sizes = {
            path: _stored_size(size) for path, size in sizes.items() if in_git.get(path) != size
        }
        if sum(sizes.values()) > BIG_BATCH_BYTES:
            room -= RESERVED_BYTES
        return choose_left_out(sizes, room, self.tops)


def outermost(folders: Iterable[Path]) -> list[str]:
    """Return the folders that lie in no other."""
    unique = set(folders)
    return sorted(str(folder) for folder in unique if unique.isdisjoint(folder.parents))


def _stored_size(size: int) -> int:
    return size + min(size, 2048)  # SQLite leaves part of a page empty.


def _is_newly_entered(item: Found) -> bool:
    old = item.old
    was_closed = old is not None and old.version.content == FOLDER and old.kind is not Kind.SAVED
    return was_closed and item.kind is Kind.SAVED


def _recorded(entry: Entry | None, other_side: Entry | None) -> Version:
    """Return what the journal says of an entry, which is nothing for a cache or a socket."""
    if entry is None or entry.kind in (Kind.CACHE, Kind.SOCKET):
        return Version()
    if entry.kind is Kind.SKIPPED and entry.path.endswith(UNMENTIONED):
        return Version()
    # A folder that has only been closed or opened is still the same folder.
    was_open = other_side and other_side.kind is Kind.SAVED and other_side.version.content == FOLDER
    if entry.version.content == FOLDER and entry.kind is not Kind.SAVED and not was_open:
        return unsaved_folder(entry.inode)
    return entry.version


def _notability(entry: Entry | None) -> tuple[Kind, bool] | None:
    if entry and (entry.kind > Kind.SKIPPED or entry.is_protected):
        return entry.kind, entry.is_protected
    return None


def _as_kept(edit: FileEdit, contents: Contents) -> FileEdit:
    """Own up if the old bytes are not to be had, as when git has lost them."""
    is_lost = edit.old.is_file and edit.before not in contents
    return edit._replace(before=UNSAVED) if is_lost else edit
