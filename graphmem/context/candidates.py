"""What could go into a context, found in a fixed number of bounded reads, and ranked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from graphmem.log.isolation import IsolationScope
from graphmem.model.events import Event, EventFilter, Request
from graphmem.model.graph import Node
from graphmem.model.ids import event_id, label_of
from graphmem.model.states import StateFilter, StateNode, references_of
from graphmem.rendering.lines import is_aside
from graphmem.rules.standing import rules_in
from graphmem.summary.ended import has_ended, present_of

_STANDING = ("current", "stale")
_TYPE_WEIGHTS = {"preference": 3.0, "goal": 3.0, "judgement": 1.5}
_RULE = 1.5
_SAME_SESSION = 1.0
_POINTED_TO = 4.0
_RECENCY = 2.0
_HALF_RECENT = 10
_RELEVANCE = 8.0
_IDLE = -2.0
_STEPS = 40
# A stale state's line has its cause too, and so costs as much as several others.
_STALE_LINES, _FEWEST_STALE = 3, 50


@dataclass(frozen=True, slots=True)
class Candidates:
    """Each list has the most wanted first."""

    active: list[StateNode | Request | Event]
    stale: list[StateNode]
    index: list[StateNode | Request | Event]
    steps: list[Event]
    exhaustive: bool
    """False if a read met its limit, so that the memory may hold more."""


def gather(
    isolation: IsolationScope, disclosed: Sequence[str], relevance: Mapping[str, float], limit: int
) -> Candidates:
    view, session = isolation.view, isolation.session
    cut = []

    def states(where: StateFilter, most: int = limit) -> list[StateNode]:
        cut.append(len(found := view.states(where, most, newest_first=True)) == most)
        return found

    def requests(of: str | None) -> list[Request]:
        cut.append(len(found := view.requests(limit, session=of)) == limit)
        return found

    own = states(StateFilter(request=isolation.request, statuses=_STANDING)) if isolation.request else []
    opened = view.nodes(id for id in reversed(disclosed) if label_of(id) != "Entity")
    active: dict[str, Node] = {**opened, **{state.id: state for state in own}}
    pointed = [id for node in active.values() if isinstance(node, StateNode) for id in references_of(node)]
    # Each ground for a high rank has a read of its own, so that no flood of recent states can hide it.
    past: list[Node] = [
        *states(StateFilter(statuses=["stale"]), max(_FEWEST_STALE, limit // _STALE_LINES)),
        *states(StateFilter(statuses=_STANDING, types=["preference"])),
        *states(StateFilter(statuses=_STANDING, types=["judgement"])),
        *view.nodes(
            [*pointed[:limit], *sorted(relevance, key=relevance.__getitem__, reverse=True)[:limit]]
        ).values(),
    ]
    for whose in dict.fromkeys((session, view.session)):
        past += [*states(StateFilter(session=whose, statuses=_STANDING)), *requests(whose)]
    owned = isolation.visible(
        node for node in (*active.values(), *past) if isinstance(node, StateNode | Request | Event)
    )
    now = present_of(view)
    rest = {
        node.id: node
        for node in owned
        if node.id not in active and node.id != isolation.request
        if not (isinstance(node, StateNode) and has_ended(node, now))
    }
    ranked = rank(list(rest.values()), session, set(pointed), relevance)
    recent = _latest_events(isolation)
    return Candidates(
        active=sorted(
            {node.id: node for node in owned if node.id in active}.values(),
            key=lambda node: (
                not isinstance(node, StateNode),
                not (isinstance(node, StateNode) and node.cause),
            ),
        ),
        stale=[node for node in ranked if isinstance(node, StateNode) and node.cause],
        index=[node for node in ranked if not (isinstance(node, StateNode) and node.cause)],
        steps=[
            event for event in _steps(isolation, recent) if event.id not in active and event.id not in rest
        ],
        exhaustive=not any(cut) and len(recent) < _STEPS,
    )


def lasting_states(isolation: IsolationScope, limit: int) -> list[StateNode]:
    """The states that a new session should know of, most wanted first."""
    wanted = [StateFilter(statuses=["stale"]), StateFilter(statuses=_STANDING)]
    wanted += (StateFilter(statuses=_STANDING, types=[type]) for type in _TYPE_WEIGHTS)
    found = {
        state.id: state
        for where in wanted
        for state in isolation.view.states(where, limit, newest_first=True)
    }
    ranked = rank(isolation.visible(found.values()), isolation.session, set(), {})
    now = present_of(isolation.view)
    return [state for state in ranked if isinstance(state, StateNode) and not has_ended(state, now)]


def _latest_events(isolation: IsolationScope) -> list[Event]:
    if isolation.request is None:
        return []
    where = EventFilter(session=isolation.session, first=int(isolation.request.removeprefix("req")))
    return isolation.view.select(where, _STEPS, newest_first=True)


def _steps(isolation: IsolationScope, recent: Sequence[Event]) -> list[Event]:
    """What was asked, however long ago, and then the newest steps. A plan that is repeated shows once."""
    if isolation.request is None:
        return []
    first = event_id(int(isolation.request.removeprefix("req")))
    opening = [event for event in recent if event.id == first] or isolation.view.events_by_id(
        [first]
    ).values()
    steps: dict[str, Event] = {}
    for event in (*opening, *recent):
        if event.is_content and not is_aside(event):
            steps.setdefault(event.sha256 if event.kind == "reasoning" else event.id, event)
    return list(steps.values())


def _idle(nodes: Sequence[Node]) -> set[str]:
    """Requests with no call that are a command to the host, such as `/clear`, or a ritual that recurs."""
    quiet = [node for node in nodes if isinstance(node, Request) and node.intent and not node.calls]
    times = Counter(request.intent for request in quiet)
    return {
        request.id
        for request in quiet
        if times[request.intent] > 2 or (request.intent.startswith("/") and not request.outcome)
    }


def rank(
    nodes: Sequence[StateNode | Request | Event],
    session: str,
    pointed_to: set[str],
    relevance: Mapping[str, float],
) -> list[StateNode | Request | Event]:
    """Best first. Age is a place among nodes of the same kind, so neither kind crowds the other out."""
    scores: dict[str, float] = {}
    newer: dict[type, int] = {}
    idle = _idle(nodes)
    newest_first = sorted(nodes, key=lambda node: (-node.seq, node.id))
    for node in newest_first:
        age = newer[type(node)] = newer.get(type(node), -1) + 1
        scores[node.id] = (
            _RECENCY * _HALF_RECENT / (_HALF_RECENT + age)
            + (_TYPE_WEIGHTS.get(node.type, 0) if isinstance(node, StateNode) else 0)
            + _RULE * (isinstance(node, Request) and any(rules_in(node.intent)))
            + _SAME_SESSION * (node.session == session)
            + _IDLE * (node.id in idle)
            + _POINTED_TO * (node.id in pointed_to)
            + _RELEVANCE * relevance.get(node.id, 0)
        )
    return sorted(newest_first, key=lambda node: -scores[node.id])
