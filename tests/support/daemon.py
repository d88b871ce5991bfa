"""A daemon on a port of its own, and a plain client that checks each frame against the schema."""

import asyncio
import contextlib
import functools
import io
import json
import subprocess
from base64 import b64encode
from pathlib import Path

import jsonschema
import PIL.Image
from websockets.asyncio.client import connect

from support import ORIGINALS
from support.agents import until
from support.forks import YOKER
from yoker.config import Home
from yoker.daemon.access import own_token
from yoker.daemon.ceiling import CappedOptions
from yoker.daemon.remote import RemoteHub
from yoker.daemon.server import Authenticator, serving
from yoker.daemon.wire.asyncapi import document
from yoker.hub.options import SessionOptions
from yoker.providers import MockProvider
from yoker.settings import Mode

YUKE_SCHEMA = ORIGINALS / "yuke/asyncapi.json"
ID = "0f3a9c1b7d2e4a55"
DESK = {"name": "desk", "version": "1"}
_PNG = io.BytesIO()
PIL.Image.new("RGB", (1, 1)).save(_PNG, "png")
_SOURCE = {"kind": "base64", "mime": "image/png", "data": b64encode(_PNG.getvalue()).decode()}
IMAGE = {"type": "image", "source": _SOURCE}


@functools.cache
def validators(message):
    """Return our own schema, and yuke's where it is at hand."""
    documents = [document("")]
    documents += [json.loads(YUKE_SCHEMA.read_text())] if YUKE_SCHEMA.exists() else []
    root = {"$ref": f"#/components/schemas/{message}"}
    return [
        jsonschema.Draft7Validator({"allOf": [root], "components": one["components"]})
        for one in documents
    ]


def inside(frame, name):
    """Return the data of the variant `name`, at any depth in a frame, in a list of one or none."""
    while isinstance(frame, dict) and len(frame) == 1:
        ((tag, data),) = frame.items()
        if tag == name:
            return [data]
        frame = data["event"] if tag in ("Event", "Session") else data
    return []


class Client:
    def __init__(self, socket):
        self.socket = socket
        self.frames = []
        self._taken = {}

    async def read(self):
        async for text in self.socket:
            self.frames.append(json.loads(text))

    def all(self, name):
        return [data for frame in self.frames for data in inside(frame, name)]

    @property
    def text(self):
        return "".join(delta["delta"] for delta in self.all("TextDelta"))

    async def next(self, name):
        taken = self._taken.get(name, 0) + 1
        self._taken[name] = taken
        try:
            await until(lambda: len(self.all(name)) >= taken)
        except TimeoutError:
            raise AssertionError(f"waited for {name}; got {self.frames[-5:]}") from None
        return self.all(name)[taken - 1]

    async def send(self, frame):
        await self.socket.send(json.dumps(frame))

    async def command(self, command, session=ID, **more):
        await self.send({"Command": {"session": session, "command": command, **more}})

    async def say(self, content, session=ID, id="q", **more):
        message = {"id": id, "content": content, "client": DESK}
        await self.command({"UserMessage": message}, session, **more)

    async def start(self, content, session=ID, **config):
        await self.send({"Subscribe": {"sessions": [session]}})
        await self.say(content, session, init={"path": str(Path.cwd()), "config": config})

    async def history(self, session=ID):
        self._taken["History"] = len(self.all("History"))
        await self.send({"History": {"session": session}})
        return await self.next("History")

    async def settled(self):
        """Wait until all that was sent has been handled."""
        await self.send("ListProfiles")
        await self.next("Profiles")


class Daemon:
    def __init__(self, url, provider=None, process=None):
        self.url = url
        self.provider = provider
        self.process = process

    def hub(self, session_options=None, **options):
        return RemoteHub(session_options or SessionOptions(Path.cwd(), **options), self.url)

    def connect(self, **options):
        return connect(f"{self.url}?token={own_token(Home())}", proxy=None, **options)

    @contextlib.asynccontextmanager
    async def client(self, *, checked=True):
        async with self.connect(max_size=None) as socket:
            client = Client(socket)
            reading = asyncio.create_task(client.read())
            client.hello = await client.next("Hello")
            yield client
        await asyncio.gather(reading, return_exceptions=True)
        in_force = validators("ServerMessage") if checked else ()
        for validator in in_force:
            for frame in client.frames:
                validator.validate(frame)


@contextlib.asynccontextmanager
async def running(*script, address="127.0.0.1:0", idle_seconds=0, origins=(), **session_options):
    """Run a daemon in this process, on the scripted provider."""
    provider = MockProvider(script)
    session_options.setdefault("attended_mode", Mode.NORMAL)
    session_options = CappedOptions(
        **{"workspace": Path.cwd(), "provider": lambda: provider} | session_options
    )
    authenticator = Authenticator(own_token(session_options.home), origins)
    async with serving(session_options, authenticator, address, idle_seconds=idle_seconds) as url:
        yield Daemon(url, provider)


@contextlib.contextmanager
def started(*arguments, **options):
    """Run the real `yoker daemon` command."""
    command = [*YOKER, "daemon", "--addr", "127.0.0.1:0", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("[daemon] listening on ws://"), process.stderr.read()
            yield Daemon(line.split()[-1], process=process)
        finally:
            process.terminate()
        assert "Traceback" not in process.stderr.read()


@contextlib.asynccontextmanager
async def tunnel(url):
    """Forwards a port to a daemon, as SSH does. It can be cut, and led to another daemon."""

    async def carry(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def forward(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            if forward.target:
                port = int(forward.target.rpartition(":")[2].removesuffix("/ws"))
                back, onward = await asyncio.open_connection("127.0.0.1", port)
                writers.append(writer)
                await asyncio.gather(carry(reader, onward), carry(back, writer))

    def cut():
        forward.target = ""
        for writer in writers:
            writer.transport.abort()

    writers = []
    server = await asyncio.start_server(forward, "127.0.0.1", 0)
    forward = Daemon(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}/ws")
    forward.target = url
    forward.cut = cut
    with contextlib.closing(server):
        yield forward
