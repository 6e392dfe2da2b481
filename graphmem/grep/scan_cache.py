"""The scan cache: a folder of segments that grep builds as it goes, and can always do without.

A segment never changes, and every process would cut the log at the same places, so there is no lock and no
list of contents. A file's name says which events it covers, and of which log at which epoch.
"""

import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from graphmem.grep.segments import Segment, overhead, write_segment
from graphmem.log.view import View
from graphmem.model import progress
from graphmem.model.errors import InputError, StoreError
from graphmem.model.events import Event, EventFilter
from graphmem.model.text import fingerprint
from graphmem.stores.blobs import make_private

WINDOW = 4_096
"""A segment ends at each multiple of this many steps, so a scan can begin anywhere in the log."""
SEGMENT_BYTES = 8 * 2**20
"""It also ends once it is this large."""
FEW_EVENTS = 256
FEW_BYTES = 2**20
"""Less than both of these is read from the store: a small memory, and the newest events of a large one."""

_DEFAULT_MEGABYTES = 2_000
_ABANDONED_SECONDS = 600
_FORMAT = "1"
_NAME = re.compile(r"(?P<first>\d{1,18})-(?P<last>\d{1,18})-(?P<stamp>[0-9a-f]{32})(?P<unfinished>\..*)?")


class _File(NamedTuple):
    path: Path
    last: int
    size: int


def is_little(events: Sequence[Event]) -> bool:
    return len(events) < FEW_EVENTS and sum(event.size for event in events) < FEW_BYTES


def is_scanned(event: Event) -> bool:
    return not event.forgotten and not event.recalled


def window_of(seq: int) -> tuple[int, int]:
    first = seq - (seq - 1) % WINDOW
    return first, first + WINDOW - 1


class ScanCache:
    """One scan's use of the cache. Opening it deletes what is out of date, or past the limit."""

    def __init__(self, view: View, folder: Path) -> None:
        self._view = view.present()
        self._folder = folder
        self._spare = _limit()
        self._files: dict[int, _File] = {}
        self.head = view.head()
        with suppress(OSError):
            self._take_stock([*folder.iterdir()])

    def segments(self, seq: int) -> Iterator[tuple[Segment, int]]:
        """Those of the window that has `seq`, each with the last step it covers. They may stop short."""
        first, end = window_of(seq)
        end = min(end, self.head.seq)
        while first <= end:
            segment, last = self._open(first)
            if last < end and not _is_full(segment) and self._spare > 0:
                try:
                    segment, last = self._extend(segment, first, last, end)
                except (OSError, StoreError):
                    # If a payload that was asked for is unreadable, the plain scan will say so.
                    self._spare = 0
            if segment:
                yield segment, last
            if not _is_full(segment):
                return
            first = last + 1

    def _take_stock(self, paths: Sequence[Path]) -> None:
        named = [(path, name) for path in paths if (name := _NAME.fullmatch(path.name))]
        named.sort(key=lambda each: (int(each[1]["first"]), -int(each[1]["last"])))
        ends = self._view.events_by_id(f"e{name['last']}" for _, name in named)
        stamps = {self._stamp(event) for event in ends.values()}
        for path, name in named:
            with suppress(OSError):
                first, status = int(name["first"]), path.stat()
                if name["unfinished"]:
                    useless = time.time() - status.st_mtime > _ABANDONED_SECONDS
                else:
                    useless = first in self._files
                if useless or name["stamp"] not in stamps or status.st_size > self._spare:
                    path.unlink()
                    continue
                self._spare -= status.st_size
                if not name["unfinished"]:
                    self._files[first] = _File(path, int(name["last"]), status.st_size)

    def _stamp(self, last: Event) -> str:
        """The event tells this log from another that grew from the same backup."""
        return fingerprint(_FORMAT, str(self.head.epoch), last.id, last.key, last.recorded_at.isoformat())

    def _open(self, first: int) -> tuple[Segment | None, int]:
        if file := self._files.get(first):
            try:
                return Segment(file.path), file.last
            except (OSError, ValueError):
                self._drop(first)
        return None, first - 1

    def _drop(self, first: int) -> None:
        if file := self._files.pop(first, None):
            with suppress(OSError):
                file.path.unlink(missing_ok=True)
                self._spare += file.size

    def _extend(self, old: Segment | None, first: int, last: int, end: int) -> tuple[Segment | None, int]:
        """The segment with the events that follow it, once there are enough of them to be worth a write."""
        events: list[Event] = []
        size = old.size if old else 0
        for event in self._view.events(EventFilter(first=last + 1, last=end)):
            events.append(event)
            size += event.size + 1 if is_scanned(event) else 0
            if size >= SEGMENT_BYTES:
                break
        closes = size >= SEGMENT_BYTES or end % WINDOW == 0
        if not events or (is_little(events) and not closes):
            return old, last
        size += overhead(events[-1].seq - first + 1)
        if size > self._spare:
            self._spare = 0
            return old, last
        progress.report(last, self.head.seq)
        path = self._folder / f"{first}-{events[-1].seq}-{self._stamp(events[-1])}"
        new = ((event.seq, data) for event, data in self._view.raw_payloads(filter(is_scanned, events)))
        self._save(path, chain(old.payloads() if old else (), new))
        self._drop(first)
        self._files[first] = _File(path, events[-1].seq, size)
        self._spare -= size
        return self._open(first)

    def _save(self, path: Path, payloads: Iterator[tuple[int, bytes]]) -> None:
        """Nothing is synced: what a crash tears fails its CRC."""
        make_private(self._folder)
        descriptor, unfinished = tempfile.mkstemp(dir=self._folder, prefix=f"{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                # From here on, a `forget` finds the file when it clears the folder.
                self._check_epoch()
                write_segment(file, path.name, payloads)
            Path(unfinished).replace(path)
            self._check_epoch()
        except StoreError:
            path.unlink(missing_ok=True)
            raise
        finally:
            Path(unfinished).unlink(missing_ok=True)

    def _check_epoch(self) -> None:
        if self._view.head().epoch != self.head.epoch:
            raise StoreError("the log was revised during the scan")


def _is_full(segment: Segment | None) -> bool:
    return segment is not None and segment.size >= SEGMENT_BYTES


def _limit() -> int:
    given = os.environ.get("GRAPHMEM_CACHE_MB", "").strip() or str(_DEFAULT_MEGABYTES)
    if not given.isdecimal():
        raise InputError(
            f"GRAPHMEM_CACHE_MB must be a whole number of megabytes, or 0 for none, not {given!r}"
        )
    return int(given) * 10**6
