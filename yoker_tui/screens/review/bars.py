"""The words above and below the review's diff."""

from yoker.diffing import count_lines
from yoker.hub.review import Review, Scope
from yoker.text import counted
from yoker_tui.screens.review.comment_box import CommentBox
from yoker_tui.screens.review.diff_view import DiffView
from yoker_tui.transcript.rows import Span, Spans
from yoker_tui.transcript.turn_line import change_counts

# This says, for each scope, what it means that it has no file.
SCOPES: dict[Scope, str] = {
    "turn": "The last turn has left no change.",
    "session": "This session has left no change.",
    "new": "Nothing is new since you last looked.",
    "uncommitted": "Nothing is uncommitted.",
}
HELP = """\
1 2 3 4\tThe last turn, the session, what is new since you looked, all that is uncommitted
↑ ↓, j k\tThe next or previous line. PgUp, PgDn, Home and End go further
n p\tThe next or previous hunk
→ ←, ] [\tThe next or previous file
w\tShow the whole file, or only its hunks
Space\tMark the file as seen, fold it and go on
v, Shift+↑↓\tMark a range of lines
c, Enter\tComment on the line, range, hunk or file; edit a comment
m, d\tGo to the next comment; delete this one
S\tSend the comments to the agent, as one message
r, R\tRevert the hunk; the file
u\tBring back the last revert
e\tOpen $EDITOR at this line
C\tCommit the files marked as seen, or all if none is
o, Tab\tSee the call that made this hunk; all calls
s, l\tSide by side or stacked; show or hide the list
Esc, q\tClose"""

BarText = tuple[Spans, dict[str, str]]


def heading(scope: Scope, review: Review | None) -> BarText:
    spans: list[Span] = []
    for number, name in enumerate(SCOPES, 1):
        style = "accent bold reverse" if name == scope else "muted"
        spans.append((f" {number} {name} ", style))
    if review and review.files:
        counts = [count_lines(file.diff) for file in review.files]
        added = sum(added for added, _ in counts)
        removed = sum(removed for _, removed in counts)
        spans += [("  ", ""), *change_counts(len(review.files), added, removed)]
    return tuple(spans), {"Esc": "close", "Tab": "calls"}


def hints(said: Spans, review: Review | None, diff: DiffView, box: CommentBox) -> BarText:
    if box.comment:
        warning = (("Esc again throws this text away", "warning"),) if box.is_about_to_drop else ()
        return warning or said, {"Enter": "save", "^J": "new line", "Esc": "cancel"}
    if said:
        return said, {}
    unsent = sum(not each.comment.is_sent for each in review.comments) if review else 0
    keys = {"?": "keys"}
    if unsent:
        keys["S"] = f"send {counted(unsent, 'comment')}"
    if diff.range_start:
        keys |= {"c": "comment on these lines", "Esc": "unmark"}
    elif diff.comment:
        keys |= {"c": "edit", "d": "delete", "m": "next comment", "C": "commit"}
    elif diff.section:
        keys |= {"c": "comment", "Space": "seen", "n p": "hunk", "←→": "file", "r": "revert"}
        keys |= {"C": "commit", "e": "edit", "o": "its call", "v": "range"}
    return _progress(review, diff), keys


def _progress(review: Review | None, diff: DiffView) -> Spans:
    if not (review and review.files):
        return ()
    seen = sum(file.is_seen for file in review.files)
    place = f"{diff.cursor.block + 1}/{len(diff.sections)}"
    return ((f"{place} · {seen} seen" if seen else place, "muted"),)


def remarks(scope: Scope, review: Review) -> str:
    """Return what the diff itself cannot show: that it is empty, or that files are left out."""
    lines = [] if review.files else [SCOPES[scope]]
    if review.left_out:
        names = ", ".join(review.left_out[:10]) + (", …" if len(review.left_out) > 10 else "")
        lines.append(f"Left out, as secrets or other repositories: {names}")
    return " ".join(lines)
