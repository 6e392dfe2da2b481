"""A delta as the payload of its event. A quote is logged as a span, so its text stays in one place."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from graphmem.log.view import View
from graphmem.model import limits
from graphmem.model.errors import InputError
from graphmem.model.states import ORIGINS, Delta, State
from graphmem.model.text import Payload, one_line, to_json
from graphmem.rules.quotes import excerpt


def dump_delta(delta: Delta) -> str:
    def record(state: State) -> dict[str, Any]:
        cites = [
            {"event": q.event, "start": q.start, "end": q.end, "quoted": q.text is not None}
            for q in state.cites
        ]
        given = dict(state) | {"cites": cites}
        return {name: value for name, value in given.items() if value not in (None, [], False)}

    parts = {
        "add": [*map(record, delta.add)],
        "update": [*map(record, delta.update)],
        "remove": [*delta.remove],
        "retire": [*delta.retire],
        "origin": delta.origin != "agent" and delta.origin,
    }
    return to_json({name: part for name, part in parts.items() if part})


def describe_delta(delta: Delta) -> str:
    parts = (
        ("add", [s.id for s in delta.add]),
        ("update", [s.id for s in delta.update]),
        ("remove", delta.remove),
        ("retire", delta.retire),
    )
    return one_line("; ".join(f"{verb} {', '.join(ids)}" for verb, ids in parts if ids))


def cited_by(payload: Payload) -> list[str]:
    """The events that a logged delta cites. One that `load_deltas` could not read is refused."""
    with _as_malformed():
        record = json.loads(payload)
        cites = _cites([record])
        for cite in cites:
            del cite["quoted"]
            if not (
                type(cite["start"]) is type(cite["end"]) is int
                and 0 <= cite["start"] <= cite["end"] <= limits.PAYLOAD_BYTES
            ):
                raise ValueError("a quote has no span")
        delta = _delta(record)
        for name, ids in (("remove", delta.remove), ("retire", delta.retire)):
            if not isinstance(ids, list | tuple) or not all(isinstance(id, str) for id in ids):
                raise ValueError(f"`{name}` is not a list of ids")
        if delta.origin not in ORIGINS:
            raise ValueError(f"`origin` is not one of {', '.join(ORIGINS)}")
        return [quote.event for state in delta.written for quote in state.cites]


def load_deltas(payloads: Iterable[Payload], view: View) -> list[Delta]:
    """Logged deltas, with the text of each quote read back from its event."""
    with _as_malformed():
        records = [json.loads(payload) for payload in payloads]
        _read_quotes(_cites(records), view)
        return [*map(_delta, records)]


@contextmanager
def _as_malformed() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"a logged delta is malformed: {error}") from None


def _cites(records: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    written = (state for record in records for part in ("add", "update") for state in record.get(part, ()))
    return [cite for state in written for cite in state.get("cites", ())]


def _delta(record: dict[str, Any]) -> Delta:
    add, update = ([State(**state) for state in record.get(part, ())] for part in ("add", "update"))
    return Delta(
        add, update, record.get("remove", ()), record.get("retire", ()), record.get("origin", "agent")
    )


def _read_quotes(cites: Sequence[dict[str, Any]], view: View) -> None:
    events = view.events_by_id(cite["event"] for cite in cites)
    quoted: dict[str, list[dict[str, Any]]] = {}
    for cite in cites:
        event = events[cite["event"]]
        if cite.pop("quoted") and not event.forgotten:
            quoted.setdefault(event.id, []).append(cite)
    for event, payload in view.payloads(events[id] for id in quoted):
        for cite in quoted[event.id]:
            cite["text"] = excerpt(payload, cite["start"], cite["end"])
