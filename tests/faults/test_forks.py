"""As under `multiprocessing`, or a web server that loads its application before it starts its workers."""

import multiprocessing
import threading

import pytest

from graphmem import Memory, StoreError
from tests.faults.children import PATIENCE_SECONDS, in_child
from tests.faults.jobs import Tools

FORK = multiprocessing.get_context("fork")
STEPS = 8


def forked(function, *arguments):
    process = FORK.Process(target=function, args=arguments)
    process.start()
    return process


def assert_ends_well(process):
    process.join(PATIENCE_SECONDS)
    assert process.exitcode == 0


def write(memory, job):
    for n in range(STEPS):
        job.step(memory, n)
    assert job.held(memory) == job.after(STEPS)


def write_on_all_sides(store, namespace, jobs):
    with Memory.open(store, namespace=namespace) as memory:
        jobs[0].step(memory, 0)
        children = [forked(write, memory, job) for job in jobs[1:]]
        write(memory, jobs[0])
        for child in children:
            assert_ends_well(child)


def test_a_parent_and_its_children_all_use_the_memory_that_it_opened(store, namespace):
    jobs = [Tools(f"writer{n}") for n in range(3)]
    in_child(write_on_all_sides, store, namespace, jobs)
    with Memory.open(store, namespace=namespace) as memory:
        assert [job.held(memory) for job in jobs] == [job.after(STEPS) for job in jobs]
        assert memory.verify().problems == ()


def outlive_the_parents_memory(store, namespace, reopen):
    job, turn = Tools(), FORK.Barrier(2, timeout=PATIENCE_SECONDS)

    def child():
        own = Memory.open(store, namespace=namespace) if reopen else memory
        job.step(own, 1)
        turn.wait()
        turn.wait()
        job.step(own, 2)

    with Memory.open(store, namespace=namespace) as memory:
        job.step(memory, 0)
        process = forked(child)
        turn.wait()
    turn.wait()
    assert_ends_well(process)


@pytest.mark.parametrize("reopen", [False, True], ids=["inherited", "opened again"])
def test_a_childs_writes_are_kept_after_the_parent_closes(store, namespace, reopen):
    in_child(outlive_the_parents_memory, store, namespace, reopen)
    with Memory.open(store, namespace=namespace) as memory:
        assert Tools().held(memory) == Tools().after(3)


def fork_during_a_write(store, namespace):
    turn = threading.Barrier(2, timeout=PATIENCE_SECONDS)

    def child():
        with pytest.raises(StoreError, match=r"forked.*spawn"):
            memory.session("s").message("user", "From the child")
        memory.close()

    with Memory.open(store, namespace=namespace) as memory:
        writer = threading.Thread(
            target=memory._log.store.write, args=[namespace, lambda _: (turn.wait(), turn.wait())]
        )
        writer.start()
        turn.wait()
        assert_ends_well(forked(child))
        turn.wait()
        writer.join()
        write(memory, Tools())
        assert memory.verify().problems == ()


def test_a_child_forked_in_the_middle_of_a_write_is_refused_and_harms_nothing(store, namespace):
    in_child(fork_during_a_write, store, namespace)
