"""What is stored about a session's worktree. It lies in a folder beside the session's log."""

import contextlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from yoker.config.project import WORKTREE
from yoker.errors import StorageError
from yoker.files import explained, make_private_folder, write_atomically
from yoker.formats import FORMAT_VERSION, decode, refuse_newer
from yoker.undo.versions import FileEdit

RECORD = "worktree.json"
BASE_REFS = "refs/yoker/bases/"
MAX_SEARCHED_RECORDS = 20


@dataclass
class PastMerge:
    """A merge that can be taken back."""

    base: str  # This was the base before it.
    edits: list[FileEdit]
    last_step: int  # This was the latest place in the session's checkpoints.
    subject: str = ""  # This is offered for the commit of these files.


@dataclass
class WorktreeRecord:
    """The names of the fields are the stored format."""

    checkout: str  # This is the top of the user's own work tree.
    top: str
    prefix: str  # This is the project's place in either of them.
    branch: str
    head: str  # The worktree was made, or was removed, at this commit.
    base: str  # The checkout has had the work up to this tree. A merge brings the rest.
    ready_at: float = 0  # An ignored file that has changed since is the session's own.
    # While it is being made or removed, the folder holds nobody's work.
    state: Literal["present", "changing", "removed"] = "changing"
    merges: list[PastMerge] = field(default_factory=list)
    pending: list[FileEdit] = field(default_factory=list)  # These are being written.

    @property
    def workspace(self) -> Path:
        return Path(self.top, self.prefix)

    @property
    def base_ref(self) -> str:
        """The ref that keeps `git gc` from pruning the base."""
        return BASE_REFS + Path(self.top).name


def load(folder: Path) -> WorktreeRecord:
    path = folder / RECORD
    with explained(f"read {path}"):
        data = path.read_bytes()
    refuse_newer(data[:100], path)
    record = decode(data, WorktreeRecord)
    if record is None:
        raise StorageError(
            f"{path} is damaged. `git worktree list` shows where the session's files are. "
            f"Delete {folder} to go on in your own checkout."
        )
    return record


def merged_subject(storage: Path, contents: Mapping[str, str]) -> str:
    """Return the subject of the latest merge that left any of these absolute paths as it is now."""
    with contextlib.suppress(OSError):
        paths = sorted(storage.glob(f"*{WORKTREE}/{RECORD}"), key=os.path.getmtime, reverse=True)
        for path in paths[:MAX_SEARCHED_RECORDS]:
            with contextlib.suppress(StorageError):
                record = load(path.parent)
                for merge in reversed(record.merges):
                    left = ((f"{record.checkout}/{edit.path}", edit.after) for edit in merge.edits)
                    if merge.subject and any(each in contents.items() for each in left):
                        return merge.subject
    return ""


def save(folder: Path, record: WorktreeRecord) -> None:
    data = json.dumps({"version": FORMAT_VERSION, **asdict(record)}).encode()
    with explained(f"save to {folder}"):
        make_private_folder(folder)
        write_atomically(folder / RECORD, data, 0o600)
