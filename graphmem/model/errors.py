"""Everything that graphmem raises on purpose."""

from collections.abc import Sequence
from typing import NamedTuple


class GraphmemError(Exception):
    """The base of every error that graphmem raises."""


class InputError(GraphmemError, ValueError):
    """An argument or a file is malformed, or past a limit."""


class NotFoundError(GraphmemError, LookupError):
    """An id, or a store, does not exist."""


class StoreError(GraphmemError):
    """The store cannot be reached, read or written."""


class UnwritableError(StoreError):
    """The disk is full or read-only. The store can still be read."""

    ADVICE = "check that the disk has room and that you may write there, then try again"


class QueryError(GraphmemError):
    """A query or a piece of code was refused, failed, or was stopped at a limit."""


class ModelError(GraphmemError):
    """An embedder or a reranker could not be loaded, failed, or gave a malformed answer."""


def lacks_extra(what: str, extra: str) -> str:
    return f"{what} needs the {extra} extra; in graphmem's folder, run pip install '.[{extra}]'"


class Refusal(NamedTuple):
    """One operation of a delta that was not applied, and how to mend it."""

    operation: str
    id: str
    reason: str
    conflict: bool = False

    def __str__(self) -> str:
        return f"cannot {self.operation} {self.id!r}: {self.reason}"


class DeltaError(InputError):
    """A delta broke a rule, so none of it was applied."""

    def __init__(self, refusals: Sequence[Refusal]) -> None:
        super().__init__(refusals)
        self.refusals = tuple(refusals)

    def __str__(self) -> str:
        shown = [str(refusal) for refusal in self.refusals[:10]]
        more = len(self.refusals) - len(shown)
        return "; ".join(shown) + (f"; and {more} more" if more else "")


class ConflictError(DeltaError):
    """A delta tried to supersede a state that already has a successor."""
