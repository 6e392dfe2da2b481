"""How long an agent waits for `graphmem hook`, beside a bare Python start in the same run.

python -m benchmarks.hook DATA
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import count, islice
from pathlib import Path

from graphmem import Memory
from graphmem.integrations.coding.project import Wiring

BASELINE = [sys.executable, "-c", "import json, sqlite3, hashlib"]
TARGET = 2


def seconds(command: list[str], payload: bytes) -> float:
    # An install has its bytecode, as the standard library does.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    subprocess.run(command, input=payload, check=True, env=environment, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def print_answer_times(command: list[str], folder: str, runs: int) -> None:
    """The hooks that may load the library, beside a command that does no more than load it."""
    loading = [sys.executable, "-c", "import graphmem.memory"]
    hooks = {
        "a short prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "go on"},
        "a prompt": {
            "hook_event_name": "UserPromptSubmit",
            "prompt": "Why does the test of the parser fail?",
        },
        "a brief": {"hook_event_name": "SessionStart", "source": "startup"},
    }
    for name, hook in hooks.items():
        payload = json.dumps(hook | {"session_id": "new", "cwd": folder}).encode()
        times = [[seconds(each, payload) for each in (BASELINE, loading, command)] for _ in range(runs)]
        bare, loaded, taken = map(statistics.median, zip(*times, strict=True))
        print(
            f"{name} {taken * 1e3:.0f} ms: {taken / bare:.2f} bare starts, {taken / loaded:.2f} library loads"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds claude-code-hooks/")
    parser.add_argument("--runs", type=int, default=200)
    arguments = parser.parse_args()
    payloads = (arguments.data / "claude-code-hooks" / "tool-events.jsonl").read_bytes().splitlines()
    calls = (each.replace(b"toolu_", b"toolu_%d" % lap) for lap in count() for each in payloads)
    with tempfile.TemporaryDirectory() as store:
        with Memory.open(store) as memory:
            memory.configure(redact=True)
        command = [*Wiring(store, "default").command("hook"), f"--project={store}", "--recall=on"]
        pairs = [
            (seconds(BASELINE, payload), seconds(command, payload))
            for payload in islice(calls, arguments.runs)
        ]
        with Memory.open(store) as memory:
            start = time.perf_counter()
            events = memory.seq - 1
            intake = time.perf_counter() - start
        print_answer_times(command, store, max(arguments.runs // 10, 1))
    bare, hook = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"bare start {bare * 1e3:.1f} ms, hook {hook * 1e3:.1f} ms: {hook / bare:.2f} times (target {TARGET})"
    )
    print(f"taking in {len(pairs)} records as {events} events: {intake * 1e3:.0f} ms")
    sys.exit(not events or hook > TARGET * bare)


if __name__ == "__main__":
    main()
