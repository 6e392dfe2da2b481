"""The results that touched some resources, read from the newest back, and only as far as they are needed."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from graphmem.model.events import Event
from graphmem.stores.protocol import Reader

_FIRST_PAGE = 8


class StoredTouches:
    """`staleness.Touches` from a store. One read serves all the resources that have a short history."""

    def __init__(self, reader: Reader, resources: Sequence[str], last: int | None) -> None:
        self._reader = reader
        pages = reader.touching(resources, last, _FIRST_PAGE) if resources else {}
        self._read = {resource: page[::-1] for resource, page in pages.items()}
        self._unfinished = {resource for resource, page in pages.items() if len(page) == _FIRST_PAGE}
        self._firsts: dict[tuple[str, int], int] = {}

    def newest_first(self, resource: str) -> Iterator[Event]:
        read, given = self._read.get(resource, []), 0
        while given < len(read) or self._read_more(resource):
            yield read[given]
            given += 1

    def since(self, resource: str, event: Event) -> list[Event]:
        first = self._first(resource, event)
        return [*takewhile(lambda each: each.seq >= first, self.newest_first(resource))][::-1]

    def _first(self, resource: str, event: Event) -> int:
        if event.at is None:
            return event.seq
        if resource not in self._unfinished:
            return 0
        if (key := (resource, event.seq)) not in self._firsts:
            self._firsts[key] = self._reader.first_touch_after(resource, event.at, event.seq) or event.seq
        return self._firsts[key]

    def _read_more(self, resource: str) -> bool:
        if resource not in self._unfinished:
            return False
        read = self._read[resource]
        limit = 4 * len(read)
        page = self._reader.touching([resource], read[-1].seq - 1, limit).get(resource, [])
        if len(page) < limit:
            self._unfinished.remove(resource)
        read += reversed(page)
        return bool(page)
