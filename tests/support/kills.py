"""A project, and work on it that lasts long enough to be killed half-way."""

import os

import psutil

from support.recording import commit_all, tree

NAMES = [f"part{number % 6}/file{number}" for number in range(150)]
WORK = "sed -i s/old/new/ part[0-3]/*; rm -r part4; mv part5 moved; chmod 700 part0/*"


def fill(project):
    for name in NAMES:
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(f"old {name}\n")
    commit_all(project)


def with_unsaved_work(project):
    """Give some files bytes that git does not have, and return the tree."""
    for name in NAMES[::5]:
        (project / name).write_text(f"old, and the only copy of {name}\n")
    return tree(project)


def running_in(home):
    """Return the other processes that have this home, or work in it."""
    return [
        process
        for process in psutil.process_iter(["environ", "cwd"])
        if process.pid != os.getpid()
        and (
            (process.info["environ"] or {}).get("HOME") == str(home)
            or f"{process.info['cwd']}/".startswith(f"{home}/")
        )
    ]
