"""Carries out a merge in the checkout: all of it, or none.

The edits are recorded before the first is made, and struck out after the last. So those that are
still `pending` when nobody holds the record's lock were cut short, and are taken back.
"""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from yoker.errors import StorageError, ValidationError
from yoker.files import explained, locked, make_private_folder, remove_scratch_files
from yoker.sessions.store import MERGING
from yoker.sessions.worktrees.git import TreeGit
from yoker.sessions.worktrees.merging import MergePlan
from yoker.sessions.worktrees.record import PastMerge, WorktreeRecord, load, save
from yoker.text import list_names
from yoker.undo.contents import Contents
from yoker.undo.file_plans import Disk, FilePlanner
from yoker.undo.restore import restore
from yoker.undo.running import announce
from yoker.undo.versions import ABSENT, FileEdit, journal_name


def merge(folder: Path, plan: MergePlan, last_step: int, subject: str) -> None:
    """Carry out a plan of `plan_merge`. `folder` has the record."""
    record = load(folder)
    merges = [*record.merges, PastMerge(record.base, _edits(plan), last_step, subject)]
    _write(folder, plan, record, replace(record, base=plan.base, merges=merges))


def unmerge(folder: Path, plan: MergePlan) -> None:
    """Carry out a plan of `plan_unmerge`."""
    record = load(folder)
    if not TreeGit(Path(record.checkout)).resolve(f"{plan.base}^{{tree}}"):
        raise ValidationError("That merge is too old: git has pruned what came before it.")
    _write(folder, plan, record, replace(record, base=plan.base, merges=record.merges[:-1]))


def recover(storage: Path) -> list[str]:
    """Take back each merge of the project that a kill has cut short. Return notices."""
    notices = []
    for marker in (storage / MERGING).glob("*"):
        folder = storage / marker.name
        with explained(f"take back the merge that {folder} records"):
            if not folder.is_dir():
                marker.unlink(missing_ok=True)
                continue
            with locked(folder):
                record = load(folder)
                if record.pending:
                    _roll_back(folder, record)
                    notices.append(f"A merge of {record.branch} was cut short, and is taken back.")
                marker.unlink(missing_ok=True)
    return notices


def _edits(plan: MergePlan) -> list[FileEdit]:
    return [FileEdit.between(file.path, file.now, file.then) for file in plan.files]


def _write(folder: Path, plan: MergePlan, before: WorktreeRecord, after: WorktreeRecord) -> None:
    if clashes := [file.path for file in plan.clashes]:
        raise ValidationError(f"Nothing was changed: {list_names(clashes)} would lose edits.")
    checkout = Path(before.checkout)
    git = TreeGit(checkout)
    pending = replace(before, pending=_edits(plan))
    marker = folder.parent / MERGING / folder.name
    # The second lock makes two sessions that merge at once take turns.
    with explained(f"merge into {checkout}"), locked(folder), locked(checkout):
        contents = _check_and_keep(plan, checkout, folder)
        make_private_folder(marker.parent)
        marker.touch()
        save(folder, pending)
        _announce(folder.parent, pending)
        try:
            restore(plan.files, checkout, contents)
            git.run("update-ref", after.base_ref, after.base)
            save(folder, after)
        except (OSError, StorageError):
            _put_back(folder, pending)
            raise
        marker.unlink(missing_ok=True)


def _check_and_keep(plan: MergePlan, checkout: Path, folder: Path) -> Contents:
    """Make sure that each file is as the plan found it, and store both of its sides."""
    contents = Contents(folder)
    disk = Disk(checkout)
    with contents.packing() as keep:
        for file in plan.files:
            now, data = disk.read(file.path)
            if now != file.now or now.is_unsaved:
                raise ValidationError(f"{file.path} has just changed, so nothing was done.")
            if data is not None:
                keep(data, now.content)
            if file.merged is not None:
                keep(file.merged)
            elif file.then.is_file and file.then.content != now.content:
                keep(plan.checkpoints.contents.read(file.then.content))
    return contents


def _announce(storage: Path, record: WorktreeRecord) -> None:
    """Keep a command that runs in the checkout from being blamed for the merge."""
    root = Path(record.checkout, record.prefix)
    edits = [
        edit._replace(path=journal_name(root, f"{record.checkout}/{edit.path}"))
        for edit in record.pending
    ]
    announce(storage, edits)


def _roll_back(folder: Path, record: WorktreeRecord) -> None:
    disk = Disk(Path(record.checkout))
    for name in {os.path.dirname(edit.path) for edit in record.pending}:
        if disk.is_real_folder(name):
            with contextlib.suppress(OSError):
                remove_scratch_files(disk.root / name)
    _put_back(folder, record)


def _put_back(folder: Path, record: WorktreeRecord) -> None:
    """Take the pending edits out again. What the user has written over them since stays."""
    checkout = Path(record.checkout)
    contents = Contents(folder)
    # A path that changes its kind is cleared first, and may have been left so.
    edits = {
        edit.path: [edit if os.path.lexists(checkout / edit.path) else edit._replace(after=ABSENT)]
        for edit in record.pending
    }
    planner = FilePlanner(contents, checkout)
    plans = planner.fit_together(planner.reverse(edits))
    restore([plan for plan in plans if not plan.clash], checkout, contents)
    save(folder, replace(record, pending=[]))
    TreeGit(checkout).run("update-ref", record.base_ref, record.base)
