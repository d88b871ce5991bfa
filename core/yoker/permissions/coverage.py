"""Decides whether `allow` rules cover a call, and says why when they do not."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from yoker.config.schema import Config
from yoker.permissions.attempt import Attempt
from yoker.permissions.matching import (
    PATH_RULE_TOOLS,
    covers_part,
    local_pattern,
    matches_part,
    matches_path,
    unnamed_harms,
)
from yoker.permissions.risk import PathRisk, is_sensitive_name
from yoker.record import Record
from yoker.rule import Rule, tool_name


class RuleCoverage(Record):
    """Tests sets of `allow` rules against one call.

    A rule in the config is trusted further than a kept one. It has to spell out only the grave
    harms of a command, and it covers a risky edit unless the file itself is the risk.
    """

    attempt: Attempt
    risk: PathRisk | None
    config: Config
    root: Path

    def covering(self, kept: Sequence[str], configured: Sequence[str] = ()) -> list[str]:
        """Return the rules that between them cover the whole call, or none if a part is left."""
        rules = self._for_this_tool([*configured, *kept])
        is_outside = self.risk is not None and self.risk.is_outside
        for text, rule in rules.items():
            if rule.pattern == "*" and not is_outside:
                return [text]
        scope = self.attempt.scope
        if scope and not scope.is_complete:
            return []
        subjects = scope.parts if scope else self.attempt.paths
        covers = self._covers_part if scope else self._covers_path
        used = []
        for subject in subjects:
            for text, rule in rules.items():
                if covers(rule, subject, is_configured=text in configured):
                    used.append(text)
                    break
            else:
                return []
        return list(dict.fromkeys(used))

    def why_not(self, texts: Sequence[str]) -> str:
        """Say why the call needs more than these rules, or return "" if it is simply not named."""
        if self.risk:
            return self.risk.reason
        if self.attempt.scope is None:
            return ""
        for text, rule in self._for_this_tool(texts).items():
            for part, harms in self.attempt.scope.harms.items():
                if matches_part(rule, part) and (unnamed := unnamed_harms(rule.pattern, harms)):
                    return f"{unnamed[0].word} {unnamed[0].reason}, so {text} does not cover this."
        return ""

    def _for_this_tool(self, texts: Sequence[str]) -> dict[str, Rule]:
        tool = tool_name(self.attempt.tool)
        rules = {text: Rule.parse(text) for text in texts}
        tools = {tool}
        if tool in PATH_RULE_TOOLS and any(map(os.path.isabs, self.attempt.paths)):
            tools |= {PATH_RULE_TOOLS[tool], "write"}  # What may be written may be read.
        return {
            text: rule
            for text, rule in rules.items()
            if rule.tool == tool or (rule.tool in tools and rule.pattern != "*")
        }

    def _covers_part(self, rule: Rule, part: str, *, is_configured: bool) -> bool:
        scope = self.attempt.scope
        harms = scope.harms.get(part, ()) if scope else ()
        if is_configured:
            harms = tuple(harm for harm in harms if harm.is_grave)
        return covers_part(rule.pattern, part, harms)

    def _covers_path(self, rule: Rule, path: str, *, is_configured: bool) -> bool:
        if os.path.isabs(path):
            rule = rule._replace(pattern=local_pattern(rule.pattern, self.root))
            if not os.path.isabs(rule.pattern):
                return False
        # `read(/data/*)` also covers a search of /data itself.
        names = (path, f"{path}/") if os.path.isabs(path) else (path,)
        if not any(matches_path(rule, name) for name in names):
            return False
        pattern = rule.pattern.removeprefix("./")
        if self.risk is None or pattern == glob.escape(path):
            return True
        if self.risk.is_sensitive_file:
            return is_sensitive_name(pattern, self.config, self.root)
        return is_configured or self.risk.is_outside


def allow_rules(config: Config) -> list[str]:
    """Return the config's `allow` rules, with one for each git operation that runs unasked."""
    unasked = (name for name in config.tools.git.auto_permission if name.isalpha())
    return [*config.permissions.allow, *(f"git({name})" for name in unasked)]
