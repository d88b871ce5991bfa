"""Makes a session's worktree: a new one, a copy for a fork, or one that was cleaned up."""

import contextlib
import os
import re
import shutil
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from yoker.config.schema import WorktreesConfig
from yoker.errors import ValidationError, YokerError
from yoker.files import explained, locked, repository_root
from yoker.process.git import GitRunError
from yoker.sessions.worktrees.git import TreeGit
from yoker.sessions.worktrees.merging import open_git
from yoker.sessions.worktrees.record import BASE_REFS, WorktreeRecord, load, save

BRANCH_PREFIX = "yoker/"
MAX_NAME_WORDS = 4
MAX_TOPIC_CHARACTERS = 200
NAME_WORD = re.compile(r"\b[a-z0-9]{1,15}\b")  # A longer one may be a key.


def create(folder: Path, project: Path, config: WorktreesConfig, topic: str) -> None:
    """Make a worktree at the checkout's last commit, with its record in `folder`."""
    git = _checkout_of(project)
    head = git.resolve("HEAD^{commit}")
    if not head:
        raise ValidationError(
            f"{git.top} has no commit yet, and a worktree starts from one. Commit first."
        )
    tree = git.resolve(f"{head}^{{tree}}")
    _add(folder, _new_record(git, project, config, topic, head, tree), git, tree, config)


def copy(original: Path, folder: Path, project: Path, config: WorktreesConfig) -> None:
    """Make a worktree with the same commit, files and unmerged work as that of `original`."""
    theirs = load(original)
    git = _checkout_of(project)
    if os.path.isdir(theirs.top) and theirs.state != "changing":
        their_git = open_git(theirs)
        with explained(f"copy {theirs.top}"):
            files = their_git.snapshot(their_git.inner_repositories())
        head = their_git.resolve("HEAD^{commit}") or theirs.head
        base = theirs.base
    else:
        head, base, files = _last_state(theirs, git)
    topic = Path(theirs.top).name.rpartition("-")[0]
    _add(folder, _new_record(git, project, config, topic, head, base), git, files, config)


def bring_back(folder: Path, config: WorktreesConfig) -> bool:
    """Make the worktree again if it is gone, as it was. Return whether that was needed."""
    with locked(folder):
        record = load(folder)
        if os.path.isdir(record.top) and record.state != "changing":
            return False
        git = _checkout_of(Path(record.checkout))
        head, base, files = _last_state(record, git)
        if os.path.lexists(record.top):  # A kill has left a part of it, in which nobody has worked.
            with explained(f"remove {record.top}"):
                shutil.rmtree(record.top)
        _fill(folder, replace(record, head=head, base=base), git, files, config)
        return True


def mark_ready(folder: Path) -> None:
    """Note that the ignored files so far came with the set-up, and are nobody's work."""
    save(folder, replace(load(folder), ready_at=time.time()))


def is_as_committed(record: WorktreeRecord) -> bool:
    """Return whether the worktree holds only what the user's own branch has."""
    git = open_git(record)
    is_clean = git.snapshot(git.inner_repositories()) == git.resolve("HEAD^{tree}")
    unknown = ("rev-list", "-1", git.resolve("HEAD"), "--not", "HEAD")
    return is_clean and not TreeGit(Path(record.checkout)).run(*unknown)


def _checkout_of(project: Path) -> TreeGit:
    top = repository_root(project)
    if not (top / ".git").exists():
        raise ValidationError(
            f"A worktree needs a git repository, and {project} is in none. "
            "Run `git init` and commit, or leave out --worktree."
        )
    git = TreeGit(top)
    git.run("rev-parse", "--git-dir")  # If git refuses the repository, this says why.
    return git


def _new_record(
    git: TreeGit, project: Path, config: WorktreesConfig, topic: str, head: str, base: str
) -> WorktreeRecord:
    checkout = git.top
    # Yoker's own folder and the home's dot folders are hidden from the tools, so it goes in none.
    parent = checkout.parent / f"{checkout.name}.worktrees"
    if config.folder:
        parent = (checkout / os.path.expanduser(config.folder)).resolve()
    name = _new_name(topic)
    # A worktree that was cleaned up keeps its name, as a resume brings it back.
    while os.path.lexists(parent / name) or git.run(
        "for-each-ref", f"refs/heads/{BRANCH_PREFIX}{name}", BASE_REFS + name
    ):
        name = _new_name(topic)
    prefix = str(project.relative_to(checkout))
    top = os.path.realpath(parent / name)
    return WorktreeRecord(str(checkout), top, prefix, BRANCH_PREFIX + name, head, base)


def _new_name(topic: str) -> str:
    """Return a name such as `fix-the-tests-3fa2`. Its end parts sessions that start at once."""
    plain = unicodedata.normalize("NFKD", topic[:MAX_TOPIC_CHARACTERS]).encode("ascii", "ignore")
    words = NAME_WORD.findall(plain.decode().lower().replace("'", ""))[:MAX_NAME_WORDS]
    return "-".join([*(words or ["work"]), os.urandom(2).hex()])


def _last_state(record: WorktreeRecord, git: TreeGit) -> tuple[str, str, str]:
    """Return the commit, the base and the files of a worktree that is gone."""
    branch = git.resolve(f"refs/heads/{record.branch}")
    head = branch or git.resolve(f"{record.head}^{{commit}}") or git.resolve("HEAD^{commit}")
    committed = git.resolve(f"{head}^{{tree}}")
    base = git.resolve(f"{record.base}^{{tree}}") or committed
    # If another hand has removed it, or has committed since, the branch has the latest work.
    is_as_left = record.state != "present" and head == record.head
    return head, base, base if is_as_left else committed


def _add(
    folder: Path, record: WorktreeRecord, git: TreeGit, files: str, config: WorktreesConfig
) -> None:
    try:
        _fill(folder, record, git, files, config)
    except YokerError:
        shutil.rmtree(folder, ignore_errors=True)
        for undoing in (
            ("worktree", "remove", "--force", record.top),
            ("update-ref", "-d", f"refs/heads/{record.branch}"),
            ("update-ref", "-d", record.base_ref),
        ):
            with contextlib.suppress(GitRunError):
                git.run(*undoing)
        raise


def _fill(
    folder: Path, record: WorktreeRecord, git: TreeGit, files: str, config: WorktreesConfig
) -> None:
    """Check the worktree out. It counts as changing until it is whole."""
    top = Path(record.top)
    save(folder, replace(record, state="changing"))
    with explained(f"make a worktree in {top.parent}", "try again; or set worktrees.folder"):
        if not top.parent.exists():
            top.parent.mkdir(parents=True, exist_ok=True)
            if repository_root(top.parent) != top.parent:  # That repository must not list them.
                (top.parent / ".gitignore").write_text("*\n")
        if not git.resolve(f"refs/heads/{record.branch}"):
            git.run("branch", "--no-track", record.branch, record.head)
        # Its own settings may name more filters, so the files come in a second step.
        git.run("worktree", "add", "-q", "--force", "--no-checkout", record.top, record.branch)
        TreeGit(top).check_out(files)
        git.run("update-ref", record.base_ref, record.base)
        _make_folder(record.workspace, top)
        _copy_ignored(record, git, config.copy_files)
    save(folder, replace(record, state="present", ready_at=time.time()))


def _copy_ignored(record: WorktreeRecord, git: TreeGit, patterns: Sequence[str]) -> None:
    paths = [os.path.join(record.prefix, path.strip()) for path in patterns if path.strip()]
    if not paths:
        return
    top = Path(record.top)
    for name in git.names(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *paths
    ):
        # A name that ends in a slash is another repository.
        if not (name.endswith("/") or os.path.lexists(top / name)):
            _make_folder((top / name).parent, top)
            shutil.copy2(git.top / name, top / name, follow_symlinks=False)


def _make_folder(folder: Path, top: Path) -> None:
    if not folder.resolve().is_relative_to(top):
        raise ValidationError(f"{folder} is a link that leads out of the worktree. Remove it.")
    folder.mkdir(parents=True, exist_ok=True)
