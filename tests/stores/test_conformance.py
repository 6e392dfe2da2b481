"""What every store must do, asked through the Store protocol."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from graphmem import InputError, Memory, Quote, State, StoreError
from graphmem.log.writer import Log
from graphmem.model.events import Draft, EventFilter
from graphmem.model.graph import EDGE_TYPES, Edge, edge_order
from graphmem.model.states import StateFilter
from graphmem.rules.terms import terms
from graphmem.rules.tombstones import tombstone
from graphmem.stores import open_store
from graphmem.stores.blobs import INLINE_BYTES, digest_of, pack
from graphmem.stores.protocol import Changes, Head
from tests.support.graphs import graph_of


def fact(id, summary="a fact", **fields):
    return State(**{"id": id, "type": "knowledge", "summary": summary} | fields)


def ids(nodes):
    return [node.id for node in nodes]


@pytest.fixture
def opened(store, memory):
    """A second connection to the store that `memory` writes to."""
    with closing(open_store(store)) as opened:
        yield opened


@pytest.fixture
def reader(opened, memory):
    """Of a short story, with a twin in another namespace that must never show."""
    for each in (memory.namespace(f"{memory.name}-twin"), memory):
        one, two = each.session("one"), each.session("two")
        one.message("user", "Fix src/app.py", at="2020-01-01")  # e1
        one.tool("Read", {"file_path": "src/app.py"}, "walrus walrus")  # e2, e3
        one.update(
            add=[
                fact("b", "walrus", cites=[Quote(event="e3", text="walrus")]),
                fact("a", derived_from=["b"], type="judgement"),
            ]
        )  # e4
        two.message("user", "And src/app.py, with a walrus and much else in it")  # e5
        two.update(add=[fact("c", derived_from=["a"]), fact("d", supports=["b"])])  # e6
        two.tool("Read", {"file_path": "src/app.py"}, "narwhal")  # e7, e8
    return opened.reader(memory.name)


def test_an_unwritten_namespace_is_empty_and_reading_does_not_create_it(opened, namespace):
    reader = opened.reader(namespace)
    assert reader.head() == Head()
    assert reader.events(EventFilter(), 9) == reader.states(StateFilter()) == []
    assert reader.sessions() == reader.requests(9) == reader.edges(["e1"], EDGE_TYPES, "out", 9) == []
    assert (
        reader.match_events(["a"], EventFilter(), 9).passages
        == reader.match_states(["a"], StateFilter(), 9)
        == []
    )
    assert namespace not in opened.namespaces()


def test_events_are_filtered_ordered_and_limited(reader):
    def seqs(limit=99, newest_first=False, **where):
        return [event.seq for event in reader.events(EventFilter(**where), limit, newest_first=newest_first)]

    new_year = datetime(2020, 1, 1, tzinfo=UTC)
    assert (seqs(2), seqs(2, newest_first=True), seqs(0)) == ([1, 2], [8, 7], [])
    assert (seqs(seqs=[5, 2, 99]), seqs(seqs=[]), seqs(first=3, last=4)) == ([2, 5], [], [3, 4])
    assert (seqs(kinds=["state_delta"]), seqs(role="user"), seqs(last=2**70)[-1]) == ([4, 6], [1, 5], 8)
    assert seqs(session="two", tools=["Read"]) == [7, 8]
    assert (seqs(until=new_year), seqs(1, since=new_year)) == ([1], [1])
    [event] = reader.events(EventFilter(seqs=[3]), 1)
    assert reader.events_by_key([event.key, "0" * 32]) == {event.key: event}


def test_sessions_and_requests_keep_their_order(reader):
    assert [(s.id, s.events, s.request) for s in reader.sessions()] == [
        ("one", 4, "req1"),
        ("two", 4, "req5"),
    ]
    assert ids(reader.sessions(["two", "ghost"])) == ["two"]
    assert (ids(reader.requests(9)), ids(reader.requests(1))) == (["req5", "req1"], ["req5"])
    for choice in ({"ids": ["req1"]}, {"session": "one"}, {"last": 4}):
        assert ids(reader.requests(9, **choice)) == ["req1"]


def test_states_are_filtered_ordered_and_counted(reader):
    for where, expected in [
        (StateFilter(), "abcd"),
        (StateFilter(ids=["d", "a", "ghost"]), "ad"),
        (StateFilter(ids=[]), ""),
        (StateFilter(session="two"), "cd"),
        (StateFilter(request="req1", types=["judgement"]), "a"),
        (StateFilter(statuses=["stale"]), "abc"),
    ]:
        assert (ids(reader.states(where)), reader.count_states(where)) == ([*expected], len(expected))
    assert ids(reader.states(StateFilter(), 3, newest_first=True)) == ["d", "c", "b"]
    assert sorted(ids(reader.dependents(["b"]))) == ["a", "c"]


def test_edges_come_newest_first_from_either_end(reader):
    everything = [*(f"e{seq}" for seq in range(1, 9)), *"abcd", "entity:src/app.py", "entity:file_path"]
    edges = reader.edges(everything, EDGE_TYPES, "out", 99)
    assert edges == sorted(edges, key=edge_order) == reader.edges(everything, EDGE_TYPES, "in", 99)
    assert {edge.type for edge in edges} == set(EDGE_TYPES) - {"FOLLOWS"}
    assert reader.edges(everything, EDGE_TYPES, "in", 3, last=5) == [e for e in edges if e.seq <= 5][:3]
    assert reader.edges(["b", "e2"], ["CITES", "USES"], "out", 9) == [
        Edge("CITES", "b", "e3", 4, 0, 6),
        Edge("USES", "e2", "e1", 2, 4, 14, "file_path"),
    ]


def test_results_are_found_by_topic_and_thing_now_and_in_the_past(reader, memory):
    topic, [thing, *_] = memory.get("e3").topic, memory.get("e3").reads
    assert [reader.newest([topic, "ghost"], last)[topic].id for last in (None, 7)] == ["e8", "e3"]
    assert reader.newest([topic], 2) == {}
    assert [ids(reader.touching([thing], last)[thing]) for last in (None, 7)] == [["e3", "e8"], ["e3"]]


def test_keyword_matches_are_ranked_and_filtered(reader):
    query = terms("walrus unicorn").split()
    assert sorted(ids(reader.match_events(query, EventFilter(), 9).passages)) == ["e3", "e5"]
    assert ids(reader.match_events(terms("fix src").split(), EventFilter(), 9).passages)[0] == "e1"
    assert ids(reader.match_events(query, EventFilter(session="two"), 1).passages) == ["e5"]
    assert ids(reader.match_states(query, StateFilter(), 9)) == ["b"]
    assert reader.match_states(query, StateFilter(statuses=["current"]), 9) == []


def test_a_transaction_finds_what_a_write_needs(reader, opened, memory):
    result = memory.get("e3")
    look_up, watchers, mentions = opened.write(
        memory.name,
        lambda transaction: (
            transaction.look_up(["one", "ghost"], [result.key], [result.sha256, "0" * 64]),
            transaction.watchers([result.topic, *result.reads]),
            transaction.mentions(["src/app.py"], "one", 9),
        ),
    )
    assert (list(look_up.sessions), look_up.requests["one"].id) == (["one"], "req1")
    assert (look_up.events, look_up.blobs) == ({result.key: result}, {result.sha256: True})
    assert (ids(watchers), ids(mentions["src/app.py"])) == (["b"], ["e1", "e5"])


def test_a_rewritten_or_removed_state_leaves_no_edges_or_terms(reader, memory):
    memory.session("one").update(update=[{"id": "b", "summary": "seal", "cites": []}])
    memory.session("two").update(remove=["d"])
    assert reader.edges(["b", "e3"], ["CITES", "SUPPORTS"], "in", 9) == []
    assert [ids(reader.match_states([word], StateFilter(), 9)) for word in ("walrus", "seal")] == [[], ["b"]]


def test_a_write_reads_its_own_changes_and_a_failure_undoes_them(reader, opened, memory):
    before = graph_of(memory)

    def work(transaction):
        transaction.apply(Changes(transaction.head()._replace(seq=99), removed=["d"]))
        raise LookupError(transaction.head().seq, transaction.count_states(StateFilter()))

    with pytest.raises(LookupError, match="99, 3"):
        opened.write(memory.name, work)
    assert graph_of(memory) == before
    assert memory.session("one").message("user", "again").seq == 9


def test_a_failed_first_write_leaves_no_namespace(opened, namespace):
    drafts = [
        Draft(session="s", kind="message", role="user", payload="ORDER_1"),
        Draft(session="s", kind="state_delta", payload="{}"),
        Draft(session="s", kind="tool_result", payload="orphan", call="e99"),
    ]
    with pytest.raises(InputError, match="e99"):
        Log(opened, namespace).append(drafts)
    assert opened.reader(namespace).events(EventFilter(), 9) == []
    assert namespace not in opened.namespaces()


def test_a_write_with_a_key_is_logged_once_however_many_clients_try(store, memory):
    def write(client):
        session = client.session("chat")
        return session.tool("get", {}, "ok", key="k").id, session.update(add=[fact("a")], key="k")

    with Memory.open(store, namespace=memory.name) as other, ThreadPoolExecutor(4) as pool:
        [(result, delta)] = set(pool.map(write, [memory, other] * 2))
    assert (result, delta.added, memory.seq) == ("e2", ("a",), 3)


def test_small_payloads_live_in_the_database_and_large_ones_beside_it(opened, memory):
    large = os.urandom(2 * INLINE_BYTES)
    events = [memory.session("chat").tool("get", {}, payload) for payload in (b"", "small", large, large)]
    assert [memory.read(event.id) for event in events] == [b"", "small", large, large]
    assert opened.reader(memory.name).blobs([digest_of(b"small"), digest_of(large), "0" * 64]) == {
        digest_of(b"small"): pack(b"small"),
        digest_of(large): None,
    }
    assert opened.blobs.get(memory.name, digest_of(large)) == pack(large)
    with pytest.raises(StoreError):
        opened.blobs.get(f"{memory.name}-other", digest_of(large))


@pytest.mark.parametrize("damage", [b"", b"noise", pack(b"other data")], ids=["empty", "noise", "swapped"])
def test_a_damaged_blob_is_reported_and_the_rest_stays_readable(opened, memory, damage):
    result = memory.session("chat").tool("get", {}, os.urandom(2 * INLINE_BYTES))
    opened.blobs.put(memory.name, result.sha256, damage)
    with pytest.raises(StoreError, match="damaged"):
        memory.read(result.id)
    assert memory.read(result.call) == "{}"


def test_a_closed_store_says_so(store, namespace):
    with Memory.open(store, namespace=namespace) as memory:
        session = memory.session("chat")
    memory.close()
    with pytest.raises(StoreError, match="closed"):
        session.message("user", "hi")


def test_holders_are_the_events_with_a_payload(memory, opened):
    for each in (memory.namespace(f"{memory.name}-twin"), memory):
        for text in ("same", "other", "same"):
            each.session("s").message("user", text)
    digest = digest_of(b"same")
    assert opened.reader(memory.name).holders([digest, digest_of(b"unknown")]) == {digest: [1, 3]}


def test_mentions_stop_at_a_given_step(memory, opened):
    for _ in range(3):
        memory.session("s").message("user", "about order_17")
    found = opened.write(memory.name, lambda transaction: transaction.mentions(["order_17"], "s", 5, 2))
    assert ids(found["order_17"]) == ["e2", "e1"]


def test_a_revised_event_loses_its_own_edges_and_a_payload_that_only_it_had(memory, opened):
    first, second, third = (memory.session("s").tool("get", {}, f"order_{n}") for n in range(3))
    kept = Edge("RESULT_OF", second.id, second.call, second.seq)

    def revise(transaction):
        transaction.revise(Changes(transaction.head(), events=[tombstone(second, None, None)], edges=[kept]))

    opened.write(memory.name, revise)
    reader = opened.reader(memory.name)
    assert reader.edges([second.id], EDGE_TYPES, "out", 9) == [kept]
    assert [edge.source for edge in reader.edges([second.id], EDGE_TYPES, "in", 9)] == [third.id]
    assert ids(reader.touching([first.topic])[first.topic]) == [first.id, third.id]
    assert list(reader.blobs([first.sha256, second.sha256])) == [first.sha256]


def test_scrubbing_raises_the_epoch_and_keeps_the_keywords(memory, opened):
    for each in (twin := memory.namespace(f"{memory.name}-twin"), memory):
        each.session("s").message("user", "zebra")
    reader = opened.reader(memory.name)
    opened.scrub(memory.name)
    assert (reader.head().epoch, len(memory.search("zebra"))) == (1, 1)
    assert (len(twin.search("zebra")), opened.check()) == (1, [])
    assert opened.cache_folder(memory.name) != opened.cache_folder(twin.name)


def test_blobs_are_listed_and_deleted_by_namespace(opened, namespace):
    for name in (namespace, f"{namespace}-twin"):
        opened.blobs.put(name, digest := digest_of(b"data"), pack(b"data"))
    opened.blobs.delete(namespace, [digest, digest_of(b"missing")])
    assert [[*opened.blobs.digests(name)] for name in (namespace, f"{namespace}-twin")] == [[], [digest]]
