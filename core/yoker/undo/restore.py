"""Makes the disk hold what a plan says."""

import os
import shutil
import stat
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from yoker.files import write_atomically
from yoker.undo.access import opened
from yoker.undo.contents import Contents
from yoker.undo.file_plans import FilePlan, moves
from yoker.undo.versions import FIFO, FOLDER, LINK, NO_MODE, UNSAVED, Version

SET_ASIDE = ".kept"
# Waiting for the disk after each of thousands would take minutes. The checkpoints have them all.
MAX_SYNCED_FILES = 100
WRITERS = 8  # On ext4, replacing or deleting a file waits for the disk even without a sync.
FILES_PER_TASK = 25


def restore(plans: Sequence[FilePlan], root: Path, contents: Contents) -> None:
    """Write the contents, and then the modes, which may close a folder."""
    by_path = {os.path.join(root, plan.path): plan for plan in sorted(plans, key=lambda p: p.path)}
    folders = {path for path, plan in by_path.items() if plan.now.content == FOLDER}
    folders |= {os.path.dirname(path) for path in by_path.keys() - {str(root)}}
    with opened(sorted(folders)) as last_modes:
        _write(list(by_path.values()), root, contents)
        for path, plan in by_path.items():
            content, mode = plan.then
            if content != FOLDER:
                last_modes.pop(path, None)
            if mode == NO_MODE or content.startswith((LINK, UNSAVED)):
                continue
            if path in last_modes or (content == FOLDER and ~mode & stat.S_IRWXU):
                last_modes[path] = mode
            else:
                os.chmod(path, mode)


def _write(plans: list[FilePlan], root: Path, contents: Contents) -> None:
    """Clear the way from the inside out, and then write from the outside in."""
    moved = moves(plans)
    for source, target in moved.items():
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        (root / source).rename(root / target)
    plans = [
        plan
        for plan in plans
        if plan.path not in moved
        and not plan.then.is_unsaved
        and plan.now.content != plan.then.content
    ]
    gone = [plan for plan in plans if plan.now.is_file and not plan.then.is_file]
    _in_threads(lambda plan: os.unlink(os.path.join(root, plan.path)), gone)
    for plan in reversed(plans):
        if plan.now.content and not plan.now.is_file:
            _clear(root / plan.path, plan.now)
    is_few = len(plans) <= MAX_SYNCED_FILES

    def write(plan: FilePlan) -> None:
        content, mode = plan.then
        new_mode = 0o666 if mode == NO_MODE else mode & 0o777
        path = os.path.join(root, plan.path)
        write_atomically(path, contents.read(content), new_mode, is_synced=is_few)

    written = [plan for plan in plans if plan.then.content]
    for folder in sorted({os.path.dirname(plan.path) for plan in written}):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for plan in written:
        if not plan.then.is_file:
            _create(root / plan.path, plan.then)
    _in_threads(write, [plan for plan in written if plan.then.is_file])


def _in_threads(work: Callable[[FilePlan], None], plans: list[FilePlan]) -> None:
    """Share out the files, in runs, since a task for each would cost as much as its work."""

    def work_on(start: int) -> None:
        for plan in plans[start : start + FILES_PER_TASK]:
            work(plan)

    with ThreadPoolExecutor(WRITERS) as writers:
        list(writers.map(work_on, range(0, len(plans), FILES_PER_TASK)))


def _clear(path: Path, version: Version) -> None:
    if version.is_unsaved:  # No checkpoint has these bytes, so they are not deleted.
        aside = path
        while os.path.lexists(aside):
            aside = aside.with_name(aside.name + SET_ASIDE)
        path.rename(aside)
    elif version.content == FOLDER:
        shutil.rmtree(path / "__pycache__", ignore_errors=True)
        path.rmdir()
    else:
        path.unlink()


def _create(path: Path, version: Version) -> None:
    if version.content == FOLDER:
        path.mkdir(exist_ok=True)
    elif version.content == FIFO:
        os.mkfifo(path)
    else:
        os.symlink(version.content.removeprefix(LINK), path)
