"""One scripted turn through any of Yoker's interfaces, timed by the model's server.

A round lasts from the arrival of one request to that of the whole next one. The server parses
neither, and its replies are encoded beforehand.
"""

import contextlib
import json
import os
import subprocess
import sys
import time

from websockets.sync.client import connect

from support.fake_model import GEMINI, PROTOCOLS, FakeModel, Handler, Reply
from support.terminal import Terminal

YOKER = [sys.executable, "-m", "yoker"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
LIBRARY = """
import asyncio
from yoker import Agent
from yoker.context import BasicPersistenceContextManager

async def main():
    async with Agent(context_manager=BasicPersistenceContextManager()) as agent:
        await agent.process("go")

asyncio.run(main())
"""
PATHS = {
    "ollama": "/api/chat",
    "completions": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": GEMINI,
}


class TimingHandler(Handler):
    def do_POST(self):
        if self.path == "/api/show":
            return self.do_GET()
        model = self.server
        model.last = self.rfile.read(int(self.headers["Content-Length"]))
        model.arrivals.append(time.perf_counter())
        return self.stream(self.path, model.script.pop(0))


def encoded(reply, protocol):
    form = "{}\n" if protocol == "ollama" else "data: {}\n\n"
    frames = PROTOCOLS[PATHS[protocol]](reply)
    return Reply(raw="".join(form.format(json.dumps(frame)) for frame in frames).encode())


def library(**place):
    subprocess.run([sys.executable, "-c", LIBRARY], check=True, **place)


def oneshot(**place):
    subprocess.run([*YOKER, "-p", "go"], input="", capture_output=True, check=True, **place)


def daemon(**place):
    command = [*YOKER, "daemon", "--addr", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, **place))
        stack.callback(process.terminate)
        url = f"{process.stdout.readline().split()[-1].decode()}?token=benchmark"
        socket = connect(url, subprotocols=["yoker.1"], proxy=None, max_size=None)
        stack.enter_context(socket)
        for name, more in (("NewSession", {}), ("Prompt", {"text": "go"})):
            call = {"id": 1, "command": name, "arguments": {"session": "0" * 16, **more}}
            socket.send(json.dumps({"Call": call}))
            while "Answer" not in (frame := json.loads(socket.recv(60))):
                assert "Refusal" not in frame, frame
        while '"turn_end"' not in socket.recv(60):
            pass


def acp(env, cwd):
    with subprocess.Popen([*YOKER, "acp"], cwd=cwd, env=env, **PIPES) as agent:

        def call(method, **params):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            agent.stdin.write(json.dumps(request).encode() + b"\n")
            agent.stdin.flush()
            return next(frame for frame in map(json.loads, agent.stdout) if "id" in frame)["result"]

        call("initialize", protocolVersion=1)
        id = call("session/new", cwd=str(cwd), mcpServers=[])["sessionId"]
        call("session/prompt", sessionId=id, prompt=[{"type": "text", "text": "go"}])


def app(env, cwd):
    with Terminal(YOKER, env, cwd) as terminal:
        terminal.wait_for(r"\^P")
        terminal.submit("go")
        terminal.wait_for("FINISHED", timeout=120)


INTERFACES = (library, oneshot, daemon, acp, app)


def play(interface, home, calls, protocol="ollama", config=""):
    """Have the model make `calls`, one a round, in `home`/project.

    Return the milliseconds to the first request and of each round, and the last request.
    """
    with FakeModel() as model:
        replies = [*(Reply(calls=[call]) for call in calls), Reply("FINISHED")]
        model.script = [encoded(reply, protocol) for reply in replies]
        model.RequestHandlerClass = TimingHandler
        (home / ".yoker.toml").write_text(
            f'max_rounds = {len(replies)}\npermissions.mode = "yolo"\n'
            "context.warm_up = false\n"  # It would take the script's first reply.
            f'backend.provider = "own"\n{config}'
        )
        own = {
            "name": "own",
            "protocol": protocol,
            "base_url": model.url + ("/v1" if protocol in ("completions", "responses") else ""),
            "models": [{"name": "fake", "context_window": 10_000_000, "vision": True}],
        }
        (home / ".yoker").mkdir(exist_ok=True)
        (home / ".yoker/providers.json").write_text(json.dumps({"providers": [own]}))
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "YOKER_DAEMON_TOKEN": "benchmark"}
        env |= dict.fromkeys(("OLLAMA_HOST", "YOKER_LMSTUDIO_URL", "YOKER_LLAMACPP_URL"), model.url)
        model.arrivals = [time.perf_counter()]
        interface(env=env, cwd=home / "project")
    assert any(home.glob(".yoker/workspaces/*/*.jsonl")), "the session was not saved"
    assert not model.script
    for failure in (b"Error:", b"Denied:"):
        assert failure not in model.last, model.last.partition(failure)[2][:300]
    times = model.arrivals
    first, *rounds = [(times[at] - times[at - 1]) * 1000 for at in range(1, len(times))]
    return first, rounds, model.last
