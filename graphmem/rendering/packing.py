"""Choosing which of some ranked lines fit a token budget, and in which form."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from graphmem.rendering.budget import TokenBudget

# No tokenizer packs more characters into a token on average, so longer text need not be counted.
_CHARS_PER_TOKEN = 64

Chosen = Mapping[str, str]
"""The text of each line that is shown, by id."""


@dataclass(frozen=True, slots=True)
class Line:
    id: str
    short: str
    longer: Sequence[str] = ()
    """Other forms, longest first."""


class Packed(NamedTuple):
    chosen: Chosen
    text: str
    tokens: int


def pack(lines: Sequence[Line], budget: TokenBudget) -> Chosen:
    """Of lines ranked best first, each has its short form before any grows, so none crowds out the rest."""
    packer = Packer(budget)
    packer.add(lines)
    chosen = packer.chosen
    packer.lengthen(line for line in lines if line.id in chosen)
    return packer.chosen


class Packer:
    """Packs in rounds. Each takes lines ranked best first, and spends up to a `share` of the whole budget."""

    def __init__(self, budget: TokenBudget, *, bullet: str = "", most_misses: int | None = None) -> None:
        """Each line is shown after `bullet`. Adding gives up after `most_misses` lines that do not fit."""
        self._whole, self._left = budget, replace(budget)
        self._bullet, self._most_misses = bullet, most_misses
        self._moves: list[tuple[str, str]] = []
        self._costs: dict[str, int] = {}
        self._lengthened: set[str] = set()

    @property
    def chosen(self) -> Chosen:
        return dict(self._moves)

    def add(self, lines: Iterable[Line], share: float = 1.0) -> None:
        """Show more lines, in their short form."""
        floor, misses = self._floor(share), 0
        for line in lines:
            # The last may overrun the share, or a small budget would go to the shortest lines, not the best.
            if self._left.tokens <= max(floor, 0) or misses == self._most_misses:
                return
            if line.id not in self._costs and not self._show(line.id, line.short, 0):
                misses += 1

    def lengthen(self, lines: Iterable[Line], share: float = 1.0) -> None:
        """Show each line in the longest form that fits."""
        floor = self._floor(share)
        for line in lines:
            if line.id not in self._lengthened and any(self._show(line.id, f, floor) for f in line.longer):
                self._lengthened.add(line.id)

    def finish(self, render: Callable[[Chosen], str]) -> Packed:
        """Sums of lines are only a guide, so the last choices are undone until the whole text fits."""

        def attempt(moves: int) -> Packed:
            text = render(chosen := dict(self._moves[:moves]))
            return Packed(chosen, text, self._whole.count(text))

        fits, too_many = 0, len(self._moves)
        if (everything := attempt(too_many)).tokens <= self._whole.tokens:
            return everything
        best = attempt(0)
        self._whole.require(best.tokens, "even a note of what is left out")
        while too_many - fits > 1:
            middle = (fits + too_many) // 2
            if (tried := attempt(middle)).tokens <= self._whole.tokens:
                fits, best = middle, tried
            else:
                too_many = middle
        return best

    def _floor(self, share: float) -> int:
        """What is left once a round has spent its share."""
        return self._left.tokens - int(self._whole.tokens * share)

    def _show(self, id: str, text: str, floor: int) -> bool:
        if len(text) > self._whole.tokens * _CHARS_PER_TOKEN:
            return False
        cost = self._whole.count(f"{self._bullet}{text}\n")
        extra = cost - self._costs.get(id, 0)
        if self._left.tokens - extra < floor or not self._left.spend(extra):
            return False
        self._moves.append((id, text))
        self._costs[id] = cost
        return True
