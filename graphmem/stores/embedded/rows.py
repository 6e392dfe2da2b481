"""Between the SQLite tables and the model: columns, and filters as SQL."""

import json
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

from graphmem.model.events import Event, EventFilter
from graphmem.model.ids import event_id
from graphmem.model.states import StateFilter, StateNode
from graphmem.stores import properties
from graphmem.stores.properties import STATE_PROPERTIES, Properties

EVENT_NAMES = tuple(name for name in properties.EVENT_PROPERTIES if name != "id")
EVENT_COLUMNS = ", ".join(f"e.{name}" for name in EVENT_NAMES)
STATE_COLUMNS = ", ".join(f"s.{name}" for name in STATE_PROPERTIES)
SESSION_COLUMNS = ", ".join(properties.SESSION_PROPERTIES)
REQUEST_COLUMNS = ", ".join(properties.REQUEST_PROPERTIES)

_EVENT_VALUES = itemgetter(*EVENT_NAMES)
_JSON = json.JSONEncoder(ensure_ascii=False)
_EVENT_CONDITIONS = {
    "seqs": "e.seq IN (SELECT value FROM json_each(:seqs))",
    "session": "e.session = :session",
    "kinds": "e.kind IN (SELECT value FROM json_each(:kinds))",
    "tools": "e.tool IN (SELECT value FROM json_each(:tools))",
    "role": "e.role = :role",
    "first": "e.seq >= :first",
    "last": "e.seq <= :last",
    "since": "coalesce(e.at, e.recorded_at) >= :since",
    "until": "coalesce(e.at, e.recorded_at) <= :until",
}
_STATE_CONDITIONS = {
    "ids": "s.id IN (SELECT value FROM json_each(:ids))",
    "session": "s.session = :session",
    "request": "s.request = :request",
    "types": "s.type IN (SELECT value FROM json_each(:types))",
    "statuses": "s.status IN (SELECT value FROM json_each(:statuses))",
}


def listed(values: Iterable[Any]) -> str:
    """Many values as one parameter, to be read with `json_each`."""
    return _JSON.encode([*map(properties.parameter, values)])


def conditions(where: EventFilter | StateFilter) -> tuple[str, Properties]:
    """SQL to follow a WHERE clause on `events e` or `states s`, and its parameters."""
    table = _EVENT_CONDITIONS if isinstance(where, EventFilter) else _STATE_CONDITIONS
    given = {name: value for name, value in properties.filter_parameters(where).items() if value is not None}
    sql = "".join(f" AND {table[name]}" for name in given)
    if "seqs" in given:
        # Left alone, SQLite walks the whole range.
        sql = sql.replace("e.seq >=", "+e.seq >=").replace("e.seq <=", "+e.seq <=")
    if given.get("kinds") == ["state_delta"]:
        # A partial index serves only a query that repeats its condition.
        sql += " AND e.kind = 'state_delta'"
    if len(given.get("types", ())) == 1:
        # Only an equality lets the index give the states in order.
        sql = sql.replace(_STATE_CONDITIONS["types"], "s.type = :type")
        [given["type"]] = given.pop("types")
    return sql, {
        name: json.dumps(value) if isinstance(value, list) else value for name, value in given.items()
    }


def event_index(where: EventFilter) -> str:
    """Some releases of SQLite take any range of `seq` to be narrower than a session."""
    if where.seqs is not None:
        return "INDEXED BY events_by_seq"
    if where.session is not None:
        return "INDEXED BY events_by_session"
    return "INDEXED BY deltas" if list(where.kinds or ()) == ["state_delta"] else ""


def state_index(where: StateFilter) -> str:
    """Left alone, SQLite walks every state in order to spare itself the sorting of a few."""
    if where.ids is not None:
        return "INDEXED BY states_by_id"
    if where.request is not None:
        return "INDEXED BY states_by_request"
    if where.statuses is not None and "current" not in where.statuses:
        return "INDEXED BY states_by_status"
    return "" if where.session is None else "INDEXED BY states_by_session"


def event_row(event: Event) -> Sequence[Any]:
    row = properties.event_properties(event)
    row["key"], row["sha256"] = bytes.fromhex(event.key), bytes.fromhex(event.sha256)
    return tuple(_EVENT_VALUES(row))


def event_from(values: Sequence[Any]) -> Event:
    row = dict(zip(EVENT_NAMES, values, strict=True))
    row["id"], row["key"], row["sha256"] = event_id(row["seq"]), row["key"].hex(), row["sha256"].hex()
    return properties.event_from(row)


def state_from(values: Sequence[Any]) -> StateNode:
    return properties.state_from(dict(zip(STATE_PROPERTIES, values, strict=True)))
