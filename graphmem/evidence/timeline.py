"""Everything that bears on one entity, in the order of the log."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from graphmem.evidence.entities import find_entity
from graphmem.evidence.file_paths import Touched, find_file
from graphmem.log.view import View
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Event, EventFilter
from graphmem.model.graph import Edge, state_text
from graphmem.model.ids import ENTITY_PREFIX, entity_id, label_of, seq_of
from graphmem.model.settings import Resource, Settings
from graphmem.model.states import StateFilter, StateNode
from graphmem.model.text import Payload, as_text, printable
from graphmem.rules.quotes import excerpt, locate, spellings
from graphmem.rules.tool_rules import file_key, resource_names, rule_for

Relation = Literal["said", "thought", "used", "read", "changed", "returned", "concluded"]

_MARGIN = 50
_MOST_MENTIONS = 100_000
_EDGES_PER_EVENT = 100


@dataclass(frozen=True, slots=True, kw_only=True)
class TimelineEntry:
    id: str
    """An event or a state."""
    seq: int
    session: str
    time: datetime
    relation: Relation
    by: str
    """The role, the tool, or the state's type."""
    snippet: str
    start: int | None = None
    """With `end`, the entity's span in an event's payload."""
    end: int | None = None
    argument: str | None = None
    """For a call: the argument that took the value from `source`."""
    source: str | None = None
    echo: bool = False
    """Whether `source` is only the agent's own words."""
    error: bool = False
    """Whether this result, or this call's result, is an error."""
    status: str = "current"
    superseded_by: str | None = None


class Timeline(list[TimelineEntry]):
    entity: str = ""
    truncated: bool = False
    """Whether older entries were left out. `as_of` the first entry's step goes on from there."""


def timeline(view: View, name: str, *, session: str | None, limit: int) -> Timeline:
    if limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}")
    limit = min(limit, _MOST_MENTIONS)
    file = _file(view, name, session)
    names = _names_of(view, file) if file else [find_entity(view, name).name]
    most = limit + 1 if session is None else _MOST_MENTIONS
    by_id: dict[str, TimelineEntry] = {}
    is_cut = False
    for each in names:
        ids = [edge.source for edge in view.edges([entity_id(each)], ["MENTIONS"], "in", most)]
        seqs = sorted(seq_of(id) for id in ids if label_of(id) == "Event")
        where = view.bound(EventFilter(seqs=seqs, session=session))
        events = view.select(where, limit + 1, newest_first=True) if seqs else []
        states = view.states(StateFilter(ids=[id for id in ids if label_of(id) == "State"], session=session))
        by_id = {e.id: e for e in (*_of_events(view, each, events), *_of_states(view, each, states))} | by_id
        is_cut |= len(ids) == most
    if file:
        by_id |= {entry.id: entry for entry in _of_file(view, file, by_id, limit + 1)}
    entries = [*by_id.values()]
    entries = [entry for entry in entries if session in (None, entry.session)]
    found = Timeline(sorted(entries, key=lambda entry: (entry.seq, entry.id))[-limit:])
    found.entity, found.truncated = names[0], len(entries) > limit or is_cut
    return found


def _file(view: View, name: str, session: str | None) -> Touched | None:
    """The file that the name means, if it means just one."""
    if not isinstance(name, str) or not re.search(r"[./\\]", name):
        return None
    try:
        return find_file(view, name.removeprefix(ENTITY_PREFIX), session)
    except (InputError, NotFoundError):
        return None


def _names_of(view: View, file: Touched) -> list[str]:
    """Its path, and each end of it that the log mentions and that fits no other file."""
    parts = file.path.split("/")
    ends = ["/".join(parts[at:]) for at in range(1, len(parts))]
    ends = [end for end in ends if not any(each.endswith(f"/{end}") for each in file.namesakes)]
    known = view.nodes(entity_id(form) for end in ends for form in (end, f"./{end}"))
    return [*dict.fromkeys([file.path, *file.spellings, *(id.removeprefix(ENTITY_PREFIX) for id in known)])]


def _of_file(
    view: View, file: Touched, known: dict[str, TimelineEntry], most: int
) -> Iterable[TimelineEntry]:
    """The calls that read or changed the file, whatever they called it."""
    results = {result.call or "": result for result in file.results[-most:]}
    keys = {file_key(file.scope, each) for each in file.spellings}
    for call in view.events_by_id(results).values():
        relation: Relation = "read" if keys.isdisjoint(results[call.id].changes) else "changed"
        yield (
            replace(known[call.id], relation=relation)
            if call.id in known
            else TimelineEntry(
                id=call.id,
                seq=call.seq,
                session=call.session,
                time=call.time,
                relation=relation,
                by=call.tool or call.kind,
                snippet=call.preview,
                error=results[call.id].error,
            )
        )


def _of_events(view: View, name: str, events: Sequence[Event]) -> Iterable[TimelineEntry]:
    most = len(events) * _EDGES_PER_EVENT
    calls = [event.id for event in events if event.kind == "tool_call"]
    lengths = {len(form) for form in spellings(name)}
    uses = [e for e in view.edges(calls, ["USES"], "out", most) if (e.end or 0) - (e.start or 0) in lengths]
    # A long output mentions only its first identifiers, but USES reaches the rest of it.
    mentioning = {event.id: event for event in view.whole(events)}
    listed = view.events_by_id({edge.target for edge in uses} - mentioning.keys()) | mentioning
    incoming = view.edges(list(listed), ["RESULT_OF", "SUPERSEDES"], "in", most)
    successors = {edge.target: edge.source for edge in incoming if edge.type == "SUPERSEDES"}
    results = view.events_by_id(edge.source for edge in incoming if edge.type == "RESULT_OF")
    answers = {result.call: result for result in results.values()}
    uses_of: dict[str, list[Edge]] = {}
    for edge in uses:
        uses_of.setdefault(edge.target, []).append(edge)
    settings = view.settings()
    entries: dict[str, TimelineEntry] = {}
    sources: dict[str, Edge] = {}
    for event, payload in view.payloads(listed.values()):
        used = [e for e in uses_of.get(event.id, ()) if name in spellings(excerpt(payload, *_span(e)))]
        sources |= {edge.source: edge for edge in used}
        if not used and event.id not in mentioning:
            continue
        span = _span(used[0]) if used else _first_word(name, payload)
        entries[event.id] = TimelineEntry(
            id=event.id,
            seq=event.seq,
            session=event.session,
            time=event.time,
            relation=_relation(name, event, answers.get(event.id), settings),
            by=event.tool or event.role or event.kind,
            snippet=snippet(payload, *span) if span else event.preview,
            start=span[0] if span else None,
            end=span[1] if span else None,
            error=answers.get(event.id, event).error,
            status="superseded" if event.id in successors else "current",
            superseded_by=successors.get(event.id),
        )
    for id, edge in sources.items():
        entries[id] = replace(entries[id], argument=edge.argument, source=edge.target, echo=edge.echo)
    return entries.values()


def _of_states(view: View, name: str, states: Sequence[StateNode]) -> Iterable[TimelineEntry]:
    steps = view.events_by_id(state.step for state in states)
    for state in states:
        text = state_text(state)
        yield TimelineEntry(
            id=state.id,
            seq=state.seq,
            session=state.session,
            time=steps[state.step].time,
            relation="concluded",
            by=state.type,
            snippet=snippet(text, *(_first_word(name, text) or (0, 0))),
            status=state.status,
            superseded_by=state.superseded_by,
        )


def _relation(name: str, event: Event, result: Event | None, settings: Settings) -> Relation:
    if event.kind == "tool_result":
        return "returned"
    if event.kind != "tool_call":
        return "thought" if event.kind == "reasoning" else "said"
    rule = rule_for(event.tool or "", event.arguments, settings)

    def among(resources: Sequence[Resource]) -> bool:
        named = (
            each for resource in resources for each in resource_names(resource, event.arguments, event.fields)
        )
        return any(each == name or each.endswith("/" + name.removeprefix("./")) for each in named)

    if result and result.changes and among(rule.changes):
        return "changed"
    return "read" if result and result.reads and among(rule.reads) else "used"


def _span(edge: Edge) -> tuple[int, int]:
    return edge.start or 0, edge.end or 0


def _first_word(name: str, payload: Payload) -> tuple[int, int] | None:
    """Where the name stands alone, or failing that, where it is a part of a longer word."""
    word = re.escape(name)
    alone = isinstance(payload, str) and re.search(rf"{word}(?!\w)(?<!\w{word})", payload, re.ASCII)
    return alone.span() if alone else locate(name, payload)


def snippet(payload: Payload, start: int, end: int) -> str:
    """A span and a little of what is around it, on one line."""
    left, right = max(start - _MARGIN, 0), end + _MARGIN
    line = printable(" ".join(as_text(payload[left:right]).split()))
    return ("…" if left else "") + line + ("…" if right < len(payload) else "")
