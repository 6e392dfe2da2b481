"""ArcadeDB in a child process. Its own time-out has holes, and a process can always be stopped."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from graphmem.model.errors import GraphmemError
from graphmem.stores.cypher_limits import RESULT_CHARS, timed_out, too_large

HEAP_MIB = 1024

_WORKER = Path(__file__).with_name("worker.py")
_SETTINGS = (
    f"-Xmx{HEAP_MIB}m",
    f"-Darcadedb.maxPageRAM={HEAP_MIB // 4}",
    f"-Djava.util.logging.config.file={os.devnull}",
    "-Darcadedb.opencypher.loadCsv.allowFileUrls=false",
    "-Darcadedb.opencypher.loadCsv.allowRemoteUrls=false",
)
_JAVA_NOISE = re.compile(r"^\w+ failed: |\b(?:[a-z0-9]+\.){2,}\w+Exception: | \(caused by .*", re.DOTALL)


class EngineError(GraphmemError):
    """The engine refused a request, or died. The caller knows whether the query or the store is at fault."""


class Engine:
    """One process, for the database in one folder."""

    def __init__(self, folder: Path) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ARCADEDB_")}
        environment |= {
            "ARCADEDB_NATIVE_ISOLATE_ARGS": " ".join(_SETTINGS),
            "ARCADEDB_LOG_CONSOLE": "0",
            "ARCADEDB_LOG_DIR": str(folder / "log"),
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(_WORKER), str(folder / "graph")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            umask=0o077 if os.name == "posix" else -1,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)

    def call(self, operation: str, *arguments: Any) -> list[dict[str, Any]]:
        return list(self.stream(operation, *arguments))

    def stream(self, operation: str, *arguments: Any) -> Iterator[dict[str, Any]]:
        """The rows that a method of `Worker` gives."""
        with suppress(OSError):  # A dead process is reported below.
            self._requests.write(json.dumps([operation, *arguments]).encode() + b"\n")
            self._requests.flush()
        while (line := self._replies.readline(RESULT_CHARS)).endswith(b"\n"):
            kind, value = json.loads(line)
            if kind == "done":
                return
            if kind == "error":
                raise EngineError(_explained(value))
            yield value
        if len(line) == RESULT_CHARS:
            raise too_large()
        raise EngineError(f"the engine stopped, as it does when it needs over {HEAP_MIB:,} MiB of memory")

    @contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        expired = threading.Event()

        def stop() -> None:
            expired.set()
            self._process.kill()

        timer = threading.Timer(seconds, stop)
        timer.start()
        try:
            yield
        except EngineError:
            if expired.is_set():
                raise timed_out(seconds) from None
            raise
        finally:
            timer.cancel()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()


def _explained(message: str) -> str:
    if "OutOfMemoryError" in message:
        return f"it needs over {HEAP_MIB:,} MiB of memory; narrow it"
    return _JAVA_NOISE.sub("", message)[:500]
