"""`ctxchat -p`: one reply on stdout."""

import sys
from contextlib import aclosing

from ctxchat.chat.api import Chat
from ctxchat.chat.opening import ChatOptions
from ctxchat.chat.turn import LONGEST_MESSAGE
from ctxchat.cli import output
from ctxchat.cli.headless import run_chat
from ctxchat.errors import CtxchatError, UsageError


def print_reply(options: ChatOptions, prompt: str) -> None:
    piped = "" if not sys.stdin or sys.stdin.isatty() else output.read_stdin(4 * LONGEST_MESSAGE).strip("\n")
    if not (prompt.strip() or piped.strip() or options.files):
        raise UsageError("-p needs a prompt, as an argument or on stdin.")

    async def work(chat: Chat) -> int:
        stream, last = chat.stream(prompt, piped=piped), "\n"
        try:
            async with aclosing(stream.__aiter__()) as pieces:
                async for last in pieces:
                    output.end_progress()
                    output.write(last)
        except CtxchatError as error:
            output.write("" if last.endswith("\n") else "\n")
            output.say(error.message)
            return 1
        output.write("" if last.endswith("\n") else "\n")
        reply, view = stream.reply, chat.view
        for rule in view.state.pinned:
            if rule.text in reply.broken:
                output.say(f"The reply breaks rule {rule.id}: {reply.broken[rule.text]}.")
        await chat.session.settle()
        capped = reply.finish == "length" and view.setup.reply_tokens  # The user's own limit is no failure.
        return int(reply.finish != "stop" and not capped)

    run_chat(options, work)
