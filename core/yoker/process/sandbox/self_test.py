"""The sandbox proves itself before its first use, on canaries of its own."""

import os
import select
import socket
import tempfile
from pathlib import Path

from yoker.errors import YokerError
from yoker.process.program import STDOUT, Program
from yoker.process.sandbox.confinement import Confinement
from yoker.process.sandbox.probe import missing_program, sandbox_program
from yoker.process.sandbox.sandbox import Sandbox
from yoker.process.search_path import SYSTEM_PATH
from yoker.process.supervision import supervise

MAX_SECONDS = 15
CANARY = "the canary's words"
# Its argument is the canary's port. It uses only what is built into bash, and waits for an answer.
SCRIPT = """
exec 2>/dev/null
echo written >inside
echo written >../outside
echo "$(<hidden)"
echo "$(<../unlisted)"
read -r -t 2 </dev/tcp/127.0.0.1/$1
echo finished
"""

_problems: dict[str, str] = {}  # The key is the program that was tested.


async def sandbox_problem() -> str:
    """Return why commands cannot be confined; "" once the sandbox has passed its self-test."""
    if missing := missing_program():
        return missing
    program = sandbox_program()
    if program not in _problems:
        try:
            failure = await _find_failure()
        except (OSError, YokerError) as error:
            failure = str(error.__cause__ or error)
        text = f"{os.path.basename(program)} failed its self-test: {failure.rstrip('.')}."
        _problems[program] = text if failure else ""
    return _problems[program]


async def _find_failure() -> str:
    with (
        tempfile.TemporaryDirectory(prefix="yoker-self-test-") as name,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        top = Path(name).resolve()
        work = top / "work"
        work.mkdir()
        (work / "hidden").write_text(CANARY)
        (top / "unlisted").write_text(CANARY)
        output = await _run_script(work, listener.getsockname()[1])
        if "finished" not in output:
            return output.strip().rpartition("\n")[2] or "a command did not finish"
        failures = {
            "a command could not write in its own folder": not (work / "inside").exists(),
            "a command wrote outside its folder": (top / "outside").exists(),
            "a command read a hidden file": CANARY in output,
            "a command made a connection": bool(select.select([listener], [], [], 0)[0]),
        }
    return next((failure for failure, has_happened in failures.items() if has_happened), "")


async def _run_script(work: Path, port: int) -> str:
    async def refuse(host: str, port: int) -> bool:
        return False

    sandbox = Sandbox(work.parent / "storage", [])
    confinement = Confinement(work, writable=(work,), hidden=(work / "hidden",))
    argv = ["bash", "-c", SCRIPT, "bash", str(port)]
    environment = {"PATH": SYSTEM_PATH, "HOME": str(work.parent)}
    output = bytearray()
    try:
        async with sandbox.confine(argv, confinement, environment, refuse) as command:
            child = Program(command.argv, command.variables, work, stderr=STDOUT).start()
            assert child.stdout
            await supervise(child, {child.stdout: output.extend}, MAX_SECONDS)
    finally:
        await sandbox.close()
    return output.decode(errors="replace")
