"""Guided lessons: their files, what the record says after a step, and the player."""

from pathlib import Path

# In the order of teaching. Each is NAME.toml in this folder.
FIXES = ("retrieval", "losses", "delegate", "menu", "clock")  # common fixes, each of which fails silently
SHIPPED = ("sent", "window", "summary", "ignored", "cache", "reset", *FIXES, "yours")


def shipped(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.toml")
