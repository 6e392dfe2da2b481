"""What speaks for a session, as functions on plain data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from graphmem.rules.terms import rarity

WEIGHTS = {"words": 1.0, "asked": 1.0, "passage": 0.5, "meaning": 0.7, "reranker": 1.0}
_VOICES = {
    "user": 1.0,
    "state": 1.0,
    "assistant": 0.7,
    "reasoning": 0.4,
    "tool_call": 0.4,
    "tool_result": 0.25,
    "host": 0.1,
}
"""What a term counts for, by who wrote it. An agent reads much that its session is not about."""
_SATURATION, _LENGTH_SHARE = 1.2, 0.75
"""BM25's k1 and b."""
_NEAREST = 3


class Found(NamedTuple):
    """A passage of an event, or a state, that bears on the query."""

    id: str
    seq: int
    voice: str
    start: int
    end: int
    terms: Sequence[str] = ()
    copies: int = 1
    cosine: float | None = None


@dataclass(slots=True)
class Matches:
    """What was found in one session and its subagents."""

    events: int = 0
    """Their length."""
    found: list[Found] = field(default_factory=list)


def voice_of(kind: str, role: str | None, *, by_a_host: bool, in_a_subagent: bool) -> str:
    if kind != "message":
        return kind
    if by_a_host or role in ("system", "developer"):
        return "host"
    # A subagent's prompt was written by an agent.
    return "user" if role == "user" and not in_a_subagent else "assistant"


class SessionSignals:
    """`query` has each term's weight, and `events` is the length of the log."""

    def __init__(self, sessions: Mapping[str, Matches], query: Mapping[str, float], events: int) -> None:
        self._sessions = sessions
        self._length = fmean(each.events for each in sessions.values()) or 1
        lengths = (_characters(_by_the_user(each)) for each in sessions.values())
        self._asked_length = fmean([*filter(None, lengths)] or [1])
        # Counting the sessions that did not match would mean reading them all.
        total = max(len(sessions), round(events / self._length))
        holders = Counter(
            term for each in sessions.values() for term in {t for found in each.found for t in found.terms}
        )
        self._worth = {term: query[term] * rarity(held, total) for term, held in holders.items()}

    def all(self) -> dict[str, dict[str, float]]:
        """Each signal's value for each session, from 0 to 1."""
        return {
            "words": self._scaled(self._words),
            "asked": self._scaled(self._asked),
            "passage": self._scaled(lambda each: max(map(self._of_passage, each.found))),
            "meaning": self._meaning(),
        }

    def best(self, session: str) -> Found:
        """Words and meaning count alike. Of equals, the newest."""
        found = self._sessions[session].found
        most = max(map(self._of_passage, found)) or 1
        cosines = {(each.id, each.start): each.cosine for each in found if each.cosine is not None}

        def order(each: Found) -> tuple[float, int, int, str]:
            score = self._of_passage(each) / most + cosines.get((each.id, each.start), 0)
            return round(score, 6), each.seq, -each.start, each.id

        return max(found, key=order)

    def _scaled(self, signal: Callable[[Matches], float]) -> dict[str, float]:
        values = {id: signal(each) for id, each in self._sessions.items()}
        most = max(values.values()) or 1
        return {id: value / most for id, value in values.items()}

    def _words(self, session: Matches) -> float:
        """BM25F, with a session as the document and its voices as the fields."""
        return self._bm25(session.found, session.events / self._length)

    def _asked(self, session: Matches) -> float:
        """BM25 of the user's words alone. Their length counts, as a pasted log has a little of everything."""
        said = _by_the_user(session)
        return self._bm25(said, _characters(said) / self._asked_length)

    def _bm25(self, found: Sequence[Found], relative_length: float) -> float:
        damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * relative_length)
        counts: dict[str, float] = defaultdict(float)
        for each in found:
            # A text that recurs, as a system prompt does, says less of any one session.
            count = _VOICES[each.voice] / each.copies**0.5
            for term in each.terms:
                counts[term] += count
        return sum(self._worth[term] * count / (count + damping) for term, count in counts.items())

    def _of_passage(self, found: Found) -> float:
        return _VOICES[found.voice] * sum(map(self._worth.__getitem__, found.terms))

    def _meaning(self) -> dict[str, float]:
        """How far a session's few nearest passages stand above the farthest that was found."""
        cosines = [found.cosine for each in self._sessions.values() for found in each.found]
        floor = min((cosine for cosine in cosines if cosine is not None), default=0)

        def nearness(session: Matches) -> float:
            own = sorted((each.cosine for each in session.found if each.cosine is not None), reverse=True)
            return sum((cosine - floor) / 2**rank for rank, cosine in enumerate(own[:_NEAREST]))

        return self._scaled(nearness)


def _by_the_user(session: Matches) -> list[Found]:
    return [each for each in session.found if each.voice == "user" and each.terms]


def _characters(found: Sequence[Found]) -> int:
    return sum(each.end - each.start for each in found)
