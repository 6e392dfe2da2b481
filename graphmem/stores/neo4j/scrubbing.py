"""Clearing away, on Neo4j, what belongs to no event or state any more."""

from collections.abc import Callable
from functools import partial

from neo4j import ManagedTransaction

from graphmem.stores.neo4j.queries import query, run
from graphmem.stores.neo4j.server import Server

_AT_ONCE = 5_000


def scrub(server: Server, namespace: str, *, keywords: bool) -> None:
    """Each sweep walks an index a page at a time, as all of it might not fit in one transaction."""
    for name in ("sweep_keywords", "sweep_vectors") if keywords else ("sweep_vectors",):
        sweep: Callable[..., str | None] = partial(_page, name=name, namespace=namespace)
        after: str | None = ""
        while after is not None:
            after = server.write(partial(sweep, after=after))


def _page(transaction: ManagedTransaction, *, name: str, namespace: str, after: str) -> str | None:
    parameters = {"namespace": namespace, "after": after, "limit": _AT_ONCE}
    run(transaction, query("raise_epoch"), parameters)
    last: str | None = run(transaction, query(name), parameters)[0]["last"]
    return last
