"""examples/tui/init.lua: its keys, layout, commands and widget in one picture."""

import shutil
from pathlib import Path

import pytest

from support.agents import calling
from support.app import User, make_app

EXAMPLE = Path(__file__).parents[2] / "examples/tui"


@pytest.mark.parametrize("size", [(80, 24), (120, 40)], ids=["80x24", "120x40"])
def test_the_example(snap_compare, home, size):
    shutil.copytree(EXAMPLE, home / ".yoker/tui")
    read, write = calling("read", path="README.md"), calling("write", path="a.md", content="Ships")
    app, provider = make_app(read, write)

    async def story(pilot):
        user = User(pilot, provider)
        await user.sees("/pin adds one")
        await user.press("ctrl+b")
        await user.sees("Pins", gone=True)
        await user.sends("/pin ship on Friday")
        await user.press("ctrl+b")
        await user.sees("1 ship on Friday")
        await user.sends("sum it up")
        await user.sees("waiting for you")
        await user.sees("? write a.md")

    assert snap_compare(app, terminal_size=size, run_before=story)
