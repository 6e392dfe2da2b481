"""The events that are reflected on, as sessions and turns in order of time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from graphmem.log.view import View
from graphmem.model.events import Event
from graphmem.model.states import State
from graphmem.summary.excerpts import in_order_of_time
from graphmem.summary.steps import Said, Step, Work, is_by_the_user, read_work


@dataclass(slots=True)
class Turn:
    """A request, or as much of it as is new."""

    session: str
    scope: str
    """The session if it is isolated, and otherwise empty."""
    is_subagents: bool
    """An agent wrote its prompt, so nothing in it is the user's word."""
    events: list[Event] = field(default_factory=list)
    said: list[Said] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    @property
    def asked(self) -> list[Said]:
        return [] if self.is_subagents else [each for each in self.said if is_by_the_user(each.event)]


def by_session(events: Iterable[Event]) -> list[list[Event]]:
    """What was said and seen in each session, the one that began first being first."""
    sessions: dict[str, list[Event]] = defaultdict(list)
    for event in in_order_of_time(event for event in events if event.is_content):
        sessions[event.session].append(event)
    return [*sessions.values()]


def read_turns(view: View, events: Sequence[Event]) -> tuple[Work, list[Turn]]:
    """`events` are of one session. A call that was reflected on before its result came is read again."""
    calls = {event.call for event in events if event.call} - {event.id for event in events}
    work = read_work(view, in_order_of_time([*events, *view.events_by_id(calls).values()]))
    [info] = view.sessions([events[0].session])
    turns: dict[str | None, Turn] = {}
    for event in events:
        if event.request not in turns:
            turns[event.request] = Turn(info.id, info.id if info.isolated else "", bool(info.parent))
        turns[event.request].events.append(event)
    for each in work.said:
        turns[each.event.request].said.append(each)
    for step in work.steps:
        if step.result:
            turns[step.result.request].steps.append(step)
    return work, [*turns.values()]


def dated(view: View, state: State) -> datetime | None:
    """When its latest evidence happened."""
    cited = view.events_by_id(quote.event for quote in state.cites).values()
    return max((event.time for event in cited), default=None)
