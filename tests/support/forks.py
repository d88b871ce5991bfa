"""Starts Python processes as forks of one that has loaded Yoker, which saves each about a second.

Write PYTHON or YOKER first in a command, and start it with `subprocess` or `asyncio` as usual. The
result is a real child of the test, with its own descriptors, folder, variables and signals. But it
has every module loaded, it skips the interpreter's teardown, and /proc shows the fork server's
command line and variables. A test of any of those names `sys.executable` instead.

Off Linux, or with TEST_FRESH=1, these commands start a fresh interpreter too.
"""

import contextlib
import ctypes
import os
import pickle
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

SERVER = Path(__file__).with_name("fork_server.py")
PR_SET_CHILD_SUBREAPER = 36
# Python or Textual reads these as it loads, so a command that changes one is started afresh.
READ_AT_START = re.compile(
    "PYTHON(?!PATH|UNBUFFERED|DONTWRITE)|LC_|LANG|TZ|TEXTUAL|ESCDELAY|TERM_PROGRAM"
)
# These words before a command make its input its controlling terminal.
ON_TERMINAL = [
    *(sys.executable, "-ISc"),
    "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])",
]

# The interpreter's path, with a "." in it as the mark that a fork may stand in for it.
PYTHON = "/./".join(os.path.split(sys.executable))
YOKER = (PYTHON, "-m", "yoker")


class ForkServer:
    """Our end of fork_server.py, which starts when it is first needed."""

    def __init__(self):
        self._variables = dict(os.environ)
        self._process = None
        self._socket = None
        self._lock = threading.Lock()

    def suits(self, variables):
        """Tell whether a fresh interpreter with these variables would start as the server did."""
        changed = variables.items() - self._variables.items()
        return all(value == "C.UTF-8" for name, value in changed if READ_AT_START.match(name))

    def fork(self, request, descriptors):
        """Return the id of a new child of this process."""
        prctl = ctypes.CDLL(None).prctl
        with self._lock:
            if not self._process:
                self._start()
            # The server forks twice, and we adopt the orphan. Other orphans are not for us.
            prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
            try:
                socket.send_fds(self._socket, [pickle.dumps(request)], descriptors)
                return int(self._socket.recv(32))
            finally:
                prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))

    def close(self):
        if self._process:
            self._socket.close()
            self._process.wait()

    def _start(self):
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", SERVER]
            self._process = subprocess.Popen(command, stdin=theirs, env=self._variables, cwd="/")
        assert self._socket.recv(32) == b"ready"


@contextlib.contextmanager
def forking():
    """Meanwhile, `subprocess` gets the processes of marked commands from a fork server."""
    fork_exec = subprocess._fork_exec
    server = ForkServer()

    def start(*given):
        # These are the arguments of `_posixsubprocess.fork_exec`, from Python 3.11 on.
        command, _, _, kept, folder, pairs, stdin, _, _, stdout, _, stderr = given[:12]
        is_on_terminal = command[: len(ON_TERMINAL)] == ON_TERMINAL
        program, *arguments = command[len(ON_TERMINAL) if is_on_terminal else 0 :]
        if program != PYTHON:
            return fork_exec(*given)
        variables = dict(os.environ if pairs is None else (_split(pair) for pair in pairs))
        has_preexec_fn = given[21] is not None
        if has_preexec_fn or len(kept) > 1 or not server.suits(variables):
            return fork_exec(*given)
        request = {
            "arguments": [os.fsdecode(argument) for argument in arguments],
            "folder": os.path.abspath(folder or "."),
            "variables": variables,
            "is_on_terminal": is_on_terminal,
            "has_own_session": given[15],
        }
        streams = [number if fd < 0 else fd for number, fd in enumerate((stdin, stdout, stderr))]
        return server.fork(request, streams)

    with contextlib.closing(server), contextlib.ExitStack() as stack:
        if sys.platform == "linux" and not os.environ.get("TEST_FRESH"):
            stack.enter_context(
                mock.patch.multiple(subprocess, _fork_exec=start, _USE_POSIX_SPAWN=False)
            )
        yield


def _split(pair):
    return os.fsdecode(pair).split("=", 1)
