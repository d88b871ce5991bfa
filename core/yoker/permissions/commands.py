"""Decides how far a shell command is confined."""

import re
from enum import IntEnum, auto

from yoker.permissions.attempt import Attempt, CommandScope
from yoker.permissions.modes import Effect
from yoker.permissions.policy import Permissions
from yoker.settings import Mode

# These write inside .git, which the sandbox keeps read-only.
WRITES_REPOSITORY = re.compile(
    r"git (?:add|am|checkout|cherry-pick|commit|fetch|merge|mv|pull|push|rebase|reset|restore"
    r"|revert|rm|switch|stash(?! list| show))(?: |$)"
)
STAGES = re.compile(r"git (?:add|mv|rm)(?: |$)")
# With these, staging does more than a plain `mv` or `rm` and the git tool's `add` can.
STAGES_SPECIALLY = re.compile(r"git -|git (?:add|mv|rm) (?!-[Aurqfv]+$|--(?:all|update)?$)-\S*$")
FORCES_ADD = re.compile(r"git add -\w*f")
MAKES_REPOSITORY = re.compile(r"git (?:init|clone)(?: |$)")


class Access(IntEnum):
    """What a command may reach, from the least to the most."""

    READ_ONLY = auto()
    WORKSPACE = auto()
    UNCONFINED = auto()


def choose_access(
    permissions: Permissions, scope: CommandScope, requested: Access, *, may_write: bool
) -> Access:
    """Return the access to propose for a command, where there is a sandbox.

    That is all that it may have unasked, or else the least that it is known to need.
    `may_write` says that the mode or a hook lets it write in the workspace.
    """
    mode = permissions.mode
    needed = max(requested, _needed_access(scope))
    if mode is Mode.PLAN:
        return needed
    if mode is Mode.YOLO or permissions.has_rule_for(attempt_for(Access.UNCONFINED, scope)):
        return Access.UNCONFINED
    if may_write or mode is Mode.STRICT:
        return max(needed, Access.WORKSPACE)
    if permissions.has_rule_for(attempt_for(Access.WORKSPACE, scope)):
        return max(needed, Access.WORKSPACE)
    return needed


def attempt_for(access: Access, scope: CommandScope) -> Attempt:
    """Return a command with this access as the modes and rules see it."""
    if access is Access.UNCONFINED:
        return Attempt("unconfined", Effect.COMMAND, (), scope)
    effect = Effect.READ if access is Access.READ_ONLY else Effect.CONFINED
    return Attempt("bash", effect, (), scope)


def written_paths(scope: CommandScope) -> list[str]:
    """Return the paths that a command's words show it to change."""
    return [rule.pattern for rule in scope.equivalents if rule.tool == "write"]


def writes_repository(scope: CommandScope) -> bool:
    """Return whether a command's words show that it writes in an existing `.git`."""
    spellings = _spellings(scope)
    is_new_repository = any(MAKES_REPOSITORY.match(spelling) for spelling in spellings)
    return not is_new_repository and any(map(WRITES_REPOSITORY.match, spellings))


def only_stages(scope: CommandScope) -> bool:
    """Return whether a command writes in `.git` only by a plain `git add`, `git mv` or `git rm`."""
    spellings = _spellings(scope)
    writes = list(filter(WRITES_REPOSITORY.match, spellings))
    is_special = any(STAGES_SPECIALLY.match(each) or FORCES_ADD.match(each) for each in spellings)
    return writes_repository(scope) and all(map(STAGES.match, writes)) and not is_special


def _spellings(scope: CommandScope) -> list[str]:
    return [*(rule.pattern for rule in scope.equivalents if rule.tool == "bash"), *scope.parts]


def _needed_access(scope: CommandScope) -> Access:
    if writes_repository(scope):
        return Access.UNCONFINED
    if any(not path.startswith(("/tmp/", "/dev/")) for path in written_paths(scope)):
        return Access.WORKSPACE
    return Access.READ_ONLY
