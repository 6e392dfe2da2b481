"""The events that a summary reads: a bounded number, however long the log."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from graphmem.log.isolation import IsolationScope
from graphmem.log.view import View
from graphmem.model.events import Event, EventFilter
from graphmem.summary.steps import is_by_the_user

_OPENING = 30
_LAST_WORDS = 3
"""A request's last events, among which is its reply. A host may write a note or two after that."""

Source = View | IsolationScope
"""A whole memory, or what one session is shown of it."""


class Bounds(NamedTuple):
    """How much to read of a session."""

    latest: int
    """Its last events."""
    requests: int
    """The requests before those, each with its reply."""
    changes: int
    """The calls before those that changed something."""


class Excerpt(NamedTuple):
    events: list[Event]
    is_whole: bool


class Prompts(NamedTuple):
    events: list[Event]
    """Latest first."""
    is_all: bool


def view_of(source: Source) -> View:
    return source.view if isinstance(source, IsolationScope) else source


def excerpt(view: View, session: str, bounds: Bounds) -> Excerpt:
    """A session's end and, if it is longer, its opening and its earlier requests and changes."""
    latest = view.select(EventFilter(session=session), bounds.latest + 1, newest_first=True)
    if len(latest) <= bounds.latest:
        return Excerpt(latest, is_whole=True)
    before = latest[-1].seq
    opening = view.select(EventFilter(session=session, last=before), _OPENING)
    requests = view.requests(bounds.requests, session=session, last=before)
    if first := sorted({event.request for event in opening if event.request}):
        requests += view.requests(len(first), ids=first)
    seqs = {each.seq for each in requests}
    seqs |= {each.last_seq - back for each in requests for back in range(_LAST_WORDS)}
    said = view.select(EventFilter(seqs=sorted(seqs), session=session, kinds=["message"]), len(seqs))
    kept = [*latest, *earlier_changes(view, session, bounds.changes, before), *said]
    kept += (event for event in opening if event.kind != "tool_call")
    # An earlier call comes only with its result, or it would seem to have had none.
    calls = {event.call for event in kept if event.call} - {event.id for event in latest}
    return Excerpt([*kept, *view.events_by_id(calls).values()], is_whole=False)


def earlier_changes(view: View, session: str, most: int, last: int) -> list[Event]:
    """The latest changes, and of those before them the last of each resource."""
    found = view.changes_in(session, 5 * most, last)
    last_of = {event.changes: event for event in reversed(found)}
    return [*found[:most], *[event for event in found[most:] if last_of[event.changes] is event][:most]]


def latest_prompts(source: Source, limit: int) -> Prompts:
    """What began the latest requests of the main sessions. One with no time counts from its recording."""
    view = view_of(source)
    dated = view.dated_prompts(limit) if view.session is None else []
    requests = view.requests(limit)
    seqs = sorted({request.seq for request in requests} - {event.seq for event in dated})
    logged = view.select(EventFilter(seqs=seqs), len(seqs)) if seqs else []
    if len(dated) == limit:
        # These were logged last, but others may have happened between them and the latest.
        logged = [event for event in logged if event.at is None or not is_by_the_user(event)]
    found = sorted(of_main_sessions(source, [*dated, *logged]), key=lambda e: (e.time, e.seq), reverse=True)
    return Prompts(found, is_all=len(requests) < limit)


def of_main_sessions(source: Source, events: Sequence[Event]) -> list[Event]:
    """Without those of subagents, whose prompts an agent wrote, and those that a scope hides."""
    shown = source.visible(events) if isinstance(source, IsolationScope) else events
    # A session's parent never changes, so a past view need not replay the session to know it.
    sessions = view_of(source).present().sessions(sorted({event.session for event in shown}))
    subagents = {info.id for info in sessions if info.parent}
    return [event for event in shown if event.session not in subagents and not event.forgotten]


def in_order_of_time(events: Iterable[Event]) -> list[Event]:
    """Each event once. One with no time follows the one before it in its session, and a result its call."""
    ordered = sorted({event.id: event for event in events}.values(), key=lambda event: event.seq)
    times: dict[str | None, datetime] = {}
    latest = {event.session: event.at for event in reversed(ordered) if event.at}
    for event in ordered:
        time = event.at or latest.get(event.session, event.recorded_at)
        times[event.id] = max(time, times.get(event.call, time))
        if event.at:
            latest[event.session] = max(times[event.id], latest[event.session])
    return sorted(ordered, key=lambda event: times[event.id])
