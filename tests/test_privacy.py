"""With redaction on, a planted secret is in no file, log, export or request to a model."""

import asyncio
import io
import json
import logging
import os
import random
import stat
import subprocess
import traceback
from pathlib import Path

import pytest
from click.testing import CliRunner

from graphmem import GraphmemError, InputError, Memory, Quote, State
from graphmem.cli.app import app
from graphmem.integrations.coding import hook
from graphmem.integrations.coding.project import Wiring
from graphmem.log.spool import Spool
from tests.formats.histories import answer, call, payloads, save, say
from tests.formats.samples import samples
from tests.support.embedders import Words
from tests.support.hooks import payload, prompt, tool
from tests.support.secrets import (
    KEY,
    OWN_PATTERN,
    PASSWORD,
    REDACTED_TEXT,
    SECRET_TEXT,
    leaks,
    leaky_files,
)

LARGE = random.Random(0).randbytes(100_000)
FORMATS = list(samples(""))


def redacting(memory):
    memory.configure(redact=True, secret_patterns=[OWN_PATTERN])
    return memory


def exported(memory):
    memory.export(stream := io.BytesIO())
    return stream.getvalue()


def run_hook(store, namespace, record):
    subprocess.run(Wiring(str(store), namespace).command("hook"), input=record, check=True)


def plant(memory):
    session = memory.session("s")
    session.message("user", SECRET_TEXT, fields={"env": {"password": PASSWORD}})
    session.tool("dump", {}, LARGE + f" {KEY} ".encode())
    result = session.tool("login", {"note": SECRET_TEXT, "password": PASSWORD}, SECRET_TEXT)
    cites = [Quote(event=result.id, text=f"DB_PASSWORD={PASSWORD}\nfor", start=SECRET_TEXT.index("DB_"))]
    session.update(add=[State(id="a", type="knowledge", summary=KEY, content=SECRET_TEXT, cites=cites)])
    session.update(update=[{"id": "a", "purpose": SECRET_TEXT}])
    return result


def test_a_planted_secret_is_nowhere(store, namespace, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with Memory.open(store, namespace=namespace, embedder=(embedder := Words())) as memory:
        result = plant(redacting(memory))
        assert result.arguments == {"note": REDACTED_TEXT, "password": "[redacted]"}
        assert memory.read("e4") == LARGE + b" [redacted] "
        assert memory.get("a").cites[0].text == "DB_PASSWORD=[redacted]\nfor"
        assert leaks(caplog.text) == []
        memory.search(SECRET_TEXT)
        assert REDACTED_TEXT in embedder.seen
        nodes = memory.cypher("MATCH (n {namespace: $namespace}) RETURN n")
        assert leaks([embedder.seen, nodes, exported(memory)]) == leaky_files(tmp_path) == []


def test_without_redaction_the_same_search_finds_it(embedded, tmp_path):
    plant(embedded)
    assert len(leaks(exported(embedded))) == 3
    assert {".zst"} < {path.suffix for path in leaky_files(tmp_path)}


@pytest.mark.parametrize("format", FORMATS)
def test_an_import_keeps_nothing_that_depends_on_a_secret_and_is_not_repeated(embedded, tmp_path, format):
    keys = []
    for name, text in (("a", SECRET_TEXT), ("b", SECRET_TEXT.replace("Zq7", "Xy9"))):
        memory, path = redacting(embedded.namespace(name)), save(tmp_path / "f", samples(text)[format])
        assert memory.import_file(path).added > memory.import_file(path).added == 0
        assert b"[redacted]" in exported(memory)
        keys.append([(event.session, event.key, event.sha256) for event in memory.events(first=2)])
    assert keys[0] == keys[1]
    assert leaky_files(tmp_path / "embedded") == []


@pytest.mark.parametrize("format", FORMATS)
def test_what_was_imported_before_redaction_is_not_imported_again(embedded, tmp_path, format):
    embedded.import_file(path := save(tmp_path / "f", samples(SECRET_TEXT)[format]))
    assert redacting(embedded).import_file(path).added == 0


def test_an_export_carries_the_setting_but_brings_no_secret_into_a_namespace_that_redacts(embedded):
    redacting(embedded).session("s").message("user", "plain")
    backup, copy = exported(embedded), embedded.namespace("copy")
    copy.import_file(io.BytesIO(backup))
    assert copy.settings == embedded.settings
    embedded.configure(redact=False, secret_patterns=[])
    embedded.session("s").message("user", KEY)
    with pytest.raises(InputError, match="e4 holds a secret"):
        copy.import_file(io.BytesIO(exported(embedded)))
    assert exported(copy) == backup


@pytest.mark.parametrize("restarts", [False, True])
def test_compact_logs_each_message_once_and_each_repeat_again(tmp_path, restarts):
    other = SECRET_TEXT.replace("Zq7", "Xy9")
    step = [say("user", SECRET_TEXT), call("c", "f", json.dumps({"password": PASSWORD})), answer("c", KEY)]
    with Memory.open(tmp_path) as memory:

        def added_by(messages):
            before = memory.seq
            with Memory.open(tmp_path) as again:
                assert (again if restarts else memory).session("s").compact(messages) == messages
            return payloads(memory, first=before + 1)

        assert added_by(step) != []
        redacting(memory)
        assert added_by(step) == []
        assert added_by(step * 2) == [REDACTED_TEXT, '{"password": "[redacted]"}', "[redacted]"]
        assert added_by(step * 2) == []
        assert added_by([*step * 2, say("user", other), say("user", other)]) == [REDACTED_TEXT] * 2
        assert added_by([*step * 2, say("user", other), say("user", other)]) == []


def test_an_agents_sdk_session_gives_its_items_back_redacted(embedded, tmp_path):
    pytest.importorskip("agents")
    from graphmem.integrations.openai_agents import GraphmemSession

    for _ in range(2):
        session = GraphmemSession(redacting(embedded).session("s"))
        asyncio.run(session.add_items([say("user", SECRET_TEXT)]))
    assert asyncio.run(session.get_items()) == [say("user", REDACTED_TEXT)] * 2
    assert payloads(embedded, session="s") == [REDACTED_TEXT] * 2
    assert "redacted" not in str(payloads(embedded, session="s:items"))
    assert leaky_files(tmp_path) == []


def test_a_langgraph_store_gives_its_values_back_redacted(embedded):
    pytest.importorskip("langgraph")
    from graphmem.integrations.langgraph import GraphmemStore

    store = GraphmemStore(redacting(embedded))
    store.put(("users",), "ann", {"password": PASSWORD, "city": "Leeds"})
    assert store.get(("users",), "ann").value == {"password": "[redacted]", "city": "Leeds"}


def test_a_hook_redacts_before_it_writes(memory, store, namespace):
    redacting(memory)
    for record in (prompt(SECRET_TEXT), tool("t", {"stdout": SECRET_TEXT}), prompt(SECRET_TEXT)[:-2]):
        run_hook(store, namespace, record)
    waiting = Spool(store, namespace).waiting()
    assert [leaks(Path(path).read_bytes()) for path in waiting] == [[]] * 3
    assert payloads(memory, first=2) == [REDACTED_TEXT, '{"command": "ls"}', REDACTED_TEXT]


def test_hooks_learn_of_a_setting_from_elsewhere_when_a_session_starts(embedded, tmp_path):
    with Memory.open(tmp_path / "copy") as copy:
        copy.import_file(io.BytesIO(exported(redacting(embedded))))
    for record in (payload("SessionStart"), prompt(SECRET_TEXT)):
        run_hook(tmp_path / "copy", "default", record)
    assert leaky_files(tmp_path) == []


def test_a_pattern_that_stalls_a_hook_costs_the_record_and_is_reported(tmp_path, monkeypatch):
    with Memory.open(tmp_path) as memory:
        memory.configure(redact=True, secret_patterns=["(a+)+b"])
    monkeypatch.setattr(hook, "_REDACT_SECONDS", 1)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(prompt("a" * 99))))
    hook.run(str(tmp_path), "default")
    assert Spool(str(tmp_path), "default").is_empty()
    assert "secret_patterns took over" in Spool(str(tmp_path), "default").trouble()


def test_init_turns_redaction_on_and_configure_turns_it_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command, expected in ((["init"], []), (["configure", "--no-redact"], [KEY])):
        assert CliRunner().invoke(app, command).exit_code == 0
        run_hook(tmp_path / ".graphmem", "default", prompt(KEY))
        with Memory.open(".graphmem") as memory:
            assert leaks(exported(memory)) == expected


def test_under_a_lax_umask_all_that_is_created_is_the_owners_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHMEM_SPOOL", str(tmp_path / "own/spool"))
    store, before = tmp_path / "new/store", os.umask(0)
    try:
        with Memory.open(store, embedder=Words()) as memory:
            plant(redacting(memory))
            run_hook(store, "default", b"torn")
            memory.search("today"), memory.grep("today"), memory.cypher("MATCH (n) RETURN count(n)")
            memory.export(tmp_path / "export.jsonl")
            run_hook(store, "default", prompt("waiting"))
            Spool("bolt://localhost", "default").append(prompt("waiting"))
            modes = {str(path): stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    finally:
        os.umask(before)
    assert all(any(part in path for path in modes) for part in ("-wal", ".zst", "applied.json", "set-aside"))
    assert {path: oct(mode) for path, mode in modes.items() if mode & 0o077} == {}


def test_a_wrong_password_is_in_no_error_or_log(neo4j_uri, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(GraphmemError, match="refused the credentials") as raised:
        Memory.open(neo4j_uri, auth=("nobody", PASSWORD))
    assert leaks([traceback.format_exception(raised.value), caplog.text]) == []


@pytest.mark.parametrize("command", ["log", "status", "init"])
@pytest.mark.parametrize("shape", ["{0}://neo4j:{2}@{1}", "{0}://{1}?password={2}"])
def test_a_password_in_a_uri_is_refused_and_not_repeated(neo4j_uri, tmp_path, monkeypatch, command, shape):
    monkeypatch.chdir(tmp_path)
    uri = shape.format(*neo4j_uri.split("://"), PASSWORD)
    shown = CliRunner().invoke(app, ["--store", uri, command]).output
    assert "must not hold credentials" in shown
    assert leaks(shown) == leaky_files(tmp_path) == []
