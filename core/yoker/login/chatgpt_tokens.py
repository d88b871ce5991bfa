"""Keeps the tokens of a ChatGPT plan: gets, saves, refreshes and revokes them."""

import asyncio
import contextlib
import json
import time
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, FiniteFloat

from yoker.config.auth import write_private
from yoker.config.chatgpt_account import ChatGptAccount, Token, Tokens, read_account
from yoker.config.known_providers import CHATGPT_URL, origin
from yoker.errors import AuthenticationError, NetworkError, ProviderError
from yoker.files import explained, locked, make_private_folder
from yoker.login.server import RefusedError, ask, send

ISSUER = "https://auth.openai.com"
USAGE_URL = "https://chatgpt.com/settings/usage"
SIGN_IN = "Run `yoker login chatgpt`, or use /setup."
REFRESH_MARGIN_SECONDS = 120
# After each of these, the refresh token will never work again.
FINAL_ERRORS = (
    *("invalid_grant", "invalid_refresh_token", "token_expired"),
    *("refresh_token_expired", "refresh_token_invalidated", "refresh_token_reused"),
)


class Grant(BaseModel):
    """The token endpoint's answer."""

    access_token: Token
    expires_in: FiniteFloat
    refresh_token: Token | None = None
    id_token: str = ""
    scope: str = ""

    def tokens(self, refresh_token: str) -> Tokens:
        return Tokens(
            access_token=self.access_token,
            refresh_token=refresh_token,
            expires_at=time.time() + self.expires_in,
        )


class _Endpoints(BaseModel):
    revocation_endpoint: str


def issuer(account: ChatGptAccount) -> str:
    """Return who issues the tokens. Any host but OpenAI's has to issue its own."""
    host = origin(account.base_url)
    return ISSUER if host == origin(CHATGPT_URL) else host


async def request_grant(account: ChatGptAccount, **form: str) -> Grant:
    form |= {"client_id": account.client_id, "resource": account.base_url}
    return await ask(Grant, "POST", f"{issuer(account)}/api/accounts/oauth/token", data=form)


def save(path: Path, account: ChatGptAccount) -> None:
    with _changing(path):
        _write(path, account)


async def access_token(path: Path, base_url: str, rejected: str = "") -> str:
    """Return a token to send to `base_url` now, other than the `rejected` one."""
    tokens = _signed_in(path, base_url)[1]
    if _is_good(tokens, rejected):
        return tokens.access_token
    # A thread cannot be cancelled. Once the server has rotated the tokens, they must be saved.
    return await asyncio.to_thread(_refresh, path, base_url, rejected)


def forget_tokens(path: Path) -> ChatGptAccount | None:
    """Delete the tokens. If there were any, return the account as it was."""
    if not path.exists():
        return None
    with _changing(path):
        account = read_account(path)
        if not (account and account.tokens):
            return None
        _write(path, account.with_values(tokens=None))
        return account


async def revoke(account: ChatGptAccount) -> bool:
    """End the account's session at the server, and return whether that was confirmed."""
    if not account.tokens:
        return True
    form = {
        "token": account.tokens.refresh_token,
        "token_type_hint": "refresh_token",
        "client_id": account.client_id,
    }
    try:
        found = await ask(_Endpoints, "GET", f"{issuer(account)}/.well-known/openid-configuration")
        if not found.revocation_endpoint.startswith(f"{issuer(account)}/"):
            return False
        await send("POST", found.revocation_endpoint, data=form)
    except ProviderError:
        return False
    return True


def _refresh(path: Path, base_url: str, rejected: str) -> str:
    # A refresh token works once, so whoever waited for the lock takes the winner's tokens.
    with _changing(path):
        account, old = _signed_in(path, base_url)
        if _is_good(old, rejected):
            return old.access_token
        try:
            grant = asyncio.run(
                request_grant(account, grant_type="refresh_token", refresh_token=old.refresh_token)
            )
        except NetworkError:
            if _is_good(old, rejected, margin=0):
                return old.access_token
            raise
        except RefusedError as refusal:
            if refusal.code in FINAL_ERRORS:
                _write(path, account.with_values(tokens=None))
            cause = f" ({refusal.code})" if refusal.code else ""
            raise AuthenticationError(
                f"ChatGPT did not renew the sign-in{cause}. {SIGN_IN}"
            ) from None
        account.tokens = grant.tokens(grant.refresh_token or old.refresh_token)
        _write(path, account)
        return grant.access_token


def _signed_in(path: Path, base_url: str) -> tuple[ChatGptAccount, Tokens]:
    account = read_account(path)
    if not (account and account.tokens and origin(account.base_url) == origin(base_url)):
        raise AuthenticationError(f"You are not signed in to ChatGPT. {SIGN_IN}")
    return account, account.tokens


def _is_good(tokens: Tokens, rejected: str, margin: float = REFRESH_MARGIN_SECONDS) -> bool:
    return tokens.access_token != rejected and tokens.expires_at > time.time() + margin


@contextlib.contextmanager
def _changing(path: Path) -> Iterator[None]:
    with explained(f"save {path}", "try again"):
        make_private_folder(path.parent)
        with locked(path.parent):
            yield


def _write(path: Path, account: ChatGptAccount) -> None:
    write_private(path, json.dumps(account.as_dict(), indent=2) + "\n")
