"""SIGKILL of the real app in a terminal: in a snapshot, a command, an undo and a merge."""

import random
import subprocess
import time

import pytest

from support.app import in_terminal, wait
from support.fake_model import Reply
from support.kills import NAMES, WORK, fill, running_in, with_unsaved_work
from support.mangling import SCALE  # 50 gives 200 moments.
from support.recording import commit_all, tree


def confirm(terminal, has_begun):
    """Press Enter until it counts, which it does only after a pause in the typing."""
    for _ in range(60):
        terminal.send("\r")
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            if has_begun():
                return
            time.sleep(0.001)
    raise TimeoutError(terminal.screen())


def contents(files):
    """Leave out the modes, of which a merge brings only what git knows."""
    return {name: held for name, (_, held) in files.items() if name != ".git"}


@pytest.mark.parametrize("seed", range(SCALE))
def test_a_kill_loses_nothing_and_leaves_nothing_running(
    seed, sandbox, project, home, server, yoker, tmp_path_factory, monkeypatch
):
    rng = random.Random(seed)
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("left")))  # A kill leaves its /tmp.
    fill(project)
    before = with_unsaved_work(project)

    def kill_within(seconds):
        time.sleep(rng.random() ** 2 * seconds)  # This picks the moment.
        terminal.process.kill()
        wait(lambda: not running_in(home))

    def has_undo():
        journals = home.glob(".yoker/*/*/*.checkpoints/journal.jsonl")
        return any('"undo"' in journal.read_text() for journal in journals)

    with in_terminal() as terminal:
        server.script = [Reply(calls=[("bash", {"command": "sleep 600"})])]
        terminal.send("Wait\r")
        wait(lambda: any(home.glob(".yoker/*/*/snapshots/0.sqlite")))
        kill_within(0.1)

    with in_terminal() as terminal:
        command = f"setsid sleep 600 & touch begun; {WORK}"
        server.script = [Reply("I begin.", calls=[("bash", {"command": command})])]
        terminal.send("Do the work\r")
        wait((project / "begun").exists)
        kill_within(0.5)

    with in_terminal("--continue", ready="I begin.") as terminal:
        terminal.send("/undo\r")
        if "tick all" in terminal.until("Esc cancel"):
            terminal.send("a")
            terminal.until("stays as it is", gone=True)
        confirm(terminal, has_undo)
        kill_within(0.2)
    yoker("undo", "--all", "--yes")
    assert tree(project) == before

    commit_all(project)
    with in_terminal("--worktree") as terminal:
        terminal.send("Hello\r")
        terminal.until("FAKE-REPLY")
        [worktree] = home.glob("project.worktrees/*")
        subprocess.run(["bash", "-c", WORK], cwd=worktree, check=True)
        work = tree(worktree)
        terminal.send("/merge\r")
        terminal.until("Enter merge")
        confirm(terminal, lambda: not (project / NAMES[5]).exists())
        kill_within(0.2)
    assert tree(worktree) == work
    yoker("--continue", "-p", "Is all there?")
    assert contents(tree(project)) in (contents(before), contents(work))
