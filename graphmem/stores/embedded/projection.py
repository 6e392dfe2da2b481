"""Copying what has changed in one namespace from SQLite into the graph that Cypher reads."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from graphmem.model import progress
from graphmem.model.graph import EDGE_TYPES
from graphmem.model.ids import ENTITY_PREFIX, label_of
from graphmem.stores import properties
from graphmem.stores.embedded import rows
from graphmem.stores.embedded.engine import Engine
from graphmem.stores.properties import Properties

_SEQUENCED = ("Event", "State", "Request", "Session")
SCHEMA = [
    *(f"CREATE VERTEX TYPE {label}" for label in (*_SEQUENCED, "Entity")),
    *(f"CREATE EDGE TYPE {type}" for type in (*EDGE_TYPES, "PART_OF", "STARTED_BY")),
    *(f"CREATE PROPERTY {label}.id STRING" for label in (*_SEQUENCED, "Entity")),
    *(f"CREATE INDEX ON {label} (id) UNIQUE" for label in (*_SEQUENCED, "Entity")),
    *(f"CREATE PROPERTY {label}.seq LONG" for label in _SEQUENCED),
    *(f"CREATE INDEX ON {label} (seq) NOTUNIQUE" for label in _SEQUENCED),
]

_BATCH_ROWS = 2_000
_BATCH_CHARS = 4 * 2**20
# A call can name the session that it started after that session's last event.
_CHANGED_SESSIONS = """FROM sessions WHERE ns = :ns AND (
    last_seq > :after OR id IN (SELECT starts FROM events WHERE ns = :ns AND seq > :after))"""
# Nearly: an event is a node and an edge to its request. States, requests and sessions are few.
_ROWS_TO_COPY = """SELECT 2 * (SELECT count(*) FROM events WHERE ns = :ns AND seq > :after)
    + (SELECT count(*) FROM edges WHERE ns = :ns AND seq > :after)
    + (SELECT count(*) + count(DISTINCT entity) FROM mentions WHERE ns = :ns AND seq > :after)"""
_EDGE_NAMES = ("source", "type", "target", "seq", "start", "end", "argument", "echo")


class Refresh:
    """The changes since the event `after`. The connection must be inside one read transaction."""

    def __init__(self, engine: Engine, connection: sqlite3.Connection, namespace: str, ns: int, after: int):
        self._engine = engine
        self._connection = connection
        self._namespace = namespace
        self._ns = ns
        self._after = after
        self._done, self._total = 0, 0

    def apply(self) -> None:
        [(self._total,)] = self._select(_ROWS_TO_COPY)
        self._put_nodes()
        unmentioned = self._drop_outdated() if self._after else []
        self._put_edges()
        self._put_grouping()
        self._write("MATCH (n:Entity {id: row}) WHERE NOT (n)<-[:MENTIONS]-() DETACH DELETE n", unmentioned)

    def _select(self, sql: str) -> Iterator[Any]:
        return self._connection.execute(sql, {"ns": self._ns, "after": self._after})

    def _write(self, statement: str, records: Iterable[Any]) -> None:
        for batch in _batches(records):
            self._engine.call("write", f"UNWIND $rows AS row {statement}", {"rows": batch})
            self._done += len(batch)
            if self._total > _BATCH_ROWS:
                progress.report(min(self._done, self._total), self._total)

    def _put(self, label: str, nodes: Iterable[Properties]) -> None:
        self._write(
            f"MERGE (n:{label} {{id: row.id}}) SET n = row",
            (_present(node) | {"namespace": self._namespace} for node in nodes),
        )

    def _put_nodes(self) -> None:
        events = self._select(f"SELECT {rows.EVENT_COLUMNS} FROM events e WHERE ns = :ns AND seq > :after")
        self._put("Event", (properties.event_properties(rows.event_from(row)) for row in events))
        states = self._select(
            f"SELECT {rows.STATE_COLUMNS} FROM states s WHERE ns = :ns AND touched > :after"
        )
        self._put("State", (properties.state_properties(rows.state_from(row)) for row in states))
        requests = self._select(
            f"SELECT {rows.REQUEST_COLUMNS} FROM requests WHERE ns = :ns AND last_seq > :after"
        )
        self._put("Request", _named(properties.REQUEST_PROPERTIES, requests))
        sessions = _named(
            properties.SESSION_PROPERTIES, self._select(f"SELECT {rows.SESSION_COLUMNS} {_CHANGED_SESSIONS}")
        )
        self._put("Session", (session | {"isolated": bool(session["isolated"])} for session in sessions))
        entities = self._select(
            f"""SELECT name FROM entities WHERE entity IN (
                SELECT entity FROM mentions WHERE ns = :ns AND seq > :after)
            UNION SELECT substr(target, {len(ENTITY_PREFIX) + 1}) FROM edges
                WHERE ns = :ns AND seq > :after AND type = 'MENTIONS'"""
        )
        self._put("Entity", ({"id": ENTITY_PREFIX + name, "name": name} for (name,) in entities))

    def _drop_outdated(self) -> list[str]:
        """Drop removed states and the edges of revised ones, and give the entities that these mentioned."""
        removed = self._removed_states()
        revised = [id for (id,) in self._select("SELECT id FROM states WHERE ns = :ns AND revised > :after")]
        mentioned = (
            "UNWIND $ids AS id MATCH (:State {id: id})-[:MENTIONS]->(n) RETURN DISTINCT n.id AS entity"
        )
        entities = [row["entity"] for row in self._engine.call("read", mentioned, {"ids": removed + revised})]
        self._write("MATCH (:State {id: row})-[edge]->() DELETE edge", revised)
        self._write("MATCH (n:State {id: row}) DETACH DELETE n", removed)
        return entities

    def _removed_states(self) -> list[str]:
        """A removal leaves no row behind, but it shows in the count."""
        [(kept,)] = self._select("SELECT count(*) FROM states WHERE ns = :ns")
        if self._engine.call("read", "MATCH (n:State) RETURN count(n) AS n", {}) == [{"n": kept}]:
            return []
        ids = {id for (id,) in self._select("SELECT id FROM states WHERE ns = :ns")}
        projected = self._engine.call("read", "MATCH (n:State) RETURN n.id AS id", {})
        return [row["id"] for row in projected if row["id"] not in ids]

    def _link(self, source: str, type: str, target: str, links: Iterable[Properties]) -> None:
        self._write(
            f"MATCH (a:{source} {{id: row.source}}) MATCH (b:{target} {{id: row.target}}) "
            f"CREATE (a)-[edge:{type}]->(b) SET edge = row.properties",
            links,
        )

    def _link_selected(self, source: str, type: str, target: str, sql: str) -> None:
        links = ({"source": a, "target": b, "properties": {"seq": seq}} for a, b, seq in self._select(sql))
        self._link(source, type, target, links)

    def _put_edges(self) -> None:
        columns = ", ".join(f'"{name}"' for name in _EDGE_NAMES)
        found = self._select(f"SELECT {columns} FROM edges WHERE ns = :ns AND seq > :after")
        for batch in _batches(_named(_EDGE_NAMES, found)):
            shapes = defaultdict(list)
            for row in batch:
                own = _present(properties.edge_properties(properties.edge_from(row)))
                shape = (label_of(row["source"]), row["type"], label_of(row["target"]))
                shapes[shape].append({"source": row["source"], "target": row["target"], "properties": own})
            for (source, type, target), links in shapes.items():
                self._link(source, type, target, links)
        mentions = f"""SELECT 'e' || m.seq, '{ENTITY_PREFIX}' || name, m.seq
            FROM mentions m CROSS JOIN entities USING (entity) WHERE m.ns = :ns AND m.seq > :after"""
        self._link_selected("Event", "MENTIONS", "Entity", mentions)

    def _put_grouping(self) -> None:
        events = "SELECT 'e' || seq, {}, seq FROM events WHERE ns = :ns AND seq > :after AND {}"
        self._link_selected("Event", "PART_OF", "Request", events.format("request", "request IS NOT NULL"))
        loose = events.format("session", "request IS NULL AND kind != 'setting'")
        self._link_selected("Event", "PART_OF", "Session", loose)
        requests = "SELECT id, session, seq FROM requests WHERE ns = :ns AND seq > :after"
        self._link_selected("Request", "PART_OF", "Session", requests)
        started = f"SELECT id, parent, seq {_CHANGED_SESSIONS} AND parent IS NOT NULL"
        if self._after:
            sessions = (id for id, _, _ in self._select(started))
            self._write("MATCH (:Session {id: row})-[edge:STARTED_BY]->() DELETE edge", sessions)
        self._link_selected("Session", "STARTED_BY", "Event", started)


def _named(names: tuple[str, ...], records: Iterable[Any]) -> Iterator[Properties]:
    return (dict(zip(names, record, strict=True)) for record in records)


def _present(values: Properties) -> Properties:
    return {name: value for name, value in values.items() if value is not None}


def _batches(records: Iterable[Any]) -> Iterator[list[Any]]:
    """Each is one transaction, which the engine holds in memory."""
    batch: list[Any] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(repr(record))
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
