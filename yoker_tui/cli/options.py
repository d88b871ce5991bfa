"""The flags that several commands share, and the values that they give."""

import argparse
import json
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, get_args, get_origin

from yoker.errors import ConfigurationError
from yoker.files import current_folder

if TYPE_CHECKING:
    from yoker.config import Config, Home

SETTING = "setting "  # This starts the `dest` of a flag that stands for a setting.


def add_home_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config-dir", type=Path, metavar="DIR", help="use this for ~/.yoker")


def add_with_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--with",
        dest="plugins",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="add a package's tools, agents and skills; repeatable",
    )


def add_source_argument(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE [options]"
    add = parser.add_mutually_exclusive_group().add_argument
    add("source", nargs="?", metavar="SOURCE", help="a folder, zip, git URL or installed module")
    add("--source", dest="source_flag", metavar="SOURCE", help="the same")


def source_of(options: argparse.Namespace, default: str = "") -> str:
    """Return the package that the command line names, or else `default`."""
    source: str = (options.source or options.source_flag or default).strip()
    if not source:
        options.refuse("name a SOURCE: a folder, a zip, a git URL or an installed module")
    return source


def add_config_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a command that loads the settings. It also takes a flag for each setting."""
    add = parser.add_argument
    add("-c", "--config", type=Path, metavar="PATH", help="use this file for ./yoker.toml")
    add_home_flag(parser)
    add_with_flag(parser)
    add(
        "--help-settings",
        action=_SettingsHelpAction,
        nargs=0,
        help="list the flag for every setting",
    )
    parser.set_defaults(takes_settings=True)


def takes_settings(parser: argparse.ArgumentParser) -> bool:
    return bool(parser.get_default("takes_settings"))


def add_setting_flags(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each setting, such as --ui-theme for `ui.theme`."""
    from yoker.config.setting_keys import declared

    for key, kind in declared():
        if key[-1] in ("api_key", "headers"):  # Other users can read a command line.
            continue
        flag = "-".join(key).replace("_", "-")
        dest = SETTING + ".".join(key)
        flag_options = _argparse_options(kind)
        try:
            parser.add_argument(f"--{flag}", dest=dest, default=argparse.SUPPRESS, **flag_options)
        except argparse.ArgumentError:
            continue  # The command has that flag itself.
        if flag_options.get("action") == "append":
            parser.add_argument(
                f"--no-{flag}", dest=dest, default=argparse.SUPPRESS, action="store_const", const=[]
            )


def home_of(options: argparse.Namespace) -> "Home":
    from yoker.config import Home

    if options.config_dir is None:
        return Home()
    folder = options.config_dir.expanduser().absolute()
    if folder.is_file():
        raise ConfigurationError(f"{folder} is not a folder. For a file, use --config.")
    return Home(folder)


def overrides_of(options: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that flags gave, by dotted key."""
    given = {
        name.removeprefix(SETTING): value
        for name, value in vars(options).items()
        if name.startswith(SETTING)
    }
    for key, value in list(given.items()):
        match key.split("."):
            case ["backend", provider, "model"]:  # Naming a model also chooses its provider.
                given.setdefault("backend.provider", provider)
            case ["ui", "keys"] | ["plugins", "trusted"] | [_, "namespaces"]:
                given[key] = dict(value)
    return given


def config_of(options: argparse.Namespace) -> "Config":
    """Return the settings with which `yoker chat` would start."""
    from yoker.config import load_config

    config = load_config(
        options.config,
        workspace=current_folder(),
        command="chat",
        overrides=overrides_of(options),
        home=home_of(options),
    )
    config.plugins.packages += options.plugins
    return config


class _SettingsHelpAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        settings = argparse.ArgumentParser(
            usage=argparse.SUPPRESS,
            description="Each flag outranks the config files. Repeat one that takes an ITEM.",
            add_help=False,
        )
        add_setting_flags(settings)
        settings.print_help()
        parser.exit()


def _argparse_options(kind: Any) -> dict[str, Any]:
    """Return argparse's options for a setting. Values stay text, for the tables to check."""
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(kind) is dict:
        return {"action": "append", "type": _pair, "metavar": "NAME=VALUE"}
    if get_origin(kind) is list:
        holds_tables = get_origin(get_args(kind)[0]) is dict
        return {"action": "append", "type": json.loads if holds_tables else str, "metavar": "ITEM"}
    if get_origin(kind) is Literal:
        return {"metavar": "|".join(get_args(kind))}
    if isinstance(kind, type) and issubclass(kind, Enum):
        return {"metavar": "|".join(choice.value for choice in kind)}
    return {"metavar": "TEXT" if kind is str else "N"}


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    return name, value
