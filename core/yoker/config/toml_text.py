"""Parses TOML that anybody may have written."""

import re
import tomllib
from typing import Any

MAX_KEY_PARTS = 100
KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""


def load_toml(text: str) -> dict[str, Any]:
    """Raise `TOMLDecodeError`, or as for any nesting that is too deep, `RecursionError`.

    The memory that tomllib takes for a dotted key grows with the square of its parts.
    """
    if text.count(".") >= MAX_KEY_PARTS and re.search(f"(?:{KEY_PART}){{{MAX_KEY_PARTS}}}", text):
        raise RecursionError(f"a key has over {MAX_KEY_PARTS} parts")
    return tomllib.loads(text)
