"""What a sign-in to ChatGPT leaves in the user's folder. `yoker.login` writes it."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from yoker.config.catalog_files import read_json
from yoker.config.setting_types import Url, matches
from yoker.config.tables import Table, validated
from yoker.errors import ConfigurationError

Token = Annotated[str, matches("[!-~]+", "it must fit in a header")]


class Tokens(Table):
    access_token: Token
    refresh_token: Token
    expires_at: float

    def __repr__(self) -> str:
        return "Tokens(…)"


class ChatGptAccount(Table):
    """A registration of Yoker for one account. It outlasts a sign-out, which takes the tokens."""

    version: Literal[1] = 1
    base_url: Url  # No other host gets the access token.
    host_id: str
    client_id: str = ""
    subject: str = ""
    email: str = ""
    has_declined: bool = False  # The user signed in, but did not let Yoker use the plan.
    tokens: Tokens | None = None


def read_account(path: Path) -> ChatGptAccount | None:
    if not path.exists():
        return None
    try:
        return validated(ChatGptAccount, read_json(path), path)
    except ConfigurationError:
        raise ConfigurationError(
            f"{path} is damaged, or from a later Yoker. Delete it, and run `yoker login chatgpt`."
        ) from None


def current_tokens(path: Path) -> tuple[str, ...]:
    """Return the tokens as they are now, for the price of a `stat`. Each refresh replaces them."""
    try:
        status = path.stat()
        return _tokens_in(path, (status.st_ino, status.st_mtime_ns))
    except (OSError, ConfigurationError):  # Whoever needs the file reports that.
        return ()


@lru_cache(maxsize=1)
def _tokens_in(path: Path, revision: tuple[int, int]) -> tuple[str, ...]:
    account = read_account(path)
    tokens = account.tokens if account else None
    return (tokens.access_token, tokens.refresh_token) if tokens else ()
