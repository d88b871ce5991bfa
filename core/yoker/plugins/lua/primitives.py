"""What a script can do outside its VM: files, commands, HTTP, JSON, variables, the log."""

import asyncio
import json
import logging
import os
from collections.abc import Iterable
from functools import partial
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from yoker.errors import ToolError
from yoker.plugins.lua.files import LuaFiles
from yoker.plugins.lua.options import LuaOptions
from yoker.plugins.lua.vm import Primitives
from yoker.process.environment import child_environment, is_withheld
from yoker.process.program import Program, shell_argv
from yoker.process.supervision import supervise
from yoker.text import decode, encode
from yoker.tools import ToolContext
from yoker.tools.bash import MAX_SECONDS
from yoker.tools.extension import ExtensionHost

MAX_BODY_BYTES = 50_000_000
DEFAULT_OUTPUT_BYTES = 100_000

logger = logging.getLogger("yoker.lua")
logger.setLevel(logging.INFO)  # A script's log is wanted, whatever `logging.level` says.


class ExecOptions(LuaOptions):
    cwd: str = "."
    timeout_ms: PositiveFloat = MAX_SECONDS * 1000
    env: dict[str, str] = {}
    max_output: PositiveInt = DEFAULT_OUTPUT_BYTES


class HttpOptions(LuaOptions):
    headers: dict[str, str] = {}
    body: str | None = None
    payload: Any = Field(default=None, alias="json")
    timeout_ms: PositiveFloat = 60_000


class OutputCapture:
    """The start of what a command printed."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        fitting = data[: self._limit - len(self._kept)]
        self._kept += fitting
        self._dropped += len(data) - len(fitting)

    def __str__(self) -> str:
        marker = f"... [truncated {self._dropped} bytes]" if self._dropped else ""
        return decode(bytes(self._kept)) + marker


def primitives(host: ExtensionHost, files: LuaFiles, *, for_a_tool: bool) -> Primitives:
    """Return the functions under `yuke`.

    A tool acts on the model's words, so its paths pass the guard and it is shown no key.
    """
    context = host.context

    def variable(name: str) -> str | None:
        if for_a_tool and is_withheld(name, context.withheld_variables):
            return None
        return os.environ.get(name)

    async def execute(command: str | list[str], options: ExecOptions | None = None) -> object:
        if for_a_tool:  # Only the program is named, as the script may pass it a key.
            words = command.split() if isinstance(command, str) else command
            program = next((word for word in words if "=" not in word), "")
            host.before_command(f"yuke.exec: {program}")
        return await _execute(context, command, options or ExecOptions())

    return {
        **files.primitives,
        **{f"http.{method}": partial(_fetch, method) for method in ("get", "post", "put")},
        "exec": execute,
        "env.get": variable,
        "json.encode": as_json,
        "json.decode": _from_json,
        "log": _log,
        "sleep": _sleep,
    }


def as_json(value: Any = None) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, allow_nan=False)


def _from_json(text: str) -> Any:
    return json.loads(text)


def as_printed(values: Iterable[Any]) -> str:
    """Return the line that `print` makes of these values."""
    return " ".join(v if isinstance(v, str) else json.dumps(v, default=repr) for v in values)


def _log(*values: Any) -> None:
    text = as_printed(values)
    logger.info("%s", "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text))


async def _sleep(milliseconds: NonNegativeFloat) -> None:
    await asyncio.sleep(milliseconds / 1000)


async def _execute(context: ToolContext, command: str | list[str], options: ExecOptions) -> object:
    argv = shell_argv(command) if isinstance(command, str) else command
    environment = child_environment(context.withheld_variables) | options.env
    folder = context.workspace.root / os.path.expanduser(options.cwd)
    process = Program(argv, environment, folder).start()
    assert process.stdout and process.stderr
    stdout = OutputCapture(options.max_output)
    stderr = OutputCapture(options.max_output)
    listeners = {process.stdout: stdout.add, process.stderr: stderr.add}
    status = (await supervise(process, listeners, options.timeout_ms / 1000)).status
    code = -1 if status is None or status < 0 else status
    return {"stdout": str(stdout), "stderr": str(stderr), "code": code, "timed_out": status is None}


async def _fetch(method: str, url: str, options: HttpOptions | None = None) -> object:
    from yoker.network.bodies import BodyRefusedError
    from yoker.network.client import new_client

    options = options or HttpOptions()
    sent: dict[str, Any] = (
        {"json": options.payload} if options.body is None else {"content": encode(options.body)}
    )
    client = new_client(MAX_BODY_BYTES, timeout=None)
    try:
        async with asyncio.timeout(options.timeout_ms / 1000), client:
            response = await client.request(method, url, headers=options.headers, **sent)
    except BodyRefusedError as error:
        raise ToolError(f"the answer {error}.") from None
    except TimeoutError:
        raise ToolError(f"there was no whole answer in {options.timeout_ms:g} ms.") from None
    return {"status": response.status_code, "body": decode(response.content)}
