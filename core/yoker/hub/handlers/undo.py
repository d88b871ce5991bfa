"""Handles undo, redo, revert and rewind."""

import asyncio
import contextlib
from collections.abc import Sequence

from yoker.context import ContextManager
from yoker.errors import StorageError, ValidationError
from yoker.hub import commands
from yoker.hub.commands import FileDiff, Reversal
from yoker.hub.live_session import LiveSession
from yoker.hub.turn_changes import undone_event
from yoker.messages import note
from yoker.permissions.autostart import decides_what_runs
from yoker.review.subject import request_behind
from yoker.text import list_names, title_of
from yoker.tools.context import SeenFiles
from yoker.undo.diffs import describe, whole_texts
from yoker.undo.file_plans import FilePlan
from yoker.undo.plans import UndoPlan

READ_AGAIN = "Read a file again before you edit it."
STILL_STAGED = (
    "Git still has another change to {} staged, which `git commit` would take. "
    "`git add` brings that up to date."
)


async def preview_reversal(
    command: commands.PreviewReversal, live: LiveSession
) -> commands.Preview:
    live.require_idle()
    await live.session.settle_commands()

    def work() -> commands.Preview:
        plan = _plan(command.reversal, live)
        files = file_diffs([*plan.files, *plan.unticked], live)
        turn, later_turns = _name_turn(plan.turn, live.session.context)
        return commands.Preview(files, plan.cannot_undo, plan.digest, turn, later_turns)

    return await asyncio.to_thread(work)


async def reverse(command: commands.Reverse, live: LiveSession) -> str:
    def work() -> UndoPlan:
        plan = _plan(command.reversal, live)
        if plan.digest != command.digest:
            raise ValidationError("A file has changed since the preview. Nothing was done.")
        latest = max(live.session.context.ids, default=0)
        live.session.undo.apply(plan, latest)
        return plan

    async def work_and_report() -> str:
        await live.session.settle_commands()
        plan = await asyncio.to_thread(work)
        warning = ""
        if plan.files:  # Otherwise the user has chosen to keep all that was uncertain.
            warning = await tell_of_reversal(plan, live, is_part=command.reversal.hunks is not None)
        live.publish(undone_event(live.session.context))
        return warning

    # Stopping half-way would leave files changed, and the model without its note.
    return await asyncio.shield(live.start("restoring", work_and_report, can_stop=False))


async def tell_of_reversal(plan: UndoPlan, live: LiveSession, *, is_part: bool) -> str:
    """Tell the model and the user what was done. Return the warning among that, if any."""
    from yoker.review.staged import staged_otherwise  # Git's libraries load when first needed.

    staged = await staged_otherwise(live.session.tool_context, {file.path for file in plan.files})
    warning = STILL_STAGED.format(list_names(staged)) if staged else ""
    verb = "Redid" if plan.kind == "redo" else "Undid"
    changes = f"{'part of ' if is_part else ''}the changes to {_names(plan.files)}."
    changes = f"{changes} {warning}".strip()
    live.tell(f"The user {verb.lower()} {changes} {READ_AGAIN}", f"{verb} {changes}")
    return warning


async def net_changes(_: commands.NetChanges, live: LiveSession) -> list[FileDiff]:
    await live.session.settle_commands()

    def work() -> list[FileDiff]:
        # The session's change is the opposite of the plan that reverts it.
        return file_diffs(live.session.undo.net_changes(), live, is_backwards=True)

    return await asyncio.to_thread(work)


async def read_changes(
    command: commands.ReadChanges, live: LiveSession
) -> list[commands.FileTexts]:
    texts = whole_texts(command.files, live.session.recorder.content, live.session.masker)
    return await asyncio.to_thread(lambda: [commands.FileTexts(*sides) for sides in texts])


async def rewind(command: commands.Rewind, live: LiveSession) -> None:
    live.require_idle()
    session = live.session
    await session.settle_commands()
    remaining = await asyncio.to_thread(_plan, Reversal("since", command.message), live)
    live.require_idle()  # A turn may have started during the wait.
    undone = session.undo.reversed_since(session.context.ids[command.message])
    notes = []
    if remaining.files:
        names = _names(remaining.files)
        notes.append(f"Edits made after this point are still in {names}.")
    if undone:  # The note that said so is about to leave the conversation.
        names = list_names(undone)
        notes.append(f"Earlier changes to {names} have since been undone or redone.")
    # Both happen in memory even on a full disk, and the log keeps them for its next write.
    with contextlib.suppress(StorageError):
        session.context.rewind(command.message)
    with contextlib.suppress(StorageError):
        session.context.add(*(note(f"{text} {READ_AGAIN}", text) for text in notes))
    session.tool_context.seen = SeenFiles()  # The model no longer knows what it read.
    live.publish_history()


def _plan(reversal: Reversal, live: LiveSession) -> UndoPlan:
    undo = live.session.undo
    ids = live.session.context.ids
    match reversal.kind:
        case "undo":
            return undo.last_turn(reversal.ticked)
        case "redo":
            return undo.redo()
        case "file":
            return undo.revert(reversal.path, reversal.hunks, reversal.ticked)
    if not 0 <= reversal.message < len(ids):
        raise ValidationError("The session has no such message. Pick one from /rewind.")
    return undo.since(ids[reversal.message], reversal.ticked)


def _name_turn(turn_id: int, context: ContextManager) -> tuple[str, int]:
    """Return the first words of a turn's request, and the number of turns after it."""
    if not turn_id:
        return "", 0
    messages = zip(context.ids, context.messages, strict=True)
    prompts = {id: message for id, message in messages if message.starts_turn}
    return title_of(request_behind(prompts, turn_id)), sum(id > turn_id for id in prompts)


def _names(files: list[FilePlan]) -> str:
    plain = [file for file in files if not file.is_folder]
    return list_names([file.path for file in plain or files])


def file_diffs(
    files: Sequence[FilePlan], live: LiveSession, *, is_backwards: bool = False
) -> list[FileDiff]:
    """Describe the plans. Those for files that decide what runs come first, and so get a diff."""
    session = live.session
    runs = {file.path for file in files if decides_what_runs(file.path)}
    files = sorted(files, key=lambda file: (file.path not in runs, file.is_folder))
    described = describe(
        files, session.undo, session.masker, is_backwards=is_backwards, cache=live.diffs
    )
    return [
        FileDiff(*words, bool(file.clash), file.is_certain, file.path in runs)
        for file, words in zip(files, described, strict=True)
    ]
