"""Cutting text into pages that fit a budget, without counting more of it than is shown."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphmem.context import lines
from graphmem.context.tokens import Counter
from graphmem.model.events import Event
from graphmem.model.text import Payload, as_text

_ROUNDS = 12
_FULL_ENOUGH = 0.9


class Position(NamedTuple):
    part: int = 0
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Chunk:
    """What one read gives of a level: a payload, or some lines of a list. No page spans two parts."""

    body: Payload
    event: Event | None = None
    """Whose payload the body is."""
    next: int | None = None
    """The part that follows."""
    notes: Sequence[str] = ()
    """Lines for the top of the first page."""

    def show(self, start: int, end: int) -> str:
        piece = self.body[start:end]
        if self.event is not None:
            whole = len(piece) == len(self.body) and not self.event.binary
            where = "in full" if whole else f"{lines.span(self.event, start, end)} of {len(self.body)}"
            return (
                f"{self.event.id} {where}:\n{lines.quoted(piece)}" if piece else f"{self.event.id} is empty."
            )
        cut_in_line = start and self.body[start - 1] != "\n"
        return (lines.MARGIN if cut_in_line else "") + as_text(piece).removesuffix("\n")

    def after(self, at: Position, end: int) -> Position | None:
        if end < len(self.body):
            return Position(at.part, end)
        return None if self.next is None else Position(self.next)


class Fit(NamedTuple):
    end: int
    text: str
    tokens: int


def fit(body: Payload, start: int, render: Callable[[int], str], budget: int, count: Counter) -> Fit:
    """A long page from `start` that was counted and fits, or else the shortest page, which does not."""

    def attempt(end: int) -> Fit:
        text = render(end)
        return Fit(end, text, count(text))

    low = attempt(min(start + 1, len(body)))
    if low.tokens > budget:
        # A last page has less to say about what follows, so the rest may fit where one character does not.
        rest = attempt(min(start + 4 * budget, len(body)))
        return min(rest, low, key=lambda each: each.tokens)
    frame, too_far = low.tokens, len(body) + 1
    room = budget - frame
    guess = start + 1 + 3 * room
    for _ in range(_ROUNDS):
        end = _at_a_break(body, start, min(guess, too_far - 1))
        if end <= low.end:
            break
        tried = attempt(end)
        used = max(tried.tokens - frame, 1)
        guess = start + int((end - start) * min(0.98 * room / used, 8))
        if tried.tokens > budget:
            too_far = end
            if guess <= low.end:
                guess = (low.end + end) // 2
        else:
            low = tried
            if used >= _FULL_ENOUGH * room and guess < len(body):
                break
    return low


def _at_a_break(body: Payload, start: int, end: int) -> int:
    """The last end of a line before `end`, unless that would give up over half of the page."""
    if end >= len(body):
        return end
    half = (start + end) // 2
    found = body.rfind("\n", half, end) if isinstance(body, str) else body.rfind(b"\n", half, end)
    return end if found < 0 else found + 1
