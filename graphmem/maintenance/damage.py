"""Reading a log that may be damaged, as far as it can be read."""

from collections.abc import Iterator, Sequence

from graphmem.log.view import View
from graphmem.model.errors import StoreError
from graphmem.model.events import Event, EventFilter
from graphmem.model.text import Payload

UNREADABLE = (StoreError, ValueError, LookupError, TypeError, AttributeError)
"""What a row with a wrong byte can raise, as it is parsed or used."""


def readable_events(view: View, first: int, last: int) -> Iterator[Event]:
    """The events of a range. Halving a range that cannot be read narrows it down to the rows at fault."""
    try:
        yield from view.reader.events(EventFilter(first=first, last=last), last - first + 1)
    except UNREADABLE:
        view.seq()  # If the store is away, that is the error.
        if first < last:
            yield from readable_events(view, first, middle := (first + last) // 2)
            yield from readable_events(view, middle + 1, last)


def tried_payloads(view: View, events: Sequence[Event]) -> Iterator[tuple[Event, Payload | Exception]]:
    """Each event with its payload, or with the reason that it cannot be read."""
    done = 0
    try:
        for pair in view.payloads(events):
            yield pair
            done += 1
    except UNREADABLE:
        view.seq()
        for event in events[done:]:
            try:
                yield next(view.payloads([event]))
            except UNREADABLE as error:
                yield event, error
