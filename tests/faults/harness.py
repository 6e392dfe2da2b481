"""Running a job in a child, killing it at a random moment, and checking what is left."""

import itertools
import time
from contextlib import ExitStack

from graphmem import Memory, StoreError
from tests.faults.children import CONTEXT, PATIENCE_SECONDS, Child
from tests.faults.engines import forked_engines
from tests.faults.jobs import Blobs, Deltas, Messages, Tools
from tests.support.graphs import edges_of

_EDGE_TYPES = ["CITES", "DERIVED_FROM", "SUPERSEDES", "RESULT_OF", "USES"]
_GRAPH = " UNION ALL ".join(
    f"MATCH (a:{label} {{namespace: $namespace}}) WHERE a.seq > 0 {rest}"
    for label in ("Event", "State")
    for rest in (
        "RETURN [a.id] AS item",
        "MATCH (a)-[r]->(b) WHERE type(r) IN $types RETURN [a.id, type(r), b.id] AS item",
    )
)


class Ledger:
    """What a child was told is written: a file that has a byte for its start, and one for each step."""

    def __init__(self, path):
        self._path = path
        path.write_bytes(b"")

    def mark(self):
        with self._path.open("ab") as file:
            file.write(b".")

    @property
    def steps(self):
        return self._path.stat().st_size - 1


def work(job, store, namespace, ledger, patient=False, pause=0):
    """A `patient` worker tries a step again for as long as the store is away."""
    ledger.mark()
    with Memory.open(store, namespace=namespace) as memory:
        for n in itertools.count():
            while True:
                try:
                    job.step(memory, n)
                    break
                except StoreError:
                    if not patient:
                        raise
                    time.sleep(0.1)
            ledger.mark()
            time.sleep(pause)


def kill_once(job, store, namespace, ledger, chance):
    """Gives how much of the interrupted step was there."""
    steps = chance.choice([0, 1, 2, 3, 3, 4, 5])
    with ExitStack() as stack:
        if steps and chance.random() < 0.5:
            # With a process that stays, SQLite does not recover its files as it does for the first to open.
            stack.enter_context(Memory.open(store, namespace=namespace))
        child = stack.enter_context(Child(work, job, store, namespace, ledger))
        child.wait_until(lambda: ledger.steps >= max(steps - 2, 0))
        start = time.monotonic()
        child.wait_until(lambda: ledger.steps >= steps)
        # About two steps' time, on any machine. With no step to go by, the kill falls near the opening.
        time.sleep(chance.random() * (time.monotonic() - start if steps else 0.05))
        child.kill(with_its_children=chance.random() < 0.5)
        with Memory.open(store, namespace=namespace) as memory:
            assert_sound(memory)
            found = check_and_resume(job, memory, ledger.steps)
            assert memory.verify().problems == ()
            return found


def check_and_resume(job, memory, steps):
    """`steps` were acknowledged. Tries the last of them again, as if its answer were lost, then the next."""
    held, least, most = job.held(memory), job.after(steps), job.after(steps + 1)
    assert held[: len(least)] == least, f"of {steps} acknowledged steps, something is lost or doubled"
    assert held == most[: len(held)], "there is something that was never written, or is there twice"
    found = "nothing" if held == least else "all" if held == most else "a first part"
    assert found != "a first part" or not job.atomic, "half a step is there"
    for n in range(max(steps - 1, 0), steps + 1):
        job.step(memory, n)
    assert job.held(memory) == most, "trying again lost or doubled something"
    return found


def assert_sound(memory):
    """Every pointer leads to its payload, the graph follows from the log, and Cypher sees that graph."""
    assert memory.verify().problems == ()
    assert [event.seq for event in memory.events()] == [*range(1, memory.seq + 1)]
    nodes = [[node.id] for node in (*memory.events(), *memory.states(status=None))]
    edges = [[edge.source, edge.type, edge.target] for edge in edges_of(memory, _EDGE_TYPES)]
    with forked_engines():
        rows = memory.cypher(_GRAPH, {"types": _EDGE_TYPES}, max_rows=10**6, timeout=PATIENCE_SECONDS)
    assert sorted(row["item"] for row in rows) == sorted(nodes + edges)


def together(function, each_arguments):
    """The results of children that are let go at one moment. Each is given the barrier, and an argument."""
    barrier = CONTEXT.Barrier(len(each_arguments), timeout=PATIENCE_SECONDS)
    with ExitStack() as stack:
        children = [stack.enter_context(Child(function, barrier, *each)) for each in each_arguments]
        return [child.result() for child in children]


def assert_eight_processes_share(store, namespace, steps=5):
    jobs = [kind(f"writer{n}") for n, kind in enumerate([Messages, Tools, Blobs, Deltas] * 2)]
    together(_open_and_write, [(job, store, namespace, steps) for job in jobs])
    with Memory.open(store, namespace=namespace) as memory:
        for job in jobs:
            assert job.held(memory) == job.after(steps)
        assert_sound(memory)


def _open_and_write(barrier, job, store, namespace, steps):
    barrier.wait()
    with Memory.open(store, namespace=namespace) as memory:
        for n in range(steps):
            job.step(memory, n)
