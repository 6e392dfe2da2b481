"""Waiting for coroutines from code that is not async, even where an event loop is running."""

import asyncio
import threading
from collections.abc import Coroutine
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
"""The loop of an async caller. Its async tools may hold connections that work nowhere else."""


def wait_for(coroutine: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    future = asyncio.run_coroutine_threadsafe(coroutine, loop or _shared_loop())
    try:
        return future.result()
    finally:
        future.cancel()


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """One loop for the process, since a provider's pool of connections belongs to the loop that opened it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="graphmem-agent", daemon=True).start()
    return loop
