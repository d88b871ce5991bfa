"""Finds the processes that a process has started, quickly enough to ask for each job in a poll."""

import contextlib
import os


def with_descendants(pid: int) -> list[int]:
    """Return a process and its descendants. One that starts or ends meanwhile may be missed."""
    if os.path.exists("/proc/thread-self/children"):
        family = [pid]
        for member in family:  # The list grows as it is walked.
            family += _children(member)
        return family
    import psutil

    # This reads every process of the machine, which takes 5 ms for 150 of them.
    with contextlib.suppress(psutil.Error):
        return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    return []


def _children(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
                children += map(int, file.read().split())
    return children
