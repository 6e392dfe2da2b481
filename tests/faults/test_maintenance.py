"""Each maintenance command is killed at each of its commit points, and then run once more."""

import itertools
import random
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from graphmem import Memory, Quote, State
from graphmem.maintenance import forgetting, rebuilding, replica
from graphmem.model.events import EventFilter
from graphmem.model.text import fingerprint
from graphmem.rules.terms import terms
from tests.compatibility.test_format_1 import FOLDER, assert_whole
from tests.faults.commit_points import dies_at
from tests.faults.engines import forked_engines
from tests.faults.jobs import COUNT_EVENTS
from tests.maintenance.stories import RULES
from tests.support import hooks
from tests.support.embedders import Words
from tests.support.graphs import assert_same_graph
from tests.support.traces import holds, traces

SECRET = "zq7secret9x"
SAID = f"My code is {SECRET}"
PRIVATE = ("own", "req3")


class Place(NamedTuple):
    store: str
    namespace: str

    def open(self):
        return Memory.open(self.store, namespace=self.namespace, embedder=Words())


def write_history(memory):
    other, private = memory.session("other"), memory.session("private")
    other.tool("read", {"path": "town_42"}, "sunny in town_42")
    private.message("user", SAID)
    private.tool("dump", {}, f"{SECRET} {random.Random(0).randbytes(70_000).hex()}")
    found = private.tool("login", {"code": SECRET}, f"Welcome {SECRET}, to order_77x")
    other.tool("edit", {"path": "order_77x"}, "done")
    other.update(add=[State(id="own", type="knowledge", summary=f"It is {SECRET}")])
    cites = [Quote(event=found.id, text=SECRET)]
    other.update(add=[State(id="in", type="knowledge", summary="Logged in", cites=cites)])


def forget(place):
    forgetting.AT_ONCE = 3
    with place.open() as memory:
        memory.forget(*PRIVATE)


def rebuild(place):
    rebuilding.BATCH_EVENTS = 8
    with place.open() as memory:
        memory.rebuild()


def migrate(source, place):
    replica.BATCH_EVENTS = 8
    with source.open() as memory, place.open() as target:
        memory.migrate(target)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The history, with vectors and a projection for Cypher."""
    place = Place(str(tmp_path_factory.mktemp("original") / "store"), "default")
    with place.open() as memory, forked_engines():
        write_history(memory)
        memory.index()
        memory.cypher(COUNT_EVENTS)
    assert any(holds(path.read_bytes(), SECRET.encode()) for path in files(Path(place.store, "projections")))
    return place


@pytest.fixture
def later(original, tmp_path):
    """Another copy of the history, to compare with or to migrate from."""
    place = original._replace(store=str(shutil.copytree(original.store, tmp_path / "later")))
    with place.open() as memory:
        yield place, memory


@pytest.fixture
def kills(store, namespace, original, tmp_path):
    """`killed` checks what each kill has left, and `finished` what the second run has. Gives their number."""
    (scratch := tmp_path / "scratch").mkdir()
    is_neo4j = "://" in store

    @contextmanager
    def fresh(point, empty):
        place = Place(store, f"{namespace}-{point}") if is_neo4j else Place(f"{store}-{point}", "default")
        if not (is_neo4j or empty):
            shutil.copytree(original.store, place.store)
        # It stays open, so SQLite's WAL outlives the child.
        with place.open() as memory:
            if is_neo4j and not empty:
                with original.open() as source:
                    source.migrate(memory)
                memory.index()
            yield place, memory

    def run(command, *arguments, before=None, killed, finished, empty=False):
        for point in itertools.count():
            with fresh(point, empty) as (place, memory):
                if before:
                    before(place, memory)
                if not dies_at(point, scratch, command, *arguments, place, only_neo4j=is_neo4j):
                    break
                unfinished = [each.id for each in memory.verify().problems if each.part == "maintenance"]
                assert (command.__name__ in unfinished) == (point > 0), point
                assert SECRET not in memory._view.head().intents
                killed(memory)
                assert not dies_at(None, scratch, command, *arguments, place)
                assert memory.verify().problems == (), point
                assert [path for path in files(scratch) if path.stat().st_size] == [], point
                finished(place, memory)
        return point

    return run


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def leave_copies(place, memory):
    """A log this short has no scan cache or vector index, so stand-ins take their places."""
    hooks.spooled(*place, b"not JSON " + SECRET.encode())
    for cache in ("grep", "vectors", "recalled"):
        (folder := memory._log.store.cache_folder(memory.name) / cache).mkdir(parents=True, exist_ok=True)
        (folder / "copy").write_text(SECRET)
    assert memory.seq
    assert memory._log.spool.rejects()
    assert memory._log.store.vectors(memory.name).known([fingerprint(SAID)])


def assert_forgotten(place, memory):
    store = memory._log.store
    assert not store.vectors(memory.name).known([fingerprint(SAID)])
    assert not store.cache_folder(memory.name).exists()
    assert not memory._log.spool.rejects()
    assert traces(place.store, memory, SECRET) == []


def assert_searchable(memory):
    found = memory._view.reader.match_events(terms("sunny").split(), EventFilter(), 5)
    assert [passage.id for passage in found.passages] == ["e2"]


def test_a_killed_forget_is_finished_by_the_next(kills, later, record_property):
    later[1].forget(*PRIVATE)

    def finished(place, memory):
        assert_same_graph(later[1], memory)
        assert_forgotten(place, memory)

    points = kills(forget, before=leave_copies, killed=assert_searchable, finished=finished)
    record_property("commit points", points)
    assert points >= 6


def test_a_killed_rebuild_keeps_search_whole_and_is_finished_by_the_next(kills, record_property):
    def finished(_, memory):
        assert memory.get("e2").changes
        assert_searchable(memory)

    def before(_, memory):
        assert not memory.get("e2").changes
        memory.configure(tool_rules=[{"tool": "read", "reads": ["path"], "changes": ["path"]}])

    points = kills(rebuild, before=before, killed=assert_searchable, finished=finished)
    record_property("commit points", points)
    assert points >= 6


def test_a_killed_migrate_warns_readers_and_is_finished_by_the_next(kills, later, caplog, record_property):
    source, whole = later

    def killed(memory):
        caplog.clear()
        if 0 < memory.seq < whole.seq:
            assert "this copy may lack events" in caplog.text
            partial.append(memory.name)

    partial = []
    points = kills(
        migrate, source, killed=killed, finished=lambda _, copy: assert_same_graph(whole, copy), empty=True
    )
    record_property("commit points", points)
    assert partial


def test_a_migrate_killed_as_it_repeats_a_forget_and_a_rebuild_is_finished(kills, later, record_property):
    source, whole = later
    whole.forget(*PRIVATE)
    whole.configure(tool_rules=RULES)
    whole.rebuild()

    def finished(place, memory):
        assert_same_graph(whole, memory)
        assert_searchable(memory)
        assert_forgotten(place, memory)

    points = kills(migrate, source, before=leave_copies, killed=assert_searchable, finished=finished)
    record_property("commit points", points)
    assert points >= 12


def upgrade(folder):
    with Memory.open(folder) as memory:
        assert memory.seq


def test_a_killed_upgrade_is_finished_by_the_next_opening(tmp_path, record_property):
    for point in itertools.count():
        folder = shutil.copytree(FOLDER / "store", tmp_path / str(point))
        if not dies_at(point, tmp_path, upgrade, folder):
            break
        with Memory.open(folder) as memory:
            assert len([*memory.events(session="hooked")]) == 1
            assert_whole(memory)
    record_property("commit points", point)
    assert point >= 2
