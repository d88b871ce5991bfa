"""A Jupyter notebook as text: `read` shows it, `update` edits it, and the cells follow."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yoker.errors import ToolError
from yoker.text import BOM, counted, decode, encode, split_lines, with_endings_of, without_colors

MAX_NOTEBOOK_BYTES = 100_000_000
MAX_OUTPUT_LINES = 10
MAX_OUTPUT_COLUMNS = 200
OUTPUT_MARK = "│ "
HEADING = re.compile(r"\[cell(?: (\d{1,9}))?: (code|markdown|raw)\]")
NOT_SOURCE = rf"(?m:^(?:{HEADING.pattern}|{OUTPUT_MARK}.*)$)"
HOW_TO_EDIT = (
    f"[A notebook. Edit this text with update; a line such as [cell: code] starts a new cell. "
    f"Lines after {OUTPUT_MARK}are from the last run.]"
)

Cell = dict[str, Any]


@dataclass
class CellText:
    """One cell, as the text has it. A new one has the number 0."""

    number: int
    kind: str
    lines: list[str] = field(default_factory=list)

    @property
    def source(self) -> str:
        return "\n".join(self.lines)


class Notebook:
    def __init__(self, data: bytes) -> None:
        self._raw = decode(data)
        self._document = json.loads(data)
        self._cells: list[Cell] = self._document["cells"]
        self.text = "".join(_shown(number, cell) for number, cell in enumerate(self._cells, 1))
        self.text = self.text.encode(errors="replace").decode()  # JSON can hold lone surrogates.

    def number_of(self, cell: str) -> int:
        """Return the number of the cell with this id or number, or -1 if there is none."""
        ids = [one.get("id") for one in self._cells]
        if cell in ids:
            return ids.index(cell) + 1
        number = re.fullmatch(r"(?:cell[- _]?)?(\d{1,9})", cell)
        return int(number[1]) if number else -1

    def with_text(self, text: str) -> bytes:
        """Return the file with the cells of `text`. All else stays, outputs and metadata too."""
        original = _parse(self.text)
        if [cell.source for cell in original] != [_source(cell) for cell in self._cells]:
            raise ToolError(
                "A cell has a line that looks like a heading or an output, so this text cannot "
                "be edited. Give old_string as the file's JSON spells it, which search shows."
            )
        written = _parse(text)
        # A new cell may have been given the number of the one that it was put before.
        owners: dict[int, CellText] = {}
        for part in written:
            is_known = 1 <= part.number <= len(original)
            if is_known and (part.number not in owners or part == original[part.number - 1]):
                owners[part.number] = part
        cells = []
        for place, part in enumerate(written):
            is_old = owners.get(part.number) is part
            cell = self._cells[part.number - 1] if is_old else self._new_cell(place)
            cells.append(_updated(cell, part))
        if cells == self._cells:
            raise ToolError("This edit changes no cell's source. Outputs change when a cell runs.")
        return self._serialized(self._document | {"cells": cells})

    def _new_cell(self, place: int) -> Cell:
        cell: Cell = {"cell_type": "", "metadata": {}, "source": []}
        if self._document.get("nbformat_minor", 0) >= 5:  # Earlier versions forbid an id.
            cell["id"] = hashlib.sha256(encode(f"{place}{self._raw}")).hexdigest()[:8]
        return cell

    def _serialized(self, document: dict[str, Any]) -> bytes:
        """Return the JSON laid out as the file was, so that the diff has only the edit."""
        raw = self._raw
        indent = re.search(r'\n([ \t]*)"', raw)
        escapes = raw.isascii() and not json.dumps(self._document, ensure_ascii=False).isascii()
        is_compact = not indent and '"cells": ' not in raw
        text = json.dumps(
            document,
            indent=indent[1] if indent else None,
            ensure_ascii=escapes,
            separators=(",", ":") if is_compact else None,
        )
        bom = BOM if raw.startswith(BOM) else ""
        whole = bom + with_endings_of(raw, text + raw[len(raw.rstrip()) :])
        return whole.encode(errors="backslashreplace")


def has_notebook_name(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


def as_notebook(path: Path, data: bytes) -> Notebook | None:
    """Return the file's cells. One that is broken counts as plain text, so it can be mended."""
    if not has_notebook_name(path):
        return None
    try:
        return Notebook(data)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _source(cell: Cell) -> str:
    return "".join(cell["source"]).replace("\r\n", "\n")


def _shown(number: int, cell: Cell) -> str:
    printed = "".join(f"{_output_text(output).rstrip()}\n" for output in cell.get("outputs", ()))
    # A progress bar draws each state over the last.
    lines = [line.rstrip().rpartition("\r")[2] for line in split_lines(without_colors(printed))]
    if len(lines) > MAX_OUTPUT_LINES + 1:
        half = MAX_OUTPUT_LINES // 2
        gap = f"[{counted(len(lines) - MAX_OUTPUT_LINES, 'more line')}]"
        lines = [*lines[:half], gap, *lines[-half:]]
    outputs = "".join(f"{OUTPUT_MARK}{_cut(line)}\n" for line in lines)
    return f"[cell {number}: {cell['cell_type']}]\n{_source(cell)}\n{outputs}"


def _cut(line: str) -> str:
    """Cut a long line between words, since half a key could not be masked."""
    if len(line) <= MAX_OUTPUT_COLUMNS:
        return line
    return line[:MAX_OUTPUT_COLUMNS].rpartition(" ")[0] + " …"


def _output_text(output: dict[str, Any]) -> str:
    if "ename" in output:
        return f"{output['ename']}: {output.get('evalue', '')}"
    data = output.get("data", {})
    text = "".join(output.get("text") or data.get("text/plain", ""))
    unshown = [kind for kind in data if kind.startswith("image/") or not text]
    return f"[{', '.join(unshown)}] {text}" if unshown else text


def _parse(text: str) -> list[CellText]:
    cells: list[CellText] = []
    for line in split_lines(text):
        line = line.removesuffix("\n")
        if heading := HEADING.fullmatch(line):
            cells.append(CellText(int(heading[1] or 0), heading[2]))
        elif not cells or re.fullmatch(r"\[cell[ \d]*:.*\]", line):
            raise ToolError("Each cell starts with a line [cell: code] or [cell: markdown].")
        elif not line.startswith(OUTPUT_MARK):
            cells[-1].lines.append(line)
    return cells


def _updated(cell: Cell, part: CellText) -> Cell:
    if part.source != _source(cell):
        is_string = isinstance(cell["source"], str)
        cell = cell | {"source": part.source if is_string else split_lines(part.source)}
    if part.kind == cell["cell_type"]:
        return cell
    # Only code has outputs, and only the other kinds have attachments.
    of_code: Cell = {"execution_count": None, "outputs": []}
    if part.kind == "code":
        cell = {name: value for name, value in cell.items() if name != "attachments"} | of_code
    else:
        cell = {name: value for name, value in cell.items() if name not in of_code}
    return dict(sorted((cell | {"cell_type": part.kind}).items()))
