"""What a LangGraph store's filters and namespace patterns mean."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from graphmem.model.errors import InputError


def _numeric(compare: Callable[[float, float], bool]) -> Callable[[Any, Any], bool]:
    def holds(value: Any, bound: Any) -> bool:
        try:
            limit = float(bound)
        except (TypeError, ValueError):
            raise InputError(f"a filter's $gt, $gte, $lt and $lte take a number, not {bound!r}") from None
        try:
            return compare(float(value), limit)
        except (TypeError, ValueError, OverflowError):
            return False

    return holds


_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": _numeric(operator.gt),
    "$gte": _numeric(operator.ge),
    "$lt": _numeric(operator.lt),
    "$lte": _numeric(operator.le),
}


def passes(value: Mapping[str, Any], filter: Mapping[str, Any]) -> bool:
    return all(_matches(value.get(name), wanted) for name, wanted in filter.items())


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if not any(str(name).startswith("$") for name in wanted):
        return isinstance(value, dict) and passes(value, wanted)
    if unknown := [name for name in wanted if name not in _OPERATORS]:
        raise InputError(f"{unknown[0]!r} is not a filter's operator; choose from {', '.join(_OPERATORS)}")
    return all(_OPERATORS[name](value, operand) for name, operand in wanted.items())


def fits(namespace: Sequence[str], side: str, pattern: Sequence[str]) -> bool:
    """Whether the pattern, in which `*` is any label, is the namespace's `prefix` or `suffix`."""
    if side not in ("prefix", "suffix"):
        raise InputError(f"a namespace is matched by prefix or suffix, not by {side!r}")
    labels = namespace if side == "prefix" else namespace[len(namespace) - len(pattern) :]
    return len(namespace) >= len(pattern) and all(
        wanted in ("*", label) for wanted, label in zip(pattern, labels, strict=False)
    )
