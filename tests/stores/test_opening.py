import os
import socket
import sqlite3
import traceback
from contextlib import closing

import pytest

from graphmem import InputError, Memory, NotFoundError, StoreError
from graphmem.stores.embedded import schema
from graphmem.stores.embedded.database import FILE_NAME
from graphmem.stores.neo4j import queries

PASSWORD = "not-the-password"


def sql(folder, statement):
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        return connection.execute(statement).fetchall()


@pytest.fixture
def folder(tmp_path):
    with Memory.open(tmp_path / "store") as memory:
        memory.session("chat").message("user", "kept")
    return tmp_path / "store"


def test_what_was_written_is_there_on_reopening(store, namespace):
    with Memory.open(store, namespace=namespace) as memory:
        said = memory.session("chat").message("user", "ORDER_1")
    with Memory.open(store, namespace=namespace, create=False) as memory:
        call = memory.session("chat").call("get", {"id": "ORDER_1"})
        assert memory.trace(call.id).nodes == [call, said]
        assert call.request == said.request


def test_without_create_no_store_is_made(tmp_path):
    for location in (tmp_path / "absent", tmp_path):
        with pytest.raises(NotFoundError, match="no store"):
            Memory.open(location, create=False)
    assert list(tmp_path.iterdir()) == []


def test_a_newer_format_is_refused(store, memory, monkeypatch):
    monkeypatch.setattr(schema, "MIGRATIONS", [])
    monkeypatch.setattr(queries, "migrations", list)
    with pytest.raises(StoreError, match="upgrade graphmem"):
        Memory.open(store)


def test_an_older_folder_is_migrated_once_and_keeps_its_log(folder, monkeypatch):
    monkeypatch.setattr(
        schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE added AS SELECT seq FROM events"]
    )
    for _ in range(2):
        with Memory.open(folder) as memory:
            assert memory.read("e1") == "kept"
    assert sql(folder, "SELECT * FROM added, pragma_user_version") == [(1, len(schema.MIGRATIONS))]


def test_a_migration_that_fails_leaves_the_folder_as_it_was(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "DELETE FROM events;\nnonsense"])
        with pytest.raises(StoreError, match="nonsense"):
            Memory.open(folder)
    with Memory.open(folder) as memory:
        assert memory.read("e1") == "kept"


def test_neo4j_runs_a_pending_migration_and_records_it_only_if_it_ends(neo4j_uri, neo4j, monkeypatch):
    """It is made to fail at its end, because other tests need the server's version to stay."""
    neo4j.session("chat").message("user", "kept")
    mark = f"MATCH (e:Event {{namespace: '{neo4j.name}'}}) SET e.name = 'migrated'"
    known = queries.migrations()
    with monkeypatch.context() as patch:
        patch.setattr(queries, "migrations", lambda: [*known, [mark, "nonsense"]])
        with pytest.raises(StoreError, match="nonsense"):
            Memory.open(neo4j_uri)
    with Memory.open(neo4j_uri, namespace=neo4j.name) as memory:
        assert memory.get("e1").name == "migrated"


def test_another_programs_database_is_left_alone(tmp_path):
    sql(tmp_path, "CREATE TABLE theirs (a)")
    with pytest.raises(StoreError, match="not graphmem's"):
        Memory.open(tmp_path)
    assert sql(tmp_path, "SELECT name FROM sqlite_master") == [("theirs",)]


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / FILE_NAME).write_text("not a database\n" * 100)
    for location in (tmp_path, tmp_path / FILE_NAME):
        with pytest.raises(StoreError, match=tmp_path.name):
            Memory.open(location)


@pytest.mark.parametrize("location", ["", "postgres://"])
def test_what_is_neither_a_folder_nor_neo4j_is_refused(location):
    with pytest.raises(InputError, match="folder"):
        Memory.open(location)


def refusal(kind, uri, **options):
    with pytest.raises(kind) as caught:
        Memory.open(uri, **options)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_a_wrong_password_is_named_and_not_shown(neo4j_uri):
    user = os.environ.get("NEO4J_USERNAME", "neo4j")
    assert "NEO4J_PASSWORD" in refusal(StoreError, neo4j_uri, auth=(user, PASSWORD))


@pytest.fixture
def port():
    """A loopback socket that is bound, so that nothing else can answer there."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


@pytest.mark.parametrize(("scheme", "silent"), [("bolt", False), ("neo4j", False), ("bolt", True)])
def test_an_unreachable_server_is_named(port, scheme, silent):
    if silent:
        port.listen()
    uri = f"{scheme}://127.0.0.1:{port.getsockname()[1]}"
    assert f"cannot reach Neo4j at {uri}" in refusal(StoreError, uri, auth=("neo4j", PASSWORD))


def test_a_password_in_the_uri_is_refused_and_not_shown(port):
    assert "NEO4J_PASSWORD" in refusal(
        InputError, f"bolt://neo4j:{PASSWORD}@127.0.0.1:{port.getsockname()[1]}"
    )
