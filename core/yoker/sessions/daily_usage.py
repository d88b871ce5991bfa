"""What all sessions have taken, in one file for each day. So no sum has to open a session."""

import json
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from yoker.config import Home
from yoker.files import explained, make_private_folder, open_private
from yoker.formats import FORMAT_VERSION, decode
from yoker.usage import NO_USAGE, Usage


@dataclass(slots=True)
class _Line:
    version: int
    usage: Usage


def record(home: Home, model: str, usage: Usage) -> None:
    """Add one request to today's file. One short append needs no lock among several Yokers."""
    line = json.dumps({"version": FORMAT_VERSION, "model": model, "usage": vars(usage)})
    make_private_folder(home.usage_folder)
    with open(_path(home, date.today()), "ab", 0, opener=open_private) as file:
        file.write(f"{line}\n".encode())


def recent(home: Home, days: int) -> dict[str, Usage]:
    """Return today's sum, then that of each of the last `days` days that has one, by ISO date."""
    today = date.today()
    sums = {today.isoformat(): NO_USAGE}
    for day in (today - timedelta(back) for back in range(days)):
        path = _path(home, day)
        with explained(f"read {path}"):
            if path.exists():
                sums[day.isoformat()] = _total(path)
    return sums


def _total(path: Path) -> Usage:
    with path.open("rb") as file:
        lines = (decode(line, _Line) for line in file)
        return sum((one.usage for one in lines if one and one.version == FORMAT_VERSION), NO_USAGE)


def _path(home: Home, day: date) -> Path:
    return home.usage_folder / f"{day.isoformat()}.jsonl"
