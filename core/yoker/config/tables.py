"""What every table of settings is built from.

Pydantic would do this job, but to load it and build its models takes a quarter of each start.
"""

import copy
from collections.abc import Callable, Mapping
from enum import Enum
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from yoker.errors import ConfigurationError

TRUE = ("true", "t", "yes", "y", "on", "1")
FALSE = ("false", "f", "no", "n", "off", "0")


class Before(NamedTuple):
    """An annotation that changes a value before its type is checked."""

    apply: Callable[[Any], Any]


class After(NamedTuple):
    """An annotation that returns a checked value, or raises a ValueError that says what to do."""

    apply: Callable[[Any], Any]


class SettingError(ValueError):
    """A wrong value. It is never quoted, since it may be a key."""

    def __init__(self, why: str, key: tuple[str, ...] = ()) -> None:
        super().__init__(f"{'.'.join(key) or 'the content'} is wrong: {why}")
        self.why = why
        self.key = key


class Secret:
    """A text that is never shown by accident."""

    def __init__(self, text: str) -> None:
        self._text = text

    def get_secret_value(self) -> str:
        return self._text

    def __bool__(self) -> bool:
        return bool(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and other._text == self._text

    def __repr__(self) -> str:
        return "Secret(…)"


class Table:
    """A table of settings, declared as a dataclass is. Each value is checked as it is set.

    A field that is itself a table needs no default.
    """

    field_types: ClassVar[dict[str, Any]] = {}
    extra_type: ClassVar[Any] = None  # Unknown keys hold this type. With None, they are refused.

    def __init_subclass__(cls) -> None:
        own = {name: kind for name, kind in cls.__annotations__.items() if name[0] != "_"}
        cls.field_types = cls.field_types | own

    def __init__(self, /, **written: Any) -> None:
        self._given: frozenset[str] = frozenset()
        self._extras: dict[str, Any] = {}
        for name, kind in self.field_types.items():
            if name in written:
                setattr(self, name, written.pop(name))
            elif hasattr(self, name):
                vars(self)[name] = copy.copy(getattr(self, name))
            elif is_table(kind):
                vars(self)[name] = kind()
            else:
                raise SettingError("it is missing", (name,))
        for name, value in written.items():
            if self.extra_type is None:
                raise SettingError("there is no such setting", (name,))
            self._extras[name] = _checked_at(name, value, self.extra_type)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.field_types:
            value = _checked_at(name, value, self.field_types[name])
            self._given |= {name}
        elif not name.startswith("_"):
            raise SettingError("there is no such setting", (name,))
        vars(self)[name] = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in sorted(self._given))
        return f"{type(self).__name__}({', '.join(shown)})"

    @property
    def given(self) -> frozenset[str]:
        """The names of the fields that were set, and not left to their defaults."""
        return self._given

    @property
    def extras(self) -> Mapping[str, Any]:
        """The values of the unknown keys."""
        return self._extras

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.field_types} | self._extras

    def as_dict(self) -> dict[str, Any]:
        """Return the values, with each table among them as a dict."""
        return {name: _as_data(value) for name, value in self.values().items()}

    def with_values(self, **changes: Any) -> Self:
        """Return a shallow copy with these changes."""
        changed = copy.copy(self)
        for name, value in changes.items():
            setattr(changed, name, value)
        return changed


SomeTable = TypeVar("SomeTable", bound=Table)


def is_table(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Table)


def validated(table: type[SomeTable], data: Any, source: object) -> SomeTable:
    """Return `data` as a `table`. Raise an error that names `source` and the key otherwise."""
    try:
        return table(**_as_mapping(data))
    except SettingError as error:
        raise ConfigurationError(f"In {source}, {error}.") from None


def checked(value: Any, kind: Any) -> Any:
    """Return `value` as the type `kind`, or raise a ValueError. Text may stand for any scalar."""
    origin = get_origin(kind)
    inner = get_args(kind)
    if origin is Annotated:
        return _checked_with_marks(value, inner[0], inner[1:])
    if origin in (Union, UnionType):
        return _checked_as_any(value, inner)
    if origin in (list, tuple):
        if not isinstance(value, list | tuple):
            raise SettingError('write a list, such as ["a", "b"]')
        return origin(_checked_at(str(place), item, inner[0]) for place, item in enumerate(value))
    if origin is dict:
        return {
            _checked_at(name, name, inner[0]): _checked_at(name, item, inner[1])
            for name, item in _as_mapping(value).items()
        }
    if origin is Literal:
        return _choice(value, inner)
    if kind is Any:
        return value
    if issubclass(kind, Table):
        return value if isinstance(value, kind) else kind(**_as_mapping(value))
    if issubclass(kind, Enum):
        return kind(_choice(value, tuple(member.value for member in kind)))
    return SCALARS[kind](value)


def _checked_at(name: str, value: Any, kind: Any) -> Any:
    try:
        return checked(value, kind)
    except SettingError as error:
        raise SettingError(error.why, (name, *error.key)) from None
    except ValueError as error:
        raise SettingError(str(error), (name,)) from None


def _checked_with_marks(value: Any, kind: Any, marks: tuple[object, ...]) -> Any:
    for mark in marks:
        if isinstance(mark, Before):
            value = mark.apply(value)
    value = checked(value, kind)
    for mark in marks:
        if isinstance(mark, After):
            value = mark.apply(value)
    return value


def _checked_as_any(value: Any, kinds: tuple[Any, ...]) -> Any:
    """Check a value as the type that it has, if that is among `kinds`, or else as the first."""
    if value is None and NoneType in kinds:
        return None
    return checked(value, type(value) if type(value) in kinds else kinds[0])


def _as_mapping(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise SettingError("it must hold names and their values")
    return value


def _as_data(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_data(item) for name, item in value.items()}
    return value.as_dict() if isinstance(value, Table) else value


def _choice(value: Any, choices: tuple[Any, ...]) -> Any:
    if value not in choices:
        raise SettingError(f"write one of {', '.join(str(one) for one in choices if one)}")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise SettingError("write a text, in quotes")
    return value.strip()


def _secret(value: Any) -> Secret:
    return value if isinstance(value, Secret) else Secret(_text(value))


def _boolean(value: Any) -> bool:
    if value in (True, False):
        return bool(value)
    word = str(value).strip().lower()
    if word not in TRUE + FALSE:
        raise SettingError("write true or false")
    return word in TRUE


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise SettingError("write a number") from None


def _whole_number(value: Any) -> int:
    try:
        if float(value).is_integer():
            # By way of a float, a long number such as a seed would lose its last digits.
            return int(value.partition(".")[0] if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise SettingError("write a whole number")


SCALARS: dict[type, Callable[[Any], Any]] = {
    str: _text,
    Secret: _secret,
    bool: _boolean,
    float: _number,
    int: _whole_number,
}
