"""The app. It builds the parts, gives each what it needs, and routes messages between them."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from textual import events as input_events

from yoker import events
from yoker.config.home import DRAFTS, Home
from yoker.config.schema import UiConfig
from yoker.errors import YokerError
from yoker.hub.client import HubClient
from yoker.hub.commands import NewSession, ResumeSession, SessionInfo
from yoker.hub.options import SessionOptions
from yoker_tui.color_theme import ColorTheme
from yoker_tui.commands.block_keys import BlockKeys
from yoker_tui.commands.completions import Completions
from yoker_tui.commands.copying import Copier
from yoker_tui.commands.draft import paste_image
from yoker_tui.commands.fork import Forks
from yoker_tui.commands.frontend import AppFrontend
from yoker_tui.commands.registry import CommandRegistry
from yoker_tui.commands.reload import RunningScript, ScriptLoader
from yoker_tui.commands.review import offer_review
from yoker_tui.commands.runner import CommandRunner
from yoker_tui.commands.table import command_table
from yoker_tui.commands.theme import ThemeSwitcher
from yoker_tui.controllers.approvals import Approvals
from yoker_tui.controllers.changed_files import ChangedFiles
from yoker_tui.controllers.first_notices import FirstNotices
from yoker_tui.controllers.jobs import JobController
from yoker_tui.controllers.model_setup import ModelSetup
from yoker_tui.controllers.reopening import Reopener
from yoker_tui.controllers.start_screen import StartScreenLoader
from yoker_tui.controllers.tabs import TabController
from yoker_tui.controllers.warm_up import WarmUps
from yoker_tui.screens.picker import SHORT_ROWS
from yoker_tui.screens.workbench import Workbench
from yoker_tui.state.drafts import Drafts
from yoker_tui.state.history import InputHistory
from yoker_tui.state.open_tabs import TabMemory
from yoker_tui.state.pasted_images import PastedImages
from yoker_tui.state.session import SessionState
from yoker_tui.state.tabs import Tabs
from yoker_tui.terminal.alerts import Alerts
from yoker_tui.terminal.base_app import TerminalApp
from yoker_tui.terminal.suspending import edit_file, edit_outside, suspend_process
from yoker_tui.widgets.bars import HeaderBar, HintClicked
from yoker_tui.widgets.composer import Composer
from yoker_tui.widgets.transcript_view import TranscriptView


class YokerApp(TerminalApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    # Our own palette shares its table with the `/` list.
    ENABLE_COMMAND_PALETTE = False
    # A BlockView selects by itself, across rows that are off screen.
    ALLOW_SELECT = False
    VERTICAL_BREAKPOINTS = [(0, "-short"), (SHORT_ROWS, "-tall")]

    def __init__(
        self,
        hub: HubClient,
        session_options: SessionOptions,
        ui: UiConfig,
        first: NewSession | ResumeSession,
        first_line: str = "",
    ) -> None:
        super().__init__(ansi_color="NO_COLOR" in os.environ or None)
        self.hub = hub
        # What could not be saved is reported once the screen is gone.
        self.unsaved = ""
        self._first = first
        self._first_line = first_line
        self._has_started = asyncio.Event()
        self._warned: set[str] = set()
        self._build_screen(session_options, ui)
        self._build_controllers(session_options)
        self._build_commands(session_options.home)

    def _build_screen(self, options: SessionOptions, ui: UiConfig) -> None:
        self.tabs = Tabs(ui.show_stats, self._tab_changed)
        self.registry = CommandRegistry(ui.keys)
        self.keymap = self.registry.keymap
        self.alt_keys = self.keymap if ui.vim else None
        history = InputHistory(options.home.history_file, self._warn_once, saves=options.persist)
        self.images = PastedImages(options.home.pasted_folder if options.persist else None)
        self.workbench = Workbench(self.tabs, self.keymap, history, ui.show_thinking, vim=ui.vim)
        self.alerts = Alerts(self.write_to_terminal, rings=ui.notify)
        self.workbench.after_paint.append(lambda: self.alerts.set_title(self.tabs.all, self.tab))
        self.workbench.before_paint.append(partial(offer_review, self.tabs, self.keymap))
        self.themes = ThemeSwitcher(options.home, self._set_theme, no_color=self.no_color)
        for color_theme in self.themes.all.values():
            self.register_theme(color_theme.theme())
        self.themes.start(ui.theme)

    def _build_controllers(self, options: SessionOptions) -> None:
        hub = self.hub
        ask = self.push_screen_wait
        drafts = options.home.sessions(options.workspace) / DRAFTS if options.persist else None
        self.tab_controller = TabController(
            hub,
            self.tabs,
            self.workbench,
            Drafts(drafts, self._warn_once),
            ask,
            hold_keys=self.key_order.held,
            on_opened=self._session_opened,
            on_quit=self.exit,
        )
        memory = TabMemory(options.home, options.workspace)
        self.reopener = Reopener(hub, self.tabs, self.tab_controller, memory)
        self.workbench.after_paint.append(self.reopener.note_change)
        self.approvals = Approvals(hub, self.workbench, ask)
        self.workbench.after_paint.append(self.approvals.note_frame)
        flash = self.workbench.status.flash
        self.model_setup = ModelSetup(hub, self.tabs, self.tab_controller, options.home, ask, flash)
        self.warm_ups = WarmUps(hub)
        self.jobs = JobController(hub, self.tabs, flash, self.workbench.paint_soon)
        self.workbench.after_paint.append(self.jobs.note_frame)
        self.changed_files = ChangedFiles(hub, self.workbench)
        self.workbench.after_paint.append(self.changed_files.note_frame)
        self.workbench.before_paint.append(FirstNotices(options.home, self.tabs).show_due)
        after_frame = partial(self.call_after_refresh, self.attempt)
        start = StartScreenLoader(hub, self.tabs, self.workbench.view.start, after_frame)
        self.workbench.after_paint.append(start.note_frame)

    def _build_commands(self, home: Home) -> None:
        ask = self.push_screen_wait
        flash = self.workbench.status.flash
        self.frontend = AppFrontend(
            self.hub,
            self.tabs,
            self.registry,
            self.tab_controller,
            self.model_setup,
            ask,
            self.images,
        )
        self.runner = CommandRunner(self.frontend, self.tabs, self.workbench.composer, flash)
        self.copier = Copier(self.tabs, self.write_to_terminal, flash)
        self.scripts = ScriptLoader(home.folder, self._build_script, self.key_order.held, flash)
        forks = Forks(self.tabs, self.tab_controller, ask)
        self.block_keys = BlockKeys(self.tabs, self.approvals, self.copier, forks, ask)
        completions = Completions(self.frontend, flash)
        self.workbench.suggestions.source = completions
        commands = command_table(
            ask=ask,
            tabs=self.tabs,
            keymap=self.keymap,
            workbench=self.workbench,
            tab_controller=self.tab_controller,
            approvals=self.approvals,
            jobs=self.jobs,
            model_setup=self.model_setup,
            forks=forks,
            copier=self.copier,
            themes=self.themes,
            scripts=self.scripts,
            completions=completions,
            run_line=self.runner.run_line,
            edit_outside=partial(edit_outside, self),
            edit_file=partial(edit_file, self),
            paste_image=partial(
                paste_image, self.workbench.composer, self.images, self.key_order.held, flash
            ),
            suspend=partial(suspend_process, self),
        )
        self.registry.set_built_in(commands)

    def _build_script(self, path: Path) -> RunningScript:
        # Lua is loaded only for a user who has a script.
        from yoker_tui.scripting import actions, context, controls, placement, script

        workbench = self.workbench
        script_context = context.ScriptContext(self.frontend, self.tabs, workbench.composer)
        app_actions = actions.Actions(
            self.frontend,
            self.tabs,
            workbench,
            self.tab_controller,
            self.approvals,
            self.runner,
            self.copier,
        )
        return script.UserScript(
            path,
            self.hub,
            self.tabs,
            workbench,
            script_context,
            placement.ScriptLayout(workbench, self.tabs, self.themes.all, no_color=self.no_color),
            actions.action_table(app_actions, actions.ComposerActions(workbench.composer)),
            partial(controls.Controls, self.registry, workbench, self.key_order.held),
        )

    def get_default_screen(self) -> Workbench:
        # Textual would set this after the first layout, and then style and lay out all again.
        self.workbench.add_class("-tall" if self.size.height >= SHORT_ROWS else "-short")
        return self.workbench

    @property
    def color_theme(self) -> ColorTheme:
        return self.themes.all[self.theme]

    @property
    def tab(self) -> SessionState:
        return self.tabs.current

    @property
    def session(self) -> SessionInfo:
        return self.tab.info

    def attempt(self, work: Callable[[], Awaitable[object]], draft: str = "") -> None:
        """Do `work` in the background. If it fails, say why and give `draft` back."""

        async def guarded() -> None:
            await self._has_started.wait()
            await self.runner.report_failure(work, draft)
            self.workbench.paint_soon()

        self.run_worker(guarded)  # type: ignore[arg-type]

    def on_mount(self) -> None:
        self.run_worker(self._listen())
        self.run_worker(self.jobs.watch_ports())
        self.run_worker(self.changed_files.watch())
        self.app_resume_signal.subscribe(self, self._resumed)

    async def on_unmount(self) -> None:
        self.reopener.remember()
        self.tab_controller.shut_down()
        await self.scripts.stop()
        try:
            await self.hub.close()
        except YokerError as error:
            self.unsaved = f"The last messages were not saved. {error}"

    async def route_input(self, event: input_events.Event) -> None:
        if isinstance(event, input_events.Key):
            self.approvals.note_key(event.key, event.time, is_text=event.is_printable)
            self.workbench.status.end_flash()
        await super().route_input(event)

    def on_app_focus(self) -> None:
        self.workbench.paint_soon()

    def on_suspend_requested(self) -> None:
        self.attempt(lambda: suspend_process(self))

    def on_text_area_changed(self) -> None:
        self.tab_controller.save_soon()
        if self.warm_ups.is_due(self.tab, self.workbench.composer.text):
            self.attempt(lambda: self.warm_ups.send(self.tab))
        # A script's widgets may show the draft.
        if self.scripts.is_on:
            self.workbench.paint_soon()

    def on_composer_submitted(self, message: Composer.Submitted) -> None:
        self.workbench.view.jump(None)
        self.attempt(lambda: self.runner.run_line(message.text), draft=message.text)

    def on_composer_command_pressed(self, message: Composer.CommandPressed) -> None:
        if command := self.runner.find(message.command):
            self.attempt(lambda: command.run(self.frontend, ""))

    def on_transcript_view_pressed(self, message: TranscriptView.Pressed) -> None:
        self.attempt(lambda: self.block_keys.press(self.frontend, message.block, message.key))

    def on_hint_clicked(self, message: HintClicked) -> None:
        self.attempt(lambda: self.approvals.click(message.meaning, message.time))

    def on_header_bar_clicked(self, message: HeaderBar.Clicked) -> None:
        if message.tab in self.tabs.all:
            self.tab_controller.switch(message.tab)

    async def _listen(self) -> None:
        with self.hub.subscribe() as inbox:
            self.run_worker(self._start())
            await self.tabs.listen(inbox)

    async def _start(self) -> None:
        try:
            await self.reopener.open_first(self._first)
            if not self.session.id:
                await self.tab_controller.open(NewSession())
        except YokerError as error:
            self.exit(str(error), return_code=1)
            return
        await self.scripts.start()
        for notice in (*self.keymap.notices, *self.themes.notices):
            self.tabs.show(events.NoticeEvent(notice))
        self._has_started.set()
        self.call_after_refresh(self.attempt, self.reopener.open_others)
        if line := self._first_line:
            self.attempt(lambda: self.runner.run_line(line), draft=line)

    def _session_opened(self, session: str) -> None:
        # The HTTP client is slow to load, and would hold up the first frame.
        self.call_after_refresh(self.attempt, lambda: self.model_setup.check_model(session))

    def _tab_changed(self, tab: SessionState, status_before: str) -> None:
        self.tab_controller.save_soon()
        if tab.status != status_before:
            if tab is self.tab:
                self.workbench.status.end_flash()
            if not (tab is self.tab and self.app_focus):
                self.alerts.ring(tab)
        self.workbench.paint_soon()

    def _resumed(self, _: object) -> None:
        """Start afresh, since the terminal has shown something else meanwhile."""
        self.approvals.note_shown(None)
        self.alerts.title = ""
        self.workbench.paint_soon()

    def _set_theme(self, name: str) -> None:
        self.theme = name

    def _warn_once(self, text: str) -> None:
        if text not in self._warned and self.is_running:
            self._warned.add(text)
            self.tabs.show(events.NoticeEvent(text))
