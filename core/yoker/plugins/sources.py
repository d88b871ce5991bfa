"""Finds a package's files, and runs none of them."""

import contextlib
import hashlib
import importlib.util
import os
import re
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal

from yoker.config import Home
from yoker.errors import ConfigurationError, ValidationError
from yoker.plugins.cloning import LOOKS_LIKE_URL, GitClone
from yoker.plugins.copying import PackageCopy, walk
from yoker.plugins.installed import make_importable
from yoker.record import Record

MAX_NAME_CHARACTERS = 30  # It starts each tool's name, of which providers take 64.


class Source(Record):
    """The files of a package.

    `origin` is its URL, absolute path or module name. `root` is a private copy of it, or a
    module's own folder or file.
    """

    kind: Literal["git", "zip", "folder", "module"]
    origin: str
    name: str
    root: Path
    commit: str = ""
    left_out: tuple[str, ...] = ()

    @cached_property
    def files(self) -> dict[str, Path]:
        """The files by relative name. Importing `a.b` runs `a` too, so it has all of `a`'s."""
        top = locate_module(self.origin.partition(".")[0]) if self.kind == "module" else self.root
        assert top
        if top.is_file():
            return {top.name: top}
        return {path.relative_to(top).as_posix(): path for path in walk(top) if path.is_file()}

    @cached_property
    def digest(self) -> str:
        whole = hashlib.sha256()
        for name, path in self.files.items():
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").digest()
            whole.update(os.fsencode(name) + b"\0" + content)
        return f"sha256:{whole.hexdigest()}"

    def named(self, error: BaseException) -> str:
        """Return an error's text, with the origin in place of the private copy."""
        return str(error).replace(str(self.root), self.origin)

    @contextlib.contextmanager
    def named_errors(self) -> Iterator[None]:
        try:
            yield
        except ConfigurationError as error:
            raise ConfigurationError(self.named(error)) from error


@contextlib.contextmanager
def open_source(
    written: str, home: Home | None = None, *, module_first: bool = False
) -> Iterator[Source]:
    """Open a URL, else a folder or a zip, else a module. A copy lasts until the block ends."""
    make_importable(home or Home())
    path = Path(os.path.expanduser(written))
    module = written.replace("-", "_")
    location = locate_module(module) if module_first or not os.path.exists(path) else None
    if location:
        yield Source("module", module, _plain_name(module), location)
        return
    with tempfile.TemporaryDirectory(prefix="yoker-package-") as scratch:
        try:
            source = _copy_source(written, path, Path(scratch).resolve())
        except OSError as error:
            raise ValidationError(
                f"Cannot copy {written}: {error.strerror}. Check its files, and the free space."
            ) from error
        yield source


def locate_module(name: str) -> Path | None:
    """Return the folder or file of an installed module, without importing a parent."""
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    top, *below = name.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # This happens for __main__.
        return None
    if spec is None:
        return None
    if spec.submodule_search_locations:
        return module_in(Path(spec.submodule_search_locations[0]), below)
    if spec.origin and spec.has_location and not below:
        return Path(spec.origin)
    return None


def module_in(folder: Path, parts: list[str]) -> Path | None:
    """Return the folder or file of the module `parts` below `folder`."""
    path = folder.joinpath(*parts)
    file = path.with_name(f"{path.name}.py")
    if parts and os.path.isfile(file) and not os.path.isfile(path / "__init__.py"):
        return file
    return path if os.path.isdir(path) else None


def _copy_source(written: str, path: Path, scratch: Path) -> Source:
    if LOOKS_LIKE_URL.match(written):
        commit = GitClone(written, scratch).save(scratch / "commit.zip")
        copy = PackageCopy(written, scratch / "files")
        copy.take_zip(scratch / "commit.zip")
        address = written.partition("#")[0].rstrip("/").removesuffix("/.git")
        name = re.split("[/:]", address)[-1].removesuffix(".git")
        return Source("git", written, _plain_name(name), copy.folder, commit, copy.left_out)
    path = Path(os.path.realpath(path))
    if path.name.lower() == "agent.toml" and path.is_file():
        path = path.parent
    copy = PackageCopy(str(path), scratch / "files")
    if path.is_dir():
        copy.take_folder(path)
        return Source("folder", str(path), _plain_name(path.name), copy.folder, "", copy.left_out)
    if path.is_file() and path.suffix.lower() == ".zip":
        copy.take_zip(path)
        wrapper = _wrapper(copy.folder)
        name = _plain_name(wrapper or path.stem)
        return Source("zip", str(path), name, copy.folder / wrapper, "", copy.left_out)
    raise ValidationError(
        f"{written} is not a folder, a zip, a git URL or an installed module. "
        "Check the path, or add the module with `yoker install`."
    )


def _wrapper(folder: Path) -> str:
    """Return the name of the one folder that holds all the rest, or ""."""
    match list(folder.iterdir()):
        case [only] if only.is_dir() and only.name not in ("agents", "skills"):
            return only.name
    return ""


def _plain_name(name: str) -> str:
    plain = re.sub(r"[^a-z0-9_-]+", "_", name.lower()).strip("_-")
    return (plain if plain[:1].isalpha() else f"package{plain}")[:MAX_NAME_CHARACTERS]
