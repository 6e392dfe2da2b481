import asyncio
import json
import random
import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytest.importorskip("langgraph")

import langsmith
from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from graphmem import GraphmemError, Memory, Quote, State
from graphmem.integrations.langgraph import GraphmemStore

langsmith.configure(enabled=False)

LABELS = ["a", "ab", "é /%"]
KEYS = ["k", "K", "", "e1", "two\nlines", "k" * 9_000]
LEAVES = [None, True, False, 0, 1, -2.5, 2**70, "", "1", "x", "日本\0\ud83d"]
USER = ("users", "u1")


def some_json(rng, depth=2):
    shape = rng.randrange(4) if depth else 0
    if shape == 2:
        return [some_json(rng, depth - 1) for _ in range(rng.randrange(3))]
    if shape == 3:
        return {name: some_json(rng, depth - 1) for name in rng.sample("pq", rng.randrange(3))}
    return rng.choice(LEAVES)


def some_filter(rng):
    bounds = {name: rng.randrange(5) for name in rng.sample(["$gt", "$gte", "$lt", "$lte"], 2)}
    other = {"p": {rng.choice(["$eq", "$ne"]): some_json(rng, 1)}}
    return rng.choice([None, {"n": bounds}, {"p": some_json(rng, 1)}, {"p": {}}, other, other | {"n": 1}])


def some_op(rng, written):
    def path(least, labels=LABELS):
        return tuple(rng.choices(labels, k=rng.randint(least, 2)))

    paging = {"limit": rng.choice([0, 1, 3, 100, 100]), "offset": rng.choice([0, 0, 1, 2])}
    # InMemoryStore creates a namespace when it is merely read, so gets keep to those that were written.
    kind = rng.choice("pppdggsssl" if written else "p")
    if kind == "p":
        return PutOp(path(1), rng.choice(KEYS), {"n": rng.randrange(5), rng.choice("pq"): some_json(rng)})
    if kind == "d":
        return PutOp(path(1), rng.choice(KEYS), None)
    if kind == "g":
        return GetOp(rng.choice(written), rng.choice(KEYS))
    if kind == "s":
        return SearchOp(path(0), some_filter(rng), **paging)
    sides = rng.sample(["prefix", "suffix"], rng.randrange(3))
    conditions = tuple(MatchCondition(side, path(1, [*LABELS, "*"])) for side in sides)
    return ListNamespacesOp(conditions, rng.choice([None, 0, 1, 2]), **paging)


def plain(result):
    if isinstance(result, Item):
        return type(result), result.namespace, result.key, json.dumps(result.value, sort_keys=True)
    return [*map(plain, result)] if isinstance(result, list) else result


@pytest.mark.parametrize("seed", range(2))
def test_random_operations_give_what_langgraphs_own_store_gives(memory, seed):
    rng, written, found = random.Random(seed), [], 0
    theirs, ours = InMemoryStore(), [GraphmemStore(memory), GraphmemStore(memory)]
    for _ in range(100):
        ops = [some_op(rng, written) for _ in range(rng.choice([1, 1, 4]))]
        written += (op.namespace for op in ops if isinstance(op, PutOp))
        expected = plain(theirs.batch(ops))
        assert plain(rng.choice(ours).batch(ops)) == expected, ops
        found += sum(map(bool, expected))
    assert found > 20
    assert plain(GraphmemStore(memory).search((), limit=999)) == plain(theirs.search((), limit=999))


def test_a_put_supersedes_and_a_delete_leaves_a_tombstone(memory):
    store = GraphmemStore(memory)
    store.put(USER, "home", {"city": "Lisbon"})
    first = store.get(USER, "home")
    quote = Quote(event=store.history(USER, "home")[0].id, text="Lisbon")
    memory.session("s").update(add=[State(id="home", type="attribute", summary="In Lisbon", cites=[quote])])
    store.put(USER, "home", {"city": "Porto"})
    second = store.get(USER, "home")
    assert second.created_at == first.created_at < second.updated_at
    assert [state.id for state in memory.stale()] == ["home"]
    store.delete(USER, "home")
    assert store.get(USER, "home") is None
    versions = [json.loads(memory.read(each.id)) for each in store.history(USER, "home")]
    assert versions == [{"city": "Lisbon"}, {"city": "Porto"}, None]
    assert store.history(USER, "other") == []


def test_values_may_be_empty_or_large_and_are_copies(memory):
    store, large = GraphmemStore(memory), {"text": "word " * 300_000}
    store.put(USER, "empty", {})
    store.put(USER, "large", large)
    store.get(USER, "empty").value["changed"] = True
    assert [item.value for item in store.search(USER)] == [{}, large]


def test_a_query_ranks_current_items_and_the_rest_follow(memory):
    store = GraphmemStore(memory)
    store.put(USER, "old", {"text": "plays tennis"})
    store.put(USER, "old", {"text": "gave up sport"})
    store.put(USER, "hidden", {"text": "tennis elbow"}, index=False)
    store.put(USER, "weak", {"text": "watches tennis", "kind": "tv"})
    for key in ("best", "twin"):
        store.put(USER, key, {"text": "playing tennis on clay"})
    store.put(("users", "u2"), "other", {"text": "playing tennis on clay"})

    found = store.search(USER, query="plays tennis on clay")
    assert [item.key for item in found] == ["best", "twin", "weak", "old", "hidden"]
    assert found[0].score == found[1].score > found[2].score > 0
    assert found[3].score is found[4].score is None
    assert store.search(USER, query="plays tennis on clay", offset=1, limit=2) == found[1:3]
    assert [item.key for item in store.search(USER, query="tennis", filter={"kind": "tv"})] == ["weak"]
    assert store.search(("nobody",), query="tennis") == []


def test_concurrent_puts_to_one_key_make_one_chain(memory, store):
    with Memory.open(store, namespace=memory.name) as other, ThreadPoolExecutor(6) as pool:
        stores = [GraphmemStore(memory), GraphmemStore(other)]
        [*pool.map(lambda n: stores[n % 2].put(USER, "k", {"n": n}), range(18))]
        values = [json.loads(memory.read(each.id)) for each in stores[0].history(USER, "k")]
        assert sorted(value["n"] for value in values) == [*range(18)]
        assert [each.get(USER, "k").value for each in stores] == [values[-1]] * 2


def test_async_calls_leave_the_event_loop_free(embedded, monkeypatch):
    store, batch, threads = GraphmemStore(embedded), GraphmemStore.batch, set()
    monkeypatch.setattr(GraphmemStore, "batch", lambda *a: threads.add(threading.get_ident()) or batch(*a))
    asyncio.run(store.aput(USER, "k", {"n": 1}))
    assert asyncio.run(store.aget(USER, "k")).value == {"n": 1}
    assert threads
    assert threading.get_ident() not in threads


def test_an_item_without_a_number_fails_a_comparison(embedded):
    store = GraphmemStore(embedded)
    store.batch([PutOp(USER, key, value) for key, value in {"a": {}, "b": {"n": "x"}, "c": {"n": 2}}.items()])
    assert [item.key for item in store.search(USER, filter={"n": {"$gt": 1}})] == ["c"]


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        (PutOp(USER, "k", {"f": object()}), "not JSON data"),
        (PutOp(USER, "k", [1]), "must be a dict"),
        (PutOp(USER, "k", {}, ttl=5), "nothing in this store expires"),
        (SearchOp(USER, {"n": {"$in": [1]}}), "not a filter's operator"),
        (SearchOp(USER, {"n": {"$gt": "soon"}}), "take a number"),
        (SearchOp(USER, limit=-1), "at least 0"),
    ],
)
def test_a_batch_with_a_bad_operation_writes_nothing(embedded, op, cause):
    store = GraphmemStore(embedded)
    store.put(USER, "n", {"n": 1})
    with pytest.raises(GraphmemError, match=cause):
        store.batch([PutOp(USER, "good", {}), op])
    assert store.get(USER, "good") is None


def test_the_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/langgraph_store.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.startswith("Now: Lives in Porto")
    assert "Lisbon" in printed


@pytest.mark.parametrize("part", ["id", "call"])
def test_forgetting_the_last_put_does_not_bring_back_the_one_before(embedded, part):
    store = GraphmemStore(embedded)
    for value in range(3):
        store.put(USER, "city", {"value": value})
    store.put(USER, "name", {"value": "kept"})
    embedded.forget(*(getattr(put, part) for put in store.history(USER, "city")[1:]))
    for each in (store, GraphmemStore(embedded)):
        assert [item.key for item in each.search(USER)] == ["name"]
    store.put(USER, "city", {"value": "again"})
    assert store.get(USER, "city").value == {"value": "again"}
