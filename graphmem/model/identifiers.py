"""Finding the identifiers in text: order ids, zip codes, paths, URLs, commits."""

import re
from collections.abc import Sequence
from functools import lru_cache

from graphmem.model.patterns import find_all

MENTIONS_PER_EVENT = 100
_SCANNED_CHARS = 64_000
_LONGEST = 256

_WORD = re.compile(r"https?://[^\s\"'`<>()\[\]{}\\\x00-\x1f\ud800-\udfff]+|[A-Za-z0-9_À-ɏ/@.#~+-]{5,}")
_JSON_ESCAPE = re.compile(r"\\[nrt]|\\u[0-9a-fA-F]{4}")
_MARK = re.compile(r"[0-9_/@]|^[A-Z]+$")
_ALPHANUMERIC = re.compile(r"[^\W_]")
_DATE_OR_AMOUNT = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(T\d\d)?|\d\d?[-/.]\d\d?([-/.]\d{2,4})?|\d{4}-\d\d|\d+\.\d+Z?|\d\d(\.\d+)?[+-]\d\d"
)


def identifiers(text: str, patterns: Sequence[str] = (), limit: int = MENTIONS_PER_EVENT) -> list[str]:
    """The first `limit` distinct identifiers, with the matches of the user's own `patterns` ahead."""
    text = text[:_SCANNED_CHARS]
    own = [name for pattern in patterns for name in find_all(pattern, text) if 0 < len(name) <= _LONGEST]
    if "\\" in text:
        text = _JSON_ESCAPE.sub(" ", text)
    found = filter(None, map(_identifier, dict.fromkeys(_WORD.findall(text))))
    return list(dict.fromkeys((*own, *found)))[:limit]


@lru_cache(maxsize=2**16)
def _identifier(word: str) -> str | None:
    word = word.rstrip(".,:;!?#~+-").lstrip("+-")
    if not 5 <= len(word) <= _LONGEST or not _MARK.search(word) or not _ALPHANUMERIC.search(word):
        return None
    return None if _DATE_OR_AMOUNT.fullmatch(word) else word
