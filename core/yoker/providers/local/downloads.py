"""Fetching a GGUF file from the Hugging Face hub for the built-in engine."""

import asyncio
import contextlib
import difflib
import hashlib
import os
import shutil
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from yoker.errors import NetworkError, ProviderError, StorageError
from yoker.files import make_private_folder
from yoker.providers.http import bearer
from yoker.providers.local.model_files import HubName, is_model
from yoker.providers.local.progress import Progress, throttled
from yoker.record import Record

if TYPE_CHECKING:
    import httpx

HUB = "https://huggingface.co"
MAX_SILENCE_SECONDS = 30
HASH_STEP_BYTES = 2**23
MAX_LISTING_BYTES = 50_000_000


class Download(Record):
    """A file to fetch, which becomes the model local/<name>.

    `size` is in bytes. `sha256` is "" where the hub gives none.
    """

    name: str
    repo: str
    file: str
    size: int
    sha256: str = ""


async def plan_download(folder: Path, name: str) -> Download:
    """Return what `name` would fetch, for the user to agree to. Raise if it would not fit."""
    wanted = HubName.parse(name)
    async with _get(wanted.repo, f"/api/models/{wanted.repo}?blobs=true", {}) as reply:
        await reply.aread()
    try:
        listed = reply.json()["siblings"]
        files = {entry["rfilename"]: entry for entry in listed if is_model(entry["rfilename"])}
        file = wanted.choose(files)
        if not file:
            raise _no_such_file(wanted, list(files))
        size = int(files[file]["size"])
        sha256 = (files[file].get("lfs") or {}).get("sha256", "")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ProviderError("The hub's answer is no list of files. Check HF_ENDPOINT.") from error
    plan = Download(f"{wanted.repo}/{file}", wanted.repo, file, size, sha256)
    _check_free_space(folder / plan.name, size)
    return plan


def download(folder: Path, plan: Download) -> AsyncGenerator[Progress, None]:
    """Fetch the file, and yield the progress. After a cancellation, the next call resumes."""
    return throttled(_download(folder / plan.name, plan))


async def _download(target: Path, plan: Download) -> AsyncGenerator[Progress, None]:
    from filelock import FileLock, Timeout

    part = _part(target)
    try:
        make_private_folder(target.parent)
        with FileLock(f"{target}.lock", blocking=False):
            if not target.exists():
                _check_free_space(target, plan.size)
                for stage in (_fetch, _verify):
                    async with contextlib.aclosing(stage(part, plan)) as steps:
                        async for step in steps:
                            yield step
                part.replace(target)
    except Timeout:
        raise StorageError(f"{plan.file} is already being downloaded. Wait for that.") from None
    except OSError as error:
        raise StorageError(
            f"Cannot write {target}: {error.strerror}. Mend that, and the download will resume."
        ) from error
    yield Progress("done", plan.size, plan.size)


async def _fetch(part: Path, plan: Download) -> AsyncGenerator[Progress, None]:
    with part.open("ab") as file:
        done = file.tell()
        yield Progress("downloading", done, plan.size)
        if done < plan.size:
            path = f"/{plan.repo}/resolve/main/{plan.file}"
            headers = {"Range": f"bytes={done}-", "Accept-Encoding": "identity"}
            async with _get(plan.repo, path, headers, file_bytes=plan.size) as reply:
                if reply.status_code != 206:  # This server ignores the range.
                    done = file.truncate(0)
                async for chunk in reply.aiter_bytes():
                    done += await asyncio.to_thread(file.write, chunk)
                    if done > plan.size:
                        break
                    yield Progress("downloading", done, plan.size)
        if done < plan.size:
            raise NetworkError(f"{plan.file} stopped short. Try again: the download will resume.")
        file.flush()
        await asyncio.to_thread(os.fsync, file.fileno())


async def _verify(part: Path, plan: Download) -> AsyncGenerator[Progress, None]:
    digest = hashlib.sha256()
    with part.open("rb") as file:
        while plan.sha256 and (block := await asyncio.to_thread(file.read, HASH_STEP_BYTES)):
            await asyncio.to_thread(digest.update, block)
            yield Progress("verifying", file.tell(), plan.size)
    if part.stat().st_size != plan.size or plan.sha256 not in ("", digest.hexdigest()):
        part.unlink()
        raise ProviderError(f"{plan.file} arrived damaged, and was discarded. Download it again.")


def _part(target: Path) -> Path:
    return target.with_name(f"{target.name}.part")


def _check_free_space(target: Path, size: int) -> None:
    have = sum(os.path.getsize(path) for path in (target, _part(target)) if os.path.exists(path))
    nearest = next(parent for parent in target.absolute().parents if os.path.exists(parent))
    free = shutil.disk_usage(nearest).free
    if size - have > free:
        raise StorageError(
            f"{target.name} needs {(size - have) / 1e9:,.1f} GB, and {nearest} has "
            f"{free / 1e9:,.1f} GB free. Make room, or pick a smaller model."
        )


def _no_such_file(wanted: HubName, files: list[str]) -> ProviderError:
    if not files:
        return ProviderError(
            f"{wanted.repo} has no model in a single GGUF file. "
            "Look for a repository whose name ends in -GGUF."
        )
    asked = wanted.file or wanted.quant or "usual quantization"
    near = ", ".join(difflib.get_close_matches(asked, files, 8, cutoff=0))
    return ProviderError(f"{wanted.repo} has no {asked}. Name one as {wanted.repo}/FILE: {near}.")


@contextlib.asynccontextmanager
async def _get(
    repo: str, path: str, headers: dict[str, str], file_bytes: int = 0
) -> AsyncIterator["httpx.Response"]:
    client = await asyncio.to_thread(_connect, file_bytes)  # The imports are slow.
    import httpx

    from yoker.network.bodies import BodyRefusedError
    from yoker.network.client import known_cause

    try:
        async with client, client.stream("GET", path, headers=headers) as reply:
            if reply.status_code in (401, 403, 404):  # Without a token, 401 also means "not found".
                raise ProviderError(
                    f"The hub has no {repo}, or keeps it from you. Check the name; for a private "
                    "or gated model, accept its terms and set HF_TOKEN."
                )
            if not reply.is_success:
                raise ProviderError(f"The hub answered {reply.status_code}. Try again later.")
            yield reply
    except BodyRefusedError as error:
        raise ProviderError(f"The hub's answer {error}. Check HF_ENDPOINT.") from None
    except httpx.HTTPError as error:  # Its text may quote the token.
        advice = known_cause(error) or "Check the network and try again: a download will resume."
        raise NetworkError(f"The connection to {client.base_url.host} failed. {advice}") from None


def _connect(file_bytes: int) -> "httpx.AsyncClient":
    import httpx

    from yoker.network.bodies import limit_to
    from yoker.network.client import new_client

    async def limit(response: httpx.Response) -> None:
        # Only the file goes to disk. httpx keeps the body of a redirect in memory.
        await limit_to(MAX_LISTING_BYTES + (file_bytes if response.is_success else 0))(response)

    hub = os.environ.get("HF_ENDPOINT", "").strip() or HUB
    token = os.environ.get("HF_TOKEN", "").strip() or _saved_token()
    try:
        return new_client(
            MAX_LISTING_BYTES,
            bearer(token),
            base_url=hub,
            event_hooks={"response": [limit]},
            follow_redirects=True,  # Files come from another host, which httpx gives no token.
            timeout=MAX_SILENCE_SECONDS,
        )
    except (httpx.InvalidURL, ValueError):
        raise ProviderError("HF_ENDPOINT or HF_TOKEN is malformed. Check both.") from None


def _saved_token() -> str:
    """Return the token that `hf auth login` has saved, or ""."""
    home = (
        os.environ.get("HF_HOME") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    )
    path = Path(os.environ.get("HF_TOKEN_PATH") or f"{home}/token").expanduser()
    try:
        return path.read_text("utf-8-sig").strip()
    except (OSError, UnicodeDecodeError):
        return ""
