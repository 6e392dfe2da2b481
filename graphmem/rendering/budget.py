"""The token budget that every context, digest, page and reply is held to."""

from collections.abc import Callable
from dataclasses import dataclass

from graphmem.model.errors import InputError
from graphmem.rendering.estimate import estimate_tokens

Counter = Callable[[str], int]


@dataclass(slots=True)
class TokenBudget:
    """The tokens that are left, and how to count them."""

    tokens: int
    count: Counter = estimate_tokens

    @classmethod
    def of(cls, budget: int, count_tokens: Counter | None) -> "TokenBudget":
        """From the two arguments that public methods take."""
        check_positive("budget", budget)
        return cls(budget, count_tokens or estimate_tokens)

    def fits(self, text: str) -> bool:
        return self.count(text) <= self.tokens

    def require(self, needed: int, what: str) -> None:
        if needed > self.tokens:
            raise too_small(self.tokens, what, needed)

    def after(self, text: str) -> "TokenBudget":
        return TokenBudget(self.tokens - self.count(text), self.count)

    def share(self, share: float, heading: str, spare: int = 0) -> "TokenBudget":
        """A part of this budget, for what comes under a heading. At least `spare` tokens are left over."""
        tokens = min(int(share * self.tokens), self.tokens - spare)
        return TokenBudget(tokens - self.count(heading) - 1, self.count)

    def spend(self, tokens: int) -> bool:
        """Spend that many, if they are left."""
        if tokens > self.tokens:
            return False
        self.tokens -= tokens
        return True

    def take(self, text: str) -> bool:
        """Spend what some lines cost, if they fit."""
        return self.tokens > 0 and self.spend(self.count(text + "\n"))


def check_positive(what: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise InputError(f"{what} must be a whole number from 1 on, not {value!r}")


def too_small(budget: int, what: str, needed: int) -> InputError:
    return InputError(f"a budget of {budget:,} tokens cannot hold {what}; give at least {needed:,}")
