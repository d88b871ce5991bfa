"""The `apply_patch` tool."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from yoker.cards import CallCard
from yoker.errors import ToolError
from yoker.permissions.modes import Effect
from yoker.text import BOM, decode, encode
from yoker.tools.annotations import tool
from yoker.tools.change_set import ChangeSet, FileChange
from yoker.tools.changes import Change
from yoker.tools.context import ToolContext
from yoker.tools.notebooks import as_notebook
from yoker.tools.patch.chunks import patched
from yoker.tools.patch.parser import BEGIN, END, PatchSection, named_paths, parse
from yoker.tools.schema import Tool
from yoker.tools.text_files import load_for_edit, require_unchanged, require_whole_masks
from yoker.tools.write import write

MAX_FILES = 200  # The folder of each stays locked while they are written.
DESCRIPTION = (
    f"Edit files, all or none:\n{BEGIN}\n*** Update File: a.py\n*** Move to: b.py (optional)\n"
    f"@@\n context\n-old\n+new\n*** Add File: c.py\n+line\n*** Delete File: d.py\n{END}"
)


def _card(arguments: Mapping[str, Any]) -> CallCard:
    return CallCard("edit", ", ".join(named_paths(str(arguments.get("patch", "")))))


@tool(description=DESCRIPTION, effect=Effect.EDIT, card=_card)
def apply_patch(context: ToolContext, patch: str) -> ChangeSet:
    files: dict[Path, FileChange] = {}
    for section in parse(patch):
        path = context.workspace.resolve(section.path)
        files[path] = _file_change(section, path, files.get(path), context)
    changing = [file for file in files.values() if _has_effect(file)]
    if not changing:
        raise ToolError("This patch changes nothing.")
    _require_distinct([write.path for file in changing for write in file.writes], context)
    return ChangeSet(changing)


class PatchTool(Tool):
    """A tool whose paths are inside its one argument."""

    def guard(self, arguments: dict[str, Any], context: ToolContext) -> list[Path]:
        sections = parse(arguments["patch"])
        if len(sections) > MAX_FILES:
            raise ToolError(f"A patch may have up to {MAX_FILES} files. Send it in parts.")
        names = [name for section in sections for name in (section.path, section.move_to) if name]
        return list(map(context.workspace.resolve, names))


def _file_change(
    section: PatchSection, path: Path, earlier: FileChange | None, context: ToolContext
) -> FileChange:
    """Return what becomes of a file, which an `earlier` section may have changed already."""
    workspace = context.workspace
    name = workspace.relative(path)
    if earlier and (earlier.target or (earlier.deletes and section.action != "Add")):
        raise ToolError(f"The patch uses {name} after it is gone. Send that as a second patch.")
    if section.action == "Add":
        written = write(context, path, "".join(f"{line}\n" for line in section.added))
        if isinstance(written, Change):
            return FileChange(written, name)
        same = path.read_bytes()
        return FileChange(Change(path, same, same), name)
    removes = section.action == "Delete" or section.move_to
    if removes and (workspace.root / os.path.expanduser(section.path)).is_symlink():
        raise ToolError(f"{section.path} is a link. Move or remove it with bash.")
    if earlier:
        change = earlier.change
    else:
        before = load_for_edit(path, context)
        change = Change(path, before, before, masker=context.masker)
    if section.action == "Delete":
        if change.before is None:
            raise ToolError(f"The patch adds {name} and deletes it. Leave both out.")
        require_unchanged(path, change.before, context)
        return FileChange(replace(change, after=b""), name, deletes=True)
    change = replace(change, after=_updated(change.after or b"", section, name, context))
    target = workspace.resolve(section.move_to) if section.move_to else path
    if target == path:
        return FileChange(change, name)
    if change.before is None:
        return FileChange(replace(change, path=target), workspace.relative(target))
    if os.path.lexists(target):
        raise ToolError(f"{section.move_to} exists already. Delete it first, or pick another name.")
    return FileChange(change, name, target=target, target_name=workspace.relative(target))


def _updated(data: bytes, section: PatchSection, name: str, context: ToolContext) -> bytes:
    notebook = as_notebook(Path(name), data) if section.chunks else None
    whole = notebook.text if notebook else decode(data)
    bom = BOM if whole.startswith(BOM) else ""
    text = context.masker.mask(whole.removeprefix(BOM))  # The patch fits what the model saw.
    edited = patched(text, section.chunks, name)
    require_whole_masks(text, edited)
    edited = bom + context.masker.unmask(edited, whole)
    return notebook.with_text(edited) if notebook else encode(edited)


def _has_effect(file: FileChange) -> bool:
    return file.deletes or file.target is not None or file.change.before != file.change.after


def _require_distinct(paths: list[Path], context: ToolContext) -> None:
    taken = {folder for path in paths for folder in path.parents}
    for path in paths:
        if path in taken:
            name = context.workspace.relative(path)
            raise ToolError(f"The patch puts two things at {name}. Send it as two patches.")
        taken.add(path)
