"""One running command: its output, its end, and the connections that wait for an answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace

from yoker.cards import ChangedFile, OutputTail
from yoker.permissions.commands import Access
from yoker.process.supervision import ProcessExit
from yoker.tools import ToolContext
from yoker.tools.output import CommandOutput, plain_text

MAX_TAIL_BYTES = 64_000
MAX_SEARCHED_COLUMNS = 1_000

# It asks on a call's card whether a host may be reached.
AskOnCard = Callable[[str, ToolContext], Awaitable[bool]]


class Job:
    """A command, from its start to its end. It has an `id` once it is in the background.

    While a call waits for it, its output and its questions go to that call's card.
    """

    task: asyncio.Task[None]

    def __init__(self, command: str, access: Access, context: ToolContext) -> None:
        self.id = 0
        self.command = command
        self.access = access
        self.pid = 0
        self.exit: ProcessExit | None = None  # It stays None if the job is stopped.
        self.stop_cause = ""  # This says why Yoker itself has stopped it.
        self.changed: list[ChangedFile] = []
        self.card_tail = OutputTail()  # This is the end of what `take_output` last returned.
        self.notes: list[str] = []  # The model gets these with the job's next result.
        self.is_reported = False  # The model has learned of its end from a call of its own.
        self._context = replace(context, progress=self._show)
        self._unread = CommandOutput(self._context)
        self._unread_size = 0
        self._tail = b""
        self._unmatched_size = 0
        self._waiting_call: ToolContext | None = None
        self._is_released = False
        self._answers: dict[str, asyncio.Future[bool]] = {}
        self._news = asyncio.Event()

    def start(self, run: Callable[["Job"], Awaitable[None]]) -> None:
        self.task = asyncio.ensure_future(run(self))
        self.task.add_done_callback(lambda _: self._news.set())

    @property
    def is_running(self) -> bool:
        return not self.task.done()

    @property
    def is_awaited(self) -> bool:
        return self._waiting_call is not None

    @property
    def status(self) -> str:
        if self.is_running:
            return "running"
        return f"exit {self.exit.shell_status}" if self.exit else "stopped"

    @property
    def unanswered_hosts(self) -> list[str]:
        return [host for host, answer in self._answers.items() if not answer.done()]

    @property
    def has_unread_output(self) -> bool:
        return self._unread_size > 0

    def add_output(self, data: bytes) -> None:
        if self.is_awaited:
            self._unread.add_live(data)
        else:
            self._unread.add(data)
        self._unread_size += len(data)
        self._unmatched_size += len(data)
        self._tail = (self._tail + data)[-MAX_TAIL_BYTES:]
        self._news.set()

    def take_output(self) -> str:
        """Return what has been printed since the last time, cut to fit a result."""
        text = self._unread.finish()
        self.card_tail = self._unread.card_tail()
        self._unread = CommandOutput(self._context)
        self._unread_size = 0
        return text

    def tail(self) -> str:
        return self._context.masker.mask(plain_text(self._tail))

    def has_printed(self, matches: Callable[[str], bool]) -> bool:
        """Return whether a line matches. What is printed before a match is not searched again."""
        unmatched = self._tail[max(0, len(self._tail) - self._unmatched_size) :]
        lines = plain_text(unmatched).split("\n") if unmatched else []
        if not any(matches(line[:MAX_SEARCHED_COLUMNS]) for line in lines):
            return False
        self._unmatched_size = 0
        return True

    async def wait_for_answer(self, host: str) -> bool:
        """Hold a connection until a call that waits for this job has asked the user."""
        if host not in self._answers:
            self._answers[host] = asyncio.get_running_loop().create_future()
            self._news.set()
        # A client that gives up must not take the question away from the others.
        return await asyncio.shield(self._answers[host])

    def release(self) -> None:
        """Let the call that waits return now."""
        self._is_released = True
        self._news.set()

    async def wait(
        self, call: ToolContext, ask: AskOnCard, seconds: float, until: Callable[[], bool]
    ) -> bool:
        """Wait until `until` holds, and return True; or else until the job or the time ends.

        The time that the user takes over a question does not count.
        """
        self._waiting_call = call
        self._is_released = False
        deadline = time.monotonic() + seconds
        try:
            while self.is_running and not self._is_released:
                self._news.clear()
                if hosts := self.unanswered_hosts:
                    asked_at = time.monotonic()
                    self._answers[hosts[0]].set_result(await ask(hosts[0], call))
                    deadline += time.monotonic() - asked_at
                elif until():
                    return True
                elif not await self._has_news_before(deadline):
                    break
            return False
        finally:
            self._waiting_call = None

    async def stop(self) -> None:
        """End the command and all that it started, and wait until its changes are recorded."""
        if not self.task.cancelling():
            self.task.cancel()
        await asyncio.wait([self.task])

    async def _has_news_before(self, deadline: float) -> bool:
        seconds = deadline - time.monotonic()
        if seconds <= 0:
            return False
        try:
            async with asyncio.timeout(seconds):
                await self._news.wait()
        except TimeoutError:
            return False
        return True

    def _show(self, output: str | OutputTail) -> None:
        if self._waiting_call:
            self._waiting_call.progress(output)
