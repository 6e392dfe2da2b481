"""Following edges to any depth, each walk in one recursive query."""

from collections.abc import Callable, Sequence
from typing import Any

from graphmem.model.graph import EdgeType
from graphmem.model.states import StateNode
from graphmem.stores.embedded.rows import STATE_COLUMNS, listed, state_from

Run = Callable[..., list[Any]]


def states_leading_to(run: Run, ids: Sequence[str], types: Sequence[EdgeType]) -> list[StateNode]:
    query = f"""
        WITH RECURSIVE below (id) AS (
            SELECT source FROM edges INDEXED BY edges_in
            WHERE ns = :ns AND target IN (SELECT value FROM json_each(:ids))
                AND type IN (SELECT value FROM json_each(:types))
            UNION
            SELECT source FROM below CROSS JOIN edges INDEXED BY edges_in
            WHERE ns = :ns AND target = below.id AND type IN (SELECT value FROM json_each(:types))
        )
        SELECT {STATE_COLUMNS} FROM below CROSS JOIN states s WHERE s.ns = :ns AND s.id = below.id"""
    return [*map(state_from, run(query, ids=listed(ids), types=listed(types)))]


def chain(run: Run, id: str, limit: int) -> list[str]:
    query = """
        WITH RECURSIVE chain (id) AS (
            SELECT :id
            UNION
            SELECT iif(source = chain.id, target, source) FROM chain CROSS JOIN edges
            WHERE type = 'SUPERSEDES' AND edges.rowid IN (
                SELECT rowid FROM edges INDEXED BY edges_in WHERE ns = :ns AND target = chain.id
                UNION ALL
                SELECT rowid FROM edges INDEXED BY edges_out WHERE ns = :ns AND source = chain.id
            )
            LIMIT :limit
        )
        SELECT id FROM chain"""
    return [id for (id,) in run(query, id=id, limit=limit)]


def last_successors(run: Run, ids: Sequence[str]) -> dict[str, str]:
    query = """
        WITH RECURSIVE later (first, id, steps) AS (
            SELECT value, value, 0 FROM json_each(:ids)
            UNION ALL
            SELECT first, source, steps + 1 FROM later CROSS JOIN edges INDEXED BY edges_in
            WHERE ns = :ns AND target = later.id AND type = 'SUPERSEDES' AND source != first
        )
        SELECT first, id, max(steps) FROM later WHERE steps GROUP BY first"""
    return {first: id for first, id, _ in run(query, ids=listed(ids))}
