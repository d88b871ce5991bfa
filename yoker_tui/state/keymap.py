"""Which key runs which command: the table's choices, then the user's `[ui.keys]`."""

import difflib
import re
from collections.abc import Mapping

MOVING = "up|down|left|right|home|end|pageup|pagedown"
NAMED = f"{MOVING}|insert|delete|tab|space|enter|backspace"
# A key that also types a character could approve a call in the middle of a word.
USABLE = re.compile(
    rf"((alt|ctrl|shift|super)\+)*f\d\d?|page(up|down)|shift\+(tab|{MOVING})"
    rf"|((alt|ctrl|super)\+)+(shift\+)?([a-z0-9]|{NAMED})"
)
# The draft needs some of these. A terminal cannot tell the others from Enter, Tab and Backspace.
RESERVED = {"ctrl+c", "ctrl+d", "ctrl+j", "ctrl+m", "ctrl+i", "ctrl+h", "shift+enter", "alt+enter"}
SHORT = {"Pageup": "PgUp", "Pagedown": "PgDn"}


class Keymap:
    def __init__(self, defaults: Mapping[str, str], user_keys: Mapping[str, str]) -> None:
        """Both map a command's name to its keys, with commas between them."""
        self.notices: list[str] = []
        self.commands = {
            key: name for name, keys in defaults.items() for key in keys.split(",") if key
        }
        overridden = set()
        for written, text in user_keys.items():
            name = written.lower().lstrip("/")
            keys = [key for key in map(_normal, text.split(",")) if key not in ("", "none")]
            if problem := _problem(name, keys, defaults):
                self.notices.append(f"[ui.keys] {written} was left as it is: {problem}")
                continue
            overridden.add(name)
            self.commands = {key: old for key, old in self.commands.items() if old != name}
            self.commands |= dict.fromkeys(keys, name)
        for name, key in defaults.items():
            if key and name not in overridden and not self.keys_of(name):
                self.notices.append(f"[ui.keys] has taken the key of {name}. Give it another.")

    def __contains__(self, key: object) -> bool:
        return key in self.commands

    def keys_of(self, name: str) -> list[str]:
        return [key for key, command in self.commands.items() if command == name]

    def label(self, name: str) -> str:
        """Return a label such as `Ctrl+S`, or "" for a command without a key."""
        key = next(iter(self.keys_of(name)), "")
        return "+".join(SHORT.get(part, part) for part in key.title().split("+"))

    def hints(self, **meanings: str) -> dict[str, str]:
        """Return short labels and what they do, for those of the commands that have a key."""
        labels = {self.label(name).replace("Ctrl+", "^"): does for name, does in meanings.items()}
        return {label: does for label, does in labels.items() if label}


def _normal(written: str) -> str:
    text = re.sub(r"\s", "", written.lower()).replace("^", "ctrl+").replace("control", "ctrl")
    *modifiers, key = re.split(r"[+-]", text)
    return "+".join([*sorted(modifiers), {"pgup": "pageup", "pgdn": "pagedown"}.get(key, key)])


def _problem(name: str, keys: list[str], known: Mapping[str, str]) -> str:
    if name not in known:
        near = difflib.get_close_matches(name, known, 1)
        return "there is no such command. " + (f"Did you mean {near[0]}?" if near else "See /help.")
    for key in keys:
        if key in RESERVED or not USABLE.fullmatch(key):
            return f"{key} cannot be used. Pick one such as ctrl+k, alt+x or f2."
    return ""
