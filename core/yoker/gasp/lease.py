"""`.agent/lease`, which keeps two GASP writers from writing at once."""

import contextlib
import socket
from os import getpid
from pathlib import Path

from pydantic import BaseModel

from yoker.errors import StorageError
from yoker.files import write_atomically
from yoker.gasp.entries import new_id, now_ms
from yoker.record import Record

LIFETIME_MS = 600_000
MAX_EMPTY_MS = 5000  # A writer fills its lease as soon as it has created the file.
# The Yokers of one machine are one worker, and take turns by a lock that dies with its
# process. So the lease of one that was killed does not keep the next out for ten minutes.
WORKER = f"yoker-{socket.gethostname()}"


class LeaseHolder(BaseModel):
    """The content of the lease file."""

    worker_id: str
    pid: int = 0
    expires_at_ms: int


class Lease(Record):
    """The lease file of one repository."""

    path: Path

    def take(self) -> bool:
        """Take or renew the lease. Return False if another worker has it."""
        ours = LeaseHolder(worker_id=WORKER, pid=getpid(), expires_at_ms=now_ms() + LIFETIME_MS)
        data = ours.model_dump_json().encode()
        for _ in range(3):
            with contextlib.suppress(FileExistsError):
                self._create(data)
                return True
            with contextlib.suppress(FileNotFoundError):  # It was released just now.
                holder = _read(self.path)
                if holder.worker_id == WORKER:
                    write_atomically(self.path, data)
                    return True
                if holder.expires_at_ms > now_ms():
                    return False
                self._clear_expired()
        return False

    def release(self) -> None:
        with contextlib.suppress(OSError, StorageError):  # If this fails, it expires.
            if _read(self.path).worker_id == WORKER:
                self.path.unlink()

    def _create(self, data: bytes) -> None:
        file = self.path.open("xb")
        try:
            with file:
                file.write(data)
        except OSError:  # On a full disk the file is made, and stays empty.
            self.path.unlink()
            raise

    def _clear_expired(self) -> None:
        aside = self.path.rename(self.path.with_name(new_id("lease")))
        if _read(aside).expires_at_ms > now_ms():  # It was renewed since we read it.
            aside.rename(self.path)
        else:
            aside.unlink()


def _read(path: Path) -> LeaseHolder:
    data = path.read_bytes()
    if not data:
        created_ms = path.stat().st_mtime_ns // 1_000_000
        return LeaseHolder(worker_id="", expires_at_ms=created_ms + MAX_EMPTY_MS)
    try:
        return LeaseHolder.model_validate_json(data)
    except ValueError:
        raise StorageError(f"{path} is not a lease. If no agent is running, delete it.") from None
