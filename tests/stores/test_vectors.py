"""What both stores promise of vectors, checked against NumPy."""

import numpy as np
import pytest
from neo4j import Session
from neo4j.exceptions import Forbidden

from graphmem import StoreError
from graphmem.model.events import EventFilter
from graphmem.model.text import fingerprint
from graphmem.stores import open_store
from graphmem.stores.neo4j.server import Server
from graphmem.stores.vectors import Coverage, Embedded
from tests.support.vectors import embed, units


@pytest.fixture
def opened(store):
    opened = open_store(store)
    yield opened
    opened.close()


@pytest.mark.parametrize(
    "where",
    [
        EventFilter(),
        EventFilter(session="rare"),
        EventFilter(last=7),
        EventFilter(seqs=[3, 50, 51]),
        EventFilter(kinds=["message"]),
    ],
)
def test_the_nearest_that_pass_a_filter_are_found(opened, namespace, where):
    rows, [query] = units(200), units(1, seed=1)
    vectors = embed(opened, namespace, rows)
    events = [event for event in opened.reader(namespace).events(EventFilter(), 200) if where.admits(event)]
    expected = sorted(((rows[event.seq - 1] @ query, event.id) for event in events), reverse=True)[:5]
    found = vectors.near(query).events(where, 5)
    assert [each.id for each in found] == [id for _, id in expected]
    assert [each.score for each in found] == pytest.approx([score for score, _ in expected], abs=1e-5)


def test_equal_text_is_found_in_the_newest_event_that_fits(opened, namespace):
    [row] = units(1)
    near = embed(opened, namespace, np.array([row] * 3)).near(row)
    assert [[each.id for each in near.events(EventFilter(last=n), 5)] for n in (3, 2)] == [["e3"], ["e2"]]
    assert sorted(each.id for each in near.passages([1, 3, 9])) == ["e1", "e3"]
    key = fingerprint(row.tobytes())
    assert near.texts([key, fingerprint("other")]) == pytest.approx({key: 1}, abs=1e-5)


@pytest.mark.parametrize(("own", "others"), [(15, 1_485), (510, 300)], ids=["a-hundredth", "large"])
def test_a_namespace_gets_its_hits_though_another_has_nearer_vectors(opened, namespace, own, others):
    [query] = units(1, 12, towards=100)
    crowd = embed(opened, f"{namespace}-crowd", units(others, 12, towards=2), per_event=15)
    rows = units(own, 12, towards=-1)
    found = embed(opened, namespace, rows, per_event=15).near(query).events(EventFilter(), 5)
    assert [each.score for each in found] == pytest.approx(sorted(rows @ query)[::-1][:5], abs=1e-5)
    crowd.clear()


def test_namespaces_may_differ_in_dimensions(opened, namespace):
    for dimensions in (16, 24, 5_000):
        rows = units(30, dimensions)
        near = embed(opened, f"{namespace}-{dimensions}", rows).near(rows[4])
        assert near.events(EventFilter(), 1)[0].id == "e5"


def test_a_reader_follows_what_another_client_adds_and_clears(opened, store, namespace):
    rows, other = units(4), open_store(store)
    vectors = opened.vectors(namespace)
    for part, nearest in ((rows[:1], "e1"), (rows[1:], "e4")):
        embed(other, namespace, part)
        assert vectors.near(rows[3]).events(EventFilter(), 1)[0].id == nearest
    before = vectors.coverage()
    other.vectors(namespace).clear()
    after = vectors.coverage()
    assert after == Coverage(epoch=after.epoch)
    assert after.epoch > before.epoch
    assert vectors.known([fingerprint(rows[0].tobytes())]) == set()
    assert not vectors.add(before, Embedded(before))
    embed(other, namespace, rows[::-1])
    assert vectors.near(rows[3]).events(EventFilter(), 1)[0].id == "e1"
    other.close()


@pytest.mark.parametrize("store", [pytest.param("neo4j", marks=pytest.mark.neo4j)], indirect=True)
def test_neo4j_answers_from_its_vector_index(opened, namespace, monkeypatch):
    rows, asked, read = units(600, 20, seed=[*namespace.encode()]), [], Server.read
    vectors = embed(opened, namespace, rows, per_event=20)
    near = vectors.near(rows[80])
    monkeypatch.setattr(
        Server, "read", lambda self, text, given: asked.append(text) or read(self, text, given)
    )
    assert near.events(EventFilter(), 3)[0].id == "e5"
    assert {"db.index.vector.queryNodes" in text for text in asked} == {True}
    vectors.clear()


def test_vectors_are_no_part_of_the_graph(memory, opened, namespace):
    vectors = embed(opened, namespace, units(3))
    everything = "MATCH (n) WHERE n.namespace = $namespace RETURN n ORDER BY n.id"
    with_vectors = memory.cypher(everything)
    vectors.clear()
    assert memory.cypher(everything) == with_vectors != []


def test_a_namespace_too_large_to_scan_gets_its_nearest_among_another_s(opened, namespace):
    rows, queries = units(600, 48), units(10, 48, seed=1)
    crowd = embed(opened, f"{namespace}-crowd", units(1_500, 48, seed=2), per_event=100)
    vectors = embed(opened, namespace, rows, per_event=20)
    for where in (EventFilter(), EventFilter(last=8), EventFilter(session="rare")):
        events = opened.reader(namespace).events(where, 30)
        fitting = rows.reshape(30, 20, 48)[[event.seq - 1 for event in events]].reshape(-1, 48)
        found = [[each.score for each in vectors.near(query).events(where, 10)] for query in queries]
        tenth = np.sort(queries @ fitting.T)[:, [-10]]
        assert (np.array(found) > tenth - 1e-5).mean() >= 0.97
    crowd.clear()
    vectors.clear()


@pytest.mark.parametrize("store", [pytest.param("neo4j", marks=pytest.mark.neo4j)], indirect=True)
def test_only_the_first_namespace_of_a_dimension_changes_neo4j_s_schema(opened, namespace, monkeypatch):
    embed(opened, f"{namespace}-first", units(1))
    monkeypatch.delattr(Server, "define")
    assert embed(opened, namespace, units(1)).coverage().seq == 1


@pytest.mark.parametrize("store", [pytest.param("neo4j", marks=pytest.mark.neo4j)], indirect=True)
def test_a_user_without_schema_rights_is_told_who_can_make_the_index(opened, namespace, monkeypatch):
    """Neo4j Community has no roles, so the refusal is played."""
    run = Session.run

    def refusing(session, text, **given):
        if "CREATE VECTOR INDEX" in text:
            raise Forbidden
        return run(session, text, **given)

    monkeypatch.setattr(Session, "run", refusing)
    with pytest.raises(StoreError, match=r"of 7 dimensions; run .* as a user who may create indexes"):
        embed(opened, namespace, units(1, 7))
    assert opened.vectors(namespace).coverage().seq == 0
