"""The text that a level of `disclose` pages through, and a place in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from graphmem.model.events import Event
from graphmem.model.text import Payload, as_text
from graphmem.rendering import lines
from graphmem.rendering.calls import ReadableCall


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
    call: ReadableCall | None = None
    """How to show the body, if it is a call that holds code."""

    def show(self, start: int, end: int) -> str:
        piece = self.body[start:end]
        if self.event is not None:
            whole = len(piece) == len(self.body) and not self.event.binary
            where = "in full" if whole else f"{lines.span(self.event, start, end)} of {len(self.body)}"
            shown = (self.call and self.call.show(start, end)) or lines.quoted(piece)
            return f"{self.event.id} {where}:\n{shown}" if piece else f"{self.event.id} is empty."
        cut_in_line = start and self.body[start - 1] != "\n"
        return (lines.MARGIN if cut_in_line else "") + as_text(piece).removesuffix("\n")

    def after(self, at: Position, end: int) -> Position | None:
        if end < len(self.body):
            return Position(at.part, end)
        return None if self.next is None else Position(self.next)
