"""Gives sessions their worktrees as they open, and cleans up as they close.

Most sessions have none, so the code for them loads only when it is needed.
"""

import contextlib
import logging
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from yoker.config.project import Project
from yoker.context import ContextManager
from yoker.context.log import SessionLog
from yoker.errors import SessionLockedError, UnmergedWorkError, YokerError
from yoker.files import from_home
from yoker.hub.options import SessionOptions
from yoker.messages import note
from yoker.sessions.store import LOG, MERGING

logger = logging.getLogger("yoker")


@dataclass
class Placement:
    """Where a session works, and what it has to hear and do there first."""

    project: Project
    workspace: Path
    notices: list[str] = field(default_factory=list)
    setup: str = ""  # This command is still to be run.


def place(options: SessionOptions, project: Project, id: str, *, is_new: bool) -> Placement:
    """Find a session's workspace. `is_new` says that its worktree has just been made. It blocks."""
    placement = Placement(project, project.root)
    if any((project.storage / MERGING).glob("*")):
        from yoker.sessions.worktrees.writing import recover

        try:
            placement.notices += recover(project.storage)
        except YokerError as error:
            placement.notices.append(str(error))
    folder = project.worktree_record(id)
    if not (folder.is_dir() and project.root.is_dir()):
        return placement
    from yoker.sessions.worktrees import making, record

    config = options.config(project.root).worktrees
    is_new = making.bring_back(folder, config) or is_new
    worktree = record.load(folder)
    placement.workspace = worktree.workspace
    top = from_home(Path(worktree.top))
    placement.notices.append(f"Working in {top}. /merge brings the work to your checkout.")
    if is_new and config.setup.strip():
        # The command is not confined, so it must not run files that an agent has written.
        if making.is_as_committed(worktree):
            placement.setup = config.setup
        else:
            placement.notices.append(f"To set it up with the session's changes: !{config.setup}")
    return placement


def create(options: SessionOptions, project: Project, id: str, topic: str) -> None:
    from yoker.sessions.worktrees import making

    config = options.config(project.root).worktrees
    making.create(project.worktree_record(id), project.root, config, topic)


def copy(options: SessionOptions, project: Project, original: str, fork: ContextManager) -> bool:
    """Give a fork a worktree of its own if the original has one. Return whether it did."""
    theirs = project.worktree_record(original)
    if not theirs.is_dir():
        return False
    from yoker.sessions.worktrees import making

    config = options.config(project.root).worktrees
    making.copy(theirs, project.worktree_record(fork.session_id), project.root, config)
    fork.add(note("You now work in a copy of the worktree, at the workspace's new path."))
    return True


def clean_up(project: Project, context: ContextManager) -> None:
    """Remove a closed session's worktree, unless it has unmerged work. It blocks."""
    from yoker.sessions.worktrees import removal

    can_resume = context.is_saved and bool(context.workspace)
    folder = project.worktree_record(context.session_id)
    log = SessionLog(folder.with_suffix(LOG))
    try:
        with contextlib.suppress(UnmergedWorkError, SessionLockedError):
            if can_resume:
                log.own()  # Another Yoker may have opened it by now.
            removal.remove(folder, project.home)
            if not (can_resume and any(message.is_prompt for message in context.messages)):
                removal.forget(folder)  # No browser lists it, so nobody would delete it.
            if not can_resume:
                shutil.rmtree(folder, ignore_errors=True)
    except YokerError as error:
        logger.warning("A worktree was kept. %s", error)
    finally:
        log.release()
