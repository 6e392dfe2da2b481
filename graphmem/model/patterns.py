"""Users' regular expressions. They run on RE2, in linear time, so none can pin the CPU."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import re2

from graphmem.model.errors import InputError
from graphmem.model.text import as_text, decode, encode, one_line
from graphmem.rules.redaction import span_of


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> Any:
    """A pattern to run over `encode`d text: RE2's own handling of text fails on half an emoji."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(encode(pattern), options)
    except re2.error as error:
        raise InputError(
            f"{one_line(pattern, 80)!r} is not a valid pattern: {one_line(error.args[0], 80)}. "
            "The syntax is RE2's, which has no look-around or back-references"
        ) from None


def find_spans(pattern: str, text: str) -> Iterator[tuple[int, int]]:
    """Where each match's first group, or else the match, stands, in characters."""
    data = encode(text)
    byte = character = 0
    for start, end in map(span_of, compile_pattern(pattern).finditer(data)):
        if start < end:
            first = character + len(decode(data[byte:start]))
            byte, character = end, first + len(decode(data[start:end]))
            yield first, character


def find_all(pattern: str, text: str) -> list[str]:
    """Each match's first group that took part, or the whole match if there is none."""
    matches = compile_pattern(pattern).finditer(encode(text))
    return [as_text(next((group for group in match.groups() if group), match.group())) for match in matches]
