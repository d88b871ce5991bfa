"""Every command of the app.

A row gives a command its name, its place in the palette and /help, its key, and the parts that
it needs. The commands that also work in batch mode have their rows in session.py.
"""

import inspect
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVarTuple

from yoker_tui.commands import draft, merge, review, sessions, stop, undo, view
from yoker_tui.commands.command import Frontend, SlashCommand, fixed
from yoker_tui.commands.completions import Completions, RunLine, open_palette
from yoker_tui.commands.copying import Copier
from yoker_tui.commands.fork import Forks
from yoker_tui.commands.reload import ScriptLoader
from yoker_tui.commands.session import SESSION_COMMANDS, model_choices
from yoker_tui.commands.theme import ThemeSwitcher
from yoker_tui.controllers.approvals import Approvals
from yoker_tui.controllers.jobs import JobController
from yoker_tui.controllers.model_setup import ModelSetup
from yoker_tui.controllers.tabs import TabController
from yoker_tui.screens.picker import ShowDialog
from yoker_tui.screens.workbench import Workbench
from yoker_tui.state.keymap import Keymap
from yoker_tui.state.tabs import Tabs
from yoker_tui.transcript.viewport import Position

Arguments = TypeVarTuple("Arguments")
Slash = SlashCommand[Frontend]
WhenIdle = partial(Slash, needs_idle=True)
KeyOnly = partial(Slash, is_typed=False)
# These lead every list, so that they are in sight before anything is typed.
EVERYDAY = ("help", "new", "model", "sessions", "review", "undo")


def command_table(
    *,
    ask: ShowDialog,
    tabs: Tabs,
    keymap: Keymap,
    workbench: Workbench,
    tab_controller: TabController,
    approvals: Approvals,
    jobs: JobController,
    model_setup: ModelSetup,
    forks: Forks,
    copier: Copier,
    themes: ThemeSwitcher,
    scripts: ScriptLoader,
    completions: Completions,
    run_line: RunLine,
    edit_outside: draft.EditOutside,
    edit_file: review.EditFile,
    paste_image: Callable[[Frontend, str], Awaitable[None]],
    suspend: Callable[[], Awaitable[None]],
) -> list[SlashCommand[Frontend]]:
    """Return the commands in the order of /help, each bound to the parts that it needs."""
    composer = workbench.composer
    transcript = workbench.view
    flash = workbench.status.flash
    show_review = partial(review.review, tabs, ask, edit_file)
    commands = [
        *SESSION_COMMANDS,
        Slash(
            "sessions",
            "Search and resume sessions",
            partial(sessions.browse, tabs, tab_controller, forks, composer.sent, keymap, ask),
            "[id]",
            "ctrl+s",
        ),
        Slash(
            "next",
            "Go to the next open session",
            _call(tab_controller.step, 1),
            key="ctrl+pagedown",
        ),
        Slash(
            "previous",
            "Go to the previous open session",
            _call(tab_controller.step, -1),
            key="ctrl+pageup",
        ),
        Slash(
            "attend",
            "Go to the session that needs you",
            partial(sessions.attend, tabs, tab_controller, flash),
            key="ctrl+l",
        ),
        Slash("close", "Close this session's tab", partial(sessions.close, tabs, tab_controller)),
        Slash(
            "rename", "Give this session a title", partial(sessions.rename, tabs, ask), "[title]"
        ),
        WhenIdle("fork", "Go on in a copy of this session", forks.fork),
        Slash("export", "Save this session as Markdown", partial(sessions.export, tabs), "[path]"),
        Slash(
            "review",
            "See changes and calls; comment, revert, commit",
            show_review,
            "[what]",
            "ctrl+x",
            choices=fixed(review.SCOPES),
        ),
        Slash("diff", "The same as /review", show_review, "[what]", choices=fixed(review.SCOPES)),
        Slash("jobs", "See the background jobs; stop one", partial(view.show_jobs, ask)),
        Slash(
            "background",
            "Make the running command a job",
            _call(jobs.send_to_background),
            # The first is the one that hints show, and tmux keeps Ctrl+B for itself.
            key="alt+j,ctrl+b" if "TMUX" in os.environ else "ctrl+b,alt+j",
        ),
        WhenIdle("merge", "Bring the worktree's work here", partial(merge.merge, ask), "[undo]"),
        WhenIdle("undo", "Take back the last turn's file changes", partial(merge.undo, ask)),
        WhenIdle("redo", "Take back the last undo", partial(undo.redo, ask)),
        WhenIdle("rewind", "Go back to an earlier message", partial(undo.rewind, tabs, ask, flash)),
        WhenIdle("edit", "Edit an earlier message, in a fork", forks.edit),
        WhenIdle(
            "retry",
            "Ask again in a fork, with any model",
            forks.retry,
            "[model]",
            choices=model_choices,
        ),
        Slash(
            "find",
            "Find text in this session",
            partial(view.find, workbench.finder),
            "[text]",
            "ctrl+f",
        ),
        Slash(
            "copy",
            "Copy the last reply, or its last code",
            copier.copy_reply,
            "[code]",
            choices=fixed(["code"]),
        ),
        Slash(
            "theme",
            "Switch the colours",
            partial(themes.switch, ask),
            "[name]",
            choices=themes.choices,
        ),
        Slash(
            "pane",
            "Show or hide the thinking pane, or the side panel",
            partial(view.toggle_pane, workbench.body, flash),
            "[side]",
            "ctrl+t",
            choices=fixed(["side"]),
        ),
        Slash(
            "details",
            "Unfold or fold calls and thoughts",
            partial(view.toggle_details, tabs),
            key="ctrl+o",
        ),
        Slash(
            "history",
            "Search your earlier messages",
            partial(draft.history, composer, ask),
            key="ctrl+r",
        ),
        Slash(
            "editor",
            "Edit the draft in $EDITOR",
            partial(draft.editor, composer, tabs, edit_outside),
            key="ctrl+g",
        ),
        Slash(
            "commands",
            "Open the palette",
            partial(open_palette, completions, run_line, ask),
            key="ctrl+p",
        ),
        WhenIdle("setup", "Get a model, or enter an API key", _call(model_setup.offer_sources)),
        WhenIdle(
            "trust",
            "Review this folder's config, and trust it",
            partial(sessions.trust, tab_controller, ask),
        ),
        Slash("reload", "Run tui/init.lua afresh", scripts.reload),
        # The draft decides when those without a `key` apply; `usage` names their usual keys.
        KeyOnly(
            "stop", "Stop the turn; twice, with a draft", partial(stop.stop, transcript), "Esc"
        ),
        KeyOnly("offer-stop", "", partial(stop.offer_stop, tabs, flash)),
        KeyOnly(
            "interrupt",
            "Copy, else stop, else clear the draft",
            partial(stop.interrupt, workbench, copier),
            "Ctrl+C",
        ),
        KeyOnly(
            "newline",
            "New line; also Esc+Enter and Shift+Enter",
            _call(composer.insert, "\n"),
            "Ctrl+J",
        ),
        KeyOnly(
            "withdraw",
            "Earlier messages, or the last queued one",
            partial(draft.withdraw, composer),
            "Up",
        ),
        # Windows Terminal keeps Ctrl+V for itself.
        KeyOnly("paste_image", "Paste the clipboard's image", paste_image, key="ctrl+v,alt+v"),
        KeyOnly("page_up", "Scroll up", _call(transcript.scroll_pages, -1), key="pageup"),
        KeyOnly("page_down", "Scroll down", _call(transcript.scroll_pages, 1), key="pagedown"),
        KeyOnly("top", "Jump to the start", _call(transcript.jump, Position()), key="ctrl+home"),
        KeyOnly("bottom", "Jump to the end", _call(transcript.jump, None), key="ctrl+end"),
        KeyOnly("suspend", "Go to the shell; fg comes back", _call(suspend), key="ctrl+z"),
        KeyOnly(
            "allow",
            "Allow the waiting call or plan",
            _call(approvals.allow_from_the_draft),
            key="ctrl+y",
        ),
        KeyOnly(
            "blocks",
            "Go to the waiting card; from an empty draft, to any",
            _call(transcript.enter),
            "Tab",
        ),
    ]
    return sorted(commands, key=lambda command: command.name not in EVERYDAY)


def _call(
    function: Callable[[*Arguments], object], *arguments: *Arguments
) -> Callable[[Frontend, str], Awaitable[None]]:
    """Return a command that only calls `function`, which may be async."""

    async def run(front: Frontend, _: str) -> None:
        result = function(*arguments)
        if inspect.isawaitable(result):
            await result

    return run
