import inspect
import os

import pytest
from textual.css.stylesheet import Stylesheet

from support.app import is_attached


def pytest_generate_tests(metafunc):
    """Each keystroke test of a module that has `using` runs on both hubs."""
    if hasattr(metafunc.module, "using") and inspect.iscoroutinefunction(metafunc.function):
        attached = pytest.param(True, id="attached", marks=pytest.mark.attached)
        metafunc.parametrize("attached", [pytest.param(False, id="own"), attached], indirect=True)


@pytest.fixture(scope="session", autouse=True)
def parsed_styles():
    """Textual keeps what it has parsed for one app. Here, all the apps with one theme share it."""
    parse = Stylesheet._parse_rules
    by_theme = {}

    def parse_once(stylesheet, *arguments, **options):
        parsed = by_theme.setdefault(frozenset(stylesheet._variables.items()), {})
        key = (*arguments, *options.items())
        if key not in parsed:
            parsed[key] = parse(stylesheet, *arguments, **options)
        return parsed[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Stylesheet, "_parse_rules", parse_once)
        yield


@pytest.fixture(autouse=True)
def attached(request):
    before = is_attached.set(getattr(request, "param", False))
    yield is_attached.get()
    is_attached.reset(before)


@pytest.fixture(autouse=True)
def clipboard(home, tmp_path, monkeypatch):
    """Copying lands in ~/clipboard, and never on the clipboard of whoever runs the tests."""
    (tmp_path / "copiers").mkdir()
    for name in ("pbcopy", "wl-copy"):
        tool = tmp_path / "copiers" / name
        tool.write_text(f"#!/bin/sh\ncat > '{home}/.copy' && mv '{home}/.copy' '{home}/clipboard'")
        tool.chmod(0o755)
    # Pasting reads the file `copied`. On macOS, the first stand-in keeps the real one out.
    for name, line in (("osascript", "exit 1"), ("wl-paste", f"cat '{tmp_path}/copied'")):
        (tmp_path / "copiers" / name).write_text(f"#!/bin/sh\n{line}")
        (tmp_path / "copiers" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'copiers'}:{os.environ['PATH']}")
    monkeypatch.setenv("WAYLAND_DISPLAY", "test")
    for name in ("DISPLAY", "TMUX", "SSH_CONNECTION", "SSH_TTY", "WSL_DISTRO_NAME", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
