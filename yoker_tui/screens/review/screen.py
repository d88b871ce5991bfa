"""The review's screen: it lays out the parts, and gives each key to the one that acts on it."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from yoker.errors import ValidationError, YokerError
from yoker.hub import review as hub
from yoker.hub.review import Review, ReviewFile, Scope
from yoker.review.comments import PlacedComment
from yoker.review.state import Comment
from yoker_tui.screens.picker import Dialog
from yoker_tui.screens.review import bars
from yoker_tui.screens.review.actions import ReviewActions
from yoker_tui.screens.review.calls import CallsScreen, maker_of
from yoker_tui.screens.review.comment_box import CommentBox
from yoker_tui.screens.review.diff_view import DiffView
from yoker_tui.screens.review.file_list import FileList
from yoker_tui.screens.review.section import FileSection
from yoker_tui.screens.text_screen import TextScreen
from yoker_tui.transcript.card import Card
from yoker_tui.transcript.rows import Spans
from yoker_tui.transcript.viewport import Position
from yoker_tui.widgets.bars import Bar, ShadedBar

LIST_BESIDE_FROM = 100


class ReviewScreen(Dialog[None]):
    """Keys are handled in `on_key`, so that each waits for the hub's answer to the one before."""

    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (LIST_BESIDE_FROM, "-wide")]

    def __init__(
        self, actions: ReviewActions, cards: Callable[[], Iterable[Card]], scope: Scope
    ) -> None:
        super().__init__()
        self._actions = actions
        self._send = actions.hub.send
        self._session = actions.session
        self._cards = cards
        self._scope = scope
        self._review: Review | None = None
        self._said: Spans = ()  # This stays until the next key.
        self._is_acting = False
        self._heading = ShadedBar()
        self._hints = ShadedBar()
        self._remarks = Bar()
        self._remarks.display = False
        self._list = FileList()
        self._diff = DiffView()
        self._box = CommentBox()
        self._keys = {key: act for keys, act in self._key_table().items() for key in keys.split()}

    def _key_table(self) -> dict[str, Callable[[], object]]:
        diff = self._diff
        return {
            "down j": partial(diff.step, 1),
            "up k": partial(diff.step, -1),
            "shift+down J": partial(diff.extend, 1),
            "shift+up K": partial(diff.extend, -1),
            "pagedown": partial(diff.scroll_pages, 1),
            "pageup": partial(diff.scroll_pages, -1),
            "home g": partial(diff.go_to_end, -1),
            "end G": partial(diff.go_to_end, 1),
            "n": partial(diff.step_hunk, 1),
            "p N": partial(diff.step_hunk, -1),
            "right right_square_bracket": partial(diff.step_file, 1),
            "left left_square_bracket": partial(diff.step_file, -1),
            "m": diff.next_comment,
            "v": diff.toggle_range,
            "s": diff.toggle_split,
            "l": self._toggle_list,
            "w": self._toggle_whole,
            "space": self._toggle_seen,
            "c enter": self._write_comment,
            "d": self._delete_comment,
            "S": self._send_comments,
            "r": partial(self._revert, is_whole=False),
            "R": partial(self._revert, is_whole=True),
            "u": partial(self._act, self._actions.undo_revert),
            "e": self._edit,
            "C": self._commit,
            "o": self._show_maker,
            "tab shift+tab": self._show_calls,
            "question_mark": lambda: self._open(TextScreen("The review's keys", bars.HELP)),
            "escape": self._back,
            "q ctrl+c": self._leave,
            **{str(n): partial(self._load, scope) for n, scope in enumerate(bars.SCOPES, 1)},
        }

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._remarks
        with Container():
            yield self._list
            yield self._diff
        yield self._box.title
        yield self._box
        yield self._hints

    def fit(self, width: int, height: int) -> None:
        width, height = self.app.size
        count = len(self._diff.sections)
        is_beside = width >= LIST_BESIDE_FROM
        # Above the diff, one file needs no list.
        rows = min(count, height // 6) if count > 1 else 0
        self._list.styles.height = "1fr" if is_beside else rows
        self._diff.styles.margin = (0 if is_beside else 1, 0, 0, 0)
        self._paint()

    def on_mount(self) -> None:
        self.call_next(self._run, partial(self._load, self._scope))

    async def on_key(self, event: events.Key) -> None:
        if self._box.comment:
            self.set_focus(self._box)
            return
        event.stop()
        event.prevent_default()
        act = self._keys.get(event.key)
        if act and self.is_active and (not self._is_acting or event.key == "escape"):
            self._said = ()
            await self._run(act)

    async def on_comment_box_finished(self, message: CommentBox.Finished) -> None:
        try:
            await self._save_comment(message.comment)
        except YokerError as error:
            self._box.open(message.comment, is_unsaved=True)
            self._said = ((str(error), "error"),)
        self._paint()

    def on_comment_box_changing(self) -> None:
        self._paint()

    def on_text_area_changed(self) -> None:
        self._paint()

    def on_block_view_navigated(self) -> None:
        self._paint()

    def on_file_list_clicked(self, message: FileList.Clicked) -> None:
        self._diff.step_file(message.index - self._diff.cursor.block)

    async def _run(self, act: Callable[[], object]) -> None:
        try:
            result = act()
            if inspect.isawaitable(result):
                await result
        except YokerError as error:
            self._said = ((str(error), "error"),)
        self._paint()

    def _act(self, action: Callable[[], Awaitable[str]]) -> None:
        """Run an action that has dialogs of its own, and then show the files as it left them."""

        async def act_and_load() -> None:
            try:
                done = await action()
            finally:
                await self._load(self._scope)
            self._said = ((done, "success"),) if done else ()

        async def work() -> None:
            await self._run(act_and_load)
            self._is_acting = False

        self._is_acting = True
        self.run_worker(work())

    async def _load(self, scope: Scope) -> None:
        review = await self._send(hub.GetReview(self._session, scope))
        keeps_place = scope == self._scope
        self._scope = scope
        self._show(review, keeps_place=keeps_place)

    def _show(self, review: Review, *, keeps_place: bool = True) -> None:
        self._review = review
        remarks = bars.remarks(self._scope, review)
        self._remarks.display = bool(remarks)
        self._remarks.show(((remarks, "muted"),))
        self._diff.show_sections(_sections(review), keeps_place=keeps_place)
        self.on_resize()

    def _paint(self) -> None:
        self._list.follow(self._diff.sections, self._diff.cursor.block)
        self._heading.show(*bars.heading(self._scope, self._review))
        self._hints.show(*bars.hints(self._said, self._review, self._diff, self._box))

    def _file(self) -> ReviewFile:
        if self._diff.section is None:
            raise ValidationError("No file is shown. 1 to 4 choose other changes.")
        return self._diff.section.file

    def _toggle_list(self) -> None:
        self._list.display = not self._list.display

    async def _toggle_whole(self) -> None:
        file = self._file()
        if self._diff.section and self._diff.section.whole:
            self._diff.show_whole("")
        else:
            read = hub.ReadReviewedFile(self._session, file.path, file.version)
            self._diff.show_whole(await self._send(read))

    async def _toggle_seen(self) -> None:
        file = self._file()
        version = None if file.is_seen else file.version
        await self._send(hub.MarkSeen(self._session, file.path, version))
        if review := self._review:
            marked = replace(file, is_seen=not file.is_seen)
            files = [marked if each is file else each for each in review.files]
            self._show(replace(review, files=files))
            block = self._diff.cursor.block
            unseen = (n for n, each in enumerate(files) if n > block and not each.is_seen)
            self._diff.go_to(
                Position(next(unseen, block) if marked.is_seen else block), at_top=True
            )

    def _write_comment(self) -> None:
        self._file()
        existing = None if self._diff.range_start else self._diff.comment
        if comment := existing.comment if existing else self._diff.new_comment():
            self._box.open(comment)

    async def _save_comment(self, comment: Comment) -> None:
        comments = await self._send(hub.SaveComment(self._session, comment))
        if self._review:
            self._show(replace(self._review, comments=comments))

    def _delete_comment(self) -> Awaitable[None]:
        if self._diff.comment is None:
            raise ValidationError("Go to a comment first: m finds the next.")
        return self._save_comment(replace(self._diff.comment.comment, text=""))

    async def _send_comments(self) -> None:
        await self._send(hub.SendComments(self._session))
        await self._leave()

    def _revert(self, *, is_whole: bool) -> None:
        hunk = None if is_whole else self._diff.hunk
        self._act(partial(self._actions.revert, self._scope, self._file(), hunk))

    def _edit(self) -> None:
        self._act(partial(self._actions.edit, self._file().path, self._diff.line))

    def _commit(self) -> None:
        self._file()
        self._said = (("Waiting for git…", "muted"),)
        self._act(partial(self._actions.commit, self._review.files if self._review else []))

    def _show_calls(self, start_at: Card | None = None) -> None:
        self._open(CallsScreen(list(self._cards()), start_at))

    def _show_maker(self) -> None:
        card = maker_of(self._file().path, self._diff.changed_lines(), list(self._cards()))
        if card is None:
            raise ValidationError("No call of this session shows that change.")
        self._show_calls(card)

    def _open(self, screen: Dialog[Any]) -> None:
        self.app.push_screen(screen)

    async def _back(self) -> None:
        if self._diff.range_start:
            self._diff.toggle_range()
        else:
            await self._leave()

    async def _leave(self) -> None:
        try:
            if self._review and self._diff.shown_paths:
                paths = tuple(sorted(self._diff.shown_paths))
                await self._send(hub.NoteLooked(self._session, paths, self._review.place))
        finally:
            self.close(None)


def _sections(review: Review) -> Sequence[FileSection]:
    """Return a section for each file, and then for the others that have comments."""
    comments: dict[str, list[PlacedComment]] = {}
    for placed in review.comments:
        comments.setdefault(placed.comment.path, []).append(placed)
    sections = [FileSection(file, comments.pop(file.path, ())) for file in review.files]
    for path, others in comments.items():
        sections.append(FileSection(ReviewFile(path, "", "unchanged here"), others))
    return sections
