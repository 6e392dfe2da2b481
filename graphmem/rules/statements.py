"""The sentences in which users say something lasting of themselves, or of how they want work done."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from graphmem.rules import standing
from graphmem.rules.standing import LASTING, LIKELY, PERHAPS

Kind = Literal["rule", "constraint", "preference", "attribute"]

_LONGEST = 400

_ADVERBS = (
    r"(?:(?:\w+ly|also|just|always|often|never|still|do|much|very|quite|kind of|sort of|a bit|now|so"
    r"|(?:tend|try|have|need|choose) to),? ){0,4}"
)
_I = rf"\b(?:i|we)(?:['’]ve| have)? {_ADVERBS}"
_I_AM = rf"\b(?:i['’]?m|i am|we['’]re|we are|i['’]ve (?:\w+ )?been|as an?|being) {_ADVERBS}"
_WHO = rf"(?:{_I}|\b(?:someone|a person|one) who {_ADVERBS})"
_NOT = rf"(?:do not|don['’]?t|doesn['’]t|never|no longer|won['’]t|will not) {_ADVERBS}"
_CANNOT = rf"(?:can['’]?t|cannot|can not|must not) {_ADVERBS}"
_KIN = r"(?:wife|husband|partner|son|daughter|kids?|child(?:ren)?|baby|mother|mom|father|dad|dog|cat)"
_CONDITION = (
    r"(?:allerg(?:y|ies|ic)|intoleran(?:t|ce)|co?eliac|diabet(?:es|ic)|asthma(?:tic)?|epilep(?:sy|tic)"
    r"|pregnant|wheelchair|disability|colou?r-?blind|dyslexi[ac]|\w*phobi[ac]"
    r"|vegan|vegetarian|pescatarian|kosher|halal)"
)
# "I like it" and "I love that idea" answer what was just said.
_NOT_A_REPLY = r"(?! (?:it|that|this|these|those|them|your?|how|what|the (?:idea|sound|suggestion)s?)\b)"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_CONSTRAINT = _any_of(
    rf"(?:{_I_AM}|\b(?:my|our) |{_WHO}(?:ha(?:ve|s)|got|suffer|follow|keep|eat|use|stick)\w* )"
    rf"(?:[\w'’-]+,? ){{0,4}}{_CONDITION}\b",
    rf"{_WHO}(?:{_CANNOT}|{_NOT})(?:eat|drink|wear|tolerate|digest|drive|swim|afford|consume)\b",
    rf"{_I_AM}(?:afraid of|scared of|terrified of|sensitive to|prone to|deaf|blind|hard of hearing)\b",
    rf"{_WHO}(?:suffers? from|(?:was|been) diagnosed|gets? \w* ?sick)\b",
    r"\b(?:i have|my) (?:\w+ ){0,3}(?:fear of|injury|sensitivity|medical condition|sensitive \w+|chronic)\b",
)
_PREFERENCE = _any_of(
    rf"{_WHO}(?:prefer|dislike|hate|detest|loathe|despise|avoid|refuse|favou?r|steer clear|stays? away"
    rf"|sticks? (?:to|with)|insist|gravitate)(?:s|r?ed)?\b{_NOT_A_REPLY}",
    rf"{_WHO}(?:{_NOT}(?:like|enjoy|care for)|{_CANNOT}(?:stand|bear))\b{_NOT_A_REPLY}",
    rf"{_I_AM}(?:not |never )?{_ADVERBS}(?:an? (?:\w+ )?fan of|fond of|keen on|averse|opposed to"
    rf"|partial to|uncomfortable)\b{_NOT_A_REPLY}",
    rf"{_I_AM}not {_ADVERBS}(?:into|interested in|comfortable)\b{_NOT_A_REPLY}",
    r"\b(?:my|i have|i['’]ve (?:got|developed)) (?:\w+ ){0,3}"
    r"(?:preferences? (?:for|is)|aversion|dislike|distaste|no interest)\b",
    r"\bmy (?:least )?(?:favou?rite|preferred|go-to)\b",
    rf"{_I}(?:only|exclusively) (?:ever )?(?:use|buy|eat|wear|watch|play|read|drink|fly|drive|work|shop)\b",
)
_HABIT = _any_of(
    rf"{_WHO}(?:like|love|enjoy|adore|value|prioriti[sz]e)s?\b(?! the\b){_NOT_A_REPLY}",
    r"\b(?:i|we)(?:['’]m| am)? (?:\w+ly )?(?:always|never|usually|normally|typically|generally|rarely"
    r"|seldom|tend to) (?!thought|knew|said|asked|got|get\b|saw|heard|\w+ed\b)",
    r"\b(?:i|we)(?:['’]d| would) (?:\w+ )?(?:rather|prefer)\b",
    rf"{_I_AM}(?:passionate about|into|drawn to|committed to)\b",
    rf"{_I}(?:go for|opt for|lean towards?)\b(?! the\b){_NOT_A_REPLY}",
    rf"{_I}(?:learn|work|focus|study) (?:\w+ )?(?:best|better)\b",
    r"\b(?:is|are)(?: not|n['’]t) (?:really )?(?:my (?:thing|style|cup of tea)|for me)\b",
)
_ATTRIBUTE = _any_of(
    rf"{_I}(?:live (?:in|on|near|with|alone)|grew up|work (?:as|at|for)"
    r"|was born|speak|own an?)\b",
    rf"{_I}(?:moved|relocated) to (?-i:[A-Z])",
    rf"{_I_AM}(?:based in|living in|from (?-i:[A-Z])\w+|\d+ years old|married|retired|left-handed)\b",
    r"\b(?:i['’]m|i am) an? (?!bit\b|little\b|lot\b)(?:[\w-]+ ){0,2}"
    r"(?:\w{3,}(?:er|or|ist|ian|ant|ent)|nurse|chef|member|dev)\b",
    r"\bmy (?:(?:first|last|full|home|native) )?(?:name|birthday|pronouns|time ?zone|address|language|job)"
    r" (?:is|are)\b|\bcall me (?-i:[A-Z])",
    rf"\b(?:i|we) have (?:an?|one|two|three|four|\d) (?:[\w-]+ ){{0,2}}{_KIN}s?\b(?! (?:process|node|task))",
)

# By stem. Languages that leave out the pronoun are known by the verb's own ending.
_ELSEWHERE: dict[Kind, re.Pattern[str]] = {
    "constraint": _any_of(
        r"\b(?:ich|je|j['’]ai|soy|tengo|sono|ho|sou|tenho|ik|jag|jeg|olen|jestem|mam|я|у меня)\b.{0,40}"
        r"(?:all?[eé]rgi|аллерги|uczul|v[eé]g[eé]tari|vegan|вегетариан|intol[eé]ran|diab[eè]t)",
        r"(?:我|私|僕|저|나).{0,15}(?:过敏|過敏|素食|不能吃|不吃)|アレルギー(?:が|です|持)|알레르기가|alerjim",
    ),
    "preference": _any_of(
        r"\b(?:ich (?:mag|bevorzuge|hasse|liebe|esse kein\w*)|(?:mag|bevorzuge|hasse) ich"
        r"|je (?:préfère|déteste|n['’]aime|ne mange)|j['’](?:aime|adore|évite)|prefiero"
        r"|me (?:gustan?|encantan?)|odio|preferisco|mi piac\w+|prefiro|gosto de|odeio|ik (?:hou|houd|haat)"
        r"|jag (?:föredrar|gillar)"
        r"|wolę|lubię|предпочитаю|люблю|ненавижу|мне (?:не )?нрав\w+|tercih ederim|tôi (?:không )?thích)\b",
        r"我.{0,4}(?:喜欢|喜歡|讨厌|討厭|偏好)|が(?:大?好き|嫌い|苦手)|좋아(?:해|합)|싫어(?:해|합)|선호|أفضّل|أحب|मुझे.{0,40}पसंद",
    ),
    "attribute": _any_of(
        r"\b(?:ich (?:wohne|lebe|heiße|arbeite als)|j['’]habite|je (?:vis|m['’]appelle)|vivo (?:en|a|in|em)"
        r"|me llamo|abito|mi chiamo|moro (?:em|n[oa])|ik woon|jag bor|mieszkam|живу|меня зовут|yaşıyorum)\b",
        r"我(?:住在|叫)|に住んで|에 (?:살아|살고|삽니)|أعيش في",
    ),
}
_CUES: tuple[tuple[Kind, re.Pattern[str], float], ...] = (
    ("constraint", _CONSTRAINT, LASTING),
    ("preference", _PREFERENCE, LIKELY),
    ("attribute", _ATTRIBUTE, LIKELY),
    ("preference", _HABIT, PERHAPS),
    *((kind, cue, LASTING if kind == "constraint" else LIKELY) for kind, cue in _ELSEWHERE.items()),
)
_OF_ONESELF = re.compile(r"\b(?:i|im|we|my|our|me|who|as an?|being)\b", re.IGNORECASE)
_QUOTATION = re.compile(r"\"[^\"]*\"|“[^”]*”|`[^`]*`|«[^»]*»")
_SUPPOSED = re.compile(
    r"\b(?:if|whether|not sure|suppose|imagine|pretend|unless|says?|said|wrote)\b(?: that|:)? *$",
    re.IGNORECASE,
)
_FOR_NOW = re.compile(
    r"\b(?:for now|right now|this time|today|tonight|here|in this case|option \w\b"
    r"|(?:for|on|in) this (?:one|task|pr|change|commit|flight|trip|order|booking|reservation)"
    r"|the (?:first|second|third|last|former|latter) (?:one|option))",
    re.IGNORECASE,
)

_CONSTRAINT_WORDS = (
    "allergic allergy intolerant intolerance celiac diabetic asthma pregnant wheelchair vegan vegetarian "
    "kosher halal allergisch allergie allergique alérgico alérgica alergia allergico аллергия "
    "过敏 アレルギー 알레르기"
)
_OTHER_WORDS = (
    "prefer preference dislike hate avoid favorite favourite bevorzuge préfère prefiero preferisco "
    "prefiro предпочитаю 喜欢 好き live born wohne habite vivo живу 住在"
)
SEARCH_WORDS = (_CONSTRAINT_WORDS, standing.SEARCH_WORDS, _OTHER_WORDS)
"""For the keyword index, to find statements among more messages than are read. Each is a search apart, so
that a common word cannot crowd out a rare one."""


class Statement(NamedTuple):
    start: int
    end: int
    """`message[start:end]` is the sentence as it was written."""
    text: str
    """The same on one line, with no list mark."""
    kind: Kind
    sureness: float
    """How surely it outlasts its task: `LASTING`, `LIKELY` or `PERHAPS`."""


def statements_in(message: str) -> Iterator[Statement]:
    """Those of one message of a user's, in order. Blank out recalled text first."""
    is_pasted = standing.is_pasted(message)
    for each, text in standing.declared_in(message):
        if len(text) <= _LONGEST and (found := _classify(text)) and found[1] > is_pasted:
            yield Statement(each.start, each.end, text, found[0], found[1] - is_pasted)


def _classify(sentence: str) -> tuple[Kind, float] | None:
    is_short = len(sentence) <= standing.LONGEST_RULE
    as_rule = standing.rule_sureness(sentence) if is_short and standing.may_hold_a_rule(sentence) else 0
    own = _QUOTATION.sub("…", sentence)
    for kind, cue, sureness in _CUES if _OF_ONESELF.search(own) else _CUES[-len(_ELSEWHERE) :]:
        found = cue.search(own)
        if not found or _SUPPOSED.search(own, 0, found.start()):
            continue
        if kind == "preference" and _FOR_NOW.search(own) and as_rule < LASTING:
            return None
        return (
            ("rule", as_rule)
            if as_rule == LASTING and kind != "constraint"
            else (kind, max(sureness, as_rule))
        )
    return ("rule", as_rule) if as_rule else None
