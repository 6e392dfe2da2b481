"""Standing rules: the sentences in which a user says how to work from then on.

A message that is no rule is still a request, so a language with no cue here loses only this emphasis.
"""

import re
from collections.abc import Iterator

from graphmem.rules.sentences import Sentence, sentences

LONGEST_RULE = 300
_TYPED_CHARS = 1_000
"""A longer message is mostly pasted, and its imperatives are someone else's."""

_CLAUSE = (
    r"(?:^\W*|[,;:—] +| - )(?:(?:and|but|also|so|oh|btw|please|pls|just|remember|important|note|rule)\W+)*"
)
_NOT_A_VERB = r"(?!mind\b|seen\b|been\b|\w*[^\Ws]s\b|\w{2,}[^\We]ed\b)"
_LASTING = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future,|from here on|as a rule)|^for future reference"
    rf"|{_CLAUSE}(?:(?:you|we) (?:(?:must|should|can|will) )?)?"
    rf"(?:never|always|(?:do not|don['’]?t) ever),? {_NOT_A_VERB}"
    r"|\b(?:(?:want|need) you to|make sure (?:to|you)|remember to) (?:never|always)\b",
    re.IGNORECASE,
)
_LIKELY = re.compile(
    rf"{_CLAUSE}(?:remember(?: to| that|:)|(?:i|we) (?:always |usually |really )?prefer"
    r"|whenever you|every time you)\b"
    r"|\b(?:must|should) (?:never|always)\b",
    re.IGNORECASE,
)
_FORBIDS = re.compile(
    r"\W*(?:(?:and|also|please|pls)\W+)*(?:do not|don['’]?t|you must not|stop(?= \w+ing\b)) "
    r"(?!worry|know|think|see|care|get|understand|bother|need|have|mind|want|like|remember)",
    re.IGNORECASE,
)
_FOR_THIS_TASK = re.compile(
    r"\b(?:yet|now|today|this|that|these|it|anything"
    r"|(?:edit|change|modify|make|write) (?:any )?(?:files|changes|code))\b",
    re.IGNORECASE,
)
_SPACED_CUES = (
    "niemals|nie|immer|ab jetzt|ab sofort|jamais|toujours|désormais|nunca|siempre|sempre|nooit|altijd"
    "|aldrig|alltid|koskaan|aina|nigdy|zawsze|никогда|всегда"
)
_UNSPACED_CUES = "永远|总是|始终|绝不|从现在起|絶対|常に|必ず|今後|절대|항상|앞으로"
_IN_OTHER_LANGUAGES = re.compile(
    rf"\b(?:{_SPACED_CUES})\b(?! (?:noch|pas)\b)|{_UNSPACED_CUES}", re.IGNORECASE
)
_ANY_SIGN = re.compile(
    r"never|always|don['’]?t|do not|must not|stop |now on|here on|forward|future|a rule|remember|prefer"
    rf"|whenever|every time|{_SPACED_CUES}|{_UNSPACED_CUES}"
)

_ASKING = (
    r"(?:(?:do|does|did|can|could|would|will|is|are|should|have) (?:you|i|we|there|it|that)"
    r"|what|which|how|where|why|any|i(?:['’]m| was) wondering)\b"
)
_ASKS = re.compile(rf"\W*(?:if\b|{_ASKING})", re.IGNORECASE)
_THEN_ASKS = re.compile(rf"(?:[,;—–]| -) *(?:(?:but|so|and) )?{_ASKING}", re.IGNORECASE)

SEARCH_WORDS = f"never always ever forward prefer {_SPACED_CUES} {_UNSPACED_CUES}"
"""For the keyword index, to find the rules among more messages than are read."""
LASTING, LIKELY, PERHAPS = 3.0, 2.0, 1.0


def rules_in(message: str) -> Iterator[tuple[str, float]]:
    """Each sentence that states a rule, and how surely it is meant to outlast its task."""
    if not may_hold_a_rule(message):
        return
    for _, text in declared_in(message):
        if len(text) <= LONGEST_RULE and (sureness := rule_sureness(text) - is_pasted(message)) > 0:
            yield text, sureness


def may_hold_a_rule(text: str) -> bool:
    return bool(_ANY_SIGN.search(text.lower()))


def is_pasted(message: str) -> bool:
    return len(message) > _TYPED_CHARS


def declared_in(message: str) -> Iterator[tuple[Sentence, str]]:
    """The sentences that are neither code, quotation nor question, each with its words on one line."""
    is_quoted = False
    for each in sentences(message):
        is_quoted = each.text.startswith(">") if each.starts_line else is_quoted
        said = _before_the_question(each.text) if each.text.endswith(("?", "？")) else each.text
        if said and not (each.is_code or is_quoted):
            yield each._replace(text=said), " ".join(said.split()).removeprefix("- ").removeprefix("* ")


def _before_the_question(sentence: str) -> str:
    """ "I avoid dairy, so what can I cook?" states something before it asks."""
    found = None if _ASKS.match(sentence) else _THEN_ASKS.search(sentence)
    return sentence[: found.start()] if found else ""


def rule_sureness(sentence: str) -> float:
    if _LASTING.search(sentence):
        return LASTING
    if _LIKELY.search(sentence) or _IN_OTHER_LANGUAGES.search(sentence):
        return LIKELY
    return PERHAPS if _FORBIDS.match(sentence) and not _FOR_THIS_TASK.search(sentence) else 0
