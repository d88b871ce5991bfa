"""Loads Yoker once, and forks a process for each request on its input. See forks.py."""

import atexit
import gc
import importlib
import io
import os
import pickle
import pkgutil
import runpy
import socket
import sys
import tempfile
import threading
import traceback

PACKAGES = ("yoker", "yoker_assistant", "yoker_tui")
# Yoker loads these only when it needs them.
LIBRARIES = (
    *("anyio._backends._asyncio", "filelock", "httpcore", "httpx", "msgspec", "psutil"),
    *("truststore", "yaml"),
)


def load():
    from yoker_tui.cli.interactive import TEXTUAL_SETTINGS

    gc.disable()
    os.environ.update(TEXTUAL_SETTINGS | os.environ)
    for package in map(importlib.import_module, PACKAGES):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    for name in LIBRARIES:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()


def serve():
    """Return in each new process, with what it was asked to be. The server itself exits here."""
    channel = socket.socket(fileno=os.dup(0))
    channel.send(b"ready")
    while True:
        request, streams, _, _ = socket.recv_fds(channel, 1 << 20, 3)
        if not request:
            os._exit(0)
        reading, writing = os.pipe()
        if not (middle := os.fork()):
            if os.fork():
                os._exit(0)
            channel.close()
            request = pickle.loads(request)
            arguments = request.pop("arguments")
            settle(streams, **request)
            os.write(writing, b"%d" % os.getpid())
            os.close(reading)
            os.close(writing)
            return arguments
        for descriptor in (writing, *streams):
            os.close(descriptor)
        os.waitpid(middle, 0)
        channel.send(os.read(reading, 32) or b"failed")
        os.close(reading)


def settle(streams, folder, variables, is_on_terminal, has_own_session):
    """Take on what a process gets from its parent."""
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path[:0] = filter(None, variables.get("PYTHONPATH", "").split(os.pathsep))
    tempfile.tempdir = None
    if has_own_session:
        os.setsid()
    if is_on_terminal:
        os.login_tty(0)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = reopen(number, getattr(sys, name))
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def reopen(number, old):
    """Return a standard stream, buffered as Python would for what it now leads to."""
    is_raw = number > 0 and bool(os.environ.get("PYTHONUNBUFFERED"))
    binary = os.fdopen(number, "wb" if number else "rb", 0 if is_raw else -1, closefd=False)
    by_line = not is_raw and (number == 2 or binary.isatty())
    return io.TextIOWrapper(binary, old.encoding, old.errors, "\n", by_line, is_raw)


def run(first, *rest):
    """Run what follows `python` in a command: `-m MODULE`, `-c CODE` or a script."""
    if first == "-m":
        sys.argv = list(rest)
        sys.path.insert(0, os.getcwd())
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = [first, *rest[1:]]
        sys.path.insert(0, "")
        exec(rest[0], {"__name__": "__main__"})
    else:
        sys.argv = [first, *rest]
        sys.path.insert(0, os.path.dirname(os.path.realpath(first)))
        runpy.run_path(first, run_name="__main__")


def main():
    load()
    arguments = serve()
    status = 0
    try:
        run(*arguments)
    except SystemExit as ending:
        status = ending.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    # It ends as a child of `multiprocessing` does. Tearing down every module would take 0.1 s.
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    main()
