"""Compressed answers, at each place that reads one."""

import functools
import gzip
import json
import random
import tracemalloc
import zlib

import pytest

from support.agents import call
from support.serving import serving
from yoker.errors import ProviderError
from yoker.network.bodies import MAX_PIECE_BYTES, unpacked
from yoker.providers.http import Endpoint
from yoker.providers.local.downloads import plan_download


@functools.cache
def bomb():
    """Return 300 MB of spaces."""
    packer = zlib.compressobj(wbits=31, strategy=zlib.Z_RLE)
    return b"".join(packer.compress(b" " * 10**6) for _ in range(300)) + packer.flush()


async def from_a_provider(url, home, monkeypatch):
    server = Endpoint(url, "", 60, "")
    with pytest.raises(ProviderError) as raised:
        async for _ in server.frames("/chat", {}):
            pass
    await server.close()
    return str(raised.value)


async def from_the_hub(url, home, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", url)
    with pytest.raises(ProviderError) as raised:
        await plan_download(home, "acme/m")
    return str(raised.value)


async def from_lua(url, home, monkeypatch):
    (home / ".yoker").mkdir()
    (home / ".yoker/init.lua").write_text(
        f"yuke.tool {{ name = 'get', handler = function() return yuke.http.get('{url}') end }}"
    )
    return (await call("get")).content


@pytest.mark.parametrize("read", [from_a_provider, from_the_hub, from_lua])
@pytest.mark.parametrize("is_twice", [False, True])
async def test_a_bomb_is_refused_before_it_is_unpacked(read, is_twice, home, monkeypatch):
    body = gzip.compress(bomb()) if is_twice else bomb()
    # httpx reads the body of a redirect by itself.
    headers = {"Content-Encoding": "gzip, gzip" if is_twice else "gzip", "Location": "/next"}
    with serving(lambda request: (302, headers, body)) as url:
        tracemalloc.start()
        try:
            said = await read(url, home, monkeypatch)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert ("compressed more than once" if is_twice else "0 MB") in said
    assert peak < 150e6


async def test_a_compressed_answer_is_read():
    body = gzip.compress(json.dumps({"ships": 3}).encode())
    with serving(lambda request: (200, {"Content-Encoding": "GZip"}, body)) as url:
        server = Endpoint(url, "", 60, "")
        assert await server.ask("/") == {"ships": 3}
        await server.close()


async def test_any_body_comes_whole_however_it_is_packed_and_cut():
    rng = random.Random(1)

    async def in_pieces(data):
        while data:
            size = rng.choice([1, 50, 10**6])
            yield data[:size]
            data = data[size:]

    for _ in range(200):
        size = rng.choice([0, 1, 2]) * MAX_PIECE_BYTES + rng.choice([0, 0, 1, 300])
        data = (rng.randbytes(rng.choice([1, 9])) * size)[:size]
        encoding, bits = rng.choice([("gzip", 31), ("deflate", 15), ("deflate", -15)])
        packed = in_pieces(zlib.compress(data, 1, bits))
        assert b"".join([piece async for piece in unpacked(packed, encoding, 10**6)]) == data


async def test_an_error_that_quotes_the_request_shows_no_key():
    keys = ["in-the-header", "p4ss-in-the-url", "a1b2c3d4e5f6g7h8i9j0", "in-the-query"]
    with serving(lambda request: (404, {}, f"No {request.path} for {keys}".encode())) as url:
        address = f"{url.replace('//', f'//me:{keys[1]}@')}/{keys[2]}/v1?sig={keys[3]}"
        server = Endpoint(address, keys[0], 60, "")
        with pytest.raises(ProviderError, match="No /") as raised:
            await server.ask("/models")
        await server.close()
    assert [key for key in keys if key in f"{raised.value} {server.address}"] == []
