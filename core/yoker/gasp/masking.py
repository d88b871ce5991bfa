"""Keeps secrets out of a history that is meant to be pushed and can never be edited."""

import hashlib
import json
import os
import re
from collections.abc import Iterable

from yoker.config import Config, Home, key_variables
from yoker.config.catalog_files import read_credentials
from yoker.gasp.entries import Json
from yoker.messages import well_formed

MASK = "***"
SUMMARY_CHARACTERS, MOST_CHARACTERS = 200, 100_000
SHORTEST_KEY = 8  # a local server's stand-in, such as "ollama", is a word and no secret
LONGEST_FRAGMENT = 1000
FNV_OFFSET, FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3
NAME = (
    r"(?:(?:api|access|private|secret)[ _-]?key|_key|secret|token|password|passwd|passphrase"
    r"|_pass|_pwd|credentials?|authorization|cookie)"
)
SECRET_NAME = re.compile(rf"{NAME}$", re.IGNORECASE)
VALUE = r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\S+)"""
# Each pattern's first group is what stays.
SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"()-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{0,30}-----|\Z)",
        r"(\b|\\n)(?:[sr]k[-_]|gsk_|xai-|hf_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|pypi-)"
        r"(?=[\w-]{0,200}[A-Z\d])[\w-]{16,}",
        r"()(?:AIza[\w-]{30,}|A[KS]IA[A-Z\d]{16}|\beyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*)",
        r"(://)[^/\s]+(?=@)",
        r"(?i)(\bcookie: *)[^\n'\"]+",
        r"(?i)(\bbearer +|authorization\W{1,5}(?:basic|token) +)[\w.~+/=-]{8,}",
        r"(\s(?:-u|--user)[ =]?[^\s:]{1,100}:)\S+",
        rf"(\b(?:mysql\w*|mariadb[\w-]*|sshpass|login)\b[^\n]{{0,200}}?\s-p ?){VALUE}",
        r"(://hooks?\.[^/\s]{1,100}/|/webhook\w{0,4}/|api\.telegram\.org/)[^\s'\"]+",
        rf"""(?i)({NAME}(?:\\?["'])?[ \t]*[:=][ \t]*|--[a-z-]{{0,30}}{NAME} +|[?&]key=){VALUE}""",
        rf"(?i)((?:password|passphrase|api key) is ){VALUE}",
        # Long, in both cases and with digits, as keys are and words, paths and hashes are not.
        r"()(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=[a-z\d]*[A-Z])(?=[A-Z\d]*[a-z])[A-Za-z\d]{32,}",
    )
]


def known_secrets(config: Config, home: Home) -> set[str]:
    """Every key of the catalog and of MCP servers, and each variable named like a secret."""
    variables = key_variables(config, home)
    holders = [table.api_key for table in config.backend.tables.values()]
    holders += [credential.key for credential in read_credentials(home).values()]
    for server in config.mcp.values():
        holders += [*server.env.values(), *server.headers.values()]
    secrets = {holder.get_secret_value().removeprefix("Bearer ") for holder in holders}
    return secrets | {
        value for name, value in os.environ.items() if name in variables or SECRET_NAME.search(name)
    }


class Masker:
    """Makes text fit for the log, by masking the secrets that can be recognised."""

    def __init__(self, secrets: Iterable[str]) -> None:
        long_enough = (key for key in map(str.strip, secrets) if len(key) >= SHORTEST_KEY)
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def text(self, text: str, most: int = MOST_CHARACTERS) -> str:
        """Masked, and only then cut: half a key no longer looks like one."""
        window = most + 4 * LONGEST_FRAGMENT
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        masked = well_formed(text[:window])
        for shape in SHAPES:
            masked = shape.sub(rf"\1{MASK}", masked)
        if len(text) > window:
            return f"{masked[:-LONGEST_FRAGMENT][:most]}…"
        return masked if len(masked) <= most else f"{masked[:most]}…"

    def summary(self, text: str) -> str:
        """One short line."""
        return _shortened(self.text(text, 10 * SUMMARY_CHARACTERS))

    def name(self, name: str) -> str:
        """Of a model, a tool or a goal. It is recorded even where texts are not."""
        return _shortened(Masker.text(self, name, 10 * SUMMARY_CHARACTERS))

    def arguments(self, arguments: Json, subject: str) -> tuple[str, str]:
        """A call's summary, and the fingerprint of its `subject` or else of all its arguments."""
        compact, key = _compact(self.data(arguments)), arguments.get(subject)
        # The fingerprint too is of masked text, or a short password could be found from it.
        return _shortened(compact), _fnv(self.text(key) if isinstance(key, str) else compact)

    def data(self, value: object) -> object:
        """JSON data, masked before quoting can disguise a key."""
        if isinstance(value, dict):
            return {
                self.text(str(name)): MASK if SECRET_NAME.search(str(name)) else self.data(item)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


class Withholder(Masker):
    """Tells only the size of a text, since no pattern knows every secret."""

    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__(secrets)
        self._key = os.urandom(16)  # never stored, so no guess can be tested on a fingerprint

    def text(self, text: str, most: int = MOST_CHARACTERS) -> str:
        return f"({len(text)} character{'s' if len(text) > 1 else ''})" if text else ""

    def arguments(self, arguments: Json, subject: str) -> tuple[str, str]:
        key = ascii(arguments.get(subject, arguments)).encode()
        fingerprint = hashlib.blake2b(key, digest_size=8, key=self._key).hexdigest()
        return self.text(_compact(arguments)), fingerprint


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _fnv(text: str) -> str:
    value = FNV_OFFSET
    for byte in text.encode():
        value = (value ^ byte) * FNV_PRIME % 2**64
    return f"{value:016x}"


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= SUMMARY_CHARACTERS else f"{line[:SUMMARY_CHARACTERS]}…"
