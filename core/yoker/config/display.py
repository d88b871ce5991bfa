"""Settings as a person reads them, with every key masked."""

import json
import re
from collections.abc import Iterator
from typing import Any

from yoker.config.schema import Config
from yoker.config.setting_keys import Key, values_of
from yoker.config.tables import Secret
from yoker.secrets.masking import STARS, looks_generated

URL_PASSWORD = re.compile(r"(?<=://)[^/?#\\\0]*@")
KEY_WORD = r"(?:key|token|secret|password|passwd|\bpat|_pat|authorization|sig|signature)"
# A key in an address or among arguments, which are joined by NUL: after its name, or by itself.
EMBEDDED_KEY = re.compile(
    rf"(?:--[\w-]{{0,40}}{KEY_WORD}[ \0]|{KEY_WORD}\"?(?:=|: ?)\"?)(?:(?:bearer|basic|token) )?+"
    r"(?P<named>(?![-/~.$])[^\s\0&\"']+)"
    r"|(?<![\w@#-])(?<!sha256:)(?P<bare>[\w-]{20,})",
    re.IGNORECASE,
)
RANDOM_PART = re.compile(r"[A-Za-z\d]{16}|-[0-9a-f]{4}-[0-9a-f]{12}")
SETTINGS_WITH_KEYS = ("base_url", "url", "args", "command", "packages", "source")


def masked(secret: str) -> str:
    """Return stars for a key. A long one keeps its last characters, to tell which it is."""
    if not secret:
        return ""
    ending = secret[-4:] if len(secret) >= 16 else ""
    return STARS + ending


def shown_url(url: str) -> str:
    """Return an address or a command line, with stars for each key in it."""
    for key in reversed(list(_keys_in(url))):
        start, end = key.span(key.lastgroup or 0)
        url = url[:start] + STARS + url[end:]
    return URL_PASSWORD.sub(f"{STARS}@", url)


def embedded_keys(value: object) -> list[str]:
    """Return the keys and passwords in an address, or in a list of arguments."""
    text = "\0".join(map(str, value)) if isinstance(value, list) else str(value)
    logins = (login[:-1] for login in URL_PASSWORD.findall(text))
    passwords = (login.partition(":")[2] for login in logins if ":" in login)
    return [*(key["named"] or key["bare"] for key in _keys_in(text)), *passwords]


def _keys_in(text: str) -> Iterator[re.Match[str]]:
    for key in EMBEDDED_KEY.finditer(text):
        is_path = text.startswith(("/", "~", "."), text.rfind("\0", 0, key.start()) + 1)
        word = key["bare"]
        if not word or (looks_generated(word) and RANDOM_PART.search(word) and not is_path):
            yield key


def _shown(value: Any) -> Any:
    if not isinstance(value, list):
        return shown_url(value)
    if not value:
        return value
    return shown_url("\0".join(value)).split("\0")


def shown_values(config: Config, *, reveal: bool = False) -> dict[Key, Any]:
    """Return every setting that has a value, as plain data."""
    shown = {}
    for key, value in values_of(config).items():
        if isinstance(value, Secret):
            value = value.get_secret_value() if reveal else masked(value.get_secret_value())
        elif key[-1] in SETTINGS_WITH_KEYS and isinstance(value, str | list) and not reveal:
            value = _shown(value)
        if value is not None:
            shown[key] = value
    return shown


def source_lines(config: Config, values: dict[Key, Any]) -> list[str]:
    """Return a `key<TAB>value  (source)` line for each of `values`."""
    sources = config.provenance.sources
    return [
        f"{'.'.join(key)}\t{json.dumps(value, ensure_ascii=False)}  ({sources.get(key, 'default')})"
        for key, value in values.items()
    ]


def describe_config(config: Config) -> str:
    """List each setting that differs from its default, with its source."""
    blank: dict[str, Any] = {name: {} for name in config.backend.tables}
    defaults = shown_values(Config(backend=blank))
    changed = {key: v for key, v in shown_values(config).items() if v != defaults.get(key)}
    return "\n".join(source_lines(config, changed)) or "Every setting has its default."
