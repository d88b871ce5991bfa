"""Starts a job's process, in the sandbox or outside it, and records what it changes."""

import asyncio
import contextlib
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from yoker.errors import StorageError
from yoker.permissions.commands import Access
from yoker.process.environment import child_environment
from yoker.process.program import STDOUT, Program, ProgramResult, require_program, shell_argv
from yoker.process.sandbox.confinement import Confinement
from yoker.process.sandbox.probe import IS_MACOS
from yoker.process.sandbox.sandbox import Sandbox
from yoker.process.supervision import listening_ports, supervise
from yoker.process.watchdog import Watchdog
from yoker.shell.hosts import HostAccess
from yoker.shell.job import Job
from yoker.shell.secret_watch import SecretWatch
from yoker.tools import ToolContext
from yoker.undo.commands import CommandRecorder, Recording

MAX_OFFLINE_BYTES = 5_000_000
BACKGROUND_SHARE = 0.1  # The output of all background jobs gets this much of the event loop's time.


class Launcher:
    """Owns the sandbox and the watchdog, which between them end every command with the session."""

    def __init__(self, sandbox: Sandbox, recorder: CommandRecorder, hosts: HostAccess) -> None:
        self.sandbox = sandbox
        self._recorder = recorder
        self._hosts = hosts
        self._watchdog = Watchdog()
        self._next_background_read = 0.0

    async def run(
        self,
        context: ToolContext,
        confinement: Confinement | None,
        recording: Recording | None,
        job: Job,
    ) -> None:
        """Run `job` to its end. If this is cancelled, it is ended, and still recorded."""
        try:
            require_program("bash")
            folder = context.workspace.require_root()
            argv = shell_argv(job.command)
            environment = child_environment(context.withheld_variables) | self._watchdog.variables
            if confinement is None:
                await self._supervise(job, argv, environment, folder, SecretWatch())
                return
            may_connect = partial(self._hosts.may_connect, job)
            async with self.sandbox.confine(argv, confinement, environment, may_connect) as started:
                watch = SecretWatch(started.find_exposed)
                await self._supervise(job, started.argv, started.variables, folder, watch)
            if watch.exposed:
                job.stop_cause = (
                    f"{context.workspace.relative(Path(watch.exposed))} was changed, so the "
                    "sandbox no longer hid its secrets. Start the command again."
                )
        finally:
            if recording:
                await asyncio.shield(self._record(job, recording))

    async def run_offline(
        self, command: str, context: ToolContext, confinement: Confinement, seconds: float
    ) -> ProgramResult:
        """Run a confined command that is no job, and return the start of its output."""
        output = bytearray()

        async def refuse(host: str, port: int) -> bool:
            return False

        def keep(data: bytes) -> None:
            output.extend(data[: MAX_OFFLINE_BYTES - len(output)])

        environment = child_environment(context.withheld_variables)
        confined = self.sandbox.confine(shell_argv(command), confinement, environment, refuse)
        async with confined as (argv, variables, find_exposed):
            child = Program(argv, variables, confinement.folder, stderr=STDOUT).start()
            assert child.stdout
            ending = await supervise(child, {child.stdout: keep}, seconds)
            if find_exposed():
                output.clear()
        return ProgramResult(ending.status, bytes(output))

    def ports(self, job: Job) -> tuple[int, ...]:
        if not job.pid:
            return ()
        is_confined = job.access is not Access.UNCONFINED
        ports = self.sandbox.ports(job.pid) if is_confined else listening_ports(job.pid)
        return tuple(sorted(ports))

    async def close(self) -> None:
        await asyncio.gather(self.sandbox.close(), self._watchdog.close())

    async def _supervise(
        self,
        job: Job,
        argv: Sequence[str],
        environment: Mapping[str, str],
        folder: Path,
        watch: SecretWatch,
    ) -> None:
        def keep(data: bytes) -> None:
            if watch.is_intact():
                job.add_output(data)

        child = Program(argv, environment, folder, stderr=STDOUT).start()
        assert child.stdout
        job.pid = child.pid
        if job.access is Access.UNCONFINED or IS_MACOS:  # Its sandbox does not end a command.
            self._watchdog.watch(child)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                watch.start(lambda: limit.reschedule(0))
                try:
                    pause_after = partial(self._pause_after, job)
                    ending = await supervise(child, {child.stdout: keep}, None, pause_after)
                finally:
                    watch.stop()
            job.exit = None if watch.exposed else ending

    def _pause_after(self, job: Job, cost: float) -> float:
        """Have the jobs that nobody waits for take turns, so that no key waits for all of them."""
        if job.is_awaited or not job.id:
            return 0
        now = time.monotonic()
        start = max(self._next_background_read, now - cost)
        self._next_background_read = start + cost / BACKGROUND_SHARE
        return self._next_background_read - now

    async def _record(self, job: Job, recording: Recording) -> None:
        try:
            job.changed = await self._recorder.finish(recording)
        except StorageError as error:
            job.notes.append(f"Its changes are not recorded for undo yet. Tell the user: {error}")
