"""Finds the syntax error that an edit has left. It only parses, so it needs no sandbox."""

import ast
import json
import re
import sys
import tomllib
import warnings
from collections.abc import Callable
from pathlib import Path

from yoker.config.toml_text import load_toml
from yoker.text import BOM, decode, encode
from yoker.tools.checks.findings import Finding, UncheckedEdit

MAX_BYTES = 1_000_000
MAX_YAML_BYTES = 100_000  # Its parser is in Python, and reads about this much in a second.
SOURCE_NAME = "edited-file"
JSON_WITH_COMMENTS = re.compile(
    r"/(?:[tj]sconfig[^/]*|\.eslintrc|\.?devcontainer|(?:\.vscode|\.zed)/[^/]*)\.json$"
)
COMMENT = re.compile(r"(?m)(?:^|[\s,])/[/*]")
TEMPLATE = re.compile(r"(?<!\$)\{[{%]")

Problem = tuple[int, str]  # This is a line and a message.


def new_syntax_error(path: Path, edit: UncheckedEdit) -> Finding | None:
    """Return the file's first syntax error, unless it had that one before."""
    parse = PARSERS.get(path.suffix.lower())
    if parse is None or JSON_WITH_COMMENTS.search(path.as_posix()):
        return None
    problem = _problem(parse, edit.after)
    if problem is None:
        return None
    finding = Finding(path, *problem)
    earlier = _problem(parse, edit.before) if edit.before else None
    if earlier is None:
        return finding
    # A file that did not parse with its comments is meant for a parser that takes them.
    if parse is _json and COMMENT.search(decode(edit.before or b"")):
        return None
    return None if Finding(path, *earlier).identity == finding.identity else finding


def _problem(parse: Callable[[str], Problem | None], data: bytes) -> Problem | None:
    if len(data) > MAX_BYTES:
        return None
    try:
        return parse(decode(data).removeprefix(BOM))
    except (ValueError, RecursionError, MemoryError):  # The parser has given up.
        return None


def _python(text: str) -> Problem | None:
    warnings.filterwarnings("ignore", module=SOURCE_NAME)  # They would be printed on the screen.
    try:
        ast.parse(encode(text), SOURCE_NAME)
    except SyntaxError as error:
        # The project may be written for a later Python than the one that runs Yoker.
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        return error.lineno or 1, f"{error.msg} (Python {version} syntax)"
    return None


def _json(text: str) -> Problem | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.lineno, f"{error.msg.removesuffix(' at')} (JSON syntax)"
    return None


def _toml(text: str) -> Problem | None:
    try:
        load_toml(text)
    except tomllib.TOMLDecodeError as error:
        message, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        return int(line[1]) if line else text.rstrip().count("\n") + 1, f"{message} (TOML syntax)"
    return None


def _yaml(text: str) -> Problem | None:
    import yaml

    if len(text) > MAX_YAML_BYTES or TEMPLATE.search(text):
        return None
    try:
        list(yaml.compose_all(text, yaml.SafeLoader))  # This takes any tag, and builds no value.
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        return line, f"{error.problem} (YAML syntax)"
    except yaml.YAMLError:
        return 1, "it has a control character (YAML syntax)"
    return None


PARSERS = {
    ".py": _python,
    ".pyi": _python,
    ".json": _json,
    ".ipynb": _json,
    ".toml": _toml,
    ".yaml": _yaml,
    ".yml": _yaml,
}
