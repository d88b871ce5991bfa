"""The file system as one command sees it: an allow-list, which either system can enforce."""

import enum
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_LINKS = 40


class MountKind(enum.Enum):
    READ = enum.auto()
    WRITE = enum.auto()
    EMPTY = enum.auto()  # This is a read-only folder that has only the mounts below it.


class Mount(NamedTuple):
    """What is seen at a path. `source` is the file or folder that stands in for the real one."""

    kind: MountKind
    source: str = ""


@dataclass
class View:
    """Mounts by their real paths, of which the deepest counts. All else does not exist.

    Paths are strings here, since pathlib would take longer than the command.
    """

    mounts: dict[str, Mount] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # These lead to the mounts.
    settings: list[str] = field(default_factory=list)  # These are shown without their credentials.

    def holder(self, path: str) -> str:
        """Return the path of the mount that decides about `path`, or "" if none does."""
        while path and path not in self.mounts:
            path = path.rpartition("/")[0]
        return path or ("/" if "/" in self.mounts else "")

    def kind(self, path: str) -> MountKind:
        """Return what a command can do with the real file at `path`."""
        mount = self.mounts.get(self.holder(path))
        return mount.kind if mount and not mount.source else MountKind.EMPTY

    def shows(self, path: str) -> bool:
        return self.kind(path) is not MountKind.EMPTY

    def show(self, path: str) -> None:
        """Let a real path be read, unless it can be already."""
        if not self.shows(path) and os.path.exists(path):
            self.mounts[path] = Mount(MountKind.READ)

    def protect(self, path: str) -> None:
        """Make a path read-only, if it could be written."""
        if self.kind(path) is MountKind.WRITE and _file_type(path):
            self.mounts[path] = Mount(MountKind.READ)

    def hide(self, path: str, stand_in: str) -> None:
        """Show a folder as empty, and a file as `stand_in`, if it could be seen."""
        if self.shows(path) and (file_type := _file_type(path)):
            is_folder = file_type == stat.S_IFDIR
            self.mounts[path] = (
                Mount(MountKind.EMPTY) if is_folder else Mount(MountKind.READ, stand_in)
            )

    def fixed_folders(self) -> set[str]:
        """Return the writable folders above a mount, whose renaming would move it out of sight."""
        above = {parent for path in self.mounts for parent in parents(path)} - self.mounts.keys()
        return {folder for folder in above if self.kind(folder) is MountKind.WRITE}


def parents(path: str) -> Iterator[str]:
    """Yield the folders above an absolute path, the nearest first."""
    while path != "/":
        path = path.rpartition("/")[0] or "/"
        yield path


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def links_to(path: str) -> dict[str, str]:
    """Return each symbolic link on the way to `path`, by its real place, with what it holds."""
    links: dict[str, str] = {}
    names = path.split("/")
    place = "/"
    while names and len(links) < MAX_LINKS:
        step = os.path.normpath(os.path.join(place, names.pop(0)))
        try:
            target = os.readlink(step)
        except OSError:
            place = step
            continue
        if step in links and not os.path.exists(step):  # This is a loop.
            break
        links[step] = target
        names[:0] = target.split("/")
        place = "/" if os.path.isabs(target) else place
    return links


def passes_through(path: str, folders: Sequence[str]) -> bool:
    """Return whether `path`, or a link on the way to it, lies in one of these real folders."""
    steps = (*links_to(path), os.path.realpath(path))
    return any(is_inside(step, folder) for step in steps for folder in folders)


def _file_type(path: str) -> int:
    """Return 0 for a missing path, where a mount would leave an empty file, and for a link."""
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return 0
    return 0 if stat.S_ISLNK(mode) else stat.S_IFMT(mode)
