"""The tools, the guard on every path, and the rules for what runs unasked."""

import pkgutil

from yoker.tools.actions import Action
from yoker.tools.annotations import Effect, tool
from yoker.tools.context import ToolContext
from yoker.tools.git_repository import Repository
from yoker.tools.schema import Tool, ToolResult
from yoker.tools.update import update
from yoker.tools.write import write

__all__ = [
    "BUILTIN_TOOLS",
    "Action",
    "Effect",
    "Repository",
    "Tool",
    "ToolContext",
    "ToolResult",
    "tool",
    "update",
    "write",
]

# Each built-in tool as `module:function`, in the order that the model is told of them.
_FUNCTIONS = (
    "read:read",
    "listing:list_folder",
    "search:search",
    "existence:existence",
    "write:write",
    "update:update",
    "mkdir:mkdir",
    "bash:bash",
    "git:git",
)
BUILTIN_TOOLS = tuple(Tool(pkgutil.resolve_name(f"{__name__}.{name}")) for name in _FUNCTIONS)
