"""Time a whole `graphmem search` process with each runtime. Run it as `python -m benchmarks.embedder_start`.

It needs the `onnx` and `semantic` extras. Both runtimes search one store, in turns.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from statistics import median

from graphmem import Memory
from graphmem.search.local import ONNX_MINILM
from graphmem.search.models import SUGGESTED_EMBEDDER

_RUNTIMES = {"PyTorch": SUGGESTED_EMBEDDER, "ONNX Runtime": ONNX_MINILM}


def search(store: str, model: str) -> tuple[float, float]:
    """Seconds on the clock, and of the processor."""
    command = [sys.executable, "-m", "graphmem", "--store", store, "--embedder", model]
    clock, before = time.perf_counter(), os.times()
    shown = subprocess.check_output([*command, "search", "--json", "which food makes a relative ill?"])
    clock, after = time.perf_counter() - clock, os.times()
    if "peanuts" not in json.dumps(json.loads(shown)):
        raise SystemExit(f"{model} did not search by meaning")
    return clock, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.embedder_start", description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="the median is shown")
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as store:
        with Memory.open(store, embedder=ONNX_MINILM) as memory:
            memory.session("home").message("user", "My sister is allergic to peanuts.")
            for number in range(200):
                memory.session("work").message("user", f"Build {number} broke after the upgrade.")
            memory.index()
        turns = [[search(store, model) for model in _RUNTIMES.values()] for _ in range(runs)]
    medians = [[*map(median, zip(*times, strict=True))] for times in zip(*turns, strict=True)]
    print("| Runtime | Seconds | Processor seconds |\n|---|--:|--:|")
    for runtime, (clock, processor) in zip(_RUNTIMES, medians, strict=True):
        print(f"| {runtime} | {clock:.2f} | {processor:.2f} |")
    print("| Ratio |", *(f"{onnx / torch:.2f} |" for torch, onnx in zip(*medians, strict=True)))


if __name__ == "__main__":
    main()
