"""Which states and deltas must go with what is forgotten, as the logged deltas tell it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from graphmem.log.versions import plain_id
from graphmem.log.view import View
from graphmem.maintenance.damage import tried_payloads
from graphmem.model.events import Event, EventFilter
from graphmem.model.states import REFLECTED


class Life(NamedTuple):
    """A state and the request that added it, since the id of a removed state is free again."""

    id: str
    request: str | None


class Lineage:
    """It goes by every form that a state ever had, since each is still in its delta."""

    def __init__(self) -> None:
        self.read_to = 0
        self.lives: set[Life] = set()
        """The states that go."""
        self._gone: set[str] = set()
        self._latest: dict[str, Life] = {}
        self._reflected: set[Life] = set()
        self._words: dict[Life, set[str]] = defaultdict(set)
        self._writes: dict[str, set[Life]] = defaultdict(set)
        """By delta."""
        self._deltas: dict[Life, set[str]] = defaultdict(set)
        self._resting: dict[str | Life, set[Life]] = defaultdict(set)
        """By cited event, or by premise."""
        self._repeating: dict[Life, set[Life]] = defaultdict(set)
        """Later versions that kept the words of a reflected state."""
        self._seen: set[str | Life] = set()

    def read_on(self, view: View) -> set[str]:
        """Read the deltas logged since the last call, and give the deltas that this adds to what goes."""
        where = EventFilter(kinds=["state_delta"], first=self.read_to + 1, last=view.seq())
        logged = [event for event in view.events(where) if not event.forgotten]
        for event, payload in tried_payloads(view, logged):
            if not isinstance(payload, Exception):
                self._read(event, json.loads(payload))
        self.read_to = where.last or 0
        self._seen.clear()
        return self.spread([*self._gone])

    def spread(self, events: Iterable[str]) -> set[str]:
        """The further deltas that go with these events.

        A delta logs a state whole, so a state goes with every delta that wrote it, and they with all their
        states. What reflection made also goes if it rests, at any depth, on something that goes.
        """
        found: set[str] = set()
        todo: list[str | Life] = [*events]
        self._gone.update(each for each in todo if isinstance(each, str))
        while todo:
            if (node := todo.pop()) in self._seen:
                continue
            self._seen.add(node)
            todo += self._resting.get(node, ())
            if isinstance(node, str):
                going = [*self._writes.get(node, ())]
            else:
                going = [node] if node in self._reflected else []
            for life in going:
                going += self._repeating.get(life, set()) - {*going}
                self.lives.add(life)
                found |= self._deltas[life] - self._gone
                todo += (life, *(self._deltas[life] - self._gone))
                self._gone |= self._deltas[life]
        return found

    def _read(self, event: Event, delta: dict[str, Any]) -> None:
        for state in delta.get("add", ()):
            life = self._latest[state["id"]] = Life(state["id"], event.request)
            if delta.get("origin") in REFLECTED:
                self._reflected.add(life)

        def life_of(id: str) -> Life:
            return self._latest.get(id) or Life(id, event.request)

        written = [*delta.get("add", ()), *delta.get("update", ())]
        self._writes[event.id] = {
            *map(life_of, (*(each["id"] for each in written), *delta.get("remove", ())))
        }
        # To forget a retirement is to undo it, so it takes no state with it.
        for life in (*self._writes[event.id], *map(life_of, delta.get("retire", ()))):
            self._deltas[life].add(event.id)
        for state in written:
            life, words = life_of(state["id"]), {state["summary"], state.get("content")} - {None}
            cited = (quote["event"] for quote in state.get("cites", ()))
            for ground in (*cited, *map(life_of, state.get("derived_from", ()))):
                self._resting[ground].add(life)
            if life in self._reflected:
                self._words[life] |= words
            for before in map(life_of, state.get("supersedes", ())):
                if plain_id(before.id) == plain_id(life.id) and (kept := words & self._words[before]):
                    self._repeating[before].add(life)
                    self._words[life] |= kept
