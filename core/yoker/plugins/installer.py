"""Installs and removes packages. Yoker's own environment is never changed.

On the index the name `yoker` is another program's, and plugins pin its versions. uv can leave a
name out of a resolution, which pip cannot, and it needs no pip in the environment.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import uv

from yoker.config import Home
from yoker.config.typos import suggestion
from yoker.errors import ValidationError
from yoker.files import explained, locked, make_private_folder
from yoker.plugins.installed import Installed, installed_packages, normalized
from yoker.process.environment import child_environment
from yoker.process.program import STDOUT, Program

BUILT_IN = ("yoker", "yoker-assistant")
MAX_SECONDS = 1800


def install(requirement: str, home: Home) -> Installed:
    """Install a package with its dependencies, whole or not at all. It replaces an older one."""
    with explained(f"install into {home.plugins}"):
        make_private_folder(home.plugins)
        with (
            locked(home.plugins),
            tempfile.TemporaryDirectory(prefix=".", dir=home.plugins) as name,
        ):
            scratch = Path(name)
            staged = _fetch(_absolute(requirement.strip()), scratch, home)
            target = home.plugins / staged.name
            if target.exists():
                target.rename(scratch / ".replaced")
            staged.folder.rename(target)
    return replace(staged, folder=target)


def uninstall(name: str, home: Home) -> Installed:
    """Remove a package, and the dependencies that came with it."""
    packages = {package.name: package for package in installed_packages(home)}
    package = packages.get(normalized(name))
    if package is None:
        hint = suggestion(name, packages)
        raise ValidationError(f"{name} is not installed{hint}. `yoker install` lists what is.")
    with explained(f"remove {package.folder}"), locked(home.plugins):
        shutil.rmtree(package.folder)
    return package


def _fetch(requirement: str, scratch: Path, home: Home) -> Installed:
    if normalized(requirement) in BUILT_IN:
        raise _built_in(requirement)
    # A path or a URL does not tell the package's name, so the package first comes alone.
    alone = scratch / ".alone"
    _uv_install(requirement, alone, "--no-deps")
    own = next(iter(metadata.distributions(path=[str(alone)])), None)
    if own is None:
        raise ValidationError(f"{requirement} names no package for this Python. Check its marker.")
    name = normalized(own.name)
    if name in BUILT_IN:
        raise _built_in(name)
    if name in _versions(sys.path):
        raise ValidationError(
            f"{name} is in Yoker's own environment, which comes first. Use that, or remove it."
        )
    # One process has one copy of a library, so the package must accept those that are there.
    others = [str(package.folder) for package in installed_packages(home) if package.name != name]
    present = _versions([*sys.path, *others])
    pins = [f"{other}=={version}" for other, version in present.items() if other != name]
    (scratch / ".pins").write_text("\n".join(pins), "utf-8")
    (scratch / ".excludes").write_text("\n".join(BUILT_IN), "utf-8")
    _uv_install(requirement, scratch / name, "--constraints=.pins", "--excludes=.excludes")
    (fetched,) = metadata.distributions(name=name, path=[str(scratch / name)])
    staged = Installed(scratch / name, fetched.version, _plugins_of(fetched))
    staged.save()
    return staged


def _uv_install(requirement: str, target: Path, *flags: str) -> None:
    command = [uv.find_uv_bin(), "pip", "install", "--quiet", "--system-certs", "--color=never"]
    command += ["--python", sys.executable, "--target", str(target), *flags, "--", requirement]
    # It runs outside the user's folder, whose uv.toml could otherwise choose the index.
    result = Program(command, child_environment(), target.parent, stderr=STDOUT).run(MAX_SECONDS)
    if result.status is None:
        raise ValidationError(f"Installing took over {MAX_SECONDS // 60} minutes. Try again.")
    if result.status:
        cause = result.stdout.decode(errors="replace").strip()
        raise ValidationError(f"Nothing was installed. uv says:\n{cause}")


def _absolute(requirement: str) -> str:
    """Return a path in full. A bare name is the index's, even if a folder has it too."""
    if not requirement:
        raise ValidationError("The package's name is empty. Give a name, a path or a URL.")
    path = os.path.expanduser(requirement)
    is_path = "/" in path or path.startswith(".") or path.endswith((".whl", ".tar.gz", ".zip"))
    return os.path.abspath(path) if is_path and os.path.exists(path) else requirement


def _versions(folders: Iterable[str]) -> dict[str, str]:
    """Return the version of each distribution. As in an import, the first folder counts."""
    found = reversed(list(metadata.distributions(path=list(folders))))
    return {normalized(one.name): one.version for one in found if "Name" in one.metadata}


def _plugins_of(distribution: metadata.Distribution) -> tuple[str, ...]:
    """Return the top-level modules that are plugins, without importing any."""
    modules = set()
    for file in distribution.files or ():
        is_lone_module = len(file.parts) == 1 and file.suffix == ".py"
        is_module = is_lone_module or file.parts[1:] == ("__init__.py",)
        has_manifest = is_module and b"__YOKER_MANIFEST__" in file.read_binary()
        if has_manifest or file.parts[1:] == ("agent.toml",):
            modules.add(file.parts[0].removesuffix(".py"))
    return tuple(sorted(modules))


def _built_in(name: str) -> ValidationError:
    return ValidationError(
        f"{name} on the index is another program, and this Yoker has its own. "
        "For the assistant's agent and tool, use --with yoker_assistant."
    )
