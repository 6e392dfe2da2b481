import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from graphmem import Memory, StoreError
from graphmem.log.spool import Spool
from tests.support.hooks import payload, prompt, spooled, texts, tool

READS = {
    "seq": lambda memory: memory.seq,
    "events": lambda memory: list(memory.events()),
    "grep": lambda memory: list(memory.grep("parcel")),
    "search": lambda memory: list(memory.search("parcel")),
    "as_of": lambda memory: memory.as_of("e1").seq,
    "context": lambda memory: memory.session("other").context().ids,
    "namespaces": lambda memory: memory.name in memory.namespaces(),
}


@pytest.mark.parametrize("read", READS)
def test_an_open_memory_sees_a_record_at_its_next_read(memory, store, namespace, read):
    assert memory.seq == 0
    spool = spooled(store, namespace, prompt("Find the parcel"))
    assert READS[read](memory)
    assert spool.is_empty()


def test_cypher_sees_what_was_waiting(neo4j, neo4j_uri, namespace):
    spooled(neo4j_uri, namespace, prompt("one"))
    assert neo4j.cypher("MATCH (e:Event {namespace: $namespace}) RETURN e.id AS id") == [{"id": "e1"}]


def test_records_come_before_the_next_write(memory, store, namespace):
    session = memory.session("s")
    spooled(store, namespace, prompt("one"), prompt("one"), prompt("two"))
    session.message("user", "three")
    assert texts(memory) == ["one", "one", "two", "three"]


def test_a_record_goes_to_its_own_namespace(memory, store, namespace):
    spooled(store, f"{namespace}-other", prompt("one"))
    assert (texts(memory), texts(memory.namespace(f"{namespace}-other"))) == ([], ["one"])


def test_order_survives_a_clock_that_steps_back(tmp_path, monkeypatch):
    spooled(str(tmp_path), "default", prompt("one"))
    monkeypatch.setattr(time, "time_ns", lambda: 10**18)
    spooled(str(tmp_path), "default", prompt("two"), prompt("three"))
    with Memory.open(tmp_path, create=False) as memory:
        assert texts(memory) == ["one", "two", "three"]


def test_a_crash_between_commit_and_removal_doubles_nothing(memory, store, namespace):
    spool = spooled(store, namespace, prompt("one"), tool(None, "a"), prompt("one"))
    kept = {Path(path): Path(path).read_bytes() for path in spool.waiting()}
    before = texts(memory)
    for path, record in kept.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(record)
    assert texts(memory) == before == ["one", '{"command": "ls"}', "a", "one"]


def test_readers_that_race_a_writer_take_each_record_once_and_in_order(memory, store, namespace):
    words = [f"step {number}" for number in range(40)]

    def read(writer):
        with Memory.open(store, namespace=namespace) as own:
            while not writer.done():
                assert own.seq <= len(words)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(spooled, store, namespace, *map(prompt, words))
        for each in [pool.submit(read, writer), pool.submit(read, writer), writer]:
            each.result()
    assert texts(memory) == words


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (prompt("cut")[:30], "not JSON"),
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "a hook's input"),
        (payload("PostToolUse"), "tool_name"),
        (prompt("text", session="a\nb"), "control character"),
        (tool("t2", "out", name="x" * 5_000), "at most"),
    ],
    ids=range(8),
)
def test_a_bad_record_is_set_aside_and_holds_up_nothing(tmp_path, record, reason):
    spool = spooled(str(tmp_path), "default", tool("t1", "one"), record, tool("t3", "two"))
    with Memory.open(tmp_path) as memory:
        assert texts(memory, kind="tool_result") == ["one", "two"]
    [(path, why)] = spool.rejects().items()
    assert reason in why
    assert Path(path).read_bytes() == record


def test_a_hook_that_dies_while_writing_leaves_its_record_aside(tmp_path, monkeypatch):
    spool = spooled(str(tmp_path), "default", prompt("one"))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(os, "fsync", sys.exit)
        spool.append(prompt("two"))
    assert (len(spool.waiting()), spool.rejects()) == (1, {})
    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert [*spool.rejects().values()] == ["the hook was stopped while it wrote"]


def test_records_wait_while_the_store_fails(tmp_path):
    memory = Memory.open(tmp_path)
    memory.close()
    spool = spooled(str(tmp_path), "default", tool("t1", "one"))
    with pytest.raises(StoreError):
        memory.sessions()
    assert (len(spool.waiting()), spool.rejects()) == (1, {})


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_only_the_owner_can_read_the_spool(tmp_path):
    spooled(str(tmp_path / "store"), "default", prompt("secret")).note_trouble("secret")
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}


def test_spellings_of_one_server_share_a_spool():
    same = ["neo4j://localhost", "bolt://127.0.0.1:7687", "neo4j+s://LOCALHOST:7687/", "bolt://[::1]"]
    assert len({Spool(uri, "n").homes[0] for uri in same}) == 1
    others = [Spool("bolt://localhost:1", "n"), Spool(same[0], "n", "other"), Spool(same[0], "n")]
    assert len({spool.homes[0] for spool in others}) == 3
