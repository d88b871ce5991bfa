"""`yoker undo`: take back a turn's file changes without the app."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from yoker.errors import SessionNotFoundError, ValidationError
from yoker.files import current_folder
from yoker_tui.cli.options import add_config_flags, home_of, overrides_of
from yoker_tui.text import escape_controls, later_turns_warning, undo_title

if TYPE_CHECKING:
    from yoker.hub.commands import FileDiff, Preview
    from yoker.hub.options import SessionOptions

UNCERTAIN = (
    "These changed while a command ran, perhaps by your own hand.",
    "They stay, unless you add --also PATH or --all:",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("session", nargs="?", default="", metavar="ID", help="by default, the last to edit here")
    add("--redo", action="store_true", help="take back the last undo")
    add(
        "--also",
        action="append",
        default=[],
        metavar="PATH",
        help="take back this file too, which changed while a command ran",
    )
    add("--all", action="store_true", help="take back all such files too")
    add("-y", "--yes", action="store_true", help="do it without asking")
    add_config_flags(parser)


def run(options: argparse.Namespace) -> int:
    import asyncio

    from yoker.hub.options import SessionOptions
    from yoker.sessions.store import last_to_edit

    home = home_of(options)
    workspace = current_folder()
    found = last_to_edit(home, workspace, options.session)
    if found is None:
        which = f"with an id that starts with {options.session} " if options.session else ""
        raise SessionNotFoundError(
            f"No session {which}has changed a file here. Run this in the folder that it worked in."
        )
    session_options = SessionOptions(
        workspace, home, options.config, overrides_of(options), persist=found.is_saved
    )
    return asyncio.run(_undo(session_options, found.id, options))


async def _undo(session_options: "SessionOptions", id: str, options: argparse.Namespace) -> int:
    from yoker.hub import commands
    from yoker.hub.hub import Hub

    reversal = commands.Reversal("redo" if options.redo else "undo")
    hub = Hub(session_options)
    try:
        await hub.send(commands.NewSession(id))
        preview = await hub.send(commands.PreviewReversal(id, reversal))
        if not preview.files:
            raise ValidationError(f"Session {id} has nothing to {reversal.kind}.")
        if ticked := _choose_uncertain(preview, options):
            reversal = commands.Reversal(reversal.kind, ticked=ticked)
            preview = await hub.send(commands.PreviewReversal(id, reversal))
        chosen = [file for file in preview.files if file.is_certain or file.path in ticked]
        _show("Take back the last undo" if options.redo else undo_title(preview), preview, chosen)
        # With a clash there is nothing to ask: the hub refuses, and says why.
        has_clash = any(file.is_clash for file in chosen)
        if not (options.yes or has_clash or _is_confirmed()):
            return 1
        warning = await hub.send(commands.Reverse(id, reversal, preview.digest))
    finally:
        await hub.close()
    print("Done." if chosen else "Nothing was changed. The next undo goes on to the turn before.")
    if warning:
        print(escape_controls(warning))
    return 0


def _choose_uncertain(preview: "Preview", options: argparse.Namespace) -> tuple[str, ...]:
    """Return the uncertain files that the options name, by themselves or by their folder."""
    uncertain = [file.path for file in preview.files if not file.is_certain]
    ticked = set(uncertain) if options.all else set()
    here = current_folder()
    for written in options.also:
        wanted = os.path.normpath(here / written)
        found = [path for path in uncertain if (here / path).is_relative_to(wanted)]
        if not found:
            raise ValidationError(
                f"{written} is not among the files that are listed apart. `yoker undo` shows them."
            )
        ticked.update(found)
    return tuple(sorted(ticked))


def _show(title: str, preview: "Preview", chosen: list["FileDiff"]) -> None:
    lines = [title, *later_turns_warning(preview)]
    lines += [f"Cannot be undone: {' '.join(label.split())}" for label in preview.cannot_undo]
    for file in chosen:
        lines += ["", f"{file.path}  {file.remark}".rstrip()]
        if file.diff:
            lines.append(file.diff.rstrip("\n"))
    shown = set(map(id, chosen))
    if left := [file.path for file in preview.files if id(file) not in shown]:
        lines += ["", *UNCERTAIN, *(f"  {path}" for path in left)]
    print(escape_controls("\n".join(lines)))


def _is_confirmed() -> bool:
    if not sys.stdin.isatty():
        raise ValidationError("Nothing was changed. To do what is shown, add --yes.")
    print("Go on? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
