"""One source of settings: reading a TOML file, and filling in its variables."""

import hashlib
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin

from yoker.config.mcp_spellings import respelled
from yoker.config.protections import CUMULATIVE, refuse_if_protective, translated
from yoker.config.setting_keys import Key, fields, flatten, follow
from yoker.config.toml_text import load_toml
from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError
from yoker.files import read_user_file
from yoker.rule import RENAMED_TOOLS
from yoker.secrets.masking import SECRET_NAME

COMMAND_TABLES = ("chat", "run", "loop")
ALIASES: dict[Key, Key] = {
    ("harness", "log_level"): ("logging", "level"),
    ("permissions", "max_recursion_depth"): ("tools", "agent", "max_recursion_depth"),
    **{
        ("tools", old, setting): ("tools", new, setting)
        for old, new in RENAMED_TOOLS.items()
        for setting in fields(follow(("tools", new))[1])
    },
}
VARIABLE = re.compile(r"\$\{(\w+)(?:(?::-|\|)([^}]*))?\}|\$([A-Za-z_]\w*)")


@dataclass
class Layer:
    """The settings of one source, such as a file or the command line."""

    source: str
    values: dict[Key, Any]
    digest: str = ""
    unused: tuple[str, ...] = ()
    key_variables: set[str] = field(default_factory=set)
    unset_keys: dict[str, str] = field(default_factory=dict)
    broken_servers: dict[str, str] = field(default_factory=dict)  # It says why each cannot start.
    notices: tuple[str, ...] = ()


def read_layer(path: Path, command: str) -> Layer:
    """Read a TOML file. `command` picks the table, such as `[chat]`, that overlays its root."""
    text = read_user_file(path)
    layer = layer_of(parse_toml(text, path), path, command)
    layer.digest = hashlib.sha256(text.encode()).hexdigest()
    return layer


def parse_toml(text: str, path: Path | str) -> dict[Key, Any]:
    """Return the values in a TOML text, by key."""
    try:
        # Real files hold `api_key = ""` for "not set". The line end lets an error name its line.
        values = {key: value for key, value in flatten(load_toml(text + "\n")) if value != ""}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        step = "Mend that line."
        if '"mcpServers"' in text:
            step = "Move its mcpServers block, which is JSON, to ~/.yoker/mcp.json or .mcp.json."
        raise ConfigurationError(f"{path} is not valid TOML: {error}. {step}") from error
    return respelled(values)


def layer_of(written: Mapping[Key, Any], path: Path | str, command: str) -> Layer:
    """Return the settings in `written`, under their proper keys. Unknown ones become `unused`."""
    root = {key: value for key, value in written.items() if key[0].lower() not in COMMAND_TABLES}
    overlay = {}
    for key, value in written.items():
        if key[0].lower() == command and len(key) > 1:
            known_part, _ = follow(key)
            is_own_key = len(known_part) > 1  # `[loop]` has keys of its own too.
            overlay[key if is_own_key else key[1:]] = value
    root.pop(("harness", "name"), None)  # It is only a label.
    values: dict[Key, Any] = {}
    unused = []
    for given in (*root.items(), *overlay.items()):
        name, value = translated(*given, path) or given
        key, kind = follow(_usual_key(name))
        if len(key) < len(name):
            refuse_if_protective(name, value, path)
            unknown = name[len(key)]
            unused.append(".".join((*key, unknown)) + suggestion(unknown.lower(), fields(kind)))
        elif fields(kind) or get_origin(kind) is dict:
            table = ".".join(key)
            raise ConfigurationError(f"In {path}, {table} is wrong: write it as [{table}].")
        elif key in CUMULATIVE and key in values:
            values[key] = [*_as_list(values[key]), *_as_list(value)]
        else:
            values[key] = value
    return Layer(str(path), values, unused=tuple(dict.fromkeys(unused)))


def _usual_key(key: Key) -> Key:
    match [step.strip().lower() for step in key]:
        case ["agents" | "skills" as kind, "directories", name]:  # It was written as a table.
            return (kind, "namespaces", name)
    return ALIASES.get(key, key)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def flag_layer(overrides: Mapping[str, Any]) -> Layer:
    """Return the layer for `overrides`, whose keys may be dotted."""
    values = {(*key.split("."), *rest): value for (key, *rest), value in flatten(overrides)}
    return Layer("the command line", values)


def expand(layer: Layer, variable: re.Pattern[str] = VARIABLE) -> Layer:
    """Fill in `$NAME`, `${NAME}` and `${NAME:-default}`."""

    def filled(key: Key, value: Any) -> Any:
        if isinstance(value, list):
            return [filled(key, item) for item in value]
        if isinstance(value, str) and key[-1] != "prompt":  # A prompt may speak of $HOME.
            return variable.sub(lambda match: _variable(layer, key, match), value)
        return value

    layer.values = {key: filled(key, value) for key, value in layer.values.items()}
    return layer


def _variable(layer: Layer, key: Key, match: re.Match[str]) -> str:
    name = match[1] or match[3]
    value: str | None = os.environ.get(name) or match[2]
    if key[0] == "backend" and key[-1] == "api_key":
        layer.key_variables.add(name)
        if value is None:  # Only this provider becomes unusable.
            layer.unset_keys[key[1]] = name
        return value or ""
    if key[0] == "backend" and key[2:3] == ("headers",) and SECRET_NAME.search(name):
        layer.key_variables.add(name)
    if value is not None:
        return value
    problem = (
        f"{layer.source} uses ${name}, which is not set. "
        f"Set it, or give a default: ${{{name}:-value}}."
    )
    if key[0] != "mcp":
        raise ConfigurationError(problem)
    layer.broken_servers.setdefault(key[1], problem)
    return match[0]
