"""Finding a user's regular expression in text."""

from collections.abc import Iterator

from graphmem.model.patterns import compile_pattern
from graphmem.model.text import as_text, decode, encode
from graphmem.rules.redaction import span_of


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
