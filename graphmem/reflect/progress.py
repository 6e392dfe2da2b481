"""Which events have been reflected on. It is kept in the log, so every copy of the log knows it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Self

from graphmem.log.view import View
from graphmem.model.events import HISTORY_KINDS, REFLECTION_SESSION, Draft, Event, EventFilter
from graphmem.model.text import fingerprint

Method = Literal["rule", "model"]
Ranges = tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Progress:
    """Rules and models each have their own. It is ranges of steps, as imports are not in order of time."""

    receipt: int
    """The `seq` of the event that recorded it."""
    done: dict[Method, Ranges]

    @classmethod
    def of(cls, view: View) -> Self:
        last = view.select(EventFilter(session=REFLECTION_SESSION, kinds=["setting"]), 1, newest_first=True)
        logged = last[0].fields if last else {}
        methods: tuple[Method, ...] = ("rule", "model")
        done = {each: tuple((first, end) for first, end in logged.get(each, ())) for each in methods}
        return cls(last[0].seq if last else 0, done)

    def covers(self, method: Method, seq: int) -> bool:
        ranges = self.done[method]
        at = bisect_right(ranges, seq, key=lambda each: each[0])
        return bool(at) and seq <= ranges[at - 1][1]

    def pending(self, view: View, method: Method, limit: int) -> list[Event]:
        """The first events of the agents' histories that are still to do."""
        ranges = self.done[method]
        first = ranges[0][1] + 1 if ranges and ranges[0][0] == 1 else 1
        found: list[Event] = []
        for page in view.pages(EventFilter(first=first, kinds=HISTORY_KINDS), size=min(limit, 1_000)):
            found += (event for event in page if not self.covers(method, event.seq))
            if len(found) >= limit:
                break
        return found[:limit]

    def receipt_for(self, view: View, method: Method, pending: list[Event], taken: set[int]) -> Draft:
        """The event which says that all up to the last of `pending` is done, but those not `taken`."""
        left = [event.seq for event in pending if event.seq not in taken]
        edges = zip([0, *left], [*left, pending[-1].seq + 1], strict=True)
        ranges = _merged([*self.done[method], *((a + 1, b - 1) for a, b in edges if b - a > 1)])
        # A setting belongs to no request, is never a hit, and outlasts a forget. This one changes nothing.
        return Draft(
            session=REFLECTION_SESSION,
            kind="setting",
            payload=view.head().settings,
            key=fingerprint("reflected", str(self.receipt)),
            fields={
                name: [[*each] for each in done]
                for name, done in (self.done | {method: tuple(ranges)}).items()
            },
        )


def _merged(ranges: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    (start, end), *others = sorted(ranges)
    for first, last in others:
        if first > end + 1:
            yield start, end
            start = first
        end = max(end, last)
    yield start, end
