"""Whether two short statements say the same, or cannot both be true. Both go by their words alone."""

import re
from typing import NamedTuple

from graphmem.rules.terms import terms

_FILLERS = frozenset(
    terms(
        "a an the i m s my me we our user users they their he his she her it its this is are am was were "
        "be has have had do does did to of in on at for with and that now currently still really very also"
    ).split()
)
_NEGATION = re.compile(r"\b(?:not|never|no longer|no)\b|n['’]t\b", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.])v?(\d+(?:[.,:/-]\d+)*)")
_ONE_VALUE = r"(?:lives?|based) in|works? (?:at|for)|(?:name|address|e-?mail|status|branch) is|defaults? to"
_LINK = re.compile(
    rf"\b(?:(?P<one>{_ONE_VALUE})|is|are|has|have|costs?|takes?|uses?|needs?|requires?|(?:listens?|runs?) on"
    r"|(?:starts?|ends?|leaves?|departs?|arrives?|expires?) (?:at|on))\b|=|: ",
    re.IGNORECASE,
)
_OPPOSITES = {
    terms(word): terms(opposite)
    for word, opposite in map(
        str.split,
        (
            *("fails passes", "disabled enabled", "closed open", "unavailable available", "false true"),
            *("dislikes likes", "hates likes", "inactive active", "invalid valid", "broken works"),
        ),
    )
}
_SHARED = 0.75


class _Claim(NamedTuple):
    words: frozenset[str]
    """Without those that deny, and with each of `_OPPOSITES` turned round."""
    denied: bool


def _claim(text: str) -> _Claim:
    plain, denials = _NEGATION.subn(" ", text)
    words = _words(plain)
    denials += len(words & _OPPOSITES.keys())
    return _Claim(frozenset(_OPPOSITES.get(word, word) for word in words), denials % 2 == 1)


def _words(text: str) -> frozenset[str]:
    return frozenset(terms(text).split()) - _FILLERS


def same_claim(one: str, other: str) -> bool:
    """Whether most of the shorter is in the longer, with the same numbers, and both affirm or both deny."""
    a, b = _claim(one), _claim(other)
    fewer, more = sorted((a.words, b.words), key=len)
    return (
        bool(fewer)
        and a.denied == b.denied
        and len(fewer & more) >= _SHARED * len(fewer)
        and not any(word.isdigit() for word in fewer - more)
    )


def contradicts(one: str, other: str) -> bool:
    """Whether one denies the other, or gives its subject another value. When in doubt, it does not."""
    a, b = _claim(one), _claim(other)
    if a.words == b.words:
        return bool(a.words) and a.denied != b.denied
    first, second = _LINK.search(one), _LINK.search(other)
    if not first or not second or a.denied or b.denied:
        return False
    if _words(one[: first.end()]) != _words(other[: second.end()]):
        return False
    value, rival = one[first.end() :], other[second.end() :]
    if first["one"] and second["one"]:
        return not (_words(value) <= _words(rival) or _words(rival) <= _words(value))
    numbers, rivals = _NUMBER.findall(value), _NUMBER.findall(rival)
    # Where several numbers differ, one of them usually tells two things apart.
    return (
        len(numbers) == len(rivals)
        and sum(mine != theirs for mine, theirs in zip(numbers, rivals, strict=True)) == 1
        and _words(_NUMBER.sub(" ", value)) == _words(_NUMBER.sub(" ", rival))
    )
