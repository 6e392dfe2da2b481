"""Checking a namespace: its log against its hashes, and its graph against a replay of its log."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from graphmem.ingest.batches import BATCH_EVENTS, Progress
from graphmem.log.intents import unfinished
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.maintenance.damage import UNREADABLE, readable_events, tried_payloads
from graphmem.maintenance.outdated import adopt, with_old_gists
from graphmem.maintenance.replica import (
    ALL,
    edges_made_by,
    keys_of,
    locked_view,
    replay,
    scratch_log,
)
from graphmem.model.errors import InputError, UnwritableError
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import EDGE_TYPES, Edge
from graphmem.model.ids import event_id
from graphmem.model.states import StateFilter
from graphmem.rules.recall import without_recalled
from graphmem.rules.terms import PASSAGE_LENGTH, passages
from graphmem.stores.properties import event_properties

MOST_PROBLEMS = 100
_SEARCHED_PER_PAGE = 4
_LOGGED_HEAD = attrgetter("seq", "recorded_at", "settings")


class Problem(NamedTuple):
    part: Literal["store", "log", "graph", "maintenance"]
    """`rebuild` repairs the graph. Damage to the log or to the store's files needs a backup.

    A problem of `maintenance` has as its `id` the command that is unfinished.
    """
    id: str
    what: str

    def __str__(self) -> str:
        return f"{self.id}: {self.what}"


@dataclass(frozen=True, slots=True)
class VerifyReport:
    """What `Memory.verify` found. It is true if all is well."""

    events: int
    problems: tuple[Problem, ...]
    """The first hundred. The graph is checked only if the log is whole."""
    outdated: int = 0
    """How many events another version's rules derived. `rebuild` brings them up to date."""

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok


def verify(log: Log, progress: Progress | None) -> VerifyReport:
    view = log.view()
    head = view.reader.head()
    tell = progress or (lambda _done, _total: None)
    found = [*islice(log_problems(view, head.seq), MOST_PROBLEMS)]
    if not found and head.seq:
        found += _graph_problems(log, head.outdated, tell)
    found += (Problem("store", "database", line) for line in log.store.check())
    if found and view.reader.head().epoch != head.epoch:
        raise view.disturbed("verified")
    found[:0] = (Problem("maintenance", intent.command, str(intent)) for intent in unfinished(head))
    return VerifyReport(head.seq, tuple(found[:MOST_PROBLEMS]), head.outdated)


def log_problems(view: View, total: int) -> Iterator[Problem]:
    for first in range(1, total + 1, BATCH_EVENTS):
        last = min(first + BATCH_EVENTS - 1, total)
        events = [*readable_events(view, first, last)]
        for seq in sorted({*range(first, last + 1)} - {event.seq for event in events}):
            yield Problem("log", event_id(seq), "its row is missing, or cannot be read")
        for event, payload in tried_payloads(view, events):
            if isinstance(payload, Exception):
                yield Problem("log", event.id, str(payload))
            elif event.checksum != event_properties(event)["checksum"]:
                yield Problem("log", event.id, "its row does not match its checksum")


def _graph_problems(log: Log, outdated: int, progress: Progress) -> list[Problem]:
    view = log.view()
    with scratch_log(log.namespace) as scratch:
        try:
            if outdated:
                replay(view, scratch, lambda done, _: progress(done, 2 * view.seq()), outdated)
                try:
                    adopt(view, scratch)
                except UNREADABLE as error:
                    return [_unreadable(error)]
            total = replay(view, scratch, lambda done, total: progress(done, 2 * total))
        except InputError as error:
            return [Problem("log", "replay", str(error))]
        expected = scratch.view()

        def of_events() -> Iterator[Problem]:
            for page in expected.pages(EventFilter()):
                yield from _compare_events(view, expected, page)
                yield from _search_for(view, expected, page, outdated)
                progress(total + page[-1].seq, 2 * total)

        def of_the_rest(actual: View) -> list[Problem]:
            replay(actual, scratch)
            return _gathered(_compare_rest(actual, expected, outdated))

        found = _gathered(of_events())
        try:
            # These change with every write, so writers wait for the moment that it takes.
            return found + log.store.write(log.namespace, lambda held: of_the_rest(locked_view(log, held)))
        except UnwritableError:
            return found + of_the_rest(view)


def _gathered(problems: Iterator[Problem]) -> list[Problem]:
    found: list[Problem] = []
    try:
        found.extend(islice(problems, MOST_PROBLEMS))
    except UNREADABLE as error:
        found.append(_unreadable(error))
    return found


def _unreadable(error: Exception) -> Problem:
    return Problem("graph", "graph", f"a part of it cannot be read: {error}")


def _compare_events(actual: View, expected: View, page: Sequence[Event]) -> Iterator[Problem]:
    stored = actual.events_by_id(event.id for event in page)
    yield from _compare_nodes(stored.values(), page)
    yield from _compare_edges(edges_made_by(actual, page), edges_made_by(expected, page))
    resources, last = keys_of(page), page[-1].seq
    newest = actual.reader.newest(resources, last)
    for resource, event in expected.reader.newest(resources, last).items():
        if resource not in newest or newest[resource].id != event.id:
            yield Problem("graph", event.id, "it is not known as the newest result of its kind")


def _search_for(actual: View, expected: View, page: Sequence[Event], outdated: int) -> Iterator[Problem]:
    """A payload is indexed once, with the terms that the rules gave when it was first logged."""
    small = (e for e in page if e.seq > outdated and e.is_content and e.size < 16 * PASSAGE_LENGTH)
    searched = (e for e in small if expected.reader.holders([e.sha256])[e.sha256][0] > outdated)
    for event, payload in expected.payloads(islice(searched, _SEARCHED_PER_PAGE)):
        for passage in islice(passages(without_recalled(payload)), 1):
            term = max(passage.terms.split(), key=len)
            if not actual.reader.match_events([term], EventFilter(seqs=[event.seq]), 1).passages:
                yield Problem("graph", event.id, "the keyword index does not find it")


def _compare_rest(actual: View, expected: View, outdated: int) -> Iterator[Problem]:
    if _LOGGED_HEAD(actual.reader.head()) != _LOGGED_HEAD(expected.reader.head()):
        yield Problem("graph", actual.namespace, "its settings or its last time are not those of its log")
    yield from _compare_nodes(actual.sessions(), expected.sessions())
    requests = actual.requests(ALL)
    yield from _compare_nodes(requests, with_old_gists(expected.requests(ALL), requests, outdated))
    states = expected.states(StateFilter())
    yield from _compare_nodes(actual.states(StateFilter()), states)
    ids = [state.id for state in states]

    def edges(view: View) -> list[Edge]:
        found = view.edges(ids, EDGE_TYPES, "out", ALL)
        return [edge for edge in found if edge.type != "MENTIONS" or edge.seq > outdated]

    yield from _compare_edges(edges(actual), edges(expected))


def _compare_nodes(actual: Iterable[Any], expected: Iterable[Any]) -> Iterator[Problem]:
    stored = {node.id: node for node in actual}
    for node in expected:
        if (found := stored.pop(node.id, None)) is None:
            yield Problem("graph", node.id, "it is missing")
        elif found != node:
            ours, theirs = _values(found), _values(node)
            # Not a number is unequal even to itself.
            if names := [name for name in theirs if repr(ours[name]) != repr(theirs[name])]:
                yield Problem("graph", node.id, f"it differs from the log in {', '.join(names)}")
    yield from (Problem("graph", id, "the log does not account for it") for id in stored)


def _values(node: Any) -> Mapping[str, Any]:
    return (
        dict(node) if isinstance(node, Iterable) else {each: getattr(node, each) for each in node.__slots__}
    )


def _compare_edges(actual: Sequence[Edge], expected: Sequence[Edge]) -> Iterator[Problem]:
    ours, theirs = set(actual), set(expected)
    missing = ((edge, "is missing") for edge in expected if edge not in ours)
    extra = ((edge, "does not follow from the log") for edge in actual if edge not in theirs)
    for edge, what in chain(missing, extra):
        yield Problem("graph", edge.source, f"its {edge.type} edge to {edge.target} {what}")
