"""The bounded list of lines that `list` and `search` answer with."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator
from pathlib import Path

from yoker.errors import ToolError
from yoker.text import counted, readable
from yoker.tools.context import ToolContext
from yoker.tools.schema import ToolResult


class ResultLines:
    """Collects result lines until their number, their size or the time reaches its limit."""

    def __init__(self, context: ToolContext, folder: Path, max_lines: int, offset: int = 0) -> None:
        self.lines: list[str] = []
        self.is_cut = False
        self._count = 0  # Lines of context do not count.
        self.remark = ""
        self.prefix = os.path.join(context.workspace.relative(folder), "").removeprefix("./")
        self._max_lines = max_lines
        self._offset = offset
        self._skipped = 0
        self._room = context.output_limit - 400  # The remark and the advice need some room too.
        self._seconds = context.config.search.timeout_ms / 1000

    def clear(self) -> None:
        self._room += sum(len(line) + 1 for line in self.lines)
        self.lines.clear()
        self._skipped = 0
        self._count = 0

    def add(self, line: str, *, counts: bool = True) -> bool:
        """Keep a line that starts with a name in the folder. Return False once there is no room."""
        if self._skipped < self._offset:
            self._skipped += counts
            return True
        line = readable(self.prefix + line)
        self._room -= len(line) + 1
        self.is_cut = (counts and self._count == self._max_lines) or self._room < 0
        if not self.is_cut:
            self.lines.append(line)
            self._count += counts
        return not self.is_cut

    @contextlib.asynccontextmanager
    async def time_limit(self) -> AsyncIterator[None]:
        """End the block when its time is up. That is an error only if nothing was found."""
        try:
            async with asyncio.timeout(self._seconds):
                yield
        except TimeoutError:
            if not self.lines:
                raise ToolError(
                    f"Nothing was found in {self._seconds:g} s. "
                    "Use a narrower path or a simpler pattern."
                ) from None
            self.is_cut = True

    def result(self, one: str, many: str, for_the_rest: str, if_none: str = "") -> ToolResult:
        """Return the lines, with the advice `for_the_rest` if they were cut."""
        count = counted(self._count, one, many)
        lines = self.lines
        advice = ""
        if self.is_cut:
            advice = f"[Stopped after {count}. {for_the_rest}, to see the rest.]"
        elif not lines:
            after = f" after the first {self._skipped}" if self._skipped else ""
            lines = [f"No {many}{if_none}{after}."]
        text = "\n".join(filter(None, [*lines, readable(self.remark), advice]))
        return ToolResult(result=text, summary=f"first {count}" if self.is_cut else count)
