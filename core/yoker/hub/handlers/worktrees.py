"""Handles the merging of a session's worktree, and runs its set-up."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from yoker.agent.own_command import run_own_command
from yoker.errors import ValidationError
from yoker.hub import commands
from yoker.hub.live_session import LiveSession
from yoker.permissions.autostart import decides_what_runs
from yoker.review.subject import subject_for
from yoker.text import list_names
from yoker.undo.diffs import describe
from yoker.undo.plans import Undo
from yoker.undo.versions import journal_name

if TYPE_CHECKING:
    from yoker.sessions.worktrees.merging import MergePlan

MAX_NAMES = 5


def start_setup(live: LiveSession, command: str) -> None:
    """Run the command as the user's own. A message that is sent meanwhile waits for it."""
    from yoker.sessions.worktrees.making import mark_ready

    async def work() -> None:
        try:
            await run_own_command(live.session, command, live.conversation.emit)
        finally:
            mark_ready(_folder(live))

    live.start("setting up", work)


async def preview_merge(command: commands.PreviewMerge, live: LiveSession) -> commands.Preview:
    from yoker.sessions.worktrees.record import load

    folder = _folder(live)
    live.require_idle()

    def work() -> commands.Preview:
        plan = _plan(folder, command.takes_back)
        files = [file for file in plan.files if file.clash or not file.is_folder]
        undo = Undo(plan.checkpoints, Path(load(folder).checkout))
        diffs = [
            commands.FileDiff(*words, bool(file.clash), True, decides_what_runs(file.path))
            for file, words in zip(files, describe(files, undo, live.session.masker), strict=True)
        ]
        return commands.Preview(diffs, plan.left_out, plan.digest)

    return await asyncio.to_thread(work)


async def is_merge_last(_: commands.IsMergeLast, live: LiveSession) -> bool:
    from yoker.sessions.worktrees.record import load

    await live.session.settle_commands()
    merges = (await asyncio.to_thread(load, _folder(live))).merges
    steps = live.session.context.checkpoints.steps_in_effect()
    last_edit = max((place for place, step in steps.items() if step.kind == "edit"), default=-1)
    return bool(merges) and last_edit <= merges[-1].last_step


async def merge(command: commands.Merge, live: LiveSession) -> None:
    from yoker.sessions.worktrees import writing
    from yoker.sessions.worktrees.record import load

    folder = _folder(live)
    context = live.session.context

    def work() -> str:
        plan = _plan(folder, command.takes_back)
        plan.require(command.digest)
        names = list_names([file.path for file in plan.files if not file.is_folder], MAX_NAMES)
        if command.takes_back:
            writing.unmerge(folder, plan)
            return "Took the last merge out of your checkout. The worktree still has the work."
        if not plan.files:
            raise ValidationError("The worktree has nothing new to merge.")
        record = load(folder)
        paths = {journal_name(record.workspace, f"{record.top}/{file.path}") for file in plan.files}
        subject = subject_for(paths, context.checkpoints, context.ids, context.messages)
        writing.merge(folder, plan, max(context.checkpoints.steps, default=-1), subject)
        return f"Merged {names} into your checkout, uncommitted. /undo takes it back."

    async def work_and_report() -> None:
        await live.session.settle_commands()
        summary = await asyncio.to_thread(work)
        done = "took the last merge back out of" if command.takes_back else "merged your work into"
        live.tell(f"The user {done} their checkout. Your files are the same.", summary)

    await asyncio.shield(live.start("merging", work_and_report, can_stop=False))


async def hand_over_clashes(command: commands.HandOverClashes, live: LiveSession) -> str:
    from yoker.sessions.worktrees.clashes import hand_over

    folder = _folder(live)

    def work() -> str:
        plan = _plan(folder, takes_back=False)
        plan.require(command.digest)
        if not plan.clashes:
            raise ValidationError("Nothing clashes, so /merge can go ahead.")
        return hand_over(folder, plan, live.session.workspace.is_secret_path)

    async def work_apart() -> str:
        await live.session.settle_commands()
        return await asyncio.to_thread(work)

    return await asyncio.shield(live.start("merging", work_apart, can_stop=False))


def _folder(live: LiveSession) -> Path:
    folder = live.session.project.worktree_record(live.id)
    if not os.path.isdir(folder):
        raise ValidationError(
            "This session works in your own checkout, so there is nothing to merge. "
            "`/new --worktree` starts one that has a worktree."
        )
    return folder


def _plan(folder: Path, takes_back: bool) -> "MergePlan":
    from yoker.sessions.worktrees import merging, record, writing

    writing.recover(folder.parent)
    worktree = record.load(folder)
    return merging.plan_unmerge(worktree, folder) if takes_back else merging.plan_merge(worktree)
