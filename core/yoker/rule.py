"""A rule of `[permissions]`, and the names by which it knows tools."""

import re
from typing import NamedTuple

# The original Yoker and Claude Code have these names for our tools.
RENAMED_TOOLS = {"webfetch": "fetch", "websearch": "web_search"}
LOOPBACK = re.compile(r"^(?:127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|::1)(?=:[\d*]+$|$)")


class Rule(NamedTuple):
    """`tool` or `tool(pattern)`, as written under `[permissions]`."""

    tool: str
    pattern: str

    @classmethod
    def parse(cls, text: str) -> "Rule":
        """Return the rule that `text` spells, or raise `ValueError`."""
        match = re.fullmatch(r"([\w:-]+)\s*(?:\((.+)\))?", text.strip())
        if not match:
            raise ValueError('write a rule as "tool" or "tool(pattern)"')
        tool = tool_name(match[1])
        pattern = (match[2] or "*").strip()
        if tool == "network":  # A connection names its host in one way, so a rule must too.
            pattern = LOOPBACK.sub("localhost", pattern.lower())
        return cls(tool, pattern)


def tool_name(written: str) -> str:
    """Return the name that the model knows for a spelling such as `Read` or `package:tool`."""
    name = written.strip().lower().removeprefix("yoker:").replace(":", "__")
    name = re.sub(r"^mcp__(?=.+__)", "", name)  # Claude Code and Codex put this before a server.
    return RENAMED_TOOLS.get(name, name)
