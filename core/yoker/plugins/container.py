"""Writes a build context: an image of this Yoker and a package, that starts trusted."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path
from typing import NamedTuple

from yoker.config import Config
from yoker.config.known_providers import SERVICES, variables_of
from yoker.config.layers import VARIABLE
from yoker.config.trust import keys_in_setting, spells_out_secret
from yoker.errors import StorageError, ValidationError
from yoker.files import write_atomically
from yoker.plugins import wheels
from yoker.plugins.copying import CLUTTER_NAMES, IMAGE_FOLDER
from yoker.plugins.manifest import Manifest, dependencies, read_manifest
from yoker.plugins.sources import Source
from yoker.secrets.detector import PUBLIC_NAMES, SECRET_NAMES
from yoker.secrets.masking import Masker

SIGNATURE = "# Written by `yoker container`"
HEADING = f"{SIGNATURE}, which replaces this file as long as this line is here.\n"
MARKER = "README"
APP = "/app"
HOME = "/home/yoker"
WORK = "/work"
IMAGE_NAME = re.compile(r"[a-z0-9][\w./:@-]*", re.ASCII)


class ContainerEngine(NamedTuple):
    """Docker's or Podman's file names. `host` is what a container calls the host machine."""

    recipe: str
    ignore_file: str
    host: str


ENGINES = {
    "docker": ContainerEngine("Dockerfile", ".dockerignore", "host.docker.internal"),
    "podman": ContainerEngine("Containerfile", ".containerignore", "host.containers.internal"),
}


@dataclass
class ContainerImage:
    """An image that runs a package with its plugins."""

    source: Source
    manifest: Manifest
    plugins: Sequence[Source]
    config: Config
    engine: ContainerEngine
    base: str
    masker: Masker
    _requirements: list[str] = field(default_factory=list)
    _run_arguments: list[str] = field(default_factory=list)

    @property
    def tag(self) -> str:
        return f"yoker-{'-'.join(re.findall('[a-z0-9]+', self.source.name))}"

    @property
    def variables(self) -> list[str]:
        """The variables that a container needs. No value is ever written down."""
        written = self.manifest.overrides
        providers = {self.config.backend.chosen_provider}
        names: set[str] = set()
        for key, value in written.items():
            providers.update(key)
            if key[-1] == "provider":
                providers.add(str(value).lower())
            if key[-1] != "prompt":
                names.update(match[1] or match[3] for match in VARIABLE.finditer(str(value)))
        for provider in providers & set(SERVICES):
            names.update(variables_of(provider))
        return sorted(names)

    def write(self, folder: Path, *, compose: bool) -> list[Path]:
        """Write the build context and return its paths. Only what we wrote before is replaced."""
        files = {self.engine.recipe: self._recipe, self.engine.ignore_file: _ignored}
        if compose:
            files["docker-compose.yml"] = self._compose
        context = folder / IMAGE_FOLDER
        self._check()
        try:
            for name in files:
                _check_is_ours(folder / name, folder / name)
            _check_is_ours(context, context / MARKER)
            with tempfile.TemporaryDirectory() as scratch:
                staged = Path(scratch, IMAGE_FOLDER)
                self._stage(staged)
                shutil.rmtree(context, ignore_errors=True)
                shutil.copytree(staged, context)
            for name, lines in files.items():
                write_atomically(folder / name, (HEADING + "\n".join(lines()) + "\n").encode())
        except OSError as error:
            raise StorageError(
                f"Cannot write to {folder}: {error.strerror or error}. Name another --output-dir."
            ) from error
        return [*(folder / name for name in files), context]

    def _check(self) -> None:
        if not IMAGE_NAME.fullmatch(self.base):
            raise ValidationError(f"{self.base} is not an image's name, such as python:3.12-slim.")
        for manifest in (self.manifest, *map(read_manifest, self.plugins)):
            for key, value in manifest.overrides.items():
                if spells_out_secret(key, value):
                    hint = f'{key[-1]} = "${{NAME}}"'
                    if keys_in_setting(key, value):
                        hint = f"${{NAME}} for it in {'.'.join(key)}"
                    raise ValidationError(
                        f"{manifest.path} holds a key, which must stay out of an image. "
                        f"Write {hint}, and pass that variable to the container."
                    )

    def _check_files(self, source: Source) -> None:
        """Raise if a file holds a key. It cannot be masked: the image must run the code shown."""
        for name, path in source.files.items():
            text = path.read_bytes().decode(errors="replace")
            if (masked := self.masker.mask(text)) != text:
                pairs = zip(text.split("\n"), masked.split("\n"), strict=True)
                line = next(n for n, (plain, shown) in enumerate(pairs, 1) if plain != shown)
                raise ValidationError(
                    f"Line {line} of {name} in {source.origin} holds a key, which must stay out of "
                    "an image. Read it from a variable, and pass that to the container."
                )

    def _stage(self, context: Path) -> None:
        (context / "wheels").mkdir(parents=True)
        (context / "packages").mkdir()
        (context / MARKER).write_text(HEADING.replace("this file", "this folder"), "utf-8")
        self._requirements = [f"{APP}/wheels/{wheels.pack_yoker(context / 'wheels').name}"]
        self._run_arguments = []
        for source in (self.source, *self.plugins):
            add = self._add_module if source.kind == "module" else self._add_files
            origin, trusted = add(source, context)
            self._run_arguments += [origin] if source is self.source else ["--with", origin]
            self._run_arguments += ["--plugins-trusted", f"{origin}={trusted}"]
        for path in (context, *context.rglob("*")):  # User 1000 reads them, whatever the umask.
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)

    def _add_files(self, source: Source, context: Path) -> tuple[str, str]:
        self._check_files(source)
        shutil.copytree(source.root, context / "packages" / source.name)
        self._requirements += wheels.without_yoker(dependencies(source))
        return f"{APP}/packages/{source.name}", source.digest

    def _add_module(self, source: Source, context: Path) -> tuple[str, str]:
        top = source.origin.partition(".")[0]
        installed = wheels.distribution_of(top)
        if installed and _is_from_an_index(installed) and not wheels.pins_yoker(installed):
            self._requirements.append(f"{installed.name}=={installed.version}")
        else:
            self._check_files(source)
            wheel = wheels.pack([top], installed, context / "wheels")
            self._requirements.append(f"{APP}/wheels/{wheel.name}")
        return source.origin, "true"

    def _recipe(self) -> Iterator[str]:
        """Yield the Dockerfile. Commands are JSON arrays, so no shell reads a package's text."""
        yield f"FROM {self.base}"
        if self.source.commit:
            yield f'LABEL org.opencontainers.image.source="{self.source.origin}"'
            yield f'LABEL org.opencontainers.image.revision="{self.source.commit}"'
        if self.base.startswith("python:") and "slim" in self.base:  # It lacks git.
            yield _array("RUN", "apt-get", "update")
            yield _array("RUN", "apt-get", "install", "-y", "--no-install-recommends", "git")
        yield _array("COPY", f"{IMAGE_FOLDER}/wheels", f"{APP}/wheels")
        pip = ("python", "-m", "pip", "install", "--no-cache-dir", "--")
        yield _array("RUN", *pip, *self._requirements)
        yield _array("COPY", f"{IMAGE_FOLDER}/packages", f"{APP}/packages")
        yield _array("RUN", "install", "-d", "-o", "1000", "-g", "1000", HOME, WORK)
        yield f"ENV HOME={HOME} OLLAMA_HOST=http://{self.engine.host}:11434"
        yield "USER 1000"
        yield f"WORKDIR {WORK}"
        yield _array("ENTRYPOINT", "yoker", "run", *self._run_arguments, *self._model())

    def _model(self) -> list[str]:
        """Return the arguments for the user's model, unless the package chooses one."""
        backend = self.config.backend
        is_chosen = any("backend" in key for key in self.manifest.overrides)
        if is_chosen or not backend.chosen_model or backend.chosen_provider not in SERVICES:
            return []
        return ["--model", backend.chosen_model]

    def _compose(self) -> Iterator[str]:
        import yaml

        ollama = f"OLLAMA_HOST=${{YOKER_OLLAMA_HOST:-http://{self.engine.host}:11434}}"
        service = {
            "build": {"context": ".", "dockerfile": self.engine.recipe},
            "image": self.tag,
            "environment": [ollama, *self.variables],
            "extra_hosts": [f"{self.engine.host}:host-gateway"],
            "volumes": [f"work:{WORK}", f"home:{HOME}"],
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges:true"],
        }
        project = {"services": {"yoker-agent": service}, "volumes": {"work": {}, "home": {}}}
        yield yaml.safe_dump(project, sort_keys=False).rstrip()


def _is_from_an_index(installed: Distribution) -> bool:
    return bool(installed.read_text("WHEEL")) and not installed.read_text("direct_url.json")


def _array(instruction: str, *words: str) -> str:
    return f"{instruction} {json.dumps(words)}"


def _ignored() -> Iterator[str]:
    """Yield exactly what a package's copy leaves out, or its digest would differ in the image."""
    yield from ("*", f"!{IMAGE_FOLDER}")
    # Whether these hold secrets depends on their folder.
    may_be_code = ("credentials", "kubeconfig", "auth.json", "secrets.y*ml")
    yield from (f"**/{name}" for name in SECRET_NAMES if name not in may_be_code)
    yield from (f"!{IMAGE_FOLDER}/**/{name}" for name in PUBLIC_NAMES)
    yield from (f"**/{name}" for name in CLUTTER_NAMES)


def _check_is_ours(path: Path, marked: Path) -> None:
    is_ours = marked.is_file() and marked.read_bytes().startswith(SIGNATURE.encode())
    if path.exists() and not is_ours:
        raise ValidationError(f"{path} is in the way. Move it, or name another --output-dir.")
