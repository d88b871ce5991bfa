"""Reads the paths that a scan has found, and makes their entries."""

import contextlib
import os
import resource
import stat
import sys
import time
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

from yoker.permissions import autostart
from yoker.permissions.workspace import Workspace
from yoker.secrets.detector import is_secret_name
from yoker.undo.access import read_closed
from yoker.undo.borrowed import Committed
from yoker.undo.scan import Found, lasting_stamp
from yoker.undo.snapshot import Entry, Kind
from yoker.undo.versions import (
    FOLDER,
    LINK,
    READ_FLAGS,
    Version,
    journal_name,
    read_version,
    unsaved_version,
)

FILES_AT_ONCE = 128
BYTES_AHEAD = 65_536


class Reader:
    """Make it before the scan, whose stamps it judges by the time.

    With `may_open`, it also reads the files that a command has closed to their owner.
    """

    def __init__(self, workspace: Workspace, committed: Committed, *, may_open: bool) -> None:
        self._workspace = workspace
        self._committed = committed
        self._may_open = may_open
        self._began = time.time()

    def read(self, item: Found, left_out: Container[str]) -> tuple[Entry | None, bytes | None]:
        """Return the path's new entry, and its bytes if they are to be saved."""
        path, _, status, kind = item
        if status is None:
            return None, None
        data = None
        if stat.S_ISDIR(status.st_mode):
            version = Version(FOLDER, stat.S_IMODE(status.st_mode))
        elif kind is not Kind.SAVED:
            version = unsaved_version(status)
        elif path in left_out:
            kind = Kind.HIDDEN if self._is_secret(path) else Kind.TOO_BIG
            version = unsaved_version(status)
        else:
            kind, version, data = self._read_file(item, status)
            if not version.content:
                return None, None
        entry = Entry(
            path,
            kind,
            version,
            status.st_size,
            str(status.st_ino),
            lasting_stamp(status, self._began),
            "" if data is None else self._committed.exact_blob(path, data),
            autostart.is_where_starting_begins(path) or is_secret_link(path, version),
        )
        return entry, data

    def _read_file(self, item: Found, status: os.stat_result) -> tuple[Kind, Version, bytes | None]:
        """Read a file once, both to save it and to see whether it is a secret."""
        path = item.path
        name = journal_name(self._workspace.root, path)
        is_plain = stat.S_ISREG(status.st_mode)
        is_outside = name.startswith("/")
        if is_plain and (self._is_secret(path) if is_outside else self._workspace.is_hidden(name)):
            return Kind.HIDDEN, unsaved_version(status), None
        try:
            version, data = read_version(path)
        except FileNotFoundError:
            return Kind.SAVED, Version(), None
        except OSError:
            if self._may_open and item.old and item.old.version.is_file:
                with contextlib.suppress(OSError):
                    return Kind.HIDDEN, *read_closed(path)
            return Kind.HIDDEN, unsaved_version(status), None
        if data is not None and self._workspace.secrets.is_secret_file(path, status, data):
            return Kind.HIDDEN, unsaved_version(status), None
        if data is None and version.is_unsaved:
            is_secret = is_plain and self._is_secret(path)
            return Kind.HIDDEN if is_secret else Kind.TOO_BIG, version, None
        return Kind.SAVED, version, data

    def _is_secret(self, path: str) -> bool:
        name = journal_name(self._workspace.root, path)
        if name.startswith("/"):
            return self._workspace.is_secret_path(Path(path))
        return self._workspace.is_secret(name)


def read_ahead(found: Sequence[Found]) -> Iterator[Found]:
    """Yield the items. While they have to come from the disk, ask it for many at once."""
    blocks_read = 0
    for start in range(0, len(found), FILES_AT_ONCE):
        batch = found[start : start + FILES_AT_ONCE]
        blocks_before = blocks_read
        blocks_read = resource.getrusage(resource.RUSAGE_SELF).ru_inblock
        if start and blocks_read > blocks_before:
            for item in batch:
                if item.is_plain_file:
                    _ask_for(item.path)
        yield from batch


def _ask_for(path: str) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            descriptor = os.open(path, READ_FLAGS)
            try:
                os.posix_fadvise(descriptor, 0, BYTES_AHEAD, os.POSIX_FADV_WILLNEED)
            finally:
                os.close(descriptor)


def is_secret_link(path: str, version: Version) -> bool:
    return version.content.startswith(LINK) and is_secret_name(os.path.basename(path))
