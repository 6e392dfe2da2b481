"""The error for a framework that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphmem.model.errors import GraphmemError, lacks_extra


class MissingExtraError(GraphmemError, ModuleNotFoundError):
    """An adapter was imported without its framework."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"{error}: {lacks_extra('this', extra)}", name=error.name) from None
