"""Where ctxchat keeps its files."""

import os
from pathlib import Path

import platformdirs


def _home() -> Path | None:
    home = os.environ.get("CTXCHAT_HOME")
    return Path(home).expanduser() if home else None


def config_dir() -> Path:
    return _home() or platformdirs.user_config_path("ctxchat", appauthor=False)


def data_dir() -> Path:
    return _home() or platformdirs.user_data_path("ctxchat", appauthor=False)


def cache_dir() -> Path:
    """Models stay here whatever CTXCHAT_HOME says, so that they are downloaded once."""
    return platformdirs.user_cache_path("ctxchat", appauthor=False)


def config_file() -> Path:
    return config_dir() / "config.toml"


def remembered_file() -> Path:
    return config_dir() / "remembered.toml"


def mcp_file() -> Path:
    return config_dir() / "mcp.json"


def sign_in_dir() -> Path:
    return data_dir() / "mcp-auth"


def store_file() -> Path:
    return data_dir() / "sessions.db"


def log_dir() -> Path:
    return data_dir() / "logs"
