"""What the config of a folder that the user has not trusted may set."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from yoker.config.catalog_files import own_address, read_listed
from yoker.config.display import URL_PASSWORD, embedded_keys, masked
from yoker.config.home import Home
from yoker.config.known_providers import ENGINE, LOCAL_SERVERS, SERVICES
from yoker.config.layers import VARIABLE, Layer
from yoker.config.lua_scripts import ENTRY, PROJECT_FOLDER
from yoker.config.project import Withheld
from yoker.config.schema import Config, is_cloud_model, is_loopback
from yoker.config.setting_keys import Key, nest, values_of
from yoker.config.tables import validated
from yoker.config.typos import suggestion
from yoker.secrets.masking import STARS, looks_generated
from yoker.settings import Mode

PROVIDER = ("backend", "provider")
SECRET_NAME = re.compile(r"key|token|secret|passw|authorization|cookie", re.IGNORECASE)


def is_trusted(home: Home, path: str, digest: str) -> bool:
    return home.recall(f"trust {path}") == digest


def trust(home: Home, withheld: Withheld) -> None:
    """Record the user's approval of exactly the content that they were shown."""
    for path, digest in ((withheld.path, withheld.digest), *withheld.others):
        home.remember(f"trust {path}", digest)


def distrust(home: Home, withheld: Withheld) -> None:
    """Take back what `trust` recorded."""
    for path, _ in ((withheld.path, withheld.digest), *withheld.others):
        home.remember(f"trust {path}", "")


@dataclass
class Baseline:
    """The user's own settings, which a folder may only tune or narrow.

    Anything not named here waits for trust, so a new setting is safe until someone decides.
    """

    own: Config
    home: Home
    workspace: Path

    @cached_property
    def values(self) -> dict[Key, Any]:
        return values_of(self.own)

    def knows(self, provider: str) -> bool:
        return provider in (*SERVICES, ENGINE, *self.own.backend.tables, *read_listed(self.home))

    def allows(self, key: Key, value: Any) -> bool:
        """Return whether an untrusted folder may set this. `value` has been validated."""
        if value == self.values.get(key):
            return True
        match key:
            case ("backend", *_):
                return self._allows_backend(key[1:], value)
            case ("permissions", name):
                return self._allows_permission(name, value)
            case ("tools", _, name):
                return _narrows_tool(name, value, self.values[key])
            case ("mcp", _, "enabled"):
                return value is False
            case ("max_rounds" | "max_retries",):
                return bool(value <= self.values[key])
            case ("max_cost",):
                return bool(self.own.max_cost is None or value <= self.own.max_cost)
            case ("agents" | "skills", "directories"):
                return self._are_inside(value, ["."])
            case ("agents" | "skills", "namespaces", _):
                return self._are_inside([value], ["."])
            case ("context", "files"):  # Any other file might be a secret.
                return self._are_inside(value, ["."], suffix=".md")
            case ("logging", name):  # Only the user may thin out a log that they keep.
                return name != "file" and not self.own.logging.file
            case ("ui", name):
                # `keys` could put approval on a letter, and `mode` picks the default permissions.
                return name in ("theme", "notify", "show_thinking", "show_stats")
        return key in (("skills", "discovery"), ("context", "auto_compact"))

    def _allows_backend(self, key: Key, value: Any) -> bool:
        match key:
            case ("provider",):
                table = self.own.backend.tables.get(value)
                return self._is_local(value, table.model if table else "")
            case (provider, "model"):
                return self._is_local(provider, value)
            case (provider, "base_url"):
                return provider in LOCAL_SERVERS and is_loopback(value)
            case (_, "parameters", name):
                return name != "safety_settings"
        return key[1:] == ("timeout_seconds",)

    def _is_local(self, provider: str, model: str) -> bool:
        if provider not in LOCAL_SERVERS or is_cloud_model(model):
            return False
        written = self.own.backend.addresses.get(provider)
        return is_loopback(written or own_address(self.own, read_listed(self.home), provider))

    def _allows_permission(self, name: str, value: Any) -> bool:
        own = self.own.permissions
        if name == "mode":
            # `plan` reads unasked where `strict` asks, so neither narrows the other.
            if own.mode in (Mode.PLAN, Mode.STRICT):
                return False
            # Of the front ends' defaults, that of yuke's clients is the narrowest.
            modes = list(Mode)
            return modes.index(value) <= modes.index(own.mode or Mode.NORMAL)
        if name == "filesystem_paths":
            return self._are_inside(value, own.filesystem_paths)
        return name in ("deny", "protected_files")

    def _are_inside(self, paths: list[str], folders: list[str], suffix: str = "") -> bool:
        if not all(path.isprintable() for path in paths):
            return False
        roots = [self._real(folder) for folder in folders]
        return all(
            path.name.endswith(suffix) and any(path.is_relative_to(root) for root in roots)
            for path in map(self._real, paths)
        )

    def _real(self, path: str) -> Path:
        return Path(os.path.realpath(self.workspace / os.path.expanduser(path)))


def withhold(project: Layer, baseline: Baseline) -> Withheld | None:
    """Take out of `project` what needs trust, and return that."""
    plain = {key: value for key, value in project.values.items() if not VARIABLE.search(str(value))}
    read = values_of(validated(Config, nest(plain), project.source))
    held = {
        key: value
        for key, value in project.values.items()
        if key not in plain or not baseline.allows(key, read[key])
    }
    for key in held:
        del project.values[key]
    providers = {key: key[1] for key in held if key[0] == "backend"}
    if PROVIDER in providers:
        providers[PROVIDER] = read[PROVIDER]
    unknown = [
        name
        for key, name in providers.items()
        if key in plain and ("backend", name, "base_url") not in held and not baseline.knows(name)
    ]
    for name in dict.fromkeys(unknown):
        project.unused += (f"the unknown provider {name}{suggestion(name, SERVICES)}",)
    if len(unknown) == len(held):  # Trust would make none of them work.
        return None
    return Withheld(project.source, project.digest, setting_lines(held))


def withhold_scripts(scripts: Mapping[str, str], workspace: Path, home: Home) -> Withheld | None:
    """Withhold all of a project's scripts, unless the user has trusted each as it now is."""
    path = str(workspace / PROJECT_FOLDER / ENTRY)
    digest = hashlib.sha256(json.dumps(scripts).encode()).hexdigest()
    if not scripts or is_trusted(home, path, digest):
        return None
    lines = []
    for name, source in scripts.items():
        lines.append(f"Lua code that would run, in {PROJECT_FOLDER}/{name}:")
        lines += [f"{n:4}  {line}" for n, line in enumerate(source.rstrip().split("\n"), 1)]
    return Withheld(path, digest, tuple(lines))


def merge_withheld(*files: Withheld | None) -> Withheld | None:
    """Combine what several files hold, so that the user is asked once."""
    merged = None
    for file in filter(None, files):
        if merged is None:
            merged = file
        else:
            others = (*merged.others, (file.path, file.digest), *file.others)
            merged = merged._replace(settings=(*merged.settings, "", *file.settings), others=others)
    return merged


def setting_lines(values: dict[Key, Any]) -> tuple[str, ...]:
    """Return a `key = value` line for each setting, with its secrets masked."""
    return tuple(f"{'.'.join(key)} = {_shown(key, value)}" for key, value in values.items())


def _shown(key: Key, value: Any) -> str:
    if _is_key_setting(key, value):
        return json.dumps(masked(str(value)))
    if key[-1] in ("base_url", "url") and not VARIABLE.search(str(value)):
        value = URL_PASSWORD.sub(f"{STARS}@", str(value))
    text = json.dumps(value, default=str)
    for secret in keys_in_setting(key, value):
        # The user must see all that would run, so only what cannot be code or a host is masked.
        if looks_generated(secret) and re.fullmatch(r"[\w=-]+", secret):
            text = text.replace(secret, masked(secret))
    return text


def spells_out_secret(key: Key, value: Any) -> bool:
    """Return whether a setting holds a secret itself, and not just a variable's name."""
    return _is_key_setting(key, value) or bool(keys_in_setting(key, value))


def keys_in_setting(key: Key, value: Any) -> list[str]:
    """Return the keys that are written into an MCP server's address or command line."""
    if key[0].lower() != "mcp" or key[2:] not in (("url",), ("args",), ("command",)):
        return []
    return [secret for secret in embedded_keys(value) if not VARIABLE.search(secret)]


def _is_key_setting(key: Key, value: Any) -> bool:
    is_sent = len(key) == 4 and (key[0].lower() == "mcp" or key[2].lower() == "headers")
    is_passed_on = is_sent and SECRET_NAME.search(key[-1])
    is_key = key[-1] in ("api_key", "oauth_client_secret")
    return bool(is_key or is_passed_on) and not VARIABLE.search(str(value))


def _narrows_tool(name: str, value: Any, own: Any) -> bool:
    match name:
        case "enabled" | "allow_overwrite":
            return value is False
        case "allowed_extensions":  # An empty list allows all.
            return not own or (bool(value) and set(value) <= set(own))
        case "allowed_commands" | "auto_permission":
            return own is None or set(value) <= set(own)
        case "max_size_kb" | "max_recursion_depth":
            return own is None or value <= own
    return name in ("max_depth", "max_entries", "max_results", "timeout_ms", "timeout_seconds")
