"""Which of the user's sentences a state stands for, so that they end when it does."""

from collections.abc import Sequence
from datetime import UTC, datetime

from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter
from graphmem.model.states import Quote, StateNode
from graphmem.rules.statements import Statement
from graphmem.search.query import Query

PROFILE_TYPES = ("preference", "attribute")

_CITATIONS_PER_MESSAGE = 20


def present_of(view: View) -> datetime:
    """Now, or when a past view's last step was recorded."""
    last = [] if view.last is None else view.select(EventFilter(), 1, newest_first=True)
    return last[0].recorded_at if last else datetime.now(UTC)


def has_ended(state: StateNode, now: datetime) -> bool:
    """Whether it was superseded or retired, or has expired."""
    return state.status == "superseded" or (state.valid_until is not None and state.valid_until <= now)


def citing_states(view: View, events: Sequence[Event]) -> dict[str, list[StateNode]]:
    """The states of any status that cite each event."""
    edges = view.edges([each.id for each in events], ["CITES"], "in", _CITATIONS_PER_MESSAGE * len(events))
    found: dict[str, list[StateNode]] = {}
    for state in view.states_by_id(edge.source for edge in edges).values():
        for event in {quote.event for quote in state.cites}:
            found.setdefault(event, []).append(state)
    return found


def rested_on(state: StateNode, event: str, statements: Sequence[Statement]) -> list[Statement]:
    """Of several sentences under one citation, a state stands only for the one that it is most like."""
    found, is_of_the_user = [], state.type in PROFILE_TYPES
    for quote in (each for each in state.cites if each.event == event):
        under = [each for each in statements if overlaps(quote, each.start, each.end)]
        if len(under) == 1 and quote.text and is_of_the_user:
            found += under
        elif under:
            coverage = Query(state.summary).coverage
            best = max(under, key=lambda each: coverage(each.text))
            found += [best] * (coverage(best.text) > (0 if is_of_the_user else 0.5))
    return found


def overlaps(quote: Quote, start: int, end: int) -> bool:
    return (quote.start or 0) < end and (quote.end is None or start < quote.end)
