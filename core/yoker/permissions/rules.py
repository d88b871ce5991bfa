"""The rules that the user keeps with "always": which are offered, and where they are stored."""

import glob
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from yoker.errors import ValidationError
from yoker.files import explained, locked, make_private_folder, repository_root, write_atomically
from yoker.permissions.attempt import CommandScope
from yoker.permissions.matching import ESCAPED_WILDCARD, PATH_RULE_TOOLS, matches_part, matches_path
from yoker.permissions.outside import holds_home
from yoker.rule import Rule


class KeptRules:
    """One workspace's kept rules. The file is read each time, so that all its sessions agree."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def all(self) -> list[str]:
        try:
            return [rule for rule in json.loads(self._path.read_bytes()) if Rule.parse(rule)]
        except (OSError, ValueError, TypeError, AttributeError):
            return []  # Without rules, the calls ask again.

    def add(self, rules: Sequence[str]) -> None:
        self._rewrite(lambda kept: list(dict.fromkeys([*kept, *rules])))

    def remove(self, rule: str) -> None:
        self._rewrite(lambda kept: [other for other in kept if other != rule])

    def _rewrite(self, change: Callable[[list[str]], list[str]]) -> None:
        with explained(f"save the rules in {self._path}"):
            make_private_folder(self._path.parent)
            with locked(self._path.parent):
                write_atomically(self._path, json.dumps(change(self.all())).encode(), 0o600)


def narrow_rules(tool: str, paths: Sequence[str], scope: CommandScope | None) -> tuple[str, ...]:
    """Return the rules that "always" keeps, unless the user chooses another width."""
    if scope:
        return _as_rules(tool, scope.narrow_patterns)
    if paths:
        return _path_rules(tool, paths)
    return (tool,)


def widths(tool: str, paths: Sequence[str], scope: CommandScope | None) -> list[tuple[str, ...]]:
    """Return the sets of rules that the user may choose from, exact to wide."""
    narrow = narrow_rules(tool, paths, scope)
    if scope and scope.widths:
        return [_as_rules(tool, patterns) for patterns in scope.widths]
    if scope or not paths:
        return [narrow]
    folders = [os.path.dirname(path) for path in paths]
    projects = [str(repository_root(Path(path))) if os.path.isabs(path) else "" for path in folders]
    wider = [_path_rules(tool, names, below=True) for names in (folders, projects)]
    return list(dict.fromkeys([narrow, *wider]))


def check_edited(edited: Sequence[str], exact: Sequence[str]) -> None:
    """Raise unless the rules that a user wrote can replace a question's `exact` ones."""
    wanted = [Rule.parse(text) for text in exact]
    rules = []
    for text in edited:
        try:
            rule = Rule.parse(text)
        except ValueError:
            raise ValidationError(f"Write a rule as {wanted[0].tool}(pattern): {text}") from None
        if rule.tool != wanted[0].tool:
            raise ValidationError(f"This is a call of {wanted[0].tool}, not of {rule.tool}.")
        if not rule.pattern.strip("*? ") and rule not in wanted:
            raise ValidationError(f"{text} would allow every call. Name what it is for.")
        rules.append(rule._replace(pattern=os.path.expanduser(rule.pattern)))
    for _, pattern in wanted:
        subject = ESCAPED_WILDCARD.sub(r"\1", pattern)
        path = subject.removeprefix("./")
        if not any(matches_part(rule, subject) or matches_path(rule, path) for rule in rules):
            raise ValidationError(f"No rule covers {subject}")


def _path_rules(tool: str, paths: Sequence[str], *, below: bool = False) -> tuple[str, ...]:
    """Return rules for these paths, or for what is `below` them. None opens the whole home."""
    if any(os.path.isabs(path) and holds_home(Path(path)) for path in paths):
        return ()
    if any(map(os.path.isabs, paths)):
        tool = PATH_RULE_TOOLS.get(tool, tool)
    patterns = [os.path.join(".", glob.escape(path)) for path in paths]
    return _as_rules(
        tool, [os.path.join(pattern, "*") if below else pattern for pattern in patterns]
    )


def _as_rules(tool: str, patterns: Sequence[str]) -> tuple[str, ...]:
    """Return a rule for each pattern, or none at all if one cannot be written on a line."""
    if any("\n" in pattern for pattern in patterns):
        return ()
    return tuple(dict.fromkeys(f"{tool}({pattern})" for pattern in patterns))
