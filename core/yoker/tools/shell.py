"""What the `bash` and `jobs` tools ask of their session's shell."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from yoker.permissions.attempt import CommandScope
from yoker.permissions.commands import Access
from yoker.record import Record

if TYPE_CHECKING:
    from yoker.tools.actions import Action
    from yoker.tools.context import ToolContext
    from yoker.tools.schema import ToolResult


class ShellRequest(Record):
    """A command, as the model has asked for it."""

    command: str
    scope: CommandScope
    seconds: int  # After this time it becomes a background job.
    is_background: bool = False
    access: Access = Access.READ_ONLY  # This is the least that it needs.


class ShellRunner(Protocol):
    async def propose(self, request: ShellRequest, context: "ToolContext") -> "Action": ...

    def list_jobs(self) -> "ToolResult": ...

    async def read_job(
        self, id: int, context: "ToolContext", matches: Callable[[str], bool] | None, seconds: float
    ) -> "ToolResult": ...

    async def stop_job(self, id: int, context: "ToolContext") -> "ToolResult": ...
