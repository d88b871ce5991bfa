import asyncio
import json

import pytest

from support.agents import until
from support.fake_model import Reply
from support.forks import PYTHON
from support.sign_in import sign_in_services, visit
from yoker.agent import Agent
from yoker.config import Home, load_config
from yoker.errors import AuthenticationError, NetworkError, ProviderError
from yoker.login.services import sign_in, sign_out
from yoker.providers import make_provider

MODEL = "chatgpt/plan-model"


@pytest.fixture
def services(home):
    with sign_in_services(home, "chatgpt") as services:
        yield services


async def signed_in(services, change=lambda address: address, **options):
    async def browse(url, deliver):
        address = services.approve(url)
        stray = await asyncio.to_thread(visit, address.replace("state=", "state=other"))
        assert stray.status_code == 404
        await asyncio.to_thread(visit, change(address))

    return await sign_in(Home(), "chatgpt", browse, has_browser=True, **options)


async def described():
    provider = make_provider(load_config(), Home())
    try:
        return await provider.describe(MODEL)
    finally:
        await provider.close()


def saved():
    return json.loads(Home().chatgpt_file.read_text())


async def test_one_registration_serves_until_another_account_is_asked_for(services):
    assert "me@example.com" in await signed_in(services)
    assert Home().chatgpt_file.stat().st_mode & 0o777 == 0o600
    model = await described()
    assert (model.window, model.vision, model.reasoning_levels) == (272_000, True, ("low", "high"))
    assert await sign_out(Home(), "chatgpt") == "Signed out of ChatGPT."
    assert services.refresh is None and "dummy" not in Home().chatgpt_file.read_text()
    await signed_in(services)
    services.claims = {"sub": "user-2"}
    with pytest.raises(AuthenticationError, match="--new-account"):
        await signed_in(services)
    assert saved()["subject"] == "user-1" and saved()["tokens"]
    await signed_in(services, is_new_account=True)
    first, second, _, other = services.asked
    assert (first["client_id"], first["agent_name_hint"]) == ("dynamic_agent_client", "Yoker")
    assert second["client_id"] == first["issued"] and "agent_name_hint" not in second
    assert saved()["client_id"] == other["issued"]
    assert len({asked["ext_agent_host_id"] for asked in services.asked}) == 1
    services.is_down = True
    assert "did not confirm" in await sign_out(Home(), "chatgpt")
    assert not saved()["tokens"]


async def test_a_sign_in_that_fails_saves_no_tokens(services):
    for old, new, cause in (
        ("code=dummy-code", "error=access_denied", "declined"),
        ("client_id=", "other=", "did not finish registering"),
        ("dummy-code", "stale", r"invalid_grant.*Plus or Pro"),
    ):
        with pytest.raises(AuthenticationError, match=cause):
            await signed_in(services, lambda address, o=old, n=new: address.replace(o, n))
    for claims in ({"nonce": "old"}, {"aud": "other"}, {"iss": "other"}, {"exp": 1}):
        services.claims = claims
        with pytest.raises(AuthenticationError, match="not valid"):
            await signed_in(services)
    services.claims = {}
    full_scope = services.scope
    services.scope = "openid email offline_access"
    with pytest.raises(AuthenticationError, match="not allowed to use your ChatGPT plan"):
        await signed_in(services)
    assert not saved()["tokens"]
    services.scope = full_scope
    await signed_in(services)
    assert [asked.get("prompt") for asked in services.asked[-2:]] == [None, "consent"]


async def test_a_turn_renews_a_rejected_token_masks_the_new_one_and_costs_nothing(
    services, project
):
    await signed_in(services)
    (project / "note.txt").write_text("dummy-access-3 dummy-refresh-3")
    services.model.script = [Reply(calls=[("read", {"path": "note.txt"})]), Reply("Read.")]
    async with Agent(model=MODEL) as agent:
        services.access = "revoked"
        assert await agent.process("Read the note") == "Read."
        assert services.access == "dummy-access-3"
        usage = agent.context.messages[-1].usage
    *_, call, result = services.model.chats[-1]["input"]
    assert call["namespace"] == "yoker"
    assert "[masked:" in result["output"] and "dummy" not in result["output"]
    assert usage.input_tokens and (usage.usd, usage.unpriced) == (None, 0)


async def test_a_refresh_outlives_a_cancel_and_a_second_process_takes_its_tokens(services):
    services.lifetime = 0
    await signed_in(services)
    services.lifetime = 3600
    services.may_refresh.clear()
    first = asyncio.create_task(described())
    await until(lambda: services.refreshes)
    first.cancel()
    second = await asyncio.create_subprocess_exec(
        *(PYTHON, "-c", SECOND_PROCESS, f"{services.url}/v1"),
        stdout=asyncio.subprocess.PIPE,
    )
    assert await second.stdout.readline() == b"waiting\n"
    services.may_refresh.set()
    token, _ = await second.communicate()
    assert token.decode().strip() == services.access
    assert services.refreshes == 1


SECOND_PROCESS = """
import asyncio, sys
from yoker.config import Home
from yoker.login.chatgpt_tokens import access_token

async def main():
    token = asyncio.create_task(access_token(Home().chatgpt_file, sys.argv[1]))
    await asyncio.sleep(0)  # It has now found the old token expired.
    print("waiting", flush=True)
    print(await token)

asyncio.run(main())
"""


async def test_an_outage_keeps_the_tokens_and_a_refusal_ends_the_sign_in(services):
    services.lifetime = 60
    await signed_in(services)
    services.is_down = True
    await described()  # The token is due, but still works.
    services.access = "revoked"
    with pytest.raises(NetworkError, match="503"):
        await described()
    assert saved()["tokens"]
    services.is_down = False
    services.refresh = "revoked"
    with pytest.raises(AuthenticationError, match="yoker login chatgpt"):
        await described()
    assert not saved()["tokens"]


async def test_a_plan_at_its_limit_is_not_asked_again(services):
    await signed_in(services)
    error = {"code": "subscription_sharing_usage_limit_exceeded", "message": "Over the limit"}
    failed = json.dumps({"type": "response.failed", "response": {"error": error}})
    services.model.script = [Reply(raw=f"data: {failed}\n\n".encode())]
    async with Agent(model=MODEL) as agent:
        with pytest.raises(ProviderError, match=r"Over the limit.*settings/usage"):
            await agent.process("hi")
    assert len(services.model.chats) == 1


async def test_tokens_stay_with_their_host_and_a_damaged_file_costs_only_itself(
    services, server, home
):
    (home / ".yoker.toml").write_text(f'[backend.chatgpt]\nbase_url = "{services.url}/v1"\n')
    await signed_in(services)
    (home / ".yoker.toml").write_text(
        f'[backend.chatgpt]\nbase_url = "{server.url}/v1"\n'
        f'[backend.ollama]\nbase_url = "{server.url}"\n'
    )
    with pytest.raises(ProviderError, match="has no model"):
        await described()
    assert server.requests and "dummy" not in str(server.requests)
    Home().chatgpt_file.write_text("{")
    with pytest.raises(ProviderError, match="is damaged"):
        await described()
    async with Agent(model="ollama/fake") as agent:
        assert "FAKE-REPLY" in await agent.process("hi")
