"""Change points: the events at which a field took a new value."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event
from graphmem.model.text import to_json


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    id: str
    """The first event that has the new value."""
    session: str
    before: Any
    after: Any
    previous: str
    """The last event that had the old value."""
    fields: dict[str, Any]
    """All of the event's fields, which say where in the run this was."""


def changes(view: View, field: str, selection: Selection) -> Iterator[Change]:
    """Each session is followed apart. Its first value is no change, nor is an event without the field."""
    if not isinstance(field, str):
        raise InputError(f"field must be a name such as 'score', not {field!r}")
    last: dict[str, Event] = {}
    for event in chain.from_iterable(selection.pages(view)):
        if field not in event.fields:
            continue
        previous, last[event.session] = last.get(event.session, event), event
        before, after = previous.fields[field], event.fields[field]
        if not same(before, after):
            yield Change(
                id=event.id,
                session=event.session,
                before=before,
                after=after,
                previous=previous.id,
                fields=event.fields,
            )


def same(one: Any, other: Any) -> bool:
    """Equality as JSON data has it: 1 is 1.0 but is not true, and NaN is itself."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return one == other or to_json(one) == to_json(other)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
