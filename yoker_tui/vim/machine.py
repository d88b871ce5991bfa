"""Vim's modes, and what it remembers: the register, the last change and the steps to undo."""

import re
import sys
from collections import deque
from typing import Literal, NamedTuple

from yoker.text import common_start
from yoker_tui.vim import edits, lines, motions, objects
from yoker_tui.vim.edits import Buffer, Register
from yoker_tui.vim.grammar import ESCAPE, REDO, VimCommand, parse
from yoker_tui.vim.lines import Span

Mode = Literal["insert", "normal", "visual", "visual line"]
VISUAL_MODES: dict[str, Mode] = {"v": "visual", "V": "visual line"}
# On a selection these keys are operators. The capitals take whole lines.
VISUAL_OPERATORS = {"x": "d", "s": "c", "~": "g~", "u": "gu", "U": "gU", "P": "P"}
VISUAL_OPERATORS |= {key: key for key in (*"dcy<>Jp", *edits.CASES)}
LINE_OPERATORS = {"D": "d", "X": "d", "C": "c", "S": "c", "R": "c", "Y": "y"}
INSERT_KEYS = ("i", "a", "I", "A", "o", "O")
MAX_UNDO_STEPS = 200
# A count repeats no more characters than this.
MAX_REPEATED = 100_000
LINE_END = sys.maxsize


class Extent(NamedTuple):
    """The size of a selection, so that `.` can take as much again."""

    mode: Mode
    rows: int
    # Within one row this counts from the selection's start, and otherwise from the line's.
    column: int


class LastChange(NamedTuple):
    command: VimCommand
    extent: Extent | None = None
    typed: str = ""


class Vim:
    """Takes keys in normal and visual mode. In insert mode, the owner edits and calls `follow`."""

    def __init__(self) -> None:
        self.text = ""
        self.cursor = 0
        self.anchor = 0  # This is the other end of a selection.
        self.mode: Mode = "insert"
        self.pending = ""  # These keys are the start of a command.
        self._column: int | None = None  # `j` and `k` keep to this column across short lines.
        self._register = Register()
        self._last_find = ""
        self._last_change: LastChange | None = None
        self._inserting: LastChange | None = None
        self._before_insert = Buffer()
        self._settled = Buffer()  # The text was this when the last step of undo ended.
        self._undo: deque[Buffer] = deque(maxlen=MAX_UNDO_STEPS)
        self._redo: deque[Buffer] = deque()

    @property
    def is_visual(self) -> bool:
        return self.mode in VISUAL_MODES.values()

    @property
    def selection(self) -> Span:
        start = min(self.anchor, self.cursor)
        end = max(self.anchor, self.cursor)
        if self.mode == "visual line":
            return lines.whole_lines(self.text, start, end)
        return Span(start, min(end + 1, len(self.text)))

    def start_afresh(self, text: str, cursor: int) -> None:
        """Begin another text, in insert mode. The register and the last change stay."""
        self.mode = "insert"
        self.pending = ""
        self._inserting = None
        self._settled = Buffer(text, cursor)
        self._show(self._settled)
        self._undo.clear()
        self._redo.clear()

    def follow(self, text: str, cursor: int) -> None:
        """Take over a text or a cursor that was changed from outside."""
        if (text, cursor) != (self.text, self.cursor):
            self._show(Buffer(text, cursor))
            if self.mode != "insert":
                self.mode = "normal"
                self._settle()

    def press(self, key: str) -> None:
        """Take one character, `ESCAPE` or `REDO`. In insert mode only `ESCAPE` counts."""
        if key == ESCAPE:
            if self.mode == "insert":
                self._end_insert()
            self.mode = "normal"
            self.pending = ""
        elif self.mode != "insert":
            self.pending += key
            if command := parse(self.pending, is_visual=self.is_visual):
                self.pending = ""
                self._settled = Buffer(self.text, self.cursor)
                self._run(self._with_find(command))
        if self.mode == "normal":
            self._settle()

    def _show(self, buffer: Buffer) -> None:
        self.text = buffer.text
        self.cursor = buffer.cursor
        self._column = None

    def _settle(self) -> None:
        """Rest the cursor on a character, and end a step of undo."""
        self.cursor = lines.on_character(self.text, self.cursor)
        if self.text != self._settled.text:
            self._undo.append(self._settled)
            self._redo.clear()
        self._settled = Buffer(self.text, self.cursor)

    def _with_find(self, command: VimCommand) -> VimCommand:
        """Remember a search for a character, or spell out `;` or `,` as the last one."""
        last = self._last_find
        if command.action[0] in "fFtT":
            self._last_find = command.action
        elif command.action in (";", ",") and last:
            key = last[0] if command.action == ";" else last[0].swapcase()
            return command._replace(action=f"{key}{last[1]};")
        return command

    def _run(self, command: VimCommand) -> None:
        action = command.action
        if command.operator:
            self._change(LastChange(command))
        elif action in VISUAL_MODES:
            if not self.is_visual:
                self.anchor = self.cursor
            self.mode = "normal" if self.mode == VISUAL_MODES[action] else VISUAL_MODES[action]
        elif self.is_visual:
            self._run_visual(command)
        elif action == "u":
            self._step_through(self._undo, self._redo, command.times)
        elif action == REDO:
            self._step_through(self._redo, self._undo, command.times)
        elif action == ".":
            self._repeat(command.number)
        elif action in INSERT_KEYS or action[0] in "pPJ~r":
            self._change(LastChange(command))
        else:
            self._move(command)

    def _run_visual(self, command: VimCommand) -> None:
        action = command.action
        operator = VISUAL_OPERATORS.get(action) or LINE_OPERATORS.get(action)
        if operator or action[0] == "r":
            if action in LINE_OPERATORS:
                self.mode = "visual line"
            self._change(LastChange(command._replace(operator=operator or action), self._extent()))
        elif action in ("o", "O"):
            anchor = self.anchor
            self.anchor = self.cursor
            self._show(Buffer(self.text, anchor))
        elif not objects.is_object(action):
            self._move(command)
        elif span := objects.select(self.text, self.cursor, command):
            self.mode = "visual line" if action[1] == "p" else "visual"
            self.anchor = span.start
            if action[1] == "p":
                self._show(Buffer(self.text, lines.line_start(self.text, span.end)))
            else:
                self._show(Buffer(self.text, max(span.start, span.end - (not span.is_lines))))

    def _target(self, command: VimCommand) -> motions.Target | None:
        if self._column is None:
            self._column = lines.column_of(self.text, self.cursor)
        return motions.move(self.text, self.cursor, command, self._column)

    def _move(self, command: VimCommand) -> None:
        target = self._target(command)
        if command.action == "$":
            self._column = LINE_END
        if target is None:
            return
        # Only a selection may take in the end of a line.
        place = target.place if self.is_visual else lines.on_character(self.text, target.place)
        is_stuck = place == self.cursor and command.action in ("h", "l")
        self.cursor = place
        if command.action == "|":
            self._column = command.times - 1
        elif not (is_stuck or command.action in ("j", "k", "$")):
            self._column = None

    def _change(self, change: LastChange) -> bool:
        """Carry out a command that edits or yanks, and return whether it could be done."""
        command = change.command
        if change.extent:
            span = self.selection
            self.mode = "normal"
            anchor = lines.line_start(self.text, self.anchor) if span.is_lines else self.anchor
            self.cursor = span.start if command.operator[0] == "r" else min(anchor, self.cursor)
            if command.operator == "J" and "\n" not in self.text[span.start :]:
                return False
            self._operate(command.operator, span, command.times)
        elif not (self._run_operator(command) if command.operator else self._edit(command)):
            return False
        if self.mode == "insert":
            self._inserting = change
            self._before_insert = Buffer(self.text, self.cursor)
        elif command.operator != "y":
            self._last_change = change
        return True

    def _run_operator(self, command: VimCommand) -> bool:
        if objects.is_object(command.action):
            span = objects.select(self.text, self.cursor, command)
            if span is None:
                return False
            self.cursor = span.start
        elif target := self._target(command):
            span = motions.span_to(self.text, self.cursor, target)
            if not (command.operator == "y" and command.action == "_"):
                self.cursor = min(self.cursor, target.place)
        else:
            return False
        if command.operator == "d":
            span = edits.widened_for_delete(self.text, span)
        self._operate(command.operator, span, 1)
        return True

    def _operate(self, operator: str, span: Span, count: int) -> None:
        text = self.text
        taken = text[span.start : span.end]
        result = Buffer(text, self.cursor)
        if operator == "d":
            result = edits.delete(text, span)
        elif operator == "c":
            result = edits.replace(text, span, "")
            self.mode = "insert"
        elif operator in ("<", ">"):
            last = max(span.start, span.end - (not span.is_lines))
            rows = lines.whole_lines(text, span.start, last)
            result = edits.shift(text, rows, count if operator == ">" else -count)
        elif operator == "J":
            below = lines.line_below(text, span.start, 1) or span.start
            last = max(below, span.end - (not span.is_lines))
            result = edits.join(text, lines.whole_lines(text, span.start, last))
        elif operator in ("p", "P"):
            count = _bounded(count, self._register.text)
            result = edits.put_over(text, span, self._register, count)
        elif operator != "y":
            recase = edits.CASES.get(operator)
            new = recase(taken) if recase else re.sub(".", lambda _: operator[1], taken)
            result = Buffer(edits.replace(text, span, new).text, self.cursor)
        if operator == "y" or (operator in ("d", "c", "p") and (taken or span.is_lines)):
            self._register = Register(taken, span.is_lines)
        self._show(result)

    def _edit(self, command: VimCommand) -> bool:
        """Carry out an edit that takes no motion."""
        text = self.text
        cursor = self.cursor
        action = command.action
        end = lines.line_end(text, cursor)
        ahead = Span(cursor, min(cursor + command.times, end))
        if action in INSERT_KEYS:
            self._begin_insert(action)
        elif action in ("p", "P") and self._register != Register():
            count = _bounded(command.times, self._register.text)
            self._show(
                edits.put(Buffer(text, cursor), self._register, count, is_after=action == "p")
            )
        elif action == "J" and (last := lines.line_below(text, cursor, max(1, command.times - 1))):
            self._show(edits.join(text, lines.whole_lines(text, cursor, last)))
        elif action == "~" and cursor < end:
            self._operate("g~", ahead, 1)
            self.cursor = ahead.end
        elif action[0] == "r" and cursor + command.times <= end:
            self._operate(action, ahead, 1)
            self.cursor = ahead.end - 1
        else:
            return False
        return True

    def _begin_insert(self, key: str) -> None:
        text = self.text
        end = lines.line_end(text, self.cursor)
        place = {
            "i": self.cursor,
            "a": min(self.cursor + 1, end),
            "I": lines.indent_end(text, self.cursor),
            "O": lines.line_start(text, self.cursor),
        }.get(key, end)
        if key in ("o", "O"):
            text = edits.replace(text, Span(place, place), "\n").text
        self._show(Buffer(text, place + 1 if key == "o" else place))
        self.mode = "insert"

    def _type(self, typed: str) -> None:
        text = edits.replace(self.text, Span(self.cursor, self.cursor), typed).text
        self._show(Buffer(text, self.cursor + len(typed)))

    def _end_insert(self) -> None:
        if change := self._inserting:
            typed = _inserted(self._before_insert, self.text)
            self._last_change = change._replace(typed=typed)
            self._inserting = None
            if not change.command.operator:
                again = f"\n{typed}" if change.command.action in ("o", "O") else typed
                self._type(again * (_bounded(change.command.times, again) - 1))
        start = lines.line_start(self.text, self.cursor)
        self._show(Buffer(self.text, max(start, self.cursor - 1)))

    def _extent(self) -> Extent:
        start = min(self.anchor, self.cursor)
        end = max(self.anchor, self.cursor)
        rows = self.text.count("\n", start, end)
        column = lines.column_of(self.text, end) if rows else end - start
        return Extent(self.mode, rows, LINE_END if self._column == LINE_END else column)

    def _repeat(self, count: int) -> None:
        change = self._last_change
        if change is None:
            return
        if extent := change.extent:
            self.mode = extent.mode
            self.anchor = self.cursor
            start = extent.rows and lines.line_below(self.text, self.cursor, extent.rows)
            start = start or self.cursor
            self.cursor = min(start + extent.column, lines.line_end(self.text, start))
        elif count:
            change = change._replace(command=change.command._replace(number=count))
        if self._change(change) and self.mode == "insert":
            self._type(change.typed)
            self.press(ESCAPE)

    def _step_through(self, source: deque[Buffer], other: deque[Buffer], count: int) -> None:
        for _ in range(min(count, len(source))):
            step = source.pop()
            other.append(Buffer(self.text, step.cursor))
            self._show(step)
        self._settled = Buffer(self.text, self.cursor)


def _bounded(count: int, text: str) -> int:
    return max(1, min(count, MAX_REPEATED // (len(text) + 1)))


def _inserted(before: Buffer, after: str) -> str:
    """Return what is new in `after`, given that typing began at the cursor of `before`."""
    head = common_start(before.text[: before.cursor], after)
    tail = common_start(before.text[before.cursor :][::-1], after[head:][::-1])
    return after[head : len(after) - tail]
