"""The screens that random keys would seldom find: how to get to each, and what to press there."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from support.fake_model import Reply
from support.monkey import CTRL_K, CTRL_S, CTRL_Y, DOWN, ENTER, ESC, NOTES, PAUSE, TAB, UP, paste
from yoker_tui.screens.always import ChooseWidth
from yoker_tui.screens.dialogs import Choose, Confirm, Rewrite
from yoker_tui.screens.diff import DiffScreen
from yoker_tui.screens.jobs import JobsScreen
from yoker_tui.screens.merge import MergeScreen
from yoker_tui.screens.preview import PreviewScreen
from yoker_tui.screens.review.calls import CallsScreen
from yoker_tui.screens.review.comment_box import CommentBox
from yoker_tui.screens.review.diff_view import DiffView
from yoker_tui.screens.sign_in import SignIn
from yoker_tui.widgets.overview import Overview


class Scene(NamedTuple):
    """`way` has lines to run, keys to press and conditions to wait for, once the model is done."""

    way: Sequence[str | list[str] | Callable]
    gestures: Sequence[Sequence[str]]
    reply: Callable[[int], Reply] | None = None
    mode: str = "yolo"
    in_worktree: bool = False


def shows(kind):
    return lambda app: type(app.screen) is kind and app.screen.is_mounted


def shows_diff(app):
    return any(view.sections for view in app.screen.query(DiffView))


def is_on_card(app):
    return app.workbench.view.cursor is app.tab.transcript.box is not None


def sees_card(app):
    return app.workbench.composer.has_question


def calls(*each):
    """Return a reply with these calls, in whose arguments `#` is a number of its own."""

    def numbered(value, number):
        return value.replace("#", str(number)) if isinstance(value, str) else value

    return lambda number: Reply(
        calls=[(name, {k: numbered(v, number) for k, v in given.items()}) for name, given in each]
    )


WRITE = ("write", {"path": "made/#.py", "content": NOTES})
WORK = calls(WRITE, ("bash", {"command": "make-it #"}))
STEPS = [{"text": "東 [/b] " * 30, "status": status} for status in ("done", "active") * 9]
REVIEW = ["/review", shows_diff]
TO_CARD = [sees_card, [TAB], is_on_card]
# A sentence that was meant for the draft.
TYPING = [*"then add a test", ENTER]
VIM = ["dw", "u", "\x12", "vj", "V", "ciwx", "p", "3.", "J", "ggdG", "o", "fa;", ">>", "r東", 'di"']

SCENES = {
    "diff of a call": Scene(
        [*TO_CARD, [ENTER], shows(DiffScreen)], [*" ensy", [CTRL_S]], calls(WRITE), "normal"
    ),
    "always": Scene(
        [*TO_CARD, [PAUSE, "a"], shows(ChooseWidth)],
        [[UP], [UP, ENTER], [CTRL_S], TYPING],
        calls(("bash", {"command": "make-it # now"})),
        "normal",
    ),
    "question": Scene(
        TO_CARD,
        [*"12st", [ENTER], TYPING],
        calls(("ask", {"question": "Which [/b]?\n" * 9, "choices": ["a", "b"]})),
    ),
    "plan": Scene(
        TO_CARD,
        [*"yenc", [CTRL_Y], [CTRL_S], TYPING],
        lambda _: Reply(f"# Plan\n\n{NOTES}"),
        "plan",
    ),
    "side panel": Scene(
        [(180, 40), lambda app: app.workbench.query_one(Overview).size.height > 9],
        [["\x14"], ["\x0f"], [TAB, UP, ENTER]],
        calls(("todo", {"items": STEPS}), WRITE),
    ),
    "review": Scene(REVIEW, [*"jnpm []vwsl1234oeuSdrRC?"], WORK),
    "comment": Scene(
        [*REVIEW, [DOWN, "v", DOWN, "c"], lambda app: isinstance(app.focused, CommentBox)],
        [["x", ENTER], ["x", ENTER, "m", "d"], ["x", ENTER, "S"], ["\n"], TYPING],
        WORK,
    ),
    "revert": Scene([*REVIEW, ["r"], shows(Confirm)], [[DOWN, ENTER], *"uyr", TYPING], WORK),
    "commit": Scene([*REVIEW, ["C"], shows(Rewrite)], [[CTRL_S], TYPING], WORK),
    "calls": Scene([*REVIEW, ["o"], shows(CallsScreen)], [[*"wri", ENTER], [DOWN]], WORK),
    "undo": Scene(["/undo", shows(PreviewScreen)], [*" ay", [ENTER], TYPING], WORK),
    "merge": Scene(
        ["/merge", shows(MergeScreen)], [*"ay", [ENTER], TYPING], WORK, in_worktree=True
    ),
    "jobs": Scene(
        ["/jobs", lambda app: shows(JobsScreen)(app) and app.screen.menu.current],
        [[CTRL_K], [*"serve"]],
        calls(("bash", {"command": "serve-it #", "background": True})),
    ),
    "sign-in": Scene(
        ["/setup", shows(Choose), [DOWN, DOWN, DOWN, ENTER], shows(SignIn)],
        [[CTRL_Y], [paste("http://localhost/?code=x"), ENTER], TYPING],
    ),
    "vim": Scene(
        [
            [paste('one "two" (3)\n  four\n'), paste("line\n" * 40), ESC],
            lambda app: app.workbench.composer.label.content == "NORMAL",
        ],
        [[*keys, ESC] for keys in VIM],
    ),
}
