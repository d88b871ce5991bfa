"""The record of commands: whose change it is, where the promise ends, and bad input."""

import json
import os
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.agents import calling, until
from support.driver import driving
from support.forks import PYTHON
from support.recording import commit_all, recorded, tree
from yoker.config import Mode
from yoker.errors import StorageError
from yoker.hub import commands
from yoker.undo import snapshot
from yoker.undo.versions import MAX_FILE_BYTES, content_name

KILLED = """
import asyncio, os, signal, sys
from pathlib import Path
from support.recording import recorded

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with recorded(Path.cwd()) as record:
        if sys.argv[1] == "snapshot":
            record.workspace.secrets.is_secret_file = lambda path, *_: "last" in path and die()
        async with record.running("rm README.md; make"):
            os.remove("README.md")
            Path("made").write_text("x")
            die()

asyncio.run(main())
"""


def make(root, *names, text="text\n"):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def names(root, paths):
    return sorted(str(path.relative_to(root)) for path in paths)


def store_size(record):
    return sum(path.stat().st_size for path in (record.storage / "snapshots").iterdir())


async def test_review_describes_each_kind_of_change_and_a_fork_undoes_them(project):
    make(project, "old.txt", text="moved\n")
    make(project, "run.sh", "gone/file")
    before = tree(project)
    command = (
        "mv old.txt new.txt; chmod 700 run.sh; rm -r gone; ln -s run.sh link; mkdir empty; "
        r"printf '\0' > data; echo {} > .mcp.json"
    )
    async with driving(project, calling("bash", command=command), "Done.", mode=Mode.YOLO) as app:
        await app.say("go")
        files = await app.send(commands.NetChanges)
        assert [(file.path, file.remark, file.decides_what_runs) for file in files] == [
            (".mcp.json", "new", True),
            ("data", "new, binary", False),
            ("gone/file", "deleted", False),
            ("link", "new", False),
            ("new.txt", "renamed from old.txt", False),
            ("old.txt", "renamed to new.txt", False),
            ("run.sh", "mode 644 to 700", False),
            ("empty/", "new", False),
        ]
        await app.reverse("file", path="gone/file")
        assert (project / "gone/file").exists()
        app.info = await app.send(commands.Fork)
        await app.reverse("undo")
    assert tree(project) == before


async def test_a_long_command_is_certain_only_of_what_it_names(project):
    make(project, "named", "mine", "tests/test_a.py", "build/deep/out")
    async with recorded(project) as record:
        command = "sed -i s/a/b/ named && rm -r build; pytest tests/test_a.py tests"
        async with record.running(command, seconds=10) as changed:
            make(project, "named", "mine", "tests/test_a.py", "tests/new/file", text="new\n")
            shutil.rmtree(project / "build")
        assert [file.path for file in changed if file.is_certain] == ["build/deep/out", "named"]
        plan = record.take_back(ticked=["tests/new/file"])
    assert [file.path for file in plan.unticked] == ["mine", "tests/test_a.py"]
    assert (project / "mine").read_text() == "new\n"
    assert (project / "named").read_text() == (project / "build/deep/out").read_text() == "text\n"
    assert not (project / "tests/new").exists()


async def test_keeping_all_that_is_uncertain_lets_undo_go_on(project):
    async with recorded(project) as record:
        await record.run("touch first")
        record.turn = 2
        await record.run("cd . && eval 'touch second'", seconds=10)
        for offered, taken in ((["second"], []), ([], ["first"])):
            plan = record.undo.last_turn()
            assert [file.path for file in plan.unticked] == offered
            assert [file.path for file in plan.files] == taken
            record.undo.apply(plan, 2)
    assert (project / "second").exists()


async def test_what_another_session_writes_meanwhile_is_not_the_commands(project):
    async with recorded(project) as one, recorded(project, "two") as other:
        async with one.running("work") as changed:
            other.edit(project / "README.md", b"Theirs.\n")
            await other.run("touch theirs")
            make(project, "ours")
        assert [file.path for file in changed] == ["ours"]


async def test_git_lends_only_exact_bytes_and_is_never_written(project):
    (project / "big").write_bytes(os.urandom(2_000_000))
    make(project, ".gitattributes", text="*.txt text=auto\n")
    make(project, ".gitignore", text="ignored\n")
    make(project, "crlf.txt", "ignored", text="one\r\n")
    commit_all(project)
    make(project, "README.md", text="# Lighthouse\n\nIt counts SHIPS.\n")
    before = tree(project), tree(project / ".git")
    async with recorded(project) as record:
        await record.commands.survey()
        assert store_size(record) < 200_000
        await record.run("rm *")
        record.take_back()
    assert (tree(project), tree(project / ".git")) == before


async def test_the_survey_follows_the_workspace(project):
    make(project, "src/a.py", "Makefile", ".vscode/tasks.json", "scripts/check", "app/.env")
    make(project, ".github/workflows/ci.yml", "workflows/job.py", "target/CACHEDIR.TAG")
    (project / ".git/hooks").mkdir(exist_ok=True)
    (project / ".git/hooks/pre-commit").symlink_to("../../scripts/check")
    async with recorded(project) as record:
        survey = await record.commands.survey()
        protected = [".git", ".github/workflows", ".vscode", "scripts/check"]
        assert names(project, survey.read_only) == protected
        assert names(project, survey.hidden) == ["app/.env"]
        (project / "app").rename(project / "web")
        make(project, "target/secrets.json", ".aws/config")
        make(project, "src/a.py", text="PuTTY-User-Key-File-3: dummy\n")
        (project / ".env").symlink_to("workflows/job.py")
        subprocess.run(["git", "init", "-q", "nested"], check=True)
        with socket.socket(socket.AF_UNIX) as server:
            server.bind("server.sock")
        survey = await record.commands.survey()
        hidden = [".aws", "src/a.py", "target/secrets.json", "web/.env", "workflows/job.py"]
        assert names(project, survey.hidden) == hidden
        assert names(project, survey.read_only) == sorted([*protected, "nested/.git"])
        assert names(project, survey.sockets) == ["server.sock"]
        assert b"PuTTY" not in (record.storage / "snapshots/0.sqlite").read_bytes()


async def test_caches_are_left_out_but_no_command_makes_a_folder_one(project):
    make(project, "node_modules/x/index.js", "src/a.py", "nested/file", "vendored/node_modules/y")
    make(project, "env/pyvenv.cfg", "env/lib/kept")
    commit_all(project, "vendored")
    subprocess.run(["git", "init", "-q", "nested"], check=True)
    async with recorded(project) as record:
        assert not await record.run("mkdir src/__pycache__ .ruff_cache; touch .ruff_cache/x")
        assert not await record.run("rm env/pyvenv.cfg")
        await record.run("touch src/CACHEDIR.TAG src/pyvenv.cfg")
        await record.run("rm -r src node_modules nested/file vendored")
        [label] = record.take_back().cannot_undo
    assert "(in node_modules, which undo leaves)" in label
    assert os.path.exists("env/lib/kept")
    assert all(map(os.path.exists, ["src/a.py", "nested/file", "vendored/node_modules/y"]))


async def test_the_users_files_beside_a_virtual_environment_are_saved_and_hidden(project):
    make(project, "app/pyvenv.cfg", "app/CACHEDIR.TAG", "app/main.py", "app/.env")
    make(project, "env/pyvenv.cfg", "env/bin/tool")
    async with recorded(project) as record:
        assert names(project, (await record.commands.survey()).hidden) == ["app/.env"]
        changed = await record.run("rm app/main.py env/bin/tool")
        assert [file.path for file in changed] == ["app/main.py"]
        record.take_back()
    assert (project / "app/main.py").exists()


async def test_what_is_too_big_is_read_only_and_never_deleted(project, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_STORE_BYTES", 1_000_000)
    make(project, *(f"data/raw/{number}" for number in range(100)), text="x" * 30_000)
    make(project, "data/load.py", "videos/film", "log")
    os.truncate(project / "videos/film", MAX_FILE_BYTES + 1)
    async with recorded(project) as record:
        survey = await record.commands.survey()
        assert names(project, survey.read_only) == [".git", "data/raw", "videos/film"]
        assert store_size(record) < 1_000_000
        async with record.running("work"):
            shutil.copy("videos/film", "copy")
            os.truncate(project / "log", MAX_FILE_BYTES + 1)
        assert record.take_back().cannot_undo
    assert (project / "log").read_text() == "text\n"
    assert os.path.getsize("copy") == os.path.getsize("log.kept") == MAX_FILE_BYTES + 1


async def test_what_is_not_saved_moves_back_with_its_folder(project):
    make(project, "app/.env", "app/node_modules/x/index.js", "app/main.js")
    before = tree(project)
    async with recorded(project) as record:
        await record.run("mv app web")
        await record.run("mkdir packages; mv web packages")
        after = tree(project)
        assert not record.take_back().cannot_undo
        assert tree(project) == before
        record.undo.apply(record.undo.redo(), 1)
    assert tree(project) == after


async def test_added_folders_and_hard_links_are_recorded(project, home):
    make(home, "library/file")
    os.link(project / "README.md", project / "twin")
    before = tree(project), tree(home / "library")
    async with recorded(project) as record:
        await record.commands.survey()
        record.workspace.use_folders([str(home / "library")])
        changed = await record.run("rm ../library/file; echo more >> twin")
        assert [file.path for file in changed] == [f"{home}/library/file", "README.md", "twin"]
        record.take_back()
    assert (tree(project), tree(home / "library")) == before


async def test_the_home_is_searched_for_secrets_and_never_saved(project, home):
    make(home, ".ssh/id_rsa", "project/.env")
    async with recorded(home) as record:
        survey = await record.commands.survey()
        assert names(home, survey.hidden) == [".ssh", "project/.env"]
        assert "no snapshot" in survey.unrecordable
        with pytest.raises(StorageError, match="no snapshot"):
            await record.run("true")
    assert not record.storage.exists()


async def test_more_changes_than_the_kernel_queues_are_all_found(project):
    async with recorded(project) as record:
        await record.run("mkdir many")
        changed = await record.run("cd many; seq 6000 | xargs touch; rm ../README.md")
        assert len(changed) == 6001
        assert len(list((record.storage / "one.checkpoints").iterdir())) == 2


async def test_on_a_full_disk_a_command_is_recorded_later_and_the_next_is_refused(project):
    (project / "only").write_bytes(os.urandom(300_000))
    before = tree(project)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    async with recorded(project) as record:
        recording = await record.commands.begin("rm only", is_confined=True)
        (project / "only").unlink()
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))
        try:
            with pytest.raises(StorageError):
                await record.commands.finish(recording)
            with pytest.raises(StorageError):
                await record.run("rm README.md")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        await record.commands.settle()
        record.take_back()
    assert tree(project) == before


@pytest.mark.parametrize("moment", ["snapshot", "command"])
async def test_a_kill_loses_nothing(project, moment):
    make(project, "deep/last")
    before = tree(project)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    killed = subprocess.run([PYTHON, "-c", KILLED, moment], env=environment)
    assert killed.returncode == -signal.SIGKILL
    async with recorded(project, "two") as other:  # It takes over the snapshot.
        assert [file.path for file in await other.run("rm deep/last")] == ["deep/last"]
        other.take_back()
    if moment == "command":
        async with recorded(project) as record:
            assert [file.path for file in record.undo.since(0).unticked] == ["made"]
            record.take_back(ticked=["made"])
    assert tree(project) == before


async def test_a_damaged_snapshot_is_made_again_and_an_old_one_is_pruned(project):
    async with recorded(project) as record:
        old = record.storage.parent / "other/snapshots/0.sqlite"
        make(project, old, record.storage / "snapshots/0.sqlite", text="not a database" * 99)
        os.utime(old, (0, 0))
        assert await record.run("rm README.md")
    assert not old.exists()


async def test_a_journal_of_version_1_goes_on_in_version_2(project):
    before = tree(project)
    make(project, "x/y/new")
    async with recorded(project) as record:
        files = [["x/y/new", "", content_name(b"text\n")]]
        line = {"version": 1, "kind": "edit", "turn": 1, "files": files, "folders": ["x/y", "x"]}
        make(record.storage, "one.checkpoints/journal.jsonl", text=json.dumps(line))
        await record.run("chmod +x x/y/new; touch x/more")
        record.take_back()
    assert tree(project) == before


async def test_in_a_big_repository_the_snapshot_begins_as_the_user_types(project, home):
    make(project, *(f"{'long' * 50}/{number}" for number in range(800)))
    commit_all(project)
    async with driving(project, mode=Mode.AUTO) as app:
        await app.send(commands.WarmUp)
        await until(lambda: any(home.glob(".yoker/*/*/snapshots/0.sqlite")))
