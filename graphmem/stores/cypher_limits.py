"""The limits on a running query, and their errors, which are the same on every store."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from graphmem.model.errors import QueryError

RESULT_CHARS = 64 * 2**20


def take(rows: Iterable[dict[str, Any]], max_rows: int) -> list[dict[str, Any]]:
    """The first rows of a stream, which is abandoned as soon as they are too large."""
    taken, size = [], 0
    for row in islice(rows, max_rows):
        size += len(repr(row))
        if size > RESULT_CHARS:
            raise too_large()
        taken.append(row)
    return taken


def too_large() -> QueryError:
    return QueryError(
        f"the result is larger than {RESULT_CHARS // 2**20} MiB; return fewer rows or properties"
    )


def timed_out(timeout: float) -> QueryError:
    return QueryError(
        f"the query was stopped at its time-out of {timeout:g} s; narrow it, or allow more time"
    )
