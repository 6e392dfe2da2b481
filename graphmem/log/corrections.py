"""A user's last word on a state: correcting it, retiring it, and keeping reflection from undoing either."""

from collections.abc import Mapping
from typing import Any

from graphmem.log.admission import Proposal
from graphmem.log.versions import current_version, next_version_id
from graphmem.log.view import View
from graphmem.log.writer import Log
from graphmem.model.errors import InputError, NotFoundError
from graphmem.model.events import Draft, Event, happened_after
from graphmem.model.states import Quote, State, StateFilter, StateNode
from graphmem.rules.claims import same_claim

_KEPT = ("type", "summary", "purpose", "valid_from", "valid_until", "done")


def correct(log: Log, id: str, changes: Mapping[str, Any]) -> StateNode:
    """The correction rests on the user's word alone, so it keeps no citation or premise."""
    if not changes:
        raise InputError(f"say what to correct in {id!r}, such as its summary")
    view = log.view()
    old = _standing(view, id)
    kept = _KEPT if "summary" in changes else (*_KEPT, "content")
    new = {name: getattr(old, name) for name in kept} | dict(changes)
    new |= {"id": next_version_id(view, old.id), "supersedes": [old.id]}
    return _commit(log, old, Proposal(add=[new], origin="user"), new["id"])


def retire(log: Log, id: str) -> StateNode:
    old = _standing(log.view(), id)
    return _commit(log, old, Proposal(retire=[old.id], origin="user"), old.id)


def _commit(log: Log, old: StateNode, proposal: Proposal, id: str) -> StateNode:
    # In the state's own session, so that it is isolated and forgotten with it.
    log.update(Draft(session=old.session, kind="state_delta", payload=""), proposal, partial=False)
    return log.view().states_by_id([id])[id]


def _standing(view: View, id: str) -> StateNode:
    if not isinstance(node := view.get(id), StateNode):
        raise NotFoundError(f"{id!r} is not a state; see `graphmem states`")
    state = current_version(view, node)
    if state.retired:
        raise InputError(f"{id!r} was retired; to undo that, forget {state.superseded_by}")
    if state.superseded_by:
        raise InputError(f"{id!r} was superseded by {state.superseded_by!r}; name that one")
    return state


class Overruled:
    """What the user has retired or corrected, as of when this was made."""

    def __init__(self, view: View) -> None:
        self._view = view
        gone = {state.id: state for state in view.states(StateFilter(statuses=["superseded"]))}
        successors = view.states_by_id({each.superseded_by or "" for each in gone.values()} - gone.keys())
        corrections = {id: each.step for id, each in (gone | successors).items() if each.origin == "user"}
        steps = {
            id: each.superseded_by if each.retired else corrections.get(each.superseded_by or "")
            for id, each in gone.items()
        }
        events = view.events_by_id(filter(None, steps.values()))
        self._rulings = [(gone[id], events[step]) for id, step in steps.items() if step]

    def covers(self, candidate: State) -> bool:
        """Whether a state would bring one of them back: from the same evidence, or as the same claim.

        What the user says or a tool shows after the ruling is new, and is never covered.
        """
        if not self._rulings:
            return False
        cited = self._view.events_by_id(quote.event for quote in candidate.cites).values()
        return any(
            _repeats(candidate, state) and not any(_is_news(event, ruling) for event in cited)
            for state, ruling in self._rulings
        )


def _is_news(event: Event, ruling: Event) -> bool:
    is_a_source = event.kind == "tool_result" or (event.role == "user" and not event.injected)
    return is_a_source and happened_after(event, ruling)


def _repeats(candidate: State, state: StateNode) -> bool:
    return (
        state.superseded_by in candidate.supersedes
        or any(_overlap(one, other) for one in candidate.cites for other in state.cites)
        or same_claim(candidate.summary, state.summary)
    )


def _overlap(new: Quote, stored: Quote) -> bool:
    if new.event != stored.event:
        return False
    if new.start is not None and new.end is not None:
        return new.start < (stored.end or 0) and (stored.start or 0) < new.end
    return not (new.text and stored.text) or same_claim(new.text, stored.text)
