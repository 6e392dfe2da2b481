"""Choosing which entries fit a budget, and in which form."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from graphmem.context.tokens import Counter, too_small

# No tokenizer packs more characters into a token on average, so longer text need not be counted.
_CHARS_PER_TOKEN = 64
_MISSES = 16


@dataclass(frozen=True, slots=True)
class Listed:
    id: str
    kind: Literal["state", "request", "event"]
    section: str
    seq: int
    line: str
    full: str | None = None


@dataclass(frozen=True, slots=True)
class Round:
    """Entries to offer room to, best first, until this round has used its share of the budget."""

    entries: Sequence[Listed]
    share: float = 1.0
    in_full: bool = False


Chosen = Mapping[str, str]
"""The text of each entry that is shown, by id."""


def pack(
    rounds: Sequence[Round], render: Callable[[Chosen], str], budget: int, count: Counter
) -> tuple[Chosen, str, int]:
    """The choice, its text and its tokens. Sums of entries are a guide: the whole text is counted."""

    def attempt(moves: Sequence[tuple[str, str]]) -> tuple[Chosen, str, int]:
        text = render(chosen := dict(moves))
        return chosen, text, count(text)

    best = attempt(())
    # The note on what is left out may prove needless, so its room is offered too, and won back below.
    moves = _moves(rounds, budget, count)
    if (everything := attempt(moves))[2] <= budget:
        return everything
    if best[2] > budget:
        raise too_small(budget, "even a note of what is left out", best[2])
    fits, too_many = 0, len(moves)
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        if (tried := attempt(moves[:middle]))[2] <= budget:
            fits, best = middle, tried
        else:
            too_many = middle
    return best


def _moves(rounds: Sequence[Round], budget: int, count: Counter) -> list[tuple[str, str]]:
    """Each adds an entry or gives one in full, most wanted first."""
    moves: list[tuple[str, str]] = []
    costs: dict[str, int] = {}
    done: set[tuple[str, bool]] = set()
    left = budget
    for each in rounds:
        room, misses = int(budget * each.share), 0
        for entry in each.entries:
            text = entry.full if each.in_full else entry.line
            if text is None or {(entry.id, each.in_full), (entry.id, True)} & done:
                continue
            cost = count(f"- {text}\n") if len(text) <= budget * _CHARS_PER_TOKEN else 2 * budget
            extra = cost - costs.get(entry.id, 0)
            # A line may overrun the share, or a small budget would go to the shortest lines, not the best.
            if extra <= left and (extra <= room if each.in_full else room > 0):
                moves.append((entry.id, text))
                done.add((entry.id, each.in_full))
                costs[entry.id], room, left = cost, room - extra, left - extra
            elif not each.in_full and (misses := misses + 1) == _MISSES:
                break
    return moves
