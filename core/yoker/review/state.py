"""What the user has said and seen in reviews. It is stored beside the session's checkpoints."""

import contextlib
import json
from dataclasses import asdict, field
from functools import cached_property
from typing import NamedTuple

from yoker.errors import StorageError
from yoker.files import explained, make_private_folder, write_atomically
from yoker.formats import decode, refuse_newer
from yoker.record import Record
from yoker.undo.checkpoints import Checkpoints
from yoker.undo.versions import HASH

FILE = "review.json"
VERSION = 1


class Comment(Record):
    """A remark on the lines `first` to `last` of a file, or on all of it if `first` is 0.

    A remark on removed lines alone has `last` just below `first`, the line that follows them.
    """

    path: str
    text: str
    first: int = 0
    last: int = 0
    quote: str = ""  # These are the lines as the diff showed them, each after its sign.
    version: str = ""  # This names the content of the file in which the lines are counted.
    id: int = 0
    is_sent: bool = False


class ChangeCount(NamedTuple):
    files: int
    added: int
    removed: int


class ReviewState(Record):
    """The names of these fields, and of a comment's, are the stored format."""

    comments: tuple[Comment, ...] = ()
    # This has the version of each file that the user marked. The mark lapses when the file changes.
    seen: dict[str, str] = field(default_factory=dict)
    # This has, for each file, the first place in the journal that the user has not looked at.
    looked: dict[str, int] = field(default_factory=dict)
    # This has what each turn had changed when it ended, by the id of its first message.
    counts: dict[int, ChangeCount] = field(default_factory=dict)


class ReviewStore:
    """Owns a session's review state, which lives in memory alone if its checkpoints do."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self.contents = checkpoints.contents
        self._path = checkpoints.folder / FILE if checkpoints.folder else None

    @cached_property
    def state(self) -> ReviewState:
        if self._path is None or not self._path.exists():
            return ReviewState()
        with explained(f"read {self._path}"):
            data = self._path.read_bytes()
        refuse_newer(data, self._path, VERSION)
        state = decode(data, ReviewState)
        if state is None:
            raise StorageError(f"{self._path} is damaged. Mend it, or delete it with its comments.")
        return state

    def save(self, state: ReviewState) -> None:
        if state == self.state:
            return
        if self._path:
            with explained(f"save the review in {self._path}"):
                make_private_folder(self._path.parent)
                data = json.dumps({"version": VERSION, **asdict(state)}).encode()
                write_atomically(self._path, data, 0o600)
        self.state = state

    def copy_from(self, other: "ReviewStore") -> None:
        """Fill this empty store with a copy of `other`, for a fork."""
        self.save(other.state)
        for comment in self.state.comments:
            if comment.first and HASH.fullmatch(comment.version):
                with contextlib.suppress(StorageError):  # The comment keeps its line numbers.
                    self.contents.keep(other.contents.read(comment.version))
