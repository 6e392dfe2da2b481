"""The API for async callers: the same objects, with each call on a worker thread."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any, Generic, TypeVar

from graphmem.reading import MemoryView
from graphmem.session import Session

T = TypeVar("T")


class Threaded(Generic[T]):
    """A memory, a session or the tools, whose methods and properties are awaited.

    An iterator comes back as a list, and a memory or a session as a `Threaded` one. `sync` is the original.
    """

    def __init__(self, sync: T) -> None:
        self.sync = sync

    def __repr__(self) -> str:
        return f"Threaded({self.sync!r})"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if isinstance(getattr(type(self.sync), name, None), property):
            return _in_thread(getattr, self.sync, name)
        member = getattr(self.sync, name)
        return wraps(member)(partial(_in_thread, member)) if callable(member) else member


async def _in_thread(function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    def work() -> Any:
        result = function(*args, **options)
        # An iterator reads the store as it goes, which would be on the event loop.
        return list(result) if isinstance(result, Iterator) else result

    result = await asyncio.to_thread(work)
    return Threaded(result) if isinstance(result, MemoryView | Session) else result
