"""Background jobs, in the sandbox and outside it."""

import asyncio
import os
import subprocess
import urllib.request

import psutil
import pytest

from support.agents import calling, results, until
from support.driver import driving
from support.fake_model import Reply
from support.forks import YOKER
from support.shell import agent_with, fetch, web_server
from yoker import Mode, events
from yoker.hub import commands
from yoker.providers import MockReply

UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(params=[Mode.AUTO, Mode.YOLO])
def mode(request):
    if request.param is Mode.AUTO:
        request.getfixturevalue("sandbox")
    return request.param


def sleeper():
    """A command that is found again by its odd number."""
    return f"sleep 600.{int.from_bytes(os.urandom(3))}"


def count(command):
    return sum(p.info["cmdline"] == command.split() for p in psutil.process_iter(["cmdline"]))


async def test_a_job_is_read_awaited_and_stopped(mode):
    sleep = sleeper()
    script = [
        calling("bash", command=f"echo first; {UNTIL_GO}; echo Ready; {sleep}", background=True),
        calling("jobs", id=1, wait_for="first"),
        calling("write", path="go", content=""),
        calling("jobs", id=1, wait_for="^ready|failed"),
        calling("jobs"),
        calling("jobs", id=1, stop=True),
        calling("jobs", id=7),
        "Done.",
    ]
    agent, _, _ = agent_with(*script, mode=mode)
    async with agent:
        await agent.process("Go")
        assert count(sleep) == 0
    started, first, _, ready, listed, stopped, unknown = (r.content for r in results(agent))
    assert "job 1" in started
    assert (started + first).count("first") == 1
    assert ready.startswith("Ready\n")
    assert listed.startswith("1: running: echo first")
    assert "[Stopped.]" in stopped
    assert "There is no job 7" in unknown


async def test_a_time_out_makes_a_job_and_the_model_hears_of_its_end(project, mode):
    slow = calling("bash", command=f"{UNTIL_GO}; echo built; exit 3", timeout=1)
    async with driving(project, slow, "It runs.", "I see.", mode=mode) as app:
        await app.say("Build")
        assert "job 1" in app.told[-1]
        (project / "go").touch()
        await until(lambda: app.seen(events.JobsEvent)[-1].jobs == ())
        assert "Job 1 has ended with exit 3" in app.seen(events.NoticeEvent)[-1].message
        await app.say("And?")
        assert "exit 3" in app.told[-1]
        assert app.told[-1].endswith("built")


async def test_the_user_makes_a_job_reads_it_and_stops_it(project, mode):
    server = "python3 -u -m http.server 0 --bind 127.0.0.1"
    async with driving(project, calling("bash", command=server), "Up.", mode=mode) as app:
        assert not await app.send(commands.Background)
        await app.send(commands.Prompt, "Serve")
        await until(lambda: app.seen(events.ToolProgressEvent))
        assert await app.send(commands.Background)
        await app.idle()
        await until(lambda: app.seen(events.JobsEvent)[-1].jobs[0].ports)
        [job] = await app.send(commands.ListJobs)
        assert "Serving HTTP" in await app.send(commands.ReadJob, job.id)
        await until(
            lambda: any(
                c.laddr.port == job.ports[0] and c.status == "LISTEN"
                for c in psutil.net_connections("tcp")
            )
        )
        url = f"http://127.0.0.1:{job.ports[0]}/README.md"
        page = await asyncio.to_thread(lambda: urllib.request.urlopen(url).read())
        assert b"Lighthouse" in page
        await app.send(commands.StopJob, job.id)
        assert [job.status for job in await app.send(commands.ListJobs)] == ["stopped"]


async def test_a_jobs_connection_waits_for_a_call_that_can_ask(sandbox, project):
    with web_server() as (port, _):
        script = [
            calling("bash", command=f"echo up; {UNTIL_GO}; {fetch(port)}", background=True),
            calling("write", path="go", content=""),
            calling("jobs", id=1, timeout=60),
            "Done.",
        ]
        agent, questions, _ = agent_with(*script, answer=True)
        async with agent:
            await agent.process("Go")
    assert [question.tool_name for question in questions] == ["jobs"]
    assert "from outside" in results(agent)[-1].content


async def test_a_stopped_command_lists_what_it_changed(project, mode):
    sleep = sleeper()
    async with driving(
        project, calling("bash", command=f"rm README.md; {sleep}"), mode=mode
    ) as app:
        await app.send(commands.Prompt, "Go")
        await until(lambda: count(sleep))
        await app.send(commands.Stop)
        assert count(sleep) == 0
        assert [file.path for file in app.seen(events.ToolResultEvent)[0].changed] == ["README.md"]
        await app.reverse("undo")
    assert (project / "README.md").exists()


async def test_nothing_outlives_its_session(project, mode):
    job, detached = sleeper(), sleeper()
    calls = [
        ("bash", {"command": job, "background": True}),
        ("bash", {"command": f"{detached} >/dev/null 2>&1 &"}),
    ]
    async with driving(project, MockReply(calls=calls), "Done.", mode=mode) as app:
        await app.say("Go")
        await until(lambda: count(job))
    await until(lambda: count(job) == count(detached) == 0)


async def test_nothing_outlives_a_sigkill_and_the_changes_can_be_undone(
    project, server, yoker, mode
):
    job, running = sleeper(), sleeper()
    calls = [
        ("bash", {"command": job, "background": True}),
        ("bash", {"command": f"rm README.md; {running}"}),
    ]
    server.script = [Reply(calls=calls)]
    command = [*YOKER, "-p", "Go", "--permission", mode]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        await until(lambda: count(job) and count(running))
        process.kill()
    await until(lambda: count(job) == count(running) == 0)
    assert yoker("undo", "--all", "--yes").returncode == 0
    assert (project / "README.md").exists()


REMOTE = "git remote add origin https://me:dummy-words@example.test/shop"


@pytest.mark.parametrize(
    ("name", "at_first", "meanwhile", "background"),
    [
        (".env", "echo old >.env", "echo dummy-words >new && mv new .env", False),
        (".env", "echo old >.env", "rm .env && echo dummy-words >.env", True),
        (".git/config", REMOTE, "git config user.name Me", True),
        (".git/config", "true", REMOTE, True),
        (".npmrc", "echo fund=false >~/.npmrc", "echo _auth=dummy-words >>~/.npmrc", True),
    ],
)
async def test_a_command_is_stopped_when_a_secret_comes_into_view(
    sandbox, project, name, at_first, meanwhile, background
):
    subprocess.run(at_first, shell=True, check=True)
    (project / "look.sh").write_text("grep -hs dummy .env .git/config ~/.npmrc | rev")
    command = "touch began; while true; do sh look.sh; sleep 0.01; done"
    script = [calling("bash", command=command, background=background)]
    if background:
        script.append(calling("jobs", id=1, timeout=60))
    agent, _, _ = agent_with(*script, "Done.")
    async with agent:
        turn = asyncio.create_task(agent.process("Go"))
        await until(lambda: len(results(agent)) == background and (project / "began").exists())
        subprocess.run(meanwhile, shell=True, check=True)
        await turn
    assert not any("dummy"[::-1] in message.content for message in agent.messages)
    assert f"{name} was changed" in results(agent)[-1].content


async def test_a_job_outlasts_changes_that_show_it_no_secret(sandbox, project):
    (project / ".env").write_text("old\n")
    script = [calling("bash", command=f"echo began; {UNTIL_GO}; echo ended", background=True)]
    agent, _, _ = agent_with(*script, "It runs.", calling("jobs", id=1, timeout=60), "Done.")
    async with agent:
        await agent.process("Start")
        changes = "git remote add origin git@example.test:shop; echo new >>.env; touch go"
        subprocess.run(changes, shell=True, check=True)
        await agent.process("Read")
    assert "ended" in results(agent)[-1].content


async def test_no_pattern_to_wait_for_freezes_the_session():
    start = calling("bash", command=f"echo {'word' * 200}!; echo READY; sleep 600", background=True)
    waits = [calling("jobs", id=1, wait_for=pattern) for pattern in ("(", r"^(\w+\s*)+$")]
    agent, _, _ = agent_with(start, *waits, "Done.", mode=Mode.YOLO)
    async with agent:
        await agent.process("Go")
    assert "no regex: unclosed group." in results(agent)[1].content
    assert "has not been printed" not in results(agent)[2].content


async def test_jobs_that_take_turns_lose_none_of_their_output(project):
    printing = f"{UNTIL_GO}; seq 50000; touch done$$"
    starts = [calling("bash", command=printing, background=True) for _ in range(3)]
    reads = [calling("jobs", id=id, timeout=30) for id in (1, 2, 3)]
    agent, _, _ = agent_with(*starts, "They run.", *reads, "Done.", mode=Mode.YOLO)
    async with agent:
        await agent.process("Start")
        (project / "go").touch()
        await until(lambda: len(list(project.glob("done*"))) == 3)
        await agent.process("Read")
    for result in results(agent)[3:]:
        assert "of 50,000 lines" in result.content and "49999\n50000" in result.content
