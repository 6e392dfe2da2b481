"""Checking a caller's delta against the memory, under the namespace's lock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from graphmem.log.redacting import redacted_state, resolve_redacted
from graphmem.log.state_changes import named_states
from graphmem.log.view import View
from graphmem.model import limits
from graphmem.model.errors import InputError, NotFoundError, Refusal
from graphmem.model.graph import STATE_RELATIONS
from graphmem.model.ids import label_of
from graphmem.model.sizes import least_size
from graphmem.model.states import Delta, Origin, Quote, State, StateNode
from graphmem.rules import isu

StateLike = State | Mapping[str, Any]
_ALL = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Proposal:
    """A delta as a caller gives it: an update may hold only the fields that change."""

    add: Sequence[StateLike] = ()
    update: Sequence[StateLike] = ()
    remove: Sequence[str] = ()
    retire: Sequence[str] = ()
    origin: Origin = "agent"

    def __post_init__(self) -> None:
        for name, part in (("add", self.add), ("update", self.update), ("remove", self.remove)):
            kinds = str if name == "remove" else State | Mapping
            if not isinstance(part, list | tuple) or not all(isinstance(each, kinds) for each in part):
                raise InputError(f"{name} takes a list of {'ids' if name == 'remove' else 'states'}")
        if len(self.add) + len(self.update) + len(self.remove) > limits.DELTA_OPERATIONS:
            raise InputError(f"a delta has at most {limits.DELTA_OPERATIONS:,} operations; split it")
        if least_size([*map(_given, (*self.add, *self.update))]) > limits.PAYLOAD_BYTES:
            raise InputError(f"a delta has at most {limits.PAYLOAD_BYTES // 2**20} MiB; split it")


def admit(proposal: Proposal, request: str | None, view: View) -> tuple[Delta, list[Refusal]]:
    """The valid part of a proposal, with whole states and resolved quotes, and the refusals of the rest."""
    operations = [("add", _given(each)) for each in proposal.add] + [
        ("update", _given(each)) for each in proposal.update
    ]
    stored = view.states_by_id(str(given.get("id")) for name, given in operations if name == "update")
    refusals: list[Refusal] = []
    parsed: list[tuple[str, State]] = []
    redactor = view.redactor()
    for name, given in operations:
        id = str(given.get("id", ""))
        try:
            if name == "update" and id not in stored:
                raise InputError("there is no such state; add it instead")
            whole = _given(stored[id]) | given if name == "update" else given
            parsed.append((name, State(**redacted_state(whole, redactor))))
        except InputError as error:
            refusals.append(Refusal(name, id, str(error)))

    events = view.events_by_id(quote.event for _, state in parsed for quote in state.cites)
    payload = cache(lambda cited: view.payload(events[cited]))

    def checked(quote: Quote) -> Quote:
        if quote.event not in events:
            hint = "" if label_of(quote.event) == "Event" else "; to rest on a state, use derived_from"
            raise InputError(f"it cites {quote.event!r}, which is not an event{hint}")
        if events[quote.event].recalled:
            raise InputError(f"{quote.event} only repeats the memory; cite the event that it shows")
        return resolve_redacted(quote, payload(quote.event), redactor)

    valid: dict[str, list[State]] = {"add": [], "update": []}
    for name, state in parsed:
        try:
            valid[name].append(
                state.model_copy(update={"cites": list(dict.fromkeys(map(checked, state.cites)))})
            )
        except (InputError, NotFoundError) as error:
            refusals.append(Refusal(name, state.id, str(error)))
    delta = Delta(valid["add"], valid["update"], proposal.remove, proposal.retire, proposal.origin)
    return isu.sift(delta, _surroundings(delta, view), request, refusals)


def _given(state: StateLike) -> dict[str, Any]:
    if isinstance(state, StateNode):
        return {name: getattr(state, name) for name in State.model_fields}
    if isinstance(state, State):
        return {name: getattr(state, name) for name in state.model_fields_set}
    return {str(name): value for name, value in state.items()}


def _surroundings(delta: Delta, view: View) -> dict[str, StateNode]:
    """The states that `isu.sift` needs to see."""
    known = named_states(delta, view)
    frontier = [id for id in (*(state.id for state in delta.update), *delta.remove) if id in known]
    referrers = set(frontier)
    while frontier:
        edges = view.edges(frontier, list(STATE_RELATIONS.values()), "in", _ALL)
        frontier = list({edge.source for edge in edges} - referrers)
        referrers.update(frontier)
    known |= view.states_by_id(referrers - known.keys())
    chain = {id for state in delta.written for id in state.supersedes}
    seen = set(chain)
    while chain := {after for id in chain if id in known and (after := known[id].superseded_by)} - seen:
        seen |= chain
        known |= view.states_by_id(chain - known.keys())
    return known
