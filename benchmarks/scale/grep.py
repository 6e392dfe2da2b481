"""Grep, beside ripgrep.

Both find every match in the same text, which ripgrep has as one plain file. Its time includes starting its
process, and graphmem's does not; "a new process" includes that, opening the memory, and checking the cache.
"""

import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.scale.bench import Bench, Place
from benchmarks.scale.figures import Figure
from benchmarks.scale.measuring import in_turns, timed
from graphmem import Memory
from graphmem.model.events import EventFilter

_LITERALS = ("ZFA04Y", "Traceback", "sourdough", "the reservation has been", "gift_card_", "import numpy")
_GENERAL = (
    r"(?i)permission denied",
    r"\w+Error: .*",
    r"timeout|deadlock|segfault",
    r"#W\d{7}",
    r"^def \w+\(",
    r"\b\d{3}-\d{3}-\d{4}\b",
    r"[\w.]+@[\w.]+\.com",
    r"https?://\S+\.pdf",
)
_RUNS = 5
_TARGET = 5
_TARGET_EVENTS = 100_000


def measure(bench: Bench) -> Iterator[Figure]:
    if not shutil.which("rg"):
        print("grep is not measured: its baseline, ripgrep, is not installed", file=sys.stderr)
        return
    for events in bench.sizes:
        place = bench.filled(events)
        with place.open() as memory, bench.scratch() as scratch:
            yield from _figures(place, memory, events, scratch / "plain")


def _figures(place: Place, memory: Memory, events: int, plain: Path) -> Iterator[Figure]:
    view = memory._view
    with plain.open("wb") as file:
        file.writelines(data + b"\n" for _, data in view.raw_payloads(view.events(EventFilter())))

    def ours(pattern: str) -> int:
        return len(memory.grep(pattern, literal=pattern in _LITERALS, limit=None, timeout=None))

    def ripgrep(pattern: str) -> None:
        # --no-unicode gives \w, \d and \b the meaning that they have in RE2.
        options = ["--no-config", "--text", "--no-unicode", "--regexp", pattern]
        if subprocess.run(["rg", *options, plain], stdout=subprocess.PIPE, check=False).returncode > 1:
            raise SystemExit(f"ripgrep failed on {pattern}")

    cache = view.cache_folder / "grep"
    shutil.rmtree(cache, ignore_errors=True)
    cold = timed(ours, _LITERALS[1]).wall
    costs = {
        pattern: [cost.wall for cost in in_turns({1: ours, 2: ripgrep}, [pattern] * _RUNS).values()]
        for pattern in (*_LITERALS, *_GENERAL)
    }
    for pattern, (warm, theirs) in costs.items():
        name = pattern.replace("|", r"\|")
        yield Figure(f"`{name}`, {ours(pattern):,} matches", events, warm, "ripgrep", theirs)
    warm, theirs = map(statistics.geometric_mean, zip(*costs.values(), strict=True))
    target = _TARGET if events >= _TARGET_EVENTS else None
    yield Figure("Warm, geometric mean", events, warm, "ripgrep", theirs, target=target)
    theirs = costs[_LITERALS[1]][1]
    yield Figure(f"Cold, building the cache: `{_LITERALS[1]}`", events, cold, "ripgrep", theirs)
    command = [sys.executable, "-m", "graphmem", "--store", place.store, "--namespace", place.namespace]
    anew = timed(subprocess.run, [*command, "grep", _LITERALS[1]], capture_output=True, check=True).wall
    yield Figure(f"Warm, in a new process: `{_LITERALS[1]}`", events, anew, "ripgrep", theirs)
    size = sum(path.stat().st_size for path in cache.glob("*"))
    yield Figure("The scan cache", events, size / 1e6, "raw text", plain.stat().st_size / 1e6, "MB")
