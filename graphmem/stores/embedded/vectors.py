"""Embeddings in SQLite. Searching them needs no extension."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

from graphmem.model.events import EventFilter
from graphmem.model.ids import event_id
from graphmem.model.states import StateFilter
from graphmem.stores.embedded.database import Database
from graphmem.stores.embedded.matrix import STORED, best
from graphmem.stores.embedded.reader import EmbeddedReader
from graphmem.stores.embedded.rows import conditions, event_index, listed
from graphmem.stores.embedded.schema import PASSAGE_BITS
from graphmem.stores.embedded.vector_index import Cosines, VectorIndex
from graphmem.stores.protocol import Scored
from graphmem.stores.vectors import Coverage, Embedded, Nearness, Vector

_FIRST = f"(:ns << {PASSAGE_BITS})"
_IN_NAMESPACE = f"vector >= {_FIRST} AND vector < (:ns + 1) << {PASSAGE_BITS}"
_NUMBER = "(SELECT vector FROM vectors WHERE ns = ?1 AND key = ?2)"
_OVER_FETCH = (2, 32)


class _Tables(EmbeddedReader):
    """The reads that embeddings need. A vector's number counts from 0 in its namespace."""

    def rows(self, sql: str, **parameters: Any) -> list[Any]:
        return self._all(sql, **parameters)

    def ns(self) -> int:
        return int(self._all("SELECT coalesce(:ns, 0)")[0][0])

    def coverage(self) -> Coverage:
        query = "SELECT embedder, dimensions, embedded, epoch FROM namespaces WHERE ns = :ns"
        return next((Coverage(*row) for row in self._all(query)), Coverage())

    def numbers(self, keys: Sequence[str]) -> dict[str, int]:
        query = f"SELECT key, vector - {_FIRST} FROM vectors WHERE ns = :ns AND key IN ({{}})"
        return {key.hex(): number for key, number in self._among(query, keys)}


class EmbeddedVectors:
    def __init__(self, database: Database, namespace: str, index: Callable[[str, int], VectorIndex]) -> None:
        self._database, self._namespace, self._index = database, namespace, index
        self._tables = _Tables(database.connection, namespace)

    def coverage(self) -> Coverage:
        return self._tables.coverage()

    def known(self, keys: Sequence[str]) -> set[str]:
        return set(self._tables.numbers(keys))

    def add(self, before: Coverage, embedded: Embedded) -> bool:
        with self._database.transaction() as connection:
            tables = _Tables(lambda: nullcontext(connection), self._namespace)
            if tables.coverage() != before:
                return False
            [(free,)] = tables.rows(
                f"SELECT coalesce(max(vector) + 1, {_FIRST}) FROM vectors WHERE {_IN_NAMESPACE}"
            )
            _insert(connection, tables.ns(), free, embedded)
            return True

    def clear(self) -> None:
        ns = {"ns": self._tables.ns()}
        with self._database.transaction() as connection:
            for table in ("vectors", "passage_vectors", "state_vectors"):
                connection.execute(f"DELETE FROM {table} WHERE ns = :ns", ns)
            reset = "embedder = NULL, dimensions = 0, embedded = 0, epoch = epoch + 1"
            connection.execute(f"UPDATE namespaces SET {reset} WHERE ns = :ns", ns)
        self.drop_index()

    def drop_index(self) -> None:
        self._own_index().drop()

    def update_index(self) -> None:
        self._own_index().update()

    def near(self, vector: Vector) -> Nearness:
        return _Search(self._tables, self._own_index().cosines(vector))

    def _own_index(self) -> VectorIndex:
        return self._index(self._namespace, self._tables.ns())


def _insert(connection: sqlite3.Connection, ns: int, free: int, embedded: Embedded) -> None:
    connection.executemany(
        "INSERT INTO vectors VALUES (?, ?, ?, ?)",
        (
            (number, ns, bytes.fromhex(key), vector.astype(STORED).tobytes())
            for number, (key, vector) in enumerate(embedded.vectors.items(), free)
        ),
    )
    connection.executemany(
        f"INSERT INTO passage_vectors VALUES (?1, ?3, ?4, ?5, {_NUMBER})",
        ((ns, bytes.fromhex(key), *place) for *place, key in embedded.passages),
    )
    connection.executemany(
        "DELETE FROM state_vectors WHERE ns = ? AND state = ?", ((ns, id) for id in embedded.states)
    )
    connection.executemany(
        f"INSERT INTO state_vectors VALUES (?1, ?3, {_NUMBER})",
        ((ns, bytes.fromhex(key), id) for id, key in embedded.states.items() if key),
    )
    model, dimensions, seq, _ = embedded.coverage
    connection.execute(
        "UPDATE namespaces SET embedder = ?, dimensions = ?, embedded = ? WHERE ns = ?",
        [model, dimensions, seq, ns],
    )


class _Search:
    """One query. Vectors added since it was made are passed over."""

    def __init__(self, tables: _Tables, cosines: Cosines) -> None:
        self._tables, self._cosines = tables, cosines

    def events(self, where: EventFilter, limit: int) -> list[Scored]:
        for factor in _OVER_FETCH if where.seqs is None else ():
            if factor * limit >= self._cosines.end:
                break
            found = self._in_events(self._cosines.best(factor * limit), where, limit)
            if len(found) == limit:
                return found
        # The filter is narrow, so it is quicker to begin with what it lets through.
        sql, parameters = conditions(where)
        query = f"""
            SELECT DISTINCT p.vector - {_FIRST} FROM events e {event_index(where)}
            CROSS JOIN passage_vectors p USING (ns, seq) WHERE e.ns = :ns {sql}"""
        numbers = [number for (number,) in self._scanned(query, **parameters)]
        nearest = [numbers[place] for place in best(self._cosines.of(numbers), limit)]
        return self._in_events(nearest, where, limit)

    def states(self, where: StateFilter, limit: int) -> list[Scored]:
        sql, parameters = conditions(where)
        query = f"""
            SELECT v.vector - {_FIRST}, s.id FROM states s JOIN state_vectors v USING (ns)
            WHERE s.ns = :ns AND v.state = s.id {sql}"""
        rows = self._scanned(query, **parameters)
        cosines = self._cosines.of([number for number, _ in rows])
        return [Scored(rows[place][1], float(cosines[place])) for place in best(cosines, limit)]

    def passages(self, seqs: Sequence[int]) -> list[Scored]:
        query = f"""
            SELECT vector - {_FIRST}, seq, start, "end" FROM passage_vectors
            WHERE ns = :ns AND seq IN (SELECT value FROM json_each(:seqs))"""
        return self._scored(self._scanned(query, seqs=listed(seqs)))

    def texts(self, keys: Sequence[str]) -> dict[str, float]:
        numbers = {key: n for key, n in self._tables.numbers(keys).items() if n < self._cosines.end}
        return dict(zip(numbers, self._cosines.of([*numbers.values()]).tolist(), strict=True))

    def _in_events(self, numbers: list[int], where: EventFilter, limit: int) -> list[Scored]:
        sql, parameters = conditions(where)
        query = f"""
            SELECT j.value, p.seq, p.start, p."end" FROM json_each(:numbers) j CROSS JOIN passage_vectors p
            WHERE p.ns = :ns AND (p.seq, p.start) = (
                SELECT q.seq, q.start FROM passage_vectors q INDEXED BY passages_by_vector
                CROSS JOIN events e INDEXED BY events_by_seq USING (ns, seq)
                WHERE q.vector = {_FIRST} + j.value {sql} ORDER BY q.seq DESC LIMIT 1
            ) LIMIT :limit"""
        return self._scored(self._scanned(query, numbers=str(numbers), limit=limit, **parameters))

    def _scanned(self, sql: str, **parameters: Any) -> list[Any]:
        return [row for row in self._tables.rows(sql, **parameters) if row[0] < self._cosines.end]

    def _scored(self, rows: list[Any]) -> list[Scored]:
        cosines = self._cosines.of([row[0] for row in rows]).tolist()
        found = [
            Scored(event_id(seq), cosine, start, end)
            for cosine, (_, seq, start, end) in zip(cosines, rows, strict=True)
        ]
        return sorted(found, key=lambda each: -each.score)
