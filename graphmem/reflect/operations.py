"""The states of a model's reply as deltas, checked under the lock against the states as they are now."""

from collections.abc import Iterator, Sequence
from typing import Any

from graphmem.log.admission import Proposal
from graphmem.log.corrections import Overruled
from graphmem.log.view import View
from graphmem.model.errors import DeltaError, InputError, Refusal
from graphmem.model.events import happened_after
from graphmem.model.states import State, StateNode
from graphmem.model.text import fingerprint, one_line
from graphmem.reflect.batches import Batch
from graphmem.reflect.committing import with_evidence
from graphmem.reflect.replies import TYPES, Evidence, listed


class Operations:
    def __init__(self, batch: Batch, given: Sequence[Any], *, must_keep_one: bool) -> None:
        self._must_keep_one = must_keep_one
        self._batch, self._given, self._evidence = batch, given, Evidence(batch.turns)
        self._ids: dict[str, str] = {}
        """The stored id for each name that the reply may use."""
        self.refused: list[Refusal] = []

    def proposals(self, view: View) -> Iterator[tuple[str, Proposal]]:
        """Each is logged before the next is asked for, so a state may refer to an earlier one."""
        self._ids, self.refused = {id: id for id in self._batch.known}, []
        overruled = Overruled(view)
        for number, given in enumerate(self._given):
            try:
                if not isinstance(given, dict):
                    raise InputError("a state is a JSON object")
                if given.get("repeats"):
                    yield self._repeat(view, given)
                else:
                    yield self._add(view, given, number, overruled)
            except InputError as error:
                name = given.get("summary") or given.get("repeats") if isinstance(given, dict) else given
                self.refused.append(Refusal("add", one_line(str(name), 80), str(error)))
        if self._must_keep_one and len(self.refused) == len(self._given) > 0:
            raise DeltaError(self.refused)

    def _repeat(self, view: View, given: dict[str, Any]) -> tuple[str, Proposal]:
        [state, *_] = self._named(view, str(given["repeats"]))
        quotes = self._evidence.quotes(given.get("quotes"))
        self._evidence.check(state.type, state.summary, quotes, [state])
        return state.session, Proposal(update=with_evidence(view, state.id, quotes), origin="model")

    def _add(
        self, view: View, given: dict[str, Any], number: int, overruled: Overruled
    ) -> tuple[str, Proposal]:
        type = str(given.get("type", "")).strip().lower().replace("judgment", "judgement")
        if type not in TYPES or not isinstance(summary := given.get("summary"), str):
            raise InputError(f"a state has a summary, and its type is one of {', '.join(TYPES)}")
        quotes = self._evidence.quotes(given.get("quotes"))
        replaced = self._named(view, given.get("supersedes"))
        self._evidence.check(type, summary, quotes, replaced)
        latest = max(view.events_by_id(q.event for q in quotes).values(), key=lambda e: (e.time, e.seq))
        for old in replaced:
            evidence = view.events_by_id([quote.event for quote in old.cites] or [old.step]).values()
            if any(happened_after(event, latest) for event in evidence):
                raise InputError(f"{old.id} rests on later evidence, so this cannot supersede it")
        state = State(
            # It holds none of the evidence's words, because it outlives a forget in other states' edges.
            id=f"{type}-{fingerprint(str(min(self._batch.taken)), str(number))[:8]}",
            type=type,
            summary=" ".join(summary.split()),
            cites=quotes,
            supersedes=[old.id for old in replaced],
            derived_from=[premise.id for premise in self._named(view, given.get("derived_from"))],
        )
        if overruled.covers(state):
            raise InputError("the user has retired or corrected it")
        self._ids.setdefault(str(given.get("id")), state.id)
        return latest.session, Proposal(add=[state], origin="model")

    def _named(self, view: View, given: Any) -> list[StateNode]:
        names = [*map(str, listed(given))]
        found = view.states_by_id(self._ids[name] for name in names if name in self._ids)
        if unknown := [name for name in names if self._ids.get(name) not in found]:
            raise InputError(f"{one_line(unknown[0], 60)!r} is not a known state")
        return [*found.values()]
