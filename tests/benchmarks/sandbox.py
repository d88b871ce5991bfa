"""Times `true` in the sandbox, with more and more hidden files."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from yoker.process.sandbox.confinement import Confinement
from yoker.process.sandbox.sandbox import Sandbox
from yoker.process.sandbox.self_test import sandbox_problem

RUNS = 20
TRUE = ["bash", "-c", "true"]


async def refuse(host, port):
    return False


async def confined(sandbox, confinement):
    start = time.perf_counter()
    async with sandbox.confine(TRUE, confinement, dict(os.environ), refuse) as (argv, variables, _):
        subprocess.run(argv, env=variables, check=True)
    return (time.perf_counter() - start) * 1000


async def main(folder):
    start = time.perf_counter()
    if problem := await sandbox_problem():
        print(problem, file=sys.stderr)
        return
    print(f"The self-test: {(time.perf_counter() - start) * 1000:.0f} ms")
    project = folder / "project"
    project.mkdir()
    sandbox = Sandbox(folder / "storage", [])
    await confined(sandbox, Confinement(project, readable=(project,)))
    for count in (0, 100, 1_000):
        hidden = tuple(project / f"part{number // 10}/{number}.key" for number in range(count))
        for path in hidden:
            path.parent.mkdir(exist_ok=True)
            path.touch()
        confinement = Confinement(project, writable=(project,), hidden=hidden)
        first, *later = [await confined(sandbox, confinement) for _ in range(RUNS)]
        print(f"The first command with {count:,} hidden files: {first:.0f} ms")
        print(f"A later one: {median(later):.0f} ms")
    await sandbox.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(main(Path(name).resolve()))
