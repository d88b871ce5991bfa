"""Deleted sessions. Each lies in `trash/WHEN/WORKSPACE/` until it is restored or too old."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from yoker.config import Home
from yoker.context.log import SessionLog
from yoker.context.manager import checked_id
from yoker.context.store import CHECKPOINTS, LOG, SIDECAR
from yoker.errors import SessionLockedError, SessionNotFoundError, StorageError
from yoker.files import make_private_folder

KEPT_DAYS = 30


def logs(home: Home, pattern: str = "*") -> list[Path]:
    """The one deleted last comes first."""
    return sorted((home.folder / "trash").glob(f"*/*/{pattern}{LOG}"), reverse=True)


def delete(home: Home, log: Path) -> None:
    with _owning(log):
        _move(log, home.folder / "trash" / str(time.time_ns()) / log.parent.name)


def restore(home: Home, session_id: str) -> Path:
    deleted = next(iter(logs(home, checked_id(session_id))), None)
    if deleted is None:
        raise SessionNotFoundError(
            f"The trash has no session {session_id}; it keeps each for {KEPT_DAYS} days. "
            "Check the id."
        )
    log = home.workspaces / deleted.parent.name / deleted.name
    with _owning(log):
        if log.exists():
            raise StorageError(
                f"A newer session has the id {session_id}. Restore the old one from "
                f"{deleted.parent} by moving its files to {log.parent} under another name."
            )
        _move(deleted, log.parent)
    shutil.rmtree(deleted.parent.parent, ignore_errors=True)
    return log


def remove_expired(home: Home) -> None:
    oldest = time.time_ns() - KEPT_DAYS * 86_400 * 10**9
    for folder in (home.folder / "trash").glob("*"):
        if folder.name.isdecimal() and int(folder.name) < oldest:
            shutil.rmtree(folder, ignore_errors=True)


def still_open(id: str) -> SessionLockedError:
    return SessionLockedError(f"Session {id} is open, here or in another Yoker. Close it first.")


@contextlib.contextmanager
def _owning(path: Path) -> Iterator[None]:
    log = SessionLog(path)
    try:
        log.own()
    except SessionLockedError:
        raise still_open(path.stem) from None
    except StorageError as error:  # its advice is for a session that runs
        raise error.__cause__ or error from None
    try:
        yield
    finally:
        log.release()


def _move(log: Path, folder: Path) -> None:
    """All of a session's files, or none."""
    make_private_folder(folder)
    with contextlib.ExitStack() as way_back:
        for path in (log, log.with_suffix(SIDECAR), log.with_suffix(CHECKPOINTS)):
            if path.exists():
                way_back.callback(shutil.move, shutil.move(path, folder / path.name), path)
        way_back.pop_all()
