"""Which GGUF file a model's name means, on the hub and in the models folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from yoker.errors import NotDownloadedError, ProviderError
from yoker.record import Record

DEFAULT_MODEL = "unsloth/Qwen3.5-4B-GGUF/Qwen3.5-4B-Q4_K_M.gguf"
# These suit a laptop, and the best comes first.
PREFERRED_QUANTS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")
PART = r"\w[\w.+-]*"  # This is never "..", so a name cannot lead out of the folder.
FILE = rf"(?:{PART}/)*{PART}\.gguf"
# It also matches the address of a repository's page, or of a file's.
HUB_NAME = re.compile(
    rf"(?:(?:https://)?(?:hf|huggingface)\.co/)?({PART}/{PART})"
    rf"(?::({PART})|/(?:(?:blob|resolve)/main/)?({FILE})(?:\?download=true)?|/tree/main|/)?",
    re.ASCII | re.I,
)
NO_WHOLE_MODEL = re.compile(r"mmproj|imatrix[^/-]*$|-\d{5}-of-\d{5}\.", re.I)


class HubName(Record):
    """A model's name on Hugging Face: a repository, with a quantization, a file or neither."""

    repo: str
    quant: str
    file: str

    @classmethod
    def parse(cls, name: str) -> "HubName":
        name = name.strip()
        match = HUB_NAME.fullmatch(DEFAULT_MODEL if name.lower() == "default" else name)
        if not match:
            raise ProviderError(
                f"{name!r} names no model. Give a GGUF file's path, or a Hugging Face name: "
                "owner/repo, owner/repo:QUANT or owner/repo/file.gguf."
            )
        return cls(*match.groups(""))

    def choose(self, files: Iterable[str]) -> str | None:
        """Return the one of a repository's models that this name means."""
        files = sorted(files, key=lambda file: (len(file), file))
        if self.file:
            return next((file for file in files if file.lower() == self.file.lower()), None)
        quants = (self.quant,) if self.quant else PREFERRED_QUANTS
        for quant in quants:
            for file in files:
                if re.search(rf"(^|[-._/]){re.escape(quant)}\.gguf$", file, re.I):
                    return file
        return files[0] if len(files) == 1 and not self.quant else None


def is_model(file: str) -> bool:
    """Return whether a file is a whole model, and not a vision adapter or one piece of many."""
    return bool(re.fullmatch(FILE, file, re.ASCII)) and not NO_WHOLE_MODEL.search(file)


def downloaded(folder: Path) -> list[str]:
    """Return names of the form owner/repo/file.gguf, the default model first."""
    names = (path.relative_to(folder).as_posix() for path in folder.glob("*/*/**/*.gguf"))
    whole = (name for name in names if is_model(name.split("/", 2)[2]))
    return sorted(whole, key=lambda name: (name != DEFAULT_MODEL, name))


def locate(folder: Path, name: str) -> Path:
    """Return the file that a name means. Raise if it is not downloaded."""
    if Path(name).is_absolute():
        return Path(name)
    wanted = HubName.parse(name)
    repo = f"{wanted.repo.lower()}/"
    here = {full[len(repo) :]: full for full in downloaded(folder) if full.lower().startswith(repo)}
    if file := wanted.choose(here):
        return folder / here[file]
    raise NotDownloadedError(
        f"The model local/{name} is not downloaded. "
        f"Run `yoker --local {name}` in a terminal, which offers to fetch it."
    )
