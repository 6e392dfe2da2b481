"""Tracing again the calls whose values may have come from events that are being forgotten."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from graphmem.log.rules import Rules
from graphmem.log.sources import OLDER_CANDIDATES, RECENT_EVENTS, Linker, RecentEvents
from graphmem.log.view import View
from graphmem.maintenance.replica import ALL, edges_made_by
from graphmem.model.events import Event, EventFilter, SessionInfo
from graphmem.model.ids import entity_id, event_id
from graphmem.rules.arguments import parts_of
from graphmem.rules.provenance import may_be_a_source
from graphmem.rules.spans import entity_names, wanted
from graphmem.rules.tool_rules import folder_of
from graphmem.stores.protocol import Changes, Transaction

_SHARED = ""


class Reach:
    """Finds the calls that had a forgotten event among their possible sources.

    That lasts for some events of its session; and for an entity of its, until enough others mention it too.
    """

    def __init__(self, view: View, forgotten: Container[int], first: int) -> None:
        self.calls: set[int] = set()
        self._rules, self._forgotten, self._read_to = Rules(view), forgotten, first - 1
        self._recent: Counter[str] = Counter()
        self._mentioned: Counter[tuple[str, str]] = Counter()

    def follow(self, view: View) -> None:
        for page in view.pages(EventFilter(first=self._read_to + 1)):
            scopes = {*self._recent, *(scope for _, scope in self._mentioned)}
            scopes.update(scope for event in page if event.seq in self._forgotten for scope in _scopes(event))
            near = [event for event in page if not scopes.isdisjoint(_scopes(event))]
            entities = defaultdict(list)
            sources = [event.id for event in near if may_be_a_source(event)]
            for edge in view.edges(sources, ["MENTIONS"], "out", ALL):
                entities[edge.source].append(edge.target)
            for event in near:
                self._see(view, event, entities[event.id])
            self._read_to = page[-1].seq

    def _see(self, view: View, event: Event, entities: Sequence[str]) -> None:
        places = [(entity, scope) for entity in entities for scope in _scopes(event)]
        if event.seq in self._forgotten:
            self._recent[event.session] = RECENT_EVENTS
            dict.update(self._mentioned, dict.fromkeys(places, OLDER_CANDIDATES))
            return
        if event.kind == "tool_call" and event.is_content and self._reaches(view, event):
            self.calls.add(event.seq)
        _count_down(self._recent, event.session)
        for place in places:
            _count_down(self._mentioned, place)

    def _reaches(self, view: View, call: Event) -> bool:
        if call.session in self._recent or not self._mentioned:
            return call.session in self._recent
        arguments = (view.whole([call])[0] if call.abridged else call).arguments
        folder = folder_of(arguments, call.fields)
        values = parts_of(arguments, self._rules.at(call.seq).entity_patterns).values
        names = {name for _, text, _ in values for name in entity_names(wanted(text, folder), folder)}
        return any((entity_id(name), scope) in self._mentioned for name in names for scope in _scopes(call))

    def relink(self, transaction: Transaction, view: View) -> None:
        """Give each call the edges that it would get if it were logged now, in its old place."""
        by_session = defaultdict(list)
        for call in view.events_by_id(map(event_id, sorted(self.calls))).values():
            if not call.forgotten:
                by_session[call.session].append(call)
        for session, calls in by_session.items():
            before = defaultdict(set)
            for edge in edges_made_by(view, calls):
                before[edge.source].add(edge)
            changes, earlier = Changes(transaction.head()), _Earlier(transaction)
            linker = Linker(cast(Transaction, earlier), view, RecentEvents(), 0)
            for call, (whole, payload) in zip(calls, view.payloads(view.whole(calls)), strict=True):
                earlier.last = call.seq - 1
                known = {session: SessionInfo(id=session, seq=0, last_seq=earlier.last, events=1)}
                edges = linker.link([(whole, payload)], known, self._rules.at(call.seq).entity_patterns)
                if set(edges) != before[call.id]:
                    changes.events.append(call)
                    changes.edges += edges
            if changes.events:
                transaction.revise(changes)


class _Earlier:
    """What a linker asks of a transaction, answered as if the log ended at `last`."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction, self.last = transaction, 0

    def events(self, where: EventFilter, limit: int, *, newest_first: bool = False) -> list[Event]:
        return self._transaction.events(replace(where, last=self.last), limit, newest_first=newest_first)

    def mentions(self, entities: Sequence[str], session: str, limit: int) -> dict[str, list[Event]]:
        return self._transaction.mentions(entities, session, limit, self.last)


def _scopes(event: Event) -> Iterator[str]:
    yield event.session
    if not event.isolated:
        yield _SHARED


def _count_down(counts: Counter[Any], key: object) -> None:
    if left := counts.pop(key, 1) - 1:
        counts[key] = left
