"""Themes: a file of named colours, for Textual's widgets and for our own rows."""

import re
import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.theme import Theme

from yoker.config.toml_text import load_toml
from yoker.errors import ConfigurationError
from yoker.files import read_user_file
from yoker_tui.text import escape_controls
from yoker_tui.transcript.rows import Row

DEFAULT_THEME = "dark"
MAX_CACHED_ROWS = 600
ATTRIBUTES = ("bold", "dim", "italic", "underline", "strike", "reverse")
COLOR = re.compile(
    r"#[0-9a-f]{6}|default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)"
)
# Nothing is known of the terminal's own colours, but their reverse always shows.
ANSI_VARIABLES = {
    "ansi-background": "ansi_default",
    "ansi-foreground": "ansi_default",
    "input-cursor-text-style": "reverse",
    "input-selection-background": "ansi_default",
    "scrollbar-background": "ansi_default",
}


class ThemeColor(NamedTuple):
    """A theme's colour and text attributes, such as `#6cb6ff`, `bold cyan` or `underline`."""

    color: str | None
    attributes: tuple[str, ...] = ()

    @property
    def css(self) -> str:
        color = self.color or "default"
        return color if color.startswith("#") else f"ansi_{color}"


class ColorTheme:
    """A theme. It turns a span's style words, such as `bold` or `on-surface`, into colours."""

    def __init__(self, name: str, is_dark: bool, looks: dict[str, ThemeColor]) -> None:
        self.name = name
        self.is_dark = is_dark
        self.looks = looks
        self._strips: dict[tuple[Row, int, str], Strip] = {}
        self._style = cache(self._style_of_words)

    def strip(self, row: Row, width: int, ground: str) -> Strip:
        """Return `row` at exactly `width` cells, over the colour named `ground`."""
        strip = self._strips.get((row, width, ground))
        if strip is None:
            if len(self._strips) > MAX_CACHED_ROWS:
                self._strips.clear()
            segments = [Segment(text, self._style(f"on-{ground} {s}")) for text, s in row.spans]
            strip = Strip(segments).adjust_cell_length(width, self._style(f"on-{ground}"))
            self._strips[row, width, ground] = strip
        return strip

    def theme(self) -> Theme:
        """Return the same colours as a Textual theme."""
        colors = {name: look.css for name, look in self.looks.items()}
        is_ansi = any(look.color and look.color[0] != "#" for look in self.looks.values())
        variables = {
            "muted": colors["muted"],
            "muted-style": " ".join(self.looks["muted"].attributes) or "none",
            "rule": colors["border"],
        }
        same = ("accent", "warning", "error", "success", "background", "surface")
        return Theme(
            self.name,
            primary=colors["accent"],
            foreground=colors["text"],
            dark=self.is_dark,
            ansi=is_ansi,
            variables=variables | (ANSI_VARIABLES if is_ansi else {}),
            **{name: colors[name] for name in same},  # type: ignore[arg-type]
        )

    def _style_of_words(self, words: str) -> Style:
        return Style.combine(map(self._style_of_word, ("text", *words.split())))

    def _style_of_word(self, word: str) -> Style:
        if word in ATTRIBUTES:
            return Style.parse(word)
        color, attributes = self.looks[word.removeprefix("on-")]
        # Dim is a part of a colour, so a later colour ends it.
        paint = Style(bgcolor=color) if word.startswith("on-") else Style(color=color, dim=False)
        return paint + Style.parse(" ".join(attributes))


def load_color_themes(
    user_folder: Path, no_color: bool = False
) -> tuple[dict[str, ColorTheme], list[str]]:
    """Return the shipped themes and the user's, and a notice for each file that was skipped.

    With `no_color` all have only the attributes of `ansi`, and the app needs `ansi_color=True`.
    """
    color_themes = {}
    for file in sorted(files("yoker_themes").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            name = file.name.removesuffix(".toml")
            theme = tomllib.loads(file.read_text("utf-8"))
            color_themes[name] = ColorTheme(name, theme["dark"], _looks(theme["colors"]))
    plain = {
        name: ThemeColor("default", look.attributes)
        for name, look in color_themes["ansi"].looks.items()
    }
    notices = _add_user_themes(user_folder, color_themes)
    if no_color:
        color_themes = {name: ColorTheme(name, True, plain) for name in color_themes}
    return color_themes, notices


def _add_user_themes(folder: Path, color_themes: dict[str, ColorTheme]) -> list[str]:
    """Add each theme in `folder` after its base, and return a notice for each one skipped."""
    waiting = {path.stem.lower(): path for path in sorted(folder.glob("[!.]*.[tT][oO][mM][lL]"))}
    notices = []

    def add(name: str) -> None:
        path = waiting.pop(name)
        try:
            theme = _lowered(load_toml(read_user_file(path)))
            usual_base = "light" if theme.get("dark") is False else "dark"
            if name in color_themes:
                usual_base = name
            base = str(theme.get("base", usual_base)).strip().lower()
            if base in waiting:
                add(base)
            _check_known("base", base, color_themes)
            color_themes[name] = _derived(name, theme, color_themes[base])
        except (ConfigurationError, tomllib.TOMLDecodeError, RecursionError) as error:
            notices.append(escape_controls(f"Skipped the theme {path}: {error}"))

    while waiting:
        add(next(iter(waiting)))
    return notices


def _derived(name: str, theme: dict[str, Any], base: ColorTheme) -> ColorTheme:
    """Return `base` with the changes that a user's theme file makes."""
    for key in theme:
        _check_known("setting", key, ("base", "dark", "colors"))
    is_dark = theme.get("dark", base.is_dark)
    colors = theme.get("colors", {})
    if not isinstance(is_dark, bool):
        raise ConfigurationError("dark must be true or false.")
    if not isinstance(colors, dict):
        raise ConfigurationError("colors must be a table. Begin it with [colors].")
    colors = _lowered(colors)
    for key in colors:
        _check_known("colour", key, base.looks)
    return ColorTheme(name, is_dark, base.looks | _looks(colors))


def _looks(colors: dict[str, Any]) -> dict[str, ThemeColor]:
    looks = {}
    for name, value in colors.items():
        words = str(value).lower().split()
        color, *extra = [word for word in words if word not in ATTRIBUTES] or [""]
        if not words or extra or (color and not COLOR.fullmatch(color)):
            raise ConfigurationError(
                f'{name} = {value!r} is not a colour. Write "#rrggbb", or a name such as "cyan".'
            )
        looks[name] = ThemeColor(color or None, tuple(word for word in words if word in ATTRIBUTES))
    return looks


def _check_known(kind: str, name: str, names: Collection[str]) -> None:
    """Raise if `name` is not one of `names`."""
    if name not in names:
        raise ConfigurationError(f"there is no {kind} {name!r}. Choose from {', '.join(names)}.")


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}
