"""Embedding a server's backlog in the background."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

from graphmem.memory import Memory
from graphmem.model.errors import GraphmemError

POLL_SECONDS = 5
# A search embeds so few events in less time than a process takes to load the model.
_FEW = 16
_LONGEST_PAUSE = 3_600

_log = logging.getLogger(__name__)


async def keep_embedded(opened: Callable[[], Memory | None], settings: Mapping[str, str]) -> None:
    """Run `graphmem index` whenever the log is ahead. `settings` are the variables that name the memory.

    A process of its own shares no lock with the calls, yields the processor to them, and can be stopped
    at any moment, even while it loads the model. Each batch is stored whole or not at all.
    """
    pause: float = POLL_SECONDS
    while True:
        # Trouble with the store is reported by the calls.
        with suppress(GraphmemError, OSError):
            if (memory := opened()) and await asyncio.to_thread(memory._searcher.backlog) > _FEW:
                if await _index(settings):
                    pause = POLL_SECONDS
                else:
                    pause = min(4 * pause, _LONGEST_PAUSE)
                    _log.warning("embedding failed, and will be tried again in %d seconds", pause)
        await asyncio.sleep(pause if opened() else POLL_SECONDS / 10)


async def _index(settings: Mapping[str, str]) -> bool:
    quiet = asyncio.subprocess.DEVNULL
    # With -P, a folder named graphmem in the host's project is not taken for the package.
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        "graphmem",
        "index",
        stdin=quiet,
        stdout=quiet,
        env={**os.environ, **settings},
    )
    try:
        if sys.platform != "win32":
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, 10)
        return await process.wait() == 0
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
