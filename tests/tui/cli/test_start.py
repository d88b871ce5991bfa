"""What a start costs, counted and not timed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support.app import User, app_on
from yoker.hub.deferred import DeferredHub
from yoker.hub.options import SessionOptions
from yoker.providers import MockProvider

# Each takes milliseconds to load, so only a start that needs one may load it.
HEAVY = {
    *("pydantic", "msgspec", "textual", "rich", "httpx", "filelock", "markdown_it", "git", "yaml"),
    *("lupa", "mcp", "websockets", "psutil", "argcomplete", "tree_sitter_bash", "sqlite3"),
    *("truststore", "pygments", "PIL", "genai_prices", "jsonschema"),
}
CORE = {"yoker.agent", "yoker.tools", "yoker.permissions", "yoker.providers", "yoker.hub.hub"}
COMMAND = "from yoker_tui.cli.main import main; main()"
APP = "import yoker_tui.cli.chat, yoker_tui.cli.interactive, yoker_tui.app"
REPORT = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"


@pytest.mark.parametrize(
    ("code", "arguments", "libraries"),
    [
        (COMMAND, ["--help"], set()),
        (COMMAND, ["config"], set()),
        (COMMAND, ["sessions"], {"msgspec"}),
        (COMMAND, ["-p", "hello"], {"httpx", "filelock", *CORE}),
        (APP, [], {"textual", "rich"}),
    ],
    ids=["help", "config", "sessions", "oneshot", "app"],
)
def test_a_start_loads_only_what_it_needs(server, yoker, code, arguments, libraries):
    yoker("-p", "a session to list")
    command = [sys.executable, "-c", f"{REPORT}; {code}", *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    modules = set(done.stderr.split())
    assert modules & (HEAVY | CORE) == libraries


async def test_the_screen_takes_keys_before_the_hub_is_loaded():
    options = SessionOptions(Path.cwd(), provider=lambda: MockProvider(["Here I am."]))
    hub = DeferredHub(options)
    async with app_on(hub, options).run_test() as pilot:
        user = User(pilot)
        await user.press(*"hello")
        await user.sees("› hello")
        await user.press("enter")
        await hub.load()
        await user.sees("Here I am.")


def test_the_first_request_is_small(server, yoker):
    yoker("-p", "hello", "--permission", "yolo")
    assert len(json.dumps(server.chats[0], separators=(",", ":"))) < 5400
