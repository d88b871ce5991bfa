"""The rows around the conversation: the header with its tabs, the queue and the status line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from textual import events
from textual.message import Message

from yoker.files import from_home
from yoker.text import counted
from yoker_tui.state.session import STATUS_MARKS, SessionState
from yoker_tui.transcript.cost import status_facts
from yoker_tui.transcript.rows import DOT, Row, Span, Spans, fit, width_of
from yoker_tui.widgets.canvas import Canvas
from yoker_tui.widgets.tab_names import tab_names

MODE_STYLES = {
    "plan": "accent",
    "strict": "accent",
    "edits": "warning",
    "auto": "success",
    "yolo": "error bold",
}
MARK_STYLES = {
    "waiting": "warning bold",
    "failed": "error",
    "running": "accent",
    "unread": "success",
}
FLASH_SECONDS = 3
MAX_QUEUED_ROWS = 3
ROOMY_TAB = 18  # A narrower tab gives its spaces to its title.

# The type of `StatusLine.flash`.
Flash = Callable[[str], None]


# The header asks for this at every frame.
@cache
def _place(workspace: str) -> str:
    folder = from_home(Path(workspace))
    return str(folder) if len(str(folder)) < 36 else f"…/{folder.name}"


@dataclass
class HintClicked(Message):
    """The user has clicked the hint for a key, such as "^Y allow"."""

    meaning: str


class Bar(Canvas):
    """One row, with text at the left and hints for keys at the right."""

    _left: Spans = ()
    _right: Sequence[Spans] = ()

    def show(self, left: Spans, keys: dict[str, str] | None = None) -> None:
        """Show `left`, the first of `keys`, and as many more keys as leave `left` whole."""
        right = [((key, ""), (f" {does}", "muted")) for key, does in (keys or {}).items()]
        if (left, right) != (self._left, self._right):
            self._left = left
            self._right = right
            self.repaint()

    def rows(self) -> list[Row]:
        width = self.size.width - 2
        right = list[Span]()
        for item in self._right:
            if right and width_of((*self._left, *right, *item)) + 2 > width:
                break
            right += [("  ", ""), *item]
        return [fit(self._left, right, width).after((" ", ""))]


class ShadedBar(Bar):
    ground = "surface"


class HeaderBar(Canvas):
    ground = "surface"

    @dataclass
    class Clicked(Message):
        tab: SessionState

    _tabs: Sequence[SessionState] = ()
    _current = SessionState()
    _ends: Sequence[tuple[int, SessionState]] = ()

    def follow(self, tabs: Sequence[SessionState], current: SessionState) -> None:
        self._tabs = tuple(tabs)  # A tab may close before the next frame.
        self._current = current
        self.repaint()

    def rows(self) -> list[Row]:
        info = self._current.info
        width = self.size.width
        tabs = self._tabs
        place = _place(info.project or info.workspace) if info.id else ""
        facts = (place, info.branch, "" if info.is_saved else "not saved")
        spans = [(" yoker", "accent bold"), ("".join(f"  {f}" for f in facts if f) + "  ", "muted")]
        if len(tabs) < 2:
            self._ends = ()
            return [fit([*spans, (f" {self._current.title}", "")], (), width)]
        if width - width_of(spans) < 14 * len(tabs):
            spans = []
        each = max(6, min(28, (width - width_of(spans)) // len(tabs)))
        # If not all tabs fit, the first ones are left out.
        first = max(0, tabs.index(self._current) + 1 - width // each)
        ends = [(width_of(spans), self._current)]
        gap = " " if each >= ROOMY_TAB else ""
        margin = 3 + 2 * len(gap)
        titles = tab_names([tab.title or "new" for tab in tabs], each - margin - 2)
        for number, tab in list(enumerate(tabs, 1))[first:]:
            style = "accent bold underline" if tab is self._current else "muted"
            mark = (STATUS_MARKS.get(tab.status, " ") + 2 * gap, MARK_STYLES.get(tab.status, ""))
            name = (f"{number} {titles[number - 1]}" if each > 9 else str(number), style)
            room = min(each, width_of([name]) + margin)
            spans += fit([(" ", ""), name, (gap, "")], [mark], room).spans
            ends.append((width_of(spans), tab))
        self._ends = ends
        return [Row(tuple(spans))]

    def on_click(self, event: events.Click) -> None:
        if tab := next((tab for end, tab in self._ends if event.x < end), None):
            self.post_message(self.Clicked(tab))


class QueueBar(Canvas):
    _queued: tuple[str, ...] = ()
    _hint = ""

    def follow(self, tab: SessionState) -> None:
        hint = "↑ edit or withdraw" + ("" if tab.activity else " · Enter send")
        if (tab.queued, hint) != (self._queued, self._hint):
            self._queued = tab.queued
            self._hint = hint
            self.display = bool(tab.queued)
            self.styles.height = min(len(tab.queued), MAX_QUEUED_ROWS)
            self.repaint()

    def rows(self) -> list[Row]:
        width = self.size.width
        rows = []
        hint = [(f"  {self._hint} ", "muted")] if width > 2 * len(self._hint) else []
        for number, text in enumerate(self._queued, 1):
            left = [(f" queued {number}  ", "accent"), (text[:300], "")]
            rows.append(fit(left, hint if number == len(self._queued) else (), width))
        return rows[-MAX_QUEUED_ROWS:]


class StatusLine(Bar):
    _flash = ""
    _usual: tuple[Spans, dict[str, str]] = ((), {})

    def follow(self, tab: SessionState, keys: dict[str, str], *, keys_first: bool) -> None:
        spans: list[Span] = []
        if not keys_first:
            for text, style in _facts(tab, self.size.width):
                if text:
                    spans += [DOT, (text, style)]
        self._usual = (tuple(spans[1:]), keys)
        if not self._flash:
            self.show(*self._usual)

    def on_click(self, event: events.Click) -> None:
        text = self.rows()[0].text
        column = event.x - width_of([(text, "")]) + len(text)  # The hints have no wide character.
        for key, does in self._usual[1].items():
            start = text.rfind(f"{key} {does}")
            if 0 <= start <= column < start + len(f"{key} {does}"):
                self.post_message(HintClicked(does))

    def flash(self, text: str) -> None:
        """Show `text` for a moment, in place of the status."""

        def fade() -> None:
            if self._flash == text:
                self.end_flash()

        self._flash = text
        self.show(((text, "accent"),))
        self.set_timer(FLASH_SECONDS, fade)

    def end_flash(self) -> None:
        if self._flash:
            self._flash = ""
            self.show(*self._usual)


def _jobs(tab: SessionState) -> str:
    """Return the number of running jobs and a port, such as "2 jobs :3000"."""
    if not tab.jobs:
        return ""
    port = next((f" :{port}" for job in tab.jobs for port in job.ports), "")
    return counted(len(tab.jobs), "job") + port


def _facts(tab: SessionState, width: int) -> list[Span]:
    settings = tab.settings
    model = settings.model.rpartition("/")[2] or "no model"
    thinking = settings.reasoning if settings.thinking == "on" else f"think {settings.thinking}"
    facts = [(settings.mode, MODE_STYLES.get(settings.mode, ""))]
    facts += [("no sandbox" if settings.no_sandbox else "", "warning")]
    facts += [(_jobs(tab), "accent"), (settings.agent, "accent")]
    facts += [(model, "muted"), (thinking, "muted")]
    if tab.transcript.waiting and not tab.is_cut_off:
        return [("waiting for you", "warning bold"), *facts]
    if tab.activity:
        facts.insert(0, (tab.doing(), "accent"))
    if tab.context_tokens and settings.window:
        share = round(100 * tab.context_tokens / settings.window)
        facts.append((f"context {share}%", "warning" if share >= 70 else "muted"))
    if tab.usage.costs_money:
        facts += [(fact, "muted") for fact in status_facts(tab.usage, is_wide=width >= 100)]
    elif tab.tokens_per_second and not tab.activity:
        facts.append((f"{tab.tokens_per_second:.0f} tok/s", "muted"))
    return facts
