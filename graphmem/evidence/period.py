"""What changed in a memory between two of its steps."""

from dataclasses import dataclass

from graphmem.log.past import Moment, PastView
from graphmem.log.view import View
from graphmem.model.errors import InputError
from graphmem.model.events import Event, EventFilter
from graphmem.model.states import StateFilter, StateNode
from graphmem.model.text import one_line, to_json


@dataclass(frozen=True, slots=True, kw_only=True)
class ChangedResult:
    id: str
    """The newest result at the end of the period."""
    previous: str
    """The one that stood at its start, or else the first within it."""
    question: str
    """The tool and its arguments, in one line."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Period:
    """The steps after `start`, up to `end`. States are as they were at `end`, and may be in several lists."""

    start: int
    end: int
    added: list[StateNode]
    updated: list[StateNode]
    removed: list[StateNode]
    superseded: list[StateNode]
    stale: list[StateNode]
    recovered: list[StateNode]
    """Stale at the start, and current again."""
    results: list[ChangedResult]
    truncated: bool
    """Whether older changed results were left out."""


def period(view: View, a: Moment, b: Moment, limit: int) -> Period:
    views = PastView(view, a), PastView(view, b)
    start, end = (each.seq() for each in views)
    if start > end:
        raise InputError(f"step {start} is after step {end}; give the earlier moment first")
    old, new = ({state.id: state for state in each.states(StateFilter())} for each in views)

    def became(status: str, among: dict[str, StateNode]) -> list[StateNode]:
        return [
            state
            for id, state in among.items()
            if state.status == status and (id not in old or old[id].status != status)
        ]

    kept = {id: state for id, state in new.items() if id in old}
    results = _changed_results(view, start, end)
    return Period(
        start=start,
        end=end,
        added=[state for id, state in new.items() if id not in old],
        updated=[state for id, state in kept.items() if state.revised != old[id].revised],
        removed=[state for id, state in old.items() if id not in new],
        superseded=became("superseded", new),
        stale=became("stale", new),
        recovered=became("current", kept),
        results=results[-limit:],
        truncated=len(results) > limit,
    )


def _changed_results(view: View, start: int, end: int) -> list[ChangedResult]:
    first: dict[str, Event] = {}
    for result in view.events(EventFilter(kinds=["tool_result"], first=start + 1, last=end)):
        if result.topic:
            first.setdefault(result.topic, result)
    if not first:
        return []
    before = first | view.newest(list(first), start)
    after = view.newest(list(first), end)
    return [
        ChangedResult(
            id=result.id,
            previous=before[key].id,
            question=one_line(f"{result.tool} {to_json(result.arguments)}"),
        )
        for key, result in sorted(after.items(), key=lambda item: item[1].seq)
        if result.sha256 != before[key].sha256
    ]
