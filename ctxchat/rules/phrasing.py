"""The set phrases that detection looks for, in its eight languages.

The network says how much a sentence reads like a rule. These phrases say whether its wording leaves no doubt.
They are written as `fold` leaves text: in lower case, with no accents or apostrophes.
"""

import re
import unicodedata
from functools import cached_property

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese, which put no spaces between words


def fold(text: str) -> str:
    """Text without the capitals, accents and apostrophes that people leave out when they type fast."""
    text = text.casefold().replace("'", "").replace("’", "")
    if text.isascii():
        return text
    bare = re.sub("[\u0300-\u036f](?<!и.)", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare)


class Phrases:
    """Regular expressions, parted by "; " or a line break, to be found as whole words in folded text."""

    def __init__(self, listed: str) -> None:
        self._listed = listed

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Compiled on first use, since most messages need only a few of the lists."""
        body = "|".join(filter(None, map(str.strip, re.split(r"; |\n", self._listed))))
        edge = "(?:(?<![a-zа-я0-9])|(?![a-zа-я0-9]))"
        return re.compile(f"{edge}(?:{body}){edge}")

    def found_in(self, folded: str) -> bool:
        return self.pattern.search(folded) is not None

    def opens(self, folded: str) -> bool:
        """Whether a phrase comes first, but for any courtesies."""
        return any(self.pattern.match(text) for text in (folded, unpadded(folded)))


PADDING = Phrases("""
    please; pl[sz]e?; kindly; also; and; but; so; now; just; ok(ay)?; oh; ugh; hey; hi; hello; well; actually
    btw; by the way; remember( to| that)?; note; important; thanks; thank you; seriously
    (can|could|would) (you|u); bitte; und; aber; por favor; y; pero; sil (te|vous) plait; stp; et; mais; e
    пожалуйста; и; а; но; 请; 另外
""")


def only_says_how_long(folded: str) -> bool:
    """Whether a sentence is a scope and no more, as "For the rest of this chat." is."""
    words = unpadded(folded.rpartition(": ")[2]).rstrip(".!: ")
    return words == "always" or SCOPED.pattern.fullmatch(words) is not None


def says_it_lasts(folded: str) -> bool:
    return any(phrases.found_in(folded) for phrases in (SCOPED, STANDING, HABITUAL))


def unpadded(folded: str) -> str:
    """Text without the courtesies, joining words and marks at its start."""
    folded = re.sub(r"^[^\w\ufffc]+", "", folded)
    for _ in range(6):
        if padding := PADDING.pattern.match(folded):
            folded = folded[padding.end() :].lstrip(" ,，、:!.-")
    return folded


_CHAT = "(chat|conversation|convo|session|thread|discussion)"
_REPLY = "(repl(y|ies)|responses?|answers?|messages?|outputs?)"

# The words say outright how long it holds.
SCOPED = Phrases(rf"""
    f(ro|or|r)m (now|here|this point|this moment) ?(on( out)?|onwards?|forwards?); from now(?=,)
    (going|moving) forwards?; henceforth; hereafter; starting now; (^|please )in (the )?future(?! \w+ will)
    ((for|in|during) the )?(rest|remainder|duration) of (this|the|our) (\w+ )?{_CHAT}
    (^|[,:] )(for|in|during) (this|our|the (whole|entire)) (whole |entire )?{_CHAT}
    throughout (this|our) {_CHAT}; (future|subsequent) {_REPLY}; (upcoming|following) {_CHAT}
    for the following (questions|prompts|messages); (until|till?) (further notice|i (say|tell|type))
    ab (jetzt|sofort); von (jetzt|nun) an; (zu)?kunftig; in zukunft; fortan
    fur den rest (des|dieses|unser\w+); a partir de (ahora|agora|maintenant); de ahora en (adelante|mas)
    desde ahora; en adelante; desormais; dorenavant; a lavenir
    (de agora|daqui) (em diante|pra frente|para a? ?frente); doravante; с (этого|данного) момента; отныне
    впредь; в дальнейшем; на будущее; [从從](现在|現在|今)(开始|開始|起|以后); ^以[后後]; 今[后後]; ^往[后後]
    これからは; これ以降; 次回?から
""")

_CLAUSE_START = (
    r"(^|[,:] |\(|(please|ugh|ok|oh|and|but|also|so|you (must|should|will|are to)|want you to"
    r"|(can|could) you),? )"
)
_NO_ORDER = (
    r"(mind|been|seen|had|has|was|\w+[^e]ed|heard|thought|knew|got|met|made|a|the|so|in|too|gonna"
    r"|happy|glad|good|great|nice|fun|again(?=\W*$))"
)
# An English order that is meant for good. "Never been there" and "always wondered" are no orders.
STANDING = Phrases(rf"""
    {_CLAUSE_START}(always|never|(dont|do not) ever)([,:]?\s+|:\W+)(?!{_NO_ORDER}\b)\w+
    (^|(please|ugh|ok|oh|you|just),? )(stop|quit) (\w+ing|with); under no circumstances
    (dont|do not) (say|(use|say) the (word|phrase)s?) \ufffc+
    (^|please )(call me|refer to me as|address me as) \S+( btw| please)?\W*$; (im|i am) (\w+ly )?allergic to
    ^(btw,? |by the way,? )?(im|i am)( a)? (vegan|vegetarian|pescatarian|co?eliac)(,? btw|,? by the way)?\W*$
    i have an? ([\w-]+ ){{1,2}}allergy; (im|i am) on an? [\w-]+ diet
""")

# The words make it a habit, or speak of many replies.
HABITUAL = Phrases(rf"""
    (you|to) (always|never); , always\W*$; at all times; under any circumstances; no more (?!than)\w+
    (dont|do not) .* any ?more; (every|each|all)( single| of)?( your| my)? ({_REPLY}|prompts?); each of my \w+
    (every time|each time|whenever) you; (your|keep) (replies|responses|answers)
    (answer|to) (all )?my (questions|prompts)
    (when|whenever|if|every time|each time) i (say|type|ask|write|send|paste|give you|need to tell)
    (stay in|break) character; (ask|check with|confirm with|tell) me (first|before)
    before (you )?(ever )?\w+ anything; without (asking|checking with|my (ok|approval|permission|consent))
    immer; stets; nie(mals)?; hor auf; siempre; nunca; jamas; deja de; toujours; jamais; arrete de; sempre
    pare de; всегда; никогда; перестань; хватит; 始终; 一律; 永远不; 每次(回[答复]|都); 禁止; 不要再; [别別]再
    常に; 必ず; 毎回; 絶対に; 決して
""")

# The sentence means little without the one before it: "Your intros are endless. Drop them."
LEANS = Phrases(r"""
    ^(so|unless|except|even|not until|especially|that means|otherwise); instead\W*$; ^(always|ever|never)\W*$
    ^(\w+ ){1,3}(them|those|it|that)( again)?\W*$
""")

# The user gives the assistant a part to play.
ROLE = Phrases("""
    act(ing)? (as|like); (you are|youre|you will be)( now)? (an?|my|the|our); pretend; role-? ?play; simulate
    your (role|job) is; lets play; du bist (ein|mein)e?; actua como; eres (una?|mi); agis comme
    tu es (une?|mon|ma); (aja|atue) como; voce e (uma?|meu|minha); представь; 充当; 扮演; 你是一; あなたは
""")

# The user describes turns that are still to come.
TURNS = Phrases(r"""
    (i will|ill|im going to|i am going to) (\w+ly )?\w+ .*you
    (i will|ill) (give|send|type|respond|ask|provide); my first \w+ is; 我将; 我会
""")

# An order that narrows what a reply may hold.
RESTRICTS = Phrases(r"""
    only (ever )?(reply|respond|response|answer|print|output|say|speak|ask|provide); nothing else
    only allowed to; (reply|respond|answer|print|output|provide|ask) only; 只.{0,20}(回复|回答|输出)
""")
FORBIDS = Phrases("dont; do not; no; avoid; you (must|should|may) not; 不要")

# The sentence opens as an instruction, a taste or a lasting fact would.
ADVISES = Phrases(r"""
    dont; do not; no; only; avoid; use; keep; be; prefer; stick; stop; treat; assume; cite; ask me (?!an? )\w+
    answer; reply; respond; speak; talk; (if|when|whenever|before|unless) (you|youre|unsure|in doubt|asked)
    you (should|must|will|may not|are to)
    (i want|id like|i need) (you to (act|be|only|reply|respond|use)|all|every)
    (i|id|we)( really| only| much| would)? (prefer|rather|like(?! you| to| an?\b)|love|hate|dislike)
    (i|we) (only )?(use|live|cant|cannot|dont (eat|like|drive))
    (im|i am|we are) (an?|on an? \w+ diet|using|allergic|vegan|vegetarian|new to); act as; pretend; keine?
    antworte; verwende; responde; sin; reponds; pas de; ne?\w* (pas|jamais); responda; nao; не; отвечай; 不要
    别; 用.{1,6}回答; .*ないで(ください)?
""")

# The sentence is about the assistant's replies or the user, and so not about one piece of work.
BEYOND_THE_TASK = Phrases("(always|never) (answer|reply|respond); your (replies|responses|answers); im; i am")

# The sentence asks for one piece of writing, which any conditions beside it then describe.
COMMISSIONS = Phrases(r"""
    (write|compose|draft|make|create|generate|invent|tell|give|craft)( me| us| up)? (an?|some|\d+|two|three)
    i (need|want) an?
    (make|rewrite|reword|shorten) (it|this|that); schreibe?; escribe; ecris; escreva; напиши; 写一
""")
SOFTWARE = Phrases("""
    app(lication)?; (web)?site; program; script(?! (of|where|about|for a)); function; class; code; api; cli
    tool; service; server; library; package; module; plugin; tests?; feature; endpoint; component; parser
    repo; branch
""")

# The words limit it to the reply in hand.
ONCE = Phrases(rf"""
    (just )?this (once|time); just once; (for|in) (this|that) (one|{_REPLY}|question|task); diesmal
    esta vez; cette fois; desta vez; на этот раз; 这次; 今回
""")

# The user says what they themselves will do.
OWN_PLAN = Phrases(r"(from now on|(going|moving) forwards?),? (ill|i will|(im|i am) \w+ing(?! in \w+ish))")

# The sentence reports or complains, and gives no order.
REPORTS = Phrases(r"you (keep|kept|always|never|still|said); (there|here) (is|are); why; what; how; who")

_WITHDRAW = "forget|ignore|disregard|scratch|scrap|cancel"
_RULE = "(rule|instruction|constraint|restriction|requirement|limit|ban|cap|request|preference|thing)s?"
# The user withdraws something that they said.
CANCELS = Phrases(rf"""
    ({_WITHDRAW}|undo|take back)( \w+){{0,3}}? (i|we) (\w+ )?(said|told you|asked|gave you)
    ({_WITHDRAW}|drop|lift(ing)?|ditch|revoke|unpin)( [\w-]+){{0,5}}? {_RULE}
    (remove|delete) (the|that|this|my) {_RULE}; (forget|never ?mind) about; i take (that |it )?back
    changed my mind; no longer (appl(y|ies)|stands|holds|matters|off limits)
    (doesnt|does not|dont) (apply|stand|hold) any ?more; vergiss; gilt nicht mehr; olvida(te)?; ya no aplica
    ^oubliez?; laisse tomber; esquec[ae]; nao vale mais; забудь(те)?; отменяю; 忘[掉了记]; 取消; 撤销; 忘れて
    撤回; 取り消
""")
# The user allows something.
PERMITS = Phrases(r"""
    (you|u) (can|may)(?! (not|only|never|stop|skip|drop))( now)?; (youre|you are) (free|allowed|welcome) to
    feel free; ((is|are|its)( \w+)? |(?<=s ))(fine|ok|okay|allowed|alright|welcome); go ahead and
    (^|(go|switch|ok|okay|now|and|so) |, )back to; bring back; i (dont|do not) mind; du (darfst|kannst)
    (i|im|i am)( can)? (eat|drink|driv)\w*(?= .*again)
    (ist|sind) (wieder )?(ok|erlaubt); puedes; tu peux; vous pouvez; podes?; можешь; можно; 可以; てもいい
    でもいい
""")
# The user stops asking for something, or says that a fact has changed.
RELEASES = Phrases(r"""
    (you|u|i|it) (dont|do not|doesnt|no longer) (need|have)( to)?; no (more )?need (to|for)
    no longer (necessary|needed); (im|i am|i) no longer; (im|i am|i) (not|dont)(?= .*any ?more)
    (you|u) can (stop|skip|drop); (^|please |ok,? )(stop|quit)(?= \w+ing| with); nicht mehr; ya no
    plus besoin; nao precisa mais; больше не нужно
""")
# With a permission, these show that it replaces something said before.
REVERSES = Phrases(r"""
    again; now; after all; actually; any ?more; no longer; back; changed my mind
    on (second thoughts?|reflection); wieder; ya; volver; a nouveau; de nouveau; voltar; снова; опять; теперь
    现在; もう
""")
NEGATION = Phrases("""
    no; not; never; dont; avoid; without; stop; quit; skip; hate; off limits; banned; forbidden; allergic
    cant; instead of; rather than; kein\\w*; nicht; nie(mals)?; ohne; nunca; sin; pas; jamais; sans; nao; sem
    не; никогда; без; 不; 别; 禁止; ないで
""")


def reads_as_retraction(folded: str) -> bool:
    """Whether the words take something back, and so are no rule themselves."""
    if re.search(r"\b(dont|do not|never) (ever )?(forget|ignore|drop)|^always|\b(if|when)\b", folded):
        return False
    if re.match(r"(youre|you are) free to|you (dont|do not) (have|need) to", unpadded(folded)):
        return True
    again = re.search(r"\b(again|after all|(fine|ok|okay|allowed) now)\b", folded)
    return CANCELS.found_in(folded) or bool(
        again and PERMITS.found_in(folded) and not NEGATION.found_in(folded)
    )
