"""`yoker chat`: the app, `-p` and batch mode."""

import argparse
import atexit
import contextlib
import gc
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from yoker.files import current_folder
from yoker_tui.cli.options import SETTING, add_config_flags, home_of, overrides_of

if TYPE_CHECKING:
    from yoker.hub.client import HubClient
    from yoker.hub.options import SessionOptions

MODES = ("plan", "strict", "normal", "edits", "auto", "yolo")
ATTACHED_SETTINGS = ("ui.", "agents.definition")  # The other settings are the daemon's.
OUTPUT_FORMATS = ("text", "json", "stream-json")
# At Python's 700, the collector runs dozens of times while the HTTP client loads.
YOUNG_OBJECTS = 10_000


def add_session_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `session_options_of` reads, for any command that starts an agent."""
    add_config_flags(parser)
    parser.add_argument(
        "--permission",
        type=str.lower,
        choices=MODES,
        metavar="MODE",
        help=f"one of {', '.join(MODES)}",
    )
    parser.add_argument(
        "--add-dir",
        action="append",
        default=[],
        metavar="DIR",
        help="work in this folder too; repeat it for more",
    )
    parser.add_argument(
        "--max-cost",
        type=_dollars,
        default=0,
        metavar="USD",
        help="stop a turn or a loop at this cost",
    )
    parser.add_argument("--gasp", metavar="PATH", help="record each run in this git repository")

    agent = parser.add_argument_group("the model and the agent")
    add = agent.add_mutually_exclusive_group().add_argument
    add("-m", "--model", default="", metavar="NAME", help="provider/name, or just the name")
    add("--local", nargs="?", const="default", metavar="GGUF", help="use the built-in engine")
    add = agent.add_argument
    add("--reasoning", type=str.lower, default="", metavar="LEVEL", help="such as low or high")
    add("--system", default="", metavar="TEXT", help="replace the system prompt")
    add("--profile", default="", metavar="NAME", help="run ~/.yoker/init_NAME.lua for init.lua")
    add("-a", "--agent", default="", metavar="PATH", help="an agent definition, or its name")
    add(
        "--agents-definition",
        dest=f"{SETTING}agents.definition",
        default=argparse.SUPPRESS,
        metavar="PATH",
        help="the same, unless --agent is given",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(message="")  # `arguments.parse` tells it from a command.
    add_session_flags(parser)
    parser.add_argument("--demo", action="store_true", help="try it on a scripted model")

    sessions = parser.add_argument_group("sessions")
    sessions.add_argument(
        "--persist",
        action=argparse.BooleanOptionalAction,
        help="save the session (all but batch mode do)",
    )
    add = sessions.add_mutually_exclusive_group().add_argument
    add("--resume", nargs="?", const="", metavar="ID", help="go on with a session, or pick one")
    add("--continue", dest="latest", action="store_true", help="go on with this folder's latest")
    add("--session-id", metavar="ID", help="name the session; if it exists, go on with it")
    sessions.add_argument("--fork", action="store_true", help="go on in a copy of that session")
    sessions.add_argument("--worktree", action="store_true", help="work in a new git worktree")
    sessions.add_argument(
        "--attach", nargs="?", const="", metavar="URL", help="use the sessions of `yoker daemon`"
    )

    add = parser.add_argument_group("without the app").add_argument
    add(
        "-p",
        "--print",
        dest="prompt",
        nargs="?",
        const="",
        metavar="PROMPT",
        help="run one turn; piped input is added to PROMPT",
    )
    add(
        "--output-format",
        choices=OUTPUT_FORMATS,
        metavar="FORM",
        help=f"for -p: {', '.join(OUTPUT_FORMATS)}",
    )
    add(
        "--ui-mode",
        choices=("interactive", "batch"),
        help="batch: a turn for each line (the default when piped)",
    )


def run(options: argparse.Namespace) -> int:
    _check_flags(options)
    gc.disable()  # Imports make no garbage. Each front end enables it again once it is loaded.
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # The system takes memory back faster than the collector does.
    from dataclasses import replace

    from yoker.config.log_setup import start_logging
    from yoker.hub.commands import NewSession, ResumeSession

    session_options = session_options_of(options)
    named = options.resume or options.session_id or ""
    resumes = options.resume or options.latest or options.fork
    new = NewSession(
        named or "auto", worktree=options.worktree, topic=named or options.prompt or ""
    )
    first = ResumeSession(named, options.fork) if resumes else new
    with contextlib.ExitStack() as stack:
        if options.demo:
            from yoker_tui.cli.demo import demo_options

            session_options = stack.enter_context(demo_options(session_options))
        config = session_options.config(session_options.workspace)
        has_plugins = config.plugins.packages or session_options.home.plugins.is_dir()
        if options.attach is None and (options.plugins or has_plugins):
            from yoker_tui.cli.packages import with_plugins

            session_options = with_plugins(session_options, config, options.plugins, stack)
        has_message = options.prompt is not None or bool(options.message)
        is_batch = not has_message and (options.ui_mode or config.ui.mode) == "batch"
        saves = not is_batch or bool(named or resumes or options.worktree)
        session_options = replace(
            session_options,
            agent_name=chosen_agent(session_options),
            persist=saves if options.persist is None else options.persist,
            keeps_checkpoints=options.persist is not False,
            attended=options.prompt is None and not is_batch,
        )
        start_logging(config, session_options.home, full_screen=session_options.attended)
        # A saved session's screen is its history, so there is nothing to draw before the hub.
        hub = _make_hub(options, session_options, defer=session_options.attended and not resumes)
        if session_options.attended:
            from yoker_tui.cli.interactive import run_app

            first_line = "/sessions" if options.resume == "" else options.message
            return run_app(hub, session_options, first, config.ui, first_line)
        from yoker_tui.cli.headless import run_batch, run_oneshot

        gc.freeze()
        gc.enable()
        if is_batch:
            return run_batch(hub, session_options, first, config.ui)
        return run_oneshot(hub, first, config.ui, options.prompt, options.output_format or "text")


def session_options_of(options: argparse.Namespace) -> "SessionOptions":
    """Return what the flags say about the session to start."""
    from yoker.hub.options import SessionOptions
    from yoker.settings import Mode

    return SessionOptions(
        current_folder(),
        home_of(options),
        config_path=options.config,
        overrides=overrides_of(options),
        agent_name=options.agent,
        model=options.model if options.local is None else _engine_model(options.local),
        reasoning=options.reasoning,
        system=options.system,
        profile=options.profile,
        max_cost=options.max_cost,
        folders=tuple(
            name and os.path.abspath(os.path.expanduser(name)) for name in options.add_dir
        ),
        mode=Mode(options.permission) if options.permission else None,
        gasp=Path(os.path.expanduser(options.gasp)) if options.gasp is not None else None,
    )


def chosen_agent(session_options: "SessionOptions") -> str:
    """Return the agent that --agent or --agents-definition names, or ""."""
    return session_options.agent_name or session_options.overrides.get("agents.definition", "")


def _make_hub(
    options: argparse.Namespace, session_options: "SessionOptions", *, defer: bool
) -> "HubClient":
    if options.attach is not None:
        from yoker.daemon.remote import RemoteHub

        return RemoteHub(session_options, options.attach)
    if defer:
        from yoker.hub.deferred import DeferredHub

        return DeferredHub(session_options)
    from yoker.hub.hub import Hub

    return Hub(session_options)


def _dollars(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (usd := float(text.strip().removeprefix("$"))) < float("inf"):
            return usd
    raise argparse.ArgumentTypeError("give a sum in dollars above 0, such as 0.50")


def _engine_model(name: str) -> str:
    """Return the model's name for --local. A path is made absolute, so a resume works anywhere."""
    is_bare_file = "/" not in name and name.lower().endswith(".gguf")
    if is_bare_file or name.startswith(("/", ".", "~")) or os.path.isfile(name):
        name = os.path.abspath(os.path.expanduser(name))
    return f"local/{name or 'default'}"


def _check_flags(options: argparse.Namespace) -> None:
    """Refuse flags that do not go together, and choose batch mode for a pipe."""
    if options.attach is not None:
        own = [key for key in overrides_of(options) if not key.startswith(ATTACHED_SETTINGS)]
        if own or options.plugins or options.config or options.demo or options.gasp is not None:
            options.refuse(
                "--attach uses the daemon's settings, so it does not go with --config, --demo, "
                "--gasp, --with or a setting's flag. Leave out either"
            )
    is_piped = not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())
    if options.message and (is_piped or options.prompt == ""):
        options.prompt = options.message
    if options.message and (options.ui_mode == "batch" or options.resume == ""):
        options.refuse("a message does not go with batch mode, or with --resume without an ID")
    if options.output_format and options.prompt is None:
        if not sys.stdin or sys.stdin.isatty() or options.ui_mode:
            options.refuse("--output-format needs -p PROMPT, or a prompt that is piped in")
        options.prompt = ""
    if is_piped and options.prompt is None:
        if options.ui_mode == "interactive":
            options.refuse("--ui-mode interactive needs a terminal")
        options.ui_mode = "batch"
    if options.resume == "" and (options.prompt is not None or options.ui_mode == "batch"):
        options.refuse("--resume needs an ID here; --continue takes the latest session")
    if options.worktree and (options.resume is not None or options.latest or options.fork):
        options.refuse("--worktree is for a new session; a saved one goes back to its own")
    if options.fork and not (options.resume or options.latest or options.session_id):
        options.refuse("--fork needs --resume ID, --continue or --session-id")
