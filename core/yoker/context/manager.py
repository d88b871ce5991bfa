"""The conversation that an Agent adds to."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from yoker.config import Home
from yoker.context.entries import (
    ROOT,
    Branch,
    header_line,
    message_line,
    rewind_line,
    settings_line,
    start_line,
    usage_line,
)
from yoker.context.history import RoundCache, notes_in_window
from yoker.context.log import SessionLog
from yoker.errors import ValidationError
from yoker.files import current_folder
from yoker.messages import Message
from yoker.review.state import ReviewStore
from yoker.settings import SessionSettings
from yoker.undo.checkpoints import Checkpoints, ConversationPosition
from yoker.undo.recovery import recover
from yoker.usage import Usage


def checked_id(session_id: str) -> str:
    """Return the id, or raise if it is not safe as the name of a file."""
    if not re.fullmatch(r"\w[\w-]{0,127}", session_id, re.ASCII):
        raise ValidationError(
            f"{session_id[:140]!r} is not a session id. Use up to 128 letters, digits, `_` and `-`."
        )
    return session_id


class ContextManager:
    """A conversation in memory alone."""

    is_saved = False

    def __init__(self, session_id: str = "auto") -> None:
        self.session_id = os.urandom(8).hex() if session_id == "auto" else checked_id(session_id)
        self.checkpoints = Checkpoints()
        self.settings = SessionSettings()  # A log gets them ahead of its next entry.
        self.start = ""  # The system prompt says this of the date and git. A log gets it likewise.
        self.project_root: Path | None = None  # A log names this folder, or else the workspace.
        self._branch = Branch()
        self._notes_in = RoundCache(notes_in_window)

    @property
    def working_mode(self) -> str:
        """The mode that a resumed session had before plan mode, or "" if that was the default."""
        return self._branch.working_mode

    @property
    def ids(self) -> Sequence[int]:
        """The id of each message. Ids only rise, also across a rewind."""
        return self._branch.ids

    @property
    def messages(self) -> Sequence[Message]:
        return self._branch.messages

    @property
    def notes(self) -> Sequence[Message]:
        """The notes that the model still has in its window."""
        return self._notes_in(self.messages)

    @cached_property
    def review(self) -> ReviewStore:
        """The user's comments and marks on the session's changes."""
        return ReviewStore(self.checkpoints)

    @property
    def workspace(self) -> str:
        """The folder in which a saved session began, or "" for a new one."""
        return self._branch.workspace

    @property
    def usage(self) -> Usage:
        """What all the requests of this session have taken."""
        return self._branch.usage

    def add_usage(self, usage: Usage) -> None:
        self._branch.usage += usage
        self._save(usage_line(usage))

    def position(self) -> ConversationPosition:
        """Return the place that a checkpoint made now belongs to."""
        backward = zip(reversed(self.ids), reversed(self.messages), strict=True)
        turn = next((id for id, message in backward if message.starts_turn), 0)
        return ConversationPosition(turn, self.ids[-1] if self.ids else 0)

    def open(self, workspace: Path) -> list[str]:
        """Take ownership, and return notices for the user about the session's state."""
        return []

    def add(self, *messages: Message) -> None:
        branch = self._branch
        lines = []
        for message in messages:
            lines.append(self._next_line(message))
            branch.last_id += 1
            branch.messages.append(message)
            branch.ids.append(branch.last_id)
        if lines:
            self._save(b"".join(lines))

    def rewind(self, length: int) -> None:
        """Go back to the first `length` messages. A log keeps the others, off the branch."""
        del self._branch.messages[length:]
        del self._branch.ids[length:]
        line = self._next_line(None)
        self._branch.last_id += 1
        self._save(line)

    def copy_from(self, other: "ContextManager") -> None:
        """Make this empty session a fork of `other`, with all that can be undone there."""
        self.settings = other.settings
        self.start = other.start
        # The checkpoints go first, because nobody finds a session that has no log yet.
        self.checkpoints.copy_from(other.checkpoints)
        self.review.copy_from(other.review)
        theirs = other._branch
        entries = zip(theirs.ids, [ROOT, *theirs.ids], theirs.messages, strict=False)
        lines = b"".join(message_line(*entry) for entry in entries)
        self._branch = Branch("", list(theirs.messages), list(theirs.ids), theirs.last_id)
        self._save(lines)
        self.rewind(len(theirs.messages))  # This makes the ids go on from the original's last.

    def save_settings(self) -> None:
        """Write changed settings now. A session without a message still leaves no file."""
        if self._branch.workspace:
            self._save(b"")

    def sync(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _next_line(self, message: Message | None) -> bytes:
        """Encode the entry that comes next: a message, or for None, a rewind."""
        branch = self._branch
        id = branch.last_id + 1
        parent = branch.ids[-1] if branch.ids else ROOT
        return message_line(id, parent, message) if message else rewind_line(id, parent)

    def _save(self, lines: bytes) -> None:
        pass


class BasicPersistenceContextManager(ContextManager):
    """A conversation saved, message by message, to `storage_path/session_id.jsonl`.

    If that file exists it is loaded. By default it lies where the app looks for the sessions
    of the current folder.
    """

    is_saved = True

    def __init__(self, storage_path: str | Path | None = None, session_id: str = "auto") -> None:
        super().__init__(session_id)
        folder = Path(storage_path or Home().sessions(current_folder())).expanduser().absolute()
        self.path = folder / f"{self.session_id}.jsonl"
        self.checkpoints = Checkpoints(self.path.with_suffix(".checkpoints"))
        self._log = SessionLog(self.path)
        self._branch = self._log.read()
        self.settings = self._branch.saved_settings()
        self.start = self._branch.start
        self._is_named = session_id != "auto"
        self._workspace_at_open = Path()

    def open(self, workspace: Path) -> list[str]:
        self._workspace_at_open = workspace
        # Nobody else can know a fresh random id, so it leaves no file until it has a message.
        if self._is_named or self.messages:
            self._log.own()
            if self._log.changed_since_read():
                self._branch = self._log.read()
            self.checkpoints.read_again()
        notices = recover(self.checkpoints, workspace)
        if self._branch.damaged_lines:
            numbers = ", ".join(map(str, self._branch.damaged_lines[:10]))
            notices.append(
                f"Line {numbers} of {self.path} is damaged and was skipped. The rest is loaded."
            )
        return notices

    def sync(self) -> None:
        self._log.sync()

    def close(self) -> None:
        self._log.release()

    def _save(self, lines: bytes) -> None:
        if self.settings != (self._branch.settings or SessionSettings()):
            self._branch.settings = self.settings
            lines = settings_line(self.settings) + lines
        if self.start != self._branch.start:
            self._branch.start = self.start
            lines = start_line(self.start) + lines
        if not self._branch.workspace:
            self._branch.workspace = str((self.project_root or self._workspace_at_open).resolve())
            lines = header_line(self._branch.workspace) + lines
        if lines:
            self._log.append(lines)
