"""A state's status, as a pure function of the log."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import takewhile
from typing import Protocol

from graphmem.model.events import Event, by_happening, happened_after
from graphmem.model.states import Cause, Quote, StateNode, copy_with
from graphmem.model.text import Payload, as_text
from graphmem.rules import disk_reads
from graphmem.rules.quotes import locate

_PATH_STEPS = 100


class Touches(Protocol):
    """By resource: the results that read or changed it. By `judged_key`: the disk reads of a cited event."""

    def newest_first(self, resource: str) -> Iterator[Event]: ...

    def since(self, resource: str, event: Event) -> Sequence[Event]:
        """In log order and without gaps, from far enough back to hold all that happened after `event`."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """What the log says about some cited events."""

    cited: Mapping[str, Event]
    newest: Mapping[str, Event]
    """By supersession key: the result that answers it now."""
    touches: Touches
    payload: Callable[[Event], Payload]


def watched(state: StateNode, cited: Mapping[str, Event]) -> list[str]:
    """The supersession keys and resources on which a new result could change this state's status."""
    events = [] if state.superseded_by else [cited[quote.event] for quote in state.cites]
    return sorted({resource for event in events for resource in (event.topic, *event.reads) if resource})


def evidence_cause(state: StateNode, evidence: Evidence) -> Cause | None:
    """Why the state's own citations no longer bear it out, if they do not."""
    for quote in state.cites:
        cited = evidence.cited[quote.event]
        path = [state.id, cited.id]
        if cited.forgotten:
            return Cause(reason="evidence_forgotten", source=cited.id, path=path)
        gone, found = _on_disk(quote, evidence)
        if gone:
            return Cause(reason="thing_changed", source=cited.id, by=gone.id, path=path)
        seen = found or cited
        latest = evidence.newest.get(cited.topic or "", seen)
        if not happened_after(latest, seen):
            latest = seen
        elif not _holds(latest, quote, evidence):
            return Cause(reason="result_superseded", source=cited.id, by=latest.id, path=path)
        for resource in cited.reads:
            if action := _unread_change(resource, latest, quote, evidence):
                return Cause(reason="thing_changed", source=cited.id, by=action.id, path=path)
    return None


def _on_disk(quote: Quote, evidence: Evidence) -> tuple[Event | None, Event | None]:
    """The disk read that missed the evidence, if no tool has shown it since, and the last that found it."""
    judging = [*evidence.touches.newest_first(disk_reads.judged_key(quote.event))]
    reads = disk_reads.latest_of_each_file(reversed(judging))
    citation, gone, found = disk_reads.citation_of(quote), None, None
    for read in reads:
        verdict = disk_reads.verdicts_of(read).get(citation)
        if verdict == "found":
            found = read
        elif verdict == "gone" and not _is_shown_after(read, quote, evidence):
            gone = read
    return gone, found


def _is_shown_after(read: Event, quote: Quote, evidence: Evidence) -> bool:
    cited, file = evidence.cited[quote.event], read.reads[0]
    return file in cited.reads and any(
        event.sha256 == cited.sha256
        or (quote.text is not None and disk_reads.has_words(as_text(evidence.payload(event)), quote.text))
        for event in evidence.touches.since(file, read)
        if file in event.reads and happened_after(event, read) and not disk_reads.is_disk_read(event)
    )


def _holds(result: Event, quote: Quote, evidence: Evidence) -> bool:
    if result.sha256 == evidence.cited[quote.event].sha256:
        return True
    return quote.text is not None and locate(quote.text, evidence.payload(result)) is not None


def _unread_change(resource: str, latest: Event, quote: Quote, evidence: Evidence) -> Event | None:
    """The last action on the resource since `latest`, unless a read after it showed the evidence again."""
    # Nothing that came before one such action can decide, so a long history need not be read.
    logged = takewhile(lambda event: event.seq > latest.seq, evidence.touches.newest_first(resource))
    start = next((e for e in logged if resource in e.changes and happened_after(e, latest)), latest)
    since = [event for event in evidence.touches.since(resource, start) if happened_after(event, latest)]
    since = [event for event in since if not disk_reads.is_disk_read(event)]
    action = max((event for event in since if resource in event.changes), key=by_happening, default=None)
    if action is None:
        return None
    rereads = (event for event in since if resource in event.reads and not happened_after(action, event))
    return None if any(_holds(event, quote, evidence) for event in rereads) else action


def own_cause(state: StateNode) -> Cause | None:
    """The settled cause of a state, if it lies in its own citations and not in a premise."""
    cause = state.cause
    return cause if cause and len(cause.path) == 2 and cause.source not in state.derived_from else None


def settle(
    states: Mapping[str, StateNode], own_causes: Mapping[str, Cause | None], settled: Mapping[str, StateNode]
) -> dict[str, StateNode]:
    """Give each of `states` its status. `settled` holds their premises whose status is not in question."""
    done = dict(settled)
    for id in TopologicalSorter({id: state.derived_from for id, state in states.items()}).static_order():
        if (state := states.get(id)) is None:
            continue
        if state.superseded_by:
            done[id] = copy_with(state, status="superseded", cause=None)
        else:
            cause = own_causes[id] or _premise_cause(state, done)
            done[id] = copy_with(state, status="stale" if cause else "current", cause=cause)
    return {id: done[id] for id in states}


def _premise_cause(state: StateNode, done: Mapping[str, StateNode]) -> Cause | None:
    for id in state.derived_from:
        if id in state.supersedes:
            continue
        premise = done.get(id)
        if premise is None:
            return Cause(reason="evidence_forgotten", source=id, path=[state.id, id])
        if premise.superseded_by:
            return Cause(
                reason="premise_superseded", source=id, by=premise.superseded_by, path=[state.id, id]
            )
        if premise.cause:
            path = [state.id, *premise.cause.path]
            if len(path) > _PATH_STEPS:
                del path[_PATH_STEPS // 2]
            return premise.cause.model_copy(update={"path": path})
    return None
