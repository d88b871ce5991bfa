"""Adapts other agents' calls that read, find and edit files."""

import os
import re

from yoker.errors import ToolError
from yoker.tools.spellings.draft import Draft, as_list, as_number, is_on, renamed

EDIT_ARGUMENTS = {
    "old_string": "old_str old_text",
    "new_string": "new_str new_text",
    "replace_all": "allow_multiple",
}
# These are ripgrep's types whose files do not just end in the type's name.
TYPE_GLOBS = {
    "python": "*.{py,pyi}",
    "py": "*.{py,pyi}",
    "js": "*.{js,jsx,mjs,cjs,vue}",
    "javascript": "*.{js,jsx,mjs,cjs,vue}",
    "ts": "*.{ts,tsx,mts,cts}",
    "typescript": "*.{ts,tsx,mts,cts}",
    "rust": "*.rs",
    "ruby": "*.rb",
    "c": "*.{c,h}",
    "cpp": "*.{cpp,cc,cxx,hpp,hh,h}",
    "csharp": "*.cs",
    "kotlin": "*.{kt,kts}",
    "markdown": "*.md",
    "yaml": "*.{yaml,yml}",
}


def read(draft: Draft) -> None:
    arguments = draft.arguments
    if isinstance(paths := arguments.get("path"), list):
        if len(paths) != 1:
            raise ToolError("read(path) takes one file. Make a call for each, in one reply.")
        arguments["path"] = paths[0]
    last = as_number(draft.take("line_end", "end_line"))
    span = as_list(draft.take("view_range")) or []
    if len(span) == 2:
        arguments["offset"] = span[0]
        last = as_number(span[1])
    first = max(1, as_number(arguments.get("offset")) or 1)
    if last is not None and last >= first:
        arguments["limit"] = last - first + 1


def search(draft: Draft) -> None:
    arguments = draft.arguments
    if is_on(draft.take("-v", "invert_match")):
        raise ToolError("search(pattern) finds lines that match. For the others, use bash.")
    is_literal = is_on(draft.take("fixed_strings", "literal", "-F"))
    if "pattern" not in arguments and isinstance(query := draft.take("query"), str):
        arguments["pattern"] = query
        is_literal = is_literal or not _is_regex(query)
    pattern = draft.text("pattern")
    if is_on(draft.take("multiline")) and re.search(r"\\n|\n|\\s\\S", pattern):
        raise ToolError("search(pattern) matches within a line. Search for one, with context=5.")
    is_sensitive = draft.take("case_sensitive")
    ignores_case = is_on(draft.take("-i", "ignore_case", "case_insensitive"))
    ignores_case = ignores_case or (is_sensitive is not None and not is_on(is_sensitive))
    if pattern and arguments.get("type") != "filename":
        pattern = re.escape(pattern) if is_literal else pattern
        arguments["pattern"] = f"(?i){pattern}" if ignores_case else pattern
    sides = [as_number(draft.take(name)) or 0 for name in ("-A", "-B", "-C", "after", "before")]
    if any(sides):
        arguments["context"] = max(sides)
    if (kind := draft.text("type")) not in ("", "content", "filename"):
        del arguments["type"]
        arguments.setdefault("glob", TYPE_GLOBS.get(kind, f"*.{kind}"))
    # The results are lines with their numbers in any case.
    draft.take("-n")
    if arguments.get("output_mode") == "content":
        del arguments["output_mode"]
    if is_on(draft.take("names_only", "-l")):
        arguments["output_mode"] = "files_with_matches"


def _is_regex(text: str) -> bool:
    return text.count("(") == text.count(")") and text.count("[") == text.count("]")


def glob(draft: Draft) -> None:
    """Make the folders at the start of an absolute pattern the path to search."""
    if parts := re.fullmatch(r"(/[^*?\[{]*)/(.+)", draft.text("pattern")):
        draft.arguments |= {"path": parts[1], "pattern": parts[2]}


def update(draft: Draft) -> None:
    arguments = draft.arguments
    if (as_number(draft.take("expected_replacements")) or 1) > 1:
        arguments["replace_all"] = True
    edits = as_list(arguments.get("edits"))
    if edits and all(isinstance(edit, dict) for edit in edits):
        arguments["edits"] = [renamed(edit, EDIT_ARGUMENTS) for edit in edits]
        if len(edits) == 1 and "old_string" not in arguments:
            arguments |= arguments.pop("edits")[0]
    # Elsewhere, an edit that replaces nothing creates the file.
    creates = draft.is_foreign and arguments.get("old_string") == "" and "new_string" in arguments
    if creates and not os.path.lexists(draft.root / draft.text("path")):
        draft.tool = "write"
        draft.take("old_string", "replace_all")
        arguments["content"] = arguments.pop("new_string")


def notebook_edit(draft: Draft) -> None:
    """A new cell goes after the one that is named, or else first."""
    arguments = draft.arguments
    arguments["cell"] = str(arguments.get("cell") or 0)
    if arguments.get("operation") == "delete":
        draft.take("new_string")


def text_editor(draft: Draft) -> None:
    """Adapt Anthropic's editor, which is four tools under one name."""
    match draft.take("command"):
        case "view" if os.path.isdir(draft.root / draft.text("path")):
            draft.tool = "list"
        case "view":
            draft.tool = "read"
            read(draft)
        case "create":
            draft.tool = "write"
            draft.arguments["content"] = draft.take("file_text")
        case "str_replace":
            draft.arguments = {"new_string": ""} | renamed(draft.arguments, EDIT_ARGUMENTS)
        case "insert" if (line := as_number(draft.take("insert_line"))) is not None:
            text = draft.take("insert_text", "new_str")
            draft.arguments |= {"operation": "insert", "line_number": line + 1, "new_string": text}
        case _:
            raise ToolError("Call read(path), or update(path, old_string, new_string).")
