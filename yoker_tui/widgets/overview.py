"""Where the work stands: the plan, the changed files and the jobs, or one line of the plan."""

from collections.abc import Sequence
from typing import NamedTuple

from yoker.cards import PlanStep
from yoker.events import JobInfo
from yoker.hub.review import FileCount
from yoker_tui.transcript.file_lines import FileLine, line_counts
from yoker_tui.transcript.pieces import Line, Piece, layout
from yoker_tui.transcript.rows import Row, fair_shares, fit
from yoker_tui.transcript.todo import STEP_STYLES, current_step, progress, step_piece
from yoker_tui.widgets.block_view import MARGIN
from yoker_tui.widgets.canvas import Canvas
from yoker_tui.widgets.thinking import RULE

DECORATION = 4  # The margins and the rule take this many columns.
MIN_SECTION_ROWS = 2


class Standing(NamedTuple):
    steps: Sequence[PlanStep] = ()
    files: Sequence[FileCount] = ()
    jobs: Sequence[JobInfo] = ()


class Section(NamedTuple):
    heading: Line
    items: Sequence[Piece]
    focus: int = 0  # This item stays in sight when not all fit.


class Overview(Canvas):
    """It is laid out only when what it shows changes, so a streamed frame costs it nothing."""

    _shown_for: tuple[Standing, int, int] | None = None
    _rows: Sequence[Row] = ()

    def follow(self, standing: Standing, width: int, max_height: int) -> None:
        if (standing, width, max_height) == self._shown_for:
            return
        self._shown_for = (standing, width, max_height)
        rows = overview_rows(standing, max(8, width - DECORATION), max_height)
        self._rows = [row.after(MARGIN, RULE) for row in rows]
        self.styles.height = len(rows)
        self.repaint()

    def rows(self) -> Sequence[Row]:
        return self._rows


class PlanLine(Canvas):
    """The step that is under way, for a window without the side panel."""

    _steps: Sequence[PlanStep] = ()

    def follow(self, steps: Sequence[PlanStep]) -> None:
        if steps != self._steps:
            self._steps = steps
            self.display = current_step(steps) is not None
            self.repaint()

    def rows(self) -> list[Row]:
        step = current_step(self._steps)
        if step is None:
            return []
        mark, color, _ = STEP_STYLES[step.status]
        heading = (("Plan", "bold"), (f" · {progress(self._steps)} done  ", "muted"))
        spans = (*heading, (f"{mark} ", color), (step.text, ""))
        return [fit(spans, (), self.size.width - 2).after(MARGIN)]


def overview_rows(standing: Standing, width: int, height: int) -> list[Row]:
    """Return the sections in `height` rows. The short ones leave their room to the long ones."""
    sections = _sections(standing)
    laid_out = [[layout(item, width) for item in section.items] for section in sections]
    needs = [sum(map(len, items)) for items in laid_out]
    shares = fair_shares(needs, height - 1 - 2 * len(sections), MIN_SECTION_ROWS)
    rows = [Row()]
    for index, section in enumerate(sections):
        rows += section.heading.rows(width)
        rows += [*_window(laid_out[index], section.focus, shares[index]), Row()]
    return rows


def _window(items: Sequence[Sequence[Row]], focus: int, height: int) -> list[Row]:
    """Return all the items' rows, or those that fit around `focus` and a count of the others."""
    if sum(map(len, items)) <= height:
        return [row for item in items for row in item]
    rows = list(items[focus])[: height - 1]
    hidden = len(items) - 1
    for item in items[focus + 1 :]:
        if len(rows) + len(item) >= height:
            break
        rows += item
        hidden -= 1
    for item in reversed(items[:focus]):
        if len(rows) + len(item) >= height:
            break
        rows[:0] = item
        hidden -= 1
    return [*rows, Row(((f"… {hidden:,} more" if hidden else "…", "muted"),))]


def _sections(standing: Standing) -> list[Section]:
    steps, files, jobs = standing
    sections = []
    if steps:
        step = current_step(steps)
        heading = Line((("Plan", "bold"),), ((f"{progress(steps)} done", "muted"),))
        focus = steps.index(step) if step else 0
        sections.append(Section(heading, list(map(step_piece, steps)), focus))
    total = line_counts(sum(file.added for file in files), sum(file.removed for file in files))
    heading = Line((("Changed", "bold"),), total if files else (("nothing", "muted"),))
    sections.append(Section(heading, list(map(_file_line, files))))
    if jobs:
        sections.append(Section(Line((("Jobs", "bold"),)), list(map(_job_line, jobs))))
    return sections


def _file_line(file: FileCount) -> FileLine:
    style = "warning" if file.decides_what_runs else ""
    return FileLine(file.path, line_counts(file.added, file.removed), style)


def _job_line(job: JobInfo) -> Line:
    ports = "".join(f" :{port}" for port in job.ports[:2])
    return Line((("● ", "accent"), (job.command, "")), ((ports, "accent"),))
