"""A user's Cypher on Neo4j: planned first, then run in a read transaction that the server times."""

import re
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from neo4j import READ_ACCESS, Driver
from neo4j.exceptions import AuthError, DatabaseUnavailable, Neo4jError
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time

from graphmem.model.errors import QueryError
from graphmem.stores.cypher_limits import take, timed_out

Row = dict[str, Any]

# The server looks for expired transactions every two seconds.
_GRACE_SECONDS = 3
# The driver holds all the rows that it has asked for, even once the result is refused as too large.
_ROWS_AT_ONCE = 100
_STORE_FAULTS = ("Neo.ClientError.Security.", "Neo.ClientError.Database.")
# What MENTIONS carries for the sake of its index.
_BOOKKEEPING = ("owner", "entity", "shared")
_ENDS = """
    UNWIND $ids AS id MATCH (source)-[edge]->(target) WHERE elementId(edge) = id
    RETURN id, source.id AS source, target.id AS target"""


def run_cypher(
    driver: Driver,
    database: str | None,
    namespace: str,
    query: str,
    params: Mapping[str, Any],
    *,
    timeout: float,
    max_rows: int,
) -> list[Row]:
    """The server cannot interrupt every expression, so the caller waits on a thread that it can leave."""
    outcome: Future[list[Row]] = Future()

    def work() -> None:
        try:
            outcome.set_result(
                _read(driver, database, query, {**params, "namespace": namespace}, timeout, max_rows)
            )
        except Exception as error:  # noqa: BLE001 - raised again by `outcome.result`
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return outcome.result(timeout + _GRACE_SECONDS)
    except TimeoutError:
        raise timed_out(timeout) from None
    except Neo4jError as error:
        code = error.code or ""
        if isinstance(error, AuthError | DatabaseUnavailable) or code.startswith(_STORE_FAULTS):
            raise
        if "TransactionTimedOut" in code:
            raise timed_out(timeout) from None
        cause = (error.message or code).partition("\n")[0]
        raise QueryError(f"the query failed: {cause[:500]}") from None


def _read(
    driver: Driver, database: str | None, query: str, params: Row, timeout: float, max_rows: int
) -> list[Row]:
    with driver.session(
        database=database,
        default_access_mode=READ_ACCESS,
        bookmark_manager=driver.execute_query_bookmark_manager,
        notifications_min_severity="OFF",
        fetch_size=_ROWS_AT_ONCE,
    ) as session:
        transaction = session.begin_transaction(timeout=timeout)
        try:
            if transaction.run(f"EXPLAIN {query}", params).consume().query_type != "r":
                raise QueryError("the query is refused: Cypher is read-only here; write through a session")
            edges: dict[str, list[Row]] = {}
            records = transaction.run(query, params)
            rows = take((_plain(dict(record), edges) for record in records), max_rows)
            if edges:
                # A relationship arrives without the properties of its ends.
                for id, source, target in transaction.run(_ENDS, ids=list(edges)):
                    for edge in edges[id]:
                        edge.update(source=source, target=target)
            transaction.rollback()
            return rows
        finally:
            transaction.close()


def _plain(value: Any, edges: dict[str, list[Row]]) -> Any:
    """A value as plain data. Each relationship is also noted in `edges`, for its ends to be filled in."""
    match value:
        case Node():
            return {"labels": sorted(value.labels), **_plain(dict(sorted(value.items())), edges)}
        case Relationship():
            shown = {name: each for name, each in sorted(value.items()) if name not in _BOOKKEEPING}
            edge = {"type": value.type, "source": None, "target": None, **shown}
            edges.setdefault(value.element_id, []).append(edge)
            return edge
        case Path():
            return _plain({"nodes": value.nodes, "relationships": value.relationships}, edges)
        case Date() | Time() | DateTime() | Duration():
            return _iso_text(value)
        case Point():
            return _point(value)
        case dict():
            return {key: _plain(each, edges) for key, each in value.items()}
        case list() | tuple() | bytes():
            return [_plain(each, edges) for each in value]
    return value


def _iso_text(value: Date | Time | DateTime | Duration) -> str:
    """As the embedded engine spells it: without seconds or groups of decimals that are zero."""
    text = value.iso_format()
    if isinstance(value, Time | DateTime):
        text = re.sub(r"(\.(?:\d{3})*?)(?:000)+(?!\d)", lambda match: match[1].rstrip("."), text)
        text = re.sub(r"(?<![-+:\d])(\d\d:\d\d):00(?!\.)", r"\1", text).replace("+00:00", "Z")
    return text


def _point(point: Point) -> Row:
    system = ("wgs-84" if isinstance(point, WGS84Point) else "cartesian") + ("-3d" if len(point) == 3 else "")
    return {**dict(zip("xyz", point, strict=False)), "crs": system, "srid": point.srid}
