"""The literal words of a rule, set aside so that nothing inside them is read as an instruction."""

import re

from ctxchat.rules.checks.wording.vocabulary import REPLY

_FIRST = 0xE000  # each literal becomes one private-use character
QUOTE = "[\ue000-\uefff]"
QUOTES = rf"{QUOTE}(?:(?:,? (?:and|or|nor) |, ?| ?/ ?| ){QUOTE})*"
_MARKED = (
    r'"([^"\n]+)"|[“„]([^“”\n]+)[”“]|«([^»\n]+)»|「([^」\n]+)」|`([^`\n]+)`'
    r"|(?<!\w)['‘]((?:[^'’\n]|(?<=\w)['’](?=\w))+)['’](?!\w)"
)
_WORD = r"[^\W\d_][\w'’-]*"
_PAUSE = (
    r"(?= ?(?:[,.;!?)\n]|$)| (?:in|anywhere|throughout|at|should|must|can\w*|do\w*"
    r"|is|are|ever|again|any ?more"
    r"|and|but|only|or (?:any|its)|when|if|unless|please|from|somewhere|so|all)\b)"
)
_NO_WORD = (
    r"(?!(?:count|limit|any|its|nothing|above|below|that|which|i|you|in|of|with|for|and|or|anything"
    r"|something|it|this|so"
    r"|things|stuff|much|more|too|why|what|how|them|please|like|such|thanks(?=\W*$)(?<=, thanks))\b)"
)
_ITEM = rf"{_NO_WORD}{_WORD}"
_LIST = rf"{_ITEM}(?:(?:, ?|/){_ITEM})*(?:,? (?:or|and|nor) {_ITEM})*"
_CLOSED_LIST = rf"{_ITEM}(?:(?:, ?{_ITEM})*,? (?:or|and|nor) {_ITEM})?"
_EDGE = r"\b(?:start|begin|open|end|finish|close|conclude|sign off|prefix)\w*"
_GREETING = (
    r"(?:ahoy|hello|hi|hey|howdy|aloha|bonjour|hola|cheers|goodbye|bye|arr+|meow"
    r"|woof|yo|sure|certainly|sorry)"
)
# Places where people leave the quotation marks out. The second group is a list of words, or one phrase.
_BARE_LISTS = (
    # "Reply with the words list" names no word: several words come as a list, or after a colon.
    rf"(?i)((?:\b(?:the|these|following) (?:key ?)?words(?::|(?= {_WORD}(?:, ?|/| (?:or|and|nor) ){_ITEM}))"
    rf"|\bkeywords:?|\bwords(?::| like| such as)"
    rf"|\binclude these items:) )({_LIST}){_PAUSE}",
    r"(?i)(\b(?:the (?:key ?)?word|the term|keyword|das wort|la palabra|le mot|a palavra"
    rf"|слово):? )({_CLOSED_LIST}){_PAUSE}",
    rf"(?i)(\b(?:forms?|variations?|variants?) of )(?!the )({_CLOSED_LIST}){_PAUSE}",
    rf"(?i)(\b(?:never|not|don'?t|stop|quit|avoid|no more) say(?:ing)? )({_CLOSED_LIST}){_PAUSE}",
)
_BARE_PHRASES = (
    rf"(?i)({_EDGE}[\w ]{{0,40}} with(?: (?:this|the)(?: exact| following)* "
    r"(?:phrase|words?|sentence|line|text))?:\s+)"
    rf"(?!an? |{QUOTE})([^\n]+)",
    rf"(?i)(\bthe phrase )(?!{QUOTE})([\w'’ ]{{1,60}}?)(?= in (?:your|any|every)| and |[,.;!\n]|$)",
    rf"((?i:{_EDGE}[\w ]{{0,20}} {REPLY} with ))((?!(?:I|A|An|The|JSON)\b)[A-Z][\w;'’]*"
    r"(?: [A-Z]\w*)*[!:]?)(?=[.,]|$| and )",
    rf"(?i)({_EDGE}[\w ]{{0,30}} with (?:an? (?=\W))?)({_GREETING}"
    rf"|[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f?){_PAUSE}",
)


class Literals:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._code: set[str] = set()  # the marks of those in backticks

    def hide(self, rule: str) -> str:
        rule = re.sub(_MARKED, self._marked, re.sub("[\ue000-\uf8ff]", "\ufffd", rule))
        rule = re.sub(rf"\[({QUOTES})\]", r"\1", rule.replace("’", "'"))
        for pattern in _BARE_LISTS:
            rule = re.sub(pattern, lambda found: found[1] + re.sub(_WORD, self._listed, found[2]), rule)
        for pattern in _BARE_PHRASES:
            rule = re.sub(pattern, lambda found: found[1] + self._keep(found[2]), rule)
        return re.sub(rf":\s+(?={QUOTE})", ": ", rule)

    def within(self, text: str) -> list[str]:
        return [self._texts[ord(mark) - _FIRST] for mark in re.findall(QUOTE, text)]

    def has_code(self, text: str) -> bool:
        return not self._code.isdisjoint(text)

    def _marked(self, found: re.Match[str]) -> str:
        text = found[found.lastindex or 0]
        ends_sentence = text[-1] in ".!?" and re.match(" [A-Z]", found.string[found.end() : found.end() + 2])
        mark = self._keep(text)
        if found[0][0] == "`":
            self._code.add(mark)
        return mark + ("." if ends_sentence else "")

    def _listed(self, word: re.Match[str]) -> str:
        return word[0] if word[0].lower() in ("and", "or", "nor") else self._keep(word[0])

    def _keep(self, text: str) -> str:
        # A closing comma or full stop is usually the rule's own, tucked inside the quotation marks.
        text = re.sub(r"(?<=\w)(?:[.,…]|\.\.\.)$", "", text.strip())
        self._texts.append("".join(self.within(c)[0] if re.match(QUOTE, c) else c for c in text))
        return chr(_FIRST + len(self._texts) - 1)
