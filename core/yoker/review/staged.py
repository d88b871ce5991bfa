"""Finds what an undo has left behind in git's index, which it never touches."""

import os
from collections.abc import Collection

from yoker.errors import YokerError
from yoker.files import current_branch
from yoker.tools.context import ToolContext
from yoker.tools.git.repository import Repository

STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "-uno")


async def staged_otherwise(context: ToolContext, paths: Collection[str]) -> list[str]:
    """Return those of `paths` that have a staged change, and now differ from it on disk."""
    root = context.workspace.root
    if not current_branch(root):
        return []
    try:
        repository = await Repository.open(context)
        entries = await repository.names(*STATUS, "--", ".")
    except YokerError:
        return []
    found = []
    for entry in entries:
        name = entry[3:].removeprefix(repository.prefix)
        if name not in paths or entry[0] == " ":
            continue
        is_back = entry[0] == "D" and os.path.lexists(root / name)
        if is_back or entry[1] != " ":
            found.append(name)
    return found
