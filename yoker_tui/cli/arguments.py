"""Reads the command line. Nothing heavy is imported here, so `--help` is instant."""

import argparse
import re
from collections.abc import Sequence
from importlib import import_module
from itertools import dropwhile, takewhile

import yoker
from yoker_tui.cli.options import add_setting_flags, takes_settings

# A command is the module of that name here, with `add_arguments(parser)` and `run(options)`.
# It imports the core inside `run`, and refuses a mix of flags with `options.refuse(why)`.
COMMANDS = {
    "chat": "talk to an agent, in the app or from a pipe (the default)",
    "sessions": "list, search, show, export and delete saved sessions",
    "undo": "take back the file changes of the last turn that made any",
    "assistant": "answer your mail",
    "run": "run a package once: a folder, zip, git URL or module",
    "loop": "run a package again and again",
    "inspect": "show what is in a package, and run none of it",
    "install": "add a plugin and its dependencies; `uninstall` removes it",
    "uninstall": "remove a plugin",
    "trust": "trust a package, or this folder",
    "mcp": "add, list and remove MCP servers, and sign in to them",
    "container": "write the files that build an image of a package",
    "daemon": "serve sessions that outlive a terminal",
    "acp": "be the agent of an editor, such as Zed",
    "login": "sign in to a service, or save its key; `logout` signs out",
    "logout": "sign out, or remove a saved key",
    "init": "write a config file",
    "config": "show the settings in force, and where they come from",
    "doctor": "check each provider, and say how to mend it",
    "gasp": "check a repository of recorded runs",
    "completion": "print the script that makes Tab complete in your shell",
}
# The line of its opposite names each of these, so that the help fits two screens.
OPPOSITES = ("uninstall", "logout")
FLAG = re.compile(r"--[\w-]+(?==|$)|-[A-Za-z]")
FIRST_FLAGS = {
    *("--version", "--config", "--with", "--permission", "--demo"),
    *("--model", "--local", "--agent", "--resume", "--continue", "--print"),
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Return the options. Their `run` is the chosen command's function."""
    arguments = list(argv)
    rest = list(argv)
    if not rest or rest[0] not in COMMANDS:  # Flags may come before the command.
        parser = top_parser()
        parser.add_argument("rest", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
        options, unknown = _parse_known(parser, arguments)
        rest = options.rest
        if unknown:  # They may be the command's own, and have values.
            rest = list(dropwhile(lambda word: word not in COMMANDS, rest))
        if not rest:
            _refuse_unknown(parser, unknown)
            return options
        if " " in rest[0]:  # One word is more likely a mistyped command.
            message = arguments.pop(-len(rest))
            return _with_message(parse(arguments), message)
        if rest[0] not in COMMANDS:
            parser.error(f"there is no command {rest[0]!r}. To send a message, use -p PROMPT")
    name = arguments.pop(-len(rest))
    about = COMMANDS[name]
    parser = argparse.ArgumentParser(
        f"yoker {name}", usage="%(prog)s [options]", description=f"{about[0].upper()}{about[1:]}."
    )
    add_command(parser, name)
    options, unknown = _parse_known(parser, arguments)
    _refuse_unknown(parser, unknown)
    return options


def _with_message(options: argparse.Namespace, message: str) -> argparse.Namespace:
    if getattr(options, "message", None) != "" or options.prompt:
        options.refuse("give one message, in quotes, and no command with it")
    options.message = message
    return options


def top_parser() -> argparse.ArgumentParser:
    """Return the parser for a command line that names no command."""
    listed = [command for command in COMMANDS if command not in OPPOSITES]
    commands = "".join(f"\n  {command:12}{COMMANDS[command]}" for command in listed)
    parser = argparse.ArgumentParser(
        "yoker",
        usage='yoker [COMMAND] [options]\n       yoker [-p] "A MESSAGE" [options]',
        description="A terminal workstation for LLM agents, local models first.\n\n"
        f"commands, each with its own --help:{commands}",
        epilog="`yoker chat --help` has the other flags, and --help-settings every setting's.",
        formatter_class=_OverviewFormatter,
    )
    parser.add_argument("--version", action="version", version=f"yoker {yoker.__version__}")
    add_command(parser, "chat")
    return parser


def add_command(parser: argparse.ArgumentParser, name: str) -> None:
    """Load the command's module, and add its arguments to `parser`."""
    command = import_module(f"yoker_tui.cli.{name}")
    parser.allow_abbrev = False
    parser.exit_on_error = False
    command.add_arguments(parser)
    parser.set_defaults(run=command.run, refuse=parser.error)


class _OverviewFormatter(argparse.RawDescriptionHelpFormatter):
    """Shows only the main flags, since the help would not fit two screens with all of them."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=26)  # A flag and its help then share a line.

    def add_argument(self, action: argparse.Action) -> None:
        if FIRST_FLAGS.intersection(action.option_strings):
            super().add_argument(action)


def _parse_known(
    parser: argparse.ArgumentParser, arguments: Sequence[str]
) -> tuple[argparse.Namespace, list[str]]:
    words = takewhile(lambda word: word != "--", arguments)
    matches = [FLAG.match(word) for word in words]
    flags = [match[0] for match in matches if match]
    # The settings' flags are slow to add, so they are added only if needed.
    if _unknown_flags(parser, flags) and takes_settings(parser):
        add_setting_flags(parser)
    try:
        return parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        # argparse takes an unknown flag's value for a positional, and would blame that.
        if error.argument_name and not error.argument_name.startswith("-"):
            _refuse_unknown(parser, _unknown_flags(parser, flags))
        if error.argument_name == "-c/--config":  # In Claude Code and opencode, -c continues.
            parser.error(f"{error}. To go on with the latest session, use --continue")
        parser.error(str(error))


def _unknown_flags(parser: argparse.ArgumentParser, flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if flag not in parser._option_string_actions]


def _refuse_unknown(parser: argparse.ArgumentParser, unknown: Sequence[str]) -> None:
    if unknown:  # The value is left out, as it may be a key.
        word = unknown[0].partition("=")[0]
        parser.error(f"unknown argument {word}. See `{parser.prog} --help`")
