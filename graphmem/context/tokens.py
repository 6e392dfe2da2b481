"""Counting tokens: the default estimate, and the rules that every budget follows."""

import math
import string
from collections.abc import Callable

from graphmem.model.errors import InputError
from graphmem.model.text import encode

Counter = Callable[[str], int]


def estimate_tokens(text: str) -> int:
    data = encode(text)
    letters = len(data) - len(data.translate(None, string.ascii_lowercase.encode() + b" "))
    return math.ceil(len(data) - letters * 0.7)


def check_positive(what: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise InputError(f"{what} must be a whole number from 1 on, not {value!r}")


def too_small(budget: int, what: str, needed: int) -> InputError:
    return InputError(f"a budget of {budget:,} tokens cannot hold {what}; give at least {needed:,}")
