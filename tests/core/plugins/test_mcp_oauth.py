"""Signing in, against a server of our own that follows the specification."""

import base64
import hashlib
import json
import subprocess
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest

from support.agents import calling, of_type, results, scripted
from support.forks import YOKER
from support.serving import serving
from yoker import events


class Service:
    """An MCP server and its authorization server in one. Its tool quotes the caller's token."""

    url = ""

    def __init__(self):
        self.access = ""
        self.refresh = ""
        self.issued = 0
        self.asked = {}
        self.revoked = []

    def __call__(self, request):
        address = urlsplit(request.path)
        form = dict(parse_qsl(address.query or request.body.decode()))
        match address.path:
            case "/mcp":
                return self.serve(request)
            case "/about":  # Only the refusal leads here.
                return reply({"resource": f"{self.url}/mcp", "authorization_servers": [self.url]})
            case "/.well-known/oauth-authorization-server":
                names = ("authorization", "token", "registration", "revocation")
                facts = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
                facts |= {"issuer": self.url, "response_types_supported": ["code"]}
                return reply(facts | {"code_challenge_methods_supported": ["S256"]})
            case "/registration":
                return reply(json.loads(request.body) | {"client_id": "dynamic"}, 201)
            case "/authorization":
                self.asked = form
                query = urlencode({"code": "c0de", "state": form["state"]})
                return 302, {"Location": f"{form['redirect_uri']}?{query}"}, b""
            case "/token":
                return self.grant(form)
            case "/revocation":
                self.revoked.append(form["token"])
                return reply({})
        return reply({}, 404)

    def grant(self, form):
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        if proof != self.asked["code_challenge"] and form.get("refresh_token") != self.refresh:
            return reply({"error": "invalid_grant"}, 400)
        self.issued += 1
        self.access = f"dummy-access-{self.issued}"
        self.refresh = f"dummy-refresh-{self.issued}"
        tokens = {"access_token": self.access, "refresh_token": self.refresh}
        return reply(tokens | {"token_type": "Bearer", "expires_in": 3600})

    def serve(self, request):
        if request.headers["Authorization"] != f"Bearer {self.access}":
            challenge = f'Bearer resource_metadata="{self.url}/about", scope="read"'
            return 401, {"WWW-Authenticate": challenge}, b""
        asked = json.loads(request.body or "{}")
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        result = {
            "initialize": hello | {"serverInfo": {"name": "service", "version": "1"}},
            "tools/list": {"tools": [{"name": "who"}]},
            "tools/call": {"content": [{"type": "text", "text": f"You are {self.access}"}]},
        }.get(asked.get("method"))
        if result is None:
            return 400 if "id" in asked else 202 if asked else 405, {}, b""
        return reply({"jsonrpc": "2.0", "id": asked["id"], "result": result})


def reply(body, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(body).encode()


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    service = Service()
    with serving(service) as service.url:
        yield service


def log_in(*, pastes):
    command = [*YOKER, "mcp", "login", "desk"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            url = next((line for line in process.stdout if line.startswith("http")), "")
            assert url, process.stderr.read()
            back = httpx.get(url.strip(), trust_env=False).headers["location"]
            if not pastes:
                httpx.get(back, trust_env=False)
            out, errors = process.communicate(f"nonsense\n {back}\n" if pastes else "", 60)
        finally:
            process.kill()
    assert (process.returncode, errors) == (0, "")
    return out


async def test_a_session_signs_in_over_ssh_refreshes_and_signs_out(service, home, yoker):
    yoker("mcp", "add", "desk", f"{service.url}/mcp")
    who = calling("desk__who")
    agent, seen = scripted("one", who, "two", who, "three", who, "four", permission="yolo")
    async with agent:
        await agent.process("go")
        assert "Run `yoker mcp login desk`" in of_type(seen, events.NoticeEvent)[-1].message
        said = log_in(pastes=True)
        assert "not from this sign-in" in said and "Signed in" in said and "dummy-" not in said
        assert (service.asked["scope"], service.asked["resource"]) == ("read", f"{service.url}/mcp")
        await agent.process("go")
        service.access = "expired"
        await agent.process("go")
        stored = list((home / ".yoker" / "mcp-oauth").iterdir())
        assert [path.stat().st_mode & 0o077 for path in stored] == [0]
        assert "Signed out" in yoker("mcp", "logout", "desk").stdout
        await agent.process("go")
    first, refreshed, refused = (result.content for result in results(agent))
    assert first.startswith("You are [masked:") and refreshed.startswith("You are [masked:")
    assert service.issued == 2 and "dummy-refresh-2" in service.revoked
    assert "yoker mcp login desk" in refused
    assert b"dummy-" not in stored[0].read_bytes()


def test_a_registered_client_signs_in_through_the_browser(service, yoker):
    yoker("mcp", "add", "--client-id", "ours", "desk", f"{service.url}/mcp")
    log_in(pastes=False)
    assert service.asked["client_id"] == "ours"
    service.access = "expired"
    assert "desk: 1 tool" in yoker("mcp", "list").stdout
