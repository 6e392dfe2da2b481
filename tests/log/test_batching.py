# ruff: noqa: PT012 - a batch is a block of statements
import asyncio
import threading

import pytest

from graphmem import Memory
from graphmem.log.spool import Spool
from graphmem.model.errors import DeltaError, InputError, StoreError


def work(memory):
    session = memory.session("s")
    session.message("user", "Where is order W1234567?")
    found = session.tool("find", {"order": "W1234567"}, "parcel PK998877 is in Oslo", key="find")
    session.tool("find", {"order": "W1234567"}, "again", key="find")
    session.update(add=[{"id": "at", "type": "fact", "summary": "In Oslo", "cites": [found.id]}])
    call = session.call("track", {"parcel": "PK998877"})
    session.result(call, "on its way")
    memory.session("other").message("user", "And PK998877?")
    return session.tool("find", {"order": "W1234567"}, "parcel PK998877 is in Bergen")


def graph(memory):
    events = [(e.id, e.request, e.call, e.sha256, e.topic, e.preview) for e in memory.events()]
    return events, [memory.trace(id).edges for id, *_ in events], memory.get("at").status


def test_a_batch_gives_the_graph_that_single_writes_give(memory):
    single = memory.namespace(f"{memory.name}-single")
    with memory.batch():
        assert work(memory).id == "e9"
    work(single)
    assert graph(memory) == graph(single)
    assert not memory.verify().problems


def test_reads_inside_see_its_writes_and_other_threads_do_not(memory):
    session, elsewhere = memory.session("s"), []
    with memory.batch():
        said = session.message("user", "the heron stands still")
        assert memory.get(said.id).preview == "the heron stands still"
        assert len(memory.grep("heron")) == 1
        assert said.id in session.context().text
        reader = threading.Thread(target=lambda: elsewhere.append(memory.seq))
        reader.start()
        reader.join()
        assert [hit.id for hit in memory.search("heron")] == [said.id]
    assert (elsewhere, memory.seq) == ([0], 1)


def test_an_exception_leaves_nothing_and_the_ids_are_used_again(memory):
    with pytest.raises(KeyError), memory.batch():
        work(memory)
        assert memory.seq == 9
        raise KeyError
    assert memory.seq == 0
    memory.namespace(f"{memory.name}-next").session("s").message("user", "not mine")
    assert memory.seq == 0
    assert memory.session("s").call("track", {"parcel": "PK998877"}).id == "e1"
    assert not memory.trace("e1").edges


def test_a_refused_delta_or_bad_input_lets_the_batch_go_on(memory):
    session = memory.session("s")
    with memory.batch():
        session.message("user", "one")
        with pytest.raises(DeltaError):
            session.update(remove=["nothing"])
        with pytest.raises(InputError):
            session.message("user", "two", fields=[1])
        session.message("user", "three")
    assert memory.seq == 2


def test_an_error_that_leaves_an_inner_batch_fails_the_outer_even_if_caught(memory):
    with pytest.raises(StoreError, match="rolled back"), memory.batch():
        memory.session("s").message("user", "one")
        with pytest.raises(KeyError), memory.batch():
            raise KeyError
    assert memory.seq == 0


def test_a_write_that_fails_half_way_fails_the_batch_even_if_caught(memory):
    with pytest.raises(StoreError, match="rolled back"), memory.batch():
        said = memory.session("s").message("user", "one")
        with pytest.raises(InputError, match="not a tool call"):
            memory.session("s").result(said, "output")
    assert memory.seq == 0


def test_another_threads_write_waits_and_outlasts_a_rollback(memory):
    writer = threading.Thread(target=memory.session("other").message, args=("user", "theirs"))
    with pytest.raises(KeyError), memory.batch():
        memory.session("s").message("user", "ours")
        writer.start()
        raise KeyError
    writer.join()
    assert [event.preview for event in memory.events()] == ["theirs"]


def test_a_call_that_is_awaited_on_a_thread_is_part_of_the_batch(embedded):
    async def write():
        with embedded.batch():
            assert (await asyncio.to_thread(embedded.session("s").message, "user", "one")).id == "e1"
            raise KeyError

    with pytest.raises(KeyError):
        asyncio.run(write())
    assert embedded.seq == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda memory: memory.namespace("another").session("s").message("user", "hello"),
        lambda memory: memory.session("s").compact([{"role": "user", "content": "hello"}]),
        lambda memory: memory.configure(redact=True),
        lambda memory: memory.forget(everything=True),
        lambda memory: memory.cypher("RETURN 1"),
        Memory.rebuild,
        Memory.verify,
    ],
)
def test_what_cannot_be_rolled_back_with_it_is_refused(embedded, call):
    with embedded.batch(), pytest.raises(InputError, match="batch"):
        call(embedded)


def test_a_hooks_record_is_not_lost_with_a_batch(tmp_path):
    with Memory.open(tmp_path) as memory:
        with pytest.raises(KeyError), memory.batch():
            record = b'{"hook_event_name": "UserPromptSubmit", "session_id": "h", "prompt": "hello"}'
            Spool(str(tmp_path), "default").append(record)
            assert memory.seq == 0
            raise KeyError
        assert [event.preview for event in memory.events()] == ["hello"]
