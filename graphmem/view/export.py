"""A session, a trace or a small memory as one HTML file, which holds nothing else of the memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from graphmem.evidence.subgraph import LINKS
from graphmem.memory import Memory
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import Node
from graphmem.model.states import StateFilter, StateNode
from graphmem.view import api, nodes
from graphmem.view.cards import arrows, cards, details, session_card
from graphmem.view.page import build
from graphmem.view.snapshot import Data, Snapshot, Snapshots

MOST_NODES = 5_000
MOST_BYTES = 25 * 10**6
_MOST_MOMENTS = 200
_MOST_STATES_REPLAYED = 100_000
_MOST_EDGES = 10**6
_BUDGETS = (250, 500, 1_000, 2_000, 4_000, 8_000)
_CONTEXTS = 10


class _Scope(NamedTuple):
    title: str
    events: list[Event]
    states: StateFilter
    focus: str | None = None


class Exported(NamedTuple):
    html: str
    events: int
    states: int


def export(memory: Memory, *, session: str | None = None, trace: str | None = None) -> Exported:
    snapshots = Snapshots(memory)
    snapshot = snapshots.at()
    view = snapshot.view
    scope = _of_trace(snapshot, trace) if trace is not None else _of_log(snapshot, session)
    _check_size(scope, view.count_states(scope.states))
    states = view.states(scope.states)
    held: list[Event | StateNode] = [*scope.events, *states]
    inside, seqs = {node.id for node in held}, [node.seq for node in held]
    moments = _moments(snapshots, scope, max(seqs))
    sessions = view.sessions(sorted({event.session for event in scope.events})) if trace is None else []
    # A context shows all sessions of its isolation scope, so only a file that holds them may have one.
    scopes = [each.id for each in sessions if session is None or each.isolated][-_CONTEXTS:]
    requests = view.requests(MOST_NODES, session=session) if trace is None else []
    exported = {
        "overview": {
            "namespace": view.namespace,
            "scope": scope.title,
            "first": min(seqs),
            # One step past the end stands for all that came later.
            "last": min(max(seqs) + 1, view.seq()),
            "focus": scope.focus or (states[-1].id if states else scope.events[-1].id),
            "timeless": moments is None,
        },
        "events": _described(snapshot, scope.events, inside),
        "texts": {event.id: nodes.shown(payload) for event, payload in view.payloads(scope.events)},
        "binary": [event.id for event in scope.events if event.binary],
        "states": _described(snapshot, states, inside),
        "pasts": _pasts(snapshots, scope, moments or [], states),
        "sessions": [*map(session_card, sessions)],
        "requests": cards(view, reversed(requests)),
        "contexts": [api.context(snapshot, id, budget) for id in scopes for budget in _BUDGETS],
    }
    return Exported(build(exported).html, len(scope.events), len(states))


def _of_log(snapshot: Snapshot, session: str | None) -> _Scope:
    events = snapshot.view.select(EventFilter(session=session), MOST_NODES + 1)
    title = "the whole memory" if session is None else f"session {session}"
    if not events:
        advice = (
            "`graphmem import` logs some" if session is None else "`graphmem sessions` lists the sessions"
        )
        raise NotFoundError(f"{title} has no events in namespace {snapshot.view.namespace!r}; {advice}")
    return _Scope(title, events, StateFilter(session=session))


def _of_trace(snapshot: Snapshot, id: str) -> _Scope:
    trace = snapshot.memory.trace(id, limit=MOST_NODES + 1)
    events = sorted((node for node in trace.nodes if isinstance(node, Event)), key=lambda event: event.seq)
    states = StateFilter(ids=[node.id for node in trace.nodes if isinstance(node, StateNode)])
    return _Scope(f"the trace of {trace.root}", events, states, trace.root)


def _check_size(scope: _Scope, states: int) -> None:
    if len(scope.events) + states > MOST_NODES:
        excess = f"{MOST_NODES:,} events and states"
    elif sum(event.size for event in scope.events) > MOST_BYTES:
        excess = f"{MOST_BYTES // 10**6} MB of payloads"
    else:
        return
    raise InputError(
        f"{scope.title} has more than {excess}, which is too much for one file; "
        "choose less with --session or --trace, or browse it with `graphmem view`"
    )


def _described(snapshot: Snapshot, listed: Sequence[Node], inside: set[str]) -> list[Data]:
    """Each node with the edges that leave it. Of those that lead out of the file, only a count."""
    found = snapshot.view.edges([node.id for node in listed], LINKS, "out", _MOST_EDGES)
    outside = Counter(edge.source for edge in found if edge.target not in inside)
    edges = defaultdict(list)
    for edge in arrows(snapshot.view, [edge for edge in found if edge.target in inside]):
        if edge["type"] == "SUPERSEDES":
            edge["diff"] = nodes.change(snapshot, edge["target"], edge["source"])
        edges[edge["source"]].append(edge)
    return [
        card | {"edges": edges[card["id"]], "outside": outside[card["id"]]}
        for card in details(snapshot.view, listed)
    ]


def _moments(snapshots: Snapshots, scope: _Scope, last: int) -> list[int] | None:
    """The steps at which a state in the file can have changed, or None if they are too many to replay."""
    view = snapshots.at().view
    most = min(_MOST_MOMENTS, _MOST_STATES_REPLAYED // (view.count_states(StateFilter()) + 1))
    oldest = view.states(scope.states, 1)
    first = min([event.seq for event in scope.events[:1]] + [state.seq for state in oldest])
    deltas = view.select(EventFilter(kinds=["state_delta"], first=first, last=last), most + 1)
    if len(deltas) > most:
        return None
    moments = {delta.seq for delta in deltas}
    cited = {
        quote.event
        for step in moments
        for state in snapshots.at(step).view.states(StateFilter())
        for quote in state.cites
    }
    watched = {
        each for event in view.events_by_id(cited).values() for each in (event.topic, *event.reads) if each
    }
    touches = view.touching(sorted(watched), last)
    moments |= {event.seq for events in touches.values() for event in events if event.seq >= first}
    return sorted(moments) if len(moments) <= most else None


def _pasts(snapshots: Snapshots, scope: _Scope, moments: list[int], states: list[StateNode]) -> list[Data]:
    """At each moment, the states that differ from the moment before, and the ids of those that are gone."""
    pasts = []
    before: dict[str, StateNode] = {}
    events = {event.id for event in scope.events}
    # The id of a removed state is free again, so in the past it may name a state that is not in the trace.
    added = {state.id: state.seq for state in states if scope.states.ids is not None}
    for step in moments:
        snapshot = snapshots.at(step)
        then = {
            state.id: state for state in snapshot.view.states(scope.states) if added.get(state.id, 0) <= step
        }
        changed = [state for id, state in then.items() if state != before.get(id)]
        if (gone := sorted(before.keys() - then.keys())) or changed:
            pasts.append(
                {"seq": step, "states": _described(snapshot, changed, events | then.keys()), "gone": gone}
            )
        before = then
    return pasts
