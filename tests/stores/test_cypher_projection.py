"""The embedded store's projection is disposable: whatever happens to it, answers follow the log."""

import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from graphmem import Memory
from graphmem.model.errors import QueryError
from graphmem.stores.embedded.projection import Refresh

SAID = "MATCH (e:Event)-[:PART_OF]->() RETURN e.preview AS text ORDER BY e.seq"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "embedded"


@pytest.fixture
def starts(monkeypatch):
    """The `seq` that each refresh began from."""
    seen, apply = [], Refresh.apply
    monkeypatch.setattr(Refresh, "apply", lambda self: (seen.append(self._after), apply(self)))
    return seen


def say(memory, text):
    memory.session("chat").message("user", text)


def said(memory):
    return [row["text"] for row in memory.cypher(SAID)]


def test_only_what_is_new_is_copied_into_a_private_folder(embedded, folder, starts):
    assert said(embedded) == []
    say(embedded, "one")
    assert said(embedded) == ["one"]
    say(embedded, "two")
    assert said(embedded) == said(embedded) == ["one", "two"]
    assert starts == [0, 0, 1]
    assert sys.platform == "win32" or (folder / "projections").stat().st_mode & 0o077 == 0


def test_a_projection_that_will_not_open_is_rebuilt(embedded, folder):
    say(embedded, "one")
    said(embedded)
    [graph] = folder.glob("projections/*/graph")
    for file in graph.iterdir():
        file.write_bytes(b"rubbish")
    assert said(embedded) == ["one"]


def test_a_refresh_that_was_killed_midway_is_not_trusted(embedded, monkeypatch):
    say(embedded, "one")
    said(embedded)
    say(embedded, "two")
    apply = Refresh.apply

    def interrupted(self):
        apply(self)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Refresh, "apply", interrupted)
        with pytest.raises(KeyboardInterrupt):
            said(embedded)
    assert said(embedded) == ["one", "two"]


def test_a_new_epoch_starts_the_projection_again(embedded, folder):
    say(embedded, "secret")
    said(embedded)
    with closing(sqlite3.connect(folder / "memory.sqlite")) as connection:
        connection.executescript(
            "UPDATE events SET preview = 'gone'; UPDATE namespaces SET epoch = epoch + 1"
        )
    assert said(embedded) == ["gone"]


def test_the_projection_of_another_log_is_not_used(embedded, folder, tmp_path):
    say(embedded, "here")
    with Memory.open(tmp_path / "other", namespace=embedded.name) as other:
        say(other, "there")
        said(other)
    shutil.copytree(tmp_path / "other" / "projections", folder / "projections")
    assert said(embedded) == ["here"]


def test_queries_at_the_same_time_share_one_refresh(embedded, starts):
    say(embedded, "one")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(said, [embedded] * 3)) == [["one"]] * 3
    assert starts == [0]


def test_a_missing_engine_is_named(embedded, monkeypatch):
    monkeypatch.setitem(sys.modules, "arcadedb", None)
    with pytest.raises(QueryError, match="needs the arcadedb package"):
        said(embedded)
