"""Sign in with ChatGPT, as OpenAI offers it to open-source tools.

The first sign-in registers Yoker for that account, and OpenAI issues a client id for later ones.
"""

import asyncio
import secrets
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jwt
from pydantic import BaseModel

from yoker.config.chatgpt_account import ChatGptAccount, read_account
from yoker.config.known_providers import origin
from yoker.errors import AuthenticationError
from yoker.login.browser import Guide, Query, Redirect, challenge, query_of
from yoker.login.chatgpt_tokens import Grant, issuer, request_grant, revoke, save
from yoker.login.server import RefusedError, ask

REGISTRATION = {"client_id": "dynamic_agent_client", "agent_name_hint": "Yoker"}
PLAN_SCOPE = "chatgpt.tokens.use.direct"
SCOPES = f"openid profile email offline_access resource.invoke {PLAN_SCOPE}"
CLOCK_LEEWAY_SECONDS = 300
OTHER_ACCOUNT = "For another account, run `yoker login chatgpt --new-account`."


class _KeySet(BaseModel):
    keys: list[dict[str, Any]]


async def sign_in(
    path: Path, base_url: str, guide: Guide, *, is_new_account: bool
) -> ChatGptAccount:
    """Run the flow, and save the account. A sign-in that is in force stays until this succeeds."""
    saved = read_account(path)
    host_id = saved.host_id if saved else uuid.uuid4().urn
    account = ChatGptAccount(base_url=base_url, host_id=host_id)
    if saved and not is_new_account and origin(saved.base_url) == origin(base_url):
        account = saved.with_values(base_url=base_url, tokens=None)

    async def keep_progress() -> None:
        """Let another try use the same host id and registration."""
        now = read_account(path)
        if not (now and now.tokens):
            await asyncio.to_thread(save, path, account)

    await keep_progress()
    verifier = secrets.token_urlsafe(48)
    nonce = secrets.token_urlsafe(16)
    answer, redirect_uri = await _authorize(account, guide, challenge(verifier) | {"nonce": nonce})
    account.client_id = _issued_id(account, answer)
    await keep_progress()
    grant = await _exchange(account, answer["code"], verifier, redirect_uri)
    claims = await _identity(account, grant.id_token, nonce)
    if account.subject not in ("", claims["sub"]):
        raise AuthenticationError(f"That is not the account you signed in with. {OTHER_ACCOUNT}")
    account.subject = claims["sub"]
    account.email = str(claims.get("email") or "")
    account.has_declined = PLAN_SCOPE not in grant.scope.split()
    if account.has_declined or not grant.refresh_token:
        await keep_progress()
        raise AuthenticationError(
            "Yoker was not allowed to use your ChatGPT plan. Sign in again, and allow it."
        )
    account.tokens = grant.tokens(grant.refresh_token)
    replaced = read_account(path)
    await asyncio.to_thread(save, path, account)
    if replaced and replaced.client_id != account.client_id:
        await revoke(replaced)
    return account


async def _authorize(account: ChatGptAccount, guide: Guide, proofs: Query) -> tuple[Query, str]:
    """Send the user to the browser. Return its answer, and the address that it came back to."""
    state = secrets.token_urlsafe(16)

    def read(address: str) -> Query | None:
        answer = query_of(address)
        # The address that starts the sign-in has the state too.
        is_answer = "code" in answer or "error" in answer
        return answer if is_answer and answer.get("state") == state else None

    query = {"client_id": account.client_id} if account.client_id else dict(REGISTRATION)
    if account.email:  # An id_token_hint would put a token in an address that we show.
        query["login_hint"] = account.email
    if account.has_declined:
        query["prompt"] = "consent"
    callback = Redirect(read)
    async with callback.listening() as port:
        redirect_uri = f"http://127.0.0.1:{port}/auth/callback"
        query |= {
            "ext_agent_host_id": account.host_id,
            "response_type": "code",
            "redirect_uri": redirect_uri,
            "scope": SCOPES,
            "resource": account.base_url,
            "state": state,
            **proofs,
        }
        url = f"{issuer(account)}/api/accounts/authorize?{urlencode(query)}"
        return await callback.wait(url, guide), redirect_uri


def _issued_id(account: ChatGptAccount, answer: Query) -> str:
    issued = answer.get("client_id", account.client_id)
    if issued in ("", REGISTRATION["client_id"]):
        raise AuthenticationError("ChatGPT did not finish registering Yoker. Sign in again.")
    if account.client_id not in ("", issued):
        raise AuthenticationError(f"The answer is for another registration. {OTHER_ACCOUNT}")
    return issued


async def _exchange(account: ChatGptAccount, code: str, verifier: str, redirect_uri: str) -> Grant:
    try:
        return await request_grant(
            account,
            grant_type="authorization_code",
            code=code,
            code_verifier=verifier,
            redirect_uri=redirect_uri,
        )
    except RefusedError as refusal:
        # A free account is refused here, with no word of why.
        raise AuthenticationError(f"{refusal} It takes Plus or Pro. {OTHER_ACCOUNT}") from None


async def _identity(account: ChatGptAccount, id_token: str, nonce: str) -> dict[str, Any]:
    """Return the claims of an ID token that the issuer has signed for this very sign-in."""
    published = await ask(_KeySet, "GET", f"{issuer(account)}/.well-known/jwks.json")
    try:
        key = jwt.PyJWKSet(published.keys)[jwt.get_unverified_header(id_token)["kid"]]
        claims = jwt.decode(
            id_token,
            key,
            algorithms=["RS256"],
            audience=account.client_id,
            issuer=issuer(account),
            leeway=CLOCK_LEEWAY_SECONDS,
            options={"require": ["exp", "sub", "nonce"]},
        )
    except (jwt.PyJWTError, KeyError):
        claims = {}
    if claims.get("nonce") != nonce:
        raise AuthenticationError(
            "ChatGPT's proof of who you are is not valid. Check the clock, and sign in again."
        )
    return claims
