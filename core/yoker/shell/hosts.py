"""Decides which hosts a session's confined commands may connect to."""

from yoker.errors import PermissionViolationError
from yoker.network.hosts import LOCALHOST, is_private
from yoker.permissions.hosts import HostGrants, rule_address
from yoker.shell.job import Job
from yoker.tools import ToolContext


class HostAccess:
    """A yes to a host lasts for the session, and a no for that command."""

    def __init__(self, grants: HostGrants) -> None:
        self._grants = grants
        self._private: set[str] = set()  # These are the private addresses that were wanted.

    async def may_connect(self, job: Job, host: str, port: int) -> bool:
        """Answer from the rules if they can, or else wait until the user has been asked."""
        address = rule_address(host, port)
        if host != LOCALHOST and is_private(host):
            self._private.add(address)
        try:
            is_allowed = self._grants.allows_command(host, port)
        except PermissionViolationError as error:
            _note_refusal(job, address, str(error))
            return False
        return is_allowed or await job.wait_for_answer(address)

    async def ask(self, job: Job, address: str, call: ToolContext) -> bool:
        """Ask the user, on the card of the call that waits for `job`."""
        try:
            await self._grants.ask_for_command(
                address, call.ask, is_private=address in self._private
            )
        except PermissionViolationError as error:
            _note_refusal(job, address, str(error))
            return False
        return True


def _note_refusal(job: Job, address: str, cause: str) -> None:
    note = f"The sandbox refused a connection to {address}. {cause}"
    if note not in job.notes:
        job.notes.append(note)
