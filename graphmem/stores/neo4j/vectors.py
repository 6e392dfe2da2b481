"""Embeddings in Neo4j, searched through its vector index."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from neo4j import ManagedTransaction, Record
from neo4j.exceptions import Forbidden

from graphmem.model.errors import StoreError
from graphmem.model.events import EventFilter
from graphmem.model.states import StateFilter
from graphmem.stores.neo4j.queries import query, run
from graphmem.stores.neo4j.reader import event_parameters
from graphmem.stores.neo4j.server import Server
from graphmem.stores.neo4j.waits import waiting_for_lock
from graphmem.stores.properties import filter_parameters
from graphmem.stores.protocol import Scored
from graphmem.stores.vectors import Coverage, Embedded, Nearness, Vector

_MOST_INDEXED_DIMENSIONS = 4_096
_DROPPED_AT_ONCE = 5_000
_OVER_FETCH = 4
# The index looks only as widely as it is asked to, and misses near vectors when asked for few.
_FEWEST_FETCHED = 250
_GROWTH = 8
# The end of the index's list has gaps, so hits are trusted only if as many again come after them.
_MARGIN = 2
# Stands as the model while vectors are being dropped, so that what an interruption leaves is never added to.
_CLEARING = "(a rebuild that has not finished)"


class Neo4jVectors:
    def __init__(self, server: Server, namespace: str) -> None:
        self._server, self._namespace = server, namespace

    def _read(self, name: str, /, **parameters: Any) -> list[Record]:
        return self._server.read(query(name), parameters | {"namespace": self._namespace})

    def _write(self, name: str, /, **parameters: Any) -> list[Record]:
        return self._server.write(
            lambda it: run(it, query(name), parameters | {"namespace": self._namespace})
        )

    def _head(self) -> Mapping[str, Any]:
        return next((row["head"] for row in self._read("head")), {})

    def coverage(self) -> Coverage:
        return _coverage_from(self._head())

    def known(self, keys: Sequence[str]) -> set[str]:
        return {row["key"] for row in self._read("known_vectors", keys=[*keys])}

    def add(self, before: Coverage, embedded: Embedded) -> bool:
        model, dimensions, seq, _ = embedded.coverage
        if not before.dimensions and 0 < dimensions <= _MOST_INDEXED_DIMENSIONS:
            self._ensure_index(dimensions)
        parameters = {
            "namespace": self._namespace,
            "coverage": {"embedder": model, "dimensions": dimensions, "embedded": seq},
            "label": f"Vector{dimensions}",
            "vectors": [[key, vector.tolist()] for key, vector in embedded.vectors.items()],
            "passages": embedded.passages,
            "states": [*embedded.states.items()],
        }

        def work(transaction: ManagedTransaction) -> bool:
            with waiting_for_lock():
                [(head,)] = run(transaction, query("lock"), parameters)
            if _coverage_from(head) != before:
                return False
            run(transaction, query("put_vectors"), parameters)
            return True

        return self._server.write(work)

    def _ensure_index(self, dimensions: int) -> None:
        """Asking to create an index takes schema rights even if it exists, so that is the second try."""
        wait = partial(
            self._server.read, query("await_vector_index"), {"index": _index(dimensions)}, patient=True
        )
        try:
            wait()
        except StoreError:
            self._create_index(dimensions)
            wait()

    def _create_index(self, dimensions: int) -> None:
        try:
            self._server.define(query("create_vector_index").replace("DIMENSIONS", f"{dimensions:d}"))
        except StoreError as error:
            if not isinstance(error.__cause__, Forbidden):
                raise
            raise StoreError(
                f"this user of Neo4j may not create the index for vectors of {dimensions} dimensions; "
                "run `graphmem index` once as a user who may create indexes"
            ) from error

    def clear(self) -> None:
        self._write("reset_vectors", embedder=_CLEARING)
        while self._write("drop_vectors", limit=_DROPPED_AT_ONCE)[0]["dropped"]:
            pass
        self._write("reset_vectors", embedder=None)

    def update_index(self) -> None:
        """The server indexes each vector as it is added."""

    def near(self, vector: Vector) -> Nearness:
        return _Search(self._read, vector.tolist(), self._head().get("vectors", 0))


class _Search:
    def __init__(self, read: Callable[..., list[Record]], vector: list[float], count: int) -> None:
        self._read, self._vector, self._count = read, vector, count

    def events(self, where: EventFilter, limit: int) -> list[Scored]:
        """All namespaces share the index, so it is asked for ever more, until scoring exactly is cheaper."""
        parameters = event_parameters(where) | {"limit": limit}
        dimensions, fetched = len(self._vector), max(_FEWEST_FETCHED, _OVER_FETCH * limit)
        while where.seqs is None and dimensions <= _MOST_INDEXED_DIMENSIONS and 0 < 2 * fetched < self._count:
            asked = parameters | {"index": _index(dimensions), "fetched": fetched, "limit": _MARGIN * limit}
            if len(found := self._scored("nearest_by_index", **asked)) == asked["limit"]:
                return found[:limit]
            fetched *= _GROWTH
        if where.seqs is not None:
            return self._scored("nearest_by_seq", **parameters)
        return self._scored("nearest" if where.session is None else "nearest_in_session", **parameters)

    def states(self, where: StateFilter, limit: int) -> list[Scored]:
        return self._scored("nearest_states", limit=limit, **filter_parameters(where))

    def passages(self, seqs: Sequence[int]) -> list[Scored]:
        return self._scored("passage_cosines", seqs=[*seqs])

    def texts(self, keys: Sequence[str]) -> dict[str, float]:
        return {each.id: each.score for each in self._scored("text_cosines", keys=[*keys])}

    def _scored(self, name: str, /, **parameters: Any) -> list[Scored]:
        return [Scored(*row) for row in self._read(name, vector=self._vector, **parameters)]


def _index(dimensions: int) -> str:
    return f"graphmem_vector_{dimensions}"


def _coverage_from(head: Mapping[str, Any]) -> Coverage:
    return Coverage(
        head.get("embedder"), *(head.get(name, 0) for name in ("dimensions", "embedded", "epoch"))
    )
