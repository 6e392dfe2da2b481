"""The functions that sandboxed code calls: their half inside the sandbox, and their half on the host."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from itertools import chain, islice
from typing import Any, cast

from pydantic import BaseModel

from graphmem.evidence import trace
from graphmem.evidence.changes import changes
from graphmem.log.selection import Filters, Names, Selection, names
from graphmem.log.view import View
from graphmem.model import limits
from graphmem.model.errors import InputError
from graphmem.model.events import Event
from graphmem.model.ids import event_id, label_of, seq_of
from graphmem.model.states import STATUSES, StateFilter
from graphmem.search.grep import grep
from graphmem.search.hybrid import Searcher
from graphmem.search.query import Query
from graphmem.search.scope import scope_of

# The sandbox can neither subclass dict nor define __getattr__, so a record holds each value both ways.
PRELUDE = """
class Record:
    def __init__(self, data):
        self._record = data
        for key, value in data.items():
            setattr(self, key, value)
    def __getitem__(self, key):
        if key not in self._record:
            raise KeyError(f"{key} is not among this record's keys: {', '.join(self._record)}")
        return getattr(self, key)
    def get(self, key, default=None): return self[key] if key in self._record else default
    def keys(self): return self._record.keys()
    def values(self): return [self[key] for key in self._record]
    def items(self): return [(key, self[key]) for key in self._record]
    def to_dict(self): return {**self._record}
    def __contains__(self, key): return key in self._record
    def __iter__(self): return iter(self._record)
    def __len__(self): return len(self._record)
    def __eq__(self, other): return self._record == getattr(other, "_record", other)
    def __hash__(self): return hash(self._record.get("id"))
    def __repr__(self): return repr(self._record)

def _record(data, _Record=Record):
    record = _Record(data)
    for key in ("nodes", "edges", "cites"):
        if key in data:
            setattr(record, key, [_record(each) for each in data[key]])
    return record

def _id(node, _dict=dict):
    return node.get("id") if hasattr(node, "_record") or isinstance(node, _dict) else node

_held = {"read": {}, "get": {}}

def _one(name, node, _str=str):
    id, held = _id(node), _held[name]
    if not isinstance(id, _str):
        raise TypeError(f"{name}() takes one record, or one id such as 'e12'")
    if id not in held:
        drop, batch = _host(name, id)
        if drop:
            held.clear()
        held.update(batch)
    return held[id]

def _many(name, args, kwargs): return [_record(each) for each in _host(name, *args, **kwargs)]
def read(id): return _one("read", id)
def get(id): return _record(_one("get", id))
def events(*args, **kwargs): return _many("events", args, kwargs)
def states(*args, **kwargs): return _many("states", args, kwargs)
def grep(*args, **kwargs): return _many("grep", args, kwargs)
def search(*args, **kwargs): return _many("search", args, kwargs)
def changes(*args, **kwargs): return _many("changes", args, kwargs)
def trace(id, **kwargs): return _record(_host("trace", _id(id), **kwargs))
"""

FUNCTIONS = ("events", "read", "get", "states", "grep", "search", "trace", "changes")
EVENT_KEYS = (
    *("id", "seq", "session", "kind", "role", "name", "tool", "arguments", "call", "error"),
    *("at", "time", "fields", "preview", "request", "size", "forgotten"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_ITEM_BYTES = 48
_RECORD_BYTES = 1_000
_AHEAD_EVENTS = 500
_AHEAD_BYTES = 2 * 2**20
_INTEGER_BITS = 14_000
_TYPES: dict[str, type] = {"session": str, "role": str, "fields": dict, "first": int, "last": int}
_TYPES |= {"limit": int, "depth": int, "context": int, "pattern": str, "query": str, "field": str}


def whole_characters(text: str) -> str:
    """The sandbox holds only valid Unicode. One character replaces one, so spans stay true."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def check_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise TimeoutError("the time limit was reached")


class Crossing:
    """One value on its way into or out of the sandbox, made plain within a size and a deadline."""

    def __init__(self, most: int, deadline: float) -> None:
        self._most = self._left = most
        self._deadline = deadline

    def plain(self, value: Any, depth: int = 0) -> Any:
        self._left -= _ITEM_BYTES + (len(value) if isinstance(value, str | bytes) else 0)
        if self._left < 0:
            raise too_large(self._most)
        if isinstance(value, str):
            return whole_characters(value)
        if isinstance(value, int) and value.bit_length() > _INTEGER_BITS:
            raise InputError("an integer is too long to show")
        if value is None or isinstance(value, int | float | bytes):
            return value
        if isinstance(value, date):
            return value.isoformat()
        check_time(self._deadline)
        if depth > limits.NESTING + 10:
            raise InputError(f"the value is nested more than {limits.NESTING} levels deep")
        if (items := _items(value)) is not None:
            return {_key(self.plain(key, depth + 1)): self.plain(item, depth + 1) for key, item in items}
        if isinstance(value, list | tuple | set | frozenset | Iterator):
            plain = [self.plain(item, depth + 1) for item in value]
            return tuple(plain) if isinstance(value, tuple) else plain
        return self.plain(str(value))


def too_large(most: int) -> MemoryError:
    return MemoryError(f"at most {most / 2**20:g} MB can pass into or out of the sandbox at once")


def _key(key: Any) -> Any:
    try:
        hash(key)
    except TypeError:
        return repr(key)
    return key


def _items(value: Any) -> Iterable[tuple[Any, Any]] | None:
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, Event):
        return ((key, getattr(value, key)) for key in EVENT_KEYS)
    if isinstance(value, BaseModel):
        return iter(value)
    if is_dataclass(value):
        keys = [field.name for field in fields(value)]
        keys += [key for key in ("id", "truncated") if key not in keys and hasattr(value, key)]
        return ((key, getattr(value, key)) for key in keys)
    # An instance of a class that the sandbox defined.
    if isinstance(attributes := getattr(value, "attributes", None), dict):
        return _items(attributes.get("_record", attributes))
    return None


@dataclass(frozen=True, slots=True)
class _TimedSelection(Selection):
    deadline: float

    def pages(self, view: View, *, newest_first: bool = False) -> Iterator[list[Event]]:
        for page in Selection.pages(self, view, newest_first=newest_first):
            check_time(self.deadline)
            yield page


class Host:
    """Answers the calls of one run. No answer is larger than `most` bytes."""

    def __init__(self, view: View, searcher: Searcher, most: int, deadline: float) -> None:
        self._view = view
        self._searcher = searcher
        self._most = most
        self._deadline = deadline
        self._listed: list[str] = []
        """The events that the code has been told of, in that order: the best guess at what it reads next."""
        self._places: dict[str, int] = {}
        self._held: dict[str, dict[str, int]] = {"read": {}, "get": {}}
        """The size of each thing that the sandbox's two caches hold."""

    def answer(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        check_time(self._deadline)
        if name not in FUNCTIONS:
            raise InputError(f"{name!r} is not a function; choose from {', '.join(FUNCTIONS)}")
        for key, value in kwargs.items():
            if value is not None and not isinstance(value, _TYPES.get(key, object)):
                raise InputError(f"{key} must be {_TYPES[key].__name__}, not {type(value).__name__}")
        return Crossing(self._most, self._deadline).plain(getattr(self, name)(*args, **kwargs))

    def events(
        self, *, newest_first: bool = False, limit: int | None = None, **filters: Any
    ) -> Iterator[Event]:
        if limit is not None and limit < 0:
            raise InputError(f"limit must be at least 0, not {limit}")
        pages = self._selection(filters).pages(self._view, newest_first=newest_first)
        return self._noted(islice(chain.from_iterable(map(self._view.whole, pages)), limit))

    def read(self, id: str) -> tuple[bool, dict[str, Any]]:
        view = self._view
        event = view.event(id)
        if event.size > self._most:
            raise too_large(self._most)
        if event.forgotten:
            return False, {id: view.payload(event)}
        drop, batch = self._ahead("read", event, lambda each: each.size)
        return drop, {each.id: payload for each, payload in view.payloads(batch)}

    def get(self, id: str) -> tuple[bool, dict[str, Any]]:
        node = self._view.get(id)
        if not isinstance(node, Event):
            return False, {id: node}
        drop, batch = self._ahead("get", node, self._record_size)
        return drop, {each.id: each for each in self._view.whole(batch)}

    def states(
        self,
        *,
        session: str | None = None,
        type: Names | None = None,
        status: Names | None = ("current", "stale"),
    ) -> list[Any]:
        where = StateFilter(
            session=session, types=names("type", type), statuses=names("status", status, STATUSES)
        )
        most = self._most // _RECORD_BYTES
        found = self._view.states(where, most + 1)
        if len(found) > most:
            raise too_large(self._most)
        return found

    def grep(
        self,
        pattern: str,
        *,
        literal: bool = False,
        ignore_case: bool = False,
        context: int = 0,
        limit: int | None = None,
        **filters: Any,
    ) -> Iterator[Any]:
        most = self._most // (_RECORD_BYTES * (1 + max(context, 0)))
        matches = grep(
            self._view,
            pattern,
            self._selection(filters),
            literal=literal,
            ignore_case=ignore_case,
            context=context,
            limit=most if limit is None else min(limit, most),
            timeout=max(self._deadline - time.monotonic(), 0),
        )
        check_time(self._deadline)
        # A plain list cannot say that it is partial, so only the code's own limit may cut it.
        if matches.partial and len(matches) != limit:
            raise too_large(self._most)
        return self._noted(matches)

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        type: Names | None = None,
        status: Names | None = None,
        **filters: Any,
    ) -> Iterator[Any]:
        scope = scope_of(self._view, self._selection(filters), type=type, status=status)
        return self._noted(self._searcher.search(self._view, Query(query), limit, scope))

    def trace(self, id: str, *, depth: int | None = None, limit: int = 200) -> Any:
        limit = min(limit, self._most // _RECORD_BYTES)
        return trace.trace(self._view, id, depth=depth, limit=limit)

    def changes(self, field: str, **filters: Any) -> Iterator[Any]:
        return self._noted(changes(self._view, field, self._selection(filters)))

    def _selection(self, filters: Mapping[str, Any]) -> Selection:
        selection = Selection.of(cast(Filters, filters))
        return _TimedSelection(selection.where, selection.fields, self._deadline)

    def _noted(self, found: Iterable[Any]) -> Iterator[Any]:
        for each in found:
            if each.id not in self._places and label_of(each.id) == "Event":
                self._places[each.id] = len(self._listed)
                self._listed.append(each.id)
            yield each

    def _record_size(self, event: Event) -> int:
        """An upper bound on what `Crossing` counts. Abridged arguments are of unknown size."""
        if event.abridged and event.kind != "tool_call":
            return _AHEAD_BYTES // 16
        characters = len(str((event.fields, event.arguments))) + (event.size if event.abridged else 0)
        return 2 * _RECORD_BYTES + characters * _ITEM_BYTES // 8

    def _ahead(self, name: str, event: Event, size_of: Callable[[Event], int]) -> tuple[bool, list[Event]]:
        """Whether the sandbox must empty its cache first, and the event with those likely to follow it."""
        held = self._held[name]
        drop = sum(held.values()) + size_of(event) > self._most // 2
        if drop:
            held.clear()
        batch = [event]
        room = min(_AHEAD_BYTES, self._most // 8) - size_of(event)
        # One look-up is not yet a loop.
        wanted = [id for id in self._neighbours(event.id) if id not in held] if held and room > 0 else []
        found = self._view.events_by_id(wanted)
        for each in (found[id] for id in wanted if id in found and not found[id].forgotten):
            room -= size_of(each) + 2 * _ITEM_BYTES
            if room < 0:
                break
            batch.append(each)
        held |= {each.id: size_of(each) + 2 * _ITEM_BYTES for each in batch}
        return drop, batch

    def _neighbours(self, id: str) -> list[str]:
        """Those after it and then those before, as they were listed or else as they were logged."""
        steps = [*range(1, _AHEAD_EVENTS), *range(-1, -_AHEAD_EVENTS, -1)]
        if (place := self._places.get(id)) is not None:
            return [self._listed[place + step] for step in steps if 0 <= place + step < len(self._listed)]
        return [event_id(seq) for step in steps if (seq := seq_of(id) + step) > 0]
