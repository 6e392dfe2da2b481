"""The error for a framework that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphmem.model.errors import GraphmemError


class MissingExtraError(GraphmemError, ModuleNotFoundError):
    """An adapter was imported without its framework."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"this needs the {extra} extra; in graphmem's folder, run pip install '.[{extra}]'"
        raise MissingExtraError(f"{error}: {advice}", name=error.name) from None
