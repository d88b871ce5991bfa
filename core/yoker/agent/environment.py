"""Tells the model where it works: the folder, the system, the date, git and the sandbox."""

import os
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path

from yoker.agent.session import Session
from yoker.cards import one_line
from yoker.context.history import in_window
from yoker.files import current_branch, repository_root
from yoker.messages import Message, note
from yoker.permissions.workspace import Workspace
from yoker.process.git import GitRunError, GitRunner
from yoker.process.git_settings import LIST_SETTINGS, GitSettings, safe_variables
from yoker.process.sandbox.probe import missing_program
from yoker.process.sandbox.programs import PROJECT_ENVIRONMENTS
from yoker.settings import Mode
from yoker.text import decode

GIT_SECONDS = 0.3  # In a huge repository, the first reply is worth more than the list.
MAX_NAMED_FILES = 10
STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--", ".")

CONFINED = (
    "bash runs in a sandbox: it writes only in the workspace and /tmp, cannot change .git "
    "(so use mv and rm, not git mv or git rm), and sees no secrets or home folder."
)
READ_ONLY = "bash runs in a sandbox: the workspace is read-only for it, and only /tmp is not."
IN_WORKTREE = "It is your own git worktree. The user merges it, so you need not commit."
ATTENDED = "If a call needs approval, such as a download, the user is asked: just make it."
UNATTENDED = "Nobody can answer questions or approve calls, so decide for yourself."


def describe_start(workspace: Workspace, withheld: Collection[str]) -> str:
    """Return the facts that would change as the session goes on. This blocks while git runs."""
    today = f"Date: {date.today()}. {_describe_git(workspace, withheld)}"
    return "\n".join([today, *_unused_environments(workspace.root)])


def _unused_environments(root: Path) -> list[str]:
    """Without this, a model tests with the system's Python, and so against other packages."""
    return [
        f"Python's environment is not on PATH: use {name}/bin/python"
        for name in PROJECT_ENVIRONMENTS
        if os.path.isfile(root / name / "pyvenv.cfg")
        and str(root / name / "bin") not in os.get_exec_path()
    ]


def _describe_git(workspace: Workspace, withheld: Collection[str]) -> str:
    branch = current_branch(workspace.root)
    if not branch:
        return "This is not a git repository."
    try:
        changes = _describe_changes(workspace, withheld)
    except GitRunError:
        changes = ""
    return f"Git at the start: on {one_line(branch)}{changes}."


def describe(session: Session, *, is_attended: bool) -> str:
    """Return the last part of the system prompt."""
    system = os.uname().sysname.replace("Darwin", "macOS")
    folder = one_line(str(session.workspace.root))
    # Each path ends its line, since small models take what follows it for a part of it.
    lines = [
        f"System: {system}. Paths are relative to the workspace.",
        f"Workspace: {folder}",
        IN_WORKTREE if session.is_in_worktree else "",
        *(f"You may also work in: {one_line(added)}" for added in session.settings.folders),
        session.context.start,
        _describe_sandbox(session, is_attended),
        ATTENDED if is_attended else UNATTENDED,
    ]
    return "\n".join(filter(None, lines))


def date_notes(start: str, history: Sequence[Message]) -> list[Message]:
    """Return a note for the model if the last date that it was told has passed."""
    today = f"Date: {date.today()}."
    if not start or start.startswith(today):
        return []
    is_told = any(message.note and message.content == today for message in in_window(history))
    return [] if is_told else [note(today)]


def _describe_sandbox(session: Session, is_attended: bool) -> str:
    """A user who is there may change the mode at any time, so for them it does not count."""
    if missing_program() or not session.config.tools.bash.enabled:
        return ""
    if is_attended or session.mode is Mode.AUTO:
        return CONFINED
    return "" if session.mode is Mode.YOLO else READ_ONLY


def _describe_changes(workspace: Workspace, withheld: Collection[str]) -> str:
    root = workspace.root
    listed = decode(GitRunner(root, withheld=withheld).run(*LIST_SETTINGS, seconds=GIT_SECONDS))
    filters = GitSettings.parse(listed.split("\0")[:-1], root).own_filters()
    status = GitRunner(root, safe_variables(filters), withheld).run(*STATUS, seconds=GIT_SECONDS)
    names = [entry[3:] for entry in decode(status).split("\0")[:-1]]
    if not names:
        return ", clean"
    # Git names each file from the top of the repository.
    top = repository_root(root)
    first = (workspace.relative(top / name) for name in names[:MAX_NAMED_FILES])
    shown = [name for name in first if not workspace.is_hidden(name)]
    if len(names) > len(shown):
        shown.append(f"{len(names) - len(shown):,} more")
    return f"; uncommitted: {one_line(', '.join(shown))}"
