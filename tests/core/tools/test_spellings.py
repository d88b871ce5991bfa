"""Calls as other agents spell them."""

import json
import random
from pathlib import Path

import pytest

from support.agents import call, calling, results, scripted
from yoker import events
from yoker.messages import ToolCall
from yoker.tools import BUILTIN_TOOLS, Tool, tool
from yoker.tools.ask import ask
from yoker.tools.spellings import our_tool_name, respell
from yoker.tools.spellings.table import SPELLINGS

ROOT = Path("/project")
PATCH = "*** Begin Patch\n*** Add File: a\n+it's\n*** End Patch"
IN_SUB = PATCH.replace(": a", ": sub/a")
EDIT = {"old_string": "x", "new_string": "y"}


def agent(agent_path: str, prompt: str):
    """Start a subagent."""


def skill(name: str):
    """Load a skill."""


def fetch(url: str):
    """Fetch a page."""


def web_search(query: str):
    """Search the web."""


TOOLS = {
    one.name: one for one in (*map(Tool, (agent, skill, fetch, web_search, ask)), *BUILTIN_TOOLS)
}
STEP = {"items": [{"text": "a", "status": "active"}]}
# fmt: off
CASES = [
    ("Read", {"file_path": "a", "limit": 2}, "read", {"path": "a", "limit": 2}),
    ("read", {"filePath": "a"}, "read", {"path": "a"}),
    ("repo_browser.open_file", {"path": "a", "line_start": 3, "line_end": 4},
     "read", {"path": "a", "offset": 3, "limit": 2}),
    ("functions.view_image<|channel|>commentary", {"path": "a"}, "read", {"path": "a"}),
    ("repo_browser.print_tree", {"path": "", "depth": 2}, "list", {"path": "", "max_depth": 2}),
    ("list_directory", {"dir_path": "a"}, "list", {"path": "a"}),
    ("Grep", {"pattern": "a", "-i": True, "-A": 1, "-B": 2, "type": "rust", "head_limit": 5},
     "search", {"pattern": "(?i)a", "context": 2, "glob": "*.rs", "head_limit": 5}),
    ("grep_search", {"pattern": "a.", "include_pattern": "*.c", "fixed_strings": True},
     "search", {"pattern": r"a\.", "glob": "*.c"}),
    ("repo_browser.search", {"query": "f("}, "search", {"pattern": r"f\("}),
    ("Glob", {"pattern": "/project/src/**/*.py"},
     "search", {"path": "/project/src", "pattern": "**/*.py", "type": "filename"}),
    ("write_file", {"file_path": "a", "content": ""}, "write", {"path": "a", "content": ""}),
    ("edit", {"filePath": "a", "oldString": "x", "newString": "", "replaceAll": True},
     "update", {"path": "a", "old_string": "x", "new_string": "", "replace_all": True}),
    ("update", {"path": "a", "pattern": "x", **EDIT}, "update", {"path": "a", **EDIT}),
    ("replace", {"file_path": "a", "instruction": "why", "expected_replacements": 2, **EDIT},
     "update", {"path": "a", "replace_all": True, **EDIT}),
    ("Edit", {"file_path": "a", "old_string": "", "new_string": "y"},
     "write", {"path": "a", "content": "y"}),
    ("str_replace_editor", {"command": "str_replace", "path": "a", "old_str": "x", "new_str": "y"},
     "update", {"path": "a", **EDIT}),
    ("Bash", {"command": "ls", "description": "d", "timeout": 1500, "run_in_background": True},
     "bash", {"command": "ls", "timeout": 2, "background": True}),
    ("bash", {"command": "ls", "timeout": 120000}, "bash", {"command": "ls", "timeout": 120}),
    ("bash", {"command": "ls", "timeout": 3600}, "bash", {"command": "ls", "timeout": 3600}),
    ("shell", {"command": ["bash", "-lc", "a; b"], "workdir": "s t", "timeout_ms": 10},
     "bash", {"command": "cd 's t' && {\na; b\n}", "timeout": 1}),
    ("container.exec", {"cmd": ["ls", "a b"], "workdir": "/project/"},
     "bash", {"command": "ls 'a b'"}),
    ("exec_command", {"cmd": "ls", "yield_time_ms": 9, "sandbox_permissions": "require_escalated"},
     "bash", {"command": "ls", "access": "unconfined"}),
    ("run_shell_command", {"command": "ls", "dir_path": "s"}, "bash", {"command": "cd s && ls"}),
    ("shell", {"command": ["apply_patch", PATCH]}, "apply_patch", {"patch": PATCH}),
    ("bash", {"command": f"cd sub && apply_patch <<'EOF'\n{PATCH}\nEOF\n"},
     "apply_patch", {"patch": IN_SUB}),
    ("shell", {"command": ["bash", "-lc", f"apply_patch<<P\n{PATCH}\nP"], "workdir": "sub"},
     "apply_patch", {"patch": IN_SUB}),
    ("apply_patch", {"input": PATCH}, "apply_patch", {"patch": PATCH}),
    ("apply_patch", {"patchText": PATCH}, "apply_patch", {"patch": PATCH}),
    ("apply_patch", {"_unparsed": PATCH}, "apply_patch", {"patch": PATCH}),
    ("BashOutput", {"bash_id": "1"}, "jobs", {"id": "1"}),
    ("KillShell", {"shell_id": "1"}, "jobs", {"id": "1", "stop": True}),
    ("write_stdin", {"session_id": 1, "chars": "\x03"}, "jobs", {"id": 1, "stop": True}),
    ("TodoWrite", {"todos": [{"content": "a", "status": "in_progress", "activeForm": "b"}]},
     "todo", STEP),
    ("update_plan", {"plan": [{"step": "a", "status": "in_progress"}], "explanation": "b"},
     "todo", STEP),
    ("AskUserQuestion", {"questions": [{"question": "q", "options": [{"label": "a"}]}]},
     "ask", {"question": "q", "choices": ["a"]}),
    ("WebFetch", {"url": "u", "prompt": "p"}, "fetch", {"url": "u"}),
    ("web_fetch", {"prompt": "Sum up https://a.test/b."}, "fetch", {"url": "https://a.test/b"}),
    ("WebSearch", {"query": "q", "allowed_domains": ["a.test"]},
     "web_search", {"query": "q site:a.test"}),
    ("Task", {"subagent_type": "general-purpose", "description": "d", "prompt": "p"},
     "agent", {"agent_path": "general", "prompt": "p"}),
    ("Skill", {"skill": "pdf"}, "skill", {"name": "pdf"}),
]
# fmt: on


def test_each_foreign_call_becomes_a_valid_one_of_ours():
    for name, sent, our_name, expected in CASES:
        ours = respell(ToolCall("1", name, sent), TOOLS, ROOT)
        assert (ours.call, ours.problem) == (ToolCall("1", our_name, expected), "")
        TOOLS[our_name].check(expected)
        assert respell(ours.call, TOOLS, ROOT) == (ours.call, "", "")
    assert [our_tool_name(name) for name in ("MultiEdit", "LS", "mine")] == [
        "update",
        "list",
        "mine",
    ]


def test_no_arguments_break_the_table_or_are_changed_in_place():
    rng = random.Random(0)
    names = [name for row in SPELLINGS for name in (row.tool, *row.names.split())]
    keys = sorted({key for case in CASES for key in case[1]} | {"edits", "view_range", "options"})
    values = [value for case in CASES for value in case[1].values()]
    values += [None, [], {}, [None], [{}], [[1], {}], "\0", "[1", "nan", 1e308, -1, "view", "~\0"]
    for _ in range(10_000):
        name, usual = rng.choice([rng.choice(CASES)[:2], (rng.choice(names), {})])
        sent = usual | {rng.choice([*usual, *rng.sample(keys, 2)]): rng.choice(values)}
        sent |= {rng.choice(keys): rng.choice(values)}
        before = repr(sent)
        respell(ToolCall("1", name, sent), TOOLS, ROOT)
        assert repr(sent) == before


async def test_the_card_the_rules_and_the_history_see_only_our_spelling(project):
    (project / "a").write_text("x\n")
    (project / "b").write_text("x\n")
    (Path.home() / ".yoker.toml").write_text('[permissions]\ndeny = ["update(b)"]\n')
    script = [
        calling("Edit", file_path=name, description="why", dry_run=False, **EDIT) for name in "ab"
    ]
    agent, seen = scripted(*script, "done", permission="edits")
    await agent.process("go")
    done, denied = results(agent)
    assert done.content.endswith("[Ignored, as update has no such argument: dry_run.]")
    assert denied.status == "denied"
    assert [(project / name).read_text() for name in "ab"] == ["y\n", "x\n"]
    logged = [one for message in agent.messages for one in message.tool_calls]
    assert (logged[0].name, logged[0].arguments) == ("update", {"path": "a", **EDIT})
    assert {e.tool_name for e in seen if isinstance(e, events.ToolCallEvent)} == {"update"}


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("Write", {"file_path": "a", "content": "y", "append": True}, "Call write(path, content)"),
        ("write", {"path": "a", "file_path": "b", "content": "y"}, "file_path: No such argument"),
        ("Bash", {"command": "touch a", "env": {"A": "1"}}, "Call bash(command, timeout"),
        ("Bash", {"command": f"apply_patch <<E\n{PATCH}\nE\nls"}, "Call apply_patch(patch)"),
        ("KillShell", {}, "Call jobs(id, stop=true)"),
    ],
)
async def test_what_would_change_the_meaning_is_an_error(project, name, arguments, advice):
    result = await call(name, **arguments)
    assert result.status == "failed"
    assert advice in result.content
    assert not (project / "a").exists()


async def test_a_multi_edit_is_one_change(project):
    (project / "a").write_text("x\nz z\n")
    edits = [EDIT, {"oldText": "z", "newText": "y", "replaceAll": True}]
    options = {"permission": "yolo"}
    failed = await call("MultiEdit", options, file_path="a", edits=[*edits, EDIT])
    assert "Edit 3 of 3 failed, so none was made" in failed.content
    done = await call("MultiEdit", options, file_path="a", edits=edits)
    assert (done.summary, (project / "a").read_text()) == ("+2 −2", "y\ny y\n")


async def test_a_notebooks_cells_are_edited_by_id_or_number_or_with_a_patch(project):
    cells = [{"cell_type": "markdown", "id": id, "metadata": {}, "source": [id]} for id in "ab"]
    (project / "n.ipynb").write_text(json.dumps({"cells": cells}, indent=1))
    for arguments in (
        {"cell_id": "b", "new_source": "B\nB"},
        {"edit_mode": "insert", "cell_type": "code", "new_source": "first"},
        {"edit_mode": "delete", "cell_id": "cell-2", "new_source": ""},
    ):
        await call("NotebookEdit", {"permission": "yolo"}, notebook_path="n.ipynb", **arguments)
    patch = "*** Begin Patch\n*** Update File: n.ipynb\n-first\n+1st\n*** End Patch"
    await call("apply_patch", {"permission": "yolo"}, patch=patch)
    cells = json.loads((project / "n.ipynb").read_text())["cells"]
    found = [(cell["cell_type"], cell["source"]) for cell in cells]
    assert found == [("code", ["1st"]), ("markdown", ["B\n", "B"])]


async def test_a_tool_of_the_users_own_wins(project):
    @tool(name="read_file")
    def mine(file_path: str) -> str:
        """Read a file."""
        return f"mine {file_path}"

    assert (await call("read_file", {"tools": [mine]}, file_path="a")).content == "mine a"
    assert (await call("read_file", {"tools": [mine]}, file_path="a", b=1)).status == "failed"
