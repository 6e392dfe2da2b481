"""A second process, which analyses an import's next batch while this one writes the last.

It is a new interpreter, since a fork is unsafe among threads and `multiprocessing` imports the user's script
again. It touches no store, and ends when its input closes. If it fails, the import goes on without it.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from graphmem.log.analysis import Analysis, analyse
from graphmem.log.view import parse_arguments
from graphmem.model.text import Payload, encode

WORTHWHILE_BYTES = 4 * 2**20
"""Of input. Less is imported in about the time that an interpreter takes to start."""

Task = tuple[Payload, bool, bool]
"""A payload, whether it is new, and whether it is a call's."""


class Worker:
    """Each `send` is followed by one `receive`, so neither side can fill a pipe that nobody reads."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._tasks = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    @classmethod
    def for_input_of(cls, size: int) -> "Worker | None":
        # In a frozen program, or a server that embeds Python, the executable is something else.
        is_python = Path(sys.executable or "").name.lower().startswith("python")
        if size >= WORTHWHILE_BYTES and cores() > 1 and is_python and not getattr(sys, "frozen", False):
            with suppress(OSError):
                return cls()
        return None

    def send(self, tasks: Sequence[Task], patterns: Sequence[str]) -> None:
        with suppress(OSError, ValueError):
            self._tasks.write(pickle.dumps((tasks, patterns), pickle.HIGHEST_PROTOCOL))
            self._tasks.flush()

    def receive(self) -> list[Analysis]:
        """One for each task, or none if the process has failed."""
        try:
            return cast(list[Analysis], pickle.load(self._answers))
        except (OSError, ValueError, EOFError, pickle.UnpicklingError):
            self.close()
            return []

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with suppress(OSError):
            self._tasks.close()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def serve() -> None:
    with suppress(EOFError):
        while True:
            tasks, patterns = pickle.load(sys.stdin.buffer)
            found = [
                analyse(
                    text,
                    encode(text) if is_new else None,
                    parse_arguments(text) if is_call else None,
                    patterns,
                )
                for text, is_new, is_call in tasks
            ]
            sys.stdout.buffer.write(pickle.dumps(found, pickle.HIGHEST_PROTOCOL))
            sys.stdout.buffer.flush()
