"""What the log says in place of free text. Its history is made to be shared and never edited."""

import hashlib
import json
import os
from collections.abc import Iterable

from yoker.gasp.entries import Json
from yoker.messages import well_formed
from yoker.secrets.masking import SECRET_NAME, STARS, Masker
from yoker.text import shortened

MAX_SUMMARY_CHARACTERS = 200
MAX_TEXT_CHARACTERS = 100_000
MAX_FRAGMENT_CHARACTERS = 1000
FNV_OFFSET = 0xCBF29CE484222325
FNV_PRIME = 0x100000001B3


class MaskedTexts:
    """Gives each text itself, without the secrets that can be recognised."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._masker = Masker(secrets)

    def text(self, text: str) -> str:
        return self._masked(text)

    def summary(self, text: str) -> str:
        """Return a text as one short line."""
        return self.name(text)

    def name(self, name: str) -> str:
        """Return the name of a model, a tool or a goal. It is recorded even where texts are not."""
        return _summary_line(self._masked(name, 10 * MAX_SUMMARY_CHARACTERS))

    def arguments(self, arguments: Json, subject: str) -> tuple[str, str]:
        """Return a call's summary, and the fingerprint of its `subject` or else of them all."""
        compact = _compact(self._masked_data(arguments))
        key = arguments.get(subject)
        # The fingerprint too is of masked text, or a short password could be found from it.
        return _summary_line(compact), _fnv(self._masked(key) if isinstance(key, str) else compact)

    def _masked(self, text: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
        """Mask a text and only then cut it, since half a key no longer looks like one."""
        window = limit + 4 * MAX_FRAGMENT_CHARACTERS
        masked = self._masker.mask_prose(well_formed(text[:window]))
        if len(text) > window:
            return f"{masked[:-MAX_FRAGMENT_CHARACTERS][:limit]}…"
        return shortened(masked, limit)

    def _masked_data(self, value: object) -> object:
        """Mask JSON data, before quoting can disguise a key."""
        if isinstance(value, dict):
            masked = {}
            for name, item in value.items():
                is_secret = SECRET_NAME.search(str(name))
                masked[self._masked(str(name))] = STARS if is_secret else self._masked_data(item)
            return masked
        if isinstance(value, list):
            return [self._masked_data(item) for item in value]
        return self._masked(value) if isinstance(value, str) else value


class WithheldText(str):
    """A text's size in words, which is all that the log gets. `withheld` is the text, masked."""

    withheld: str


class WithheldTexts(MaskedTexts):
    """Gives only the size of each text, since no pattern knows every secret."""

    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__(secrets)
        self._key = os.urandom(16)  # It is never stored, so no guess can be tested with it.

    def text(self, text: str) -> str:
        return _size(text, super().text(text))

    def summary(self, text: str) -> str:
        return _size(text, super().summary(text))

    def arguments(self, arguments: Json, subject: str) -> tuple[str, str]:
        key = ascii(arguments.get(subject, arguments)).encode()
        fingerprint = hashlib.blake2b(key, digest_size=8, key=self._key).hexdigest()
        summary = _summary_line(_compact(self._masked_data(arguments)))
        return _size(_compact(arguments), summary), fingerprint


def _size(text: str, masked: str) -> str:
    if not text:
        return ""
    unit = "characters" if len(text) > 1 else "character"
    size = WithheldText(f"({len(text)} {unit})")
    size.withheld = masked
    return size


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _fnv(text: str) -> str:
    value = FNV_OFFSET
    for byte in text.encode():
        value = (value ^ byte) * FNV_PRIME % 2**64
    return f"{value:016x}"


def _summary_line(text: str) -> str:
    return shortened(" ".join(text.split()), MAX_SUMMARY_CHARACTERS)
