"""The goals that are still open, as lines of a summary."""

from collections.abc import Mapping, Sequence

from graphmem.log.isolation import IsolationScope
from graphmem.log.validity import holding_now
from graphmem.model.states import StateFilter
from graphmem.rendering.lines import state_line
from graphmem.summary.excerpts import Source, view_of
from graphmem.summary.model import Note

_MOST_READ = 200
_WORTH = 4
"""More than any to-do item has."""


def open_goals(source: Source, session: str | None) -> list[Note]:
    """Newest first. Each has the event that wrote it."""
    view = view_of(source)
    found = holding_now(view, StateFilter(session=session, types=["goal"]), _MOST_READ)
    goals = [goal for goal in found if not goal.done]
    goals = source.visible(goals) if isinstance(source, IsolationScope) else goals
    steps = view.events_by_id(goal.step for goal in goals)
    return [
        Note("open", steps[goal.step], state_line(goal), _WORTH, subject=goal.id, status="goal")
        for goal in goals
    ]


def placed_last(order: Mapping[str, int], goals: Sequence[Note]) -> dict[str, int]:
    """The `order` of some events, with a place for each goal's that it lacks."""
    return {note.event.id: len(order) + note.event.seq for note in goals} | dict(order)
