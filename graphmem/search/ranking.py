"""Search: states and events in one list, best first."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from heapq import nlargest
from itertools import islice

from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event
from graphmem.model.ids import event_id
from graphmem.model.states import StateNode, Status
from graphmem.model.text import as_text
from graphmem.search.candidates import Gatherer, Meaning
from graphmem.search.dates import Period, periods
from graphmem.search.duplicates import likeness
from graphmem.search.pool import Candidate, Values
from graphmem.search.query import Query, snippet
from graphmem.search.scope import Scope
from graphmem.search.signals import RETIRED, WEIGHTS, Signals

Rerank = Callable[[str, Sequence[str]], Sequence[float]]

_MOST_HITS = 100_000
_FIRST_TIER, _TIER_GROWTH = 60, 4
_MOST_MATCHES_PER_HIT = 20
_SEEDS = 20
_RERANKED = 40
_SUPERSEDED_LOSS = 0.2


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """A state or an event that matches a query."""

    id: str
    score: float
    """Higher is better. It compares hits of one search only."""
    snippet: str
    start: int
    """With `end`, the match: in an event's payload, or in a state's summary, content and purpose as lines."""
    end: int
    status: Status
    superseded_by: str | None
    kind: str
    """`state`, or the kind of event."""
    session: str
    why: dict[str, float] = field(repr=False)
    """What each signal added to the score, largest first."""
    similar: tuple[str, ...] = ()
    """The near-duplicates that this hit stands for, among the events that were weighed."""


class Hits(list[Hit]):
    """Hits, best first."""

    backlog: int = 0
    """How many events were matched by keyword alone, because `Memory.index` has yet to embed them."""
    notices: tuple[str, ...] = ()
    """What kept this search from using embeddings or the reranker in full, and what to do about it."""
    _rarities: Mapping[str, float] = {}


@dataclass(slots=True)
class _Entry:
    candidate: Candidate
    why: dict[str, float]
    successor: str | None = None
    similar: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(self.why.values())

    def order(self) -> tuple[float, bool, int]:
        node = self.candidate.node
        return -self.score, isinstance(node, Event), -node.seq


def search(
    view: View,
    query: Query,
    limit: int,
    scope: Scope,
    *,
    meaning: Meaning | None = None,
    rerank: Rerank | None = None,
    weights: Mapping[str, float] | None = None,
) -> Hits:
    check_limit(limit)
    weights = checked_weights(weights or {}, WEIGHTS)
    if not query.text or not limit:
        return Hits()
    named = periods(query.text, _today(view))
    gatherer, hits = Gatherer(view, query, scope, meaning, named), Hits()
    # Signals compare a node with its pool, so a pool that grew with the limit would reorder the hits.
    # Each tier is ranked in a pool of fixed size, and only adds to the end of those before it.
    groups: dict[Hashable, _Entry] = {}
    seen: set[str] = set()
    count, collapses = _FIRST_TIER, scope.events is not None and scope.events.seqs is None
    while True:
        has_more = gatherer.add_matches(count)
        entries = _ranked(view, query, scope, gatherer, named, weights, None if seen else rerank)
        entries = [each for each in entries if each.candidate.node.id not in seen]
        if groups and entries:
            _scale(entries, next(reversed(groups.values())).score)
        for entry in entries:
            seen.add(id := entry.candidate.node.id)
            first = groups.setdefault(likeness(entry.candidate, query) if collapses else id, entry)
            if first is not entry:
                first.similar.append(id)
        if len(groups) >= limit or not has_more or count > _MOST_MATCHES_PER_HIT * limit:
            break
        count *= _TIER_GROWTH
    hits += (_hit(entry, query) for entry in islice(groups.values(), limit))
    hits._rarities = gatherer.pool.rarities
    return hits


def _ranked(
    view: View,
    query: Query,
    scope: Scope,
    gatherer: Gatherer,
    named: Sequence[Period],
    weights: Mapping[str, float],
    rerank: Rerank | None,
) -> list[_Entry]:
    candidates = gatherer.pool.candidates
    signals = Signals(query, gatherer.pool, weights, named)
    if not query.is_lookup:
        matches = signals.matches()
        seeds = [candidates[id] for id in nlargest(_SEEDS, matches, key=matches.__getitem__)]
        gatherer.add_surroundings(seeds, signals.entities(matches))
    entries = _weighed(
        [each for each in candidates.values() if scope.admits(each.node)], signals.all(), weights
    )
    if rerank and weights["reranker"]:
        _rerank(sorted(entries, key=_Entry.order)[:_RERANKED], query, rerank, weights["reranker"])
    _demote_superseded(view, entries)
    return sorted(entries, key=_Entry.order)


def _scale(entries: Sequence[_Entry], most: float) -> None:
    if (best := entries[0].score) > most:
        for entry in entries:
            entry.why = {name: points * 0.99 * most / best for name, points in entry.why.items()}


def check_limit(limit: int) -> None:
    if not isinstance(limit, int) or not 0 <= limit <= _MOST_HITS:
        raise InputError(f"limit must be a whole number from 0 to {_MOST_HITS:,}, not {limit!r}")


def checked_weights(given: Mapping[str, float], defaults: Mapping[str, float]) -> dict[str, float]:
    for name, weight in given.items():
        if name not in defaults and name not in RETIRED:
            raise InputError(f"{name!r} is not a signal; choose from {', '.join(defaults)}")
        if not isinstance(weight, int | float) or not 0 <= weight <= 1_000:
            raise InputError(f"the weight of {name} must be a number from 0 to 1,000, not {weight!r}")
    return {**defaults, **given}


def _today(view: View) -> date:
    return (view.event(event_id(view.last)).recorded_at if view.last else datetime.now(UTC)).date()


def _weighed(
    candidates: Sequence[Candidate], signals: Mapping[str, Values], weights: Mapping[str, float]
) -> list[_Entry]:
    entries = {each.node.id: _Entry(each, {}) for each in candidates}
    for name, values in signals.items():
        for id, value in values.items():
            if id in entries and (points := weights[name] * value):
                entries[id].why[name] = points
    return list(entries.values())


def _rerank(entries: Sequence[_Entry], query: Query, rerank: Rerank, weight: float) -> None:
    """Models differ in the range of their scores, so the worst adds nothing and the best adds `weight`."""
    scores = rerank(query.text, [_attributed(each.candidate) for each in entries]) if entries else []
    worst, best = min(scores, default=0), max(scores, default=0)
    for entry, score in zip(entries, scores, strict=True):
        if score > worst:
            entry.why["reranker"] = weight * (score - worst) / (best - worst)


def _attributed(candidate: Candidate) -> str:
    node, text = candidate.node, as_text(candidate.text)
    source = isinstance(node, Event) and (node.name or node.tool)
    return f"{source}: {text}" if source else text


def _demote_superseded(view: View, entries: Sequence[_Entry]) -> None:
    """What was superseded counts for less, and a state never outranks one that replaced it."""
    by_id = {entry.candidate.node.id: entry for entry in entries}
    nodes = [entry.candidate.node for entry in entries]
    results = [node.id for node in nodes if isinstance(node, Event) and node.topic]
    successors = {e.target: e.source for e in view.edges(results, ["SUPERSEDES"], "in", 4 * len(results))}
    successors |= {n.id: n.superseded_by for n in nodes if isinstance(n, StateNode) and n.superseded_by}
    for id in sorted(successors, key=lambda each: -by_id[each].candidate.node.seq):
        entry, successor = by_id[id], by_id.get(successors[id])
        kept = entry.score * (1 - _SUPERSEDED_LOSS)
        if successor and isinstance(entry.candidate.node, StateNode):
            kept = min(kept, 0.99 * successor.score)
        entry.successor, entry.why["superseded"] = successors[id], kept - entry.score


def _hit(entry: _Entry, query: Query) -> Hit:
    node, text, offset = entry.candidate.node, entry.candidate.text, entry.candidate.offset
    place = query.place(text)
    line = snippet(text, place.start)
    return Hit(
        id=node.id,
        score=entry.score,
        snippet="…" + line.removeprefix("…") if offset else line,
        start=offset + place.start,
        end=offset + (place.end or len(text)),
        status=node.status if isinstance(node, StateNode) else "superseded" if entry.successor else "current",
        superseded_by=entry.successor,
        kind="state" if isinstance(node, StateNode) else node.kind,
        session=node.session,
        why=dict(sorted(entry.why.items(), key=lambda each: -each[1])),
        similar=tuple(entry.similar),
    )
