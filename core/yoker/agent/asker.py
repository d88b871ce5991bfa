"""Puts the questions about a call to the user: the gate's, and the model's own."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from yoker import events
from yoker.agent.pending_call import PendingCall
from yoker.approvals import Approver, Decision, ModeChangedError
from yoker.errors import PermissionViolationError, StorageError, ValidationError
from yoker.permissions.attempt import Attempt
from yoker.permissions.modes import Effect
from yoker.permissions.policy import Permissions, Question
from yoker.permissions.workspace import Workspace

# These names in rules are rights of a command, and no tools.
REFUSED_RIGHTS = {"unconfined": "Leaving the sandbox", "network": "A connection"}
NO_SANDBOX = " It asks because there is no sandbox; `yoker doctor` says how to get one."


@dataclass
class Asker:
    """With no `approver` nobody is there, so an approval is refused and a question unanswered."""

    permissions: Permissions
    emit: events.Emit
    approver: Approver | None

    async def put_question(
        self, pending: PendingCall, question: str, choices: tuple[str, ...]
    ) -> str:
        """Return the user's answer to a question of the model's, or "" if there is none."""
        if self.approver is None:
            return ""
        call = pending.call
        request = events.ApprovalRequestEvent(
            os.urandom(8).hex(),
            call.id,
            call.name,
            call.arguments,
            question=question,
            choices=choices,
        )
        await self.emit(request)
        while True:
            with contextlib.suppress(ModeChangedError):  # No mode answers this question.
                decision = await self.approver(request)
                return (decision.answer or decision.reason).strip()

    async def ask_approval(
        self, pending: PendingCall, attempt: Attempt, question: Question
    ) -> Decision:
        """Return the decision that allows `attempt`, and keep its rules, or raise."""
        if self.approver is None:
            await self.emit(events.NoticeEvent(_how_to_allow(attempt, question)))
            raise PermissionViolationError(
                f"This needs the user's approval, and nobody is there to ask. {question.reason}"
                + _guess_inside(attempt, self.permissions.workspace)
            )
        call = pending.call
        action = pending.action if pending.task is None else None
        request = events.ApprovalRequestEvent(
            os.urandom(8).hex(),
            call.id,
            call.name,
            call.arguments,
            question.reason,
            question.rules,
            action.editable if action else "",
            question.widths,
            action.editable_text if action else "",
            pending.place,
            pending.group.count,
        )
        await self.emit(request)
        decision = await self._wait_for_answer(request, attempt)
        if isinstance(decision, str):
            self.permissions.check_call(attempt)
            pending.allowed_by = decision
            return Decision(True)
        if not decision.allow:
            raise PermissionViolationError(f"The user said no. {decision.reason}".strip())
        self.permissions.check_call(attempt)  # The mode may have changed during the wait.
        rules = decision.rules or question.rules
        if decision.always and rules:
            try:
                self.permissions.keep(rules, question, attempt)
            except (ValidationError, StorageError) as error:
                await self.emit(events.NoticeEvent(f"Allowed once; no rule was kept. {error}"))
        pending.allowed_by = "you"
        pending.group.is_allowed |= decision.allows_later_edits
        return decision

    async def _wait_for_answer(
        self, request: events.ApprovalRequestEvent, attempt: Attempt
    ) -> Decision | str:
        """Return the user's decision, or the name of a new mode that lets the call run."""
        assert self.approver
        while True:
            try:
                return await self.approver(request)
            except ModeChangedError:
                # This is not left to a thread, since an answer that came meanwhile would be lost.
                verdict = self.permissions.judge(attempt)
                if not isinstance(verdict, Question):
                    return verdict


def _guess_inside(attempt: Attempt, workspace: Workspace) -> str:
    """Name the workspace's own file that an outside path may mean. Models miscopy long paths."""
    for path in filter(os.path.isabs, attempt.paths):
        meant = workspace.likely_name(Path(path))
        if (workspace.root / meant).is_file() and not workspace.is_hidden(meant):
            return f' Did you mean path "{meant}"?'
    return ""


def _how_to_allow(attempt: Attempt, question: Question) -> str:
    tool = attempt.tool
    if question.least_mode is None:
        return f"{tool} was refused: a hook asks about it, and nobody is there to answer."
    rules = ", ".join(f"'{rule}'" for rule in question.rules or [tool])
    # A command in a sandbox has a lesser effect, or else a reason for which it asks.
    lacks_sandbox = tool == "bash" and attempt.effect is Effect.COMMAND and not attempt.reason
    return (
        f"{REFUSED_RIGHTS.get(tool, tool)} was refused, as nobody is there to approve it. "
        f"To let it run, pass --permission {question.least_mode}, "
        f"or put allow = [{rules}] under [permissions].{NO_SANDBOX if lacks_sandbox else ''}"
    )
