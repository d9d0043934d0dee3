"""What a `builtin/...` name stands for, and where its weights are on disk."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ctxchat.errors import UsageError
from ctxchat.settings import paths
from ctxchat.text import suggest

USUAL_QUANT = "Q4_K_M"
SHARD = re.compile(r"-(\d{5})-of-\d{5}\.gguf$", re.IGNORECASE)
_REPO = re.compile(r"(\w[\w.-]{0,95}/\w[\w.-]{0,95})(?::(\w[\w.-]{0,63}))?", re.ASCII)


@dataclass(frozen=True)
class ModelSource:
    """A repository on Hugging Face, or a file or folder of the user's."""

    repo: str | None = None
    quant: str | None = None
    path: Path | None = None
    window: int = 16_384  # more costs memory; the engine lowers it to what the model was trained on
    tiny: bool = False
    label: str = ""  # in the list of models on offer, which holds only those that have been run
    download: str = ""


NAMED = {
    "smollm2": ModelSource(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        window=8192,
        tiny=True,
        label="SmolLM2 135M: tiny, for lessons",
        download="270 MB",
    ),
    "smollm2-1.7b": ModelSource(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        window=8192,
        label="SmolLM2 1.7B: slower, but better",
        download="3.4 GB",
    ),
    "qwen3-4b": ModelSource("Qwen/Qwen3-4B-GGUF", USUAL_QUANT),
}


def source_of(model: str) -> ModelSource:
    """Read what follows `builtin/`. A path that is missing is reported when the weights are needed."""
    if model.lower() in NAMED:
        return NAMED[model.lower()]
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (pathlib's raises for an unknown ~user)
    is_path = path.is_absolute() or model.startswith((".", "~")) or model.lower().endswith(".gguf")
    if is_path or (model and os.path.exists(path)):  # noqa: PTH110 (pathlib's raises for a name that is too long)
        return ModelSource(path=path.absolute())
    found = _REPO.fullmatch(model)
    if not found or re.search(r"--|\.\.|[-.](/|$)|\.git$", found[1]):  # as the hub has it
        raise UsageError(
            f"There is no built-in model {model!r}. {suggest(model, NAMED)} "
            "builtin/PATH.gguf, builtin/FOLDER and builtin/OWNER/REPO[:QUANT] work too."
        )
    repo, quant = found[1], found[2] and found[2].upper()
    same = (named for named in NAMED.values() if (named.repo, named.quant) == (repo, quant))
    return next(same, ModelSource(repo, quant))


def models_dir() -> Path:
    return paths.cache_dir() / "models"


def cache_folder(source: ModelSource) -> Path:
    """Where downloaded or converted weights are kept."""
    if source.path is None:
        return models_dir() / "--".join([*str(source.repo).split("/"), *filter(None, [source.quant])])
    # A folder that is edited is converted again.
    files = sorted(file for file in source.path.iterdir() if file.is_file())
    state = [str(source.path.resolve()), *((f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in files)]
    return models_dir() / f"folder--{hashlib.sha256(ascii(state).encode()).hexdigest()[:16]}"


def pick_gguf(names: Iterable[str], quant: str | None = None) -> str | None:
    """The file to load: of that quantisation, else of the usual one, else the first."""
    models = sorted(name for name in names if _starts_a_model(PurePosixPath(name).name))
    word = re.compile(rf"(?:^|[-./_]){re.escape(quant or USUAL_QUANT)}[-./]", re.IGNORECASE)
    matches = [name for name in models if word.search(name)]
    return next(iter(matches if quant else matches or models), None)


def gguf_in(folder: Path) -> Path | None:
    name = pick_gguf(file.name for file in folder.iterdir()) if folder.is_dir() else None
    return folder / name if name else None


def _starts_a_model(name: str) -> bool:
    shard = SHARD.search(name)
    is_model = name.lower().endswith(".gguf") and "mmproj" not in name.lower() and not name.startswith(".")
    return is_model and (not shard or int(shard[1]) == 1)
