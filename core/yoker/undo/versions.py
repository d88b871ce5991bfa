"""What a path holds at one moment, in the terms of the journal."""

import hashlib
import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 50_000_000
NO_MODE = -1
# A link or a FIFO may have taken a file's place by the time that it is opened.
READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK

# A plain file's content is named by its SHA-256. These are the other names.
ABSENT = ""
FOLDER = "folder"
FIFO = "fifo"
LINK = "link:"  # The target follows.
UNSAVED = "unsaved:"  # What follows tells whether it has changed, and where it has moved.
HASH = re.compile("[0-9a-f]{64}")
NAME = re.compile(rf"|{HASH.pattern}|{FOLDER}|{FIFO}|{LINK}[^\0]+|{UNSAVED}.*")


class Version(NamedTuple):
    """The name of a path's content, and its permission bits."""

    content: str = ABSENT
    mode: int = NO_MODE

    @property
    def is_file(self) -> bool:
        """Whether this is a plain file with bytes that can be saved."""
        return bool(HASH.fullmatch(self.content))

    @property
    def is_folder(self) -> bool:
        return self.content == FOLDER or self.content.startswith(UNSAVED + FOLDER)

    @property
    def is_unsaved(self) -> bool:
        return self.content.startswith(UNSAVED)


class FileEdit(NamedTuple):
    """One change to a path. The order of the fields is the stored format."""

    path: str
    before: str
    after: str
    mode_before: int = NO_MODE
    mode_after: int = NO_MODE
    is_certain: bool = True  # If not, it changed while a command ran, perhaps by another hand.

    @classmethod
    def between(cls, path: str, old: Version, new: Version) -> "FileEdit":
        return cls(path, old.content, new.content, old.mode, new.mode)

    @property
    def old(self) -> Version:
        return Version(self.before, self.mode_before)

    @property
    def new(self) -> Version:
        return Version(self.after, self.mode_after)


def content_name(content: bytes | None) -> str:
    """Return the name under which this content is stored, or "" for no file."""
    return ABSENT if content is None else hashlib.sha256(content).hexdigest()


def journal_name(root: Path, path: str | Path) -> str:
    """Return the path relative to `root` if it lies there, and absolute otherwise."""
    return str(path).removeprefix(f"{str(root).rstrip('/')}/")


def unsaved_version(status: os.stat_result) -> Version:
    if stat.S_ISDIR(status.st_mode):
        return unsaved_folder(str(status.st_ino))
    name = f"{UNSAVED}{status.st_ino}:{status.st_size}:{status.st_mtime_ns}"
    return Version(name, stat.S_IMODE(status.st_mode))


def unsaved_folder(inode: str) -> Version:
    return Version(f"{UNSAVED}{FOLDER}:{inode}")


def read_version(path: str | Path) -> tuple[Version, bytes | None]:
    """Return what the path holds, and its bytes if it is a plain file of a size to save."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return Version(), None
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISDIR(status.st_mode):
        return Version(FOLDER, mode), None
    if stat.S_ISLNK(status.st_mode):
        return Version(LINK + os.readlink(path)), None
    if stat.S_ISFIFO(status.st_mode):
        return Version(FIFO, mode), None
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
        return unsaved_version(status), None
    descriptor = os.open(path, READ_FLAGS)
    try:
        data = os.read(descriptor, status.st_size + 1)
        if len(data) != status.st_size:  # It is being written, or the read was short.
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                data += file.read() or b""
    finally:
        os.close(descriptor)
    return Version(content_name(data), mode), data
