"""SIGKILL of the real program in first snapshots, commands, undos and merges."""

import os
import random
import subprocess
import time

import pytest

from support.agents import until
from support.driver import driving
from support.fake_model import Reply
from support.forks import PYTHON, YOKER
from support.kills import NAMES, WORK, fill, running_in, with_unsaved_work
from support.recording import tree
from yoker.hub import commands

SCALE = int(os.environ.get("YOKER_TEST_SCALE", "1"))  # 50 gives 200 moments.
MERGE = """
import asyncio, sys
from pathlib import Path
from yoker.hub import commands, hub, options
from yoker.providers import MockProvider

async def main(id):
    own = hub.Hub(options.SessionOptions(Path.cwd(), provider=lambda: MockProvider([])))
    await own.send(commands.ResumeSession(id))
    preview = await own.send(commands.PreviewMerge(id))
    await own.send(commands.Merge(id, preview.digest))

asyncio.run(main(sys.argv[1]))
"""


@pytest.fixture(params=range(SCALE))
def kill(request, project, home, tmp_path_factory, monkeypatch):
    """Runs a program, and kills it at a seeded moment within `seconds` after `has_begun` holds."""
    rng = random.Random(request.node.name)
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("left")))  # A kill leaves its /tmp.
    fill(project)

    async def run(command, has_begun, seconds):
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
            while not has_begun() and process.poll() is None:
                time.sleep(0.001)
            time.sleep(rng.random() ** 2 * seconds)  # This picks the moment.
            process.kill()
        assert has_begun()
        request.node.user_properties.append(("status", process.returncode))
        await until(lambda: not running_in(home))

    return run


def working(server, command=WORK):
    server.script = [Reply(calls=[("bash", {"command": command})]), Reply("Done.")]
    return ["-p", "Go", "--permission", "auto"]


async def test_in_the_first_snapshot(kill, sandbox, project, home, server, yoker):
    before = with_unsaved_work(project)
    arguments = working(server, "sleep 600")
    await kill([*YOKER, *arguments], lambda: any(home.glob(".yoker/*/*/snapshots/0.sqlite")), 0.1)
    yoker(*working(server))
    assert (project / "moved").exists()
    yoker("undo", "--all", "--yes")
    assert tree(project) == before


async def test_in_a_command_or_its_record(kill, sandbox, project, server, yoker):
    before = with_unsaved_work(project)
    arguments = working(server, f"setsid sleep 600 & touch begun; {WORK}")
    await kill([*YOKER, *arguments], (project / "begun").exists, 0.4)
    yoker("undo", "--all", "--yes")
    assert tree(project) == before


async def test_in_an_undo(kill, sandbox, project, server, yoker, request):
    before = with_unsaved_work(project)
    yoker(*working(server))
    after = tree(project)
    undo = ["undo", "--all", "--yes"]
    await kill([*YOKER, *undo], lambda: not (project / "moved/file95").exists(), 0.15)
    if random.Random(request.node.name).choice([True, False]):
        yoker("undo", "--redo", "--yes")
        assert tree(project) == after
    yoker(*undo)
    assert tree(project) == before


async def test_in_a_merge(kill, project, home):
    async with driving(project, "Done.") as app:
        app.info = await app.hub.send(commands.NewSession(worktree=True))
        await app.say("Work")
        subprocess.run(["bash", "-c", WORK], cwd=app.info.workspace, check=True)
    (project / "README.md").write_text("The user's own work.\n")
    before = tree(project)
    id = app.info.id
    await kill([PYTHON, "-c", MERGE, id], lambda: not (project / NAMES[5]).exists(), 0.2)
    async with driving(project, resume=id) as app:
        if tree(project) == before:
            await app.send(commands.Merge, (await app.send(commands.PreviewMerge)).digest)
        assert (project / "moved/file5").exists()
        assert all((project / name).read_text().startswith("new") for name in NAMES[::6])
        preview = await app.send(commands.PreviewMerge, takes_back=True)
        await app.send(commands.Merge, preview.digest, takes_back=True)
    assert tree(project) == before
