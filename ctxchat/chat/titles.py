"""A chat's title: the first thing that the user said which has a subject. No model is asked."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ctxchat.chat.session import Session
from ctxchat.conversation.message import Message
from ctxchat.fences import FENCED_BLOCK
from ctxchat.rules.sentences import sentences
from ctxchat.rules.words import telling_words
from ctxchat.store.log import TITLE_LENGTH, opening_words

_MOST_TURNS = 8
_MOST_READ = 2000  # characters at each end of a message
_PASTED = 8  # lines
_LEAD_IN = re.compile(
    r"""(?:(?:(?:hi|hello|hey|good\ (?:morning|afternoon|evening))(?:\ (?:there|claude|chatgpt|again))?
    |ok(?:ay)?|so|well|also|now|please|thanks|quick\ question|(?:can|could|would|will)\ you
    |help\ me(?:\ (?:to|with|understand))?|i\ need\ (?:some\ |your\ )?help(?:\ (?:to|with))?
    |i(?:\ would|['’]d)\ like(?:\ you)?\ to|i\ (?:need|want)(?:\ you)?\ to|i\ was\ wondering
    |tell\ me(?:\ about)?|let['’]?s)[,:!\s]+)+""",
    re.IGNORECASE | re.VERBOSE,
)
_TASK = re.compile(
    r"(?:write|compose|draft|create|make|provide|give me|generate) (?:me )?an? ", re.IGNORECASE
)
_SMALL_TALK = frozenset(
    """
    hi hello hey good morning afternoon evening thanks thank ok okay yes sure help quick question questions
    test testing here look doing today claude chatgpt hola bonjour salut hallo ciao ola oi привет
    """.split()  # noqa: SIM905
)
_GREETING = re.compile("你好|こんにちは")


def retitle(session: Session) -> None:
    """Improve on the first message's opening words, which the store gives. Any other title stays."""
    log = session.log
    if session.state.turns > _MOST_TURNS:
        return
    asked = [each for each in islice(log.messages(), 8 * _MOST_TURNS) if each.role == "user"]
    if log.title == next(filter(None, (opening_words(each.text) for each in asked)), ""):
        rules = [rule.text for rule in session.state.rules if rule.status != "suggested"]
        if title := next(filter(None, (title_of(each, rules) for each in asked)), ""):
            log.rename(title)


def title_of(message: Message, rules: Sequence[str] = ()) -> str:
    """One stretch of the message, so that /redact can tell where a title came from. "" for small talk."""
    for sentence in _candidates(message.own_text):
        is_rule = any(rule in sentence and len(rule) * 2 > len(sentence) for rule in rules)
        lead = _LEAD_IN.match(sentence)
        subject = sentence[lead.end() if lead else 0 :]
        if len(subject) > TITLE_LENGTH and (task := _TASK.match(subject)):
            subject = subject[task.end() :]
        letters = sum(each.isalpha() or each == " " for each in subject)
        telling = telling_words(_GREETING.sub("", subject), _SMALL_TALK)
        if not is_rule and telling and letters > 0.6 * len(subject):
            if subject != sentence and subject.split()[0].isalpha() and subject.split()[0].islower():
                subject = subject[0].upper() + subject[1:]
            title = opening_words(subject.rstrip(":,"))
            return re.sub("[,;:]…$", "…", title)
    return message.documents[0].name if message.documents else ""


def _candidates(text: str) -> Iterator[str]:
    lines = text[-_MOST_READ:].strip().splitlines()
    if len(lines) > _PASTED and lines[-1].endswith(("?", "？")):  # a question under something pasted
        yield " ".join(lines[-1].split())
    prose = re.sub(FENCED_BLOCK, "\n\n", text[:_MOST_READ], flags=re.MULTILINE)
    yield from (" ".join(prose[start:end].lstrip("#>*- ").split()) for start, end in sentences(prose))
