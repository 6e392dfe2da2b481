"""The embedded store's approximate index, at sizes that are scaled down."""

import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from filelock import FileLock

from graphmem import Memory
from graphmem.model.events import EventFilter
from graphmem.model.text import fingerprint
from graphmem.stores import open_store
from graphmem.stores.embedded import segments
from graphmem.stores.embedded.matrix import VectorTable
from tests.support.vectors import embed, units

pytest.importorskip("usearch")
ROWS = units(700)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    for name, size in {"FEWEST_INDEXED": 100, "MOST_UNINDEXED": 20, "SEGMENT_SIZE": 300}.items():
        monkeypatch.setattr(segments, name, size)
    monkeypatch.setattr("graphmem.stores.embedded.matrix._ROWS_PER_READ", 100)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def opened(path):
    with closing(open_store(path)) as opened:
        yield opened


@pytest.fixture
def read(monkeypatch):
    """The numbers of the vectors that were loaded by range."""
    numbers, pages = [], VectorTable.pages

    def watched(*given):
        for page in pages(*given):
            numbers.extend(page[0])
            yield page

    monkeypatch.setattr(VectorTable, "pages", watched)
    return numbers


def files(path):
    return sorted(path.glob("caches/*/vectors/*.usearch"))


def ranges(path):
    return [tuple(map(int, file.name.split("-")[1:3])) for file in files(path)]


def nearest(vectors, row):
    return vectors.near(row).events(EventFilter(), 1)[0].id


class Seeded:
    def embed(self, texts):
        return [units(1, seed=[*text.encode()])[0] for text in texts]


@pytest.fixture
def indexed(path):
    with Memory.open(path, embedder=Seeded()) as memory:
        for name, count in (("secret", 10), ("kept", 140)):
            for n in range(count):
                memory.session(name).message("user", f"{name} {n}")
        memory.index()
        assert ranges(path) == [(0, 150)]
        yield memory


def test_filters_and_scores_are_those_of_the_exact_scan(opened, path):
    embed(opened, "n", ROWS[:690]).update_index()
    vectors, [query] = embed(opened, "n", ROWS[690:]), units(1, seed=1)
    assert ranges(path) == [(0, 300), (300, 600), (600, 690)]
    events, near, cosines = opened.reader("n").events(EventFilter(), 700), vectors.near(query), ROWS @ query
    for given in ({}, {"session": "rare"}, {"last": 7}, {"last": 350}, {"first": 688}, {"seqs": [3, 699]}):
        where = EventFilter(**given)
        expected = sorted(((cosines[e.seq - 1], e.id) for e in events if where.admits(e)), reverse=True)[:5]
        found = near.events(where, 5)
        assert [each.id for each in found] == [id for _, id in expected]
        assert [each.score for each in found] == pytest.approx([score for score, _ in expected], abs=1e-5)
    key = fingerprint(ROWS[5].tobytes())
    assert near.texts([key]) == pytest.approx({key: cosines[5]}, abs=1e-5)
    assert nearest(vectors, ROWS[695]) == "e696"


def test_a_new_client_loads_only_the_vectors_that_the_index_lacks(opened, path, read):
    embed(opened, "n", ROWS[:400]).update_index()
    embed(opened, "n", ROWS[400:410]).update_index()
    read.clear()
    with closing(open_store(path)) as other:
        assert nearest(other.vectors("n"), ROWS[7]) == "e8"
    assert read == [*range(400, 410)]


def test_an_update_reads_only_new_vectors_and_other_clients_take_it_up(opened, path, read):
    vectors = embed(opened, "n", ROWS[:400])
    vectors.update_index()
    before = vectors.near(ROWS[350])
    read.clear()
    with closing(open_store(path)) as other:
        embed(other, "n", ROWS[400:500]).update_index()
    assert nearest(vectors, ROWS[450]) == "e451"
    assert (read, ranges(path)) == ([*range(400, 500)], [(0, 300), (300, 500)])
    assert before.events(EventFilter(), 1)[0].id == "e351"


def test_neither_a_search_nor_a_small_namespace_builds_an_index(opened, path):
    embed(opened, "small", ROWS[:99]).update_index()
    assert nearest(embed(opened, "n", ROWS[:200]), ROWS[7]) == "e8"
    assert files(path) == []


def test_without_the_library_the_scan_answers(opened, path, monkeypatch):
    embed(opened, "n", ROWS[:200]).update_index()
    for name in ("usearch", "usearch.index"):
        monkeypatch.setitem(sys.modules, name, None)
    vectors = embed(opened, "n", ROWS[200:300])
    vectors.update_index()
    assert (nearest(vectors, ROWS[7]), ranges(path)) == ("e8", [(0, 200)])


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-99], lambda data: bytes(len(data))], ids=["cut", "zeroed"]
)
def test_a_damaged_file_is_passed_over_and_made_again(opened, path, damage):
    vectors = embed(opened, "n", ROWS[:400])
    vectors.update_index()
    whole = files(path)[0].read_bytes()
    files(path)[0].write_bytes(damage(whole))
    assert nearest(vectors, ROWS[7]) == "e8"
    vectors.update_index()
    assert ranges(path) == [(0, 300), (300, 400)]
    assert files(path)[0].read_bytes() != damage(whole)


def test_an_index_of_other_vectors_is_not_used(opened, path, tmp_path):
    embed(opened, "n", ROWS[:200]).update_index()
    with closing(open_store(tmp_path / "restored")) as restored:
        vectors = embed(restored, "n", ROWS[200:400])
        shutil.copytree(path / "caches", tmp_path / "restored" / "caches", dirs_exist_ok=True)
        assert nearest(vectors, ROWS[207]) == "e8"


def test_a_build_that_is_killed_resumes(opened, path, read):
    vectors = embed(opened, "n", ROWS)
    script = """if True:
        import os, sys
        from graphmem.stores import open_store
        from graphmem.stores.embedded import matrix, segments
        segments.FEWEST_INDEXED = segments.MOST_UNINDEXED = matrix._ROWS_PER_READ = 100
        segments.SEGMENT_SIZE = 300
        vectors, codes = open_store(sys.argv[1]).vectors("n"), [9, 0]
        os.fsync = lambda file: codes.pop() and os._exit(9)
        vectors.update_index()"""
    assert subprocess.run([sys.executable, "-c", script, path], check=False).returncode == 9
    vectors.update_index()
    assert read == [*range(300, 700)]
    assert {*files(path)[0].parent.iterdir()} - {files(path)[0].with_name("lock")} == {*files(path)}
    assert nearest(vectors, ROWS[307]) == "e308"


def test_an_update_does_not_wait_for_another(opened, path):
    vectors = embed(opened, "n", ROWS[:200])
    with FileLock(opened.cache_folder("n") / "vectors" / "lock"):
        vectors.update_index()
    assert files(path) == []


def test_an_index_that_cannot_be_written_is_a_warning(opened, path, caplog):
    vectors = embed(opened, "n", ROWS[:200])
    (path / "caches").write_text("in the way")
    vectors.update_index()
    assert "search will be slower" in caplog.text
    assert nearest(vectors, ROWS[7]) == "e8"


def test_forgetting_drops_the_index_and_the_next_one_lacks_what_was_forgotten(indexed, path):
    assert indexed.search("secret 3")[0].snippet == "secret 3"
    indexed.forget(session="secret")
    assert files(path) == []
    indexed.index()
    [file] = files(path)
    assert len(segments.Segment(file, 0, 150, 16)) == 140
    assert indexed.search("kept 3")[0].snippet == "kept 3"


def test_rebuilding_drops_the_index(indexed, path):
    indexed.rebuild()
    assert files(path) == []


def test_a_build_that_a_forget_overtakes_leaves_nothing(indexed, path, monkeypatch):
    files(path)[0].unlink()
    scratch = segments.TemporaryDirectory

    def overtaken(dir):
        indexed.forget(session="secret")
        dir.mkdir(parents=True)
        return scratch(dir=dir)

    monkeypatch.setattr(segments, "TemporaryDirectory", overtaken)
    indexed.index()
    assert files(path) == []
