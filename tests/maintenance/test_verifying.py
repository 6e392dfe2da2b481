"""Damage is done behind the store's back, then found by `verify`, and if possible mended by `rebuild`."""

import os
import sqlite3
import tempfile
from contextlib import closing

import pytest

from graphmem import Memory, Quote, State, StoreError
from graphmem.stores.blobs import pack
from graphmem.stores.neo4j.server import Server
from tests.support.graphs import graph_of

GRAPH_DAMAGE = {
    "a preview": (
        "UPDATE events SET preview = 'x' WHERE preview LIKE 'Price%'",
        "MATCH (e:Event {namespace: $name, id: 'e1'}) SET e.preview = 'x'",
    ),
    "a status": (
        "UPDATE states SET status = 'current'",
        "MATCH (s:State {namespace: $name, id: 'price'}) SET s.status = 'current'",
    ),
    "a state": ("DELETE FROM states", "MATCH (s:State {namespace: $name, id: 'price'}) DETACH DELETE s"),
    "an intent": (
        "UPDATE requests SET intent = 'x'",
        "MATCH (r:Request {namespace: $name, id: 'req1'}) SET r.intent = 'x'",
    ),
    "edges": ("DELETE FROM edges", "MATCH (:Event {namespace: $name, id: 'e2'})-[r:USES]->() DELETE r"),
    "mentions": (
        "DELETE FROM mentions",
        "MATCH (n:Entity {namespace: $name, id: 'entity:hotel_7'}) DETACH DELETE n",
    ),
    "touches": (
        "DELETE FROM touches",
        "MATCH (t:Touch {owner: $name}) WHERE t.thing > '' AND t.seq > 0 DELETE t",
    ),
    "keywords": (
        "INSERT INTO passage_terms (passage_terms) VALUES ('delete-all')",
        "MATCH (p:Passage {owner: $name}) WHERE p.sha256 > '' DELETE p",
    ),
}


def write(memory):
    session = memory.session("s")
    session.message("user", "Price of hotel_7?", fields={"channel": "telephone"})
    price = session.tool("price", {"id": "hotel_7"}, "It costs $220")
    session.update(
        add=[State(id="price", type="attribute", summary="220", cites=[Quote(event=price.id, text="$220")])]
    )
    session.tool("price", {"id": "hotel_7"}, "It costs $160")
    return memory


def damage(store, memory, sql, cypher):
    if "://" in store:
        with closing(Server(store, None, None)) as server:
            server.write(lambda transaction: transaction.run(cypher, name=memory.name).consume())
    else:
        with closing(sqlite3.connect(f"{store}/memory.sqlite")) as connection, connection:
            connection.execute(sql)


def flip(path, found):
    data = bytearray(path.read_bytes())
    data[data.index(found) + len(found) - 2] ^= 1
    path.write_bytes(data)


def test_an_empty_memory_and_a_sound_one_pass(memory):
    assert (memory.verify().ok, memory.rebuild()) == (True, 0)
    assert memory.name not in memory.namespaces()
    report = write(memory).verify()
    assert (report.events, report.problems) == (6, ())


@pytest.mark.parametrize("what", GRAPH_DAMAGE)
def test_damage_to_the_graph_is_found_and_repaired(store, memory, what):
    before = graph_of(write(memory))
    damage(store, memory, *GRAPH_DAMAGE[what])
    assert {problem.part for problem in memory.verify().problems} == {"graph"}
    assert memory.rebuild() == 6
    assert (memory.verify().problems, graph_of(memory)) == ((), before)
    assert [hit.id for hit in memory.search("160")][:1] == ["e6"]
    memory.session("s").tool("price", {"id": "hotel_7"}, "It costs $220 again")
    assert memory.get("price").status == "current"


@pytest.mark.parametrize(
    ("found", "id"), [(pack(b"It costs $160"), "e6"), (b"Price of hotel_7?", None), (b"telephone", "e1")]
)
def test_a_flipped_byte_in_the_database_is_found(tmp_path, found, id):
    with Memory.open(tmp_path) as memory:
        write(memory)
    flip(tmp_path / "memory.sqlite", found)
    with Memory.open(tmp_path) as memory:
        [problem, *_] = memory.verify().problems
    assert id is None or (problem.part, problem.id) == ("log", id)


def test_a_changed_field_and_a_missing_event_are_found(store, memory):
    damage(
        store,
        write(memory),
        "UPDATE events SET fields = replace(fields, 'tele', 'mega')",
        "MATCH (e:Event {namespace: $name, id: 'e1'}) SET e.fields = replace(e.fields, 'tele', 'mega')",
    )
    damage(
        store,
        memory,
        "DELETE FROM events WHERE preview LIKE '%160'",
        "MATCH (e:Event {namespace: $name, id: 'e6'}) DETACH DELETE e",
    )
    assert sorted(problem[:2] for problem in memory.verify().problems if problem.part == "log") == [
        ("log", "e1"),
        ("log", "e6"),
    ]


def test_a_damaged_blob_file_is_found_stops_a_rebuild_and_can_be_forgotten(memory):
    event = write(memory).session("s").message("user", os.urandom(100_000))
    blobs = memory._log.store.blobs
    packed = bytearray(blobs.get(memory.name, event.sha256))
    packed[5_000] ^= 1
    blobs.put(memory.name, event.sha256, bytes(packed))
    assert [problem[:2] for problem in memory.verify().problems] == [("log", event.id)]
    with pytest.raises(StoreError, match="damaged log"):
        memory.rebuild()
    memory.forget(event.id)
    assert memory.verify()


def test_writers_may_carry_on(memory):
    def meanwhile(done, _total):
        memory.session("s").tool("price", {"id": "hotel_7"}, f"It costs ${done}")

    assert write(memory).verify(progress=meanwhile).problems == ()


def test_another_process_may_clear_the_scratch_store_at_the_same_moment(embedded, tmp_path, monkeypatch):
    embedded.session("s").message("user", "hello")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    rmdir = os.rmdir

    def after_its_lock_is_taken(path, **options):
        if str(path).startswith(str(tmp_path / "graphmem-scratch-")):
            (tmp_path / path / "in-use.lock").touch()
        rmdir(path, **options)

    monkeypatch.setattr(os, "rmdir", after_its_lock_is_taken)
    assert embedded.verify().ok
