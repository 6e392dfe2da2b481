"""Cutting text into pages that fit a token budget, without counting more of it than is shown."""

from collections.abc import Callable
from typing import NamedTuple

from graphmem.model.text import Payload
from graphmem.rendering.budget import TokenBudget

_ROUNDS = 12
_FULL_ENOUGH = 0.9


class Fit(NamedTuple):
    end: int
    text: str
    tokens: int


def fit(body: Payload, start: int, render: Callable[[int], str], budget: TokenBudget) -> Fit:
    """A long page from `start` that was counted and fits, or else the shortest page, which does not."""

    def attempt(end: int) -> Fit:
        text = render(end)
        return Fit(end, text, budget.count(text))

    low = attempt(min(start + 1, len(body)))
    if low.tokens > budget.tokens:
        # A last page has less to say about what follows, so the rest may fit where one character does not.
        rest = attempt(min(start + 4 * budget.tokens, len(body)))
        return min(rest, low, key=lambda each: each.tokens)
    frame, too_far = low.tokens, len(body) + 1
    for_body = budget.tokens - frame
    guess = start + 1 + 3 * for_body
    for _ in range(_ROUNDS):
        end = _at_a_break(body, start, min(guess, too_far - 1))
        if end <= low.end:
            break
        tried = attempt(end)
        used = max(tried.tokens - frame, 1)
        guess = start + int((end - start) * min(0.98 * for_body / used, 8))
        if tried.tokens > budget.tokens:
            too_far = end
            if guess <= low.end:
                guess = (low.end + end) // 2
        else:
            low = tried
            if used >= _FULL_ENOUGH * for_body and guess < len(body):
                break
    return low


def _at_a_break(body: Payload, start: int, end: int) -> int:
    """The last end of a line before `end`, unless that would give up over half of the page."""
    if end >= len(body):
        return end
    half = (start + end) // 2
    found = body.rfind("\n", half, end) if isinstance(body, str) else body.rfind(b"\n", half, end)
    return end if found < 0 else found + 1
