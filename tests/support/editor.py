"""An editor that speaks raw JSON-RPC to a real `yoker acp`, and checks every frame it gets."""

import functools
import json
import os
import queue
import subprocess
import threading
from pathlib import Path

import jsonschema
import pydantic
from acp import schema

from support.forks import YOKER

# .ci/run installs acpx here. It brings the protocol's own JSON Schema.
ACPX = Path(os.environ.get("ACPX_DIR", os.devnull))
SCHEMA = ACPX / "node_modules/@agentclientprotocol/sdk/schema/schema.json"
RESULTS = {
    "initialize": "InitializeResponse",
    "authenticate": "AuthenticateResponse",
    "session/new": "NewSessionResponse",
    "session/load": "LoadSessionResponse",
    "session/resume": "ResumeSessionResponse",
    "session/list": "ListSessionsResponse",
    "session/close": "CloseSessionResponse",
    "session/delete": "DeleteSessionResponse",
    "session/prompt": "PromptResponse",
    "session/set_mode": "SetSessionModeResponse",
    "session/set_config_option": "SetSessionConfigOptionResponse",
}
PARAMS = {
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
    "fs/read_text_file": "ReadTextFileRequest",
    "elicitation/create": "CreateElicitationRequest",
    "$/cancel_request": "CancelRequestNotification",
}


@functools.cache
def checks(name):
    """The SDK's model of this part of the schema and, where it is installed, the schema itself."""
    found = [pydantic.TypeAdapter(getattr(schema, name)).validate_python]
    if SCHEMA.exists():
        part = {"$defs": json.loads(SCHEMA.read_text())["$defs"], "$ref": f"#/$defs/{name}"}
        found.append(jsonschema.Draft202012Validator(part).validate)
    return found


def check_frame(frame, methods):
    """Check a frame of the agent's. `methods` has the editor's requests by their ids."""
    assert frame["jsonrpc"] == "2.0"
    if "method" in frame:
        name = PARAMS[frame["method"]]
        body = frame["params"]
    elif "error" in frame:
        name = "Error"
        body = frame["error"]
    else:
        name = RESULTS[methods[frame["id"]]]
        body = frame["result"]
    for check in checks(name):
        check(body)


class Editor:
    """`answers` are the next options to pick; with none left, a question stays open."""

    def __init__(self, *arguments, **capabilities):
        command = [*YOKER, "acp", *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.capabilities = capabilities
        self.answers = []
        self.buffers = {}
        self.frames = []
        self.session = ""
        self._methods = {}
        self._lines = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        hello = {"protocolVersion": 1, "clientCapabilities": self.capabilities}
        self.agent = self.call("initialize", **hello)["result"]
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **frame):
        self.write(json.dumps({"jsonrpc": "2.0", **frame}).encode())

    def start(self, method, **params):
        id = f"request {len(self._methods)}"
        self._methods[id] = method
        if self.session:
            params.setdefault("sessionId", self.session)
        self.send(id=id, method=method, params=params)
        return id

    def until(self, is_wanted):
        while True:
            frame = json.loads(self._lines.get(timeout=60))
            check_frame(frame, self._methods)
            self.frames.append(frame)
            self._answer(frame)
            if is_wanted(frame):
                return frame

    def answer_to(self, id):
        return self.until(lambda frame: "method" not in frame and frame["id"] == id)

    def call(self, method, **params):
        return self.answer_to(self.start(method, **params))

    def new(self, servers=()):
        result = self.call("session/new", cwd=os.getcwd(), mcpServers=servers)["result"]
        self.session = result["sessionId"]
        return result

    def start_prompt(self, text, *blocks):
        self.frames.clear()
        return self.start("session/prompt", prompt=[{"type": "text", "text": text}, *blocks])

    def prompt(self, text, *blocks):
        """Run a turn, and return why it stopped, or its error. `frames` then has only its own."""
        answer = self.answer_to(self.start_prompt(text, *blocks))
        return answer.get("error") or answer["result"]["stopReason"]

    def sent(self, method):
        return [frame["params"] for frame in self.frames if frame.get("method") == method]

    def updates(self, kind):
        updates = (params["update"] for params in self.sent("session/update"))
        return [update for update in updates if update["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    def calls(self):
        """Each call as the editor would now show it."""
        calls = {call["toolCallId"]: dict(call) for call in self.updates("tool_call")}
        for update in self.updates("tool_call_update"):
            calls[update["toolCallId"]].update(update)
        return list(calls.values())

    def _answer(self, frame):
        match frame.get("method"):
            case "session/request_permission" if self.answers:
                outcome = {"outcome": "selected", "optionId": self.answers.pop(0)}
                self.send(id=frame["id"], result={"outcome": outcome})
            case "elicitation/create":
                content = {"answer": self.answers.pop(0)}
                self.send(id=frame["id"], result={"action": "accept", "content": content})
            case "fs/read_text_file":
                path = Path(frame["params"]["path"])
                text = self.buffers.get(path.name) or path.read_text()
                self.send(id=frame["id"], result={"content": text})

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"The agent has ended.")
