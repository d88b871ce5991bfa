"""Tells whether a file is a secret: by its name, by what it holds, or by a link to one."""

import contextlib
import fnmatch
import os
import re
import stat
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

SECRET_NAMES = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".envrc.*", ".flaskenv"),
    *(".dev.vars", ".dev.vars.*", ".secrets", ".secrets.toml", ".yoker.toml"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials"),
    *(".htpasswd", ".s3cfg", ".boto", ".dockercfg", ".vault-token", ".vault_pass*", ".*_history"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    *("*.tfstate", "*.tfstate.backup", "*.tfvars", "*.tfvars.json", ".terraformrc", "*.tfrc.json"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "kubeconfig", "*.kubeconfig"),
    *("credentials", "credentials.json", "credentials.toml", "credentials.y*ml", "auth.json"),
    *(".credentials.json", "service-account.json", "service_account.json", "client_secret_*.json"),
    *("secrets.json", "secrets.toml", "secrets.y*ml"),
    *(".ssh", ".aws", ".gnupg", ".kube", ".password-store"),
)
PUBLIC_NAMES = (
    *("*[._-]example", "*[._-]sample", "*[._-]template", "*.dist", "*.pub", "*.d.ts"),
    *("*example.env", "*sample.env", "*example.tfvars"),
)
# These are the texts of a sign-in page, and the part of a Helm chart that names secrets.
PUBLIC_PATH = re.compile(
    r"(?:^|/)(?:(?:locales?|i18n|lang|translations)/.*auth\.json|templates/secrets\.ya?ml)$"
)
BACKUP_ENDINGS = ("~", "#", ".bak", ".backup", ".old", ".orig", ".save", ".swp")
# Here macOS and snaps keep what other programs keep in dot files.
HOME_FOLDERS = ("library/",) if sys.platform == "darwin" else ("snap/",)
HOME_KEY_FOLDERS = (".ssh", ".aws", ".kube", ".docker", ".azure", ".config/gh", ".config/gcloud")
NOT_SCANNED = frozenset({".git", "node_modules", ".venv", "site-packages", "__pycache__"})
MAX_HEAD_BYTES = 16_384
MAX_SCANNED_ENTRIES = 100_000
# This matches a file that is a key as a whole. A key in any other file is left to the masker.
KEY_FILE = re.compile(
    # OpenSSL may put notes, a curve's parameters or certificates before the key.
    rb"(?:(?:Bag Attributes|Key Attributes|subject=|issuer=|    \w)[^\n]*\n|\s"
    rb"|-----BEGIN (?:CERTIFICATE|EC PARAMETERS)-----[^-]*+-----END [A-Z ]+-----)*+"
    rb"-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----\r?\n[\s\S]{0,300}?[A-Za-z\d+/]{40}"
    rb'|\s*+\{\s*+"auths": ?\{[^}]*"auth": ?"[\w+/]{16}'
    rb"|PuTTY-User-Key-File-\d"
    rb"|(?:#[^\n]*\n)*+AGE-SECRET-KEY-1"
    rb'|\s*+\{(?=[^{]*"type": ?"(?:service_account|authorized_user)")'
    rb'[^{]*"(?:private_key": ?"-----BEGIN|refresh_token": ?")[^"]{40}'
)
KUBE_LOGIN = re.compile(rb"\n +(?:client-key-data|token|password): [\"']?[\w+/=.:-]{16}")


def matcher(globs: Iterable[str]) -> re.Pattern[str]:
    """Compile one pattern for all `globs`. Case is ignored, as it is by macOS's file systems."""
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)", re.IGNORECASE)


# The @ list judges 500,000 names at once, so the few globs that need a pattern are set apart.
WHOLE_NAMES = frozenset(glob for glob in SECRET_NAMES if "*" not in glob)
NAME_ENDINGS = tuple(glob[1:] for glob in SECRET_NAMES if glob.rfind("*") == 0)
OTHER_NAMES = matcher(glob for glob in SECRET_NAMES if glob.rfind("*") > 0)
PUBLIC = matcher(PUBLIC_NAMES)


def is_secret_name(name: str) -> bool:
    """Return whether a file of this name is a secret, or an editor's backup of one."""
    name = name.lower()
    if name in WHOLE_NAMES or name.endswith(NAME_ENDINGS) or OTHER_NAMES.match(name):
        return not PUBLIC.match(name.rstrip("~"))
    if not name.endswith(BACKUP_ENDINGS):
        return False
    if name[-1] in "~#":
        return is_secret_name(name.rstrip("~").strip("#"))
    return is_secret_name(name.rpartition(".")[0])


class SecretDetector:
    """Judges the files below `root`. Paths are relative to it, and a folder's ends in a slash.

    `private` has more files and folders that are secrets, such as Yoker's own.
    """

    def __init__(self, root: Path, private: Iterable[Path] = ()) -> None:
        self._root = root.resolve()
        self._home = Path(os.path.realpath(os.path.expanduser("~")))
        key_folders = (self._home / name for name in HOME_KEY_FOLDERS)
        self._private = [Path(os.path.realpath(path)) for path in (*private, *key_folders)]
        self._private_prefixes = tuple(filter(None, map(self._prefix, self._private)))
        self._home_prefix = self._prefix(self._home)
        self._linked: set[tuple[int, int]] = set()
        self._scanned_at = 0.0
        self._link_targets: set[str] = set()
        self._root_changed_at = 0

    def is_secret_by_name(self, relative: str) -> bool:
        """Judge a path by its names alone, which is cheap because it does not touch the disk."""
        lowered = relative.lower()
        folders, _, name = lowered.rpartition("/")
        return (
            (is_secret_name(name) and not PUBLIC_PATH.search(lowered))
            or ("." in folders and _has_secret_folder(folders))
            or (name == "config" and ".git/" in lowered)  # Its URLs may hold tokens.
            or f"{lowered}/".startswith(self._private_prefixes)
            or self._is_home_dot_file(lowered)
        )

    def is_secret(self, relative: str) -> bool:
        """Judge a path by its names, by the links to it, and by what the file holds."""
        if self.is_secret_by_name(relative):
            return True
        path = os.path.join(self._root, relative)
        try:
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode):
                return False
            return self.is_secret_file(path, status, _head(path))
        except (OSError, ValueError):
            return False

    def is_secret_file(self, path: str, status: os.stat_result, data: bytes) -> bool:
        """Judge a plain file that has been read, by all but its names. `path` is absolute."""
        return (
            (status.st_nlink > 1 and self._is_link_to_secret(status))
            or self._is_link_target(path)
            or is_key(data)
        )

    def _prefix(self, path: Path) -> str | None:
        """Return what the names below `path` start with, or None if it lies outside."""
        if not path.is_relative_to(self._root):
            return None
        return "".join(f"{part.lower()}/" for part in path.relative_to(self._root).parts)

    def _is_home_dot_file(self, lowered: str) -> bool:
        if self._home_prefix is None or not lowered.startswith(self._home_prefix):
            return False
        name = lowered.removeprefix(self._home_prefix)
        return name.startswith((".", *HOME_FOLDERS)) and name not in (".", "./")

    def _is_link_target(self, path: str) -> bool:
        """Return whether a symbolic link like `.env`, in the root or the home, leads to `path`."""
        changed_at = os.stat(self._root).st_mtime_ns
        if changed_at != self._root_changed_at:
            self._link_targets = secret_link_targets(self._root, self._home)
            self._root_changed_at = changed_at
        return path in self._link_targets

    def _is_link_to_secret(self, status: os.stat_result) -> bool:
        # A new link changes a file's ctime, which lags the clock by up to a tick.
        if self._scanned_at - 0.02 <= min(status.st_ctime, time.time()):
            began = time.time()
            self._linked = set(self._linked_secrets())
            self._scanned_at = began
        return (status.st_dev, status.st_ino) in self._linked

    def _linked_secrets(self) -> Iterator[tuple[int, int]]:
        for path in self._named_secrets():
            with contextlib.suppress(OSError):
                status = os.stat(path)
                if status.st_nlink > 1:
                    yield status.st_dev, status.st_ino

    def _named_secrets(self) -> Iterator[str | Path]:
        yield from self._private
        for folder in self._private:
            yield from (entry.path for entry in _entries(folder))
        yield from (entry.path for entry in _entries(self._home) if is_secret_name(entry.name))
        start = len(os.path.join(self._root, ""))
        for entry in islice(_walk(self._root), MAX_SCANNED_ENTRIES):
            if self.is_secret_by_name(entry.path[start:]):
                yield entry.path


def secret_link_targets(*folders: Path) -> set[str]:
    """Return where the symbolic links like `.env` in these folders lead."""
    entries = (entry for folder in folders for entry in _entries(folder))
    links = (entry for entry in entries if entry.is_symlink() and is_secret_name(entry.name))
    return {target for target in map(os.path.realpath, links) if not PUBLIC.match(target)}


def _has_secret_folder(folders: str) -> bool:
    """Look for a secret dot folder. Others do not count: `credentials/` may be source code."""
    return any(name.startswith(".") and is_secret_name(name) for name in folders.split("/"))


def is_key(data: bytes) -> bool:
    """Return whether a file that begins with these bytes is a key as a whole."""
    head = data[:MAX_HEAD_BYTES]
    is_kubeconfig = b"\nkind: Config" in head and b"\nusers:" in head and KUBE_LOGIN.search(head)
    return bool(is_kubeconfig or KEY_FILE.match(head))


def _head(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(MAX_HEAD_BYTES)
    except OSError:  # What cannot be read cannot leak.
        return b""


def _walk(root: Path) -> Iterator[os.DirEntry[str]]:
    """Yield the nearest entries first, since that is where a project keeps its secrets."""
    folders: deque[str | Path] = deque([root])
    while folders:
        for entry in _entries(folders.popleft()):
            yield entry
            if entry.name not in NOT_SCANNED and entry.is_dir(follow_symlinks=False):
                folders.append(entry.path)


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
