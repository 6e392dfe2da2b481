"""Reflection with no model: each candidate takes its place among the states that are there."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import merge
from typing import Any

from graphmem.log.admission import Proposal
from graphmem.log.corrections import Overruled
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.model.events import Event
from graphmem.model.states import Quote, State, StateFilter, StateNode
from graphmem.reflect.candidates import Candidate, candidates, changes_in
from graphmem.reflect.committing import commit, in_scope, with_evidence
from graphmem.reflect.progress import Progress
from graphmem.reflect.report import ReflectReport
from graphmem.reflect.turns import by_session, dated

_BATCH_EVENTS = 2_000
_LINKED = ("preference", "attribute", "change", "check")


def reflect_by_rule(log: Log, max_events: int | None) -> ReflectReport:
    report = ReflectReport()
    while (left := _BATCH_EVENTS if max_events is None else max_events - report.events) > 0:
        view = log.view()
        epoch, progress = view.head().epoch, Progress.of(view)
        pending = progress.pending(view, "rule", min(left, _BATCH_EVENTS))
        if not pending:
            return report
        found = [
            *merge(*(candidates(view, each) for each in by_session(pending)), key=lambda c: c.event.time)
        ]
        taken = {event.seq for event in pending}
        report += commit(log, "rule", epoch, pending, taken, partial(_proposals, found=found))
    view = log.view()
    return replace(report, is_done=not Progress.of(view).pending(view, "rule", 1))


def _proposals(view: View, found: Sequence[Candidate]) -> Iterator[tuple[str, Proposal]]:
    """Each is logged before the next is asked for."""
    if not found:
        return
    overruled = Overruled(view)
    types = [type for type in _LINKED if any(each.type == type or each.project for each in found)]
    stored = view.states(StateFilter(types=types, statuses=["current", "stale"])) if types else []
    latest = {
        (scope, _key(state)): state
        for scope in {each.turn.scope for each in found}
        for state in in_scope(view, stored, scope)
    }

    def add(candidate: Candidate, **edges: Any) -> Iterator[tuple[str, Proposal]]:
        yield candidate.turn.session, Proposal(add=[candidate.as_state() | edges], origin="rule")
        for state in view.states_by_id([candidate.id]).values():
            latest[candidate.turn.scope, _key(state)] = state

    for each in found:
        scope = each.turn.scope
        before = latest.get((scope, _key(each)))
        changed = latest.get((scope, ("change", changes_in(each.project))))
        if overruled.covers(State(**each.as_state())):
            continue
        if each.type in ("preference", "attribute"):
            if before:
                yield (
                    before.session,
                    Proposal(update=with_evidence(view, before.id, each.cites), origin="rule"),
                )
            elif not _is_cited(view, each.cites[0]):
                yield from add(each)
        elif not each.project:
            yield from add(each, follows=[*view.states_by_id(each.follows)])
        elif not any(state and _is_newer(view, state, each.event) for state in (before, changed)):
            edges = {"supersedes": [before.id] if before else []}
            if each.type == "check":
                if changed is None:
                    yield from add(_unchanged(each))
                edges["derived_from"] = [changed.id if changed else _unchanged(each).id]
            yield from add(each, **edges)


def _key(state: StateNode | Candidate) -> tuple[str, str | None]:
    if state.type in ("preference", "attribute"):
        return "statement", state.summary.casefold().strip(".! ")
    return state.type, state.purpose


def _is_newer(view: View, state: StateNode, event: Event) -> bool:
    return (dated(view, state) or event.time) > event.time


def _is_cited(view: View, quote: Quote) -> bool:
    """The agent or a model may have made a state of the same words."""
    citing = view.states_by_id(edge.source for edge in view.edges([quote.event], ["CITES"], "in", 100))
    start = quote.start or 0
    return any(
        each.event == quote.event
        and each.text
        and (each.start or 0) < start + len(quote.text or "")
        and start < (each.end or 0)
        for state in citing.values()
        for each in state.cites
    )


def _unchanged(check: Candidate) -> Candidate:
    """What a check rests on before any edit, for the first edit to supersede."""
    call = Quote(event=check.event.call or check.event.id)
    summary = f"No change to the files in {check.project} is logged"
    return replace(check, type="change", summary=summary, cites=[call], purpose=changes_in(check.project))
