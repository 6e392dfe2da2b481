import io
import json
import os
import random

import pytest

from graphmem import InputError, Memory, MemoryTools, NotFoundError, Quote, State, StoreError
from graphmem.log import sources
from graphmem.maintenance import forgetting, relinking
from graphmem.model.events import EventFilter
from graphmem.model.text import fingerprint
from tests.maintenance.stories import RULES, tell
from tests.support import hooks
from tests.support.embedders import Words
from tests.support.graphs import assert_same_graph, graph_of
from tests.support.traces import traces

SECRET = "zq7secret9x"


def fact(id, summary="a fact", **fields):
    return State(id=id, type="knowledge", summary=summary, **fields)


def replayed(memory, tmp_path):
    memory.export(stream := io.BytesIO())
    stream.seek(0)
    copy = Memory.open(tmp_path / "copy")
    copy.import_file(stream)
    return copy


def test_no_read_path_and_no_file_holds_the_text(store, namespace, tmp_path):
    with Memory.open(store, namespace=namespace, embedder=Words()) as memory:
        other = memory.session("other")
        other.tool("weather", {}, "sunny in town_42")
        private = memory.session("private")
        private.message("user", f"My code is {SECRET}", name=SECRET, fields={"note": SECRET})
        found = private.tool("login", {"code": SECRET, "long": "x" * 2_000}, f"Welcome {SECRET}")
        private.tool("dump", {}, f"{SECRET} {os.urandom(100_000).hex()}")
        private.update(add=[fact("own", f"It is {SECRET}")])
        private.update(update=[{"id": "own", "summary": f"Really {SECRET}"}])
        other.update(
            add=[fact("in", cites=[Quote(event=found.id, text=SECRET)]), fact("so", derived_from=["in"])]
        )
        other.tool(
            "memory_search",
            {"query": "code"},
            MemoryTools(other).call("memory_search", {"query": "code"}).text,
        )
        other.message("user", f"Go on.\n{other.context().text}")
        memory.index()
        assert memory.grep(SECRET)
        memory.cypher("MATCH (e:Event {namespace: $namespace}) RETURN count(e)")
        (caches := memory._log.store.cache_folder(namespace)).mkdir(parents=True)
        (caches / "scan").write_text(SECRET)
        assert len(traces(store, memory, SECRET)) >= 3

        report = memory.forget(session="private")

        assert traces(store, memory, SECRET) == []
        assert not caches.exists()
        assert (report.removed_states, report.stale_states, len(report.copies)) == (("own",), ("in", "so"), 3)
        assert {state.id: state.cause.reason for state in memory.stale()} == dict.fromkeys(
            ["in", "so"], "evidence_forgotten"
        )
        reads = [
            graph_of(memory),
            graph_of(memory.as_of(9)),
            memory.search("code Welcome"),
            other.context().text,
        ]
        reads.append(memory.cypher("MATCH (n {namespace: $namespace}) RETURN n"))
        assert SECRET not in repr(reads)
        assert list(memory.grep(SECRET)) == []
        assert memory._view.reader.match_events([SECRET], EventFilter(), 1).frequencies == {SECRET: 0}
        assert memory.search("sunny")[0].id == "e2"
        vectors = memory._log.store.vectors(namespace)
        assert vectors.near(Words().vector("x").astype("float32")).passages([3, 5]) == []
        with pytest.raises(NotFoundError, match="forgotten"):
            memory.read(found.id)
        assert memory.verify().problems == ()
        with replayed(memory, tmp_path) as copy:
            assert_same_graph(memory, copy)


def test_the_vectors_of_earlier_texts_of_a_state_go(store, namespace):
    with Memory.open(store, namespace=namespace, embedder=Words()) as memory:
        session = memory.session("s")
        session.update(add=[fact("kept", "kept")])
        session.update(add=[fact("plan", "first")])
        memory.index()
        session.update(update=[{"id": "plan", "summary": "second"}])
        memory.index()
        keys, vectors = [*map(fingerprint, ("kept", "first", "second"))], memory._log.store.vectors(namespace)
        assert vectors.known(keys) == set(keys)
        memory.forget("plan")
        assert vectors.known(keys) == {keys[0]}
        assert memory.search("kept")[0].id == "kept"


def forget_at_random(memory, seed):
    memory.configure(tool_rules=RULES)
    chance = tell(memory, seed)
    for _ in range(3):
        ids = [event.id for event in memory.events(first=2)]
        planned = memory.forget(*(chosen := chance.sample(ids, 3)), dry_run=True)
        assert memory.forget(*chosen).events == planned.events
        assert memory.verify().problems == ()
        assert set(planned.stale_states) <= {state.id for state in memory.stale()}


@pytest.fixture
def short_sight(monkeypatch):
    """A short history then needs the look-up of entities, as a long one does."""
    for module in (sources, relinking):
        monkeypatch.setattr(module, "RECENT_EVENTS", 4)
        monkeypatch.setattr(module, "OLDER_CANDIDATES", 2)


@pytest.mark.usefixtures("short_sight")
@pytest.mark.parametrize("seed", range(5))
def test_the_graph_is_the_one_that_a_replay_gives(embedded, seed):
    forget_at_random(embedded, seed)


@pytest.mark.usefixtures("short_sight")
def test_on_neo4j_too_the_graph_is_the_one_that_a_replay_gives(neo4j):
    forget_at_random(neo4j, 1)


def test_a_dry_run_changes_nothing(embedded):
    tell(embedded, 0)
    before = graph_of(embedded)
    assert len(embedded.forget(everything=True, dry_run=True).events) == len(before["events"])
    assert graph_of(embedded) == before


def test_a_shared_payload_stays_and_is_reported(memory):
    large = os.urandom(100_000).hex()
    twin = memory.namespace(f"{memory.name}-twin")
    first, second, third = (
        each.session("s").message("user", f"zebra {large}") for each in (memory, memory, twin)
    )
    assert memory.forget(first.id).shared_with == (second.id,)
    assert [hit.id for hit in memory.search("zebra")] == [second.id]
    assert memory.read(second.id).endswith(large)
    memory.forget(second.id)
    assert list(memory._log.store.blobs.digests(memory.name)) == []
    assert twin.read(third.id).endswith(large)
    assert [hit.id for hit in twin.search("zebra")] == [third.id]


def test_before_goes_by_when_it_happened_and_a_session_narrows_it(embedded):
    for session in ("a", "b"):
        for day in ("2024-01-01", "2024-06-01"):
            embedded.session(session).message("user", f"{session} {day}", at=day)
    assert embedded.forget(session="a", before="2024-06-01").events == ("e1",)
    assert embedded.forget(before="2024-06-01").events == ("e3",)


def test_everything_keeps_the_settings_and_never_gives_an_id_again(memory, monkeypatch):
    monkeypatch.setattr(forgetting, "AT_ONCE", 7)
    memory.configure(tool_rules=RULES)
    tell(memory, 2, steps=15)
    last = memory.forget(everything=True).events[-1]
    assert [event.kind for event in memory.events() if not event.forgotten] == ["setting"]
    assert (list(memory.states(status=None)), memory.verify().problems) == ([], ())
    assert memory.session("a").message("user", "hello").seq == int(last[1:]) + 1


def test_a_session_takes_its_subagents_and_a_call_its_result(embedded):
    call = embedded.session("main").call("Task", {"prompt": SECRET})
    embedded.session("helper", parent=call.id).message("user", SECRET)
    embedded.session("main").result(call, "done")
    embedded.session("main:other", isolated=True).message("system", "stays")
    assert embedded.forget(call.id, dry_run=True).events == ("e1", "e3")
    assert embedded.forget(session="main").events == ("e1", "e2", "e3")


def test_a_reply_of_the_memory_that_shows_only_other_things_stays(embedded):
    session = embedded.session("s")
    secret = embedded.session("private").message("user", SECRET)
    session.message("user", "zebras")
    for tool, arguments in [("memory_grep", {"pattern": "zebra"}), ("memory_grep", {"pattern": "secret"})]:
        session.tool(tool, arguments, MemoryTools(session).call(tool, arguments).text)
    assert embedded.forget(secret.id).copies == ("e5", "e6")


def test_a_second_import_does_not_bring_it_back(embedded, tmp_path):
    chat = [{"role": "user", "content": SECRET}, {"role": "assistant", "content": "Noted."}]
    (path := tmp_path / "chat.json").write_text(json.dumps(chat))
    embedded.import_file(path)
    embedded.export(backup := tmp_path / "backup.jsonl")
    embedded.forget("e1")
    assert [embedded.import_file(each).added for each in (path, backup)] == [0, 0]
    assert list(embedded.grep(SECRET)) == []


@pytest.mark.parametrize("logged_by", ["compact", "session"])
def test_compact_does_not_bring_it_back(embedded, logged_by):
    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "login", "arguments": f'{{"a": "{SECRET}"}}'},
    }
    messages = [
        {"role": "user", "content": SECRET},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": f"Hello {SECRET}"},
    ]
    session = embedded.session("s")
    if logged_by == "session":
        session.message("user", SECRET)
        session.tool("login", {"a": SECRET}, f"Hello {SECRET}")
    session.compact(messages)
    assert len(embedded.forget(session="s").events) == 3
    session.compact([*messages, {"role": "user", "content": "And now?"}])
    assert [event.preview for event in embedded.events()] == ["", "", "", "And now?"]


def test_neither_hooks_nor_their_transcript_bring_it_back(embedded, tmp_path):
    store, result = str(tmp_path / "embedded"), hooks.tool("t1", SECRET)
    hooks.spooled(store, embedded.name, hooks.prompt(SECRET), result, b"not JSON " + SECRET.encode())
    assert embedded.forget(session="s").hook_records == 1
    hooks.spooled(store, embedded.name, result)
    line = {"type": "user", "sessionId": "s", "uuid": "u1", "message": {"role": "user", "content": SECRET}}
    (path := tmp_path / "s.jsonl").write_text(json.dumps(line) + "\n")
    assert embedded.import_file(path, format="claude-code").added == 0
    assert traces(store, embedded, SECRET) == []


def test_running_it_again_finishes_what_a_crash_cut_short(embedded, tmp_path, monkeypatch):
    noise = random.Random(0).randbytes(100_000).hex()
    event = embedded.session("s").message("user", f"{SECRET} {noise}")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(forgetting, "_clear_files", lambda *_: 1 / 0)
        embedded.forget(event.id)
    assert [problem.id for problem in embedded.verify().problems] == ["forget"]
    assert traces(str(tmp_path / "embedded"), embedded, SECRET)
    embedded.forget(event.id)
    assert traces(str(tmp_path / "embedded"), embedded, SECRET) == []


def test_what_is_logged_while_it_looks_goes_too(embedded, monkeypatch):
    call = embedded.session("s").call("login", {"code": SECRET})
    looked = forgetting._consequences

    def meanwhile(*arguments):
        embedded.session("s").result(call, "fine")
        return looked(*arguments)

    monkeypatch.setattr(forgetting, "_consequences", meanwhile)
    assert embedded.forget(call.id).events == ("e1", "e2")


def test_an_export_that_a_forget_overtakes_leaves_no_file(embedded, tmp_path):
    embedded.session("s").message("user", SECRET)
    with pytest.raises(StoreError, match="while it was being exported"):
        embedded.export(tmp_path / "out.jsonl", progress=lambda *_: embedded.forget("e1"))
    assert [path.name for path in tmp_path.iterdir()] == ["embedded"]


@pytest.mark.parametrize(
    ("ids", "options", "error", "cause"),
    [
        ([], {}, InputError, "say what to forget"),
        (["e2"], {"everything": True}, InputError, "in one way"),
        ([["e2"]], {}, InputError, "each id as text"),
        (["e1"], {}, InputError, "cannot be forgotten"),
        (["e2", "e9"], {}, NotFoundError, "e9"),
        ([], {"session": "typo"}, NotFoundError, "no session 'typo'"),
        ([], {"before": "soon"}, InputError, "not a time"),
    ],
)
def test_a_mistake_forgets_nothing(embedded, ids, options, error, cause):
    embedded.configure(tool_rules=RULES)
    embedded.session("s").message("user", "hello")
    with pytest.raises(error, match=cause):
        embedded.forget(*ids, **options)
    assert embedded.read("e2") == "hello"
