"""Finds which command has a socket open, through Linux's /proc."""

import contextlib
import os
import re
from collections.abc import Iterable

import psutil


def socket_inodes(pids: Iterable[int]) -> set[int]:
    """Return the sockets that these processes have open."""
    return {inode for pid in pids for inode in _own_sockets(pid)}


def environment_of_owner(inodes: set[int]) -> dict[str, str]:
    """Return the variables with which Yoker started the command that has one of these sockets."""
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            family = (child, *child.children(recursive=True))
            if inodes & socket_inodes(process.pid for process in family):
                return dict(child.environ())
    return {}


def _own_sockets(pid: int) -> set[int]:
    inodes = set()
    with contextlib.suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                if found := re.fullmatch(r"socket:\[(\d+)]", os.readlink(f"/proc/{pid}/fd/{name}")):
                    inodes.add(int(found[1]))
    return inodes
