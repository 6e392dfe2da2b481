"""Clocks and gauges that give fair ratios on a machine that has other work."""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Name = TypeVar("Name")


class Cost(NamedTuple):
    """In milliseconds. Processor time leaves out the wait for the disk, for a server and for a free core."""

    wall: float
    processor: float


def timed(work: Callable[P, object], *arguments: P.args, **options: P.kwargs) -> Cost:
    wall, processor = time.perf_counter(), _processor_time()
    work(*arguments, **options)
    return Cost(1_000 * (time.perf_counter() - wall), 1_000 * (_processor_time() - processor))


def _processor_time() -> float:
    """With that of the child processes that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def in_turns(methods: Mapping[Name, Callable[[T], object]], inputs: Iterable[T]) -> dict[Name, Cost]:
    """Each method's median cost. They take turns on every input, so a busy moment slows them all alike."""
    costs: dict[Name, list[Cost]] = {name: [] for name in methods}
    for each in inputs:
        for name, method in methods.items():
            costs[name].append(timed(method, each))
    return {name: median(found) for name, found in costs.items()}


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def apart(work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
    """Run in a new process, whose peak memory is its own. A spawned one would inherit ours."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(work, *arguments, **options).result()


def peak_megabytes() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )
