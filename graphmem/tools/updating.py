"""A delta as a model writes it, made into one that the log takes."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, Required, TypedDict

from graphmem.log.isolation import IsolationScope
from graphmem.model import limits
from graphmem.model.errors import InputError, Refusal
from graphmem.model.events import Event, EventFilter
from graphmem.model.ids import label_of
from graphmem.model.states import RELATIONS, STATE_TYPES, State
from graphmem.model.text import Payload, as_text, one_line, to_json
from graphmem.rules.printed_quotes import locate_printed
from graphmem.rules.quotes import excerpt, locate
from graphmem.rules.recall import without_recalled
from graphmem.tools.repair import is_blank, listed, unpacked

Locate = Callable[[str, Payload], tuple[int, int] | None]

_SCANNED_EVENTS = 2_000
_PAGE = 32
_SOURCES = (("tool_result", None), ("message", "user"))
_WITH_EVENT = re.compile(r"(e[1-9]\d{0,17})(?::\s*|\s+)(.+)", re.DOTALL)
_SYNONYMS = {"judgment": "judgement"} | dict.fromkeys(("todo", "to-do", "to_do", "task"), "goal")
_DONE = dict.fromkeys(("true", "done", "complete", "completed", "finished"), True) | dict.fromkeys(
    ("false", "open", "pending", "todo", "in_progress"), False
)
_QUOTE_MARKS = "\"'`“”"


class NewState(TypedDict, total=False):
    """The fields that a model is told of. It may give any that `State` has."""

    id: str
    type: Required[Literal[*STATE_TYPES]]  # type: ignore[valid-type]
    summary: Required[str]
    content: str
    cites: list[str]
    derived_from: list[str]
    supersedes: list[str]
    valid_until: str


class StateEdit(TypedDict, total=False):
    id: Required[str]
    summary: str
    cites: list[str]
    done: bool


def as_delta(arguments: dict[str, Any]) -> dict[str, Any]:
    """Repairs a state that has no `add` or `update` around it, and whole states where their ids belong."""
    if "summary" in arguments:
        return {"add": arguments}
    if "id" in arguments:
        return {"update": arguments}
    return arguments | {"remove": [*map(_id_of, listed(arguments.get("remove")))]}


class DeltaRepair:
    """Repairs the states of one delta, and keeps the refusals of those that are beyond repair."""

    def __init__(self, isolation: IsolationScope) -> None:
        self._isolation, self._view = isolation, isolation.view
        self.refused: list[Refusal] = []

    def states(self, operation: str, given: Sequence[Any]) -> list[dict[str, Any]]:
        if len(given) > limits.DELTA_OPERATIONS:
            raise InputError(f"a delta has at most {limits.DELTA_OPERATIONS:,} operations; split it")
        repaired = []
        for state in map(unpacked, given):
            try:
                repaired.append(self._state(operation, state))
            except InputError as error:
                id = state.get("id", "") if isinstance(state, dict) else state
                self.refused.append(Refusal(operation, one_line(str(id), 60), str(error)))
        return repaired

    def _state(self, operation: str, given: Any) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise InputError(
                'a state is an object like {"id": "price-b", "type": "attribute", "summary": "…"}'
            )
        state = {name: value for name, value in given.items() if not is_blank(value)}
        if str(state.get("status")).lower() in _DONE:
            state["done"] = state.pop("status")
        if unknown := [name for name in state if name not in State.model_fields]:
            raise InputError(f"a state has no {unknown[0]!r}; it has {', '.join(State.model_fields)}")
        for name, value in state.items():
            if name == "cites":
                state[name] = [*map(self._quote, _citations(value))]
            elif name in RELATIONS:
                state[name] = [*map(_id_of, listed(value))]
            elif name == "done":
                state[name] = _DONE.get(str(value).lower(), value)
            elif not isinstance(value, str):
                state[name] = to_json(value)
        if operation == "add" or "type" in state:
            state["type"] = _type(state.get("type", "knowledge"))
        self._check_within(state)
        return state

    def _check_within(self, state: dict[str, Any]) -> None:
        named = [state.get("id", ""), *(id for name in RELATIONS for id in state.get(name, ()))]
        named += (quote["event"] for quote in state.get("cites", ()))
        if outside := self._isolation.outside(named):
            raise InputError(f"the id {min(outside)!r} belongs to another session; use a different one")

    def _quote(self, given: Any) -> dict[str, Any]:
        if isinstance(given, dict):
            event, text = given.get("event") or given.get("id"), given.get("text") or given.get("quote")
            if event:
                span = {name: given[name] for name in ("start", "end") if given.get(name) is not None}
                return {"event": str(event), "text": str(text) if text else None} | span
            given = text or to_json(given)
        text = str(given).strip()
        if label_of(text) == "Event":
            return {"event": text}
        if both := _WITH_EVENT.fullmatch(text):
            named = [*self._view.events_by_id([both[1]]).values()]
            if found := self._holder(both[2], named, locate) or self._holder(both[2], named, locate_printed):
                return found
        for find, kinds in ((locate, _SOURCES), (locate_printed, (*_SOURCES, ("tool_call", None)))):
            for events in self._recent(kinds):
                if found := self._holder(text, events, find):
                    return found
        if self._view.states_by_id([text]):
            raise InputError(f"{text!r} is a state; put it in derived_from, not in cites")
        raise InputError(
            f"no recent tool result or user message holds {one_line(text, 80)!r}; "
            "copy a few of its words exactly, or cite its event id"
        )

    def _holder(self, text: str, events: Sequence[Event], find: Locate) -> dict[str, Any] | None:
        spellings = [each for each in dict.fromkeys((text, text.strip(_QUOTE_MARKS))) if each]
        for event, payload in self._view.payloads(event for event in events if event.is_content):
            # Under a name that we do not know, the very call that cites would hold any quote.
            if event.kind == "tool_call" and '"cites' in as_text(payload).replace("\\", ""):
                continue
            fresh = without_recalled(payload)
            for spelling in spellings:
                if (span := find(spelling, fresh)) and (held := excerpt(payload, *span)) == excerpt(
                    fresh, *span
                ):
                    return {"event": event.id, "text": held, "start": span[0]}
        return None

    def _recent(self, kinds: Sequence[tuple[str, str | None]]) -> Iterator[list[Event]]:
        """Newest first: the session's events of each kind and role, and then those of the other sessions."""
        for session in (self._isolation.session, None):
            for kind, role in kinds:
                where = EventFilter(session=session, kinds=[kind], role=role)
                pages = self._view.pages(where, newest_first=True, size=_PAGE)
                yield from islice(pages, _SCANNED_EVENTS // _PAGE)


def _id_of(given: Any) -> str:
    """An id, though the model gave the whole state."""
    return str(given.get("id", given) if isinstance(given, dict) else given)


def _citations(given: Any) -> list[Any]:
    citations = listed(given)
    if len(citations) > limits.STATE_REFERENCES:
        raise InputError(f"a state cites at most {limits.STATE_REFERENCES:,} things")
    return citations


def _type(given: str) -> str:
    name = given.strip().lower()
    return name if name in STATE_TYPES else _SYNONYMS.get(name, given)
