"""Who is let in, slow readers, signals, and the commands as a user types them."""

import json
import os
import signal
import subprocess
import threading

import httpx
import pytest
from websockets import ConnectionClosedError, InvalidStatus
from websockets.asyncio.client import connect

from support import ROOT
from support.agents import until
from support.app import in_terminal
from support.daemon import ID, running, started
from support.fake_model import FakeModel, Reply
from support.forks import PYTHON, YOKER
from yoker.config import Home
from yoker.daemon.access import address, own_token
from yoker.providers import MockReply


async def status_of(url, **options):
    try:
        async with connect(url, proxy=None, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


async def test_a_web_page_is_refused_even_with_the_token_unless_it_is_listed():
    async with running(origins=[" http://LocalHost:3000/"]) as daemon:
        url = f"{daemon.url}?token={own_token(Home())}"
        for page in ("https://page.example", "null", "http://localhost:3001", ""):
            assert await status_of(url, origin=page) == 403
        assert await status_of(url, origin="http://localhost:3000") == 101
        assert await status_of(daemon.url, origin="http://localhost:3000") == 401


async def test_the_token_is_always_needed():
    async with running() as daemon:
        for query in ("", "?token=", "?token=wrong", "?token=%C3%A9"):
            assert await status_of(daemon.url + query) == 401
        header = {"Authorization": f"bearer {own_token(Home())}"}
        assert await status_of(daemon.url, additional_headers=header) == 101
        assert await status_of(f"{daemon.url}x", additional_headers=header) == 404


async def test_the_schema_is_served():
    async with running() as daemon, httpx.AsyncClient(trust_env=False) as http:
        reply = await http.get(daemon.url.replace("ws:", "http:").replace("/ws", "/asyncapi.json"))
    assert reply.headers["Content-Type"] == "application/json"
    schemas = reply.json()["components"]["schemas"]
    assert {"ClientMessage", "ServerMessage", "command.Rewind", "event.turn_end"} <= schemas.keys()


async def test_a_client_that_stops_reading_is_dropped_and_delays_no_one(home):
    (home / ".yoker.toml").write_text("[context]\nauto_compact = false")
    chunks = ["x" * 100_000] * 300
    async with (
        running(MockReply(chunks)) as daemon,
        daemon.client(checked=False) as reader,
        daemon.connect(max_queue=1, max_size=None) as stalled,
    ):
        await stalled.send(json.dumps({"Subscribe": {"sessions": [ID]}}))
        await stalled.send('"ListProfiles"')
        while "Profiles" not in json.loads(await stalled.recv()):
            pass
        await reader.start("go")
        await reader.next("Done")
        assert reader.text == "".join(chunks)
        with pytest.raises(ConnectionClosedError):
            async for _ in stalled:
                pass


@pytest.mark.parametrize(
    "written", ["", "7878", " :7878 ", "127.0.0.1", "WS://127.0.0.1:7878/", "127.0.0.1:7878/ws/"]
)
def test_an_address_may_be_written_in_short(written):
    assert address(written).geturl() == "ws://127.0.0.1:7878/ws"


@pytest.fixture
def holding(home):
    """A model that answers once, and then stalls in mid-reply."""
    hold = threading.Event()
    with FakeModel([Reply("Finished."), Reply("Half a ", hold=hold)]) as model:
        (home / ".yoker.toml").write_text(
            f'[backend.ollama]\nbase_url = "{model.url}"\nmodel = "fake"\n'
        )
        yield model
        hold.set()


@pytest.mark.parametrize(
    ("number", "status", "partial"), [(signal.SIGTERM, 0, ["Half a "]), (signal.SIGKILL, -9, [])]
)
async def test_a_signal_loses_no_finished_message(holding, number, status, partial):
    with started() as daemon:
        async with daemon.client() as client:
            assert client.hello["models"][0]["name"] == "ollama/fake"
            await client.start("one")
            await client.next("Done")
            daemon.process.send_signal(signal.SIGHUP)
            await client.say("two")
            await until(lambda: client.text.endswith("Half a "))
            daemon.process.send_signal(number)
            await until(lambda: daemon.process.poll() is not None)
        assert daemon.process.returncode == status
    async with running() as daemon, daemon.client() as client:
        kept = [message["content"] for message in (await client.history())["messages"]]
    assert kept == ["one", "Finished.", "two", *partial]


def test_print_batch_and_the_example_use_the_daemon(server, yoker, home, project):
    with started(cwd=home) as daemon:
        assert (home / ".yoker/daemon.token").stat().st_mode & 0o777 == 0o600
        attach = ["--attach", daemon.url]
        result = json.loads(yoker(*attach, "-p", "hi", "--output-format", "json").stdout)
        assert result["result"].strip() == "FAKE-REPLY 1"
        assert yoker(*attach, "--continue", "-p", "more").stdout == "FAKE-REPLY 2\n"
        assert yoker("--resume", result["session_id"], "-p", "local").stdout == "FAKE-REPLY 3\n"
        assert "FAKE-REPLY 2" in yoker(*attach, stdin="a\n/tools\nb\n").stdout
        refused = yoker(*attach, "-p", 'call bash {"command": "touch a"}')
        assert "nobody is there" in refused.stderr and not (project / "a").exists()

        example = ROOT / "examples/daemon_client.py"
        command = [PYTHON, example, 'call mkdir {"path": "b"}', daemon.url]
        done = subprocess.run(command, input="y\n", capture_output=True, text=True, check=True)
        assert "RESULT" in done.stdout and (project / "b").is_dir()


def test_the_app_attaches_in_a_terminal(server):
    with started() as daemon, in_terminal("--attach", daemon.url) as terminal:
        terminal.send("hello\r")
        terminal.until("FAKE-REPLY 1")


def test_a_pipe_ends_with_an_error_when_the_daemon_dies(holding, yoker):
    with started() as daemon:
        yoker("--attach", daemon.url, "-p", "one")
        command = [*YOKER, "--attach", daemon.url, "-p", "two"]
        command += ["--output-format", "stream-json"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as pipe:
            next(line for line in pipe.stdout if "Half" in line)
            daemon.process.kill()
            assert "broke" in pipe.stderr.read()
        assert pipe.returncode == 1


def test_a_token_of_the_users_own_is_never_shown_or_inherited(server, yoker):
    environment = os.environ | {"YOKER_DAEMON_TOKEN": "sesame"}
    with started(env=environment) as daemon:
        wrong = yoker("--attach", f"{daemon.url}?token=barley", "-p", "hi")
        assert "did not accept the token" in wrong.stderr and "barley" not in wrong.stderr
        call = 'call bash {"command": "echo [$YOKER_DAEMON_TOKEN]"}'
        right = yoker("--attach", daemon.url, "--permission", "yolo", "-p", call, env=environment)
        assert "[]" in right.stdout


def test_mistakes_are_explained(yoker, nowhere):
    taken = nowhere.removeprefix("http://")
    assert "No daemon answers" in yoker("--attach", taken, "-p", "hi").stderr
    assert "not a daemon's address" in yoker("--attach", "a:b", "-p", "hi").stderr
    assert "daemon's settings" in yoker("--attach", taken, "--max-rounds", "1", "-p", "hi").stderr
    assert "Cannot listen" in yoker("daemon", "--addr", taken).stderr
    assert "only on a loopback" in yoker("daemon", "--addr", "0.0.0.0:0").stderr
    assert "0 or more" in yoker("daemon", "--addr", "0", "--idle-ttl", "-1").stderr


def test_without_attach_nothing_of_the_daemon_is_loaded(server, yoker):
    loaded = yoker("-p", "hi", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "yoker.hub" in loaded and "yoker.daemon" not in loaded and "websockets" not in loaded
