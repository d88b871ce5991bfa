"""Runs commands straight in a sandbox, with no agent around it."""

import asyncio
import contextlib
import os
from dataclasses import dataclass, field

from yoker.process.program import STDOUT, Program
from yoker.process.sandbox.confinement import Confinement
from yoker.process.sandbox.sandbox import Sandbox
from yoker.process.supervision import supervise


@dataclass
class Command:
    """A command that has been started. `asked` has the hosts that it has asked for."""

    pid: int = 0
    status: int | None = None
    output: str = ""
    asked: list = field(default_factory=list)

    def add(self, data):
        self.output += data.decode(errors="replace")


class Box:
    def __init__(self, project, home):
        self.project = project
        self.sandbox = Sandbox(home / ".yoker/storage", [home / ".yoker"])

    async def run(self, script, allow=False, command=None, **paths):
        """`allow` is the answer to each question, or a coroutine function that gives it."""
        command = command or Command()

        async def ask(host, port):
            command.asked.append(f"{host}:{port}")
            return await allow() if callable(allow) else allow

        confinement = Confinement(self.project, **{"writable": (self.project,), **paths})
        confining = self.sandbox.confine(["bash", "-c", script], confinement, dict(os.environ), ask)
        async with confining as (argv, variables, _):
            child = Program(argv, variables, self.project, stderr=STDOUT).start()
            command.pid = child.pid
            command.status = (await supervise(child, {child.stdout: command.add}, 120)).status
        return command

    async def output(self, script, **options):
        """The output of a command that must succeed."""
        command = await self.run(script, **options)
        assert command.status == 0, command.output
        return command.output.strip()

    @contextlib.asynccontextmanager
    async def running(self, script, **options):
        command = Command()
        task = asyncio.create_task(self.run(script, command=command, **options))
        try:
            yield command
        finally:
            task.cancel()
            await asyncio.wait([task])
