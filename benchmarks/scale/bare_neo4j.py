"""The baseline on Neo4j: the official driver, writing nodes that have no index and no edge."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import neo4j

Create = Callable[[Sequence[Mapping[str, str]]], object]


@contextmanager
def bare_nodes(uri: str) -> Iterator[Create]:
    """Each call creates its nodes in one managed transaction. They are deleted at the end."""
    auth = os.environ.get("NEO4J_USERNAME", "neo4j"), os.environ.get("NEO4J_PASSWORD", "")
    with (
        neo4j.GraphDatabase.driver(uri, auth=auth, telemetry_disabled=True) as driver,
        driver.session(database=os.environ.get("NEO4J_DATABASE")) as session,
    ):
        create = "UNWIND $rows AS row CREATE (n:GraphmemBaseline) SET n = row"
        try:
            yield lambda rows: session.execute_write(lambda it: it.run(create, rows=rows).consume())
        finally:
            session.run("MATCH (n:GraphmemBaseline) CALL (n) { DELETE n } IN TRANSACTIONS").consume()
