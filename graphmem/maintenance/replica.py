"""Replaying one log into another namespace, which then has the graph that the log stands for."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from graphmem.formats.records import draft_from
from graphmem.ingest.batches import BATCH_BYTES, BATCH_EVENTS, Progress
from graphmem.log.rules import Rules
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.model.errors import StoreError
from graphmem.model.events import Draft, Event, EventFilter
from graphmem.model.graph import EDGE_TYPES, Edge, edge_order
from graphmem.model.ids import label_of
from graphmem.stores import open_store
from graphmem.stores.protocol import Transaction

ALL = 2**31 - 1
_SCRATCH, _IN_USE = "graphmem-scratch-", "in-use.lock"


@contextmanager
def scratch_log(namespace: str) -> Iterator[Log]:
    """An empty namespace in the system's temporary folder, which only its owner can read."""
    delete_abandoned_scratch()
    with (
        # Once the lock is free, another process may take the folder for abandoned, and delete it too.
        tempfile.TemporaryDirectory(prefix=_SCRATCH, ignore_cleanup_errors=True) as folder,
        FileLock(Path(folder, _IN_USE)),
        closing(open_store(Path(folder, "store"))) as store,
    ):
        yield Log(store, namespace)


def delete_abandoned_scratch() -> None:
    """A process that is killed leaves its scratch store behind, with a copy of the log in it."""
    with suppress(OSError):
        for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
            # The store is made under the lock. Another user's folder, or one in use, raises an `OSError`.
            with suppress(OSError):
                if not folder.is_symlink() and (folder / "store").exists():
                    with FileLock(folder / _IN_USE, timeout=0):
                        shutil.rmtree(folder)


def replay(source: View, target: Log, progress: Progress | None = None, last: int | None = None) -> int:
    """Log in `target` the events after its last, a batch to a transaction. Gives the `seq` reached."""
    done, total = target.view().seq(), source.seq() if last is None else last
    if done >= total:
        return done
    rules = Rules(source)
    retroactive = rules.text_at(rules.rebuilt)
    drafts: list[Draft] = []
    size = 0
    for event, payload in source.payloads(source.events(EventFilter(first=done + 1, last=total))):
        drafts.append(draft_from(event, payload, retroactive if event.seq < rules.rebuilt else None))
        size += event.size
        if len(drafts) == BATCH_EVENTS or size >= BATCH_BYTES or event.seq == total:
            target.append(drafts)
            drafts, size, done = [], 0, event.seq
            if progress:
                progress(done, total)
    if done != total:
        raise StoreError(f"the log of namespace {source.namespace!r} ends early; `graphmem verify` says more")
    return done


def locked_view(log: Log, transaction: Transaction) -> View:
    return View(transaction, log.store.blobs, log.namespace)


def edges_made_by(view: View, events: Sequence[Event]) -> list[Edge]:
    """The edges that came with these events. One that was logged late is superseded by an earlier result."""
    ids, seqs = [event.id for event in events], {event.seq for event in events}
    found = {*view.edges(ids, EDGE_TYPES, "out", ALL), *view.edges(ids, ["SUPERSEDES"], "in", ALL)}
    made = (
        edge
        for edge in found
        if edge.type != "SUPERSEDES" or (label_of(edge.source) == "Event" and edge.seq in seqs)
    )
    return sorted(made, key=edge_order)


def touches_of(view: View, events: Sequence[Event]) -> list[tuple[str, int]]:
    """As in `Changes.touches`. A result touches its supersession key if it was the newest answer so far."""
    found = [(resource, event.seq) for event in events for resource in {*event.reads, *event.changes}]
    for event in events:
        if event.topic and (newest := view.reader.newest([event.topic], event.seq).get(event.topic)):
            found += [(event.topic, event.seq)] * (newest.id == event.id)
    return found


def keys_of(events: Sequence[Event]) -> list[str]:
    return list({each for event in events for each in (event.topic, *event.reads, *event.changes) if each})
