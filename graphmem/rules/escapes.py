"""JSON's escapes, undone without moving any character, so that spans of the result are spans of the JSON."""

import json
import re
from functools import lru_cache

FILLER = "\0"
"""Stands before a decoded character, for the rest of its escape."""

_ESCAPE = re.compile(
    r'\\(?:u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|u[\da-fA-F]{4}|["\\/bfnrt])'
)


def unescaped(text: str) -> str:
    """Text of the same length, in which each escape is fillers and then its character."""
    return _ESCAPE.sub(lambda escape: _decoded(escape[0]), text)


@lru_cache(maxsize=4_096)
def _decoded(escape: str) -> str:
    character: str = json.loads(f'"{escape}"')
    return character.replace(FILLER, "\ufffd").rjust(len(escape), FILLER)
