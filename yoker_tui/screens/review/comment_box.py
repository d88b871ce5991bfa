"""The field below the diff in which a comment is written."""

from dataclasses import dataclass, replace

from textual.message import Message

from yoker.review.comments import PlacedComment
from yoker.review.state import Comment
from yoker_tui.widgets.bars import ShadedBar
from yoker_tui.widgets.editor import NEWLINE_KEYS, Editor


class CommentBox(Editor):
    @dataclass
    class Finished(Message):
        comment: Comment

    class Changing(Message):
        """The box has opened or closed, or it warns of something."""

    def __init__(self) -> None:
        super().__init__("What should change here?")
        self.title = ShadedBar()  # The screen puts this above the box.
        self._reveal(False)
        self.comment: Comment | None = None
        self._text_at_escape = ""

    @property
    def is_about_to_drop(self) -> bool:
        """Whether one more Esc throws a text away."""
        return self.comment is not None and self.comment.text != self.text == self._text_at_escape

    def open(self, comment: Comment, *, is_unsaved: bool = False) -> None:
        self.comment = replace(comment, text="") if is_unsaved else comment
        self.load_text("")
        self.set_text(comment.text)
        self._text_at_escape = self.comment.text
        place = PlacedComment(comment, comment.first, comment.last).place
        self.title.show((("Comment", "warning bold"), (f" · {place}", "muted")))
        self._reveal(True)
        self.screen.set_focus(self)
        self.post_message(self.Changing())

    def close(self) -> None:
        self.comment = None
        self._reveal(False)
        self.screen.set_focus(None)
        self.post_message(self.Changing())

    def _reveal(self, is_open: bool) -> None:
        self.display = is_open
        self.can_focus = is_open
        self.title.display = is_open

    def handle(self, key: str) -> bool:
        if self.comment is None:
            return False
        if key == "enter":
            self.post_message(self.Finished(replace(self.comment, text=self.text)))
            self.close()  # The next key is the review's, however long the saving takes.
        elif key in NEWLINE_KEYS:
            self.insert("\n")
        elif key not in ("escape", "ctrl+c"):
            return key in ("tab", "shift+tab")
        elif self.text in ("", self.comment.text, self._text_at_escape):
            self.close()
        else:
            self._text_at_escape = self.text
            self.post_message(self.Changing())
        return True
