import contextlib
import hashlib
import json
import random
from dataclasses import replace

import pytest

from support.serving import serving
from yoker.config.connection import Connection
from yoker.errors import NetworkError, ProviderError, StorageError
from yoker.providers.local.downloads import download, plan_download
from yoker.providers.local.model_files import DEFAULT_MODEL, downloaded, locate
from yoker.providers.local.progress import Progress
from yoker.providers.local.pull import pull

WEIGHTS = random.Random(1).randbytes(600_000)
HALF = len(WEIGHTS) // 2
FILES = [
    "README.md",
    "mmproj-Q4_K_M.gguf",
    "m-Q8_0.gguf",
    "m-Q4_K_M.gguf",
    "m-UD-Q4_K_XL.gguf",
    "small/m-Q2_K.gguf",
    "m-BF16-00001-of-00002.gguf",
    "../../../m-Q3_K.gguf",
]


class Hub:
    """Like the real one, it lists files itself and redirects to a store for their bytes."""

    def __init__(self):
        self.files = FILES
        self.weights = WEIGHTS
        self.size = len(WEIGHTS)
        self.ranges = True
        self.cut = False
        self.asked = []
        self.fetched = []
        self.store_url = ""

    def index(self, request):
        self.asked.append(request.headers)
        if "/nobody/" in request.path:
            return 401, {}, b'{"error": "Invalid username or password."}'
        if "/resolve/main/" in request.path:
            return 302, {"Location": self.store_url}, b""
        lfs = {"sha256": hashlib.sha256(WEIGHTS).hexdigest()}
        siblings = [{"rfilename": file, "size": self.size, "lfs": lfs} for file in self.files]
        return 200, {}, json.dumps({"siblings": siblings}).encode()

    def store(self, request):
        self.fetched.append(request.headers)
        start = int(request.headers["Range"].strip("bytes=-")) if self.ranges else 0
        body = self.weights[start:]
        sent = body[:HALF] if self.cut else body
        return 206 if self.ranges else 200, {"Content-Length": len(body)}, sent


@pytest.fixture
def hub(monkeypatch):
    hub = Hub()
    with serving(hub.index) as url, serving(hub.store) as hub.store_url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_TOKEN", "hf_secret\r\n")
        yield hub


@pytest.fixture
def folder(home):
    return home / "models"


async def finish(steps):
    return [step async for step in steps]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("acme/m", "m-Q4_K_M.gguf"),
        (" hf.co/acme/m:q8_0 ", "m-Q8_0.gguf"),
        ("https://huggingface.co/acme/m/blob/main/m-Q8_0.gguf", "m-Q8_0.gguf"),
        ("acme/m:Q4_K_XL", "m-UD-Q4_K_XL.gguf"),
        ("acme/m/small/M-q2_k.gguf", "small/m-Q2_K.gguf"),
    ],
)
async def test_a_name_finds_the_same_file_on_the_hub_and_then_on_disk(hub, folder, name, file):
    plan = await plan_download(folder, name)
    assert (plan.repo, plan.file, plan.size) == ("acme/m", file, len(WEIGHTS))
    assert not hub.fetched and not folder.exists()
    steps = await finish(download(folder, plan))
    assert list(dict.fromkeys(s.status for s in steps)) == ["downloading", "verifying", "done"]
    assert steps[-1] == Progress("done", plan.size, plan.size)
    assert downloaded(folder) == [plan.name]
    assert locate(folder, name).read_bytes() == WEIGHTS
    await finish(download(folder, plan))
    assert len(hub.fetched) == 1


async def test_the_default_is_fetched_and_the_token_goes_only_to_the_hub(hub, folder):
    hub.files = [DEFAULT_MODEL.rpartition("/")[2]]
    await finish(download(folder, await plan_download(folder, "default")))
    assert locate(folder, "default") == folder / DEFAULT_MODEL
    assert {headers["Authorization"] for headers in hub.asked} == {"Bearer hf_secret"}
    assert "Authorization" not in hub.fetched[0]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("llama", "owner/repo"),
        ("acme/m/../../x.gguf", "owner/repo"),
        ("nobody/m", "HF_TOKEN"),
        ("acme/m:Q9", "no Q9.*m-Q8_0.gguf"),
        ("acme/m:Q3_K", "no Q3_K"),
        ("acme/m:BF16", "no BF16"),
    ],
)
async def test_a_wrong_name_is_explained(hub, folder, name, words):
    with pytest.raises(ProviderError, match=words):
        await plan_download(folder, name)


async def test_a_model_too_big_for_the_disk_is_refused_at_both_steps(hub, folder):
    plan = await plan_download(folder, "acme/m")
    hub.size = 10**18
    with pytest.raises(StorageError, match="GB free"):
        await plan_download(folder, "acme/m")
    with pytest.raises(StorageError, match="GB free"):
        await finish(download(folder, replace(plan, size=hub.size)))
    assert not hub.fetched


@pytest.mark.parametrize("ranges", [True, False])
async def test_a_broken_download_is_no_model_and_resumes(hub, folder, ranges):
    plan = await plan_download(folder, "acme/m")
    hub.cut = True
    hub.ranges = ranges
    with pytest.raises(NetworkError, match="resume"):
        await finish(download(folder, plan))
    assert downloaded(folder) == []
    hub.cut = False
    steps = await finish(download(folder, plan))
    assert (steps[0].done, hub.fetched[1]["Range"]) == (HALF, f"bytes={HALF}-")
    assert locate(folder, plan.name).read_bytes() == WEIGHTS


async def test_one_download_at_a_time_and_a_cancelled_one_keeps_its_bytes(hub, folder):
    plan = await plan_download(folder, "acme/m")
    async with contextlib.aclosing(download(folder, plan)) as first:
        while (await anext(first)).status != "verifying":
            pass
        with pytest.raises(StorageError, match="already"):
            await finish(download(folder, plan))
    assert downloaded(folder) == []
    await finish(download(folder, plan))
    assert (downloaded(folder), len(hub.fetched)) == ([plan.name], 1)


@pytest.mark.parametrize("weights", [WEIGHTS[::-1], WEIGHTS * 2], ids=["changed", "longer"])
async def test_damaged_bytes_are_discarded(hub, folder, weights):
    plan = await plan_download(folder, "acme/m")
    hub.weights = weights
    with pytest.raises(ProviderError, match="damaged"):
        await finish(download(folder, plan))
    assert downloaded(folder) == []
    hub.weights = WEIGHTS
    await finish(download(folder, plan))
    assert locate(folder, plan.name).read_bytes() == WEIGHTS


async def pulled(*frames):
    def answer(request):
        assert (request.path, json.loads(request.body)) == ("/api/pull", {"model": "tiny:1b"})
        return 200, {}, "".join(f"{json.dumps(frame)}\n" for frame in frames).encode()

    with serving(answer) as url:
        return await finish(pull(Connection("ollama", "ollama", url), "tiny:1b"))


async def test_a_pull_adds_up_its_layers_and_is_paced():
    layer = {"status": "pulling a", "digest": "a", "total": 5000}
    steps = await pulled(
        {"status": "pulling manifest"},
        layer,
        *(layer | {"completed": count} for count in range(5001)),
        {"status": "pulling b", "digest": "b", "total": 7, "completed": 7},
        {"status": "success"},
    )
    assert steps[:2] == [
        Progress("pulling manifest", 0, 0),
        Progress("downloading", 0, 5000),
    ]
    assert steps[-1] == Progress("done", 5007, 5007)
    assert len(steps) < 1000


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ({"error": "pull model manifest: file does not exist"}, "tiny:1b.*does not exist"),
        ({"status": "writing manifest"}, "Pull again"),
        ({"other": 1}, "expected protocol"),
    ],
)
async def test_a_pull_without_success_is_an_error(last, words):
    with pytest.raises(ProviderError, match=words):
        await pulled({"status": "pulling manifest"}, last)
