"""How far a download has come."""

import contextlib
import time
from collections.abc import AsyncGenerator

from yoker.record import Record

REPORT_SECONDS = 0.1


class Progress(Record):
    """One step of a download, in bytes. `total` is 0 while unknown. The last status is "done"."""

    status: str
    done: int
    total: int


async def throttled(
    steps: AsyncGenerator[Progress, None],
) -> AsyncGenerator[Progress, None]:
    """Yield every change of status, and between those ten steps a second."""
    status = ""
    due = 0.0
    async with contextlib.aclosing(steps):
        async for step in steps:
            if step.status != status or time.monotonic() >= due:
                status = step.status
                due = time.monotonic() + REPORT_SECONDS
                yield step
