"""Writing one namespace to Neo4j, inside an open transaction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from neo4j import ManagedTransaction, Record

from graphmem.model.events import Event
from graphmem.model.graph import Edge
from graphmem.model.ids import ENTITY_PREFIX, label_of
from graphmem.model.states import StateNode
from graphmem.rules.provenance import may_be_a_source
from graphmem.stores import properties
from graphmem.stores.neo4j.queries import query, run
from graphmem.stores.neo4j.reader import Neo4jReader, head_from
from graphmem.stores.neo4j.waits import waiting_for_lock
from graphmem.stores.properties import escape, event_from
from graphmem.stores.protocol import Changes, Head, WriteLookup, WriteState


class Neo4jTransaction(Neo4jReader):
    """Round trips are much of a write's cost, so a query also answers the question that comes next."""

    def __init__(
        self, transaction: ManagedTransaction, namespace: str, likely: WriteLookup | None, key: int
    ) -> None:
        super().__init__(partial(run, transaction), namespace)
        opening = query("begin_write_and_look_up" if likely else "begin_write")
        with waiting_for_lock():
            [row] = self._all(opening, write=key, **likely._asdict() if likely else {})
        self.is_repeat: bool = row["committed"]
        """Whether a write with this key has been committed already."""
        self._head = head_from(row["head"])
        self._likely, self._answer = likely, row
        self._unwatched: set[str] = set()

    def head(self) -> Head:
        return self._head

    def look_up(self, sessions: Sequence[str], keys: Sequence[str], digests: Sequence[str]) -> WriteState:
        lookup = WriteLookup([*sessions], [*keys], [*digests])
        if lookup == self._likely:
            return _write_state_from(self._answer)
        return _write_state_from(self._all(query("look_up"), **lookup._asdict())[0])

    def watchers(self, resources: Sequence[str]) -> list[StateNode]:
        if self._unwatched.issuperset(resources):
            return []
        return [
            properties.state_from(row["state"])
            for row in self._all(query("watchers"), resources=[*resources])
        ]

    def mentions(
        self, entities: Sequence[str], session: str, limit: int, last: int | None = None
    ) -> dict[str, list[Event]]:
        names, last = [*map(escape, entities)], self._head.seq if last is None else last
        found: dict[str, list[Event]] = {}
        for row in self._all(query("mentions"), entities=names, session=session, limit=limit, last=last):
            found.setdefault(properties.unescape(row["name"]), []).append(event_from(row["event"]))
        return found

    def apply(self, changes: Changes) -> None:
        from_events = [edge for edge in changes.edges if label_of(edge.source) == "Event"]
        if changes.events or changes.head != self._head:
            self._put_events(changes, from_events)
        if changes.states or changes.removed:
            self._put_states(changes, [edge for edge in changes.edges if label_of(edge.source) != "Event"])
        self._head = changes.head

    def revise(self, changes: Changes) -> None:
        mentions = _mentions(changes.edges)
        events = [self._event_row(event, mentions[event.id]) for event in changes.events]
        self._all(query("revise_events"), events=events, removed=changes.removed, indexed=[*changes.passages])
        rest = replace(changes, events=[])
        self._put_events(rest, [edge for edge in changes.edges if label_of(edge.source) == "Event"])
        self._head = changes.head
        self.apply(rest)

    def _put_events(self, changes: Changes, edges: Sequence[Edge]) -> None:
        mentions = _mentions(edges)
        head = changes.head
        [row] = self._all(
            query("put_events"),
            scope=self._scope,
            head=head._asdict()
            | {"recorded_at": properties.time_text(head.recorded_at), "settings": escape(head.settings)},
            blobs=[
                {"sha256": digest, "packed": packed, "indexed": digest in changes.passages}
                for digest, packed in changes.blobs.items()
            ],
            indexed=[digest for digest in changes.passages if digest not in changes.blobs],
            passages=[
                [digest, *passage] for digest, passages in changes.passages.items() for passage in passages
            ],
            touches=changes.touches,
            sessions=[*map(properties.session_properties, changes.sessions)],
            requests=[*map(properties.request_properties, changes.requests.values())],
            events=[self._event_row(event, mentions[event.id]) for event in changes.events],
            edges=[_edge_row(edge) for edge in edges if edge.type != "MENTIONS"],
        )
        self._likely, self._unwatched = None, set(row["unwatched"])

    def _event_row(self, event: Event, mentions: list[str]) -> dict[str, Any]:
        present = {
            name: value for name, value in properties.event_properties(event).items() if value is not None
        }
        directly_in_session = event.request is None and event.kind != "setting"
        return {
            "event": present | {"namespace": self._namespace},
            "session": event.session if directly_in_session else None,
            "mentions": mentions,
            "is_source": may_be_a_source(event),
        }

    def _put_states(self, changes: Changes, edges: Sequence[Edge]) -> None:
        self._unwatched.clear()
        if outdated := [*changes.rewritten, *changes.removed]:
            self._all(query("drop_state_edges"), ids=outdated)
        self._all(
            query("put_states"),
            scope=self._scope,
            removed=changes.removed,
            unwatched=[*changes.watches, *changes.removed],
            watches=[[resource, id] for id, resources in changes.watches.items() for resource in resources],
            states=[*map(properties.state_properties, changes.states)],
            texts=[*changes.rewritten.items()],
            edges=[*map(_edge_row, edges)],
        )


def _write_state_from(row: Record) -> WriteState:
    requests = (properties.request_from(request) for _, request in row["sessions"] if request)
    return WriteState(
        sessions={session["id"]: properties.session_from(session) for session, _ in row["sessions"]},
        requests={request.session: request for request in requests},
        events={event["key"]: event_from(event) for event in row["events"]},
        blobs=dict(row["blobs"]),
    )


def _mentions(edges: Sequence[Edge]) -> dict[str, list[str]]:
    """The names of the entities, by the node that mentions them."""
    found = defaultdict(list)
    for edge in edges:
        if edge.type == "MENTIONS":
            found[edge.source].append(escape(edge.target.removeprefix(ENTITY_PREFIX)))
    return found


def _edge_row(edge: Edge) -> dict[str, Any]:
    ends = {"type": edge.type, "source": edge.source, "target": escape(edge.target)}
    return ends | {"properties": properties.edge_properties(edge)}
