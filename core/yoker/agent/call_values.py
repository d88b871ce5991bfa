"""Reads the arguments of a call that was written as text, in the notations that models use.

Each reader takes the text and a position, and returns what it read and where that ends. It
raises `ValueError` if the text is anything else. Nothing is ever evaluated.
"""

import ast
import json
import re
import warnings
from typing import Any

from yoker.providers.calls import DECODER
from yoker.record import Record

Arguments = dict[str, Any]

GEMMA_STRING = r'(?:<\|"\|>|<escape>)(?P<gemma>.*?)(?:<\|"\|>|<escape>)'
STRING = r"""(?P<quote>"{3}|'{3}|"|')(?:\\.|[^\\])*?(?P=quote)"""
# An unclosed string is the last alternative, so that nobody looks for its end twice.
TOKEN = re.compile(
    rf"""{GEMMA_STRING}|{STRING}|(?P<open>[(\[{{])|(?P<close>[)\]}}])|(?P<bad>["']|<escape>)""",
    re.DOTALL,
)
GEMMA_TOKEN = re.compile(rf"{GEMMA_STRING}|{STRING}|(?<![\w-])(?P<key>[\w-]+)(?=\s*:)", re.DOTALL)
JSON_WORDS = {"true": True, "false": False, "null": None}


class Untyped(str):
    """A value from between tags, where the text "5" and the number 5 look the same."""


class Tags(Record):
    """Reads arguments that each stand between tags. The fields are regular expressions."""

    opening: str  # Its group is the argument's name.
    closing: str
    end: str  # This ends the call.

    def __call__(self, text: str, at: int) -> tuple[Arguments, int]:
        # A value may hold a closing tag, so one counts only if the call goes on after it.
        # Models also forget the last one.
        after = rf"{self.closing}(?=\s*(?:{self.opening}|{self.end}))"
        after += rf"|(?=(?:{self.end})\s*(?:</|<function|<tool_call>|\Z))"
        opening = re.compile(rf"\s*{self.opening}")
        closing = re.compile(after)
        arguments: Arguments = {}
        while (start := opening.match(text, at)) and (stop := closing.search(text, start.end())):
            arguments[start[1].strip()] = Untyped(text[start.end() : stop.start()])
            at = stop.end()
        if end := re.compile(rf"\s*(?:{self.end})").match(text, at):
            return arguments, end.end()
        raise ValueError("the call is not closed")


def json_value(text: str) -> Any:
    """Return all of `text` as JSON, or as Python, which small models and Qwen's templates write."""
    try:
        return DECODER.decode(text)
    except ValueError:
        return _literal(_expression(text))


def json_object(text: str, at: int) -> tuple[Arguments, int]:
    end = _end_of_brackets(text, at)
    value = json_value(text[at:end])
    if not isinstance(value, dict):
        raise ValueError("not an object")
    return value, end


def keywords(text: str, at: int) -> tuple[Arguments, int]:
    """Read Python's `(path="a", limit=5)`."""
    end = _end_of_brackets(text, at)
    call = _expression(f"call{text[at:end]}")
    if not isinstance(call, ast.Call) or call.args or not all(k.arg for k in call.keywords):
        raise ValueError("an argument has no name")
    return {str(keyword.arg): _literal(keyword.value) for keyword in call.keywords}, end


def gemma_object(text: str, at: int) -> tuple[Arguments, int]:
    """Read `{path:<|"|>a<|"|>,limit:5}`, which is JSON with bare keys and other quotes."""

    def as_json(token: re.Match[str]) -> str:
        return token[0] if token["quote"] else json.dumps(token["key"] or token["gemma"])

    end = _end_of_brackets(text, at)
    return json_object(GEMMA_TOKEN.sub(as_json, text[at:end]), 0)[0], end


def _end_of_brackets(text: str, at: int) -> int:
    depth = 0
    for token in TOKEN.finditer(text, at):
        depth += bool(token["open"]) - bool(token["close"])
        if token["bad"]:
            break
        if depth <= 0:
            return token.end()
    raise ValueError("a bracket or a quote is not closed")


def _expression(source: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):  # Python warns of escapes such as "\d".
        try:
            return ast.parse(source.strip(), mode="eval").body
        except (SyntaxError, MemoryError) as error:
            raise ValueError("not Python") from error


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.Name(word) if word in JSON_WORDS:
            return JSON_WORDS[word]
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return {str(_literal(k)): _literal(v) for k, v in zip(keys, values, strict=True)}
        case ast.Constant(str() | int() | float() | None as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    raise ValueError("not a literal")
