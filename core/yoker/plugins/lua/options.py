"""The base of the tables that scripts pass to primitives."""

from pydantic import BaseModel, ConfigDict


class LuaOptions(BaseModel):
    """A table of options from a script. An unknown name in it is an error."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)
