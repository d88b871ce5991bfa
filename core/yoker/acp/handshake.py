"""Answers `initialize`. It needs neither the SDK nor the hub, which take a second to load."""

from typing import Any

import yoker
from yoker.acp.frames import INVALID_PARAMS, INVALID_REQUEST, Frames
from yoker.record import Record

PROTOCOL_VERSION = 1
SETUP_METHOD = "setup"
SETUP_FLAG = "--setup"
CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "delete": {}},
}


class Abilities(Record):
    """What the editor can do, of that which Yoker uses."""

    reads_files: bool
    shows_forms: bool


async def shake_hands(frames: Frames) -> Abilities | None:
    """Wait for `initialize`, and answer it. Return None if the editor leaves first."""
    while frame := await frames.receive():
        if "id" not in frame or "method" not in frame:
            continue
        if frame["method"] != "initialize":
            frames.refuse(frame["id"], INVALID_REQUEST, "Send initialize first.")
        elif type(_find(frame, "params", "protocolVersion")) is not int:
            frames.refuse(frame["id"], INVALID_PARAMS, "protocolVersion must be a whole number.")
        else:
            offered = _find(frame, "params", "clientCapabilities")
            result = _introduction(has_terminal=_find(offered, "auth", "terminal") is True)
            await frames.send({"jsonrpc": "2.0", "id": frame["id"], "result": result})
            return Abilities(
                reads_files=_find(offered, "fs", "readTextFile") is True,
                shows_forms=isinstance(_find(offered, "elicitation", "form"), dict),
            )
    return None


def _introduction(*, has_terminal: bool) -> dict[str, Any]:
    setup: dict[str, Any] = {"id": SETUP_METHOD, "name": "Set up a model"}
    if has_terminal:
        setup |= {"type": "terminal", "args": [SETUP_FLAG]}
    else:
        setup["description"] = f"Run `yoker acp {SETUP_FLAG}` in a terminal, then try again."
    return {
        "protocolVersion": PROTOCOL_VERSION,
        "agentInfo": {"name": "yoker", "title": "Yoker", "version": yoker.__version__},
        "agentCapabilities": CAPABILITIES,
        "authMethods": [setup],
    }


def _find(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
