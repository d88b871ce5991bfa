import asyncio
import contextlib
import os
import resource
import subprocess
import threading

import pytest

from support import ROOT
from support.agents import until
from support.app import in_terminal
from support.fake_model import Reply
from support.forks import PYTHON, YOKER
from support.gasp import LOG, entries, git, has_logged, private_texts, runs, sound_clone

EXAMPLE = ROOT / "examples/gasp_emit.py"


@pytest.fixture
def repo(tmp_path):
    git(".", "config", "--global", "yoker.commitText", "true")
    return tmp_path / "runs"


@contextlib.asynccontextmanager
async def in_mid_run(server, repo, prompt):
    """A process whose model has not answered yet, and the event that lets it."""
    hold = threading.Event()
    asked = len(server.chats)
    server.script = [Reply("Wait.", hold=hold)]
    command = [*YOKER, "--gasp", repo, "-p", prompt]

    def is_recorded():
        files = [*repo.glob(LOG), *repo.glob(".agent/waiting/*.jsonl")]
        return any(f'"prompt_summary":"{prompt}"' in file.read_text() for file in files)

    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            await until(lambda: len(server.chats) > asked and is_recorded())
            yield process, hold
        finally:
            process.kill()
            hold.set()


def test_the_example_emits_what_the_checker_passes(repo, yoker):
    subprocess.run([PYTHON, EXAMPLE, repo], check=True, capture_output=True)
    clone = sound_clone(repo)
    model = ["model.called", "model.finished"]
    kinds = [entry["kind"] for entry in entries(clone)]
    assert len(kinds) == 15
    assert [kind for kind in kinds if kind != "state.ops_applied"] == [
        *("goal.created", "run.started", *model),
        *("tool.called", "tool.finished", *model, "run.finished"),
    ]
    done = yoker("gasp", "check", clone)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "7 of 7 checks pass.")
    (clone / "identity/IDENTITY.md").write_text("Someone else.")
    done = yoker("gasp", "check", clone)
    assert (done.returncode, "✗ 6 restore" in done.stdout) == (1, True)
    assert "is not a folder" in yoker("gasp", "check", "nowhere").stderr
    assert yoker("gasp", "check").returncode == 2


def test_oneshot_and_batch_record_and_without_the_flag_nothing_loads(server, yoker, home):
    assert yoker("--gasp=~/runs", "-p", "a").stderr == ""
    yoker("--gasp", "../runs", stdin="b\n/new\nc\n")
    assert runs(sound_clone(home / "runs")) == [("(1 character)", "completed")] * 3
    kept = [row["task"] for row in private_texts(home / "runs").values() if "task" in row]
    assert sorted(kept) == ["a", "b", "c"]
    imports = yoker("-p", "a", env=os.environ | {"PYTHONVERBOSE": "1"}).stderr
    assert ("'yoker.hub'" in imports, "'yoker.gasp'" in imports) == (True, False)


def test_the_app_records_and_shows_a_failure(server, repo):
    lease = repo / ".agent/lease"
    with in_terminal("--gasp", str(repo)) as terminal:
        terminal.send("a\r")
        terminal.until("FAKE-REPLY 1")
        asyncio.run(until(lambda: has_logged(repo, "run.finished") and not lease.exists()))
        lease.write_text("garbled")
        terminal.send("b\r")
        terminal.until("GASP recording failed")
        terminal.until("FAKE-REPLY 2")
    assert runs(sound_clone(repo)) == [("a", "completed")]


def test_an_unusable_path_is_one_line_and_the_answer_still_comes(server, yoker):
    done = yoker("--gasp", ".", "-p", "a")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "FAKE-REPLY 1\n", 1)
    assert "has other files" in done.stderr
    assert yoker("--gasp", ".", stdin="a\nb\n").stderr.count("GASP recording failed") == 1


def test_a_full_disk_tears_no_line(server, yoker, repo):
    yoker("--gasp", repo, "-p", "a")
    before = (repo / LOG).read_bytes()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20,) * 2)

    done = yoker("--gasp", repo, "--no-persist", "-p", "b", preexec_fn=fill_the_disk)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "FAKE-REPLY 1\n", 1)
    assert (repo / LOG).read_bytes() == before


async def test_runs_that_are_killed_are_closed_by_the_next(server, yoker, repo):
    async with in_mid_run(server, repo, "a"), in_mid_run(server, repo, "b"):
        pass
    sound_clone(repo)
    assert (repo / ".agent/lease").exists()
    assert yoker("--gasp", repo, "-p", "c").stderr == ""
    expected = [("a", "interrupted"), ("b", "interrupted"), ("c", "completed")]
    assert runs(sound_clone(repo)) == expected


async def test_a_second_process_neither_waits_nor_loses_its_run(server, yoker, repo):
    async with in_mid_run(server, repo, "a") as (first, hold):
        assert yoker("--gasp", repo, "-p", "b").stderr == ""
        hold.set()
        assert first.wait(30) == 0
    assert runs(sound_clone(repo)) == [("a", "completed"), ("b", "completed")]


def test_processes_that_start_together_share_one_new_repository(repo):
    processes = [subprocess.Popen([PYTHON, EXAMPLE, repo]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert runs(sound_clone(repo)) == [("touch hello.txt", "completed")] * 4
