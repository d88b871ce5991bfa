"""Decides whether a call runs, asks or is refused.

The `deny` rules come first (`bans`), then hooks, then the mode, which a risky edit overrides
(`risk`), and last the `allow` rules (`coverage`). Whatever is left is a question to the user.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from yoker.config.schema import Config
from yoker.errors import PermissionViolationError, ValidationError
from yoker.permissions import bans
from yoker.permissions.attempt import Attempt
from yoker.permissions.coverage import RuleCoverage, allow_rules
from yoker.permissions.matching import ESCAPED_WILDCARD
from yoker.permissions.modes import RUNS_UNASKED, Effect
from yoker.permissions.risk import PathRisk, path_risk
from yoker.permissions.rules import KeptRules, check_edited, narrow_rules, widths
from yoker.permissions.workspace import Workspace
from yoker.rule import Rule
from yoker.settings import Mode

LeastMode = Literal["normal", "edits", "auto", "yolo"]
LEAST_MODES: dict[Effect, LeastMode] = {Effect.EDIT: "edits", Effect.CONFINED: "auto"}


class Question(NamedTuple):
    """What the user is asked about a call, and what would let such a call run unasked."""

    reason: str  # It is "" where the mode explains the question.
    least_mode: LeastMode | None  # This is the least mode that runs the call.
    rules: tuple[str, ...]  # These narrow rules would let it run too.
    widths: tuple[tuple[str, ...], ...] = ()  # The user may choose from these, exact to wide.


@dataclass
class Permissions:
    """One session's mode and rules."""

    mode: Mode
    config: Config
    workspace: Workspace
    kept: KeptRules
    source: str = ""  # If set, it is named in place of the mode as what allowed a call.

    def check_call(self, attempt: Attempt) -> None:
        """Raise if the call may not run whatever the user would answer."""
        bans.check_call(self.config.permissions.deny, self.workspace.root, attempt)
        # A command that has not been proposed yet may turn out only to read.
        may_only_read = attempt.effect is Effect.COMMAND and attempt.scope is None
        only_reads = attempt.effect in RUNS_UNASKED[Mode.PLAN]
        if self.mode is Mode.PLAN and not (only_reads or may_only_read):
            raise PermissionViolationError("Plan mode allows only reading. Describe the change.")

    def check_write(self, path: str) -> None:
        """Raise if `path` may not change. This is for a tool that writes without proposing."""
        bans.check_write(self.config.permissions.deny, self.workspace.root, path)

    def judge(self, attempt: Attempt) -> str | Question:
        """Return the name of what lets the call run, or else the question to ask."""
        if attempt.hook_question:
            return Question(attempt.hook_question, None, ())
        if attempt.hook_allows:
            return "a hook"
        risk = self._risk(attempt)
        if attempt.effect in RUNS_UNASKED[self.mode] and risk is None and not attempt.must_ask:
            return self.source or f"{self.mode} mode"
        coverage = self._coverage(attempt, risk)
        configured = allow_rules(self.config)
        kept = self.kept.all()
        rules = coverage.covering(kept, configured)
        if rules and not attempt.must_ask:
            return f"the rule {', '.join(rules)}"
        return _question(coverage, [*configured, *kept])

    def has_rule_for(self, attempt: Attempt) -> bool:
        """Return whether `allow` rules cover a command."""
        coverage = self._coverage(attempt, None)
        return bool(coverage.covering(self.kept.all(), allow_rules(self.config)))

    def readable_paths(self) -> list[Path]:
        """Return the paths outside the workspace that `read(PATH)` rules name."""
        paths = []
        for rule in map(Rule.parse, [*allow_rules(self.config), *self.kept.all()]):
            if rule.tool == "read" and rule.pattern.startswith(("/", "~/", "../")):
                unescaped = ESCAPED_WILDCARD.sub(r"\1", rule.pattern.rstrip("*"))
                written = os.path.expanduser(unescaped)
                paths.append(Path(os.path.realpath(self.workspace.root / written)))
        return paths

    def keep(self, rules: Sequence[str], question: Question, attempt: Attempt) -> None:
        """Keep the rules that the user chose or wrote. Raise if they do not cover this call."""
        if tuple(rules) not in question.widths:
            if not question.widths:
                raise ValidationError("No rule can cover this call.")
            check_edited(rules, question.widths[0])
            coverage = self._coverage(attempt, self._risk(attempt))
            if not coverage.covering(rules):
                raise ValidationError(coverage.why_not(rules) or "It does not cover this call.")
        self.kept.add(rules)

    def _risk(self, attempt: Attempt) -> PathRisk | None:
        if self.mode is Mode.YOLO:
            return None
        return path_risk(attempt, self.config, self.workspace, self.mode)

    def _coverage(self, attempt: Attempt, risk: PathRisk | None) -> RuleCoverage:
        return RuleCoverage(attempt, risk, self.config, self.workspace.root)


def _question(coverage: RuleCoverage, rules_in_force: Sequence[str]) -> Question:
    """Build the question for a call. It offers only rules that would really cover the call."""
    attempt = coverage.attempt
    candidates = widths(attempt.tool, attempt.paths, attempt.scope)
    offered = tuple(rules for rules in candidates if coverage.covering(rules))
    narrow = narrow_rules(attempt.tool, attempt.paths, attempt.scope)
    if narrow not in offered:
        narrow = ()
    reason = coverage.why_not(rules_in_force)
    if attempt.reason and (coverage.risk or not reason):
        reason = attempt.reason
    # In `auto`, a command that was blocked from writing would not have needed a second run.
    always_asks = attempt.must_ask and attempt.effect is not Effect.CONFINED
    if coverage.risk or attempt.effect is Effect.COMMAND or always_asks:
        return Question(reason, "yolo", narrow, offered)
    return Question(reason, LEAST_MODES.get(attempt.effect, "normal"), narrow, offered)
