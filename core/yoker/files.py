"""File-system helpers that several layers share."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from yoker.errors import ConfigurationError, StorageError

MAX_USER_FILE_BYTES = 1_000_000
MAX_PATH_BYTES = 4096
BIG_INDEX_BYTES = 200_000
SCRATCH = ".yoker-{}.tmp"
REMEDIES = {
    errno.ENOSPC: "Free some space on that disk",
    errno.EDQUOT: "Free some of your quota",
    errno.EFBIG: "Raise the limit on file size",
    errno.EROFS: "Make that disk writable",
    errno.EACCES: "Mend its permissions",
    errno.EPERM: "Mend its permissions",
    errno.ENOENT: "Make that folder",
}


@contextlib.contextmanager
def explained(action: str, then: str = "try again") -> Iterator[None]:
    """Turn an `OSError` into "Cannot ACTION", with its cause and the next step that suits it."""
    try:
        yield
    except OSError as error:
        remedy = REMEDIES.get(error.errno or 0, "Check that path")
        cause = error.strerror or error
        raise StorageError(f"Cannot {action}: {cause}. {remedy}, then {then}.") from error


def read_user_file(path: Path) -> str:
    """Read a file that a person wrote, such as a config. Drop its BOM, and end lines with LF."""
    try:
        if path.stat().st_size > MAX_USER_FILE_BYTES or not path.is_file():
            raise ConfigurationError(f"{path} is not a text file of up to 1 MB. Check the path.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigurationError(
            f"Cannot read {path}: {error.strerror}. Check the path."
        ) from error
    except UnicodeDecodeError as error:
        raise ConfigurationError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def write_atomically(
    path: str | Path, data: bytes, new_mode: int = 0o666, *, is_synced: bool = True
) -> None:
    """Replace `path` whole or not at all. A file that exists keeps its mode and owner."""
    scratch = os.path.join(os.path.dirname(path), SCRATCH.format(os.urandom(6).hex()))
    try:
        descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, new_mode)
        with open(descriptor, "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                old = os.stat(path)
                with contextlib.suppress(PermissionError):  # Only root may give a file away.
                    os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            if is_synced:
                os.fsync(descriptor)
        os.replace(scratch, path)
    except BaseException as error:
        if isinstance(error, OSError):
            error.filename = str(path)
        with contextlib.suppress(OSError):
            os.unlink(scratch)
        raise


@contextlib.contextmanager
def making_parents(path: Path) -> Iterator[None]:
    """Create the folders above `path`, and remove them again if the block fails."""
    missing = [folder for folder in path.parents if not folder.exists()]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError:
        for folder in missing:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def remove_scratch_files(folder: Path) -> None:
    """Delete the scratch files that a killed `write_atomically` has left in the folder.

    Whoever edits a file holds the folder's lock, so none that is in use is deleted.
    """
    with locked(folder):
        for path in folder.glob(SCRATCH.format("[0-9a-f]" * 12)):
            path.unlink()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other threads and other Yokers out of a check-then-write. The lock leaves no file."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    """Create a folder and its missing parents, all with mode 0700."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def open_private(name: str, flags: int) -> int:
    """Open a file, creating it with mode 0600. This is an `opener` for `open`."""
    return os.open(name, flags, 0o600)


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise ConfigurationError("The current folder is gone. Change to one that exists.") from None


def resolved(path: str | Path) -> Path:
    """Return the real path, with a clear error if it is relative to a folder that is gone."""
    absolute = Path(path) if os.path.isabs(path) else current_folder() / path
    return absolute.resolve()


def repository_root(folder: Path) -> Path:
    """Return the top of the git work tree around `folder`, or `folder` itself outside git."""
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), folder)


def git_folder(top: Path) -> Path:
    """Return a work tree's own git folder. That of a linked one or a submodule lies elsewhere."""
    return _named_in(top / ".git", "gitdir:") or top / ".git"


def common_git_folder(own: Path) -> Path:
    """Return the git folder that has the objects and settings which all work trees share."""
    return _named_in(own / "commondir") or own


def _named_in(pointer: Path, prefix: str = "") -> Path | None:
    """Return the real path that one of git's pointer files names, or None if it is no such file."""
    with contextlib.suppress(OSError, ValueError):
        if pointer.is_file():
            with pointer.open("rb") as file:
                name = os.fsdecode(file.read(MAX_PATH_BYTES)).removeprefix(prefix).strip()
            return Path(os.path.realpath(pointer.parent / name))
    return None


def is_big_repository(folder: Path) -> bool:
    """Return whether git tracks thousands of files around `folder`. One look at its index tells."""
    try:
        return (git_folder(repository_root(folder)) / "index").stat().st_size > BIG_INDEX_BYTES
    except OSError:
        return False


def current_branch(folder: Path) -> str:
    """Return the git branch around `folder`, or a commit's short id, or "" outside git."""
    try:
        head = read_user_file(git_folder(repository_root(folder)) / "HEAD").strip()
    except ConfigurationError:
        return ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:7]


def from_home(path: Path) -> Path:
    """Return the path as it is shown, with `~` for the home folder."""
    return "~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path
