"""Tells the model of any number of skills or agents, in a bounded number of characters."""

import re
from bisect import bisect_right
from collections.abc import Mapping

from yoker.text import list_names, shortened

MIN_DESCRIPTION_CHARACTERS = 40
MAX_MATCHES = 10


def listing(descriptions: Mapping[str, str], limit: int) -> str:
    """Return a line for each name. For room, descriptions are cut, then dropped, then names."""

    def cut_to(length: int) -> str:
        return "".join(
            f"\n{name}: {shortened(text, length)}" for name, text in descriptions.items()
        )

    lengths = range(MIN_DESCRIPTION_CHARACTERS, limit)
    if len(whole := cut_to(limit)) <= limit:
        return whole
    if fitting := bisect_right(lengths, limit, key=lambda length: len(cut_to(length))):
        return cut_to(lengths[fitting - 1])
    names = ", ".join(descriptions)
    if len(names) > limit:
        names = list_names(list(descriptions), names[:limit].count(", "))
    return f"\n{names}\nTo search their descriptions, give a few words in place of a name."


def best_matches(query: str, descriptions: Mapping[str, str]) -> str:
    """Return a line for each of the entries that share most words with `query`."""
    words = set(re.findall(r"[^\W_]+", query.lower()))

    def score(name: str) -> int:
        text = descriptions[name].lower()
        return sum(2 * (word in name) + (word in text) for word in words)

    best = sorted(descriptions, key=score, reverse=True)[:MAX_MATCHES]
    return "".join(f"\n{name}: {descriptions[name][:300]}" for name in best)
