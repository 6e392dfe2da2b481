"""Learn from a provider's counts how many of its tokens an estimated one is worth.

A count includes a system prompt and tools that we never see. So only growth is compared: when a list is an
earlier one with more messages, both counts hold the same overhead, and their difference is the new messages'.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from graphmem.rendering.budget import Counter
from graphmem.rendering.estimate import estimate_tokens

LEAST_FACTOR, MOST_FACTOR = 0.6, 3.0
_LEAST_SLOPE = 0.2
_LEAST_GROWTH = 200
# For the newest messages, which the provider has not counted yet.
_MARGIN = 1.08
_RECENT = 0.4
_RELAXATION = 0.15
_STEPS = 256


@dataclass(frozen=True, slots=True)
class PaddedEstimate:
    """The estimate, with an allowance on each text."""

    allowance: int

    def __call__(self, text: str) -> int:
        return estimate_tokens(text) + self.allowance


def is_estimate(count: Counter) -> bool:
    return count is estimate_tokens or isinstance(count, PaddedEstimate)


class Report(NamedTuple):
    """One model call."""

    sizes: list[int]
    """The estimate of each message that was sent."""
    allowances: int
    """How much of that is for what is not text, such as images."""
    counted: int


class Calibration:
    def __init__(self, factor: float = 1.0) -> None:
        self.factor = factor
        """A budget is divided by this."""
        self._base: Report | None = None
        self._doubted: Report | None = None
        self._steps: deque[tuple[int, int]] = deque(maxlen=_STEPS)
        """Growth as estimated and as counted, newest first."""

    def learn(self, report: Report, budget: int) -> None:
        base = self._base
        if base is None or report.sizes[: len(base.sizes)] != base.sizes:
            self._base, self._doubted = report, None
        elif sum(report.sizes) - sum(base.sizes) < _LEAST_GROWTH:
            return
        # A count that is out of line is either wrong, or the first with a new overhead. The next one tells.
        elif step := _step(base, report) or (self._doubted and _step(self._doubted, report)):
            self._base, self._doubted = report, None
            self._steps.appendleft(step)
            slope = max(self._slope(budget), self._slope(_RECENT * budget))
            wanted = min(max(slope * _MARGIN, LEAST_FACTOR), MOST_FACTOR)
            self.factor = max(wanted, self.factor + _RELAXATION * (wanted - self.factor))
        else:
            self._doubted = report

    def _slope(self, span: float) -> float:
        """Over the latest steps that make up `span` estimated tokens."""
        estimated = counted = 0
        for step in self._steps:
            estimated, counted = estimated + step[0], counted + step[1]
            if estimated >= span:
                break
        return counted / estimated


def _step(before: Report, after: Report) -> tuple[int, int] | None:
    """The growth as estimated and as counted, if it is believable and mostly text."""
    estimated, counted = sum(after.sizes) - sum(before.sizes), after.counted - before.counted
    if estimated < max(_LEAST_GROWTH, 2 * (after.allowances - before.allowances)):
        return None
    return (estimated, counted) if _LEAST_SLOPE <= counted / estimated <= MOST_FACTOR else None
