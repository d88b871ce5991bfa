"""`fetch` and `web_search`, against servers of the tests' own."""

import gzip
import json
import threading

import pytest

from support.agents import calling, refusing_address, results, scripted
from support.proxies import socks_proxy, tls_for
from support.serving import serving
from yoker import Agent, load_config
from yoker.agents import load_agent_definition
from yoker.approvals import Decision
from yoker.errors import ConfigurationError
from yoker.providers import MockProvider, MockReply

WEB_TOOLS = ["fetch", "web_search"]
HTML = {"Content-Type": "text/html"}
ARTICLE = """<!doctype html><meta charset="latin1"><title>Guide</title><style>p {}</style>
<nav>Menu</nav><main><p>Caf\xe9 <a href="../b">next</a> <a href="#top">up</a><script>x()</script>
<ul><li>snake_case<li>two</ul><pre><code class="language-py">a = 1 &lt; 2</code></pre></main>"""
LINES = "".join(f"line {number}\n" for number in range(8000))
PAGES = {
    "/a/article": (200, HTML, ARTICLE.encode("latin-1")),
    "/deep": (200, HTML, b"<div><blockquote><ul><li>" * 750 + b"the bottom"),
    "/json": (200, {"Content-Type": "application/json"}, '{"a": "<b>é</b>"}'.encode()),
    "/lines": (200, {"Content-Type": "text/plain"}, LINES.encode()),
    "/image": (200, {"Content-Type": "image/png"}, b"PNG"),
    "/blob": (200, {}, b"a\0b"),
    "/packed": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 6_000_000)),
    "/empty": (200, HTML, b"<script>app()</script>"),
    "/loop": (302, {"Location": "/loop"}, b""),
}
FOUND = {"results": [{"title": "A\ntitle", "url": "https://a.test/", "content": "word " * 200}]}


@pytest.fixture(autouse=True)
def own_names(monkeypatch, resolver):
    resolver.update({"docs.test": ["127.0.0.1"], "b.test": ["127.0.0.1"]})
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "curl_ca_bundle"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


class Site:
    def __init__(self):
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        path, _, target = request.path.partition("?")
        if path == "/to":
            return 302, {"Location": target, "Set-Cookie": "id=1"}, b""
        if path.endswith("search"):
            return 200, {}, json.dumps(FOUND).encode()
        return PAGES.get(path, (404, HTML, b"<h1>Not here</h1>"))


@pytest.fixture
def site():
    site = Site()
    with serving(site) as site.url:
        site.port = site.url.rpartition(":")[2]
        yield site


@pytest.fixture
def run(home):
    """Return the results of some rounds and the hosts asked about. `no` are the hosts refused."""

    async def run(*rounds, config="", no=()):
        asked = []

        async def approve(request):
            asked.append(request.rules[0].removeprefix("network(").removesuffix(")"))
            return Decision(asked[-1] not in no)

        (home / ".yoker.toml").write_text(config)
        agent, _ = scripted(*rounds, "done", approver=approve)
        async with agent:
            await agent.process("go")
        return [result.content for result in results(agent)], asked

    return run


def fetches(*urls):
    return MockReply(calls=[("fetch", {"url": url}) for url in urls])


async def test_each_kind_of_content_after_one_question(site, run):
    expected = {
        "/a/article": f"# Guide\n\nCafé [next]({site.url}/b) up\n\n- snake_case\n- two\n\n"
        "```py\na = 1 < 2\n```",
        "/deep": "the bottom",
        "/json": '{"a": "<b>é</b>"}',
        "/image": "is binary (image/png)",
        "/blob": "is binary",
        "/packed": "is over 5 MB",
        "/empty": "may need JavaScript",
        "/loop": "redirects more than 10 times",
        "/missing": "answered 404.\n# Not here",
        "/to?file:///notes.txt": "which is no web address",
    }
    texts, asked = await run(
        fetches(*(site.url + path for path in expected)), config="permissions.mode = 'plan'"
    )
    for text, wanted in zip(texts, expected.values(), strict=True):
        assert wanted in text
    assert asked == [f"localhost:{site.port}"]


async def test_the_parts_of_a_page_add_up(site, run):
    parts = []

    def next_part(request):
        last = request.messages[-1]
        if last.role != "tool":
            return calling("webfetch", url=f"{site.url}/lines")
        text, _, note = last.content.partition("\n[")
        parts.append(f"{text}\n")
        if not note:
            return "done"
        return calling("fetch", url=f"{site.url}/lines", offset=note.rpartition("=")[2][:-2])

    agent = Agent(provider=MockProvider(next_part), permission="yolo")
    await agent.process("go")
    assert ("".join(parts), len(site.requests)) == (LINES, 1)
    assert len(parts) > 2


async def test_each_redirect_and_a_private_address_behind_a_name_ask(site, run):
    other = Site()
    with serving(other) as url:
        port = url.rpartition(":")[2]
        start = f"{site.url}/to?http://docs.test:{port}/json"
        hosts = [f"localhost:{site.port}", f"docs.test:{port}", f"localhost:{port}"]
        for refused in (1, 2):
            [text], asked = await run(fetches(start), no=[hosts[refused]])
            assert (asked, other.requests) == (hosts[: refused + 1], [])
            assert "said no" in text
        _, asked = await run(fetches(start), config="permissions.allow = ['network(*)']")
        assert asked == [hosts[0], hosts[2]]
        allow = "permissions.allow = ['network(*.test)', 'network(localhost)']\n"
        [text], asked = await run(fetches(start), config=allow)
        assert text.startswith(f"[Redirected to http://docs.test:{port}/json]\n{{") and not asked
        blocked = allow + "tools.webfetch.domain_blocklist = ['Docs.test']"
        [text], _ = await run(fetches(start), config=blocked)
        assert "network(docs.test)" in text
    headers = other.requests[-1].headers
    assert headers["Host"] == f"docs.test:{port}"
    assert "Cookie" not in headers and "Authorization" not in headers


async def test_a_yes_to_fetch_holds_for_commands(site, run, sandbox):
    code = f"import urllib.request as u; print(u.urlopen('{site.url}/json').status)"
    texts, asked = await run(
        fetches(f"{site.url}/json"),
        calling("bash", command=f'python3 -c "{code}"'),
        config="permissions.mode = 'auto'",
    )
    assert texts[1].startswith("200") and len(asked) == 1


async def test_bad_addresses_and_servers(site, run):
    released = threading.Event()
    with (
        refusing_address() as closed,
        serving(lambda _: released.wait() and PAGES["/json"]) as slow,
    ):
        expected = {
            "file:///notes.txt": "no web address",
            "http://": "no web address",
            "http://[": "no web address",
            "http://a.test:99999": "no web address",
            "http://a b.test": "no web address",
            site.url.replace("//", "//me:hush@"): "never sends",
            closed: "Connection refused",
            slow: "no whole answer in 1 s",
        }
        texts, _ = await run(fetches(*expected), config="tools.webfetch.timeout_seconds = 1")
        released.set()
    for text, wanted in zip(texts, expected.values(), strict=True):
        assert wanted in text
    assert site.requests == []


async def test_a_certificate_is_checked_against_the_name(run, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with serving(Site(), tls_for("docs.test", tmp_path / "ca.pem")) as url:
        port = url.rpartition(":")[2]
        texts, _ = await run(fetches(f"docs.test:{port}/json", f"https://b.test:{port}/json"))
    assert texts[0].startswith("{") and "certificate is not trusted" in texts[1]


async def test_search_on_each_service(site, run, tmp_path, monkeypatch):
    monkeypatch.delenv("OLLAMA_API_KEY", raising=False)
    search = calling("websearch", query="a & b")
    [text], _ = await run(search)
    assert "not set up" in text
    entry = f"A title\nhttps://a.test/\n{'word ' * 99}word…"
    monkeypatch.setenv("OLLAMA_API_KEY", "dummy-key")
    found = await run(search, config=f"tools.web_search.searxng_url = '{site.url}/'")
    assert found == ([entry], [f"localhost:{site.port}"])
    assert site.requests[0].path == "/search?q=a+%26+b&format=json"
    assert "Authorization" not in site.requests[0].headers

    tls = tls_for("ollama.com", tmp_path / "ca.pem")
    with serving(site, tls) as stand_in, socks_proxy(stand_in) as (proxy, _):
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("https_proxy", f"socks5://{proxy}")
        found = await run(search, config="tools.websearch.max_results = 50")
    assert found == ([entry], ["ollama.com"])
    sent = site.requests[1]
    assert (sent.path, sent.headers["Authorization"]) == ("/api/web_search", "Bearer dummy-key")
    assert json.loads(sent.body) == {"query": "a & b", "max_results": 10}


@pytest.mark.parametrize(
    ("config", "offered"),
    [
        ("", []),
        ("permissions.allow = ['network(a.test)']", ["fetch"]),
        ("permissions.mode = 'yolo'\ntools.web_search.searxng_url = 'http://a.test'", WEB_TOOLS),
    ],
)
def test_what_is_offered_with_nobody_to_ask(server, yoker, home, config, offered):
    path = home / ".yoker.toml"
    path.write_text(f"{config}\n{path.read_text()}")
    yoker("-p", "hello")
    names = [tool["function"]["name"] for tool in server.chats[0]["tools"]]
    assert [name for name in names if name in WEB_TOOLS] == offered


def test_the_originals_names(home):
    path = home / "a.md"
    path.write_text("---\nname: a\ndescription: b\ntools: yoker:webfetch, WebSearch\n---\nHi")
    assert load_agent_definition(path).tools == ("fetch", "web_search")
    for line in (
        "permissions.deny = ['WebFetch(domain:a.test)']",
        "tools.webfetch.domain_allowlist = ['a.test']",
    ):
        (home / ".yoker.toml").write_text(line)
        with pytest.raises(ConfigurationError, match=r"network\("):
            load_config()


async def test_a_name_is_looked_up_once(site, run, resolver):
    resolver["moving.test"] = ["127.0.0.1", None]
    [text], _ = await run(fetches(f"http://moving.test:{site.port}/json"))
    assert text.startswith("{")
