"""Why a node answers a query: signals from 0 to 1, as functions of a pool, and what each one is worth."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from graphmem.model.events import Event
from graphmem.model.states import StateNode
from graphmem.model.text import as_text
from graphmem.rules.identifiers import identifiers
from graphmem.rules.terms import terms
from graphmem.search import timing, work
from graphmem.search.dates import Period
from graphmem.search.pool import Candidate, Pool, Values
from graphmem.search.query import Query

WEIGHTS = {
    "keywords": 2.0,
    "meaning": 2.0,
    "exact": 3.0,
    "reply": 2.0,
    "coverage": 3.0,
    "session": 2.5,
    "entities": 0.5,
    "evidence": 1.5,
    "state": 1.5,
    "statement": 2.0,
    "conclusion": 1.5,
    "outcome": 2.5,
    "speaker": 2.5,
    "date": 4.5,
    "recent": 3.0,
    "when": 2.0,
    "length": 1.5,
    "reranker": 3.0,
}
RETIRED = ("nearby",)
"""Signals that no longer count. A program may still give them a weight."""

# BM25's constants. Length counts for little, as no passage is long and a longer one says more.
_K1, _B, _TYPICAL_TERMS = 1.2, 0.3, 30
_SHORT_BYTES, _FULL_BYTES = 20, 300
_WINDOW = (-2, -1, 1)
_ENTITY_SEEDS, _ENTITIES_PER_SEED = 3, 4
_SPEAKS_OF = {
    "assistant": re.compile(r"\byou (said|told|gave|wrote|\w+ed)\b|\bdid you\b", re.IGNORECASE),
    # Whoever asks why has not said the answer.
    "user": re.compile(r"^(?!\W*[Ww]hy\b).*?\b(I|[Mm]y)\b"),
}


class Signals:
    """The signals of one query, over a pool that may still grow."""

    def __init__(
        self, query: Query, pool: Pool, weights: Mapping[str, float], periods: Sequence[Period]
    ) -> None:
        self._query, self._pool, self._weights, self._periods = query, pool, weights, periods
        self._candidates = pool.candidates
        self._speakers = self._named_speakers() if weights["speaker"] else set()
        # A speaker's name is seldom in their own words, and often in the words of those who address them.
        names = {term for name in self._speakers for term in terms(name).split()}
        wanted = [term for term in query.terms if term not in names] or query.terms
        self._worth = {term: pool.rarities.get(term, 1.0) for term in wanted}

    def matches(self) -> Values:
        """How well each node matches in itself. This is what spreads to the nodes around it."""
        return self._blend(self._keywords(), self._meaning())

    def entities(self, matches: Values) -> dict[str, Candidate]:
        """The identifiers nearest to the best matches, each with its match."""
        found: dict[str, Candidate] = {}
        for id in sorted(matches, key=lambda each: -matches[each])[:_ENTITY_SEEDS]:
            seed = self._candidates[id]
            for name in identifiers(as_text(seed.text), limit=_ENTITIES_PER_SEED):
                found.setdefault(name, seed)
        return found

    def all(self) -> dict[str, Values]:
        keywords, meaning = self._keywords(), self._meaning()
        matches = self._blend(keywords, meaning)
        return {
            "keywords": keywords,
            "meaning": meaning,
            "exact": self._exact(),
            "reply": self._reply(matches),
            "coverage": self._coverage(),
            "session": self._session(matches),
            "entities": self._entities(matches),
            "evidence": self._evidence(matches),
            "state": {id: matches[id] for id, _ in self._states()},
            "statement": work.statements(self._pool, matches),
            "conclusion": work.conclusions(self._pool, matches),
            "outcome": work.outcomes(self._pool, self._worth),
            "speaker": self._speaker(),
            "date": timing.date(self._pool, self._periods),
            "recent": timing.recent(self._pool, self._query, matches),
            "when": timing.when(self._pool, self._query),
            "length": self._length(),
        }

    def _keywords(self) -> Values:
        """BM25, computed here so that states, events and both stores are on one scale."""
        scores = {}
        for id, each in self._candidates.items():
            held = each.terms
            if shared := self._worth.keys() & held.keys():
                damping = _K1 * (1 - _B + _B * held.total() / _TYPICAL_TERMS)
                scores[id] = math.fsum(self._worth[t] * held[t] / (held[t] + damping) for t in shared)
        return _scaled(scores)

    def _meaning(self) -> Values:
        """Models differ in their cosines, so the scale runs from the pool's lower quartile to its best."""
        cosines = {
            id: each.similarity for id, each in self._candidates.items() if each.similarity is not None
        }
        floor = sorted(cosines.values())[(len(cosines) - 1) // 4] if cosines else 0
        return _scaled({id: cosine - floor for id, cosine in cosines.items() if cosine > floor})

    def _blend(self, keywords: Values, meaning: Values) -> Values:
        by_keywords, by_meaning = self._weights["keywords"], self._weights["meaning"]
        return _scaled(
            {
                id: by_keywords * keywords.get(id, 0) + by_meaning * meaning.get(id, 0)
                for id in self._candidates
            }
        )

    def _exact(self) -> Values:
        query = self._query
        holders = (each for each in self._candidates.values() if query.wanted <= each.terms.keys())
        places = ((each.node.id, query.exact(each.text)) for each in holders)
        return {id: place.exactness for id, place in places if place}

    def _reply(self, matches: Values) -> Values:
        """An answer need not repeat its question, nor a result its call."""
        found = {}
        for id, event in self._pool.events():
            before = self._candidates.get(event.call or self._pool.previous.get(id, ""))
            if before and (event.call or _asks(before)):
                found[id] = matches[before.node.id]
        return found

    def _coverage(self) -> Values:
        """The share of the query that a node and the two turns before and one after it hold between them."""
        own = {id: self._worth.keys() & each.terms.keys() for id, each in self._candidates.items()}
        held = {id: set(each) for id, each in own.items()}
        for id, other, distance in self._neighbours():
            if id in held and distance in _WINDOW:
                held[id] |= own.get(other, set())
        whole = math.fsum(self._worth.values())
        return {
            id: math.fsum(map(self._worth.__getitem__, each)) / whole for id, each in held.items() if each
        }

    def _session(self, matches: Values) -> Values:
        best: Values = defaultdict(float)
        for id, each in self._candidates.items():
            best[each.node.session] = max(best[each.node.session], matches[id])
        return {id: best[each.node.session] for id, each in self._candidates.items()}

    def _entities(self, matches: Values) -> Values:
        """Sharing an identifier with a best match, the more so the fewer do."""
        found: Values = defaultdict(float)
        for name, seed in self.entities(matches).items():
            others = [
                id for id, each in self._candidates.items() if each is not seed and name in as_text(each.text)
            ]
            for id in [*others, seed.node.id]:
                found[id] = max(found[id], matches[seed.node.id] / math.sqrt(max(len(others), 1)))
        return found

    def _evidence(self, matches: Values) -> Values:
        found: Values = defaultdict(float)
        for link in self._pool.links:
            for id, other in (link, link[::-1]):
                found[id] = max(found[id], matches.get(other, 0))
        return found

    def _named_speakers(self) -> set[str]:
        names = {event.name for _, event in self._pool.events() if event.name}
        return {name for name in names if self._query.wanted.intersection(terms(name).split())}

    def _speaker(self) -> Values:
        """The query names who spoke, or in a chat says "I" or "you said". States are everyone's."""
        role = next((role for role, words in _SPEAKS_OF.items() if words.search(self._query.text)), None)
        if self._speakers:
            others = {id for id, event in self._pool.events() if event.name not in self._speakers}
        elif self._query.is_about_the_user:
            others = {id for id, event in self._pool.events() if event.role != "user" or event.injected}
        elif role:
            # At work, "my deploy" and "did you" name the task, which anyone may have reported on.
            working = self._pool.working_sessions()
            others = {
                id for id, event in self._pool.events() if event.role != role and event.session not in working
            }
        else:
            return {}
        return dict.fromkeys(self._candidates.keys() - others, 1.0)

    def _length(self) -> Values:
        """A bare "thanks" or "running the tests" answers little. A state is short because it is distilled."""
        full = math.log1p(_FULL_BYTES / _SHORT_BYTES)
        found = {
            id: min(1, math.log1p(event.size / _SHORT_BYTES) / full) for id, event in self._pool.events()
        }
        # A tool's answer may be one number, and a long script says no more than a short one.
        found |= {
            id: float(event.kind == "tool_result" and event.size > 0)
            for id, event in self._pool.events()
            if event.tool
        }
        return found | {id: 1.0 for id, _ in self._states()}

    def _neighbours(self) -> Iterator[tuple[str, str, int]]:
        """Each event with those one or two places away, and the distance, which is negative backwards."""
        previous = self._pool.previous
        for id, before in previous.items():
            for distance, other in ((1, before), (2, previous.get(before))):
                if other:
                    yield id, other, -distance
                    yield other, id, distance

    def _states(self) -> Iterator[tuple[str, StateNode]]:
        return ((id, each.node) for id, each in self._candidates.items() if isinstance(each.node, StateNode))


def _asks(candidate: Candidate) -> bool:
    is_message = isinstance(candidate.node, Event) and candidate.node.kind == "message"
    return is_message and any(mark in as_text(candidate.text) for mark in "?？")


def _scaled(values: Values) -> Values:
    best = max(values.values(), default=0) or 1
    return {id: value / best for id, value in values.items()}
