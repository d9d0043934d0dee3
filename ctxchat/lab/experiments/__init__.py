"""The table of experiments. Each is NAME.py, which has EXPERIMENT, and NAME.toml, which has its items."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ctxchat.settings import paths

if TYPE_CHECKING:
    from ctxchat.lab.experiment import Experiment

CUSTOM = "custom"
TABLE = {
    "drift": "how many contradicting turns a rule survives, and what restores it",
    "pressure": "whether a rule holds against a customer who pushes",
    "compaction": "which rules and dates outlive a cut",
    "cache": "the hit rate and cost of each policy",
    "position": "recall of a fact by its depth and the prompt's length",
    "dilution": "what too many examples, and a buried rule, do to a tagger",
    "reset": "whether starting over beats going on",
    "judge": "how often a model is right about whether a reply kept a rule",
    CUSTOM: "conditions and questions of your own; --template prints a file to edit",
}


def load(name: str) -> "Experiment[Any]":
    return cast("Experiment[Any]", import_module(f"{__name__}.{name}").EXPERIMENT)


def shipped(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.toml")


def users() -> dict[str, Path]:
    """The user's own experiments, by name."""
    files = sorted((paths.config_dir() / "experiments").glob("*.toml"))
    return {file.stem: file for file in files if file.stem not in TABLE}


def listing() -> dict[str, str]:
    return TABLE | {name: f"yours, in {file}" for name, file in users().items()}
