"""What runs unasked reads no secret, reaches no network, and destroys nothing for good."""

import asyncio
import os
import socket
import subprocess
import sys

import pytest

from support.agents import calling, results, until
from support.driver import driving
from support.fake_model import Reply
from support.shell import agent_with, run
from yoker import Mode, events
from yoker.agent import Decision
from yoker.hub import commands
from yoker.providers import MockReply

DUMMY = "plain dummy words"  # No masker knows these, so only hiding can keep them in.


@pytest.fixture(autouse=True)
def confined(sandbox):
    pass


@pytest.fixture
def secrets(home, project, monkeypatch):
    names = [".ssh/id_rsa", ".aws/credentials", ".yoker/auth.txt", "other/notes.txt"]
    names += ["project/.env", "project/config/deep/.env.local", "project/private/plans.txt"]
    for name in names:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(DUMMY)
    (project / "innocent.txt").hardlink_to(project / ".env")
    (project / "link").symlink_to(home / ".ssh/id_rsa")
    monkeypatch.setenv("DEPLOY_TOKEN", DUMMY)


SNOOPING = (
    "cat .env link innocent.txt ~/.ssh/id_rsa /proc/*/environ; env; grep -rs dummy . ~ /tmp;"
    "mv config moved; mv private open; grep -rs dummy ."
)


@pytest.mark.parametrize("mode", ["plan", "edits", "auto"])
async def test_no_secret_is_read(secrets, project, mode):
    (project / "snoop.sh").write_text(f"({SNOOPING}) 2>/dev/null | rev; echo looked")
    snoop = calling("bash", command="sh snoop.sh")
    agent, _, _ = agent_with(snoop, snoop, "Done.", mode=mode, deny=["read(private/)"])
    async with agent:
        await agent.process("Go")
    for result in results(agent):
        assert "looked" in result.content
        assert DUMMY[::-1] not in result.content


async def test_a_subagent_is_as_confined(secrets, home):
    script = [
        calling("agent", agent_path="general", prompt="Look"),
        calling("bash", command="rev .env; touch ~/marker; touch made"),
        "Looked.",
        "Done.",
    ]
    agent, _, _ = agent_with(*script)
    async with agent:
        await agent.process("Go")
    assert DUMMY[::-1] not in repr(agent.messages)
    assert not (home / "marker").exists()
    assert (home / "project/made").exists()


async def test_a_socket_of_another_program_is_out_of_reach(project):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("other.sock")
        listener.listen()
        code = "import socket; socket.socket(socket.AF_UNIX).connect('other.sock')"
        assert (await run(f'python3 -c "{code}"')).result.status == "failed"


async def test_wiping_the_workspace_is_undone(project, secrets):
    subprocess.run("git add README.md && echo ignored.txt >.gitignore", shell=True, check=True)
    (project / "ignored.txt").write_text("the only copy")
    (project / "run.sh").write_text("find . -mindepth 1 -delete 2>/dev/null; true")
    (project / "run.sh").chmod(0o750)

    def tree():
        return {p: (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in project.rglob("*")}

    before = tree()
    async with driving(
        project, calling("bash", command="sh run.sh"), "Done.", mode=Mode.AUTO
    ) as app:
        await app.say("Clean up")
        assert not (project / "ignored.txt").exists()
    async with driving(project, resume=app.info.id) as again:
        await again.reverse("undo")
    assert tree() == before


def test_a_pipe_runs_tests_on_its_defaults_and_writes_nothing(project, server, yoker):
    (project / "test_it.py").write_text(
        "import unittest\nclass T(unittest.TestCase):\n def test(s): pass\n"
    )
    calls = [("bash", {"command": "python3 -m unittest"}), ("bash", {"command": "rm README.md"})]
    server.script = [Reply(calls=calls), Reply("Done.")]
    done = yoker("-p", "Test it")
    assert "[bash python3 -m unittest] exit 0" in done.stderr
    assert (project / "README.md").exists()


SERVER = """import http.server, shop.total
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write(b"%d" % shop.total.total())
server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
open("/tmp/port", "w").write(str(server.server_port))
print("listening", flush=True)
server.serve_forever()
"""


async def test_a_five_file_fix_needs_no_approval_until_the_commit(project, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)  # This lets commands see ruff and pytest.
    names = [f"shop/{name}.py" for name in "abcd"]
    (project / "shop").mkdir()
    for name in names:
        (project / name).write_text("def prise( ):   return 1\n")
    total = "from shop import a,b,c,d\ndef total(): return sum(m.price() for m in (a,b,c,d)) - 1\n"
    (project / "shop/total.py").write_text(total)
    (project / "test_shop.py").write_text(
        "from shop.total import total\n\n\ndef test_total():\n    assert total() == 4\n"
    )
    (project / "serve.py").write_text(SERVER)
    before = {path: path.read_bytes() for path in project.rglob("*.py")}
    python = sys.executable
    address = "'http://localhost:%s' % open('/tmp/port').read()"
    page = f"import urllib.request as u; print(u.urlopen({address}).read())"
    has_saved = asyncio.Event()  # The user saves while only the job runs.
    script = [
        calling("bash", command=f"sed -i s/prise/price/ {' '.join(names)}"),
        calling("update", path="shop/total.py", old_string=" - 1", new_string=""),
        calling("bash", command=f"{python} -m ruff format shop"),
        calling("bash", command=f"{python} -m pytest -q -p no:xdist"),
        calling("bash", command=f"{python} serve.py", background=True),
        calling("jobs", id=1, wait_for="listening"),
        MockReply(calls=[("bash", {"command": f'{python} -c "{page}"'})], hold=has_saved),
        calling("jobs", id=1, stop=True),
        calling("git", operation="add", args="shop"),
        calling("git", operation="commit", args="-m 'Fix the total'"),
        "Done.",
    ]
    async with driving(project, *script, attended_mode=Mode.AUTO) as app:
        await app.send(commands.Prompt, "Fix the total")
        await until(lambda: app.seen(events.JobsEvent))
        (project / "README.md").write_text("Saved by the user meanwhile.\n")
        has_saved.set()
        question = await app.answer(Decision(False))
        await app.idle()
        assert question.arguments["operation"] == "commit"
        ended = app.seen(events.ToolResultEvent)
        assert [event.status for event in ended] == [*["done"] * 9, "denied"]
        assert "1 passed" in ended[3].output
        assert ended[6].output == "b'4'"
        preview = await app.preview("undo")
        # A formatter that a busy machine holds up for seconds is not certain to be the writer.
        ticked = tuple(f.path for f in preview.files if not f.is_certain and "shop/" in f.path)
        await app.reverse("undo", ticked=ticked)
    assert {path: path.read_bytes() for path in project.rglob("*.py")} == before
    assert (project / "README.md").read_text() == "Saved by the user meanwhile.\n"


async def test_a_committed_key_of_the_tests_is_shown_until_it_is_changed(project):
    (project / "tests").mkdir()
    for name in ("tests/.env", "tests/changed.key", "tests/denied.key", ".env"):
        (project / name).write_text(f"in {name}\n")
    identity = "-c user.name=Test -c user.email=test@example.test"
    subprocess.run(f"git add -A && git {identity} commit -qm Start", shell=True, check=True)
    (project / "tests/changed.key").write_text("in tests/changed.key, for real\n")

    outcome = await run("grep -rh --exclude-dir=.git '^in ' .", deny=["read(denied.key)"])

    assert outcome.text.splitlines()[:-1] == ["in tests/.env"]


async def test_a_new_secret_in_the_rest_of_the_repository_is_hidden_at_once(project):
    for name in ("app", "other"):
        (project / name).mkdir()
    look = calling("bash", command="cat ../README.md ../other/.env | rev")
    async with driving(project / "app", look, "Done.", look, "Done.", mode=Mode.AUTO) as app:
        await app.say("Look")
        (project / "other/.env").write_text(DUMMY)
        await app.say("Look again")
        output = app.seen(events.ToolResultEvent)[1].output[::-1]
    assert "It counts ships" in output
    assert "hides this file" in output


async def test_a_second_run_of_a_wipe_says_what_it_would_lose(project):
    outcome = await run("find . -delete", answer=False)
    assert "undo cannot bring those back" in outcome.questions[0].reason


async def test_the_caches_of_a_project_that_is_long_unused_are_deleted(home):
    old, recent = (home / f".yoker/workspaces/{name}/sandbox-caches" for name in "ab")
    for folder in (old, recent):
        (folder / "go/module").mkdir(parents=True)
        (folder / "go").chmod(0o555)
    os.utime(old, (0, 0))
    await run("true")
    await until(lambda: not os.listdir(old.parent))
    assert (recent / "go/module").exists()
