"""Plans a merge: what the checkout's files would hold with the worktree's new work in them.

It compares files and not commits, so neither side has to commit, and no index is touched.
"""

import hashlib
import os
import tempfile
from dataclasses import field, replace
from pathlib import Path

from yoker.errors import ValidationError
from yoker.files import explained
from yoker.record import Record
from yoker.sessions.worktrees.git import FOLDER_MODE, NO_MODE, SUBMODULE_MODE, TreeChange, TreeGit
from yoker.sessions.worktrees.record import WorktreeRecord
from yoker.undo.checkpoints import Checkpoints
from yoker.undo.contents import Contents
from yoker.undo.file_plans import CHANGED_SINCE, Disk, FilePlan, FilePlanner
from yoker.undo.versions import FOLDER, UNSAVED, FileEdit, Version, read_version

WORKTREE_LABEL = "worktree"
CHECKOUT_LABEL = "user's checkout"
LAST_MARKER = f"\n>>>>>>> {CHECKOUT_LABEL}".encode()
CRLF = b"\r\n"
TOO_BIG = "It is over 50 MB. Commit it, and merge the branch with git."
UNRESOLVED = "It still has conflict markers."


class MergePlan(Record):
    """What a merge, or the undoing of one, would do to the checkout."""

    files: list[FilePlan]
    base: str  # This is the worktree's base afterwards.
    checkpoints: Checkpoints = field(repr=False)  # These have the contents that `files` name.
    # For each changed path, `before` is the worktree's version and `after` is the base's.
    sides: dict[str, FileEdit] = field(default_factory=dict, repr=False)
    left_out: list[str] = field(default_factory=list)  # These are inner repositories.

    @property
    def clashes(self) -> list[FilePlan]:
        return [file for file in self.files if file.clash]

    @property
    def digest(self) -> str:
        """A hash that stays the same only while the plan would do just what was shown."""
        return hashlib.sha256(repr(self).encode()).hexdigest()

    def require(self, digest: str) -> None:
        if digest != self.digest:
            raise ValidationError("A file has changed since the preview. Nothing was done.")


def plan_merge(record: WorktreeRecord) -> MergePlan:
    """Plan to bring the worktree's new work into the checkout."""
    checkpoints = Checkpoints()
    contents = checkpoints.contents
    with explained(f"compare {record.top} with {record.checkout}"):
        git = open_git(record)
        left_out = git.inner_repositories()
        tree = git.snapshot(left_out)
        changes = git.changes(record.base, tree)
        left_out += (change.path for change in changes if SUBMODULE_MODE in change[1:])
        changes = [change for change in changes if SUBMODULE_MODE not in change[1:]]
        old = _versions(git, record.base, {c.path: c.old_mode for c in _in_old(changes)}, contents)
        new = _versions(git, tree, {c.path: c.new_mode for c in _in_new(changes)}, contents)
    # To bring a change in is to take its opposite out, which undo does around others' edits.
    sides = {
        path: FileEdit.between(path, new.get(path, Version()), old.get(path, Version()))
        for path in sorted({*old, *new})
    }
    disk = Disk(Path(record.checkout))
    sides = {path: _with_line_ends_of(disk, edit, contents) for path, edit in sides.items()}
    refused = [plan for edit in sides.values() if (plan := _refusal(edit, contents))]
    names = {plan.path for plan in refused}
    edits = [edit for edit in sides.values() if edit.path not in names and edit.old != edit.new]
    files = [*refused, *_plan(edits, disk, contents)]
    return MergePlan(files, tree, checkpoints, sides, sorted(set(left_out)))


def plan_unmerge(record: WorktreeRecord, folder: Path) -> MergePlan:
    """Plan to take the last merge out of the checkout. `folder` has the record."""
    if not record.merges:
        raise ValidationError("This session has no merge to take back.")
    last = record.merges[-1]
    checkpoints = Checkpoints(folder)
    planner = FilePlanner(checkpoints.contents, Path(record.checkout))
    files = planner.fit_together(planner.reverse({edit.path: [edit] for edit in last.edits}))
    return MergePlan(files, last.base, checkpoints)


def open_git(record: WorktreeRecord) -> TreeGit:
    """Return git in the worktree. Without its `.git`, git would find some other repository."""
    if not os.path.isfile(f"{record.top}/.git"):
        raise ValidationError(
            f"{record.top} is no longer a git worktree. Try `git worktree repair` on it."
        )
    return TreeGit(Path(record.top))


def _in_old(changes: list[TreeChange]) -> list[TreeChange]:
    return [change for change in changes if change.old_mode != NO_MODE]


def _in_new(changes: list[TreeChange]) -> list[TreeChange]:
    return [change for change in changes if change.new_mode != NO_MODE]


def _versions(
    git: TreeGit, tree: str, modes: dict[str, str], contents: Contents
) -> dict[str, Version]:
    """Return what `tree` has at these paths, and keep the files in `contents`."""
    versions = {path: Version(FOLDER) for path, mode in modes.items() if mode == FOLDER_MODE}
    if files := sorted(modes.keys() - versions.keys()):
        with tempfile.TemporaryDirectory(prefix="yoker-merge-") as folder:
            git.export(tree, files, Path(folder))
            for path in files:
                versions[path], data = read_version(f"{folder}/{path}")
                contents.keep(data)
                if versions[path].is_unsaved:  # Its name would differ with each export.
                    versions[path] = Version(UNSAVED)
    return versions


def _with_line_ends_of(disk: Disk, edit: FileEdit, contents: Contents) -> FileEdit:
    """Give both sides the line ends of the user's file, which need not be those that git writes."""
    if not (edit.old.is_file and edit.new.is_file):
        return edit
    try:
        users = disk.read(edit.path)[1] or b""
    except OSError:  # The plan reports it.
        return edit
    texts = [contents.read(edit.before), contents.read(edit.after)]
    has_crlf = CRLF in users
    if b"\n" not in users or any(b"\0" in text or (CRLF in text) == has_crlf for text in texts):
        return edit
    old_end = b"\n" if has_crlf else CRLF
    new_end = CRLF if has_crlf else b"\n"
    before, after = (contents.keep(text.replace(old_end, new_end)) for text in texts)
    return edit._replace(before=before, after=after)


def _refusal(edit: FileEdit, contents: Contents) -> FilePlan | None:
    """Return a clash if this file cannot be merged, whatever the checkout holds."""
    if edit.old.is_unsaved or edit.new.is_unsaved:
        return FilePlan(edit.path, Version(), Version(), clash=TOO_BIG)
    if _has_markers(edit.old, contents) and not _has_markers(edit.new, contents):
        return FilePlan(edit.path, edit.new, edit.old, clash=UNRESOLVED)
    return None


def _has_markers(version: Version, contents: Contents) -> bool:
    return version.is_file and LAST_MARKER in contents.read(version.content)


def _plan(edits: list[FileEdit], disk: Disk, contents: Contents) -> list[FilePlan]:
    planner = FilePlanner(contents, disk.root)
    plans = planner.fit_together(planner.reverse({edit.path: [edit] for edit in edits}))
    return [replace(plan, clash=_reworded(plan, disk)) if plan.clash else plan for plan in plans]


def _reworded(plan: FilePlan, disk: Disk) -> str:
    if plan.clash != CHANGED_SINCE:
        return plan.clash.replace("have been edited since", "have changed in your checkout")
    if not disk.read(plan.path)[0].content:
        return "Your checkout has deleted it."
    return "Your checkout has another version."
