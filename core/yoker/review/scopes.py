"""Picks from a session's checkpoints the changes that a review covers."""

from collections.abc import Container, Mapping

from yoker.diffing import count_lines
from yoker.review.state import ChangeCount
from yoker.secrets.masking import Masker
from yoker.undo.checkpoints import Checkpoints, Step
from yoker.undo.diffs import DiffCache, describe
from yoker.undo.file_plans import FilePlan
from yoker.undo.plans import Undo


def edits_of_turn(checkpoints: Checkpoints, turn: int) -> list[Step]:
    """Return the steps in which a turn changed files."""
    steps = list(checkpoints.steps.values())
    return [step for step in steps if step.kind == "edit" and step.turn == turn]


def turns_in_effect(checkpoints: Checkpoints, paths: Container[str]) -> set[int]:
    """Return the turns that changed any of these files, and have not been undone."""
    edits = (step for step in checkpoints.steps_in_effect().values() if step.kind == "edit")
    return {step.turn for step in edits if any(edit.path in paths for edit in step.files)}


def undone_turns(checkpoints: Checkpoints) -> set[int]:
    """Return the turns whose edits have all been undone."""
    edited = {step.turn for step in list(checkpoints.steps.values()) if step.kind == "edit"}
    in_effect = checkpoints.steps_in_effect().values()
    return edited - {step.turn for step in in_effect if step.kind == "edit"}


def changes_of_last_turn(checkpoints: Checkpoints, undo: Undo) -> list[FilePlan]:
    """Return the changes of the latest turn that made any, past those that were undone whole.

    A turn whose hunks were all reverted still counts, or the last revert would change the subject.
    """
    turns: dict[int, list[Step]] = {}
    for step in list(checkpoints.steps.values()):
        if step.kind == "edit":
            turns.setdefault(step.turn, []).append(step)
    in_effect = checkpoints.steps_in_effect()
    undone_by = {place: step for step in in_effect.values() for place in step.reverses}
    for _, steps in sorted(turns.items(), reverse=True):
        if any(step.place not in undone_by for step in steps):
            return changes_of(steps, undo)
        # An undo leaves the uncertain files that the user did not tick.
        undos = {undone_by[step.place].place for step in steps}
        undone = {edit.path for place in undos for edit in in_effect[place].files}
        if left := changes_of(steps, undo, but=undone):
            return left
    return []


def changes_of(steps: list[Step], undo: Undo, but: Container[str] = ()) -> list[FilePlan]:
    """Return what is left in the files of these steps' edits, after any undo."""
    paths = {edit.path for step in steps for edit in step.files if edit.path not in but}
    return undo.net_changes(lambda step, path: path in paths and step.place >= steps[0].place)


def changes_since(places: Mapping[str, int], undo: Undo) -> list[FilePlan]:
    """Return each file's changes from its place in the journal on, or all if it has none."""
    return undo.net_changes(lambda step, path: step.place >= places.get(path, 0))


def count_changes(steps: list[Step], undo: Undo, masker: Masker, cache: DiffCache) -> ChangeCount:
    """Count the files and the lines that a review of these steps would show."""
    files = changes_of(steps, undo)
    described = describe(files, undo, masker, is_backwards=True, cache=cache)
    diffs = "".join(each.diff for each in described)
    return ChangeCount(len(files), *count_lines(diffs))
