"""Finds paths from a few of their letters, fast enough to run at every key.

A loop over 100,000 paths is too slow for that. So paths are joined into blocks, a set of places in
a block is an integer with one bit for each byte, and a letter of the query advances every match in
the block with a few operations on such integers.
"""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, islice, takewhile
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

BLOCK_PATHS = 512
# After each path come a place for a finished match, and one that stops a carry.
GAP = b"\0\0"
NOT_ASCII = re.compile(r"[^\0-\x7f]+")
# A test is true for some values of a byte.
Test = Callable[[int], object]
BIT_TESTS = [(1 << bit).__and__ for bit in range(8)]
KIND_TESTS = [
    kind.encode().__contains__ for kind in (ascii_lowercase, ascii_uppercase, "0123456789")
]


class MatchRule(NamedTuple):
    """A way to match: where it may begin, and the places that it may skip ahead to."""

    begins: int
    skips: int = 0


class PathFinder:
    """Offers `paths`, and the folders they are in. Slow to build, so build it in a thread."""

    def __init__(self, paths: Iterable[str]) -> None:
        # One sort of them all would keep the keys waiting, since it holds the interpreter's lock.
        groups = defaultdict(list)
        for path in _with_folders(paths):
            groups[_depth(path), len(path)].append(path)
        ordered = [path for key in sorted(groups) for path in sorted(groups[key])]
        self._top = sorted(takewhile(lambda path: not _depth(path), ordered), key=_listing_order)
        starts = range(0, len(ordered), BLOCK_PATHS)
        self._blocks = [_Block(ordered[start : start + BLOCK_PATHS]) for start in starts]

    def find(self, query: str, limit: int = 8) -> list[str]:
        """Return the best matches first; among equals, the shallower and then the shorter."""
        query = query.removeprefix("./")
        if not query:
            return self._top[:limit]
        letters = _encoded(query).lower()
        best: list[tuple[int, str]] = []
        for block in self._blocks:
            # Blocks come in order, so only a better rule can displace what was found before.
            rules = block.rules(letters)
            if best and len(best) >= limit:
                rules = rules[: best[-1][0]]
            if not rules or not block.ends(letters, block.loosest):
                continue
            # A typed folder offers its content.
            seen = {query} if query.endswith("/") else set()
            for rank, rule in enumerate(rules):
                paths = block.paths_at(block.ends(letters, rule))
                for path in islice((path for path in paths if path not in seen), limit):
                    seen.add(path)
                    best.append((rank, path))
            best = sorted(best, key=lambda match: match[0])[:limit]
        return [path for _, path in best]


def is_subsequence(query: str, text: str) -> bool:
    """Return whether `text` has the letters of `query` in their order, in any case."""
    rest = iter(text.casefold())
    return all(letter in rest for letter in query.casefold())


class _Block:
    def __init__(self, paths: list[str]) -> None:
        encoded = [_encoded(path) for path in paths]
        text = GAP.join(encoded) + GAP
        self._paths = paths
        self._offsets = [0, *accumulate(len(path) + len(GAP) for path in encoded)]
        # The first place is the lowest bit.
        backwards = text[::-1]
        anywhere = _places(backwards, bool)
        self._anywhere = anywhere
        # A byte is looked up by its halves, so memory does not grow with the alphabet.
        lowered = backwards.lower()
        bits = [_places(lowered, test) for test in BIT_TESTS]
        self._low = _by_value(bits[:4], anywhere)
        self._high = _by_value(bits[4:], anywhere)

        names = _places(GAP.join(map(_only_name, encoded))[::-1], bool)
        small, capitals, digits = (_places(backwards, test) for test in KIND_TESTS)
        letters = small | capitals | bits[7]
        inside_words = small & letters << 1 | capitals & capitals << 1 | digits & digits << 1
        words = anywhere & ~inside_words

        self.loosest = MatchRule(anywhere, anywhere)
        self._name_rules = [
            MatchRule(names & ~(names << 1)),
            MatchRule(names),
            MatchRule(anywhere),
            MatchRule(names & words, words),
            MatchRule(words, words),
            MatchRule(names, anywhere),
            self.loosest,
        ]
        self._path_rules = [
            MatchRule(anywhere & ~(anywhere << 1)),
            MatchRule(anywhere),
            MatchRule(words, words),
            self.loosest,
        ]

    def rules(self, letters: bytes) -> list[MatchRule]:
        """Return the rules to match by, the best first."""
        return self._path_rules if b"/" in letters else self._name_rules

    def ends(self, letters: bytes, rule: MatchRule) -> int:
        """Return the places just behind each match."""
        places = rule.begins
        anywhere = self._anywhere
        for index, byte in enumerate(letters):
            # A match never skips within a character.
            if index and rule.skips and not 0x80 <= byte < 0xC0:
                # The carry of the sum runs from each place to the end of its path.
                onward = (anywhere + places) ^ anywhere
                places |= onward if rule is self.loosest else onward & rule.skips
            places = (places & self._high[byte >> 4] & self._low[byte & 15]) << 1
            if not places:
                return 0
        return places

    def paths_at(self, places: int) -> Iterator[str]:
        while places:
            index = bisect_right(self._offsets, (places & -places).bit_length() - 1)
            yield self._paths[index - 1]
            places &= -1 << self._offsets[index]


def _places(backwards: bytes, test: Test) -> int:
    return int(backwards.translate(_binary_digits(test)), 2)


@cache
def _binary_digits(test: Test) -> bytes:
    return bytes(b"01"[bool(test(byte))] for byte in range(256))


def _by_value(bits: list[int], anywhere: int) -> list[int]:
    """Return the places of each number, given the places of its bits, the lowest first."""
    values = [anywhere]
    for bit in bits:
        ones = [places & bit for places in values]
        values = [places ^ one for places, one in zip(values, ones, strict=True)] + ones
    return values


def _encoded(text: str) -> bytes:
    """Encode `text` with case and accents in one form. ASCII capitals stay: they begin words."""
    if not text.isascii():
        text = NOT_ASCII.sub(lambda run: run[0].casefold(), unicodedata.normalize("NFKC", text))
    return text.encode(errors="replace")


def _only_name(path: bytes) -> bytes:
    return path[path.rfind(b"/", 0, -1) + 1 :].rjust(len(path), b"\0")


def _with_folders(paths: Iterable[str]) -> Iterator[str]:
    seen = {""}
    for path in paths:
        while path not in seen:
            seen.add(path)
            yield path
            if "://" not in path:  # A resource's URI is in no folder.
                path = path[: path.rfind("/", 0, -1) + 1]


def _depth(path: str) -> int:
    return path.count("/", 0, -1)


def _listing_order(path: str) -> tuple[bool, str]:
    return path.startswith("."), path.casefold()
