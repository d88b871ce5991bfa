"""Opens, switches and closes sessions, and sees to it that no draft is lost on the way."""

import asyncio
import os
from collections.abc import Callable, Sequence

from yoker.cards import one_line
from yoker.errors import SessionLockedError
from yoker.events import NoticeEvent
from yoker.hub.client import HubClient
from yoker.hub.commands import CloseSession, Command, NewSession, ResumeSession, SessionInfo
from yoker.text import first_sentence
from yoker_tui.screens.dialogs import Confirm
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.screens.workbench import Workbench
from yoker_tui.state.drafts import Drafts
from yoker_tui.state.session import SessionState
from yoker_tui.state.tabs import Tabs
from yoker_tui.terminal.key_order import HoldKeys

DRAFT_SAVE_SECONDS = 0.3


class TabController:
    def __init__(
        self,
        hub: HubClient,
        tabs: Tabs,
        workbench: Workbench,
        drafts: Drafts,
        ask: ShowDialog,
        *,
        hold_keys: HoldKeys,
        on_opened: Callable[[str], None],
        on_quit: Callable[[], None],
    ) -> None:
        self._hub = hub
        self._tabs = tabs
        self._workbench = workbench
        self._ask = ask
        self._hold_keys = hold_keys
        self._on_opened = on_opened
        self._on_quit = on_quit
        self._drafts = drafts
        self._never_shown: set[str] = set()
        self._saving: asyncio.TimerHandle | None = None

    async def open(self, command: Command[SessionInfo]) -> None:
        """Show another session, in a tab of its own. If it cannot open, nothing changes."""
        if isinstance(command, NewSession) and command.worktree and self._tabs.all:
            self._workbench.status.flash("Making a worktree…")
        info = await self._open_or_fork(command)
        if isinstance(command, NewSession) and command.worktree:
            self._workbench.status.end_flash()
        if info is None:
            return
        left = self._tabs.current
        tab = self._tabs.add(info)
        is_first = not left.id
        is_other = left is not tab
        is_unused = left.is_blank and not self._workbench.composer.text
        self.switch(tab)
        if is_other:
            draft = self._drafts.recover(tab.id, or_any=is_first and tab.is_blank)
            if draft:
                tab.undelivered.append(draft)
        if is_first:
            if others := self._drafts.other_sessions():
                notice = f"An unsent draft waits in another session: /sessions {others[0]}"
                tab.transcript.apply(NoticeEvent(notice))
        elif is_other and is_unused:
            await self.close(left)
        self._on_opened(info.id)

    async def open_behind(self, command: ResumeSession) -> None:
        """Open a session in a tab that is not shown yet."""
        tab = self._tabs.add(await self._hub.send(command))
        self._never_shown.add(tab.id)
        if draft := self._drafts.recover(tab.id, or_any=False):
            tab.undelivered.append(draft)
        self._workbench.paint_soon()

    def step(self, step: int) -> None:
        """Switch to the next (1) or the previous (-1) tab."""
        self.switch(self._tabs.neighbour(step))

    def switch(self, tab: SessionState) -> None:
        self._save_drafts()
        self._tabs.switch(tab)
        self._workbench.show(tab)
        if tab.id in self._never_shown:
            self._never_shown.remove(tab.id)
            self._on_opened(tab.id)

    async def close(self, tab: SessionState) -> bool:
        """Close `tab`, with its unsent words in the history. Return False if the user backs out."""
        tabs = self._tabs
        composer = self._workbench.composer
        if not await self._may_stop([tab], "Stop and close"):
            return False
        if len(tabs.all) == 1:
            await self.open(NewSession())
        elif tab is tabs.current:
            self.switch(tabs.last_shown() or tabs.neighbour(-1))
        if tab in tabs.all:
            for text in (*tab.queued, composer.pastes.unfold(tab.draft)):
                composer.sent.add(text, tab.id)
            self._drafts.save(tab.id, "")
            tabs.remove(tab)
            await self._hub.send(CloseSession(tab.id))
            if tab.info.project and os.path.isdir(tab.info.workspace):
                tabs.show(NoticeEvent(f"That session's worktree is kept: {tab.info.workspace}"))
        return True

    async def quit(self) -> bool:
        """End the app. Return False if the user would rather let a turn or a job go on."""
        if not await self._may_stop(self._tabs.all, "Stop and quit"):
            return False
        self._on_quit()
        return True

    def save_soon(self) -> None:
        if self._saving is None:
            loop = asyncio.get_running_loop()
            self._saving = loop.call_later(DRAFT_SAVE_SECONDS, self._save_drafts)

    def shut_down(self) -> None:
        self._save_drafts()
        self._drafts.close()

    async def _may_stop(self, tabs: Sequence[SessionState], yes: str) -> bool:
        busy = [tab.title or tab.activity for tab in tabs if tab.activity]
        busy += (f"Job {job.id}: {one_line(job.command)}" for tab in tabs for job in tab.jobs)
        # In a daemon, turns and jobs go on without us.
        if self._hub.is_remote or not busy:
            return True
        text = "\n".join([*busy, "", "What is finished is kept."])
        return bool(await self._ask(Confirm("Still running", text, yes)))

    async def _open_or_fork(self, command: Command[SessionInfo]) -> SessionInfo | None:
        try:
            with self._hold_keys():
                return await self._hub.send(command)
        except SessionLockedError as error:
            if not isinstance(command, NewSession | ResumeSession):
                raise
            fork = Confirm("Session in use", first_sentence(str(error)), "Go on in a copy")
            if not await self._ask(fork):
                return None
            return await self._hub.send(ResumeSession(command.session, fork=True))

    def _save_drafts(self) -> None:
        """Save each tab's draft, along with its queue unless a daemon has that."""
        self._saving = None
        workbench = self._workbench
        for tab in self._tabs.all:
            draft = workbench.composer.text if tab is workbench.tab else tab.draft
            queued = () if self._hub.is_remote else tab.queued
            texts = (*tab.undelivered, *queued, workbench.composer.pastes.unfold(draft))
            self._drafts.save(tab.id, "\n".join(filter(None, texts)), is_loose=tab.is_blank)
