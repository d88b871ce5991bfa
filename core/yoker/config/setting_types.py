"""The types of settings that several tables use."""

import math
import re
from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import urlsplit

from yoker.config.tables import After, Before


def requires(holds: Callable[[Any], object], advice: str) -> After:
    """Return an annotation that refuses, with `advice`, a value for which `holds` is false."""

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(advice)
        return value

    return After(check)


def between(low: float, high: float) -> After:
    return requires(lambda number: low <= number <= high, f"write a number from {low} to {high}")


def matches(pattern: str, advice: str) -> After:
    return requires(lambda text: re.fullmatch(pattern, text), advice)


def _is_whole_url(url: str) -> bool:
    parts = urlsplit(url)
    has_host = bool(parts.hostname) and parts.port != 0
    return parts.scheme in ("http", "https") and has_host and url.isprintable()


AnyCase = Before(lambda value: value.strip().lower() if isinstance(value, str) else value)
Positive = requires(lambda number: number > 0, "write a number above 0")
NotNegative = requires(lambda number: number >= 0, "write a number that is 0 or more")
Finite = requires(math.isfinite, "write a finite number")
NotEmpty = requires(len, "it must not be empty")

PositiveInt = Annotated[int, Positive]
Seconds = Annotated[float, Positive]
ExactUrl = Annotated[
    str, requires(_is_whole_url, "write a full address, such as http://localhost:11434")
]
Url = Annotated[ExactUrl, After(lambda url: url.rstrip("/"))]
