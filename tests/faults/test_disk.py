"""A disk without room, and a folder that cannot be written.

A limit on the size of files stands in for a full disk. GRAPHMEM_TEST_SMALL_DISK names a file system of a few
megabytes, such as a tmpfs, that these tests then really fill as well.
"""

import ctypes
import io
import os
import resource
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from graphmem import GraphmemError, Memory, StoreError
from tests.faults.children import in_child
from tests.faults.harness import assert_sound, check_and_resume
from tests.faults.jobs import COUNT_EVENTS, Blobs, Deltas, Import, Intake, Tools

SMALL_DISK = os.environ.get("GRAPHMEM_TEST_SMALL_DISK")
ADVICE = r"room|disk space"


@contextmanager
def limited(folder, room):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def filled(folder, room):
    with tempfile.TemporaryFile(dir=folder.parent, buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(4096))
        filler.truncate(max(filler.tell() - room, 0))
        yield


@contextmanager
def read_only(folder, room):
    if os.geteuid() == 0:
        # Modes bind root only once it has given up its capabilities, which this child does for good.
        version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, none) == 0
    modes = {path: path.stat().st_mode for path in [folder, *folder.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@pytest.fixture(params=[limited, *([filled] if SMALL_DISK else [])])
def full(request):
    return request.param


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory(dir=SMALL_DISK) as parent:
        yield Path(parent, "store")


def assert_readable(memory, job, steps):
    assert job.held(memory)[: len(job.after(steps))] == job.after(steps)
    assert [match.id for match in memory.grep("ORDER_1")]
    assert memory.search("ORDER_1")
    assert memory.session("tools").context().text
    assert memory.export(io.BytesIO()) == memory.seq


def write_until_full(store, namespace, folder, full, job):
    with Memory.open(store, namespace=namespace) as memory:
        Tools().step(memory, 0)
        with full(folder, 200_000):
            with pytest.raises(StoreError, match=ADVICE):  # noqa: PT012 - any step may be the one
                for steps in range(1_000):
                    job.step(memory, steps)
            assert_readable(memory, job, steps)
        check_and_resume(job, memory, steps)
        assert memory.verify().problems == ()


@pytest.mark.parametrize("job", [Tools(), Blobs(), Deltas(), Import()], ids=lambda job: job.name)
def test_a_full_disk_refuses_writes_allows_reads_and_is_forgotten_once_there_is_room(folder, full, job):
    in_child(write_until_full, folder, "default", folder, full, job)
    assert not [*folder.rglob("*.tmp")]


def test_a_large_payload_without_room_leaves_no_event_on_neo4j(neo4j_uri, neo4j, namespace, folder):
    in_child(write_until_full, neo4j_uri, namespace, folder, limited, Blobs())


def open_without_room(folder, full):
    job, hook = Tools(), Intake()
    with Memory.open(folder) as memory:
        job.step(memory, 0)
        hook.step(memory, 0)
    with full(folder, 0):
        memory = Memory.open(folder)
        assert_readable(memory, job, 1)
        with pytest.raises(StoreError, match=ADVICE):
            job.step(memory, 1)
        with pytest.raises(StoreError):
            memory.cypher(COUNT_EVENTS)
        with pytest.raises(GraphmemError, match="cannot export"):
            memory.export(folder / "backup.jsonl")
        with pytest.raises(StoreError):
            Memory.open(folder / "another")
    with memory:
        check_and_resume(job, memory, 1)
        assert [text for text in hook.held(memory) if text.startswith("output")] == hook.made(0)
        assert memory.verify().problems == ()
    Memory.open(folder / "another").close()


def test_a_store_opens_on_a_disk_that_is_already_full_and_hooks_records_wait(folder, full):
    in_child(open_without_room, folder, full)


def test_a_read_only_folder_is_read_and_takes_writes_once_it_is_writable(folder):
    in_child(open_without_room, folder, read_only)


def query_without_room(folder, full):
    with Memory.open(folder) as memory:
        Deltas().step(memory, 0)
        with full(folder, 100_000), pytest.raises(StoreError, match=ADVICE):
            memory.cypher(COUNT_EVENTS)
        assert not [path for path in (folder / "projections").iterdir() if path.is_dir()]
        assert_sound(memory)


def test_a_projection_without_room_is_refused_and_gives_back_the_room_it_took(folder, full):
    in_child(query_without_room, folder, full)
