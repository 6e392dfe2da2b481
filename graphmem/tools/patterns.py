"""A pattern as a model means it, which may not be how a regex reads it."""

import re
from functools import partial

from graphmem.grep.matching import Matches, grep
from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.patterns import compile_pattern

_SECONDS = 20
_REGEX_SYNTAX = frozenset('\\^$*+?()[]{}|"')
_QUOTE = re.compile(r'(\\?")|\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]?', re.DOTALL)
"""A quotation mark, or else a piece of a regex in which one is left alone."""


def find_matches(view: View, pattern: str, selection: Selection, limit: int) -> Matches:
    """Models often mean `total($5)` as it stands, so text that fails as a regex is tried as text.

    They also write a call's code as we show it, though it is stored as JSON.
    """
    scan = partial(
        grep, view, selection=selection, ignore_case=pattern.islower(), limit=limit, timeout=_SECONDS
    )
    try:
        compile_pattern(pattern)
    except InputError:
        if matches := scan(pattern, literal=True):
            return matches
        raise
    regex = _QUOTE.sub(lambda found: r'(?:\\?")' if found[1] else found[0], pattern)
    matches = scan(regex)
    if not (matches or matches.partial) and regex.startswith("^"):
        matches = scan(rf"(?:^|\\n){regex[1:]}")
    if not (matches or matches.partial) and not _REGEX_SYNTAX.isdisjoint(pattern):
        matches = scan(pattern, literal=True)
    return matches
