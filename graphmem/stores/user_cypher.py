"""A user's own Cypher: what happens before it reaches a store, and to the rows that come back."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any

from graphmem.model.errors import InputError, QueryError
from graphmem.model.text import to_time
from graphmem.stores.cypher_guard import NESTING, check
from graphmem.stores.named_queries import named_queries
from graphmem.stores.properties import escape, time_text, unescape
from graphmem.stores.protocol import Store

_LONGEST_TIMEOUT = 24 * 60 * 60
_MOST_ROWS = 10**9
_QUERY_NAME = re.compile(r"[\w-]{1,80}")


class Rows(list[dict[str, Any]]):
    """One dict of plain values for each row. `truncated` says that more rows were cut off at `max_rows`."""

    def __init__(self, rows: Iterable[dict[str, Any]] = (), *, truncated: bool = False) -> None:
        super().__init__(rows)
        self.truncated = truncated


def run_query(
    store: Store, namespace: str, query: str, params: Mapping[str, Any], *, timeout: float, max_rows: int
) -> Rows:
    if not isinstance(query, str) or not isinstance(params, Mapping):
        raise InputError("a query is text, and its parameters are a mapping of names to values")
    if not isinstance(timeout, int | float) or not 0 < timeout <= _LONGEST_TIMEOUT:
        raise InputError(f"timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds, not {timeout!r}")
    if not isinstance(max_rows, int) or max_rows < 1:
        raise InputError(f"max_rows must be a whole number of 1 or more, not {max_rows!r}")
    if params.get("namespace", namespace) != namespace:
        raise QueryError(f"$namespace is always {namespace!r} here; open the other namespace to query it")
    if _QUERY_NAME.fullmatch(query.strip()):
        query, params = _named(query.strip(), params)

    text, needed = check(query)
    given = {**params, "namespace": namespace}
    if missing := sorted(needed - given.keys()):
        raise QueryError(f"the query needs a value for ${', $'.join(missing)}; pass it as a parameter")
    bound = {name: _stored(given[name], name) for name in needed}
    rows = store.cypher(namespace, text, bound, timeout=timeout, max_rows=min(max_rows, _MOST_ROWS) + 1)
    return Rows(map(_restored, rows[:max_rows]), truncated=len(rows) > max_rows)


def _named(name: str, params: Mapping[str, Any]) -> tuple[str, Mapping[str, Any]]:
    if not (query := named_queries().get(name)):
        raise QueryError(
            f"there is no query named {name!r}; give Cypher, or one of {', '.join(named_queries())}"
        )
    if unknown := [each for each in params if each not in (*query.parameters, "namespace")]:
        takes = ", ".join(query.parameters) or "none"
        raise QueryError(f"{name} has no parameter {unknown[0]!r}; it takes {takes}")
    return query.text, {**query.defaults, **params}


def _stored(value: Any, name: str, depth: int = 0) -> Any:
    """A parameter as it compares with stored properties."""
    if depth > NESTING:
        raise InputError(f"${name} is nested more than {NESTING} deep; flatten it")
    match value:
        case str():
            return escape(value)
        case int() if not -(2**63) <= value < 2**63:
            raise InputError(f"${name} holds an integer beyond 64 bits; pass it as text")
        case None | int() | float():
            return value
        case datetime():
            return time_text(to_time(value))
        case date():
            return value.isoformat()
        case Mapping():
            return {escape(str(key)): _stored(each, name, depth + 1) for key, each in value.items()}
        case list() | tuple() | set() | frozenset():
            return [_stored(each, name, depth + 1) for each in value]
    raise InputError(f"${name} holds a {type(value).__name__}; pass JSON data, a date or a datetime")


def _restored(value: Any) -> Any:
    match value:
        case str():
            return unescape(value)
        case dict():
            return {unescape(key): _restored(each) for key, each in value.items()}
        case list():
            return [_restored(each) for each in value]
    return value
