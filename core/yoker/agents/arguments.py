"""Puts the arguments of a skill or a prompt command in place of `$ARGUMENTS`, `$1` and `$NAME`."""

import re

from yoker.agents.skills import Skill
from yoker.errors import ValidationError
from yoker.text import split_words

PLACEHOLDER = re.compile(r"\$(?:\$|ARGUMENTS\[(\d{1,3})\]|(\d)(?!\d|[.,]\d)|([A-Za-z_]\w*))")
ASSIGNMENT = re.compile(r"([A-Z][A-Z\d_]*)=(.*)", re.DOTALL)


def with_arguments(text: str, skill: Skill, arguments: str) -> str:
    """Fill in `text`, which is the skill's instructions or a part of them."""
    words = split_words(arguments)
    named = {"ARGUMENTS": arguments, **dict.fromkeys(skill.parameters, "")}
    named |= zip(skill.parameters, words, strict=False)
    named |= {match[1]: match[2] for match in map(ASSIGNMENT.fullmatch, words) if match}
    places = [int(place) for _, place, _ in PLACEHOLDER.findall(skill.instructions) if place]
    # Claude Code counted from 1 before it counted from 0, so only a file's own `$0` tells.
    first = 0 if 0 in places and skill.dialect in ("claude", "yoker") else 1

    def value(match: re.Match[str]) -> str:
        index, place, name = match.groups()
        if index:
            return "".join(words[int(index) : int(index) + 1])
        if place and int(place) >= first:
            rest = words[int(place) - first :]
            if skill.dialect == "opencode" and int(place) == max(places):
                return " ".join(rest)
            # In a skill, a `$1` with no argument is more likely a part of some script.
            return rest[0] if rest else "" if skill.is_command else match[0]
        if name in named:
            return named[name]
        if skill.dialect == "codex" and name and name.isupper():
            raise ValidationError(f"/{skill.name} needs {name}. Add {name}=VALUE after it.")
        return "$" if match[0] == "$$" and skill.dialect == "codex" else match[0]

    return PLACEHOLDER.sub(value, text)
