"""`ctxchat why`: what became of a rule or phrase."""

import click

from ctxchat.cli import output
from ctxchat.cli.flags import session_names
from ctxchat.cli.sessions import open_store
from ctxchat.text import one_line, storable


@click.command()
@click.argument("session", shell_complete=session_names)
@click.argument("text")
@click.option("--request", type=int, metavar="N", help="By default the last chat request.")
@click.option(
    "--judge", is_flag=True, help="Ask a model whether the reply kept a rule that code cannot check."
)
@click.option("--json", "as_json", is_flag=True, help="Print the verdict and its evidence as JSON.")
def why(session: str, text: str, request: int | None, judge: bool, as_json: bool) -> None:
    """Say what became of a rule or phrase. TEXT may be in your own words."""
    from ctxchat.chat.following import usable
    from ctxchat.chat.why import story
    from ctxchat.chat.why.diagnosis import diagnose

    if judge:
        _judge(session, storable(text), request)
    with open_store() as store:
        reader = store.read(session)
        found = diagnose(reader, storable(text), request)
        if as_json:
            output.write_json(story.as_json(found))
            return
        output.write(story.tell(found) + "\n")
        if cures := usable(story.cures(found, reader.state), reader.state.setup):
            output.write(f"In `ctxchat -r {reader.name}` you can:\n")
            output.write("".join(f"  {each.label}: {one_line(each.command, 200)}\n" for each in cures))


def _judge(session: str, text: str, request: int | None) -> None:
    from ctxchat.chat.api import Chat
    from ctxchat.chat.opening import ChatOptions
    from ctxchat.chat.why.diagnosis import diagnose
    from ctxchat.chat.why.inquiry import judged
    from ctxchat.cli.headless import run_chat

    async def work(chat: Chat) -> int:
        await judged(chat.session, [diagnose(chat.session.log, text, request)])
        return 0

    run_chat(ChatOptions(session=session), work)
