"""The budget in estimated tokens, for each length that a list has had.

What is learned from a provider applies only to later messages. So earlier folds stay where they are, and
the provider's cache with them. The factors are saved, so that this holds after a restart too.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from graphmem.context.compaction.sizes import size_of
from graphmem.messages.model import Message
from graphmem.rendering.budget import Counter
from graphmem.rendering.calibration import LEAST_FACTOR, MOST_FACTOR, Calibration, Report, is_estimate


class Limits:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._changes = _load(path)
        """Each factor, with the length of list from which it holds."""
        self._calibration = Calibration(self._changes[-1][1])
        self._budget, self._length = 0, 0
        self._count: Counter | None = None
        """None if the counter is the caller's own."""
        self.sent: Sequence[Message] = ()
        """The list that was last returned, until its count is reported."""

    def begin(self, budget: int, count: Counter, length: int, same: int) -> None:
        """Take up a list of `length` messages, of which the first `same` were in the last one."""
        self._budget, self._count, self.sent = budget, count if is_estimate(count) else None, ()
        is_new = length < max(self._length, self._changes[-1][0])
        self._apply_from((same if is_new else self._length or length) + 1, length)
        self._length = length

    def at(self, length: int) -> int:
        if self._count is None:
            return self._budget
        _, factor = self._changes[bisect_right(self._changes, length, key=lambda each: each[0]) - 1]
        return max(1, int(self._budget / factor))

    def tighten(self, tokens: int) -> bool:
        """Hold a list that was sent before to the present factor, if its `tokens` are now too many."""
        factor = self._calibration.factor
        if self._count is None or factor <= self._changes[-1][1] or tokens * factor <= self._budget:
            return False
        self._apply_from(self._length, self._length)
        return True

    def learn(self, counted: int) -> None:
        sent, self.sent = self.sent, ()
        if sent and self._count:
            sizes = [size_of(each, self._count) for each in sent]
            allowances = sum(size_of(each, lambda _: 0) for each in sent)
            self._calibration.learn(Report(sizes, allowances, counted), self._budget)

    def _apply_from(self, start: int, length: int) -> None:
        if start > length:
            return
        changes = self._changes[: max(1, bisect_left(self._changes, start, key=lambda each: each[0]))]
        if changes[-1][1] != self._calibration.factor:
            changes.append((start, self._calibration.factor))
        if changes != self._changes:
            self._changes = changes
            # Without the file, a restart costs one miss of the provider's cache.
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.write_text("".join(f"{at} {factor}\n" for at, factor in changes), encoding="ascii")


def _load(path: Path) -> list[tuple[int, float]]:
    with suppress(OSError, ValueError):
        lines = map(str.split, path.read_text(encoding="ascii").splitlines())
        changes = [(int(at), float(factor)) for at, factor in lines]
        if changes[:1] == [(0, 1.0)] and all(LEAST_FACTOR <= each <= MOST_FACTOR for _, each in changes):
            return changes
    return [(0, 1.0)]
