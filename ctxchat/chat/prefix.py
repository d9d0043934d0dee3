"""What leads a request: the project's instructions, the library and the tools, which change at a break."""

from ctxchat.chat import library, server_compaction
from ctxchat.chat.host import Offer
from ctxchat.chat.project import with_project
from ctxchat.chat.refusals import stop_sending_images
from ctxchat.chat.session import Session
from ctxchat.chat.tools import offered, specs
from ctxchat.conversation.events import SetupChanged
from ctxchat.conversation.setup import Setup


async def reload_prefix(session: Session, setup: Setup) -> None:
    """Go on with `setup`. The prefix changes anyway, so the project file, library and tools are read anew."""
    if (setup := with_project(session, setup)) != session.setup:
        session.append(SetupChanged(setup))
    server_compaction.rebuild(session)
    await reload_tools(session)


async def reload_tools(session: Session, *, library_too: bool = True) -> None:
    await offered.connect(session)
    if library_too:
        await library.refresh(session)
    session.configure(tools=offered.tool_list(session))


async def prepare_turn(session: Session) -> str:
    """Get the tools and the library ready for the newest message. Gives what retrieval chose, in words."""
    server_compaction.rebuild(session)
    state = session.state
    blind = state.setup.reads_images and not session.profile.reads_images
    if blind and any(entry.message.images for entry in state.entries):
        stop_sending_images(session)
    if session.parent or not session.log.requests.last_chat():
        await reload_tools(session)
    else:
        await offered.connect(session)
        if offered.tool_list(session) != session.setup.tools:
            text = "The tools on offer have changed. The model is told at the next cut."
            session.notice(text, Offer("take them up now", "/tools reload"), once=True)
    remark = await library.retrieve(session)
    if any(
        line.kind == "retrieved" and line.id == library.MENU for line in session.state.entries[-1].addenda
    ):
        offered.switch_on(session, specs.OPEN.name)
    return remark
