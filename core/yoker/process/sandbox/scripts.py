"""Starts the scripts in this folder, with Yoker's own Python and nothing of the user's."""

import os
import sys
from pathlib import Path


def script_argv(name: str) -> list[str]:
    return [os.path.realpath(sys.executable), "-I", "-S", str(Path(__file__).with_name(name))]


def script_environment() -> dict[str, str]:
    # Some builds of Python find their own library only through this variable.
    return {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
