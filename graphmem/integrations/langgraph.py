"""A LangGraph store that keeps every version of every item.

A put is logged as a tool's result, and the item's namespace and key as the call's arguments. So it supersedes
the put before it, under the namespace's lock, and a state that cited the old value goes stale.
"""

import asyncio
import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from graphmem.integrations.extras import needs_extra
from graphmem.integrations.langgraph_filters import fits, passes
from graphmem.memory import Memory
from graphmem.model.errors import InputError
from graphmem.model.events import Event, EventFilter
from graphmem.model.text import to_json
from graphmem.rules.tombstones import SUPERSEDED
from graphmem.search.signals import WEIGHTS

with needs_extra("langgraph"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
    )

__all__ = ["GraphmemStore"]

_TOOL = "langgraph_store"
_RANKED = 200
_READ_AT_ONCE = 100
# Items are no conversation, so what was put just before or after one says nothing about it.
_WEIGHTS = {name: 0.0 for name in WEIGHTS if name not in ("keywords", "meaning", "exact", "reranker")}

_Namespace = tuple[str, ...]


class _Version(NamedTuple):
    namespace: _Namespace
    key: str
    event: Event
    created_at: datetime


class GraphmemStore(BaseStore):
    """LangGraph's long-term memory, as one `session` of a memory. Any number of processes may share it."""

    def __init__(self, memory: Memory, *, session: str = "langgraph-store") -> None:
        self._memory, self._session = memory, memory.session(session)
        self._view = memory._view
        self._lock = threading.Lock()
        self._epoch = self._read_to = 0
        self._current: dict[_Namespace, dict[str, _Version]] = {}
        self._newest: dict[tuple[_Namespace, str], str] = {}
        """The id of each item's last put or delete."""

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in `InMemoryStore`, reads come before the batch's puts, and the last put of a key wins."""
        ops = list(ops)
        puts = {(tuple(op.namespace), op.key): (op, _text_of(op)) for op in ops if isinstance(op, PutOp)}
        results = [None if isinstance(op, PutOp) else self._answer(op) for op in ops]
        for op, text in puts.values():
            marks = {"deleted": op.value is None, "unindexed": op.index is False}
            fields = {name: True for name, holds in marks.items() if holds}
            self._session.tool(_TOOL, {"namespace": op.namespace, "key": op.key}, text, fields=fields)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def history(self, namespace: _Namespace, key: str) -> list[Event]:
        """An item's puts and deletes, oldest first. `Memory.read` gives each value as JSON, or `null`."""
        with self._lock:
            self._catch_up()
            newest = self._newest.get((tuple(namespace), str(key)))
        return self._memory.history(newest) if newest else []

    def _answer(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            with self._lock:
                self._catch_up()
                version = self._current.get(tuple(op.namespace), {}).get(op.key)
            return Item(**next(self._read([version]))) if version else None
        if not isinstance(op, SearchOp | ListNamespacesOp):
            raise InputError(f"{type(op).__name__} is not an operation of a LangGraph store")
        if op.limit < 0 or op.offset < 0:
            raise InputError(f"limit and offset must be at least 0, not {op.limit} and {op.offset}")
        return self._search(op) if isinstance(op, SearchOp) else self._namespaces(op)

    def _namespaces(self, op: ListNamespacesOp) -> list[_Namespace]:
        with self._lock:
            self._catch_up()
            known = list(self._current)
        conditions = op.match_conditions or ()
        found = {each[: op.max_depth] for each in known if all(fits(each, *wanted) for wanted in conditions)}
        return sorted(found)[op.offset : op.offset + op.limit]

    def _search(self, op: SearchOp) -> list[SearchItem]:
        prefix, end = tuple(op.namespace_prefix), op.offset + op.limit
        with self._lock:
            self._catch_up()
            under = (
                items for namespace, items in self._current.items() if namespace[: len(prefix)] == prefix
            )
            versions = [version for items in under for version in items.values()]
        if op.filter:
            read = zip(versions, self._read(versions), strict=True)
            passing = (version for version, item in read if passes(item["value"], op.filter))
            versions = list(islice(passing, None if op.query else end))
        scores = self._scores(op.query, versions) if op.query else {}
        if scores:
            versions.sort(key=lambda each: (each.event.id not in scores, -scores.get(each.event.id, 0)))
        page = versions[op.offset : end]
        return [
            SearchItem(**item, score=scores.get(version.event.id))
            for version, item in zip(page, self._read(page), strict=True)
        ]

    def _scores(self, query: str, versions: Sequence[_Version]) -> dict[str, float]:
        """By event id. As many are ranked for every page, so that pages neither overlap nor leave gaps."""
        events = [each.event for each in versions if not each.event.fields.get("unindexed")]
        if not events:
            return {}
        hits = self._memory.search(query, _RANKED, ids=[each.id for each in events], weights=_WEIGHTS)
        # Equal values are indexed once, so one hit stands for them all.
        digests = {each.id: each.sha256 for each in events}
        best = {digests[hit.id]: hit.score for hit in reversed(hits) if hit.score > 0}
        return {id: best[digest] for id, digest in digests.items() if digest in best}

    def _read(self, versions: Sequence[_Version]) -> Iterator[dict[str, Any]]:
        """What makes an `Item` of each."""
        for start in range(0, len(versions), _READ_AT_ONCE):
            some = versions[start : start + _READ_AT_ONCE]
            for version, (event, text) in zip(some, self._view.payloads(v.event for v in some), strict=True):
                yield {
                    "namespace": version.namespace,
                    "key": version.key,
                    "value": json.loads(text),
                    "created_at": version.created_at,
                    "updated_at": event.recorded_at,
                }

    def _catch_up(self) -> None:
        """Take in the puts that any process has logged since the last look."""
        view = self._view
        head = view.head()
        if head.epoch != self._epoch:
            self._epoch, self._read_to, self._current, self._newest = head.epoch, 0, {}, {}
        if head.seq == self._read_to:
            return
        where = EventFilter(
            session=self._session.id, kinds=["tool_result"], first=self._read_to + 1, last=head.seq
        )
        for page in view.pages(where):
            for event in view.whole(page):
                if event.tool == _TOOL and (named := self._naming(event)):
                    self._take(event, tuple(named.arguments["namespace"]), named.arguments["key"])
            self._read_to = page[-1].seq
        self._read_to = head.seq

    def _naming(self, put: Event) -> Event | None:
        """An event that names a put's item. A forgotten value must not give way to the one before it."""
        while put.forgotten:
            if put.call and not (call := self._view.event(put.call)).forgotten:
                return self._view.whole([call])[0]
            if SUPERSEDED not in put.fields:
                return None
            [put] = self._view.whole([self._view.event(put.fields[SUPERSEDED])])
        return put

    def _take(self, event: Event, namespace: _Namespace, key: str) -> None:
        items = self._current.setdefault(namespace, {})
        self._newest[namespace, key] = event.id
        if event.forgotten or event.fields.get("deleted"):
            items.pop(key, None)
        else:
            created_at = items[key].created_at if key in items else event.recorded_at
            items[key] = _Version(namespace, key, event, created_at)


def _text_of(op: PutOp) -> str:
    if op.ttl is not None:
        raise InputError(f"item {op.key!r} has a ttl, but nothing in this store expires; leave it out")
    if op.value is not None and not isinstance(op.value, Mapping):
        raise InputError(f"the value of item {op.key!r} must be a dict, not {type(op.value).__name__}")
    return to_json(None if op.value is None else dict(op.value))
