"""The base of events, commands and other values that every start defines."""

from dataclasses import MISSING, Field, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Record:
    """A base class that makes each subclass a frozen dataclass.

    `dataclass` compiles six methods for each class, which would be a sixth of the start. Records
    share five of them, and `__init__` is compiled when a class is first used.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _compared: ClassVar[Any]  # It returns the values by which records compare.

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = cls.__doc__ or cls.__name__  # `dataclass` would make one from `__init__`.
        dataclass(init=False, eq=False, repr=False)(cls)
        cls._compared = attrgetter("__class__", *(f.name for f in fields(cls) if f.compare))
        cls.__init__ = _DeferredInit()  # type: ignore[method-assign, assignment]

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"cannot delete field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._compared(other) == self._compared(self)

    def __hash__(self) -> int:
        return hash(self._compared(self))

    def __repr__(self) -> str:
        shown = (f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if f.repr)
        return f"{type(self).__name__}({', '.join(shown)})"


class _DeferredInit:
    """Replaces itself with the class's real `__init__`, when that is first looked up."""

    def __get__(self, record: Record | None, cls: type[Record]) -> Any:
        init = _compile_init(cls)
        cls.__init__ = init  # type: ignore[method-assign]
        return init.__get__(record, cls)


def _compile_init(cls: type[Record]) -> Any:
    """Return an `__init__` like that of `dataclass`. One that looped would take thrice as long."""
    positional: list[str] = []
    by_keyword: list[str] = []
    body = []
    scope: dict[str, Any] = {"_assign": object.__setattr__, "_unset": object()}
    for f in fields(cls):
        parameter = f.name
        value = f.name
        if f.default is not MISSING:
            scope[f"_default_{f.name}"] = f.default
            parameter += f"=_default_{f.name}"
        elif f.default_factory is not MISSING:
            scope[f"_make_{f.name}"] = f.default_factory
            parameter += "=_unset"
            value = f"_make_{f.name}() if {f.name} is _unset else {f.name}"
        (by_keyword if f.kw_only else positional).append(parameter)
        body.append(f"_assign(self, {f.name!r}, {value})")
    parameters = [*positional, "*", *by_keyword] if by_keyword else positional
    exec(f"def __init__(self, {', '.join(parameters)}): {'; '.join(body) or 'pass'}", scope)
    scope["__init__"].__qualname__ = f"{cls.__qualname__}.__init__"
    return scope["__init__"]
