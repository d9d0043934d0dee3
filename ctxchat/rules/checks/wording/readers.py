"""Finding the terms in a sentence that a check can stand for."""

import re
from collections.abc import Callable

from ctxchat.conversation.rule import Check
from ctxchat.rules.checks import phrases
from ctxchat.rules.checks.language_names import CODES
from ctxchat.rules.checks.wording import quantities
from ctxchat.rules.checks.wording.quotes import QUOTE, QUOTES, Literals
from ctxchat.rules.checks.wording.vocabulary import Term

_FIRST = 0xF000  # each term becomes one private-use character
TERM = "[\uf000-\uf8ff]"


_LABEL = (
    r"(?:(?:the|this|these|exact|following) )*(?:key ?words?|words?|phrases?|terms?"
    r"|expressions?|sentence|line|items|text)"
)
_SAID = rf"(?:{_LABEL}(?: like| such as)?:? )?(?P<said>{QUOTES})"
_ONLY = r"\b(?:only|just|exclusively|solely)\b"
# What stands before words that are to be the whole reply: "answer only with" or, alone, "only".
_WHOLE_REPLY = (
    r"(?:^\s*(?:(?:ever|please),? )*only |\b(?:repl(?:y|ies)|respon(?:d|ses?)|answers?|say|output)"
    r"(?: (?:to|me|every|reply|everything|ever|must|should|be|only|just|with|using|either))* )$"
)
_FORMS = r"(?:forms?|variations?|variants?|inflections?|tenses?)"
_START = r"start|begin|open|prefix|preface|precede|lead|first|top"
_END = r"end|finish|close|conclude|sign|last|final|bottom"


def _edge(found: re.Match[str], literals: Literals) -> Term:
    kind = "starts-with" if re.match(_START, found["side"]) else "ends-with"
    said = literals.within(found["said"])
    if re.search(r"<\w.*>|\{\w.*\}|\[[a-z].*\]|\b[XN]\b", " ".join(said)):  # a template to fill in
        return Term("edge")
    wanted = (Check(kind, said[0]),) if len(said) == 1 else ()
    return Term("edge", wanted, tuple(Check(f"not-{kind}", each) for each in said), found["object"] or "")


def _first_letter(found: re.Match[str], literals: Literals) -> Term:
    pattern = rf"(?i)^\W*{re.escape((literals.within(found['said']) or [found['said']])[0])}"
    return Term("edge", (Check("regex", pattern),), (Check("not-regex", pattern),), found["object"])


def _closing_question(found: re.Match[str], _: Literals) -> Term:
    return Term("edge", (Check("ends-with", "?"),), (Check("not-ends-with", "?"),), found["object"])


def _words(found: re.Match[str], literals: Literals) -> Term:
    argument = phrases.join(literals.within(found["said"]))
    # "Never use `any`" is about code, and not about the English word.
    if literals.has_code(found["said"]) and not re.search(r"\b(?:say\w*|words?|phrases?)\b", found.string):
        return Term("words")
    if re.search(_ONLY, found.string):
        sole = re.search(_WHOLE_REPLY, found.string[: found.start()]) and " and " not in found["said"]
        return Term("words", (Check("one-of", argument),) if sole else (), (Check("forbid", argument),))
    # 'Use "pnpm"' and 'say "client", not "customer"' choose a word; they do not ask for it in every reply.
    asked = re.search(r"\b(?:includ|contain|mention|appear|always say|(?:key)?words?\b|phrase)", found.string)
    choice = re.search(
        rf" or |/|\bnot {QUOTE}|instead|like|such as", found[0] + found.string[found.end() :][:12]
    )
    return Term(
        "words", (Check("require", argument),) if asked and not choice else (), (Check("forbid", argument),)
    )


def _any_form(found: re.Match[str], literals: Literals) -> Term:
    return Term("words", (), (Check("forbid-forms", phrases.join(literals.within(found["said"]))),))


def _yes_or_no(found: re.Match[str], _: Literals) -> Term:
    sole = re.search(rf"{_ONLY}|\bsimple\b", found.string)
    return Term("form", (Check("one-of", "yes, no"),) if sole else ())


def _language(found: re.Match[str], _: Literals) -> Term:
    before, after = found.string[: found.start()], found.string[found.end() :]
    placed = re.search(
        r"\b(?:in|into|to|use|using|speak|write|talk|only|always|ever|language(?: is|:)) (?:the )?$", before
    )
    if (
        placed
        or re.match(r" (?:only|please|always|ever)\b", after)
        or (after[:5] in (" repl", " answ", " resp") and found["name"] != "polish")
    ):
        return Term("language", (Check("language", CODES[found["name"]]),), partial=found[0] != found["name"])
    return Term("language")


def _json(found: re.Match[str], _: Literals) -> Term:
    unfenced = (
        (Check("no", "code-blocks"),) if re.search(r"\b(?:raw|bare) $", found.string[: found.start()]) else ()
    )
    return Term("form", (Check("json"), *unfenced), partial=bool(found["shape"]))


def _script(found: re.Match[str], _: Literals) -> Term:
    return Term("language", (Check("script", found["name"] or found["alphabet"]),))


def _small_letters(found: re.Match[str], _: Literals) -> Term:
    throughout = re.search(r"\b(?:in|all|only) $", found.string[: found.start()])
    return Term("form", _LOWER, () if throughout else _UPPER)


def _capitals(found: re.Match[str], _: Literals) -> Term:
    # "No capitals" asks for lower case, while "don't write in capitals" only asks not to shout.
    throughout = found["all"] or re.search(
        r"\b(?:in|only|(?:stop|quit) using) $", found.string[: found.start()]
    )
    if throughout or re.match(" only", found.string[found.end() :]):
        return Term("form", _UPPER)
    return Term("form", _UPPER if "upper" in found[0] or found[0] == "caps" else (), _LOWER)


Reader = Callable[[re.Match[str], Literals], Term]


def _always(term: Term) -> Reader:
    return lambda found, literals: term


def _feature(name: str, *, can_be_wanted: bool = False) -> Reader:
    return _always(Term("feature", (Check("has", name),) * can_be_wanted, (Check("no", name),)))


_LOWER, _UPPER = (Check("case", "lower"),), (Check("case", "upper"),)
_OBJECT = r"(?P<object>(?: (?!and\b|or\b)[a-z]+){0,6}?)"

# Earlier rows win: "3 bullet points" is a count before "bullet points" is a feature.
_READERS: tuple[tuple[str, Reader], ...] = (
    (rf"\b(?:start|begin)(?:s|ning|ing)?{_OBJECT} with the letter (?P<said>{QUOTE}|[a-z]\b)", _first_letter),
    (rf"\b(?P<side>{_START}|{_END})(?:s|ning|ing)?(?: off)?{_OBJECT} (?:with|by saying):? ?{_SAID}", _edge),
    (
        rf"(?:\b(?:append|prepend) )?{_SAID} (?:at |to |as )?(?:the|your) (?:very )?(?P<side>{_START}"
        rf"|{_END})(?:ning)?\b(?: word)?(?P<object>)",
        _edge,
    ),
    (rf"\b(?:very )?(?P<side>first|last|final) (?:words?|sentence|line){_OBJECT} (?:be|is) {_SAID}", _edge),
    (rf"\b(?P<side>sign)(?: off)?{_OBJECT}(?: as)? {_SAID}", _edge),
    (
        rf"\b(?:end|finish|close)(?:s|ing)?{_OBJECT} (?:with|on|by asking(?: me)?) "
        r"(?:a (?:follow-?up )?question(?: mark)?)\b",
        _closing_question,
    ),
    (rf"\b(?:any|all) {_FORMS} of {_SAID}", _any_form),
    (
        rf"{_SAID},? \(?(?:in any (?:of its )?{_FORMS}"
        rf"|(?:or|and|nor) (?:any (?:of )?)?(?:its |their |other )?{_FORMS}"
        r"(?: of (?:it|them|th(?:at|is|e) word)| thereof)?)\b\)?",
        _any_form,
    ),
    (rf"(?:\bcall(?:ing)? me )?{_SAID}", _words),
    (r"\b(?:either )?(?:a simple )?yes(?: or |/)no\b", _yes_or_no),
    (
        r"\bonly (?:(?:ever|use|reply|respond|answer|speak|talk|to me|in|with|using) )*emojis?\b"
        r"|\bemojis? only\b",
        _always(Term("form", (Check("has", "emoji"), Check("no", "letters")))),
    ),
    (quantities.COUNT, quantities.count),
    (quantities.AMOUNT, quantities.amount),
    (
        r"\b(?:(?P<name>cyrillic|devanagari|hangul)|(?P<alphabet>latin|greek|arabic|hebrew)"
        r"(?= script| alphabet| letters))(?: script| alphabet)?\b",
        _script,
    ),
    (rf"\bfrom (?:{'|'.join(CODES)}) (?=to|into)", _always(Term(""))),
    (
        r"\b(?:(?:brazilian|european|simplified|traditional|mandarin|mexican|canadian"
        r"|standard|formal|fluent|simple) )*"
        rf"(?P<name>{'|'.join(CODES)})\b",
        _language,
    ),
    (r"\bcapitali[sz]e (?:every|each|all) letters?\b", _always(Term("form", _UPPER))),
    (r"\bcapitali[sz](?:e anything|ation)\b", _always(Term("form", (), _LOWER))),
    (r"\b(?:lower[- ]?cased?|(?:small|lower) letters)\b", _small_letters),
    (
        r"\b(?:(?P<all>all|full|block)[- ]?)?(?:caps(?: ?lock)?|capitals"
        r"|capital letters?|upper[- ]?cased?)\b",
        _capitals,
    ),
    (
        r"\bjson(?: (?:objects?|arrays?|blocks?|documents?|code blocks?))?\b(?: format)?"
        r"(?:(?P<shape> (?:with|having|containing) [^.;]{0,80}\b(?:keys?|fields?|schema|properties)\b[^.;]*"
        r"| like \{.*)| using markdown ticks)?",
        _json,
    ),
    (r"\bplain[- ]?text\b", _always(Term("form", (Check("no", "markdown"),)))),
    (
        r"\bspell out (?:all )?numbers\b|\bnumbers (?:out )?(?:as|in) words\b",
        _always(Term("form", (Check("no", "digits"),))),
    ),
    (
        r"\b(?:numbered|ordered|enumerated) (?:lists?|points|items|steps|bullets|bullet points)\b"
        r"|\bnumbering\b|\bnumber (?:all |each |every )?(?:your |the )?points?\b",
        _feature("numbered-lists", can_be_wanted=True),
    ),
    (
        r"\bbullet(?:ed)?[- ]?(?:points?|lists?)?(?: lists?)?\b|\bbullets\b"
        r"|\bunordered lists?\b|\bdot points\b",
        _feature("bullets", can_be_wanted=True),
    ),
    (
        r"\blists\b|(?:(?<=as a )|(?<=in a )|(?<=with a )|(?<=use a ))list\b(?! of)|\blist form(?:at)?\b",
        _feature("lists", can_be_wanted=True),
    ),
    (r"\btables?\b|\btabular\b", _feature("tables", can_be_wanted=True)),
    (r"\b(?:emojis?|emoticons?|smileys?|smilies)\b", _feature("emoji", can_be_wanted=True)),
    (r"\bpunctuation(?: marks?)?\b", _feature("punctuation")),
    (r"\bcommas?\b", _feature("commas")),
    (r"\b(?:em[- ]?|m-?|long )dash(?:es)?\b|(?<=use )—$|(?<=using )—$", _feature("em-dashes")),
    (r"\ben[- ]?dash(?:es)?\b", _feature("en-dashes")),
    (r"\bdash(?:es)?\b", _feature("dashes")),
    (r"\bhyphens?\b", _feature("hyphens")),
    (r"\bsemi[- ]?colons?\b", _feature("semicolons")),
    (r"\bcolons?\b", _feature("colons")),
    (r"\b(?:digits?|numerals|numbers)\b", _feature("digits")),
    (r"\bparenthes[ei]s\b|\bparens\b", _feature("parentheses")),
    (r"\basterisks?\b", _feature("asterisks")),
    (r"\bellips[ei]s\b", _feature("ellipses")),
    (r"\bexclamations?(?:[- ](?:marks?|points?))?\b", _feature("exclamation-marks")),
    (r"\bquestion marks?\b", _feature("question-marks")),
    (r"\bhash ?tags?\b", _feature("hashtags")),
    (r"\b(?:hyper)?links\b|\burls\b", _feature("links")),
    (r"\b(?:section )?(?:headings?|headers)\b", _feature("headings")),
    (r"\bbold(?:ing|face|ed)?\b", _feature("bold")),
    (r"\bitalics?\b", _feature("italics")),
    (r"\b(?:fenced )?code[- ]?(?:blocks?|fences?|snippets?)\b", _feature("code-blocks")),
    (r"\bmarkdown(?: syntax)?\b|(?:(?<=no )|(?<=any )|(?<=without ))formatting\b", _feature("markdown")),
)


def marked(sentence: str, literals: Literals) -> tuple[str, dict[str, Term]]:
    """The sentence with each term replaced by a mark, and the term for each mark."""
    terms: dict[str, Term] = {}
    for pattern, reader in _READERS:
        for found in reversed(list(re.finditer(pattern, sentence))):
            term, mark = reader(found, literals), ""
            if term.sort:
                terms[mark := chr(_FIRST + len(terms))] = term
            sentence = f"{sentence[: found.start()]}{term.leaves} {mark} {sentence[found.end() :]}"
        sentence = re.sub(" {2,}", " ", sentence)
    return sentence, terms
