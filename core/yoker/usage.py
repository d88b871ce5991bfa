"""What requests to a model have taken, in tokens and in money."""

from yoker.record import Record


class Usage(Record):
    """The tokens and the cost of one request, or the sum of several."""

    input_tokens: int = 0  # These include the two counts of the cache.
    output_tokens: int = 0  # These include thinking.
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float | None = None  # This is the cost of the requests that have a price, if any has.
    unpriced: int = 0  # This many requests cost an unknown sum. A local model's cost none.

    def __add__(self, other: "Usage") -> "Usage":
        costs = [usd for usd in (self.usd, other.usd) if usd is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            round(sum(costs), 10) if costs else None,
            self.unpriced + other.unpriced,
        )

    @property
    def costs_money(self) -> bool:
        return self.usd is not None or self.unpriced > 0

    @property
    def cached_share(self) -> float:
        """The share of the input that the server read from its cache."""
        return self.cached_tokens / self.input_tokens if self.input_tokens else 0


NO_USAGE = Usage()
