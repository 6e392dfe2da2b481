"""Choosing what grep reads closely: from the scan cache where that is quicker, and else from the store.

The cache only rules payloads out. Filters and matches are decided by the same code either way.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from graphmem.grep import scan_cache
from graphmem.grep.scan_cache import ScanCache, is_scanned, window_of
from graphmem.grep.segments import Segment
from graphmem.log.selection import Selection
from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter

Payloads = Iterator[tuple[Event, bytes]]

_BATCH = 500


def prefiltered(view: View, selection: Selection, regex: Any, deadline: float) -> Payloads:
    """In log order and with their stored bytes, selected events that include all those with a match."""
    if view.cache_folder is None:
        yield from _stored(view, selection)
        return
    cache = ScanCache(view, view.cache_folder / "grep")
    where = view.bound(selection.where)
    first = max(where.first, 1)
    last = cache.head.seq if where.last is None else min(where.last, cache.head.seq)
    filtered = where != EventFilter(first=where.first, last=where.last)

    def between(first: int, last: int) -> Selection:
        return replace(selection, where=replace(where, first=first, last=last))

    while first <= last and time.monotonic() <= deadline:
        if filtered or last - first < scan_cache.FEW_EVENTS:
            page = view.select(between(first, last).where, scan_cache.FEW_EVENTS)
            reached = page[-1].seq if len(page) == scan_cache.FEW_EVENTS else last
            if not page or _is_sparse(page):
                yield from view.raw_payloads(filter(is_scanned, filter(selection.admits, page)))
                first = reached + 1
                continue
            first = page[0].seq
        end = min(last, window_of(first)[1])
        for segment, covered in cache.segments(first):
            yield from _cached(view, between(first, min(covered, end)), segment, regex)
            first = max(first, min(covered, end) + 1)
            if first > end or time.monotonic() > deadline:
                break
        if first <= end:
            yield from _stored(view, between(first, end))
        first = end + 1
    if first <= last:
        # Time is up. The caller stops at the next event, and names it as the place to go on from.
        yield from _stored(view, between(first, last))


def _is_sparse(page: list[Event]) -> bool:
    """Whether reading these events is quicker than scanning the window where they begin."""
    _, end = window_of(page[0].seq)
    return scan_cache.is_little([event for event in page if event.seq <= end]) and (
        sum(event.size for event in page) < scan_cache.SEGMENT_BYTES
    )


def _stored(view: View, selection: Selection) -> Payloads:
    for page in selection.pages(view):
        yield from view.raw_payloads(filter(is_scanned, page))


def _cached(view: View, selection: Selection, segment: Segment, regex: Any) -> Payloads:
    where = selection.where
    candidates = segment.candidates(regex, where.first, where.last or 0)
    while seqs := list(islice(candidates, _BATCH)):
        for event in view.select(replace(where, seqs=seqs), len(seqs)):
            if is_scanned(event) and selection.admits(event):
                yield event, segment.payload(event.seq)
