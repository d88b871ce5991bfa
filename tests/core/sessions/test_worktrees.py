"""A session in a worktree of its own, and the merging of its work."""

import os
import subprocess
from pathlib import Path

import pytest

from support.agents import calling
from support.driver import driving
from support.forks import PYTHON
from support.gasp import git
from yoker import events
from yoker.errors import StorageError, UnmergedWorkError, ValidationError
from yoker.hub import commands as hub
from yoker.hub import saved
from yoker.hub.review import DraftCommit
from yoker.settings import Mode

LINES = "".join(f"line {number}\n" for number in range(20))
KILLED_MERGE = """
import asyncio, os, sys
from pathlib import Path
from yoker.hub import commands, hub, options
from yoker.providers import MockProvider

def die(event, arguments):
    if event == "os.rename" and str(arguments[1]) == os.path.abspath("z.txt"):
        os._exit(9)

async def main(id):
    own = hub.Hub(options.SessionOptions(Path.cwd(), provider=lambda: MockProvider([])))
    await own.send(commands.ResumeSession(id))
    preview = await own.send(commands.PreviewMerge(id))
    sys.addaudithook(die)
    await own.send(commands.Merge(id, preview.digest))

asyncio.run(main(sys.argv[1]))
"""


@pytest.fixture(autouse=True)
def committed(project):
    write(project, {"a.txt": LINES, "src/b.txt": "b\n", ".gitignore": "*.local\n__pycache__\n"})
    git(project, "add", ".")
    git(project, "commit", "-m", "first")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def state(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {
        str(path.relative_to(folder)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in paths
    }


async def enter(driver, command=None):
    driver.info = await driver.hub.send(command or hub.NewSession(worktree=True))
    return Path(driver.info.workspace)


async def merge(driver, **options):
    preview = await driver.send(hub.PreviewMerge, **options)
    await driver.send(hub.Merge, preview.digest, **options)
    return [file.path for file in preview.files]


async def test_a_merge_goes_around_the_users_work_brings_only_the_new_and_can_be_undone(project):
    async with driving(project) as driver:
        tree = await enter(driver)
        write(tree, {"a.txt": LINES.replace("line 1\n", "agent\n"), "new/deep/ü x.sh": "x"})
        git(tree, "commit", "-am", "part")
        (tree / "new/deep/ü x.sh").chmod(0o755)
        (tree / "src/b.txt").unlink()
        (tree / "src").rmdir()
        (tree / "src").symlink_to("new")
        write(project, {"README.md": "stashed"})
        git(project, "stash")
        write(project, {"a.txt": LINES.replace("line 18", "user"), "own.txt": "staged"})
        git(project, "add", "own.txt")
        before = state(project)
        index = (project / ".git/index").read_bytes()

        assert await merge(driver) == ["a.txt", "new/deep/ü x.sh", "src", "src/b.txt"]
        both = LINES.replace("line 1\n", "agent\n").replace("line 18", "user")
        assert (project / "a.txt").read_text() == both
        assert os.access(project / "src/deep/ü x.sh", os.X_OK)
        assert (project / ".git/index").read_bytes() == index
        assert git(project, "stash", "list")
        assert await driver.send(hub.IsMergeLast)

        await merge(driver, takes_back=True)
        assert state(project) == before
        await merge(driver)
        write(project, {"a.txt": "the user rewrote it"})
        write(tree, {"later.txt": "x"})
        stale = await driver.send(hub.PreviewMerge)
        write(tree, {"later.txt": "y"})
        with pytest.raises(ValidationError, match="changed since the preview"):
            await driver.send(hub.Merge, stale.digest)
        assert await merge(driver) == ["later.txt"]


async def test_a_clash_changes_nothing_and_is_resolved_in_the_agents_own_files(project):
    async with driving(project) as driver:
        tree = await enter(driver)
        write(tree, {"a.txt": LINES.replace("line 5", "agent"), "c.bin": "\0a", "fine.txt": "x"})
        write(tree, {"src/b.txt": "changed"})
        write(project, {"a.txt": LINES.replace("line 5", "user"), "c.bin": "\0u"})
        (project / "src/b.txt").unlink()
        before = state(project)
        with pytest.raises(ValidationError, match=r"a\.txt, c\.bin, src/b\.txt would lose"):
            await merge(driver)
        preview = await driver.send(hub.PreviewMerge)
        message = await driver.send(hub.HandOverClashes, preview.digest)
        assert "`a.txt` has conflict markers" in message
        assert "<<<<<<< worktree\nagent\n" in (tree / "a.txt").read_text()
        assert (tree / "c.bin.checkout").read_text() == "\0u"
        with pytest.raises(ValidationError, match=r"a\.txt would lose"):
            await merge(driver)
        assert state(project) == before

        write(tree, {"a.txt": LINES.replace("line 5", "both")})
        (tree / "c.bin.checkout").unlink()
        await merge(driver)
        assert state(project) == state(tree)


async def test_line_ends_stay_the_users_and_files_that_git_passes_over_are_kept(project):
    git(project, "config", "core.autocrlf", "true")
    head = git(project, "rev-parse", "HEAD")
    git(project, "update-index", "--add", "--cacheinfo", f"160000,{head},submodule")
    git(project, "commit", "-m", "submodule")
    async with driving(project) as driver:
        tree = await enter(driver)
        (tree / "a.txt").write_bytes((tree / "a.txt").read_bytes().replace(b"line 2\r", b"new\r"))
        write(tree, {"submodule/work.txt": "x"})
        assert await merge(driver) == ["a.txt"]
        assert (project / "a.txt").read_bytes() == LINES.replace("line 2", "new").encode()
    assert (tree / "submodule/work.txt").exists()


async def test_a_merge_that_is_killed_is_taken_back_at_the_next_start(project):
    async with driving(project, "ok") as driver:
        tree = await enter(driver)
        await driver.say("work")
        write(tree, {"a.txt": "new", "m/n.txt": "new", "z.txt": "new"})
    before = state(project)
    assert subprocess.run([PYTHON, "-c", KILLED_MERGE, driver.info.id]).returncode == 9
    assert state(project) != before
    async with driving(project) as other:
        assert "cut short" in other.seen(events.NoticeEvent)[0].message
        assert state(project) == before
        await enter(other, hub.ResumeSession(driver.info.id))
        assert await merge(other) == ["a.txt", "m/n.txt", "z.txt"]


async def test_only_a_merged_worktree_is_cleaned_up_and_it_comes_back_for_a_resume(project):
    script = [calling("write", path="c.txt", content="c"), "done"]
    async with driving(project / "src", *script, mode=Mode.EDITS) as driver:
        untouched = await enter(driver)
        tree = await enter(driver)
        id = driver.info.id
        await driver.say("write c")
        fork = await driver.send(hub.Fork)
        assert (Path(fork.workspace) / "c.txt").exists()
        assert fork.workspace != str(tree)
        found = await driver.hub.send(saved.SearchSessions())
        assert {session.workspace for session in found} == {str(project / "src")}
        assert await merge(driver) == ["src/c.txt"]
        write(tree, {"__pycache__/x.pyc": ""})
        (project / "src/c.txt").unlink()
    assert not untouched.exists()
    assert not tree.exists()
    assert git(project, "branch", "--format=%(refname:short)").split() == ["main", fork.branch]

    async with driving(project / "src", resume=id) as driver:
        assert not (await driver.send(hub.PreviewMerge)).files
        await driver.reverse("undo")
        assert not (tree / "c.txt").exists()
        write(tree, {"notes.local": "the only copy"})
        await driver.send(hub.CloseSession)
        for session, name in ((id, "notes.local"), (fork.id, "c.txt")):
            with pytest.raises(UnmergedWorkError, match=name):
                await driver.hub.send(saved.DeleteSession(session))
            await driver.hub.send(saved.DeleteSession(session, discards_work=True))
    assert not project.with_suffix(".worktrees").exists()
    assert git(project, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


async def test_only_a_trusted_folder_copies_and_sets_up_and_no_hook_or_filter_runs(project, home):
    config = '[worktrees]\ncopy_files = ["*.local"]\nsetup = "cp db.local built.local"'
    hook = f"#!/bin/sh\ntouch {home}/ran; cat"
    write(project, {"yoker.toml": config, "db.local": "x", ".git/hooks/post-checkout": hook})
    write(
        project, {".git/info/attributes": "* filter=own", ".git/hooks/reference-transaction": hook}
    )
    for name in ("post-checkout", "reference-transaction"):
        (project / ".git/hooks" / name).chmod(0o755)
    for step in ("smudge", "clean"):
        git(project, "config", f"filter.own.{step}", str(project / ".git/hooks/post-checkout"))
    async with driving(project) as driver:
        tree = await enter(driver)
        assert not list(tree.glob("*.local"))
        write(tree, {"a.txt": "changed"})
        await merge(driver)
        assert (await driver.send(hub.Trust)).workspace == str(tree)
        second = await enter(driver)
        await driver.idle()
        assert (second / "built.local").read_text() == "x"
    assert not second.exists()
    assert not (home / "ran").exists()


async def test_the_sandbox_and_the_projects_rules_hold_in_a_worktree(project, home, sandbox):
    (home / ".yoker.toml").write_text(f'[permissions]\ndeny = ["read({project}/src/b.txt)"]')
    command = "git log --oneline >log.txt; cat ../a.txt >copy.txt"
    script = [calling("read", path="b.txt"), calling("bash", command=command), "done"]
    async with driving(project / "src", *script, mode=Mode.AUTO) as driver:
        tree = await enter(driver)
        await driver.say("go")
        assert "b\n" not in driver.told[2]
        assert "first" in (tree / "log.txt").read_text()
        assert (tree / "copy.txt").read_text() == LINES
        await driver.reverse("undo")
        assert not (tree / "log.txt").exists()


async def test_what_cannot_have_a_worktree_says_why(project, home):
    (home / "plain").mkdir()
    git(home, "init", "empty")
    for name, cause in (("plain", "needs a git repository"), ("empty", "no commit yet")):
        async with driving(home / name) as driver:
            with pytest.raises(ValidationError, match=cause):
                await enter(driver)
            with pytest.raises(ValidationError, match="nothing to merge"):
                await merge(driver)
    project.with_suffix(".worktrees").write_text("a file is in the way")
    async with driving(project) as driver:
        with pytest.raises(StorageError, match="worktree"):
            await enter(driver)
    assert git(project, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


async def test_the_request_names_the_branch_and_the_commit_of_the_merged_work(project):
    async with driving(
        project, calling("write", path="c.txt", content="c\n"), "Done.", mode=Mode.EDITS
    ) as driver:
        own = driver.info
        topic = "Don't --crash on /café, sk_0123456789abcdefghij please"
        tree = await enter(driver, hub.NewSession(worktree=True, topic=topic))
        assert driver.info.branch[:-4] == "yoker/dont-crash-on-cafe-"
        await driver.say("add a third letter")
        await merge(driver)
        git(project, "worktree", "lock", str(tree))
        await driver.send(hub.CloseSession)
        write(tree, {"src/b.txt": "The user locked it, to go on by hand.\n"})
        await enter(driver, hub.ResumeSession(driver.info.id))
        assert "by hand" in (tree / "src/b.txt").read_text()
        driver.info = own
        assert (await driver.send(DraftCommit, ["c.txt"])).message == "Add a third letter"
