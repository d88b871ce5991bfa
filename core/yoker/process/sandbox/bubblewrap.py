"""Turns a view into bubblewrap's arguments."""

import contextlib
import functools
import os
from collections.abc import Container

from yoker.process.program import Program
from yoker.process.sandbox.view import Mount, MountKind, View, is_inside, parents

TEMP = "/tmp"
OWN_PATH = "/.bwrap"  # It is started a second time inside the mounts, where this is its path.
MAX_HELP_SECONDS = 10
MAX_MOUNTS = 2_000  # Bubblewrap takes 9,000 arguments.
# The network is missing here: the command has joined its session's already.
ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--cap-drop", "ALL", "--die-with-parent", "--new-session"),
)


def command_options(bwrap: str, folder: str) -> list[str]:
    """Return the options that start a command in `folder`, inside the finished mounts."""
    root = ["--dev-bind", "/", "/", "--proc", "/proc", "--chdir", folder]
    return [*ISOLATION, *_newer_options(bwrap), *root]


def mount_options(view: View, temp_folder: str, left_out: Container[str] = ()) -> list[str]:
    """Return the options that build `view` but for some files, with `temp_folder` as its /tmp."""
    if len(view.mounts) > MAX_MOUNTS:
        raise OSError(f"over {MAX_MOUNTS:,} files would have to be hidden or protected")
    view = View(dict(view.mounts), view.links)
    if view.mounts.get(TEMP, Mount(MountKind.EMPTY)).kind is MountKind.EMPTY:
        _add_temp_folder(view, temp_folder)
    fixed: dict[str, list[str]] = {}
    for folder in sorted(view.fixed_folders(), reverse=True):
        fixed.setdefault(view.holder(folder), []).append(folder)
    options = []
    for path, mount in sorted(view.mounts.items()):
        if path not in left_out:
            options += _mount(path, mount)
        if path in fixed:
            # Linux refuses to rename a mount point, even one that a later mount covers. Left in
            # sight, these would make a rename into such a folder fail, as one across devices does.
            options += [word for folder in fixed[path] for word in ("--tmpfs", folder)]
            options += _mount(path, mount)
    for link, target in view.links.items():
        if _is_made_up(view, link):
            options += ["--symlink", target, link]
    if _is_made_up(view, "/var/tmp"):
        options += ["--symlink", TEMP, "/var/tmp"]
    # Bubblewrap needs the machine's /proc to start a command, and covers it with the command's own.
    options += ["--dev", "/dev", "--bind", "/proc", "/proc"]
    empty = [path for path, mount in view.mounts.items() if mount.kind is MountKind.EMPTY]
    for path in empty if "/" in view.mounts else ["/", *empty]:
        options += ["--remount-ro", path]
    return options


def _mount(path: str, mount: Mount) -> list[str]:
    if mount.kind is MountKind.EMPTY:
        return ["--tmpfs", path]
    return ["--bind" if mount.kind is MountKind.WRITE else "--ro-bind", mount.source or path, path]


def _is_made_up(view: View, path: str) -> bool:
    """Return whether `path` is free, and lies in a folder that exists only in the sandbox."""
    mount = view.mounts.get(view.holder(path), Mount(MountKind.EMPTY))
    return mount.kind is MountKind.EMPTY and not any(is_inside(each, path) for each in view.mounts)


def _add_temp_folder(view: View, temp_folder: str) -> None:
    """Mount the session's /tmp, below which the workspace itself may lie.

    Commands write there, and bubblewrap before 0.12 follows their links while it makes mount
    points. So it makes only those at the top, and the deeper ones in an empty folder.
    """
    view.mounts[TEMP] = Mount(MountKind.WRITE, temp_folder)
    for path in [path for path in view.mounts if path.startswith(f"{TEMP}/")]:
        top = next(each for each in (path, *parents(path)) if os.path.dirname(each) == TEMP)
        view.mounts.setdefault(top, Mount(MountKind.EMPTY))
        mount_point = temp_folder + top.removeprefix(TEMP)
        if os.path.islink(mount_point):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(mount_point)


@functools.cache
def _newer_options(bwrap: str) -> tuple[str, ...]:
    usage = Program([bwrap, "--help"], {}).run(MAX_HELP_SECONDS).stdout
    return ("--disable-userns",) if b"--disable-userns" in usage else ()
