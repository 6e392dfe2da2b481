"""The sentences or lines of a hit that answer a query."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from graphmem.model.events import Event
from graphmem.model.text import one_line
from graphmem.rules.outcomes import causes, unwrapped, verdicts
from graphmem.rules.sentences import sentences, worth
from graphmem.rules.terms import terms
from graphmem.search.query import Query
from graphmem.search.work import has_failed

_GAP = "…"
_SHORT = 30
_READ_CHARS, _TAIL_CHARS = 6_000, 2_000
_PIECE = re.compile(r"\S.{0,238}(?:\s|$)|\S{1,240}")
_TELLING_LINES = 2
# An answer follows the words that announce it more often than it comes before them.
_SPREAD = {-1: 0.25, 0: 1, 1: 0.5, 2: 0.25}
_WORTH, _OUTCOME = 0.2, 0.8


class _Piece(NamedTuple):
    text: str
    worth: float
    """To a reader, whatever the query."""
    is_cause: bool = False
    """It says why a call failed, and so is always quoted."""


class Excerpter:
    """Quotes the hits of one reply, and says nothing twice."""

    def __init__(self, query: Query, rarities: Mapping[str, float]) -> None:
        self._rarities = {term: rarities.get(term, 1.0) for term in query.terms}
        self._shown: set[str] = set()

    def of(self, event: Event, text: str, near: int, size: int) -> str:
        """About `size` characters, on one line. `near` is the match. Empty if all of it has been quoted."""
        part = _around(text, near)
        return self._best(_lines(event, part) if event.tool else _sentences(part), size)

    def conclusion(self, text: str, size: int) -> str:
        """Empty for a remark that only announces the next step."""
        pieces = _sentences(text[:_TAIL_CHARS])
        return self._best(pieces, size) if any(each.worth >= _WORTH for each in pieces) else ""

    def _best(self, pieces: Sequence[_Piece], size: int) -> str:
        scores, chosen = self._scores(pieces), dict[int, str]()
        for at in sorted(range(len(pieces)), key=lambda at: -scores[at]):
            if chosen and len(pieces[at].text) > size:
                break
            chosen[at] = pieces[at].text
            size -= len(chosen[at])
        chosen |= islice(((at, each.text) for at, each in enumerate(pieces) if each.is_cause), 1)
        new = [at for at in sorted(chosen) if chosen[at] not in self._shown]
        if not new:
            return ""
        # A short line, such as a brace or a heading, belongs to each text that has it.
        kept = [at for at in sorted(chosen) if at in new or len(chosen[at]) < _SHORT]
        self._shown.update(chosen.values())
        found = []
        for before, at in pairwise([-1, *kept]):
            found += [_GAP] * (at > before + 1) + [chosen[at]]
        return " ".join(found + [_GAP] * (kept[-1] < len(pieces) - 1))

    def _scores(self, pieces: Sequence[_Piece]) -> list[float]:
        held = (self._rarities.keys() & terms(each.text).split() for each in pieces)
        matches = [sum(sorted(self._rarities[term] for term in each)) for each in held]
        best = max(matches, default=0) or 1
        scores = [each.worth for each in pieces]
        for at, match in enumerate(matches):
            for distance, share in _SPREAD.items():
                if match and 0 <= at + distance < len(pieces):
                    scores[at + distance] += share * (match / best) ** 2
        return scores


def _around(text: str, near: int) -> str:
    """Of a long text, what is near the match, and its end, where an outcome is."""
    start = max(0, near - _READ_CHARS // 2)
    end = start + _READ_CHARS
    parts = [text[start:]] if len(text) <= end + _TAIL_CHARS else [text[start:end], text[-_TAIL_CHARS:]]
    return _GAP * (start > 0) + f"{_GAP}\n{_GAP}".join(parts)


def _sentences(text: str) -> list[_Piece]:
    return [
        _Piece(piece, _WORTH * (0.5 if each.is_code else worth(each.text)) + 0.01)
        for each in sentences(text)
        for piece in _pieces(each.text)
    ]


def _lines(event: Event, text: str) -> list[_Piece]:
    output = unwrapped(text).text or text
    failed = has_failed(event, text)
    telling = (causes if failed else verdicts)(output)[:_TELLING_LINES]
    cause = telling[:1] if failed else []
    return [
        _Piece(piece, _OUTCOME if line.strip()[:500] in telling else 0.01, line.strip()[:500] in cause)
        for line in dict.fromkeys(output.splitlines())
        for piece in _pieces(line)
    ]


def _pieces(line: str) -> list[str]:
    return [one_line(piece, 240) for piece in _PIECE.findall(" ".join(line.split()))]
