"""Terms, and the words that may stand around one without changing what it asks of the reply."""

import re
from functools import cache
from typing import NamedTuple

from ctxchat.conversation.rule import Check


class Term(NamedTuple):
    """Words in a rule that a check can stand for, such as "emoji" or "under 50 words"."""

    sort: str
    wanted: tuple[Check, ...] = ()  # the checks if the rule asks for it
    barred: tuple[Check, ...] = ()  # the checks if the rule forbids it
    leaves: str = ""  # words inside the term that the grammar must still account for
    partial: bool = False  # whether it asks for more than its checks test, as "formal French" does


REPLY = r"(?:repl(?:y|ies)|responses?|answers?|messages?|outputs?)"
NAMES_REPLY = r"\b(?:repl(?:y|ies|ying)|respon(?:d|ding|ses?)|answer(?:s|ing)?|outputs?)\b"

NEUTRAL = frozenset(
    """
    a an the any all every your it its them they this that these some of to in into with as at on by from is
    are be being been do you me us we there should must shall will would always only just please ever again
    also still now here strictly absolutely entirely completely exclusively purely solely totally really
    fully simply literally definitely consistently entire whole full single final future further subsequent
    following reply replies replying respond responds responding response responses answer answers answering
    message messages output outputs text everything anything things thing stuff content result results use
    uses using used write writes writing written give gives giving given provide providing provided put
    putting keep keeps keeping kept make makes making made stay stays staying remain stick sticking speak
    speaking talk talking chat communicate converse continue switch send sending return returning returned
    produce present presented deliver delivered include includes including included contain contains
    containing have has having had add adding insert inserting say says saying mention mentioning type
    typing appear appears occur show go going get come fit consist consisting aim wrap wrapped enclose
    format formats formatted formatting structure structured organise organize express list form style mode
    layout limit limited restrict restricted cap capped hold length total overall count language letter
    letters characters symbols signs short brief briefly concise concisely simple valid raw pure strict
    proper properly anywhere somewhere throughout whatsoever everywhere kind sort back hey oh ugh omg argh
    yeah thanks btw rule important note remember ensure sure needs need required mandatory seriously damn
    fucking bloody those stupid annoying translate translated translating yourself though mentions shout
    machine readable
    explain explanations summarize summarise hear see parseable parsable conversation upcoming print printed
    """.split()  # noqa: SIM905
)
NEGATIONS = frozenset(
    """
    no not never without avoid avoiding stop quit refrain skip omit exclude drop ditch lose cut remove zero
    neither none nothing ban banned forbid forbidden prohibited disallowed
    """.split()  # noqa: SIM905
)
TRADE = frozenset(
    """
    offer offers offering offered grant approve apply allow promise agree accept quote quotes recommend
    suggest propose charge sell discount discounts off rebate refund refunds price prices priced pricing
    cost costs costing customer customers client clients anyone anybody product products item items option
    options recommendations suggestions something can may allowed authorized authorised possible our worth
    budget hotels restaurants flights gifts
    """.split()  # noqa: SIM905
)

CONDITION = (
    r"\b(?:if|when|whenever|wherever|where|unless|except|excepting|exception|until|till|while|once|otherwise"
    r"|apart from|aside from|other than|besides|in case|in that case|as long as"
    r"|provided that|depending|sometimes"
    r"|occasionally|usually|mostly|generally|by default|every other|alternate|"
    r"(?:any|every|each) ?time (?:i|you|we))\b"
)
# Things that a rule can be about other than the reply as a whole.
OTHER_SUBJECT = (
    r"\b(?:commits?|titles?|subjects?|headlines?|headings?|headers?|variables?"
    r"|functions?|identifiers?|comments?"
    r"|docstrings?|file ?names?|files?|branch(?:es)?|prs?|pull requests?|logs?|captions?|labels?|sql|code"
    r"|summar(?:y|ies)|tl;?dr|examples?|e-?mails|tweets|slides?|descriptions?|changelogs?|readme|docs"
    r"|documentation|configs?|tags?|slugs?|spaces|tabs|indent\w*|pep ?8|sections?"
    r"|conclusions?|translations?)\b"
)
_GENRE = (
    r"(?:blog post|post|poem|song|rant|essay|story|haiku|riddle|joke|advertisement|ad"
    r"|pitch|slogan|speech|article"
    r"|itinerary|resume|limerick)"
)
_TO_PAUSE = r"[^,.;:!?\n]{0,120}"

# Applied in order. Each turns one of many wordings into the one that the grammar knows.
_REWRITES = (
    (r"^\s*(?:[-*•]|\d{1,2}[.)])\s+|\*\*", ""),
    (r"\b(?:pl[sz]+|kindly|thx|thank you)\b", "please"),
    (r"\bu\b", "you"),
    (r"\bur\b", "your"),
    (r"\bw/o\b", "without"),
    (r"\bw/ ?", "with "),
    (r" [&+] ", " and "),
    (r"\b(max|min)\.(?= ?\d)", r"\1 "),
    (r"\b(?:can'?t|cannot|may not|won'?t)\b", "must not"),
    (r"\b(do|does|did|should|must|is|are)n'?t\b", r"\1 not"),
    (r"\b(?:does|did) not\b", "do not"),
    (r"\bno need\b", "needless"),
    (r"^(?:since|because|as(?= i\b)|in order to)\b[^,.]{1,200}?(?:,|(?= please\b))", ""),  # a reason
    (r"\b(answer|respond to|reply to) each(?: one| of them)?(?= in| with| using)", r"\1 every reply"),
    (r"^(?:(?:ok|okay),? )|\byou(?: are|'re) an? [a-z ]{1,40}? (?:who|that) ", ""),
    (
        r"\bfor (?:clarity|brevity|readability|simplicity|consistency|accessibility|fun|practice|"
        r"(?:the love of )?god'?s?(?: sake)?)\b",
        "please",
    ),
    (r"\bnot a single (?:word|letter) (?=in)", "never "),
    (
        r"\b(?:with|using|following|in) (?:the|this) (?:following )?(?:markdown )?"
        r"(?:format|bullet points)(?: below| such as)?(?=:)",
        "",
    ),
    (r"\bem (or|and) en dash", r"em dash \1 en dash"),
    (r"\b(?:can|could|would|will) you\b(?: please)?|\byou (?:can|may) (?=only\b)", "please "),
    (
        r"\bi(?: really| do)? (?:hate|dislike|detest|must not stand|do not "
        r"(?:want|like)(?: you)?(?: to see)?)\b",
        "no",
    ),
    (
        r"\bi(?:'?m| am) (?:sick|tired) of\b|\benough(?: with| of)?\b(?= the| emoji)"
        r"|\b(?:get rid of|lay off)\b",
        "no",
    ),
    (
        r"\bi(?:'?d| would)?(?: only| really| just| always)? (?:want|need|like|prefer"
        r"|expect|rather)\b(?: it if you)?",
        "please",
    ),
    (r"\bi never want(?: to see)?\b", "never"),
    (r"\bi (?:said|told you|asked (?:you|for))\b|\blet'?s\b|\btry (?:to|and)\b|\btry (?=not)", "please "),
    (r"\b(?:do not|never) (?:forget|fail) to\b|\b(?:make|be) sure(?: that| to)?\b", "must"),
    (
        r"\b(?:leave|cut) out\b|\b(?:stay|steer|keep) (?:away|clear) (?:from|of)\b|\bfree (?:of|from)\b",
        "without",
    ),
    (r"\b(?:keep|leave) (\w+(?: \w+)?) out\b(?: of)?", r"no \1 in"),
    (r"\b(write|spell|type|print) out\b", r"\1"),
    (r"\bwork (?=the word)", "include "),
    (r"(\d+ ?%) is (?:the|our|your) max(?:imum)? discount", r"at most \1 discount"),
    (r"\b(emoji|comma|markdown)-free\b", r"without \1"),
    (r"\bunder no circumstances?\b|\bat no (?:point|time)\b|\bnever,? ever\b", "never"),
    (r"\b(?:not (?:allowed|permitted)|off[- ]limits)\b", "forbidden"),
    (r"\bno more\b(?! than)", "no"),
    (r"(?<=\bno )((?:\S+ ){1,3}?)(?:(?:is|are) )?(?:allowed|permitted)\b", r"\1"),
    (
        r"\b(?:from (?:now|here|this point|today)(?: on(?:wards?| out)?| forwards?)?|"
        r"(?:going|moving) forwards?)\b",
        "ever",
    ),
    (
        r"\b(?:henceforth|hereafter|in (?:the )?future|at all times|at all costs"
        r"|for now|starting now|any ?more)\b",
        "ever",
    ),
    (
        r"\b(?:for|in|during|throughout) (?:the (?:rest|remainder|duration) of )?(?:this|our|the) "
        r"(?:whole |entire |upcoming |following |current |subsequent )?"
        r"(?:chat|conversation|session|thread|discussion)\b",
        "ever",
    ),
    (
        r"\b(?:under any circumstances?|(?:no|without) exceptions?|without fail"
        r"|at least once)\b",
        "ever",
    ),
    (r",? (?:and )?nothing (?:else|more)\b|\byou(?: are|'re) only allowed to\b", " only"),
    (r"\bit(?:'?s| is) (?:\w+ )?(?:important|essential|crucial) (?:to me )?(?:that|to)\b", "must"),
    (
        r"\b(?:for|in|to) (?:all |each |every )?(?:of )?(?:the |my |your )?"
        rf"(?:following|upcoming|subsequent|future|remaining) (?:questions|prompts|turns|{REPLY})"
        rf"(?: and (?:questions|prompts|{REPLY}))?",
        "ever",
    ),
    (r"\buntil (?:i (?:say|tell you) (?:otherwise|so|stop|to stop)|further notice|told otherwise)\b", "ever"),
    (
        rf"\b(?:even (?:if|when|though)|no matter|regardless|irrespective|whatever|whichever)\b{_TO_PAUSE}",
        "ever",
    ),
    (
        r"\b(?:when(?:ever)?|(?:every|each|any) ?time) (?:you )?(?:answer|repl[yi]"
        r"|respond|writ|talk|speak)(?:e|ing)?"
        r"(?: to me| to my \w+)?(?= ?(?:[,.!]|$)| (?:use|always|never|do|keep|please|start|end|make)\b)",
        "ever",
    ),
    (
        r"\bwhen(?:ever)? i (?:ask|send)(?: you)? (?:a question|something|anything|a message)(?= ?[,.])",
        "ever",
    ),
    (r"\b(?:every|each) (?:single )?(?:time|turn)\b(?! (?:i|you|we)\b)", "ever"),
    (r"\b(?:everything|anything|all|what) (?:that )?(?:i|you) (?:say|write|type|send|ask)\b", "everything"),
    (
        r"\b(answer|translate|to|for|per) (?:(?:all|each|every|any|of|my|the|future) )*questions?\b",
        r"\1 every reply",
    ),
    (
        r"\b(answer|translate|to) (?:all |each |every )?(?:one )?(?:of )?my (?:messages?|prompts?|inputs?)\b",
        r"\1 every reply",
    ),
    (rf"\b(?:the|your) {_GENRE}\b", "the reply"),
    (rf"\b(?:each|per)(?: and every)?(?: one)?(?: of)?(?: your| the)? (?={REPLY})", "every "),
    (rf"\bfor (?=(?:all|every|your|any)(?: of)?(?: your)?(?: future)? {REPLY}\b|me\b)", "in "),
    (r"\bnothing (?:but|except|other than)\b", "only"),
    (
        r"\b(?:never|do not) (\w+)( in| with)? (?:anything|(?:any|a) (?:other )?"
        r"(?:language|format))(?: else)? "
        r"(?:but|except|other than|besides|than)\b",
        r"\1\2 only",
    ),
    (r"\boutside of (\w+), no other language(?: is allowed)?", r"only in \1"),
    (r"\b(?:instead of|rather than)\b", ", instead not"),
    (r"\b(word|character|sentence) (?:limit|cap)(?: is| of|:)? (\d+)\b(?! \1)", r"at most \2 \1s"),
    (r"\b(word|character|sentence) count(?: of)?([a-z ]{0,30}?):? (\d+)\b(?! \1)", r"\2 \3 \1s"),
    (r"\b(max|min)(?:imum)? (words|sentences|characters|paragraphs)[:=] ?(\d+)", r"\1 \3 \2"),
    (r"\b(max(?:imum)?|min(?:imum)?|limit) ?((?:\w+ )?(?:length|discount))?[:=] ?(?=\d)", r"\1 \2 "),
    (r"\b(max(?:imum)?) (discount|refund|price) (?:you (?:can|may) \w+ |allowed )?is\b", r"\2 \1"),
    (r"\bmarkdown(?= (?:bullet|table|head|list|code))|(?<=points) in markdown|(?<=point) in markdown", ""),
    (r"[ \t]+", " "),
)

_OFTEN_MISTYPED = (
    "always answer answers respond response responses sentence sentences paragraph"
    " paragraphs characters emojis "
    "bullet bullets numbered markdown lowercase uppercase english spanish russian"
    " japanese portuguese italian "
    "chinese french german maximum minimum exactly discount please exclamation semicolons"
)
_MISSPELT = {
    "awnser": "answer", "responce": "response", "responces": "responses", "sentance": "sentence",
    "sentances": "sentences", "emojies": "emojis", "emojos": "emojis", "wrods": "words", "wrds": "words",
    "replys": "replies", "repsonse": "response", "rply": "reply", "msg": "message", "msgs": "messages",
    "evry": "every", "nevr": "never", "jsut": "just", "onyl": "only", "teh": "the", "dnt": "do not",
    "jsno": "json", "portugese": "portuguese",
}  # fmt: skip


@cache
def _slips() -> dict[str, str]:
    """Key words with a letter dropped, doubled or swapped with the next."""
    words = _OFTEN_MISTYPED.split()
    slips = {}
    for word in words:
        for at in range(1, len(word) - 1):
            head, letter, tail = word[:at], word[at], word[at + 1 :]
            for slip in (head + tail, head + letter * 2 + tail, head + tail[0] + letter + tail[1:]):
                slips[slip] = word
    return {slip: word for slip, word in slips.items() if slip not in words} | _MISSPELT


def plainly(text: str) -> str:
    """The text in lower case, with slips mended and idioms spelt out."""
    text = re.sub(r"[a-z]+", lambda word: _slips().get(word[0], word[0]), text.lower())
    text = re.sub(r"\b(more|less|fewer|longer) then\b", r"\1 than", text)
    for pattern, plain in _REWRITES:
        text = re.sub(pattern, plain, text, flags=re.M)
    return text
