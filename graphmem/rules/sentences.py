"""Prose as sentences, and what an agent's sentence is worth to someone who takes over its work.

The cues are English. They only rank: a sentence in another language is kept at a middling worth.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"\s*(```|~~~)")
_SENTENCE = re.compile(
    r"(?:`[^`]*`|\b(?:e\.g|i\.e|vs|etc|cf|Mr|Mrs|Ms|Dr)\.|^\W*\d+\.|.)+?"
    r"(?:[.!?]+[*_\"')]*(?=\s+[^a-z\s])|[。！？]+|$)",
    re.DOTALL,
)
# A long line that stops in mid-sentence goes on in the next, if that begins with no mark of its own.
_LINE = re.compile(
    r"(?:(?![ \t]*(?:[#|]|```|~~~))[^\n]{55,120}(?<![.!?:|;{}])\n(?= *(?:[^\W\d]|`[^`]|\()))*[^\n]+"
)
_LONGEST_LINE, _FEW_WORDS = 4_000, 7
_WORD = re.compile(r"[^\W\d_]+")

_OPENER = r"(?:(?:now|next|first|then|so|ok|okay|good|great|actually|also|finally|wait|but|and|alright)\W+)*"
_INTENT = (
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m going to|i['’]m about to|(?:i|we) (?:also )?(?:need|want) to"
    r"|i should)(?: (?:also|now|first|just|quickly|then|try to|go ahead and|start by))*"
)
_LOOKING = (
    r"(?:double-)?(?:check|look|see|read|re-read|verify|examin|inspect|search|find|explor|understand|confirm"
    r"|review|investigat|test|run|re-?run|view|take a|think|trace"
    r"|dig|grep|start|gather|pull up|continue|proceed|debug)"
)
_ANNOUNCES = re.compile(rf"\W*{_OPENER}(?:{_INTENT}\b|(?<=now ){_LOOKING})", re.IGNORECASE)
_ANNOUNCES_A_LOOK = re.compile(rf"\W*{_OPENER}{_INTENT} {_LOOKING}", re.IGNORECASE)
_TRAILING_LOOK = re.compile(rf"\s*(?:[,;—–]|\s-)\s*{_OPENER}{_INTENT} {_LOOKING}.*", re.IGNORECASE)
_SUBORDINATE = re.compile(
    r"(?:since|because|as|if|given|before|after|once|while|to|now that)\b", re.IGNORECASE
)
_CONCLUDES = re.compile(
    r"\b(because|caus(?:e|es|ed)|the (?:bug|issue|problem|fix|reason|key|solution)|turns out|found|confirmed"
    r"|instead|rather than|decid\w+|cho(?:se|ose)|means|so that|therefore|since|but|however|only|never|must"
    r"|not|no|cannot|fail\w*|pass(?:es|ed)?|missing|wrong|still|already|\w+n['’]t)\b",
    re.IGNORECASE,
)
_WAVERS = re.compile(r"\b(maybe|perhaps|might|hmm+|wait|i wonder|not sure|unless)\b", re.IGNORECASE)
_COURTESY = re.compile(
    r"\b(thanks?|thank you|you['’]re welcome|let me know|feel free|anything else|happy to help|have a \w+ day"
    r"|(?:i can|can i)(?: certainly)? (?:help|assist)|i understand (?:how|your)|sorry to hear"
    r"|please (?:provide|confirm)"
    r"|i apologi[sz]e|sorry for|you['’]re (?:absolutely )?right)\b",
    re.IGNORECASE,
)
LIST_MARK = re.compile(r"^(?:[-*•]|\d+[.)]) ")
_CONCRETE = re.compile(r"`|\d|\w[_/.]\w|[a-z][A-Z]")


class Sentence(NamedTuple):
    start: int
    text: str
    is_code: bool = False
    """It is a line of a fenced block."""
    starts_line: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def sentences(text: str) -> Iterator[Sentence]:
    """A heading, a row and an item of a list are sentences too. Wrapped prose is read across lines."""
    in_code = False
    for line in _LINE.finditer(text):
        if _FENCE.match(line[0]):
            in_code = not in_code
            continue
        body = line[0].rstrip()[:_LONGEST_LINE]
        found = re.finditer(".+", body) if in_code else _SENTENCE.finditer(body)
        for number, each in enumerate(found):
            if words := each[0].strip():
                start = line.start() + each.end() - len(each[0].lstrip())
                yield Sentence(start, words, in_code, starts_line=in_code or not number)


def without_announcement(sentence: str) -> str:
    """ "The build is clean, so let me run the tests" says only that the build is clean."""
    rest = _TRAILING_LOOK.sub("", sentence)
    return sentence if len(rest.split()) < 3 or _SUBORDINATE.match(rest) else rest


def worth(sentence: str) -> float:
    """About 1 for a plain statement, and 0 for one that says nothing, such as "Let me check the file"."""
    words = _WORD.findall(sentence)
    concludes, is_concrete = (
        bool(_CONCLUDES.search(sentence)),
        bool(_CONCRETE.search(LIST_MARK.sub("", sentence))),
    )
    if not words or (sentence.isascii() and len(words) < 3 and _is_interjection(sentence)):
        return 0
    # A question is no finding. If it is still unanswered, it is among what is open.
    if (_COURTESY.search(sentence) or sentence.endswith(("?", "？"))) and not is_concrete:
        return 0
    if _ANNOUNCES_A_LOOK.match(sentence):
        return 0.5 if re.search(r"\b(because|since|instead)\b", sentence) else 0
    value = (1.4 if concludes else 1) * (1.2 if is_concrete else 1)
    if sentence.isascii() and len(words) < _FEW_WORDS and not (concludes or is_concrete):
        value *= 0.4
    if _ANNOUNCES.match(sentence):
        value *= 0.55
    if _WAVERS.search(sentence) or sentence.endswith(("?", "？")):
        value *= 0.5
    return value * (0.7 if sentence.endswith((":", "：")) else 1)


def _is_interjection(sentence: str) -> bool:
    return sentence.endswith("!") or bool(re.fullmatch(_OPENER, sentence, re.IGNORECASE))
