"""Takes a call past every check: its arguments, hooks, the guard, rules, the mode, the user."""

import asyncio
import difflib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from yoker import events
from yoker.agent.asker import Asker
from yoker.agent.extensions import Extensions
from yoker.agent.patch_attempts import equivalents, one_question
from yoker.agent.pending_call import PendingCall, Work, truncate
from yoker.approvals import Approver, Decision
from yoker.cards import CallCard, default_card
from yoker.errors import PermissionViolationError, ToolError
from yoker.messages import Message, ToolCall, well_formed
from yoker.permissions.attempt import Attempt
from yoker.permissions.policy import Permissions, Question
from yoker.rule import tool_name
from yoker.tools import Effect, Tool, ToolContext
from yoker.tools.actions import Action
from yoker.tools.change_set import ChangeSet
from yoker.tools.changes import Change
from yoker.tools.spellings import our_tool_name
from yoker.undo.recorder import Recorder

logger = logging.getLogger("yoker")

ALL_LEFT_OUT = "The user left out every part of this change."
ALTERED = "The user altered your edit. Only this was applied:\n"


@dataclass
class Gate:
    """Decides whether a call may run, and asks the user where the permissions say so."""

    tools: Mapping[str, Tool]
    permissions: Permissions
    recorder: Recorder
    emit: events.Emit
    approver: Approver | None
    hooks: Extensions
    offered: Sequence[str] = ()  # The model has been told of these tools.

    @property
    def asker(self) -> Asker:
        return Asker(self.permissions, self.emit, self.approver)

    def find(self, name: str) -> Tool | None:
        """Return the tool that `name` means, in any of its spellings."""
        return self.tools.get(name) or self.tools.get(tool_name(name))

    def card(self, call: ToolCall) -> CallCard:
        """Return the card that shows `call`, even if there is no such tool."""
        tool = self.find(call.name)
        if tool is None:
            return default_card(call.arguments)
        try:
            return tool.card(call.arguments)
        except Exception:  # The arguments are not checked yet, and the call still needs a result.
            logger.debug("The card of %s failed", tool.name, exc_info=True)
            return default_card(call.arguments)

    async def authorize(self, pending: PendingCall, context: ToolContext) -> Work:
        """Return the work that is left to do, or raise if the call may not run."""
        tool = self.find(pending.call.name)
        if tool is None:
            raise ToolError(self._no_such_tool(pending.call.name))
        arguments = tool.check(pending.call.arguments)
        pending.call = replace(pending.call, name=tool.name)  # Hooks see only one spelling.
        verdict = await self.hooks.before_tool(pending.call)
        if verdict.arguments is not None and verdict.arguments != pending.call.arguments:
            pending.call = replace(pending.call, arguments=verdict.arguments)
            arguments = tool.check(verdict.arguments)
        paths = [context.workspace.relative(path) for path in tool.guard(arguments, context)]
        attempt = Attempt(
            tool.name,
            tool.effect,
            paths,
            hook_allows=verdict.allows,
            hook_question=verdict.question,
        )
        self.permissions.check_call(attempt)
        context = replace(context, hook_allows=verdict.allows)
        if tool.effect is Effect.EDIT:
            return await self._authorize_change(pending, attempt, arguments, context)
        if tool.effect is Effect.COMMAND:
            return await self._authorize_action(pending, attempt, arguments, context)
        changes = [replace(attempt, changed_path=path) for path in tool.written_paths(arguments)]
        for each in changes or [attempt]:
            await self._permit(pending, each)
        return partial(tool.call, arguments, context)

    async def authorize_more(self, pending: PendingCall, attempt: Attempt) -> None:
        """Grant a running call a further right, such as a host to reach, or raise."""
        self.permissions.check_call(attempt)
        verdict = await asyncio.to_thread(self.permissions.judge, attempt)
        if not isinstance(verdict, Question):
            return
        try:
            await self.asker.ask_approval(pending, attempt, verdict)
        finally:
            if self.approver:
                await self.emit(events.ToolStartEvent(pending.call.id))

    async def perform(self, pending: PendingCall, work: Work, limit: int) -> Message:
        """Do the work that `authorize` returned. The hooks may then rewrite its output."""
        result = await pending.perform(work, limit)
        output = await self.hooks.after_tool(pending.call, result.content)
        return pending.rewritten(result, truncate(well_formed(output), limit))

    async def _authorize_change(
        self,
        pending: PendingCall,
        attempt: Attempt,
        arguments: dict[str, Any],
        context: ToolContext,
    ) -> Work:
        change = await self.tools[attempt.tool].call(arguments, context)
        if isinstance(change, ChangeSet):
            return await self._authorize_patch(pending, attempt, change, context)
        if not isinstance(change, Change):  # There is nothing to change, so this is the result.
            return partial(asyncio.sleep, 0, change)
        await self._show_change(pending, change, context)
        is_known = context.seen.knows_whole(change.path, change.before or b"")
        is_blind = change.overwrites and not (is_known and self._can_undo)
        decision = await self._permit(
            pending,
            replace(attempt, changed_path=change.path, is_blind=is_blind, can_undo=self._can_undo),
        )
        if change.hunks and (decision.left_hunks or decision.rewritten_hunks):
            revised = change.revised(decision.left_hunks, decision.rewritten_hunks)
            if not revised.hunks:
                raise PermissionViolationError(ALL_LEFT_OUT)
            if revised.after != change.after:
                change = revised
                await self._show_change(pending, change, context)
                pending.remark = ALTERED + change.diff
        return partial(asyncio.to_thread, change.apply, context, self.recorder.before_change)

    @property
    def _can_undo(self) -> bool:
        return self.recorder.is_saved or self.approver is not None

    async def _authorize_patch(
        self, pending: PendingCall, whole: Attempt, changes: ChangeSet, context: ToolContext
    ) -> Work:
        """Judge each file as an `update` or a `write`, and ask about them all at once."""
        await self._show_change(pending, changes, context)
        asked = []
        for attempt, arguments in equivalents(changes, whole, context, can_undo=self._can_undo):
            tool = self.tools.get(attempt.tool)
            if tool is None or not tool.is_built_in:
                raise PermissionViolationError("You may only edit files, not add or remove them.")
            hook = await self.hooks.before_tool(ToolCall(pending.call.id, tool.name, arguments))
            if hook.arguments != arguments:
                raise ToolError(f"A hook rewrites edits of {arguments['path']}. Use {tool.name}.")
            question = whole.hook_question or hook.question
            allows = whole.hook_allows or hook.allows
            judged = replace(attempt, hook_allows=allows, hook_question=question)
            self.permissions.check_call(judged)
            verdict = await asyncio.to_thread(self.permissions.judge, judged)
            if isinstance(verdict, Question):
                asked.append((judged, verdict))
            else:
                pending.allowed_by = verdict
        decision = Decision(True)
        if asked:
            decision = await self.asker.ask_approval(pending, *one_question(asked))
        revised = changes.revised(decision.left_hunks, decision.rewritten_hunks)
        if not revised.files:
            raise PermissionViolationError(ALL_LEFT_OUT)
        if revised != changes:
            await self._show_change(pending, revised, context)
            pending.remark = ALTERED + revised.diff
        return partial(asyncio.to_thread, revised.apply, context, self.recorder.before_change)

    async def _authorize_action(
        self,
        pending: PendingCall,
        attempt: Attempt,
        arguments: dict[str, Any],
        context: ToolContext,
    ) -> Work:
        action = await self._propose(pending, attempt, arguments, context)
        decision = await self._permit(pending, _with_action(attempt, action))
        if edit := await action.edited_arguments(arguments, decision.rewritten):
            arguments = arguments | edit
            pending.call = replace(pending.call, arguments=pending.call.arguments | edit)
            await self.hooks.before_tool(pending.call)  # A hook may still deny the new call.
            action = await self._propose(pending, attempt, arguments, context)
            pending.remark = f"The user changed your call. This ran instead:\n{action.preview}\n\n"
        if action.effect is not Effect.READ and not action.records_itself:
            self.recorder.before_command(f"{attempt.tool}: {action.preview}")
        return action.run

    async def _show_change(
        self, pending: PendingCall, change: Change | ChangeSet, context: ToolContext
    ) -> None:
        change.check(context)
        diff = await asyncio.to_thread(lambda: change.diff)
        pending.change = change
        if isinstance(change, Change):
            pending.path = context.workspace.relative(change.path)
            files = self.recorder.propose(change)
        else:
            pending.path = change.subject
            files = self.recorder.propose(*change.writes)
        pending.card = replace(pending.card, edited=files)
        if diff:
            call = pending.call
            await self.emit(
                events.ToolContentEvent(call.id, call.name, pending.path, diff, files=files)
            )

    async def _propose(
        self,
        pending: PendingCall,
        attempt: Attempt,
        arguments: dict[str, Any],
        context: ToolContext,
    ) -> Action:
        """Ask a command tool what it would do, and show that."""
        action = await self.tools[attempt.tool].call(arguments, context)
        assert isinstance(action, Action), "a command tool returns an Action"
        pending.action = action
        pending.path = action.language
        call = pending.call
        shown = events.ToolContentEvent(
            call.id, call.name, pending.path, action.preview, "text/plain"
        )
        await self.emit(shown)
        # A ban on the tool holds under whichever name the action is judged.
        self.permissions.check_call(replace(_with_action(attempt, action), tool=attempt.tool))
        self.permissions.check_call(_with_action(attempt, action))
        return action

    async def _permit(self, pending: PendingCall, attempt: Attempt) -> Decision:
        """Return the decision that allows `attempt`, or raise if it is denied."""
        if attempt.changed_path:  # Judging an edit reads the disk and runs git.
            verdict = await asyncio.to_thread(self.permissions.judge, attempt)
        else:
            verdict = self.permissions.judge(attempt)
        if not isinstance(verdict, Question):
            pending.allowed_by = verdict
        elif pending.group.is_allowed and verdict.least_mode == "edits":
            pending.allowed_by = "you"
        else:
            return await self.asker.ask_approval(pending, attempt, verdict)
        return Decision(True)

    def _no_such_tool(self, name: str) -> str:
        words = tool_name(name).replace(".", "_").replace("-", "_").split("_")
        names = map(our_tool_name, (name, *words))
        similar = [candidate for candidate in names if candidate in self.tools]
        if not similar:
            similar = difflib.get_close_matches(name.lower(), self.tools, 1)
        guess = f" Did you mean {similar[0]}?" if similar else ""
        names_to_use = ", ".join(self.offered or self.tools)
        return f"There is no tool {name}.{guess} The tools are: {names_to_use}."


def _with_action(attempt: Attempt, action: Action) -> Attempt:
    tool = action.rule_name or attempt.tool
    return replace(
        attempt, tool=tool, effect=action.effect, scope=action.scope, reason=action.reason
    )
