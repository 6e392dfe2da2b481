"""The one rule that says which call a result answers.

A result answers an unanswered call that has its id or, if it has none, its tool. Ids repeat and some calls
are never answered, so of several it takes the first in the latest message, and results in a row keep the
order of their calls. A result that finds no call may have been written early. It answers a call with its id
that follows soon, before the next prompt, and that gets no result of its own.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from graphmem.messages.model import Part
from graphmem.model.events import Event

Position = tuple[int, int]
"""That of a message in its list, and that of a part in the message."""

# How far a call may lag behind its result. Five parts is the most that real transcripts have shown.
_AHEAD_PARTS = 64
_AHEAD_BYTES = 8 * 2**20


@dataclass(slots=True, eq=False)
class Item:
    """A part on its way into the log."""

    part: Part
    message: int
    """The number of its message."""
    key: str = ""
    seq: int = 0
    """That of its event, once it is known to have one."""
    call: "Item | None" = None
    is_early: bool = False
    """Whether this is a result that came before its call."""


class Pairing:
    """Takes the items of one run in order, and gives them back paired, each call ahead of its result."""

    def __init__(self, unanswered: Iterable[Item] = ()) -> None:
        self.unanswered: dict[Item, None] = {}
        self._by_id: dict[str | None, list[Item]] = {}
        self._held: deque[Item] = deque()
        for call in unanswered:
            self._wait(call)

    def add(self, item: Item) -> list[Item]:
        """The items that are settled now. The rest follow later, or from `finish`."""
        part = item.part
        if part.kind == "tool_call":
            self._wait(item)
        elif part.kind == "tool_result" and (call := self._call_of(part)):
            self._answer(call, item)
            self._keep_order(item)
        if not self._held and not self._is_open(item):
            return [item]
        self._held.append(item)
        return [*self._release(everything=is_prompt(part))]

    def finish(self) -> list[Item]:
        return [*self._release(everything=True)]

    def _wait(self, call: Item) -> None:
        alike = self._by_id.setdefault(call.part.call_id, [])
        if not (call.key and alike and alike[-1].key == call.key):
            alike.append(call)
            self.unanswered[call] = None

    def _call_of(self, result: Part) -> Item | None:
        found = None
        for call in reversed(self._by_id.get(result.call_id, []) if result.call_id else self.unanswered):
            if found and call.message != found.message:
                break
            if result.call_id or result.tool in (None, call.part.tool):
                found = call
        return found

    def _answer(self, call: Item, result: Item) -> None:
        result.call, id = call, call.part.call_id
        # Anthropic's API lets a tool report before it has ended.
        if result.part.fields.get("status") == "running":
            return
        del self.unanswered[call]
        self._by_id[id].remove(call)
        if not self._by_id[id]:
            del self._by_id[id]

    def _keep_order(self, result: Item) -> None:
        label = result.part.call_id, result.part.tool
        row = [*takewhile(lambda each: each.part.kind == "tool_result", reversed(self._held))][::-1]
        alike = [
            each for each in (*row, result) if each.call and (each.part.call_id, each.part.tool) == label
        ]
        calls = sorted((each.call for each in alike if each.call), key=lambda call: call.message)
        for each, call in zip(alike, calls, strict=True):
            each.call = call

    def _is_open(self, item: Item) -> bool:
        """Whether what follows may yet change which call this answers."""
        if item.part.kind != "tool_result":
            return False
        in_a_row = all(each.part.kind == "tool_result" for each in self._held)
        return _lacks_call(item) or (in_a_row and item.part.call_id in self._by_id)

    def _release(self, *, everything: bool) -> Iterator[Item]:
        held = self._held
        while held and (everything or not self._is_open(held[0]) or self._is_full()):
            item = held.popleft()
            later = (each for each in held if each in self.unanswered) if _lacks_call(item) else ()
            if call := next((each for each in later if each.part.call_id == item.part.call_id), None):
                self._answer(call, item)
                item.is_early = True
                held.insert(held.index(call) + 1, item)
            else:
                yield item

    def _is_full(self) -> bool:
        _, *behind = self._held
        return len(behind) > _AHEAD_PARTS or sum(len(each.part.payload) for each in behind) > _AHEAD_BYTES


def pair(messages: Iterable[Sequence[Part]]) -> dict[Position, Position]:
    """The call of each result that has one."""
    items = {
        Item(part, at): (at, index) for at, parts in enumerate(messages) for index, part in enumerate(parts)
    }
    pairing = Pairing()
    for item in items:
        pairing.add(item)
    pairing.finish()
    return {position: items[item.call] for item, position in items.items() if item.call}


def is_prompt(said: Event | Part) -> bool:
    return said.kind == "message" and said.role == "user" and not said.injected


def _lacks_call(item: Item) -> bool:
    return item.part.kind == "tool_result" and item.call is None and bool(item.part.call_id)
