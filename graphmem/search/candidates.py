"""What a search weighs: the nodes that match by keyword or meaning, and their surroundings."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time
from itertools import pairwise
from typing import Protocol

from graphmem.grep.matching import grep
from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import Edge, EdgeType, state_text
from graphmem.model.ids import entity_id, event_id, label_of
from graphmem.model.states import StateFilter, StateNode
from graphmem.model.text import Payload
from graphmem.rules.recall import without_recalled
from graphmem.rules.terms import PASSAGE_LENGTH, rarity
from graphmem.rules.terms import passages as passages_of
from graphmem.search.dates import Period
from graphmem.search.pool import Candidate, Pool
from graphmem.search.query import Query
from graphmem.search.scope import Scope
from graphmem.stores.protocol import Scored

_MARGIN = 200
_SCAN_SECONDS = 2
_NEIGHBOURS = 2
_RESERVED = 20
_MOST_PERIODS = 2
_LINKS: tuple[EdgeType, ...] = ("CITES", "DERIVED_FROM", "SUPPORTS")
_MOST_LINKS = 50
_MOST_MENTIONS = 40
_RARE_ENTITY = 6
# A node that did not match is not worth unpacking a huge payload for.
_UNMATCHED_BYTES = 2**18


class Meaning(Protocol):
    """How near the embedded texts are to one query. Each score is a cosine."""

    def events(self, where: EventFilter, limit: int) -> list[Scored]:
        """The nearest passages, each as part of the newest fitting event that has it."""

    def states(self, where: StateFilter, limit: int) -> list[Scored]: ...

    def of(self, nodes: Sequence[Event | StateNode]) -> dict[str, Scored]:
        """The nearest passage of each node. One that is not embedded is left out."""


class Gatherer:
    """Fills a pool, in a fixed number of reads."""

    def __init__(
        self, view: View, query: Query, scope: Scope, meaning: Meaning | None, periods: Sequence[Period]
    ) -> None:
        self._view, self._query, self._scope, self._meaning = view, query, scope, meaning
        self._periods = periods
        self.pool = Pool()

    def add_matches(self, count: int) -> bool:
        """About `count` events and states from each index. Says whether there may be more."""
        events, states, meaning = self._scope.events, self._scope.states, self._meaning
        passages: dict[str, Scored] = {}
        nodes: list[str] = []
        if events is not None:
            passages = self._by_keyword(events, count)
            if len(passages) == count:
                passages = self._crowded_out(events, passages) | passages
            if meaning:
                passages = _per_event(lambda asked: meaning.events(events, asked), count) | passages
        if states is not None:
            nodes = self._states_by_keyword(states, count)
            if meaning:
                nodes += (each.id for each in meaning.states(states, count))
        self._add([*passages, *nodes], passages)
        if events is not None and self._query.is_about_the_user and events.role in (None, "user"):
            said = self._view.select(replace(events, role="user"), _RESERVED, newest_first=True)
            self._add((each.id for each in said), {})
        if events is not None and self._query.is_symbolic and not self._has_the_very_text():
            scanned = self._by_scan(count)
            for id in scanned:
                self.pool.candidates.pop(id, None)
            self._add(scanned, scanned)
            passages |= scanned
        return max(len(passages), len(nodes)) >= count

    def add_surroundings(self, seeds: Sequence[Candidate], entities: Iterable[str]) -> None:
        """The seeds' neighbours, what they cite or are cited by, and the nodes of rare entities."""
        view, pool = self._view, self.pool
        events = [seed.node for seed in seeds if isinstance(seed.node, Event)]
        runs = view.around(events, _NEIGHBOURS)
        pool.previous |= {event_id(b): event_id(a) for run in runs for a, b in pairwise(run)}
        ids = [seed.node.id for seed in seeds]
        states = [id for id in ids if label_of(id) == "State"]
        links = view.edges(ids, _LINKS, "in", _MOST_LINKS) + view.edges(states, _LINKS, "out", _MOST_LINKS)
        pool.links += ((edge.source, edge.target) for edge in links)
        mentions = view.edges([*map(entity_id, entities)], ["MENTIONS"], "in", _MOST_MENTIONS)
        near = [*pool.previous, *pool.previous.values(), *(id for link in pool.links for id in link)]
        self._add([*near, *_of_rare_entities(mentions)], {})

    def _by_keyword(self, where: EventFilter, count: int) -> dict[str, Scored]:
        def match(asked: int) -> list[Scored]:
            found = self._view.match_events(self._query.index_terms, where, asked)
            total = max(found.total, self._view.seq())
            self.pool.rarities = {term: rarity(held, total) for term, held in found.frequencies.items()}
            return found.passages

        return _per_event(match, count) if self._query.terms else {}

    def _crowded_out(self, where: EventFilter, best: dict[str, Scored]) -> dict[str, Scored]:
        """Statements, and events of the days that the query names, however many others match as well."""
        found: dict[str, Scored] = {}
        self._add(best, best)
        kinds = [kind for kind in ("message", "reasoning") if where.kinds is None or kind in where.kinds]
        said = sum(event.kind in kinds for id, event in self.pool.events() if id in best)
        if kinds and where.tools is None and said < _RESERVED // 2:
            found |= self._by_keyword(replace(where, kinds=kinds), _RESERVED)
        for period in [each for each in self._periods if not each.yearly][:_MOST_PERIODS]:
            since, until = (datetime.combine(day, time(), UTC) for day in (period.first, period.end))
            during = replace(
                where, since=max(since, where.since or since), until=min(until, where.until or until)
            )
            found |= self._by_keyword(during, _RESERVED)
        return found

    def _states_by_keyword(self, where: StateFilter, count: int) -> list[str]:
        view, query = self._view, self._query
        if view.last is not None or not query.terms:
            # The index knows only words, and only each state's present form.
            scores = {
                state.id: query.coverage(state_text(state)) or query.text in state_text(state)
                for state in view.states(where, newest_first=True)
            }
            return sorted(filter(scores.get, scores), key=lambda each: -scores[each])[:count]
        found = view.match_states(query.index_terms, where, count)
        if len(found) == count and where.statuses is None:
            # A long history of one fact must not crowd out its present version.
            found += view.match_states(query.terms, replace(where, statuses=("current", "stale")), count)
        return [each.id for each in found]

    def _has_the_very_text(self) -> bool:
        """Whether a scan would add nothing. If the index found no word of the query, the text is nowhere."""
        held = [each for each in self.pool.candidates.values() if isinstance(each.node, Event)]
        if self._query.terms and not any(self._query.coverage(each.text) for each in held):
            return True
        return any((place := self._query.exact(each.text)) and place.exactness == 1 for each in held)

    def _by_scan(self, count: int) -> dict[str, Scored]:
        selection = self._scope.selection
        matches = grep(
            self._view, self._query.text, selection, literal=True, limit=count, timeout=_SCAN_SECONDS
        )
        return {
            match.id: Scored(match.id, 0, max(0, match.start - _MARGIN), match.end + _MARGIN)
            for match in reversed(matches)
        }

    def _add(self, ids: Iterable[str], passages: dict[str, Scored]) -> None:
        view, candidates = self._view, self.pool.candidates
        found = view.nodes(id for id in ids if id not in candidates).values()
        states = [node for node in found if isinstance(node, StateNode)]
        events = [node for node in found if isinstance(node, Event) and node.is_content]
        alike = self._meaning.of([*states, *events]) if self._meaning else {}
        readable = (event for event in events if event.id in passages or event.size <= _UNMATCHED_BYTES)
        new = {state.id: Candidate(state, state_text(state)) for state in states}
        new |= {event.id: Candidate(event, "") for event in events}
        for event, payload in view.payloads(readable):
            _, _, start, end = passages.get(event.id) or alike.get(event.id) or _opening(payload)
            new[event.id] = Candidate(event, without_recalled(payload)[start:end], start)
        for id, each in alike.items():
            new[id].similarity = each.score
        candidates |= new


def _opening(payload: Payload) -> Scored:
    """The first passage, cut as the index cuts it, so that no half word sets two near-duplicates apart."""
    first = next(passages_of(payload[: PASSAGE_LENGTH + 1]), None) if len(payload) > PASSAGE_LENGTH else None
    return Scored("", 0, 0, first.end if first else PASSAGE_LENGTH)


def _per_event(match: Callable[[int], list[Scored]], count: int) -> dict[str, Scored]:
    """The best passage of each of `count` events, however many passages one long output has."""
    asked = 2 * count
    while True:
        passages = match(asked)
        best: dict[str, Scored] = {}
        for passage in passages:
            best.setdefault(passage.id, passage)
            if len(best) == count:
                return best
        if len(passages) < asked:
            return best
        asked *= 8


def _of_rare_entities(mentions: Sequence[Edge]) -> list[str]:
    counts = Counter(edge.target for edge in mentions)
    return [edge.source for edge in mentions if counts[edge.target] <= _RARE_ENTITY]
