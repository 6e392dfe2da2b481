import sqlite3
from contextlib import closing

import pytest

from graphmem import Memory, MemoryTools, State
from graphmem.maintenance import forgetting, replica
from tests.support.later_rules import change_rules


def test_verify_fails_until_rebuild_has_repaired(cli, embedded, tmp_path):
    embedded.session("s").message("user", "hello")
    assert "all is well" in cli("verify").stdout
    with closing(sqlite3.connect(tmp_path / "embedded" / "memory.sqlite")) as connection, connection:
        connection.execute("UPDATE requests SET intent = 'x'")
    assert "graphmem rebuild" in cli("verify", code=1).stderr
    assert cli.json("verify", code=1)["problems"][0]["id"] == "req1"
    assert cli.json("rebuild") == {"events": 1}
    cli("verify")


def test_migrate_takes_one_namespace_or_all(cli, embedded, tmp_path):
    for memory in (embedded, embedded.namespace("other")):
        memory.session("s").message("user", "hello")
    assert "copied 1 event" in cli("migrate", tmp_path / "new").stdout
    assert [each["copied"] for each in cli.json("migrate", tmp_path / "new", "--all")] == [1, 0]
    with Memory.open(tmp_path / "new", namespace="other") as copy:
        assert copy.read("e1") == "hello"


def test_forget_says_what_goes(cli, embedded):
    embedded.session("s").tool("login", {"code": "1234"}, "welcome")
    assert cli("forget", "e1", "--dry-run").stdout == "Would forget 2 events: e1, e2\n"
    assert "say what to forget" in cli("forget", code=2).stderr
    assert "pass --yes" in cli("forget", "--everything", code=2).stderr
    assert cli.json("forget", "--session", "s", "--yes")["events"] == ["e1", "e2"]
    assert cli("forget", "--everything", "--yes").stdout == "No event is left to forget.\n"


def test_status_and_verify_advise_a_rebuild_after_the_rules_change(cli, embedded, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    embedded.session("s").message("user", "hello")
    change_rules(monkeypatch)
    embedded.session("s").message("user", "hello again")
    for outdated in (1, 0):
        for command in ("status", "verify"):
            assert ("graphmem rebuild" in " ".join(cli(command).stdout.split())) is bool(outdated)
            assert cli.json(command)["outdated"] == outdated
        cli("rebuild")


@pytest.mark.parametrize("again", [["forget", "home", "--yes"], ["forget", "--yes"], ["rebuild"]])
def test_an_unfinished_forget_is_named_until_it_is_finished(cli, embedded, monkeypatch, again):
    embedded.session("s").update(add=[State(id="home", type="attribute", summary="Elm Street")])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(forgetting, "_clear_files", lambda *_: 1 / 0)
        embedded.forget("home")
    for said in (cli("status").stdout, cli("verify", code=1).stdout):
        assert "its text may still be in the store" in " ".join(said.split())
    assert cli.json("status")["unfinished"] == ["forget"]
    assert "Would finish a forget" in cli("forget", "home", "--dry-run").stdout
    cli("forget", "typo", "--yes", code=2)

    cli(*again)

    assert cli.json("status")["unfinished"] == []
    cli("verify")
    assert "say what to forget" in cli("forget", "--yes", code=2).stderr


def test_what_a_forget_has_yet_to_erase_is_not_migrated(cli, embedded, tmp_path, monkeypatch):
    embedded.session("s").message("user", "Elm Street")
    monkeypatch.setattr(forgetting, "erase", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        embedded.forget("e1")
    assert "`graphmem forget` finishes it" in cli("migrate", tmp_path / "new", code=3).stderr


def test_people_and_models_are_told_that_a_copy_is_partial(cli, embedded, monkeypatch):
    monkeypatch.setattr(replica, "BATCH_EVENTS", 1)
    source, tools = embedded.namespace("source"), MemoryTools(embedded.session("s"))
    source.session("s").tool("weather", {}, "sunny")
    assert "partly copied" not in tools.call("memory_search", {"query": "sunny"}).text
    with pytest.raises(ZeroDivisionError):
        source.migrate(embedded, progress=lambda *_: 1 / 0)
    assert cli("search", "sunny").stderr.count("warning: namespace") == 1
    assert "partly copied" in tools.call("memory_search", {"query": "sunny"}).text
    assert cli.json("status")["unfinished"] == ["migrate"]

    source.migrate(embedded)

    assert "warning" not in cli("search", "sunny").stderr
    assert "partly copied" not in tools.call("memory_search", {"query": "sunny"}).text
