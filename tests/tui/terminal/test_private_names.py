"""Only `terminal/` uses the private parts of Textual, and each one that it uses still exists."""

import ast
import functools
import importlib
import inspect
from pathlib import Path

import pytest
import textual
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.drivers._writer_thread import WriterThread
from textual.drivers.linux_driver import LinuxDriver
from textual.screen import Screen
from textual.widget import Widget

import yoker_tui

ROOT = Path(yoker_tui.__file__).parent
# What terminal/ reads, sets or overrides. Textual may rename any of these in any release.
MEMBERS = {
    App: {
        "_batch_count",
        "_close_messages_no_wait",
        "_display",
        "_driver",
        "_fatal_error",
        "_handle_exception",
        "_sync_available",
    },
    Screen: {"_compositor"},
    Widget: {"_forward_event"},
    XTermParser: {"_parse_extended_key"},
    WriterThread: {"_queue"},
    LinuxDriver: {"_app", "_file", "_loop", "_writer_thread"},
}
IMPORTS = {
    "textual._ansi_sequences": {"ANSI_SEQUENCES_KEYS"},
    "textual._compositor": {"ChopsUpdate", "LayoutUpdate"},
    "textual._xterm_parser": {"BRACKETED_PASTE_END", "BRACKETED_PASTE_START", "XTermParser"},
}


def is_private(name):
    # A named tuple's `_replace` is public.
    return name.startswith("_") and not name.endswith("__") and name != "_replace"


def is_on_self(attribute):
    return isinstance(attribute.value, ast.Name) and attribute.value.id in ("self", "cls")


@functools.cache
def private_members(class_node):
    """Return the private names that a class defines, or uses on `self`."""
    names = set()
    for node in ast.walk(class_node):
        if isinstance(node, ast.Attribute) and is_on_self(node):
            names.add(node.attr)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            names.add(node.name)
    return frozenset(filter(is_private, names))


@functools.cache
def classes_in(module_name):
    tree = ast.parse(inspect.getsource(importlib.import_module(module_name)))
    return {node.name: node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}


def textual_members(cls):
    """Return the private names that `cls` has from Textual's classes."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith(f"{textual.__name__}."):
            names |= private_members(classes_in(base.__module__)[base.__name__])
    return names


def private_uses(path):
    """Return the private names of Textual, or of any other object, that a file relies on."""
    uses = set()
    tree = ast.parse(path.read_text("utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("textual"):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            uses |= {name for name in names if "._" in name}
        elif isinstance(node, ast.Import):
            uses |= {alias.name for alias in node.names if alias.name.startswith("textual._")}
        elif isinstance(node, ast.Attribute) and is_private(node.attr) and not is_on_self(node):
            uses.add(node.attr)
    module_name = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            cls = getattr(importlib.import_module(module_name), node.name)
            uses |= private_members(node) & textual_members(cls)
    return uses


@pytest.mark.parametrize("cls", MEMBERS)
def test_each_private_member_still_exists(cls):
    assert MEMBERS[cls] - textual_members(cls) == set()


@pytest.mark.parametrize("module", IMPORTS)
def test_each_private_import_still_exists(module):
    assert IMPORTS[module] - set(vars(importlib.import_module(module))) == set()


def test_the_lists_above_are_complete():
    listed = set().union(*MEMBERS.values())
    listed |= {f"{module}.{name}" for module, names in IMPORTS.items() for name in names}
    used = set().union(*map(private_uses, (ROOT / "terminal").glob("*.py")))
    assert used == listed


def test_no_other_file_uses_a_private_name():
    # The test of what a start loads shows that the commands of cli/ do without Textual.
    paths = [path for path in ROOT.rglob("*.py") if path.parent.name not in ("terminal", "cli")]
    paths.append(ROOT / "cli" / "interactive.py")
    uses = {str(path.relative_to(ROOT)): private_uses(path) for path in paths}
    assert {path: names for path, names in uses.items() if names} == {}
