"""The tokens that a section of a digest has left."""

from collections.abc import Iterable
from dataclasses import dataclass

from graphmem.context.tokens import Counter


@dataclass(slots=True)
class Room:
    tokens: int
    count: Counter

    def after(self, text: str) -> "Room":
        return Room(self.tokens - self.count(text), self.count)

    def share(self, share: float, heading: str, spare: int = 0) -> "Room":
        """A part of this room, for what comes under a heading. At least `spare` tokens are left over."""
        return Room(min(int(share * self.tokens), self.tokens - spare) - self.count(heading) - 1, self.count)

    def take(self, text: str) -> bool:
        """Make room for some lines, if they fit."""
        if self.tokens <= 0 or (tokens := self.count(text + "\n")) > self.tokens:
            return False
        self.tokens -= tokens
        return True

    def take_first(self, forms: Iterable[str]) -> str | None:
        return next(filter(self.take, forms), None)

    def give_back(self, text: str) -> None:
        self.tokens += self.count(text + "\n")
