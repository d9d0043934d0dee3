"""Getting a source's GGUF file onto disk: found, or downloaded and converted, once."""

import asyncio
import importlib
import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path, PurePosixPath

from ctxchat.errors import CtxchatError
from ctxchat.providers.builtin.engine import end, spawn
from ctxchat.providers.builtin.sources import SHARD, ModelSource, cache_folder, gguf_in, pick_gguf
from ctxchat.providers.model import load_transport

Progress = Callable[[str, float | None], None]
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


async def weights_of(source: ModelSource, progress: Progress) -> Path:
    try:
        own = _own_gguf(source.path) if source.path else None
        return own or gguf_in(cache_folder(source)) or await _make(source, progress)
    except OSError as error:
        raise CtxchatError(
            "file",
            f"Cannot use {error.filename or source.path or cache_folder(source)}: {error.strerror}. "
            "Check the path, its permissions and the free space.",
        ) from error


def _own_gguf(path: Path) -> Path | None:
    """The user's own GGUF file, or None for a folder that needs converting."""
    file = gguf_in(path) if path.is_dir() else path
    if file is None:
        if not any(path.glob("*.safetensors")):
            raise CtxchatError("model", f"{path} holds no .gguf or .safetensors file. Name a model's folder.")
        return None
    if stat.S_ISREG(file.stat().st_mode):  # opening a pipe would wait for ever
        with file.open("rb") as opened:
            if opened.read(4) == b"GGUF":
                return file  # not resolved: the other shards lie beside a link, not beside its target
    raise CtxchatError("model", f"{file} is not a GGUF file. Download it again, or name another.")


async def _make(source: ModelSource, progress: Progress) -> Path:
    folder = cache_folder(source)
    folder.mkdir(parents=True, exist_ok=True)
    async with _locked(folder, progress):
        originals = folder / "originals"
        if not gguf_in(folder) and source.repo:
            await _download(source.repo, source.quant, folder, originals, progress)
        weights = gguf_in(folder)
        if not weights:
            progress("Converting the model", None)
            weights = await _convert(source.path or originals, folder, str(source.repo or source.path))
        await asyncio.to_thread(shutil.rmtree, originals, ignore_errors=True)
        for leftover in folder.glob("*.part"):
            leftover.unlink()
        return weights


@asynccontextmanager
async def _locked(folder: Path, progress: Progress) -> AsyncIterator[None]:
    """The system frees this lock when its holder dies, so an interruption leaves none behind."""
    filelock = await asyncio.to_thread(importlib.import_module, "filelock")
    lock = filelock.FileLock(folder / ".lock")
    while True:
        try:
            lock.acquire(blocking=False)
            break
        except filelock.Timeout:
            progress("Waiting for another download of this model", None)
            await asyncio.sleep(0.2)
    try:
        yield
    finally:
        lock.release()


async def _download(repo: str, quant: str | None, folder: Path, originals: Path, progress: Progress) -> None:
    title = f"Downloading {repo.partition('/')[2]}"
    progress(title, None)
    await load_transport()
    download = await asyncio.to_thread(importlib.import_module, "ctxchat.providers.builtin.download")
    shown = None

    def report(have: int, size: int | None) -> None:
        nonlocal shown
        if size and size > 10_000_000 and shown != (step := (size, have * 100 // size)):
            shown = step
            progress(f"{title} ({size / 1e6:,.0f} MB)", min(1.0, have / size))

    async with download.open_hub(repo) as hub:
        for name in _wanted(repo, quant, await hub.files()):
            into = folder if name.lower().endswith(".gguf") else originals
            into.mkdir(exist_ok=True)
            await hub.fetch(name, into / re.sub(r"[^\w.+-]", "_", PurePosixPath(name).name), report)


def _wanted(repo: str, quant: str | None, names: list[str]) -> list[str]:
    if first := pick_gguf(names, quant):
        # The first shard comes last: once it is there, the model is whole.
        return sorted((name for name in names if SHARD.sub("", name) == SHARD.sub("", first)), reverse=True)
    if pick_gguf(names):
        quants = {q.upper() for name in names for q in re.findall(r"(?i)\b(?:I?Q\d\w*|B?F(?:16|32))\b", name)}
        raise CtxchatError("model", f"{repo} has no {quant} file. Choose from: {', '.join(sorted(quants))}.")
    tensors = [name for name in names if re.fullmatch(r"model[\w-]*\.safetensors", name)]
    if not tensors:
        raise CtxchatError("model", f"{repo} has no GGUF or safetensors weights. Name a GGUF repository.")
    if quant:
        raise CtxchatError("model", f"{repo} has no GGUF files to choose from. Leave out :{quant}.")
    return [*(name for name in _DESCRIPTIONS if name in names), *tensors]


async def _convert(originals: Path, folder: Path, title: str) -> Path:
    """In a child process, which can be stopped at once and takes its memory with it."""
    draft = folder / f"model.{os.getpid()}.part"
    with tempfile.TemporaryFile() as said:
        child = spawn("convert.py", str(originals), str(draft), stdout=subprocess.DEVNULL, stderr=said)
        try:
            while child.poll() is None:
                await asyncio.sleep(0.05)
            if child.returncode == 0:
                return draft.replace(folder / "model.gguf")
        finally:
            end(child)
            draft.unlink(missing_ok=True)
        said.seek(0)
        cause = (
            said.read().decode(errors="replace").strip().rpartition("\n")[2] or "the converter was stopped"
        )
    raise CtxchatError("model", f"Cannot convert {title}: {cause}. Try a GGUF copy of the model instead.")
