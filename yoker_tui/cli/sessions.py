"""`yoker sessions`: the saved sessions, from the shell."""

import argparse
import contextlib
import json
import sys
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

from yoker.errors import UnmergedWorkError
from yoker.files import current_folder
from yoker.text import counted, shortened
from yoker_tui.cli.options import add_home_flag, home_of
from yoker_tui.text import age, escape_controls

if TYPE_CHECKING:
    from yoker.sessions.archive import Archive
    from yoker.sessions.summary import SavedSession

ACTIONS = {
    "list": ("", "list the pinned sessions, then the latest (the default)"),
    "search": ("WORDS", "list the sessions in which all these words were said"),
    "show": ("ID", "print a session as Markdown"),
    "export": ("ID [PATH]", "write it to a new Markdown file"),
    "delete": ("ID", "move it to the trash"),
    "restore": ("ID", "bring it back from the trash"),
    "empty-trash": ("", "remove the deleted sessions for good"),
    "rename": ("ID TITLE", "give it a title"),
}
TITLE_WIDTH = 80
DEFAULT_LIMIT = 100
SLOW_REFRESH_ROUNDS = 10  # After so many rounds of indexing, the user is told why they wait.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [ACTION] [options]"
    parser.epilog = "The start of an id is enough. Put -- before words that start with a dash."
    _add_flags(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", prog=parser.prog)
    for name, (operands, summary) in ACTIONS.items():
        # Flags may come before the action or after it, so here they have no defaults.
        action = actions.add_parser(
            name,
            help=f"{operands:10}{summary}",
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        _add_flags(action)
        if "ID" in operands:
            action.add_argument("id", metavar="ID")
        if name == "export":
            action.add_argument("path", metavar="PATH", nargs="?", default="")
        if name in ("search", "rename"):
            action.add_argument("words", metavar=operands.split()[-1], nargs="+")


def _add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--all", action="store_true", help="look in every workspace, not only this folder")
    limit = f"list N, or 0 for all; a terminal gets {DEFAULT_LIMIT}"
    add("--limit", type=int, metavar="N", help=limit)
    add("--discard-work", action="store_true", help="delete a worktree that is not merged")
    add("--json", action="store_true", help="print JSON")
    add_home_flag(parser)


def run(options: argparse.Namespace) -> int:
    from yoker.sessions.archive import Archive

    with contextlib.closing(Archive(home_of(options), current_folder())) as archive:
        if options.action == "empty-trash":
            count = archive.empty_trash()
            message = f"Removed {counted(count, 'deleted session')} for good."
            print(json.dumps({"removed": count}) if options.json else message)
            return 0
        if "id" not in options:
            _list(archive, options)
            return 0
        id = archive.full_id(options.id.strip(), deleted=options.action == "restore")
        if options.action == "show":
            _show(archive, id, options)
        else:
            _change(archive, id, options)
    return 0


def _delete(archive: "Archive", id: str, options: argparse.Namespace) -> None:
    try:
        archive.delete(id, discards_work=options.discard_work)
    except UnmergedWorkError as error:
        hint = "Resume the session and /merge it, or add --discard-work to lose it."
        raise UnmergedWorkError(f"{error} {hint}") from None


def _list(archive: "Archive", options: argparse.Namespace) -> None:
    query = " ".join(options.words) if "words" in options else ""
    rounds = 0
    while query and archive.refresh():
        rounds += 1
        if rounds == SLOW_REFRESH_ROUNDS:
            print("Bringing the search index up to date...", file=sys.stderr)
    is_read_by_a_person = sys.stdout.isatty() and not options.json
    limit = DEFAULT_LIMIT if options.limit is None and is_read_by_a_person else options.limit
    if limit and not 0 < limit < sys.maxsize:
        options.refuse("--limit takes a number of sessions, or 0 for all")
    found = archive.search(query, options.all, limit + 1 if limit else sys.maxsize)
    sessions = found[: limit or None]
    if options.json:
        print(json.dumps(list(map(asdict, sessions)), indent=2))
        return
    for session in sessions:
        print(_entry(session, options.all))
    if len(found) > len(sessions):
        print(f"These are the first {limit:,}. Add --limit 0 for all.", file=sys.stderr)
    elif not sessions:
        where = "." if options.all else " in this folder. Add --all to look in every workspace."
        print(f"No session was found{where}", file=sys.stderr)


def _entry(session: "SavedSession", with_workspace: bool) -> str:
    """Return a session's line in the list, and under it the text that a search matched."""
    title = shortened(session.title, TITLE_WIDTH)
    when = age(time.time() - session.modified)
    heading = f"{session.id}  {when:>10}  {'(pinned) ' if session.pinned else ''}{title}"
    if with_workspace and session.workspace:
        heading += f"  ({session.workspace})"
    entry = escape_controls(heading).replace("\n", "↵")
    if session.message is None:
        return entry
    mark = "\x1b[1m{}\x1b[0m" if sys.stdout.isatty() else "{}"
    parts = (
        mark.format(escape_controls(text)) if hit else escape_controls(text)
        for text, hit in session.snippet
    )
    return f"{entry}\n    {''.join(parts)}"


def _show(archive: "Archive", id: str, options: argparse.Namespace) -> None:
    session = archive.describe(id)
    if options.json:
        events = [event.to_dict() for event in archive.history(id)]
        print(json.dumps({**asdict(session), "events": events}))
        return
    from yoker.sessions.export import markdown

    for block in markdown(session.title or id, archive.history(id), home_of(options)):
        print(escape_controls(block.replace("\r\n", "\n")), end="\n\n")


def _change(archive: "Archive", id: str, options: argparse.Namespace) -> None:
    from yoker.sessions.trash import KEPT_DAYS

    result = {"id": id}
    match options.action:
        case "export":
            result["path"] = str(archive.export(id, options.path))
            message = result["path"]
        case "delete":
            _delete(archive, id, options)
            message = (
                f"Deleted. For {KEPT_DAYS} days, `yoker sessions restore {id}` brings it back."
            )
        case "restore":
            archive.restore(id)
            message = f"Restored {id}."
        case _:
            archive.rename(id, " ".join(options.words))
            result["title"] = archive.describe(id).title
            message = f"Renamed {id} to: {result['title']}"
    print(json.dumps(result) if options.json else escape_controls(message))
