"""Linking new events to entities, and new calls to the events that their values came from.

A call is matched against the text of its session's recent events. Only a value with no real source
there is looked up in the graph, through MENTIONS. Both depend on the log alone, so replay agrees.
"""

import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter, SessionInfo
from graphmem.model.graph import Edge
from graphmem.model.identifiers import identifiers
from graphmem.model.ids import entity_id
from graphmem.model.provenance import Seen, Source, Standing, Value, best_source, uses, values_of
from graphmem.model.text import Payload, as_text, to_json
from graphmem.stores.protocol import Transaction

_RECENT_EVENTS = 256
_RECENT_CHARS = 200_000
_OLDER_CANDIDATES = 4
_CACHED_CHARS = 16 * 2**20

Window = deque[Seen]


def _seen(event: Event, payload: Payload) -> Seen:
    asked = to_json(event.arguments) if event.kind == "tool_result" else ""
    return Seen(event, payload[:_RECENT_CHARS] if event.is_content else "", asked)


class RecentEvents:
    """The committed windows of the sessions written last, so that a write need not read them back."""

    def __init__(self) -> None:
        self._windows: OrderedDict[tuple[str, int, str], tuple[Window, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: tuple[str, int, str]) -> Window:
        with self._lock:
            return self._windows[key][0].copy() if key in self._windows else deque(maxlen=_RECENT_EVENTS)

    def put(self, key: tuple[str, int, str], window: Window) -> None:
        size = sum(min(seen.event.size, _RECENT_CHARS) + 2_000 for seen in window)
        with self._lock:
            self._size += size - self._windows.pop(key, (window, 0))[1]
            self._windows[key] = window, size
            while self._size > _CACHED_CHARS and len(self._windows) > 1:
                self._size -= self._windows.popitem(last=False)[1][1]


class _Open(NamedTuple):
    """A value with no real source among the recent events."""

    call: Event
    value: Value
    echo: Source | None
    in_batch: list[Seen]


class Linker:
    """Links the events of one transaction. `commit` hands what it learned to the cache."""

    def __init__(self, transaction: Transaction, view: View, recent: RecentEvents, epoch: int) -> None:
        self._transaction, self._view, self._recent, self._epoch = transaction, view, recent, epoch
        self._windows: dict[str, Window] = {}

    def commit(self) -> None:
        for session, window in self._windows.items():
            self._recent.put((self._view.namespace, self._epoch, session), window)

    def link(
        self,
        events: Sequence[tuple[Event, Payload]],
        before: Mapping[str, SessionInfo],
        patterns: Sequence[str],
    ) -> list[Edge]:
        """MENTIONS and USES for events that are not yet stored. `before` are their sessions without them."""
        values = {
            e.id: values_of(e.arguments, patterns)
            for e, _ in events
            if e.kind == "tool_call" and e.is_content
        }
        tracing = {event.session for event, _ in events if values.get(event.id)}
        for session in {event.session for event, _ in events}:
            self._open_window(session, before.get(session), needed=session in tracing)
        edges: list[Edge] = []
        open_values: dict[str, list[_Open]] = defaultdict(list)
        mentioned: dict[str, list[Seen]] = defaultdict(list)
        for event, payload in events:
            window = self._windows.get(event.session)
            for value in values.get(event.id, ()):
                source = best_source(value.text, window or ())
                alone = event.isolated and len(window or ()) < _RECENT_EVENTS
                if not alone and (source is None or source.standing is Standing.ECHO):
                    open_values[event.session].append(_Open(event, value, source, mentioned[value.text][:]))
                elif source:
                    edges.append(uses(event, value, source))
            seen = _seen(event, payload)
            if window is not None:
                window.append(seen)
            for name in identifiers(as_text(seen.payload), patterns):
                edges.append(Edge("MENTIONS", event.id, entity_id(name), event.seq))
                if _may_be_a_source(event):
                    mentioned[name].append(seen)
        for session, waiting in open_values.items():
            edges += self._from_further_back(session, waiting)
        return edges

    def _open_window(self, session: str, before: SessionInfo | None, *, needed: bool) -> None:
        window = self._windows.pop(session, None) or self._recent.get(
            (self._view.namespace, self._epoch, session)
        )
        have = window[-1].event.seq if window else 0
        if before and before.events and have < before.last_seq:
            if not needed:
                return
            where = EventFilter(session=session, first=have + 1)
            missed = self._transaction.events(where, _RECENT_EVENTS, newest_first=True)
            window.extend(self._read(missed[::-1]))
        self._windows[session] = window

    def _read(self, events: Sequence[Event]) -> list[Seen]:
        return [_seen(event, payload) for event, payload in self._view.payloads(self._view.whole(events))]

    def _from_further_back(self, session: str, waiting: Sequence[_Open]) -> list[Edge]:
        stored = self._transaction.mentions(
            list({each.value.text for each in waiting}), session, _OLDER_CANDIDATES
        )
        read = {
            seen.event.id: seen
            for seen in self._read([*{e.id: e for es in stored.values() for e in es}.values()])
        }
        edges = []
        for call, value, echo, in_batch in waiting:
            found = in_batch + [read[event.id] for event in stored.get(value.text, ())]
            found = [
                s for s in found if s.event.session == session or not (call.isolated or s.event.isolated)
            ]
            found.sort(key=lambda seen: (seen.event.session == session, seen.event.seq))
            found = found[-_OLDER_CANDIDATES:]
            groups = ([s for s in found if (s.event.session == session) is own] for own in (True, False))
            sources = (best_source(value.text, group) for group in groups)
            if source := next(
                (each for each in sources if each and each.standing is not Standing.ECHO), echo
            ):
                edges.append(uses(call, value, source))
        return edges


def _may_be_a_source(event: Event) -> bool:
    return event.kind == "tool_result" or (event.kind == "message" and event.role != "assistant")
