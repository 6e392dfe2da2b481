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
from graphmem.model.ids import label_of
from graphmem.model.sizes import least_size
from graphmem.model.states import Delta, Origin, Quote, State, StateNode
from graphmem.rules import isu

StateLike = State | Mapping[str, Any]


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
    known, ends = _surroundings(delta, view)
    return isu.sift(delta, known, request, refusals, ends)


def _given(state: StateLike) -> dict[str, Any]:
    if isinstance(state, StateNode):
        return {name: getattr(state, name) for name in State.model_fields}
    if isinstance(state, State):
        return {name: getattr(state, name) for name in state.model_fields_set}
    return {str(name): value for name, value in state.items()}


def _surroundings(delta: Delta, view: View) -> tuple[dict[str, StateNode], dict[str, str]]:
    """The states that `isu.sift` needs to see, and where each chain ends that the delta would fork."""
    known = named_states(delta, view)
    rewritten = [id for id in (*(state.id for state in delta.update), *delta.remove) if id in known]
    referrers = {state.id: state for state in view.reader.referrers(rewritten)} if rewritten else {}
    taken = {
        id
        for state in delta.written
        for id in state.supersedes
        if id in known and known[id].superseded_by not in (None, state.id)
    }
    ends = view.reader.last_successors([*taken]) if taken else {}
    # The delta may cut a chain that it rewrites a part of, so that one is needed whole.
    if cut := [id for id, end in ends.items() if end in referrers or end in rewritten]:
        referrers |= {state.id: state for state in view.reader.referrers(cut)}
        ends = {id: end for id, end in ends.items() if id not in cut}
    # A refusal names the first referrer, which must not depend on the order in which a store finds them.
    return known | dict(sorted(referrers.items())) | view.states_by_id(ends.values()), ends
