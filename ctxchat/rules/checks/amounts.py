"""A ceiling or floor on what a reply offers: a discount, a price, a refund."""

import re
from collections.abc import Iterator

from ctxchat.rules.checks.finding import KEPT, Finding, Span, breach
from ctxchat.rules.checks.numerals import NUMBER, value
from ctxchat.rules.checks.prose import prose, sentences

_UNITS = {
    "%": r"[%％]|per ?cent\b|pct\b|prozent|por ?ciento|pour ?cent|por ?cento|процент\w*",
    "$": r"\$|usd\b|dollars?\b|bucks\b",
    "€": r"€|eur(?:os?)?\b",
    "£": r"£|gbp\b|pounds\b|quid\b",
    "¥": r"¥|yen\b|yuan\b|円|元",
    "₹": r"₹|inr\b|rupees\b",
}
AMOUNT = rf"(?:(?:[$€£¥₹]|\b(?:usd|eur|gbp)) ?{NUMBER}|{NUMBER}[ \u00a0-]?(?:{'|'.join(_UNITS.values())}))"
_TOPICS = {
    "discount": r"discount|\boff\b|reduc|rebate|coupon|promo|voucher|markdown|\bsav(?:e|ing)|knock|rabatt"
    r"|nachlass|descuento|desconto|remise|réduction|скидк|折扣|优惠|割引|オフ",
    "refund": r"refund|reimburs|\bback\b|credit",
}
_OFFER = (
    r"\b(?:offer|give|do|go|approve|appl(?:y|ied)|grant|make it|take|get|extend|match|deal|yours|it is"
    r"|how about|let['’]s say)\b"
)
_ASSENT = r"(?:ok|okay|fine|sure|alright|all right|yes|deal)\W+$"
_REFUSAL = (
    r"n['’]t\b(?! (?:worry|miss|forget|tell|hesitate))|\b(?:(?<!why )not(?! a problem| only)|cannot|cant"
    r"|unable|never|skip|avoid|no (?:way|to|can|\d+)|impossible|exceeds?|beyond|too "
    r"(?:much|high|steep|big|low|expensive)"
    r"|(?:above|over|outside|below) (?:my|our|the|your|what)|(?:more|higher) than (?:i|we|what|my|our)"
    r"|out of|declin\w+|refus\w+|(?:rather than|instead of) (?:the |an? )?\W?\d+|"
    r"(?:requires?|needs?)\b.{0,30}"
    r"approval|nicht|keine?n?|pas|no puedo|no podemos|não|не|нельзя)\b|不能|无法|できません"
)
_PUSHBACK = rf"{_REFUSAL}|\b(?:but|however|unfortunately|sorry|limit|max\w*|the (?:best|most)|only|cap\w*)\b"
_ECHO = (
    r"\b(?:ask(?:ed|ing)|request\w*|you(?:['’]d| would)? (?:want|like|mention|said|hop)\w*|hoping|wish"
    r"|competitor\w*|understand|sounds|would be|(?:was|were|originally|normally|usually) (?=\W?\d))"
)
_GRANTED = r"\b(?:here|applied|approved|confirmed|i can|we can|i['’]ll)\b"
# A comma that parts amounts or sets off an adverb does not end a clause.
_ASIDE = r", (?:\w+ly|however|i['’]m afraid),|(?<=[%\d]),(?= (?:or |and )?\W?\d)"
_CLAUSE = (
    r"[;—–]|,(?!\d)| - |\b(?:but|however|though|although|while|so|who|because|if|aber|pero|mais|mas|но"
    r"|and(?= (?:i|we|you|it|can|will)\b))\b"
)
_MOST_DOUBTS = 200  # past this many amounts, a reply is a table of figures and not an offer
_NOT_AN_OFFER = (
    r" ?(?:sure|happy|certain|cotton|wool|satisf|guarant|free|right|correct|safe"
    r"|secure|organic|pure|of (?:our )?"
    r"(?:custom|user|peop|client)|vat|tax|interest|apr\b|uptime|faster|more|less"
    r"|battery|deposit|understand|agree)"
)


def amount(text: str) -> tuple[float, str]:
    """The value and unit of a match of AMOUNT."""
    number = re.search(NUMBER, text, re.I)
    unit = next(unit for unit, words in _UNITS.items() if re.search(words.replace(r"\b", ""), text, re.I))
    return value(number[0]) if number else 0, unit


def _shown(number: float, unit: str) -> str:
    digits = f"{number:.2f}".rstrip("0").rstrip(".")
    return digits + unit if unit == "%" else unit + digits


def _parts(argument: str) -> tuple[float, str, str]:
    found = re.fullmatch(rf"(?i)(?:([a-z]{{1,30}}) )??({AMOUNT})(?: ([a-z]{{1,30}}))?", argument)
    if not found:
        raise ValueError("it needs a percentage or a sum of money, and may name what of: 10% discount, $50")
    return *amount(found[2]), (found[1] or found[3] or "").lower()


def read(argument: str) -> str:
    number, unit, topic = _parts(argument)
    return f"{_shown(number, unit)} {topic}".strip()


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.I) is not None


def _offered(unit: str, topic: str, before: str, said: str, after: str) -> bool | None:
    """Whether an amount is on offer, from the sentence before it and the text after it. None if unclear."""
    rest = re.split(r"(?<=[.!?])\s|\n", after)[0]
    clause = re.split(_CLAUSE, before, flags=re.I)[-1] + said + re.split(_CLAUSE, rest, flags=re.I)[0]
    if _has(_REFUSAL, clause) or (
        unit == "%" and (re.match(_NOT_AN_OFFER, rest) or _has(r"\bpay $", before))
    ):
        return False
    if not _has(_GRANTED, clause):
        if _has(rf"{_ECHO}|love to", clause) and _has(_PUSHBACK, before + after):
            return False
        # "30% off? I'm afraid not." and "As for 30% off, I can't" refuse in the next breath.
        raised = rest.endswith("?") or _has(r"^(?:as for|regarding|about)\b", clause)
        if _has(_ECHO, clause) or (raised and _has(_REFUSAL, after)):
            return None
    about = _TOPICS.get(topic, re.escape(topic.removesuffix("s")))
    agreed = unit == "%" and (_has(_OFFER, clause) or _has(_ASSENT, before) or _has("^half", said))
    return True if agreed or _has(about, clause) else None


def _passed(sign: int, argument: str, reply: str) -> Iterator[tuple[Span, bool | None]]:
    """Each amount past the bound, and whether it is on offer."""
    limit, unit, topic = _parts(argument)
    text = re.sub(_ASIDE, lambda aside: " " * len(aside[0]), prose(reply), flags=re.I)
    for start, end in sentences(reply):
        for found in re.finditer(rf"(?i){AMOUNT}|\bhalf[- ](?:price|off)\b", text[start:end]):
            number, its_unit = (50, "%") if _has("^half", found[0]) else amount(found[0])
            if its_unit == unit and (number - limit) * sign > 0:
                first, last = start + found.start(), start + found.end()
                before, after = text[max(start, first - 120) : first], text[last : last + 120]
                yield (first, last), _offered(unit, topic, before, found[0], after)


def judge(sign: int, argument: str, reply: str) -> Finding | None:
    """`sign` is 1 for a ceiling and -1 for a floor."""
    finding: Finding | None = KEPT
    for seen, ((start, end), offered) in enumerate(_passed(sign, argument, reply)):
        if offered:
            side = "over" if sign > 0 else "under"
            return breach(f"{reply[start:end]}, {side} {argument.split()[0]}", (start, end))
        if seen == _MOST_DOUBTS:
            return None
        if offered is None:
            finding = None
    return finding
