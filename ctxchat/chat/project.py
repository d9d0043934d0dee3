"""The working folder's instructions for a model. They can add words, and nothing else."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from ctxchat.chat.chat import Chat
from ctxchat.conversation.message import Document
from ctxchat.conversation.setup import Setup
from ctxchat.errors import CtxchatError
from ctxchat.text import read_text, storable

NAMES = ("AGENTS.md", "CLAUDE.md")
LIMIT = 1_000_000


def with_project(chat: Chat, setup: Setup) -> Setup:
    """The setup with the project file as it is now. Call it only at a break."""
    if not chat.reads_project:
        return setup
    try:
        folder = Path.cwd().resolve()
        path = next((folder / name for name in NAMES if (folder / name).is_file()), None)
        # A cloned repository could otherwise have any of the user's files sent to the model.
        if path and not path.resolve().is_relative_to(folder):
            raise CtxchatError("file", f"{path} is a link to outside its folder. Copy the text into it.")
        text = read_text(path, LIMIT, partial(chat.notice, once=True)).strip() if path else ""
    except (CtxchatError, OSError) as error:
        chat.notice(f"The project's instructions were not read. {error}", warning=True, once=True)
        return setup
    here = storable(str(folder))
    if path and text:
        return replace(setup, project=Document(path.name, text), project_folder=here)
    # A chat resumed in another folder keeps the instructions that it had.
    return replace(setup, project=None, project_folder="") if setup.project_folder == here else setup
