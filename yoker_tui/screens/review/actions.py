"""What a review does to files and to git. Each step asks first, in a dialog of its own."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from yoker.cards import one_line
from yoker.diffing import diff_summary
from yoker.errors import ValidationError, YokerError
from yoker.hub.client import HubClient
from yoker.hub.commands import PreviewReversal, Reversal
from yoker.hub.review import CommitDraft, CommitFiles, DraftCommit, RevertChange, ReviewFile, Scope
from yoker.text import counted
from yoker_tui.screens.dialogs import Confirm, Rewrite
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.screens.text_screen import TextScreen
from yoker_tui.transcript.diff import split_hunks

SCISSORS = "# ---- This line and all below it are left out of the message. ----"
MAX_CONFIRMED_LINES = 200


@dataclass
class ReviewActions:
    """Each method returns a few words on what was done, or "" if the user backed out."""

    hub: HubClient
    session: str
    ask: ShowDialog
    redo: Callable[[], Awaitable[bool]]
    edit_file: Callable[[str, int], Awaitable[None]]
    _refused_message: str = ""  # A hook's refusal must not cost the user their text.

    async def revert(self, scope: Scope, file: ReviewFile, hunk: int | None) -> str:
        if not file.digest:
            raise ValidationError("This file has no change here. Try another scope.")
        if file.is_clash:
            raise ValidationError(f"{file.remark} Take that out by hand: e opens the file.")
        diff = file.diff if hunk is None else split_hunks(file.diff)[hunk]
        what = file.path if hunk is None else f"this hunk of {file.path}"
        lines = _changes(diff)
        if len(lines) > MAX_CONFIRMED_LINES:
            lines[MAX_CONFIRMED_LINES:] = [f"… {len(lines) - MAX_CONFIRMED_LINES:,} more lines"]
        warning = [] if file.is_certain and scope != "uncommitted" else ["It may be your own work."]
        text = "\n".join([*warning, *(lines or [file.remark])])
        if not await self.ask(Confirm(f"Revert {one_line(what)}?", text, "Revert")):
            return ""
        hunks = None if hunk is None else (hunk,)
        await self.hub.send(RevertChange(self.session, scope, file.path, file.digest, hunks))
        return "Reverted. u brings it back."

    async def undo_revert(self) -> str:
        if not (await self.hub.send(PreviewReversal(self.session, Reversal("redo")))).files:
            raise ValidationError("There is no revert to take back.")
        await self.redo()
        return ""

    async def edit(self, path: str, line: int) -> str:
        await self.edit_file(path, line)
        return ""

    async def commit(self, files: Sequence[ReviewFile]) -> str:
        """Commit the files that are marked as seen, or all if none is."""
        chosen = [file for file in files if file.is_seen] or files
        draft = await self.hub.send(DraftCommit(self.session, tuple(f.path for f in chosen)))
        title = f"Commit {counted(len(draft.files), 'file')} on {draft.branch}"
        notes = "\n".join([SCISSORS, *_commit_notes(draft, chosen, len(files))])
        text = f"{self._refused_message or draft.message}\n\n{notes}"
        edited = await self.ask(Rewrite(title, text, "message.txt", _require_message, "commit"))
        if edited is None:
            return ""
        self._refused_message = _message_in(edited)
        digests = {file.path: file.digest for file in draft.files}
        try:
            made = await self.hub.send(CommitFiles(self.session, digests, self._refused_message))
        except YokerError as error:
            said = str(error).replace("\t", "    ")
            await self.ask(TextScreen("Not committed", f"{said}\n\nYour message is kept."))
            return ""
        self._refused_message = ""
        return f"Committed {made}"


def _commit_notes(draft: CommitDraft, chosen: Sequence[ReviewFile], total: int) -> list[str]:
    shown = {file.path: file for file in chosen}
    notes = []
    for file in draft.files:
        summary = diff_summary(file.diff) if file.diff else file.remark
        is_as_shown = _changes(file.diff) == _changes(shown[file.path].diff)
        remark = "" if is_as_shown else "  (not just what this review shows)"
        notes.append(f"# {one_line(file.path)}  {summary}{remark}")
    if unseen := total - len(chosen):
        notes.append(f"# Left out, as not marked seen: {counted(unseen, 'file')}")
    if skipped := len(chosen) - len(draft.files):
        notes.append(f"# Left out, as committed, ignored or secret: {counted(skipped, 'file')}")
    return notes


def _changes(diff: str) -> list[str]:
    return [line for line in diff.split("\n") if line.startswith(("+", "-"))]


def _message_in(text: str) -> str:
    return text.partition(SCISSORS)[0].strip()


def _require_message(text: str) -> None:
    if not _message_in(text):
        raise ValidationError("Write a message above the line")
