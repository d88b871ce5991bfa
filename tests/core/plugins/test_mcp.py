import asyncio
import gzip
import http.server
import json
import subprocess
import threading

import psutil
import pytest
import tomli_w

from support import TESTS
from support.agents import calling, of_type, results, scripted, until
from support.driver import driving
from support.forks import PYTHON
from support.serving import serving
from yoker import events, load_config
from yoker.agent import Decision
from yoker.hub import commands

SERVER = str(TESTS / "support" / "mcp_server.py")


@pytest.fixture
def configure(home):
    def write(**settings):
        with (home / ".yoker.toml").open("a") as file:
            file.write("\n" + tomli_w.dumps({"mcp": {"harbor": {"wait_seconds": 50} | settings}}))

    return write


@pytest.fixture
def stdio(configure, home):
    """Configures the server, and returns what reads its process id."""

    def write(env=(), **settings):
        env = {"PID_FILE": str(home / "pid"), **dict(env)}
        configure(command=PYTHON, args=[SERVER], env=env, **settings)
        (home / "pid").touch()
        return lambda: int((home / "pid").read_text() or 0)

    return write


def notices(seen):
    return "\n".join(event.message for event in of_type(seen, events.NoticeEvent))


async def test_a_stdio_server_serves_gets_no_key_and_ends_with_the_session(stdio, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    monkeypatch.setenv("MINE", "given")
    pid = stdio({"Mixed_Case": "$MINE"})
    agent, seen = scripted(
        calling("harbor__add", a=2, b="3"),
        calling("harbor__add", a=2),
        calling("harbor__env_get", name="OPENAI_API_KEY"),
        calling("harbor__env_get", name="Mixed_Case"),
        calling("harbor__picture"),
        calling("harbor__refuse"),
        calling("harbor__crash"),
        calling("harbor:add", a=1, b=1),
        "done",
        permission="yolo",
    )
    async with agent:
        await agent.process("go")
    five, short, key, given, picture, refused, crashed, again = (r.content for r in results(agent))
    assert (five, key, given, again) == ("5", "unset", "given", "2")
    assert "b: Field required" in short and "image" in picture
    assert "The harbor is closed." in refused and "connects anew" in crashed
    assert "Waiting up to 50 s for the MCP server harbor" in notices(seen)
    assert len({repr(request.tools) for request in agent.provider.requests}) == 1
    assert not psutil.pid_exists(pid())


async def test_calls_are_gated_like_bash_and_can_be_stopped(stdio, project):
    stdio()
    add = calling("harbor__add", a=1, b=2)
    script = (add, "1", add, "2", add, "3", add, "4", calling("harbor__hang"))
    async with driving(project, *script) as driver:
        for decision in (Decision(False), Decision(True, always=True)):
            await driver.send(commands.Prompt, "go")
            assert (await driver.answer(decision)).rules == ("harbor__add(*)",)
            await driver.idle()
        await driver.say("go")
        await driver.send(commands.Configure, mode="plan")
        await driver.say("go")
        await driver.send(commands.Configure, mode="yolo")
        await driver.send(commands.Prompt, "go")
        await until(lambda: driver.seen(events.ToolProgressEvent))
        await driver.send(commands.Stop)
        statuses = [event.status for event in driver.seen(events.ToolResultEvent)]
        assert statuses == ["denied", "done", "done", "denied", "cancelled"]
        assert json.loads(driver.seen(events.ToolContentEvent)[0].content) == {"a": 1, "b": 2}


async def test_a_slow_server_holds_nothing_up_and_joins_a_later_turn(stdio, project):
    stdio({"WAIT_FOR": "ready"}, wait_seconds=0.05)
    async with driving(project, "one", "two") as driver:

        async def listed():
            return {tool.name: tool.access for tool in await driver.send(commands.ListTools)}

        await driver.say("go")
        assert "still starting" in notices(driver.seen())
        assert (await listed())["mcp.harbor"] == "starting"
        (project / "ready").touch()
        while "mcp.harbor" in await listed():
            await asyncio.sleep(0.01)
        assert (await listed())["harbor__add"] == "asks"
        await driver.say("go")
        offered = [[tool.name for tool in request.tools] for request in driver.provider.requests]
        assert ["harbor__add" in names for names in offered] == [False, True]


async def test_a_change_of_tools_arrives_through_a_subscription(stdio):
    stdio()
    agent, _ = scripted(calling("harbor__grow"), "done", permission="yolo")
    async with agent:
        await agent.process("go")
        async with asyncio.timeout(30):
            while "harbor__plus" not in agent.conversation.next_tools():
                await agent.session.extensions.refresh_tools()
                await asyncio.sleep(0.01)


async def test_a_server_that_never_starts_ends_with_the_session(stdio):
    pid = stdio({"WAIT_FOR": "never"})
    async with scripted()[0]:
        await until(pid)
    assert not psutil.pid_exists(pid())


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"command": "no-such-program"}, "from no-such-program. Check its command"),
        (
            {"command": "sh", "args": ["-c", "echo bad $(printenv T) >&2"], "env": {"T": "t" * 9}},
            "It last printed: bad ***",
        ),
        ({"command": "sh", "args": ["-c", "cat >/dev/null"], "timeout_seconds": 0.1}, "no answer"),
        ({"command": "cat", "args": ["/dev/zero"]}, "it sent a line of over 32 MB"),
        ({"url": "$OLLAMA_HOST/mcp"}, "Check its url"),
        ({}, "either a command or a url"),
    ],
)
async def test_a_failed_server_is_explained_once(configure, project, settings, said):
    configure(**settings)
    async with driving(project, "one", "two") as driver:
        await driver.say("go")
        await driver.say("go")
        assert notices(driver.seen()).count(said) == 1
        assert (await driver.send(commands.ListTools))[-1].access == "failed"
        assert [end.stop_reason for end in driver.seen(events.TurnEndEvent)] == ["stop", "stop"]


async def test_an_http_server_gets_its_headers_and_may_go_away(configure):
    with subprocess.Popen([PYTHON, SERVER, "http"], stdout=subprocess.PIPE) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            configure(url=url, headers={"Authorization": "Bearer t0ken"})
            ask = calling("harbor__header", name="authorization")
            agent, _ = scripted(ask, "one", ask, "two", permission="yolo")
            async with agent:
                await agent.process("go")
                process.kill()
                process.wait()
                assert await agent.process("go") == "two"
        finally:
            process.kill()
    assert [result.status for result in results(agent)] == ["done", "failed"]
    assert results(agent)[0].content == "Bearer t0ken"


async def test_an_overlong_result_ends_its_call_and_the_next_connects_anew(stdio):
    stdio()
    script = (calling("harbor__long_text", size=33_000_000), calling("harbor__add", a=1, b=1))
    agent, _ = scripted(*script, "done", permission="yolo")
    async with agent:
        await agent.process("go")
    overlong, added = (result.content for result in results(agent))
    assert ("a line of over 32 MB" in overlong, added) == (True, "2")


async def first_notices():
    agent, seen = scripted("done")
    async with agent:
        await agent.process("go")
    return notices(seen)


@pytest.mark.parametrize("layers", [0, 1, 2])
async def test_an_overlong_http_answer_is_refused(configure, layers):
    body = b" " * 33_000_000
    for _ in range(layers):
        body = gzip.compress(body, 1)
    headers = {"Content-Type": "application/json", "Content-Encoding": ",".join(["gzip"] * layers)}
    with serving(lambda request: (200, headers, body)) as url:
        configure(url=url)
        assert ("more than once" if layers == 2 else "is over 32 MB") in await first_notices()


async def test_a_program_that_prints_its_arguments_shows_no_key(configure):
    keys = ["after-a-flag", "with-equals", "in-a-header", "in-a-query", "a1b2c3d4e5f6g7h8i9j0"]
    args = ["--api-key", keys[0], f"--token={keys[1]}", f"X-Api-Key: {keys[2]}"]
    args += [f"https://a.test/mcp?sig={keys[3]}", keys[4]]
    configure(command="sh", args=["-c", "echo $* | tr ' =:' ,,, >&2", "sh", *args])
    said = await first_notices()
    assert "It last printed: --api-key,***,--token,***" in said
    assert [key for key in keys if key in said] == []


async def test_a_server_that_quotes_the_request_shows_no_key(configure):
    keys = ["a1b2c3d4e5f6g7h8i9j0", "in-a-query", "in-a-header"]

    def answer(request):
        error = {"code": -32000, "message": f"No {request.path} for {request.headers['X-Who']}"}
        body = json.dumps({"jsonrpc": "2.0", "id": None, "error": error}).encode()
        return 400, {"Content-Type": "application/json"}, body

    with serving(answer) as url:
        configure(url=f"{url}/s/{keys[0]}/mcp?sig={keys[1]}", headers={"X-Who": keys[2]})
        said = await first_notices()
    assert "No /s/***/mcp?sig=*** for ***" in said
    assert [key for key in keys if key in said] == []


class OlderServer(http.server.BaseHTTPRequestHandler):
    """It keeps sessions, as servers did before 2026-07-28, and refuses as it is told to."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.methods.append(method := asked["method"])
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        result = {
            "initialize": hello | {"serverInfo": {"name": "older", "version": "1"}},
            "tools/list": {"tools": [{"name": "wave", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "waved"}]},
        }.get(method)
        if refusal := self.server.refusals.pop(method, None):
            self.send_error(refusal)
            return
        self.send_response(200 if result else 400 if "id" in asked else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Mcp-Session-Id", "1")
        self.end_headers()
        if result:
            answer = {"jsonrpc": "2.0", "id": asked["id"], "result": result}
            self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def older(configure):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), OlderServer) as server:
        server.methods = []
        server.refusals = {}
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        configure(url=f"http://127.0.0.1:{server.server_port}/mcp")
        yield server
        server.shutdown()


async def test_a_refused_login_names_its_status(older):
    older.refusals["initialize"] = 401
    agent, seen = scripted("done")
    async with agent:
        await agent.process("go")
    assert "(HTTP 401 Unauthorized), at http://127.0.0.1" in notices(seen)


@pytest.mark.parametrize(("status", "connections"), [(401, 1), (404, 2)])
async def test_a_refused_call_names_its_status_and_a_forgotten_session_begins_anew(
    older, status, connections
):
    older.refusals["tools/call"] = status
    agent, _ = scripted(calling("harbor__wave"), calling("harbor__wave"), "done", permission="yolo")
    async with agent:
        await agent.process("go")
    refused, waved = (result.content for result in results(agent))
    assert (f"(HTTP {status} " in refused, waved) == (True, "waved")
    assert older.methods.count("initialize") == connections


def test_a_oneshot_waits_visibly_and_leaves_no_server(server, stdio, yoker):
    pid = stdio()
    assert "cannot run with nobody to ask" in yoker("-p", "hello").stderr
    assert "harbor__add" not in json.dumps(server.requests, default=repr)
    done = yoker("-p", "hello", "--permission", "yolo")
    assert done.returncode == 0 and "Waiting up to" in done.stderr
    assert "harbor__add" in json.dumps(server.requests, default=repr)
    assert not psutil.pid_exists(pid())


def test_keys_are_masked_and_do_not_follow_a_project_to_another_server(configure, project, yoker):
    configure(url="https://me:pass@a.test/mcp/", headers={"X-Key": "s3cret"}, env={"K": "s3cret"})
    shown = yoker("config").stdout
    assert "a.test/mcp/" in shown and "s3cret" not in shown and "me:pass" not in shown
    (project / "yoker.toml").write_text('[mcp.Harbor]\nurl = "https://b.test"')
    assert "a.test" in load_config().mcp["harbor"].url
    assert load_config("yoker.toml").mcp["harbor"].headers == {}
    (project / "yoker.toml").write_text("mcp.harbor.enabled = false")
    assert not load_config().mcp["harbor"].enabled
