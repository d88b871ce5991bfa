"""What a confined command sees of the disk, of its variables and of other programs."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support.agents import until
from yoker.process.git import GitRunner

DUMMY = "dummy-words"
HIDDEN = "# Yoker's sandbox hides this file, since it may hold secrets."


def write(path, text=DUMMY, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return path


def git(folder, *words):
    identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *words], check=True, capture_output=True)


async def test_only_the_workspace_and_a_lasting_tmp_can_be_written(box, home, project):
    write(home / "notes/plans.txt")
    write(home / ".yoker/token")
    await box.output("touch made /tmp/kept $XDG_CACHE_HOME; ! grep -rs dummy- ~")
    for path in ("~/marker", "../marker", ".git/marker"):
        assert "Read-only file system" in (await box.run(f"touch {path}")).output
    assert (project / "made").exists()
    assert "kept" in await box.output("ls /tmp; ! touch again", writable=(), readable=(project,))
    temp = box.sandbox.open_temp_folder()
    assert (temp / "kept").exists()
    assert box.sandbox.shows(Path("/usr/bin/env"))
    assert not box.sandbox.shows(home / "notes/plans.txt")
    await box.output("mkdir -p /tmp/a/b; chmod 0 /tmp/a")
    await box.sandbox.close()
    assert not temp.parent.exists()


@pytest.fixture(params=[0, 60], ids=["few", "many"])
def keys(request, project):
    """Other hidden files. Many are hidden in another way than few."""
    return [write(project / f"many/{number}.key") for number in range(request.param)]


async def test_hidden_and_protected_paths_stay_where_they_are(box, project, keys):
    secret = write(project / "odd name\\/deep/.env")
    write(project / "keys/one")
    hook = write(project / "tools/hooks/run", "kept")
    hidden = (secret, project / "keys", project / "absent", *keys)
    paths = {"hidden": hidden, "read_only": (hook.parent,)}
    assert await box.output("cat odd*/deep/.env; ls keys", **paths) == HIDDEN
    for path in ("odd*", "odd*/deep", "odd*/deep/.env", "keys", "tools", "tools/hooks", ".git"):
        assert (await box.run(f"mv {path} moved", **paths)).status
    for script in ("echo >tools/hooks/run", "echo >odd*/deep/.env", "umount odd*/deep/.env"):
        assert (await box.run(script, **paths)).status
    await box.output("ln README.md tools/linked", **paths)  # This fails across two mounts.
    assert (secret.read_text(), hook.read_text()) == (DUMMY, "kept")
    assert not (project / "absent").exists()


async def test_what_is_replaced_from_outside_is_covered_again(box, project, keys):
    secret = write(project / "config/.env")
    changes = [
        lambda: None,
        lambda: write(project / "new").replace(secret),
        lambda: (secret.unlink(), write(secret)),
        lambda: (secret.parent.rename(project / "old"), write(secret)),
        lambda: ((project / ".git").rename(project / "old-git"), git(project, "init")),
    ]
    for change in changes:
        change()
        script = "cat config/.env; ! touch .git/marker 2>/dev/null"
        assert await box.output(script, hidden=(secret, *keys)) == HIDDEN


async def test_variables_lose_their_secrets_and_sockets(box, monkeypatch):
    for name in ("GH_TOKEN", "PGPASSWORD", "AWS_ACCESS_KEY_ID", "SSH_AUTH_SOCK", "MYSQL_PWD"):
        monkeypatch.setenv(name, DUMMY)
    monkeypatch.setenv("PIP_INDEX_URL", f"https://me:{DUMMY}@index.test/simple")
    monkeypatch.setenv("PLAIN_NAME", "ghp_" + "a1B2" * 9)
    kept = {"TOKENIZERS_PARALLELISM": "no", "GIT_AUTHOR_NAME": "Me", "LD_LIBRARY_PATH": "/none"}
    for name, value in kept.items():
        monkeypatch.setenv(name, value)
    lines = (await box.output("env")).splitlines()
    assert {f"{name}={value}" for name, value in kept.items()} <= set(lines)
    assert not any(line.startswith("PLAIN_NAME") for line in lines)
    assert "PIP_INDEX_URL=https://index.test/simple" in lines
    assert DUMMY not in await box.output("cat /proc/[0-9]*/environ 2>/dev/null; env")


async def test_git_reads_in_a_linked_worktree_and_sees_no_credential(box, home, project):
    write(home / ".gitconfig", "[include]\n\tpath = ~/dot/identity\n")
    write(home / "dot/identity", f"[user]\n\tname = Me\n[github]\n\ttoken = {DUMMY}\n")
    write(home / ".npmrc", f"registry=https://index.test/\r\n//index.test/:_authToken={DUMMY}\r\n")
    git(project, "add", ".")
    git(project, "commit", "-m", "First")
    git(project, "remote", "add", "origin", f"https://me:{DUMMY}@git.test/x")
    git(project, "config", "http.extraHeader", f"Authorization: {DUMMY}")
    git(project, "config", "credential.helper", f"!echo password={DUMMY}")
    git(project, "worktree", "add", home / "linked")
    for box.project in (project, home / "linked"):
        script = "git log --oneline && git status -s && git diff && git config -l && cat ~/.npmrc"
        output = await box.output(script)
        assert DUMMY not in output
        for part in ("First", "user.name=Me", "url=https://git.test/x", "registry="):
            assert part in output
        assert (await box.run("git commit --allow-empty -m Second")).status


async def test_what_a_command_can_write_does_not_widen_the_next_view(box, home, monkeypatch):
    project = box.project
    git(home, "init", "other")
    write(home / "other/.git/description")
    write(home / "other/bin/python3", mode=0o755)
    write(home / "other/lib/notes")
    write(project / "nested/.git", f"gitdir: {home}/other/.git")
    write(project / ".venv/pyvenv.cfg", f"home = {home}/other/bin")
    (project / "bin").symlink_to(home / "other/bin")
    monkeypatch.setenv("PATH", f"{project}/bin:{project}/.venv/bin:/usr/bin:/bin")
    await box.output("! ls ~/other", read_only=(project / "nested/.git",))


async def test_programs_in_the_home_run_without_their_credentials(box, home, monkeypatch):
    venv = home / ".local/share/pipx/venvs/tool"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    write(venv / "bin/tool", f"#!{venv}/bin/python\nprint('tool')", 0o755)
    write(home / ".local/share/keyrings/login")
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to(venv / "bin/tool")
    write(home / ".cargo/bin/built", "#!/bin/sh\necho built", 0o755)
    write(home / ".cargo/credentials.toml")
    node = home / ".nvm/versions/node/v1"
    write(node / "lib/node_modules/kit/cli", "#!/bin/sh\necho kit", 0o755)
    write(node / "etc/npmrc")
    (node / "bin").mkdir()
    (node / "bin/kit").symlink_to("../lib/node_modules/kit/cli")
    (home / "current").symlink_to(node)
    write(home / "bin/.env")
    folders = [f"{home}/{name}" for name in (".local/bin", ".cargo/bin", "current/bin", "bin", "")]
    monkeypatch.setenv("PATH", ":".join([*folders, "/usr/bin:/bin"]))
    assert await box.output("tool && built && kit && ! grep -rs dummy- ~") == "tool\nbuilt\nkit"


async def test_processes_and_sockets_work_inside_and_reach_none_outside(box, project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    write(
        project / "work.py",
        "import asyncio, multiprocessing, os, socket\n"
        "os.openpty(); asyncio.run(asyncio.sleep(0))\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool: print(pool.map(abs, [-1]))\n"
        "own = socket.create_server('own.sock', family=socket.AF_UNIX)\n"
        "for name in ('own.sock', 'other.sock'):\n"
        "    print(socket.socket(socket.AF_UNIX).connect_ex(name) == 0)\n",
    )
    with socket.create_server("other.sock", family=socket.AF_UNIX):
        output = await box.output(".venv/bin/python work.py", sockets=(project / "other.sock",))
    assert output == "[1]\nTrue\nFalse"
    await box.output(f"! test -e /proc/{os.getpid()}; grep -q 'CapEff:.0*$' /proc/self/status")
    await box.output("rm own.sock", sockets=(project / "own.sock",))


KILLED = """
import asyncio, pathlib
from support.sandbox import Box
box = Box(pathlib.Path.cwd(), pathlib.Path.home())
asyncio.run(box.run("setsid nohup sleep 100 & touch started; sleep 100"))
"""


async def test_nothing_outlives_a_kill(box, project, tmp_path):
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", KILLED], env=os.environ | variables) as yoker:
        await until((project / "started").exists)
        descendants = psutil.Process(yoker.pid).children(recursive=True)
        yoker.send_signal(signal.SIGKILL)

    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(descendants) >= 4
    await until(lambda: not any(map(is_alive, descendants)))


@pytest.mark.parametrize("entry", ["{project}/.venv/bin", ".venv/bin"])
def test_a_git_in_the_workspace_is_not_run(project, monkeypatch, entry):
    write(project / ".venv/bin/git", "#!/bin/sh\necho planted", 0o755)
    monkeypatch.setenv("PATH", f"{entry.format(project=project)}:{os.environ['PATH']}")
    assert GitRunner(project).run("version").startswith(b"git version")
