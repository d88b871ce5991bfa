"""A snapshot on disk: what each path held when it was last seen. One session uses it at a time."""

import contextlib
import enum
import itertools
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from yoker.errors import StorageError
from yoker.files import make_private_folder, open_private
from yoker.permissions import autostart
from yoker.undo.running import RUNNING, SNAPSHOTS
from yoker.undo.versions import Version

MAX_STORE_BYTES = 500_000_000
KEPT_DAYS = 7
SUFFIX = ".sqlite"
# Without syncing, a commit survives a kill. What a power cut spoils is found by its hash.
SETTINGS = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = TRUNCATE;
PRAGMA synchronous = OFF;
"""
SCHEMA = """
CREATE TABLE entries (
    id INTEGER PRIMARY KEY, folder BLOB, path BLOB UNIQUE, kind INTEGER, content BLOB,
    mode INTEGER, size INTEGER, inode TEXT, stamp TEXT, blob TEXT, is_protected INTEGER
);
CREATE INDEX by_folder ON entries (folder);
CREATE INDEX by_inode ON entries (inode);
CREATE INDEX notable ON entries (kind) WHERE kind > 2 OR is_protected;
CREATE TABLE copies (id INTEGER PRIMARY KEY, data BLOB);
"""
COLUMNS = "path, kind, content, mode, size, inode, stamp, blob, is_protected"
ADD_ENTRY = f"INSERT OR REPLACE INTO entries (folder, {COLUMNS}) VALUES (?{', ?' * 9})"
# A snapshot that was made with other tables or other protected names is made again.
VERSION = zlib.crc32(repr((SCHEMA, autostart.STARTS_BY_ITSELF, autostart.INSTRUCTIONS)).encode())


class Kind(enum.IntEnum):
    """How a path is treated. The sandbox must know of those after `SKIPPED`."""

    SAVED = 0
    CACHE = 1  # A build remakes this folder. It is searched for secrets, and not saved.
    SKIPPED = 2  # This folder is not entered: it is a `.git`, or holds dependencies.
    TOO_BIG = 3
    HIDDEN = 4  # This is a secret, or cannot be read and so may hold one.
    SOCKET = 5


KINDS = list(Kind)  # This is several times quicker than calling the class.


class Entry(NamedTuple):
    path: str
    kind: Kind
    version: Version
    size: int = 0
    inode: str = ""
    stamp: str = ""  # While the file's status gives the same stamp, it need not be read.
    blob: str = ""  # Git has the bytes under this id. Without one, the snapshot has a copy.
    is_protected: bool = False  # It starts by itself, or is a link with the name of a secret.


class Snapshot:
    """The entries, and the copies of files. Without a `path` it lives in memory."""

    def __init__(self, path: Path | None = None, lock: BaseFileLock | None = None) -> None:
        self.path = path
        self._lock = lock
        try:
            self._database = _connect(path)
        except sqlite3.DatabaseError:
            assert path
            _delete(path)
            self._database = _connect(path)

    @classmethod
    def take(cls, path: Path) -> "Snapshot | None":
        """Open the snapshot, or return None if a session is using it."""
        lock = _try_lock(path)
        if lock is None:
            return None
        try:
            with _explained(path):
                return cls(path, lock)
        except BaseException:
            lock.release()
            raise

    @classmethod
    def take_any(cls, storage: Path) -> "Snapshot":
        """Open the workspace's first snapshot that is free, which may be a new one."""
        make_private_folder(storage / SNAPSHOTS)
        paths = (storage / SNAPSHOTS / f"{number}{SUFFIX}" for number in itertools.count())
        return next(filter(None, map(cls.take, paths)))

    @property
    def free_bytes(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return MAX_STORE_BYTES - int(self._database.execute(query).fetchone()[0])

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        with _explained(self.path), self._database:
            yield

    def get(self, path: str) -> Entry | None:
        return next(iter(self._select("path = ?", os.fsencode(path))), None)

    def children(self, folder: str) -> list[Entry]:
        """Return the entries in a folder. Those in "" are the workspace's own folders."""
        return self._select("folder = ?", os.fsencode(folder))

    def with_inode(self, inode: str) -> list[Entry]:
        return self._select("inode = ?", inode)

    def notable(self) -> list[Entry]:
        """Return the entries that the sandbox must know of."""
        return self._select("kind > 2 OR is_protected")

    def add(self, entry: Entry, copy: bytes | None = None, *, is_top: bool = False) -> None:
        """Enter a path that has no entry."""
        path = os.fsencode(entry.path)
        folder = b"" if is_top else path.rpartition(b"/")[0]
        _, kind, (content, mode), *rest, is_protected = entry
        # SQLite's module is slow to take an enum or a bool for a number.
        row = (folder, path, int(kind), os.fsencode(content), mode, *rest, int(is_protected))
        id = self._database.execute(ADD_ENTRY, row).lastrowid
        if copy is not None:
            self._database.execute("INSERT OR REPLACE INTO copies VALUES (?, ?)", (id, copy))

    def remove(self, path: str) -> None:
        query = "SELECT id FROM entries WHERE path = ?"
        if found := self._database.execute(query, (os.fsencode(path),)).fetchone():
            self._database.execute("DELETE FROM entries WHERE id = ?", found)
            self._database.execute("DELETE FROM copies WHERE id = ?", found)

    def remove_tree(self, top: str) -> None:
        paths = [top]
        while paths:
            path = paths.pop()
            paths += (child.path for child in self.children(path))
            self.remove(path)

    def copy_of(self, path: str) -> bytes | None:
        query = "SELECT data FROM copies JOIN entries USING (id) WHERE path = ?"
        found = self._database.execute(query, (os.fsencode(path),)).fetchone()
        return found[0] if found else None

    def close(self) -> None:
        """Release it. The first is kept for the next session, and so is one that is owed."""
        self._database.close()
        if self.path and self._lock is not None:
            with contextlib.suppress(OSError):
                os.utime(self.path)
                if self.path.stem != "0" and not self.path.with_suffix(RUNNING).exists():
                    _delete(self.path)
            self._lock.release()

    def _select(self, condition: str, *values: Any) -> list[Entry]:
        rows = self._database.execute(f"SELECT {COLUMNS} FROM entries WHERE {condition}", values)
        return [
            Entry(os.fsdecode(path), KINDS[kind], Version(os.fsdecode(content), mode), *rest)
            for path, kind, content, mode, *rest in rows
        ]


def prune(storage: Path) -> None:
    """Delete the snapshots, of any workspace, that no session has used for a week."""
    oldest = time.time() - KEPT_DAYS * 86_400
    for path in storage.parent.glob(f"*/{SNAPSHOTS}/*{SUFFIX}"):
        with contextlib.suppress(OSError):
            is_due = path.stat().st_mtime < oldest and not path.with_suffix(RUNNING).exists()
            if is_due and (lock := _try_lock(path)) is not None:
                try:
                    _delete(path)
                finally:
                    lock.release()


def _connect(path: Path | None) -> sqlite3.Connection:
    if path:
        os.close(open_private(str(path), os.O_CREAT))  # Its rollback journal takes its mode.
    database = sqlite3.connect(path or ":memory:", check_same_thread=False)
    try:
        database.executescript(SETTINGS)
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version != VERSION >> 1:  # On tables of another version this fails, as it should.
            database.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {VERSION >> 1}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


def _try_lock(path: Path) -> BaseFileLock | None:
    lock = FileLock(path.with_suffix(".lock"), mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _delete(path: Path) -> None:
    path.unlink(missing_ok=True)
    path.with_name(f"{path.name}-journal").unlink(missing_ok=True)


@contextlib.contextmanager
def _explained(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        is_damaged = not isinstance(error, sqlite3.OperationalError)
        remedy = "Delete that file, and start again" if is_damaged else "Free some space there"
        raise StorageError(f"Cannot keep the snapshot {path}: {error}. {remedy}.") from error
