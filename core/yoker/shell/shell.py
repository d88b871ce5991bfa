"""A session's shell: it proposes a command, runs it, and offers a way past what blocked it."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from yoker.cards import ChangedFile
from yoker.errors import PermissionViolationError, StorageError, ToolError
from yoker.events import Emit
from yoker.permissions import autostart
from yoker.permissions.attempt import Attempt, CommandScope
from yoker.permissions.commands import (
    Access,
    attempt_for,
    choose_access,
    only_stages,
    writes_repository,
    written_paths,
)
from yoker.permissions.hosts import HostGrants
from yoker.permissions.modes import Effect
from yoker.permissions.policy import Permissions, Question
from yoker.process.program import ProgramResult
from yoker.process.sandbox.sandbox import Sandbox
from yoker.process.sandbox.self_test import sandbox_problem
from yoker.settings import Mode
from yoker.shell import results
from yoker.shell.grants import Grants
from yoker.shell.hosts import HostAccess
from yoker.shell.job import Job
from yoker.shell.job_table import JobTable
from yoker.shell.launcher import Launcher
from yoker.shell.obstacles import UNCONFINED, Obstacle, ObstacleFinder
from yoker.shell.view import SandboxView
from yoker.tools import Action, ToolContext, ToolResult
from yoker.tools.schema import CallCancelledError
from yoker.tools.shell import ShellRequest
from yoker.undo.commands import CommandRecorder, Recording, Survey
from yoker.undo.recorder import Recorder

FIRST_OUTPUT_SECONDS = 1
WRITES_GIT = "Its git command writes in .git, so all of it needs to leave the sandbox."
STAGE_OTHERWISE = (
    "Nothing ran, as bash cannot change .git. Run it again with plain mv and rm and without "
    "git add, and stage with the git tool's add. "
    'Only if that will not do, pass access="unconfined", which asks the user.'
)


class Shell:
    """Runs the commands of one session, its subagents' too."""

    def __init__(
        self,
        permissions: Permissions,
        hosts: HostGrants,
        sandbox: Sandbox,
        commands: CommandRecorder,
        recorder: Recorder,
        emit: Emit,
    ) -> None:
        self.no_sandbox = ""  # This says why, once a command has had to run without one.
        self._permissions = permissions
        self._workspace = permissions.workspace
        self._commands = commands
        self._recorder = recorder
        self._view = SandboxView(self._workspace)
        self._hosts = HostAccess(hosts)
        self._launcher = Launcher(sandbox, commands, self._hosts)
        self.jobs = JobTable(emit, self._launcher.ports)

    async def propose(self, request: ShellRequest, context: ToolContext) -> Action:
        """Return how the command would run. The gate judges that like any other action."""
        if request.is_background:
            self.jobs.check_room()
        access, attempt = await self._choose(request, context)
        return Action(
            partial(self._run, request, access, context),
            preview=request.command,
            effect=attempt.effect,
            language="bash",
            scope=request.scope,
            editable="command",
            rule_name=attempt.tool,
            reason=attempt.reason,
            records_itself=True,
        )

    def open_temp_folder(self) -> Path | None:
        return self._launcher.sandbox.open_temp_folder()

    async def run_check(
        self, command: str, context: ToolContext, seconds: float
    ) -> ProgramResult | None:
        """Run a checker read-only and offline, with no card. Return None if that would ask."""
        from yoker.permissions.shell.analysis import analyse

        if await sandbox_problem():
            return None
        scope = await asyncio.to_thread(analyse, command, self._workspace)
        attempt = attempt_for(Access.READ_ONLY, scope)
        self._permissions.check_call(attempt)
        survey = await self._commands.survey()
        if survey.unscanned or isinstance(self._permissions.judge(attempt), Question):
            return None
        grants = Grants(Access.READ_ONLY)
        outside = self._outside_paths(grants)
        confinement = await asyncio.to_thread(self._view.confinement, grants, survey, outside)
        return await self._launcher.run_offline(command, context, confinement, seconds)

    def list_jobs(self) -> ToolResult:
        return results.list_result(self.jobs.describe_all())

    async def read_job(
        self, id: int, context: ToolContext, matches: Callable[[str], bool] | None, seconds: float
    ) -> ToolResult:
        job = self.jobs.find(id)
        ask = partial(self._hosts.ask, job)
        is_found = await job.wait(
            context, ask, seconds, lambda: matches is not None and job.has_printed(matches)
        )
        if not job.is_running:
            return results.ended_result(job)
        opening = "The pattern has not been printed. " if matches and not is_found else ""
        return results.running_result(job, self.jobs.describe(job), opening)

    async def stop_job(self, id: int, context: ToolContext) -> ToolResult:
        job = self.jobs.find(id)
        job.is_reported = True
        await job.stop()
        return results.ended_result(job)

    async def close(self) -> None:
        await self.jobs.close()
        await self._launcher.close()

    async def _choose(self, request: ShellRequest, context: ToolContext) -> tuple[Access, Attempt]:
        """Return the command's access, and the terms in which it is judged."""
        permissions = self._permissions
        scope = request.scope
        unconfined = replace(attempt_for(Access.UNCONFINED, scope), reason=UNCONFINED)
        if permissions.mode is Mode.YOLO:
            return Access.UNCONFINED, unconfined
        self.no_sandbox = await sandbox_problem()
        survey = None if self.no_sandbox else await self._commands.survey()
        if survey is None or survey.unscanned:
            permissions.check_call(unconfined)
            if permissions.has_rule_for(unconfined):
                return Access.UNCONFINED, unconfined
            reason = f"It cannot be confined. {survey.unscanned}" if survey else ""
            return Access.UNCONFINED, Attempt("bash", Effect.COMMAND, (), scope, reason=reason)
        is_auto = permissions.mode is Mode.AUTO and not survey.unrecordable
        may_write = is_auto or context.hook_allows
        access = choose_access(permissions, scope, request.access, may_write=may_write)
        if access is Access.UNCONFINED:
            is_own_choice = request.access is Access.UNCONFINED or context.hook_allows
            if is_auto and not is_own_choice and self._can_stage_unasked(unconfined, context):
                raise ToolError(STAGE_OTHERWISE)
            reason = WRITES_GIT if writes_repository(scope) else UNCONFINED
            return access, replace(unconfined, reason=reason)
        attempt = attempt_for(access, scope)
        if access is Access.WORKSPACE and survey.unrecordable:
            return access, replace(
                attempt, effect=Effect.COMMAND, reason=_for_good(survey.unrecordable)
            )
        return access, attempt

    def _can_stage_unasked(self, unconfined: Attempt, context: ToolContext) -> bool:
        """Return whether the git tool would spare the user the question about this command."""
        self._permissions.check_call(unconfined)  # A ban is the better answer.
        git = context.config.git
        has_add = git.enabled and (git.allowed_commands is None or "add" in git.allowed_commands)
        would_ask = not self._permissions.has_rule_for(unconfined)
        return has_add and would_ask and only_stages(unconfined.scope or CommandScope())

    async def _run(self, request: ShellRequest, access: Access, context: ToolContext) -> ToolResult:
        grants = Grants(access)
        changed: list[ChangedFile] = []
        is_second_run = False
        while True:
            survey = None if grants.access is Access.UNCONFINED else await self._commands.survey()
            if survey and grants.access is Access.WORKSPACE:
                grants = await self._open_protected_files(request, grants, survey, context)
            job = await self._start(request, grants, survey, context)
            await self._wait(job, request, context)
            if job.is_running:
                return await self._leave_running(job, request)
            job.task.result()  # It raises if the command could not be started.
            changed += job.changed
            job.changed = changed
            if is_second_run:
                job.notes.append("It was blocked at first, and the user had it run again.")
            result = results.ended_result(job)
            obstacle = survey and self._find_obstacle(result, grants, survey)
            if not obstacle:
                return result
            note = f"The sandbox blocked it. {obstacle.note}"
            if obstacle.grants is None:
                return results.with_notes(result, [note])
            context.progress(job.card_tail)  # A quick command has not shown its output yet.
            try:
                await context.ask(self._rerun_attempt(request, grants, obstacle))
            except PermissionViolationError as error:
                return results.with_notes(result, [f"{note} It was not run again. {error}"])
            grants = obstacle.grants
            is_second_run = True

    async def _open_protected_files(
        self, request: ShellRequest, grants: Grants, survey: Survey, context: ToolContext
    ) -> Grants:
        """Ask before a command whose words change a protected file, as for an edit of it."""
        for name in dict.fromkeys(written_paths(request.scope)):
            path = self._workspace.root / name
            if ".git" in path.parts or any(map(path.is_relative_to, grants.writable)):
                continue
            is_read_only = any(map(path.is_relative_to, survey.read_only))
            is_inside = path.is_relative_to(self._workspace.root)
            if is_read_only or (is_inside and autostart.starts_by_itself(name)):
                reason = f"It changes {name}, which is protected or too big to save for undo."
                await context.ask(
                    Attempt("write", Effect.COMMAND, [name], changed_path=path, reason=reason)
                )
                grants = replace(grants, writable=(*grants.writable, path))
        return grants

    async def _start(
        self, request: ShellRequest, grants: Grants, survey: Survey | None, context: ToolContext
    ) -> Job:
        confinement = None
        if survey:
            outside = self._outside_paths(grants)
            confinement = await asyncio.to_thread(self._view.confinement, grants, survey, outside)
        recording = None
        if grants.access is not Access.READ_ONLY:
            recording = await self._begin_recording(request, survey, context)
        if recording:
            recording.is_background = request.is_background
        job = Job(request.command, grants.access, context)
        job.start(partial(self._launcher.run, context, confinement, recording))
        self.jobs.add(job)
        return job

    async def _begin_recording(
        self, request: ShellRequest, survey: Survey | None, context: ToolContext
    ) -> Recording | None:
        try:
            return await self._commands.begin(request.command, is_confined=survey is not None)
        except StorageError as error:
            # Otherwise the user has known, when allowing it, that this cannot be taken back.
            if survey and not survey.unrecordable:
                attempt = Attempt("bash", Effect.COMMAND, (), reason=_for_good(str(error)))
                await context.ask(replace(attempt, scope=request.scope, must_ask=True))
        with contextlib.suppress(StorageError):
            self._recorder.before_command(f"bash: {request.command}")
        return None

    async def _wait(self, job: Job, request: ShellRequest, context: ToolContext) -> None:
        ask = partial(self._hosts.ask, job)
        try:
            if request.is_background:
                await job.wait(context, ask, FIRST_OUTPUT_SECONDS, lambda: job.has_unread_output)
            else:
                await job.wait(context, ask, request.seconds, lambda: False)
        except asyncio.CancelledError:
            await job.stop()
            job.take_output()
            raise CallCancelledError(changed=tuple(job.changed)) from None

    async def _leave_running(self, job: Job, request: ShellRequest) -> ToolResult:
        await self.jobs.move_to_background(job)
        opening = "" if request.is_background else "It has not ended yet. "
        return results.running_result(job, self.jobs.describe(job), opening)

    def _outside_paths(self, grants: Grants) -> list[Path]:
        return self._view.outside_paths([*self._permissions.readable_paths(), *grants.readable])

    def _find_obstacle(self, result: ToolResult, grants: Grants, survey: Survey) -> Obstacle | None:
        def is_shown(path: Path) -> bool:
            shown = [*self._workspace.folders, *self._outside_paths(grants)]
            return any(map(path.is_relative_to, shown)) or self._launcher.sandbox.shows(path)

        workspace = self._workspace
        finder = ObstacleFinder(
            workspace.root, survey.read_only, is_shown, workspace.is_secret_path
        )
        return finder.find(result.output, not result.success, grants)

    def _rerun_attempt(self, request: ShellRequest, old: Grants, obstacle: Obstacle) -> Attempt:
        """Return the question for a second run. No rule answers it, as the first had effects."""
        new = obstacle.grants
        assert new
        if new.access is not old.access:
            attempt = attempt_for(new.access, request.scope)
        elif new.readable != old.readable:
            attempt = Attempt("read", Effect.READ, [str(new.readable[-1])])
        else:
            path = new.writable[-1]
            name = self._workspace.relative(path)
            attempt = Attempt("write", Effect.COMMAND, [name], changed_path=path)
        return replace(attempt, reason=f"{obstacle.reason} Run it again?", must_ask=True)


def _for_good(cause: str) -> str:
    return f"What it changes cannot be undone. {cause}"
