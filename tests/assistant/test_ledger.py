import signal
import sqlite3
import subprocess
import time

import pytest

from support.forks import PYTHON
from yoker.errors import StorageError
from yoker_assistant.inbox import MailId
from yoker_assistant.ledger import Ledger, LedgerEntry

SAVE_AND_DIE = """
import os, pathlib, signal, sys
from yoker_assistant.ledger import LedgerEntry, Ledger
Ledger(pathlib.Path(sys.argv[1])).save(LedgerEntry("f", 7, 1, "a@b.test", sys.argv[2], reply=b"Hi"))
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def path(home):
    return home / ".yoker" / "assistant" / "a.sqlite"


@pytest.mark.parametrize("step", ["admitted", "answered", "sent", "done"])
def test_a_step_outlasts_a_kill(path, step):
    done = subprocess.run([PYTHON, "-c", SAVE_AND_DIE, path, step])
    assert done.returncode == -signal.SIGKILL
    ledger = Ledger(path)
    entry = LedgerEntry("f", 7, 1, "a@b.test", step, reply=b"Hi")
    assert ledger.find("f") == entry
    assert ledger.unfinished() == [entry] * (step != "done")
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_only_the_last_hour_counts_towards_the_cap(path):
    ledger = Ledger(path)
    for age in (10, 3000, 4000):
        ledger.save(LedgerEntry(str(age), 7, age, "a@b.test", "done", sent_at=time.time() - age))
    assert ledger.sent_in_last_hour() == 2


def test_a_mail_is_declined_for_the_first_time_once(path):
    ledger = Ledger(path)
    places = [MailId(7, 1), MailId(7, 1), MailId(8, 1)]
    assert [ledger.decline(place) for place in places] == [True, False, True]


def test_a_mailbox_has_one_assistant(path):
    first = Ledger(path)
    with pytest.raises(StorageError, match="Another assistant"):
        Ledger(path)
    first.close()
    assert Ledger(path).unfinished() == []


def test_a_newer_or_damaged_ledger_is_refused_and_kept(path):
    Ledger(path).close()
    sqlite3.connect(path).execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(StorageError, match="newer Yoker"):
        Ledger(path)
    path.write_text("not a database, " * 20)
    with pytest.raises(StorageError, match="move it away"):
        Ledger(path)
    assert path.read_text().startswith("not a database")
