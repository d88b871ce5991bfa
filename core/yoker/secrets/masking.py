"""Takes secrets out of a text: the values that are known, and what has the shape of a key."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator

Span = tuple[int, int]

STARS = "***"
MASK_START = "[masked:"
MASK = re.compile(rf"{re.escape(MASK_START)}[0-9a-f]{{8}}\]")
MIN_KEY_LENGTH = 8  # A local server's placeholder, such as "ollama", is no secret.
MIN_DISTINCT_CHARACTERS = 10
# It is never stored, so a mask in a log cannot be used to test guesses of a password.
HASH_KEY = os.urandom(16)

NAME = (
    r"(?:(?:api|access|private|secret)[ _-]?key|_key|secret|token|password|passwd|passphrase"
    r"|_pass|_pwd|credentials?|authorization|cookie)"
)
SECRET_NAME = re.compile(rf"{NAME}$", re.IGNORECASE)
WORD = re.compile(r"[A-Za-z][a-z_-]{0,11}|sk-no-key-required")
EXAMPLE = re.compile(r"example|dummy|fake|placeholder|redacted|your[-_]|xxxxx", re.IGNORECASE)

# Each pattern starts with plain text, which `re` finds many times faster than a choice.
# It is compiled and tried only for a text that holds its start.
TOKENS = {
    start: rf"(?a){start}(?:(?<![A-Za-z\d]{start})|(?<=\\[nt]{start})){rest}"
    for start, rest in (
        ("sk-", r"(?=[\w-]{0,200}?[A-Za-z\d]{16})(?=[\w-]{0,200}\d)[\w-]{32,}"),
        ("sk_live_", r"\w{20,}"),
        ("rk_live_", r"\w{20,}"),
        ("gsk_", r"[A-Za-z\d]{40,}"),
        ("xai-", r"[A-Za-z\d]{40,}"),
        ("hf_", r"[A-Za-z\d]{34,}"),
        ("gh", r"[pousr]_[A-Za-z\d]{36,}"),
        ("github_pat_", r"\w{50,}"),
        ("glpat-", r"[\w-]{20,}"),
        ("xox", r"[abeprs]-\d[\w-]{20,}"),
        ("npm_", r"[A-Za-z\d]{36,}"),
        ("pypi-", r"AgE[\w-]{50,}"),
        ("AIza", r"[\w-]{35}(?![\w+/-])"),
        ("AKIA", r"[A-Z2-7]{16}(?![\w+/])"),
        ("ASIA", r"[A-Z2-7]{16}(?![\w+/])"),
        ("AGE-SECRET-KEY-1", r"[A-Z\d]{58}"),
    )
}
# In each of these, the first group is the secret. It counts only if it looks generated.
SECRET_CONTEXTS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"://[^\s/:@'\"]{0,100}:([\w.~%+=!*-]{12,200})@",
        r"://([A-Za-z\d]{32,200})@(?![\w.-]*sentry)",
        r"://hooks\.slack\.com/services/\w+/\w+/(\w{20,})",
        r"secret_access_key\W{1,6}([A-Za-z\d+/]{40})",
        r"SECRET_ACCESS_KEY\W{1,6}([A-Za-z\d+/]{40})",
    )
]
PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----((?:[^-]|-(?!----)){0,20000})"
)
KEY_LINE = re.compile(r"\\[nr]|([A-Za-z\d+/]{32,}={0,2})")

VALUE = r"""(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|\S+)"""
# Each pattern's first group is what stays. They are compiled when first used.
PROSE_SHAPES = (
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
    rf"""(?i)({NAME}(?:\\?["'])?[ \t]*(?:=>|:=|[:=])[ \t]*|--[a-z-]{{0,30}}{NAME} +|[?&]key=)"""
    + VALUE,
    rf"(?i)((?:password|passphrase|api key) is:? ){VALUE}",
    # A key is long, in both cases and with digits, unlike a word, a path or a hash.
    r"()(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=[a-z\d]*[A-Z])(?=[A-Z\d]*[a-z])[A-Za-z\d]{32,}",
)


class Masker:
    """Masks the `known_values`, and whatever else can be recognised as a secret."""

    def __init__(
        self, known_values: Iterable[str] = (), current_tokens: Callable[[], Iterable[str]] = tuple
    ) -> None:
        """`current_tokens` is asked before each use, since a sign-in's tokens keep changing."""
        self._current_tokens = current_tokens
        self._known: set[str] = set()
        self.learn(known_values)

    def learn(self, values: Iterable[str]) -> None:
        """Mask these too. The set is replaced, since another thread may be reading it."""
        lines = (line.strip() for value in values for line in value.split("\n"))
        # These lines only frame a PEM key.
        lines = (line for line in lines if not line.startswith("-----"))
        self._known = self._known | {line for line in lines if len(line) >= MIN_KEY_LENGTH}

    def mask(self, text: str) -> str:
        """Mask what is surely a secret, so that source code stays readable.

        Each secret has a mask of its own, which `unmask` can undo. No line break is touched.
        """
        return _replaced(text, self._spans(text), _mask_of)

    def mask_prose(self, text: str) -> str:
        """Put stars for all that may be a secret, in text that others read and nobody edits."""
        text = _replaced(
            text, [*_occurrences(self._values(), text), *_recognised(text)], lambda _: STARS
        )
        for shape in PROSE_SHAPES:
            text = re.sub(shape, rf"\1{STARS}", text)
        return text

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets of `original`. A mask of any other secret stays as it is."""
        if not MASK.search(text):
            return text
        secrets = {_mask_of(secret): secret for secret in self._secrets_in(original)}
        return MASK.sub(lambda mask: secrets.get(mask[0], mask[0]), text)

    def knowing(self, text: str) -> "Masker":
        """Return a masker for excerpts of `text`, which may lack what gives a secret away."""
        return Masker(self._values() | self._secrets_in(text))

    def _values(self) -> set[str]:
        if new := set(self._current_tokens()) - self._known:
            self.learn(new)
        return self._known

    def _secrets_in(self, text: str) -> set[str]:
        return {text[start:end] for start, end in _merged(self._spans(text))}

    def _spans(self, text: str) -> list[Span]:
        # To mask a password such as "postgres" would garble every file that has the word.
        keys = (value for value in self._values() if not WORD.fullmatch(value))
        return [*_occurrences(keys, text), *_recognised(text)]


def looks_generated(value: str) -> bool:
    """Return whether a value is more like a key than like a word or an example."""
    return (
        len(set(value)) >= MIN_DISTINCT_CHARACTERS
        and bool(re.search(r"\d|[a-z][A-Z]{2}", value) or value.isupper())
        and not EXAMPLE.search(value)
    )


def _occurrences(values: Iterable[str], text: str) -> Iterator[Span]:
    for value in values:
        end = 0
        while (start := text.find(value, end)) >= 0:
            end = start + len(value)
            yield start, end


def tokens_in(text: str) -> list[Span]:
    """Return the places of all that has the shape of a well-known service's token."""
    tokens = [token for start, token in TOKENS.items() if start in text]
    return [match.span() for token in tokens for match in re.finditer(token, text)]


def _recognised(text: str) -> Iterator[Span]:
    spans = tokens_in(text)
    spans += (match.span(1) for context in SECRET_CONTEXTS for match in context.finditer(text))
    for key in PRIVATE_KEY.finditer(text):
        spans += (line.span(1) for line in KEY_LINE.finditer(text, *key.span(1)) if line[1])
    return (span for span in spans if looks_generated(text[span[0] : span[1]]))


def _merged(spans: list[Span]) -> list[Span]:
    """Return the spans in order, with those that overlap joined."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _mask_of(secret: str) -> str:
    digest = hashlib.blake2b(secret.encode(errors="replace"), digest_size=4, key=HASH_KEY)
    return f"{MASK_START}{digest.hexdigest()}]"


def _replaced(text: str, spans: list[Span], mask_of: Callable[[str], str]) -> str:
    parts = []
    done = 0
    for start, end in _merged(spans):
        parts += [text[done:start], mask_of(text[start:end])]
        done = end
    return "".join([*parts, text[done:]])
