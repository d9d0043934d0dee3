"""Telling an app's chats apart, and its side calls from their main line."""

import json
import re
from collections import deque
from collections.abc import Mapping
from hashlib import blake2b

from ctxchat.chat.services import Services
from ctxchat.chat.session import Session
from ctxchat.conversation.request import Purpose
from ctxchat.conversation.rule import Rule
from ctxchat.errors import CtxchatError
from ctxchat.store.log import Log
from ctxchat.watch.guard import Addition
from ctxchat.watch.history import History
from ctxchat.watch.matching import align
from ctxchat.watch.reading import AppRequest
from ctxchat.watch.summaries import SUMMARY_WORDS, has_heading, holds, unmasked_reply
from ctxchat.watch.traffic import WatchOptions

# The headers that name the chat that a sub-agent works for, those that mark one, and those that name a chat.
_PARENTS = ("x-opencode-parent-session-id", "x-parent-session-id", "x-codex-parent-thread-id")
_SUB_AGENTS = (*_PARENTS, "x-claude-code-agent-id", "x-openai-subagent")
_NAMES = (
    *_PARENTS,
    "x-claude-code-session-id",
    "x-opencode-session-id",
    "thread-id",
    "session-id",
    "session_id",
)
_TITLE = re.compile(
    r"(?is)\btitle generator\b|\bYou are naming a\b.{0,20}\bsession\b"
    r"|\b(?:generate|write|create|give|suggest|extract|come up with)\b.{0,60}\btitle\b"
    r".{0,100}\b(?:conversation|chat|session|thread|topic)"
)
_OPEN = 64  # chats that are kept in memory
_RESUMABLE = 4  # the latest chats of earlier watches that a request with no name is compared with
_QUOTATION = 15  # characters from which finding a message inside another is no accident


class WatchedChat:
    def __init__(self, session: Session, name: str) -> None:
        self.session = session
        self.name = name  # a digest of what the app calls it; "" if it gives no name
        self.history = History(session)
        self.responses: deque[str] = deque(maxlen=50)  # their ids, by which a request may go on from one
        self.open_calls = 0
        self.is_seen = False  # in this watch's traffic
        requests = session.log.requests
        blocks = requests.working_set(last).blocks if (last := requests.last_chat()) else ()
        self.additions = [Addition(block.message, block.text) for block in blocks if block.kind == "rider"]


class WatchedChats:
    def __init__(self, services: Services, options: WatchOptions) -> None:
        self._services, self._options = services, options
        self._open: list[WatchedChat] = []  # the one used last comes first
        self._earlier = services.store.watched("", _RESUMABLE)

    def find(self, request: AppRequest, headers: Mapping[str, str]) -> tuple[WatchedChat, Purpose]:
        given = next(filter(None, map(headers.get, _NAMES)), request.name)
        delegated = any(name in headers for name in _SUB_AGENTS)
        chat, purpose = self._named(given, request) if given else self._unnamed(request)
        self._open = [chat, *(each for each in self._open if each is not chat)]
        for each in self._open[_OPEN:]:
            if not each.open_calls:
                self.close(each)
        if not chat.is_seen:
            chat.is_seen = True
            for text in self._options.pins:
                chat.session.pin(Rule(0, text, origin="set"))
        return chat, "delegate" if delegated and not request.asks else request.asks or purpose

    def _named(self, given: str, request: AppRequest) -> tuple[WatchedChat, Purpose]:
        name = blake2b(given.encode(), digest_size=12).hexdigest()
        chat = next((each for each in self._open if each.name == name), None)
        chat = chat or self._resume(self._services.store.watched(name, 1), name) or self._start(name)
        chat.session.log.catch_up()
        state = chat.session.state
        # An agent's own turns offer its tools. A side call has none, or one such as a web search.
        own, offered = ({tool.name for tool in tools} for tools in (state.setup.tools, request.tools))
        as_usual = bool(offered) and 2 * len(own & offered) >= len(own)
        if request.continues or as_usual or align(state.entries, request.turns).is_same_chat:
            return chat, "chat"
        return chat, _purpose_in(chat, request) or (_side_purpose(request) if state.setup.tools else "chat")

    def _unnamed(self, request: AppRequest) -> tuple[WatchedChat, Purpose]:
        if request.continues:
            chat = next((each for each in self._open if request.continues in each.responses), None)
            return chat or self._start(""), "chat"
        if len(request.turns) > 1:
            while self._earlier and len(self._open) < _OPEN:
                self._resume([self._earlier.pop(0)], "")
        chats = [each for each in self._open if not each.name]
        for chat in chats:
            chat.session.log.catch_up()
        fits = [(align(chat.session.state.entries, request.turns), chat) for chat in chats]
        # While a request is still being answered, the same again is another chat's, and no retry.
        fits = [(found, chat) for found, chat in fits if found.new or not chat.open_calls]
        if fits := [(found, chat) for found, chat in fits if found.is_same_chat]:
            return max(fits, key=lambda fit: (fit[0].exact, -len(fit[0].tail)))[1], "chat"
        for chat in chats:
            # A call for a title, or for the next summary, may hold the last summary too.
            aside = len(request.turns) == 1 and (_purpose_in(chat, request) or _asks_for_title(request))
            if not aside and _has_summary_of(chat, request):
                return chat, "chat"
        for chat in chats:
            if purpose := _purpose_in(chat, request):
                return chat, purpose
        # A summary that was written elsewhere can only be of the one chat that this watch has seen.
        if len(seen := [chat for chat in chats if chat.is_seen]) == 1 and has_heading(request):
            return seen[0], "chat"
        # A title may be asked for before the first turn, which then finds its chat waiting.
        waiting = next((chat for chat in chats if not chat.session.state.latest), None)
        if request.asks or _asks_for_title(request):
            return waiting or (chats[0] if request.asks and chats else self._start("")), "side"
        return waiting or self._start(""), "chat"

    def _start(self, name: str) -> WatchedChat:
        return self._opened(self._services.store.create(watched=name), name)

    def _resume(self, sessions: list[str], name: str) -> WatchedChat | None:
        for session in sessions:
            try:
                log = self._services.store.open(session)
                log.hold()
            except CtxchatError:  # Another watch has it.
                continue
            return self._opened(log, name)
        return None

    def _opened(self, log: Log, name: str) -> WatchedChat:
        self._open.append(chat := WatchedChat(Session(self._services, log), name))
        return chat

    def close(self, chat: WatchedChat) -> None:
        self._open.remove(chat)
        self._services.store.release(chat.session.log)

    def close_all(self) -> None:
        for chat in list(self._open):
            self.close(chat)


def _has_summary_of(chat: WatchedChat, request: AppRequest) -> bool:
    state = chat.session.state
    answers = [*chat.history.answers(), *(summary.text for summary in state.head.summaries)]
    unmasked = unmasked_reply(state, request) or chat.history.unmasked_call(request)
    return bool(unmasked) or any(holds(request, state, each) for each in answers)


def _purpose_in(chat: WatchedChat, request: AppRequest) -> Purpose | None:
    """What a request that does not go on from a chat does for it, if it shows that."""
    recent = [entry.message for entry in chat.session.state.entries[-30:]]
    turns = request.turns
    task = turns[0].text.strip() if turns else ""
    if len(task) >= _QUOTATION:
        spellings = {json.dumps(task), json.dumps(task, ensure_ascii=False)}
        if any(each in call.arguments for message in recent for call in message.calls for each in spellings):
            return "delegate"
    if len(turns) > 2 or any(part.turn.role != "user" for part in turns):
        return None
    text = "\n".join(part.text for part in turns)
    quoted = [each for each in recent if len(each.text) >= _QUOTATION and each.text.strip() in text]
    titles = _asks_for_title(request)
    # One quoted question may be a new chat that starts in the same way.
    if (
        any(each.role == "assistant" for each in quoted)
        or len(quoted) > 1
        or (titles and (quoted or chat.name))
    ):
        return _side_purpose(request)
    return None


def _asks_for_title(request: AppRequest) -> bool:
    texts = (request.system, *(part.text for part in request.turns))
    return not request.tools and len(texts) < 4 and any(_TITLE.search(text[:600]) for text in texts)


def _side_purpose(request: AppRequest) -> Purpose:
    texts = (request.system, *(part.text for part in request.turns[-1:]))
    summarises = any(SUMMARY_WORDS.search(text[:600] + text[-600:]) for text in texts)
    return "summary" if summarises and not _asks_for_title(request) else "side"
