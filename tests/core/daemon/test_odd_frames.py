"""Frames that no sound program sends, in both directions."""

import asyncio
import contextlib
import dataclasses
import json
import random

import pytest
from websockets.asyncio.server import serve

from support.agents import calling, until
from support.daemon import DESK, ID, IMAGE, Client, Daemon, running
from support.driver import Driver
from support.mangling import SCALE, mangled
from yoker import events
from yoker.agent import Decision
from yoker.daemon import link
from yoker.daemon.wire.extension import command_kinds
from yoker.errors import YokerError
from yoker.hub import commands
from yoker.providers import MockProvider, MockReply

CONFIG = {"model": "m", "reasoning": "low", "system": "s", "max_rounds": 2, "permission": "normal"}
MESSAGE = {"id": "q", "content": [{"type": "text", "text": "hi"}, IMAGE], "client": DESK}
SESSION_COMMANDS = [
    {"UserMessage": MESSAGE | {"model": "m", "reasoning": "low"}},
    "Cancel",
    {"CancelQueued": {"id": "q"}},
    {"PermissionDecision": {"id": "c", "allow": True, "remember": False}},
    {"SetPermissionMode": {"mode": "strict"}},
    {"SetMaxRounds": {"max_rounds": 3}},
    {"Eval": {"id": "e", "code": "return 1"}},
]
INIT = {"path": ".", "config": CONFIG | {"profile": "default"}}
PLAIN = [
    *({"Command": {"session": "s", "command": command}} for command in SESSION_COMMANDS),
    *[{"Command": {"session": "s", "command": {"UserMessage": MESSAGE}, "init": INIT}}] * 3,
    {"CreateSession": INIT | {"client": DESK}},
    {"Subscribe": {"sessions": ["s"]}},
    *({name: {"session": "s"}} for name in ("History", "RemoveSession")),
    {"RemoveWorkspace": {"workspace": "w"}},
    {"ListDir": {"path": "."}},
    {"Blob": {"hash": "0"}},
]
ARGUMENTS = {
    "session": "s",
    "command": "true",
    "decision": dataclasses.asdict(Decision(True)),
    "reversal": {"kind": "file", "message": 0, "path": "a", "hunks": [0]},
    "mode": "normal",
    "thinking": "on",
    "reasoning": "low",
    "agent": "default",
    **dict.fromkeys(("fork", "attach", "everywhere", "pinned"), False),
    **dict.fromkeys(("message", "limit", "around"), 1),
}
ATTACH = {"workspace": ".", "model": "m", "system": "s", "agent_name": "", "profile": ""}
REACH_OUT = ("SaveKey", "DownloadSize")  # These two ask servers that are not the test's.


def calls():
    for name, kind in command_kinds().items():
        if name not in REACH_OUT:
            given = {f.name: ARGUMENTS.get(f.name, "zq") for f in dataclasses.fields(kind)}
            yield from [(name, given)] * (4 if name in ("NewSession", "Prompt") else 1)


def busy_model(rng):
    """Answer, call, ask or stall, but never stall over a summary, which a call awaits."""
    work = ["Fine.", calling("list"), calling("mkdir", path="a"), MockReply(hold=asyncio.Event())]
    return lambda: MockProvider(
        lambda request: "So far." if "summar" in str(request.messages).lower() else rng.choice(work)
    )


@pytest.fixture
async def daemon(caplog):
    """Whatever the test does to it, a bystander's session goes on, and no error is logged."""
    model = busy_model(random.Random(1))
    async with running(provider=model) as daemon, daemon.client() as bystander:
        await bystander.start("hello")
        yield daemon
        await bystander.command("Cancel")
        await bystander.say("still there?")
        await until(lambda: "still there?" in str(bystander.all("UserMessage")))
        assert not bystander.all("Fault")
    logged = caplog.get_records("call") + caplog.records
    errors = [record for record in logged if record.levelname == "ERROR"]
    assert not {f"{record.getMessage()[:200]} {record.exc_info}"[:400] for record in errors}


@contextlib.asynccontextmanager
async def extended(daemon):
    async with daemon.connect(subprotocols=["yoker.1"], max_size=None) as socket:
        client = Client(socket)
        reading = asyncio.create_task(client.read())
        yield client
    await reading


async def test_plain_frames(daemon):
    rng = random.Random(2)
    for _ in range(4 * SCALE):
        async with daemon.client(checked=False) as client:
            for frame in rng.choices(PLAIN, k=100):
                await client.send(mangled(frame, rng) if rng.random() < 0.7 else frame)
            await client.settled()
            assert client.all("Fault")
            client.socket.transport.abort()


async def test_each_call_of_the_extension_gets_one_reply(daemon):
    rng = random.Random(3)
    known = list(calls())
    for _ in range(6 * SCALE):
        async with extended(daemon) as client:
            await client.send({"Attach": mangled(ATTACH, rng) or {}})
            for id, (name, given) in enumerate(rng.choices(known, k=100)):
                odd = mangled(given, rng)
                given = odd if isinstance(odd, dict) and rng.random() < 0.5 else given
                await client.send({"Call": {"id": id, "command": name, "arguments": given}})
                if rng.random() < 0.8:  # The rest overlap.
                    await until(lambda id=id, client=client: id in answered(client))
            await until(lambda client=client: len(answered(client)) == 100)
            assert sorted(answered(client)) == list(range(100))


def answered(client):
    return [reply["id"] for reply in client.all("Answer") + client.all("Refusal")]


@pytest.mark.parametrize("frame", ["{", "[" * 100_000, '{"Call": {}}', '{"Call": 7}', '"Cancel"'])
async def test_a_frame_that_is_no_call_gets_a_fault(daemon, frame):
    async with extended(daemon) as client:
        await client.socket.send(frame)
        assert "frame" in (message := (await client.next("Fault"))["message"]) or "Call" in message
        await client.send({"Call": {"id": 1, "command": "SearchSessions"}})
        assert (await client.next("Answer"))["id"] == 1


async def test_a_turn_goes_on_when_its_client_drops():
    go_on = asyncio.Event()
    async with running(MockReply("Half", hold=go_on)) as daemon, daemon.client() as other:
        await other.send({"Subscribe": {"sessions": [ID]}})
        async with daemon.client() as client:
            await client.start("go")
            await client.next("TextDelta")
            client.socket.transport.abort()
        go_on.set()
        assert (await other.next("Done"))["stop_reason"] == "stop"


INFO = {"id": ID, "workspace": "w", "branch": "", "is_saved": True, "withheld": None}
START = events.SessionStartEvent(ID, "m", True, {}).to_dict()
INNER = events.SubagentEvent("c", events.ToolCallEvent("d", "read", {"path": "a"})).to_dict()


@contextlib.asynccontextmanager
async def impostor(behave):
    """Open a session as a daemon does, and then leave the socket to `behave`."""

    async def handler(socket):
        await socket.recv(), await socket.recv()
        await socket.send(json.dumps({"Events": {"session": ID, "events": [START]}}))
        await socket.send(json.dumps({"Answer": {"id": 1, "value": INFO}}))
        await behave(socket)

    options = {"subprotocols": ["yoker.1"], "close_timeout": 0}
    async with serve(handler, "127.0.0.1", 0, **options) as server:
        daemon = Daemon(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/ws")
        hub = daemon.hub(attended=False)
        with hub.subscribe() as inbox:
            yield Driver(hub, inbox, None, await hub.send(commands.NewSession()))
        await hub.close()


async def test_a_client_names_what_it_cannot_read(caplog):
    rng = random.Random(4)
    troubles = set()
    frames = [
        {"Events": {"session": ID, "events": [INNER]}},
        {"Refusal": {"id": 2, "error": "ValidationError", "message": "No."}},
        {"Answer": {"id": 2, "value": ["a"]}},
    ]

    async def garble(socket):
        await socket.recv()
        await socket.send(json.dumps(mangled(rng.choice(frames), rng)))

    for _ in range(100 * SCALE):
        async with impostor(garble) as driver:
            try:
                assert all(isinstance(name, str) for name in await driver.send(commands.ListModels))
            except YokerError as error:
                troubles.add(str(error))
    assert any("same version" in trouble for trouble in troubles)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


async def test_a_pipe_gives_up_on_a_daemon_that_stalls(monkeypatch):
    monkeypatch.setattr(link, "PING_SECONDS", 0.02)
    given_up = asyncio.Event()

    async def stall(socket):
        socket.transport.pause_reading()
        await given_up.wait()
        socket.transport.abort()

    async with impostor(stall) as driver:
        try:
            with pytest.raises(YokerError, match="stopped answering"):
                await asyncio.wait_for(driver.send(commands.Prompt, "hi"), 10)
        finally:
            given_up.set()
        await until(lambda: driver.seen(events.TurnEndEvent))
        assert "stopped answering" in driver.seen(events.ErrorEvent)[0].message
