"""Starts the app, and says how to go on once it has ended."""

import asyncio
import gc
import os
import shlex
import shutil
import sys

from yoker.config.schema import UiConfig
from yoker.errors import ValidationError, YokerError
from yoker.hub.client import HubClient
from yoker.hub.commands import NewSession, ResumeSession
from yoker.hub.deferred import DeferredHub
from yoker.hub.options import SessionOptions
from yoker_tui.text import escape_controls

# Textual reads these as it loads. Its frame timer sets the delay from a key to the screen.
TEXTUAL_SETTINGS = {"TEXTUAL_FPS": "500", "ESCDELAY": "50"}
# While a thread works, a key waits this long after each of its system calls. The default is 5 ms.
SWITCH_SECONDS = 0.001


def run_app(
    hub: HubClient,
    session_options: SessionOptions,
    first: NewSession | ResumeSession,
    ui: UiConfig,
    first_line: str = "",
) -> int:
    """Run the app until it ends, and return the exit code. It starts by sending `first_line`."""
    if os.environ.get("TERM") == "dumb":
        raise ValidationError(
            "TERM is dumb, so this terminal cannot show the app. Use --ui-mode batch, or -p."
        )
    added = {name: value for name, value in TEXTUAL_SETTINGS.items() if name not in os.environ}
    os.environ.update(added)
    from yoker_tui.app import YokerApp
    from yoker_tui.terminal.keys import patch_terminal_input

    # These settings are not meant for the programs that tools start.
    for name in added:
        del os.environ[name]
    patch_terminal_input()
    sys.setswitchinterval(SWITCH_SECONDS)
    app = YokerApp(hub, session_options, ui, first, first_line)

    async def run() -> str | None:
        if isinstance(hub, DeferredHub):
            app.call_after_refresh(app.run_worker, hub.load)
        app.call_after_refresh(app.attempt, _warm_up)
        return await app.run_async()

    failure = asyncio.run(run()) or app.unsaved
    if failure:
        raise YokerError(failure)
    if app.model_setup.wants_demo:
        from yoker_tui.cli.demo import demo_options

        with demo_options(session_options) as demo:
            return run_app(DeferredHub(demo), demo, NewSession(), ui)
    if app.session.is_saved and app.tab.title and not session_options.provider:
        program = "yoker" if shutil.which("yoker") else f"{shlex.quote(sys.executable)} -m yoker"
        flags = "--attach --resume" if hub.is_remote else "--resume"
        print(f"To go on: {program} {flags} {app.session.id}")
    for tab in app.tabs.all:
        if tab.info.project and os.path.isdir(tab.info.workspace):
            print(escape_controls(f"This worktree is kept: {tab.info.workspace}"))
    return app.return_code or 0


async def _warm_up() -> None:
    """Start collecting garbage, and load what a reply needs, now that a session is open."""
    from yoker_tui.transcript.markdown import Prose

    gc.freeze()
    gc.enable()
    asyncio.get_running_loop().run_in_executor(None, Prose("*warm*").rows, 80)
