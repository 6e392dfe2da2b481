"""Clearing away, on Neo4j, what belongs to no event or state any more."""

from functools import partial

from neo4j import ManagedTransaction

from graphmem.stores.neo4j.queries import query, run
from graphmem.stores.neo4j.server import Server

_AT_ONCE = 5_000


def scrub(server: Server, namespace: str) -> None:
    """It walks the vectors a page at a time, as all of them might not fit in one transaction."""
    after: str | None = ""
    while after is not None:
        after = server.write(partial(_page, namespace=namespace, after=after))


def _page(transaction: ManagedTransaction, *, namespace: str, after: str) -> str | None:
    parameters = {"namespace": namespace, "after": after, "limit": _AT_ONCE}
    run(transaction, query("raise_epoch"), parameters)
    last: str | None = run(transaction, query("sweep_vectors"), parameters)[0]["last"]
    return last
