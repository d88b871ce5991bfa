"""Settings by key, such as `("tools", "read", "enabled")`: flat, so that tables merge deeply."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, get_args, get_origin

from yoker.config.backend import PROVIDER_NAME, BackendConfig, OtherConfig
from yoker.config.schema import Config
from yoker.config.tables import is_table

Key = tuple[str, ...]
TRUSTED = ("plugins", "trusted")


def flatten(table: Mapping[str, Any], prefix: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Yield each value in nested tables, with its key."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from flatten(value, (*prefix, name))
        else:
            yield (*prefix, name), value


def nest(values: Mapping[Key, Any]) -> dict[str, Any]:
    """Return the nested tables that `flatten` would turn into `values`."""
    nested: dict[str, Any] = {}
    for (*tables, name), value in values.items():
        table = nested
        for step in tables:
            table = table.setdefault(step, {})
        table[name] = value
    return nested


def values_of(config: Config) -> dict[Key, Any]:
    return dict(flatten(config.as_dict()))


def declared(table: Any = Config, prefix: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Yield every setting that has a fixed name, with its type."""
    for name, kind in fields(table).items():
        if fields(kind):
            yield from declared(kind, (*prefix, name))
        # Tables that the user names are left out.
        elif not any(map(fields, get_args(kind))):
            yield (*prefix, name), kind


def fields(kind: Any) -> dict[str, Any]:
    """Return the type of each field of a table's class. Any other type has no fields."""
    if not is_table(kind):
        return {}
    return {name: _without_marks(marked) for name, marked in kind.field_types.items()}


def _without_marks(kind: Any) -> Any:
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind


def follow(written: Key) -> tuple[Key, Any]:
    """Return as much of a key as names a setting, properly spelled, and the type found there."""
    key: Key = ()
    kind: Any = Config
    for depth, name in enumerate(written, 1):
        name = name.strip() if key[-1:] == ("env",) else name.strip().lower()
        spelled = name.replace("-", "_")
        if spelled in fields(kind):
            name = spelled
            kind = fields(kind)[spelled]
        elif key == TRUSTED:  # Paths and URLs keep their case.
            name = written[depth - 1].strip()
            kind = get_args(kind)[1]
        elif get_origin(kind) is dict:
            kind = get_args(kind)[1]
        elif kind is BackendConfig and depth < len(written) and re.match(PROVIDER_NAME, name):
            kind = OtherConfig
        else:
            break
        key = (*key, name)
    return key, kind
