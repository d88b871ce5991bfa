"""The spellings of Claude Code, Codex, gpt-oss, Gemini CLI, Qwen Code and opencode.

Case, `_` and `-` do not count in a name, so `read_file` also stands for `ReadFile`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any

from yoker.record import Record
from yoker.tools.spellings import files, others, shell
from yoker.tools.spellings.draft import Draft, folded

# Models put these before a name, and gpt-oss's channel marker may leak in after it.
AROUND_NAME = re.compile(r"^(?:functions|default_api|repo_browser|yoker)[.:]|<\|.*", re.DOTALL)
PATH = "file_path absolute_path file filename target_file"
FOLDER = "dir_path directory dir folder"
# These only explain a call, whichever tool it is for.
REMARKS = "description explanation justification instruction reason thought title"


class Spelling(Record):
    """The other names of one of our tools. Each text holds names, with spaces between them."""

    tool: str
    names: str = ""
    arguments: Mapping[str, str] = field(default_factory=dict)  # The keys are our names.
    harmless: str = ""  # Dropping these does not change what an edit or a command does.
    adapt: Callable[[Draft], None] | None = None  # It does what takes more than a new name.
    implied: Mapping[str, Any] = field(default_factory=dict)  # The name stands for these too.


# Where a tool has several rows, the first is for calls under its own name.
SPELLINGS = (
    Spelling(
        "read",
        "read_file open_file view_file view cat view_image notebook_read read_many_files",
        {
            "path": f"{PATH} notebook_path paths include",
            "offset": "line_start start_line",
            "limit": "max_lines",
        },
        adapt=files.read,
    ),
    Spelling(
        "list",
        "ls list_directory list_dir list_files print_tree read_folder",
        {"path": f"{FOLDER} {PATH}", "max_depth": "depth", "pattern": "glob"},
    ),
    Spelling(
        "search",
        "grep grep_search grep_files search_file_content search_files rg",
        {
            "path": f"{FOLDER} {PATH}",
            "pattern": "regex",
            "glob": "include include_pattern file_pattern",
            "context": "context_lines",
            "head_limit": "limit max_results total_max_matches",
        },
        adapt=files.search,
    ),
    Spelling(
        "search",
        "glob find_files file_search",
        {"path": FOLDER, "pattern": "glob glob_pattern query"},
        adapt=files.glob,
        implied={"type": "filename"},
    ),
    Spelling(
        "write",
        "write_file create_file write_to_file",
        {"path": PATH, "content": "contents text file_text"},
        "encoding",
    ),
    Spelling(
        "update",
        "edit multi_edit replace edit_file str_replace",
        {"path": PATH, **files.EDIT_ARGUMENTS},
        "pattern",
        files.update,
    ),
    Spelling(
        "update",
        "str_replace_editor str_replace_based_edit_tool",
        {"path": PATH},
        adapt=files.text_editor,
    ),
    Spelling(
        "update",
        "notebook_edit",
        {
            "path": f"notebook_path {PATH}",
            "new_string": "new_source",
            "operation": "edit_mode",
            "cell": "cell_id",
        },
        adapt=files.notebook_edit,
    ),
    Spelling("apply_patch", "patch", {"patch": "input patch_text diff"}, adapt=shell.apply_patch),
    Spelling("mkdir", "create_directory", {"path": FOLDER}, "parents recursive"),
    Spelling(
        "bash",
        "shell shell_command local_shell exec_command exec container.exec run_shell_command "
        "run_command execute_command execute_bash run_terminal_cmd",
        {
            "command": "cmd",
            "background": "run_in_background is_background",
            "workdir": f"cwd working_directory {FOLDER}",
        },
        "yield_time_ms max_output_tokens login tty prefix_rule",
        shell.bash,
    ),
    Spelling(
        "jobs",
        "bash_output task_output write_stdin",
        {"id": "bash_id shell_id task_id session_id"},
        adapt=shell.jobs,
    ),
    Spelling(
        "jobs",
        "kill_shell kill_bash task_stop",
        {"id": "bash_id shell_id task_id"},
        adapt=shell.kill,
        implied={"stop": True},
    ),
    Spelling(
        "todo", "todo_write write_todos update_plan", {"items": "todos plan"}, "", others.todo
    ),
    Spelling(
        "ask",
        "ask_user_question ask_user question request_user_input",
        {"choices": "options"},
        adapt=others.ask,
    ),
    Spelling(
        "fetch", "web_fetch browser.open", {"url": "id"}, "prompt format timeout", others.fetch
    ),
    Spelling(
        "web_search",
        "google_web_search browser.search",
        {"query": "q"},
        "num_results max_results topn source",
        others.web_search,
    ),
    Spelling(
        "agent",
        "task",
        {"agent_path": "subagent_type agent_type", "prompt": "message task"},
        adapt=others.agent,
    ),
    Spelling("skill", "activate_skill", {"name": "skill command"}),
)
_BY_NAME = {
    folded(name): spelling
    for spelling in reversed(SPELLINGS)
    for name in (spelling.tool, *spelling.names.split())
}


def bare_name(written: str) -> str:
    """Return a tool's name without what a model has put around it."""
    return AROUND_NAME.sub("", written.strip())


def spelling_of(name: str) -> Spelling | None:
    return _BY_NAME.get(folded(bare_name(name)))


def our_tool_name(name: str) -> str:
    """Return our name for another agent's tool, as `update` for `Edit`, or else `name` itself."""
    spelling = spelling_of(name)
    return spelling.tool if spelling else name
