"""Plans and carries out undo and redo. They take back what the session wrote, and no more."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import field, replace
from pathlib import Path
from typing import Literal

from yoker.errors import ValidationError
from yoker.files import explained, locked
from yoker.record import Record
from yoker.text import list_names
from yoker.tools.changes import Change
from yoker.undo.access import opened
from yoker.undo.checkpoints import BeforeWrite, Checkpoints, Step
from yoker.undo.contents import Keep
from yoker.undo.file_plans import Disk, FilePlan, FilePlanner, parents
from yoker.undo.recovery import RECOVERY_HINTS
from yoker.undo.restore import restore
from yoker.undo.versions import LINK, FileEdit, Version, content_name

MAX_LOCKED_FOLDERS = 100  # Each takes a file descriptor.

# It says whether a step's edit to a path is wanted.
EditFilter = Callable[[Step, str], bool]


class UndoPlan(Record):
    """What an undo or a redo would do. The user sees it before it is carried out."""

    kind: Literal["undo", "redo"]
    files: list[FilePlan]
    reverses: list[int] = field(default_factory=list)  # It takes back the steps at these places.
    unticked: list[FilePlan] = field(default_factory=list)  # These are offered, and left alone.
    cannot_undo: list[str] = field(default_factory=list)  # These are the labels of commands.
    turn: int = 0  # This is the id of the message that began the turn, if the plan is for one.

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.unticked)

    @property
    def digest(self) -> str:
        """A hash that stays the same only while the plan would do just what was shown."""
        return hashlib.sha256(repr(self).encode()).hexdigest()


class Undo:
    """Makes plans from a session's checkpoints. Only `apply` changes any file."""

    def __init__(
        self, checkpoints: Checkpoints, root: Path, before_write: BeforeWrite = lambda _: None
    ) -> None:
        self._checkpoints = checkpoints
        self._contents = checkpoints.contents
        self._root = root
        self._before_write = before_write

    def last_turn(self, ticked: Collection[str] = ()) -> UndoPlan:
        """Plan to undo the latest turn whose edits are still in the files.

        A change that may not be the session's own is taken back only if its path is `ticked`.
        """
        steps = self._checkpoints.steps_in_effect("undo")
        plan = self._undo_unfinished_redo(steps)
        if not plan.is_empty:
            return plan
        turns = {step.turn for step in steps.values() if step.kind == "edit"}
        for turn in sorted(turns, reverse=True):
            # Commands of later turns are listed too: they may have built on these edits.
            from_turn_on = {place: step for place, step in steps.items() if step.turn >= turn}
            plan = self._plan("undo", from_turn_on, ticked)
            if not plan.is_empty:
                return replace(plan, turn=turn)
        return self._plan("undo", _of_kind(steps, "command"))

    def since(self, message_id: int, ticked: Collection[str] = ()) -> UndoPlan:
        """Plan to undo all that was done from that message on."""
        steps = _of_kind(self._checkpoints.steps_in_effect("undo"), "edit", "command")
        later = {place: step for place, step in steps.items() if step.at >= message_id}
        return self._plan("undo", later, ticked)

    def reversed_since(self, message_id: int) -> list[str]:
        """Return the files in which a step from before that message was taken back after it."""
        steps = self._checkpoints.steps
        paths: set[str] = set()
        for step in self._checkpoints.steps_in_effect().values():
            if step.kind in ("undo", "redo") and step.at >= message_id:
                named = [steps[place] for place in step.reverses if place in steps]
                targets = named or steps.values()  # An undo of a few hunks names no step.
                earlier = [target for target in targets if target.at < message_id]
                earlier_paths = {edit.path for target in earlier for edit in target.files}
                paths |= earlier_paths & {edit.path for edit in step.files}
        return sorted(paths)

    def redo(self) -> UndoPlan:
        """Plan to take back the latest undo that still shows in the files."""
        undos = _of_kind(self._checkpoints.steps_in_effect("redo"), "undo")
        for last_place, last in reversed(undos.items()):
            # An undo that was cut short and the one that finished it count as one.
            targets = set(last.reverses)
            parts = {
                place: step
                for place, step in undos.items()
                if place == last_place or targets.intersection(step.reverses)
            }
            plan = self._plan("redo", parts)
            if not plan.is_empty:
                return plan
        return UndoPlan("redo", [])

    def net_changes(self, counts: EditFilter = lambda step, path: True) -> list[FilePlan]:
        """Return, for each changed file, what it would hold without the edits that count."""
        edits = _by_path(list(self._checkpoints.steps.values()), counts)
        plans = self._planner().reverse(edits)
        above = {folder for plan in plans for folder in parents(plan.path)}
        return [
            replace(plan, is_certain=_is_certain(edits[plan.path]))
            for plan in plans
            if not (plan.is_folder and plan.path in above)
        ]

    def revert(
        self, path: str, hunks: Collection[int] | None = None, ticked: Collection[str] = ()
    ) -> UndoPlan:
        """Plan to undo one file of `net_changes`, whole or only those `hunks` of it."""
        path = path.removesuffix("/")
        edits = _by_path(self._checkpoints.steps.values()).get(path, [])
        planner = self._planner()
        files = planner.fit_together(planner.reverse({path: edits}))
        files = [replace(file, is_certain=_is_certain(edits)) for file in files]
        steps = _of_kind(self._checkpoints.steps_in_effect("undo"), "edit")
        places = [
            place for place, step in steps.items() if [edit.path for edit in step.files] == [path]
        ]
        if files and (part := self._narrowed(files[0], hunks)) is not files[0]:
            files = [part] if part.then != part.now else []
            places = []
        if _is_certain(edits) or path in _paths(ticked):
            return UndoPlan("undo", files, places)
        return UndoPlan("undo", [], unticked=files)

    def revert_plan(self, file: FilePlan, hunks: Collection[int] | None) -> UndoPlan:
        """Plan to carry out one file's plan, whole or only those `hunks` of it."""
        part = self._narrowed(file, hunks)
        files = self._planner().fit_together([part] if part.then != part.now else [])
        return UndoPlan("undo", files)

    def _narrowed(self, file: FilePlan, hunks: Collection[int] | None) -> FilePlan:
        """Return the plan that takes back only these `hunks`, or `file` if they are all of it."""
        if hunks is None or file.clash or not file.now.is_file:
            return file
        now, then = self.sides(file)
        net = Change(Path(file.path), then, now or b"")
        if set(hunks) >= set(range(len(net.hunks))):
            return file
        part = net.revised(hunks, {}).after
        return replace(file, then=file.now._replace(content=content_name(part)), merged=part)

    def sides(self, file: FilePlan) -> tuple[bytes | None, bytes | None]:
        """Return the bytes of the plan's `now` and `then`. A link's are its target."""
        now = None
        if file.now.is_file and not file.clash:
            with explained(f"read {self._root / file.path}"):
                now = Disk(self._root).read(file.path)[1]
        return self._bytes_of(file.now, now), self._bytes_of(file.then, file.merged)

    def apply(self, plan: UndoPlan, at: int) -> None:
        """Check every file of the plan, then write them. `at` is the id of the latest message."""
        if plan.is_empty:
            raise ValidationError(f"There is nothing to {plan.kind}. See /review for the changes.")
        if clashes := [file.path for file in plan.files if file.clash]:
            raise ValidationError(f"Nothing was changed: {list_names(clashes)} would lose edits.")
        edits = [FileEdit.between(file.path, file.now, file.then) for file in plan.files]
        step = Step(plan.kind, 0, at, edits, plan.reverses, unfinished=True)
        disk = Disk(self._root)
        folders = filter(disk.is_real_folder, {os.path.dirname(file.path) for file in plan.files})
        with (
            explained(f"finish the {plan.kind} in {self._root}", RECOVERY_HINTS[plan.kind]),
            contextlib.ExitStack() as locks,
        ):
            for folder in sorted(self._root / name for name in folders)[:MAX_LOCKED_FOLDERS]:
                with opened([] if os.access(folder, os.R_OK) else [str(folder)]):
                    locks.enter_context(locked(folder))
            with self._contents.packing() as keep:
                for file in plan.files:
                    self._check_and_keep(file, disk, keep)
            self._before_write(edits)
            self._checkpoints.add(step)
            restore(plan.files, self._root, self._contents)
        self._checkpoints.finish(step)

    def _check_and_keep(self, file: FilePlan, disk: Disk, keep: Keep) -> None:
        """Make sure that the file is as the plan found it, and that checkpoints have both sides."""
        if file.now.is_unsaved:
            now = disk.version(file.path, is_unsaved=True)
        else:
            now, data = disk.read(file.path)
            if data is not None:
                keep(data, now.content)
        if now != file.now:
            raise ValidationError("A file has just changed, so nothing was done. Try again.")
        if file.merged is not None:
            keep(file.merged)
        elif file.then.is_file and file.then.content != now.content:
            self._contents.read(file.then.content)  # It raises if the checkpoint is damaged.

    def _bytes_of(self, version: Version, known: bytes | None) -> bytes | None:
        if version.content.startswith(LINK):
            return os.fsencode(f"link to {version.content.removeprefix(LINK)}\n")
        if not version.is_file:
            return None
        return self._contents.read(version.content) if known is None else known

    def _undo_unfinished_redo(self, steps: dict[int, Step]) -> UndoPlan:
        """Plan to undo the last step if it is an unfinished redo. Otherwise the plan is empty.

        The edits that it was bringing back need not be those of the last turn.
        """
        last = next(reversed(steps.values()), None)
        if last is None or last.kind != "redo" or not last.unfinished:
            return UndoPlan("undo", [])
        reverses = [last.place]
        for place in last.reverses:
            if undo := self._checkpoints.steps.get(place):
                reverses += undo.reverses
        return replace(self._plan("undo", {last.place: last}), reverses=reverses)

    def _plan(
        self, kind: Literal["undo", "redo"], steps: dict[int, Step], ticked: Collection[str] = ()
    ) -> UndoPlan:
        reversible = _of_kind(steps, "edit", "undo", "redo")
        edits = _by_path(reversible.values())
        ticked = _paths(ticked)
        # A folder goes with the files in it.
        ticked |= {folder for path in ticked for folder in parents(path)}
        uncertain = {path: edits[path] for path in edits if not _is_certain(edits[path])}
        for path in uncertain.keys() - ticked:
            edits[path] = [edit for edit in edits[path] if edit.is_certain]
        planner = self._planner()
        # If a file's certain edits do not come out alone, it is only offered, as a whole.
        files = [
            replace(file, is_certain=False)
            if file.path in uncertain and file.path in ticked
            else file
            for file in planner.reverse(edits)
            if not (file.clash and file.path in uncertain and file.path not in ticked)
        ]
        offered = planner.reverse({path: uncertain[path] for path in uncertain.keys() - ticked})
        above = {folder for file in offered for folder in parents(file.path)}
        return UndoPlan(
            kind,
            files=planner.fit_together(files),
            reverses=list(reversible),
            unticked=[
                replace(file, is_certain=False)
                for file in offered
                if not (file.is_folder and file.path in above)
            ],
            cannot_undo=[step.label for step in steps.values() if step.kind == "command"],
        )

    def _planner(self) -> FilePlanner:
        return FilePlanner(self._contents, self._root)


def _of_kind(steps: dict[int, Step], *kinds: str) -> dict[int, Step]:
    return {place: step for place, step in steps.items() if step.kind in kinds}


def _by_path(
    steps: Iterable[Step], counts: EditFilter = lambda step, path: True
) -> dict[str, list[FileEdit]]:
    edits: dict[str, list[FileEdit]] = {}
    for step in steps:
        for edit in step.files:
            if counts(step, edit.path):
                edits.setdefault(edit.path, []).append(edit)
    return edits


def _is_certain(edits: Iterable[FileEdit]) -> bool:
    return all(edit.is_certain for edit in edits)


def _paths(shown: Iterable[str]) -> set[str]:
    """Return the journal's names for paths as a preview shows them."""
    return {path.removesuffix("/") for path in shown}
