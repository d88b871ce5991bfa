"""Checks that a protective setting is either honoured or stops the start, and is never ignored."""

import difflib
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yoker.config.schema import ToolsConfig
from yoker.config.setting_keys import Key, fields, follow
from yoker.config.typos import suggestion
from yoker.errors import ConfigurationError
from yoker.rule import Rule
from yoker.settings import Mode

DENY = ("permissions", "deny")
PROTECTED = ("permissions", "protected_files")
# These lists add up wherever they are written, so that nothing can lift a ban.
CUMULATIVE = (DENY, PROTECTED)
PROTECTIVE_NAMES = (
    "deny",
    "protected_files",
    "filesystem_paths",
    "allowed_extensions",
    "allowed_commands",
    "blocked_paths",
    "blocked_write_paths",
    "blocked_patterns",
    "blocked_extensions",
    "requires_permission",
)
# The original Yoker writes these under `[permissions]`. They guard nothing that exists here.
IGNORED_PERMISSIONS = ("network_access", "max_file_size_kb", "handlers")
UNASKED_GIT = {"status", "log", "diff", "show", "branch", "add"}
GIT_PARTS = (*sorted(UNASKED_GIT), "commit", "push", "amend", "force-push")
TOOL_ALIASES = {"edit": "write", "multiedit": "write", "shell": "bash"}
NETWORK_ADDRESS = re.compile(r"(?:\w+://|domain:)?([^/]+)(?:/.*)?")
MAX_OPTIONAL_LETTERS = 4
REGEX_PIECE = re.compile(r"(\.\*)|(?:\\([^\w\s*?\[])|([\w/ -])|(\.))(\?)?")


def translated(name: Key, value: Any, source: Path | str) -> tuple[Key, list[str]] | None:
    """Return one of the original Yoker's protections as our setting, or None for other keys."""
    where = f"In {source}, {'.'.join(name)}"
    match tuple(step.strip().lower().replace("-", "_") for step in name):
        case ("permissions", "blocked_paths"):
            return DENY, [f"read({_anchored(path)})" for path in _texts(value, where)]
        case ("permissions", "blocked_write_paths"):
            return PROTECTED, [_anchored(path) for path in _texts(value, where)]
        case ("tools", "read", "blocked_patterns"):
            globs = (glob for regex in _texts(value, where) for glob in _globs(regex, where))
            return DENY, [f"read({glob})" for glob in globs]
        case ("tools", "write", "blocked_extensions"):
            return DENY, [f"write(*.{ending.lstrip('.')})" for ending in _texts(value, where)]
        case ("tools", "webfetch" | "websearch", "domain_blocklist"):
            domains = [domain.lower().lstrip("*.") for domain in _texts(value, where)]
            return DENY, [f"network({start}{domain})" for domain in domains for start in ("", "*.")]
        case ("tools", "webfetch", "domain_allowlist") if value:
            raise ConfigurationError(
                f"{where} cannot be honoured: fetch asks about every other host. "
                'Take it out, and write allow = ["network(HOST)"] under [permissions].'
            )
        case ("permissions", "handlers", handler, "mode") if str(value).lower() == "block":
            if not handler.startswith("git_"):
                raise ConfigurationError(f"{where} cannot be honoured. Use permissions.deny.")
            return DENY, [f"git({handler.removeprefix('git_')})"]
        case ("tools", "git", "requires_permission"):
            if unasked := sorted(UNASKED_GIT.intersection(_texts(value, where))):
                raise ConfigurationError(
                    f"{where} cannot be honoured for {unasked[0]}. Take that out, and set "
                    f'permissions.mode = "strict" or deny = ["git({unasked[0]})"].'
                )
        case ("enabled",) if value is False:
            raise ConfigurationError(f"{where} = false keeps Yoker from starting. Take it out.")
    return None


def refuse_if_protective(name: Key, value: Any, source: Path | str) -> None:
    """Raise if this key, which names no setting, looks like a mistyped protection."""
    key, kind = follow(name)
    unknown = name[len(key)].lower()
    last = name[-1].lower().replace("-", "_")
    candidates = list(fields(kind))
    if key:
        candidates += PROTECTIVE_NAMES
    hint = suggestion(unknown, candidates)
    if key == ("permissions",):
        is_protective = unknown not in IGNORED_PERMISSIONS
    elif (*key, last) == ("tools", "git", "requires_permission"):
        is_protective = False  # Commits and pushes ask anyway.
    else:
        # It is not in the table of a tool that we lack.
        is_ours = bool(hint) or len(name) == len(key) + 1
        is_off = value is False and _is_near(last, ("enabled",))
        is_protective = (
            _is_near(last, PROTECTIVE_NAMES)
            or (not key and _is_near(unknown, ("permissions",)))
            or (last == "mode" and value in (Mode.PLAN, Mode.STRICT))
            or (is_ours and (is_off or _is_near(last, ("max_size_kb",))))
            or (is_ours and value is True and last in ("disabled", "disable"))
        )
    if is_protective:
        raise ConfigurationError(
            f"In {source}, {'.'.join(name)} is no setting{hint}, so it would protect nothing. "
            "Mend it or take it out; `yoker --help-settings` lists the settings."
        )


def check_bans(texts: list[str], source: Path | str) -> None:
    """Raise for a `deny` rule that is one typo away from a rule that would hold."""
    for text in texts:
        if intended := _intended_rule(Rule.parse(text)):
            raise ConfigurationError(
                f"In {source}, deny = {text!r} would forbid nothing. "
                f"Write '{intended.tool}({intended.pattern})'."
            )


def _intended_rule(rule: Rule) -> Rule | None:
    tools = [*ToolsConfig.field_types, "network", "unconfined"]
    if rule.tool == "network" and (address := NETWORK_ADDRESS.fullmatch(rule.pattern)):
        return None if address[1] == rule.pattern else Rule("network", address[1])
    if rule.tool in ("bash", "unconfined") and re.fullmatch(r"[\w -]+:\*", rule.pattern):
        # `npm run test:*` may well mean the scripts that start so.
        return None if " run " in rule.pattern else Rule(rule.tool, f"{rule.pattern[:-2]} *")
    if rule.tool == "fetch" and rule.pattern != "*":
        host = re.sub(r"^domain:|^\w+://", "", rule.pattern).partition("/")[0]
        return Rule("network", host)
    if rule.tool == "git" and (part := _corrected(rule.pattern, GIT_PARTS)):
        return Rule("git", part)
    tool = TOOL_ALIASES.get(rule.tool) or _corrected(rule.tool, tools)
    if tool and rule.pattern != "*":
        return Rule(tool, rule.pattern)
    return None


def _corrected(word: str, known: Sequence[str]) -> str:
    """Return the known word that `word` is a typo of, or the empty text."""
    if word in known or not re.fullmatch(r"[\w -]+", word):
        return ""
    for other in known:
        if sorted(other) == sorted(word.lower()):
            return other
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.85)
    return close[0] if close else ""


def _is_near(word: str, known: Sequence[str]) -> bool:
    return word in known or bool(_corrected(word, known))


def _texts(value: Any, where: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(text, str) for text in value):
        raise ConfigurationError(f"{where} is wrong: write a list of texts.")
    return [text.strip() for text in value if text.strip()]


def _anchored(pattern: str) -> str:
    """Anchor a pattern at the root, since our patterns match a bare name at any depth."""
    return pattern if pattern.startswith(("**/", "/", "~", "./", "../")) else f"./{pattern}"


def _globs(regex: str, where: str) -> list[str]:
    """Return globs that hide every path that the regular expression matches."""
    body = regex.removesuffix("$")
    choices = []
    for star, escaped, letter, dot, is_optional in REGEX_PIECE.findall(body):
        if star:
            piece = "*"
        elif dot:
            piece = "?"
        else:
            piece = escaped or letter
        choices.append((piece, "") if is_optional else (piece,))
    if REGEX_PIECE.sub("", body) or body.count("?") > MAX_OPTIONAL_LETTERS:
        raise ConfigurationError(
            f"{where} has {regex!r}, which cannot be honoured. "
            'Take it out, and hide those paths with deny = ["read(PATTERN)"] under [permissions].'
        )
    ending = "" if regex.endswith("$") else "*"
    texts = map("".join, itertools.product(*choices))
    return [f"**{text}{ending}" if text[:1] == "/" else f"*{text}{ending}" for text in texts]
