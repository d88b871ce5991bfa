"""The subscriber. All of its work is done on a thread of its own, in the order of the events."""

import asyncio
import logging
import os
import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from yoker import events
from yoker.agent import Agent
from yoker.config import Config, Home
from yoker.config.loading import load_user_config
from yoker.errors import YokerError
from yoker.files import explained
from yoker.gasp.entries import with_ops
from yoker.gasp.git import Git
from yoker.gasp.masking import Masker, Withholder, known_secrets
from yoker.gasp.run import Run
from yoker.gasp.writer import Writer

PATIENT_SECONDS = 10  # the longest that the end of a turn waits for its commit
ENDINGS = (events.TurnEndEvent, events.SessionEndEvent)
PAUSES = (events.RequestEvent, events.ToolCallEvent, *ENDINGS)  # a notice here splits no reply

logger = logging.getLogger("yoker")


class GaspRecorder:
    """An event handler for one agent, which records each of its turns as a run in `path`.

    A failure never reaches the turn. It goes to `notify` as a notice, or else becomes a warning,
    and is not told again until a run has been recorded.

    `secrets` are masked, besides the keys that `config` and `home` lead to. Where git's
    `yoker.sizesOnly` is on, what is said is recorded only by its size.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        agent_id: str = "yoker",
        goal: str = "Do what the user asks",
        secrets: Iterable[str] = (),
        config: Config | None = None,
        home: Home | None = None,
        notify: events.Emit | None = None,
    ) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()
        self.run_id = ""  # of the latest run, once it is recorded
        self.error = ""  # why the latest run is not
        self._agent_id, self._goal, self._secrets = agent_id, goal, set(secrets)
        self._config, self._home, self._notify = config, home or Home(), notify
        self._thread = ThreadPoolExecutor(1, "gasp")
        self._untold: list[str] = []
        self._run: Run | None = None
        self._writer: Writer | None = None

    @classmethod
    def attach(cls, agent: Agent, path: str | Path, secrets: Iterable[str] = ()) -> Self:
        """Record `agent`, with its own keys masked, and failures told among its events."""
        recorder = cls(
            path, secrets=secrets, config=agent.config, home=agent.home, notify=agent.emit
        )
        agent.add_event_handler(recorder)
        return recorder

    async def __call__(self, event: events.Event) -> None:
        job = self._thread.submit(self._take, event)
        if isinstance(event, ENDINGS):
            try:
                await asyncio.wait([asyncio.wrap_future(job)], timeout=PATIENT_SECONDS)
            except asyncio.CancelledError:
                _cancel_later()
        if self._untold and isinstance(event, PAUSES):
            notice = f"GASP recording failed; the agent goes on. {self._untold.pop(0)}"
            if self._notify:
                await self._notify(events.NoticeEvent(notice))
            else:
                warnings.warn(notice, RuntimeWarning, stacklevel=1)

    def _take(self, event: events.Event) -> None:
        try:
            with explained(f"write in {self.path}", "go on; or name another folder"):
                self._record(event)
        except Exception as error:
            reason = self._explain(error)
            if not self.error:
                self._untold.append(reason)
            self.error = reason
            self._let_go()

    def _record(self, event: events.Event) -> None:
        if isinstance(event, events.TurnStartEvent):
            self._begin(event)
        elif self._run and self._writer:
            if entries := self._run.entries(event):
                self._writer.add(entries)
            if isinstance(event, events.TurnEndEvent):
                self._writer.finish()
                self.run_id, self.error = self._run.id, ""
                self._let_go()

    def _begin(self, event: events.TurnStartEvent) -> None:
        self._let_go()
        self.run_id = ""
        self._secrets |= known_secrets(self._config or load_user_config(), self._home)
        goal, root = Masker(self._secrets).name(self._goal), self.path.resolve()
        self._writer = Writer(root, self._agent_id, goal)
        mask = (Withholder if Git(root).is_on("yoker.sizesOnly") else Masker)(self._secrets)
        self._run = Run(event, self._writer.agent_id, goal, mask)
        self._writer.begin(with_ops(self._run.started))

    def _let_go(self) -> None:
        writer, self._writer, self._run = self._writer, None, None
        if writer:
            writer.close()

    def _explain(self, error: Exception) -> str:
        if isinstance(error, YokerError):
            return str(error)
        logger.error("Recording in %s failed", self.path, exc_info=error)
        return f"Run `yoker gasp check {self.path}`; the cause was a {type(error).__name__}."


def _cancel_later() -> None:
    """Put a stop off until the task next waits, so that later subscribers still get this event."""
    task = asyncio.current_task()
    assert task
    task.uncancel()
    task.cancel()
