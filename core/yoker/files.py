"""File-system chores that several layers share."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from yoker.errors import ConfigurationError, StorageError

MAX_USER_FILE_BYTES = 1_000_000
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
    """Turns an `OSError` into "Cannot ACTION", with its cause and the next step that suits it."""
    try:
        yield
    except OSError as error:
        remedy = REMEDIES.get(error.errno or 0, "Check that path")
        cause = error.strerror or error
        raise StorageError(f"Cannot {action}: {cause}. {remedy}, then {then}.") from error


def read_user_file(path: Path) -> str:
    """A file that a person wrote, such as a config, without its BOM and with LF line endings."""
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


def write_atomically(path: Path, data: bytes, new_mode: int = 0o666) -> None:
    """Replace `path` whole or not at all. A file that exists keeps its mode and owner."""
    scratch = path.with_name(SCRATCH.format(os.urandom(6).hex()))
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, new_mode), "wb") as file:
            with contextlib.suppress(FileNotFoundError):
                old = path.stat()
                with contextlib.suppress(PermissionError):  # only root may give a file away
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


@contextlib.contextmanager
def making_parents(path: Path) -> Iterator[None]:
    """Makes the folders above `path`, and removes them again if the block fails."""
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
    """Those that a killed `write_atomically` has left. Whoever edits a file holds this lock."""
    with locked(folder):
        for path in folder.glob(SCRATCH.format("[0-9a-f]" * 12)):
            path.unlink()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other threads and other Yokers out of a check-then-write, and leaves no file."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def make_private_folder(folder: Path) -> None:
    """Like `mkdir -p`, but the parents that it makes are 0700 too."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def open_private(name: str, flags: int) -> int:
    """An `opener` for `open` that creates files as 0600."""
    return os.open(name, flags, 0o600)


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise ConfigurationError("The current folder is gone. Change to one that exists.") from None


def resolved(path: str | Path) -> Path:
    return (Path(path) if os.path.isabs(path) else current_folder() / path).resolve()


def repository_root(folder: Path) -> Path:
    """The top of the git work tree around `folder`, or `folder` itself outside git."""
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), folder)


def current_branch(folder: Path) -> str:
    """The git branch checked out around `folder`, or a commit's short id; "" outside git."""
    store = repository_root(folder) / ".git"
    try:
        if store.is_file():  # a linked work tree or a submodule
            store = store.parent / read_user_file(store).removeprefix("gitdir:").strip()
        head = read_user_file(store / "HEAD").strip()
    except ConfigurationError:
        return ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:7]
