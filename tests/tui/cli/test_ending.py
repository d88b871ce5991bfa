"""A signal in mid-turn leaves a whole session, and no process or copy behind."""

import json
import signal
import subprocess
import sys

import psutil
import pytest
import tomli_w

from support import TESTS
from support.agents import until
from support.daemon import ID, started
from support.driver import driving
from support.forks import PYTHON
from support.packages import as_zip
from yoker import events
from yoker.config import Mode

SLOW_CALL = "call bash " + json.dumps({"command": "touch begun; sleep 600"})
MCP_SERVER = str(TESTS / "support/mcp_server.py")


@pytest.fixture(autouse=True)
def scratch(server, home, monkeypatch):
    (home / ".yoker").mkdir()
    (home / ".yoker/init.lua").write_text("yuke.on('done', function() end)")
    (folder := home / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("YOKER_TRUST_SOURCE", "1")
    yield
    assert not list(folder.iterdir())


async def end_in_mid_call(process, project, *numbers):
    await until((project / "begun").exists)
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2  # They are the shell and the Lua VM.
    for number in numbers:
        process.send_signal(number)
    await until(lambda: process.poll() is not None)
    await until(lambda: not any(map(is_running, children)))
    async with driving(project, resume=ID, mode=Mode.YOLO) as driver:
        assert [result.status for result in driver.seen(events.ToolResultEvent)] == ["cancelled"]
        assert not driver.seen(events.NoticeEvent)
    (log,) = project.parent.glob(".yoker/workspaces/*/*.jsonl")
    assert '"role":"tool"' in log.read_text()


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def ignoring(*numbers):
    def prepare():
        for number in (signal.SIGHUP, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN if number in numbers else signal.SIG_DFL)

    return prepare


@pytest.mark.parametrize(
    ("ignored", "sent"),
    [
        ([], [signal.SIGHUP, signal.SIGHUP]),
        ([signal.SIGHUP, signal.SIGINT], [signal.SIGHUP, signal.SIGTERM]),  # `nohup ... &`
    ],
)
async def test_a_loop(home, project, ignored, sent):
    command = [sys.executable, "-m", "yoker", "loop", as_zip(home, {"agent.toml": ""})]
    command += ["--prompt", SLOW_CALL, "--permission", "yolo", "--session-id", ID]
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": ignoring(*ignored)}
    with subprocess.Popen(command, **options) as process:
        try:
            await end_in_mid_call(process, project, *sent)
        finally:
            process.kill()
        assert "Stopped: interrupted" in process.stderr.read()


async def test_the_daemon(home, project):
    harbor = {"command": PYTHON, "args": [MCP_SERVER], "wait_seconds": 0}
    with (home / ".yoker.toml").open("a") as file:
        file.write(tomli_w.dumps({"mcp": {"harbor": harbor}}))
    with started() as daemon:
        async with daemon.client() as client:
            await client.start(SLOW_CALL, permission="yolo")
            # They are the Lua VM, the MCP server, the command and the watchdog.
            await until(lambda: len(psutil.Process(daemon.process.pid).children()) >= 4)
            await end_in_mid_call(daemon.process, project, signal.SIGHUP, signal.SIGTERM)
        assert daemon.process.returncode == 0
