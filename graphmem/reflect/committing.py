"""Logging a batch's states together with its receipt, once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from graphmem.log.admission import Proposal
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.model.events import Draft, Event
from graphmem.model.states import Quote, StateNode
from graphmem.reflect.progress import Method, Progress
from graphmem.reflect.report import ReflectReport

_MOST_QUOTES = 12

Propose = Callable[[View], Iterable[tuple[str, Proposal]]]


def commit(
    log: Log, method: Method, epoch: int, pending: list[Event], taken: set[int], propose: Propose
) -> ReflectReport:
    """Nothing is logged if another process took any of the events, or a forget came, since they were read."""
    is_ours = False

    def drafts(view: View) -> Iterator[tuple[str, Proposal] | Draft]:
        nonlocal is_ours
        progress = Progress.of(view)
        is_ours = view.head().epoch == epoch and not any(progress.covers(method, seq) for seq in taken)
        if is_ours:
            yield from propose(view)
            yield progress.receipt_for(view, method, pending, taken)

    results = log.update_each(drafts)
    added = tuple(id for each in results for id in each.added)
    return ReflectReport(
        events=len(taken) * is_ours,
        added=added,
        updated=tuple(dict.fromkeys(id for each in results for id in each.updated)),
        superseded=tuple(id for state in log.view().states_by_id(added).values() for id in state.supersedes),
        refused=tuple(refusal for each in results for refusal in each.refused),
    )


def in_scope(view: View, states: Sequence[StateNode], scope: str) -> list[StateNode]:
    """Those of the isolated session `scope`, or with none those of the sessions that share."""
    if scope or not states:
        return [state for state in states if state.session == scope]
    shared = {info.id for info in view.sessions(sorted({s.session for s in states})) if not info.isolated}
    return [state for state in states if state.session in shared]


def with_evidence(view: View, id: str, quotes: Sequence[Quote]) -> list[dict[str, Any]]:
    """The update that adds quotes to a state, unless it has enough, or cites their events already."""
    state = view.states_by_id([id]).get(id)
    if state is None or state.origin not in ("rule", "model") or len(state.cites) >= _MOST_QUOTES:
        return []
    new = [quote for quote in quotes if all(quote.event != each.event for each in state.cites)]
    return [{"id": id, "cites": [*state.cites, *new]}] if new else []
