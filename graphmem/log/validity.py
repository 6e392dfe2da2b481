"""When states hold in the world, which is another axis than when the memory learnt of them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from graphmem.log.view import View
from graphmem.model.states import StateFilter, StateNode


def holding_now(view: View, where: StateFilter, limit: int | None = None) -> list[StateNode]:
    """The states that hold now, newest first, among the `limit` newest that are current or stale.

    One that is yet to begin gives way to what it superseded, which holds until then.
    """
    now = datetime.now(UTC)
    found = view.states(
        replace(where, statuses=where.statuses or ("current", "stale")), limit, newest_first=True
    )
    holding: list[StateNode] = []
    while found:
        waiting = {each.id: each for each in found if each.valid_from and now < each.valid_from}
        holding += (each for each in found if each.id not in waiting and not has_expired(each, now))
        found = [*view.states_by_id(id for each in waiting.values() for id in each.supersedes).values()]
    return sorted(holding, key=lambda state: (state.seq, state.id), reverse=True)


def has_expired(state: StateNode, time: datetime) -> bool:
    return state.valid_until is not None and state.valid_until <= time


def holding_at(view: View, states: Sequence[StateNode], time: datetime) -> list[StateNode]:
    """Those of `states` that held at `time`. A superseded one held until a successor began."""
    known = {state.id: state for state in states}
    frontier: Iterable[StateNode] = states
    while missing := {each.superseded_by for each in frontier if each.superseded_by} - known.keys():
        found = view.states_by_id(missing)
        known |= found
        frontier = found.values()
    named = [id for each in known.values() for id in (*_dating(each), each.superseded_by or "")]
    times = {id: event.time for id, event in view.events_by_id(named).items()}

    def has_begun(state: StateNode) -> bool:
        if state.valid_from or not state.supersedes:
            return (state.valid_from or time) <= time
        return min(times[id] for id in _dating(state)) <= time

    def has_ended(state: StateNode) -> bool:
        while successor := known.get(state.superseded_by or ""):
            if has_begun(successor):
                return True
            state = successor
        return state.retired and times[state.superseded_by or ""] <= time

    return [
        each for each in states if has_begun(each) and not has_expired(each, time) and not has_ended(each)
    ]


def _dating(state: StateNode) -> list[str]:
    """The events that say when a successor began, if it does not say so itself."""
    return [quote.event for quote in state.cites] or [state.step]
