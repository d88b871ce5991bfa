"""Removes a worktree, but never with work in it that the checkout lacks, unless told to."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from yoker.config import Home
from yoker.errors import UnmergedWorkError, ValidationError
from yoker.files import explained, git_folder, locked
from yoker.sessions.worktrees.git import TreeGit
from yoker.sessions.worktrees.merging import open_git, plan_merge
from yoker.sessions.worktrees.record import WorktreeRecord, load, save
from yoker.text import list_names
from yoker.undo.restore import WRITERS
from yoker.undo.running import SNAPSHOTS
from yoker.undo.scan import CACHE_MARKER, CACHE_NAMES

MAX_NAMES = 5
# A program makes these again.
REMADE = CACHE_NAMES | {"__pycache__", "node_modules", ".venv", ".coverage", ".DS_Store"}


def remove(folder: Path, home: Home, *, discards: bool = False) -> None:
    """Remove the worktree that `folder` records. The record stays, so that it can come back.

    Unless this `discards` them, unmerged files raise an `UnmergedWorkError`.
    """
    with locked(folder):
        record = load(folder)
        if not (os.path.isdir(record.top) and os.path.exists(f"{record.checkout}/.git")):
            return
        if (git_folder(Path(record.top)) / "locked").exists():
            raise ValidationError(f"{record.top} is locked. Run `git worktree unlock` on it.")
        git = TreeGit(Path(record.checkout))
        if record.state != "changing":
            if not discards:
                record = _require_merged(record)
            save(folder, replace(record, state="changing"))
        _delete_files(record.top)
        git.run("worktree", "remove", "--force", record.top)
        save(folder, replace(record, state="removed"))
        _delete_branch(record, git)
    shutil.rmtree(home.sessions(record.workspace) / SNAPSHOTS, ignore_errors=True)
    with contextlib.suppress(OSError):
        home.sessions(record.workspace).rmdir()
    _remove_if_unused(Path(record.top).parent)


def forget(folder: Path) -> None:
    """Let git prune what a removed worktree held."""
    record = load(folder)
    if os.path.exists(f"{record.checkout}/.git"):
        TreeGit(Path(record.checkout)).run("update-ref", "-d", record.base_ref)


def _require_merged(record: WorktreeRecord) -> WorktreeRecord:
    """Return the record with the state from which the worktree can be made again."""
    plan = plan_merge(record)
    git = open_git(record)
    work = [file.path for file in plan.files if not file.is_folder] + plan.left_out
    with explained(f"look through {record.top}"):
        work = work or list(_ignored_work(record, git))
    if work:
        raise UnmergedWorkError(
            f"The worktree {record.top} has work that is not merged: {list_names(work, MAX_NAMES)}."
        )
    git.run("update-ref", record.base_ref, plan.base)
    return replace(record, base=plan.base, head=git.resolve("HEAD^{commit}") or record.head)


def _ignored_work(record: WorktreeRecord, git: TreeGit) -> Iterator[str]:
    """Yield the ignored files and folders that have changed since the set-up. No merge has them."""
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    for name in git.names(*ignored):
        if _has_changed(f"{record.top}/{name.removesuffix('/')}", record.ready_at):
            yield name


def _has_changed(path: str, since: float) -> bool:
    if os.path.basename(path) in REMADE or os.path.exists(f"{path}/{CACHE_MARKER}"):
        return False
    if os.path.islink(path) or not os.path.isdir(path):
        return os.lstat(path).st_ctime > since
    return any(_has_changed(f"{path}/{name}", since) for name in os.listdir(path))


def _delete_files(top: str) -> None:
    """Do the bulk of git's work, which waits for the disk after each file, in several threads."""

    def delete(folder: str, names: list[str]) -> None:
        with contextlib.suppress(OSError):  # Git deletes the rest, or says why it cannot.
            for name in names:
                os.unlink(f"{folder}/{name}")
            os.rmdir(folder)

    with ThreadPoolExecutor(WRITERS) as deleters:
        for folder, _, names in os.walk(top, topdown=False):
            if folder != top:
                deleters.submit(delete, folder, names)


def _delete_branch(record: WorktreeRecord, git: TreeGit) -> None:
    """Delete the branch, unless it has commits that no other has, or is checked out elsewhere."""
    ref = f"refs/heads/{record.branch}"
    if not git.resolve(ref) or f"branch {ref}" in git.run("worktree", "list", "--porcelain"):
        return
    others = ("--not", "HEAD", f"--exclude={record.branch}", "--branches")
    if not git.run("rev-list", "-1", ref, *others):
        git.run("update-ref", "-d", ref)


def _remove_if_unused(parent: Path) -> None:
    ignore = parent / ".gitignore"
    with contextlib.suppress(OSError):
        if list(parent.iterdir()) == [ignore] and ignore.read_bytes() == b"*\n":
            ignore.unlink()
        parent.rmdir()
