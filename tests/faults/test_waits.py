"""No wait is without end, and a retry logs nothing twice. The limits are shortened; nothing is timed."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from graphmem import Memory, State, StoreError
from graphmem.stores import locks
from graphmem.stores.neo4j import waits
from graphmem.stores.protocol import Changes
from tests.support.bolt_proxy import BoltProxy

# Far more than the shortened limits, and less than those of the driver and of SQLite.
NEVER = 60


@pytest.fixture
def proxy(neo4j_uri):
    with BoltProxy(neo4j_uri) as running:
        yield running


@pytest.fixture
def proxied(proxy, namespace):
    with Memory.open(proxy.uri, namespace=namespace) as memory:
        memory.session("chat").message("user", "first")
        yield memory


@pytest.fixture
def soon():
    """Runs a call, and fails the test if it hangs."""
    pool = ThreadPoolExecutor()
    yield lambda *call: pool.submit(*call).result(NEVER)
    pool.shutdown(wait=False)


def texts(memory):
    return [memory.read(event.id) for event in memory.events()]


@contextmanager
def suspended_in_a_write(memory):
    """A write that has its lock and goes no further until the block ends. Gives its attempts."""
    locked, resumed, attempts = threading.Event(), threading.Event(), []

    def work(transaction):
        attempts.append(transaction.head().seq)
        locked.set()
        resumed.wait(NEVER)
        transaction.apply(Changes(transaction.head()._replace(epoch=7)))

    with ThreadPoolExecutor() as pool:
        write = pool.submit(memory._log.store.write, memory.name, work)
        assert locked.wait(NEVER)
        try:
            yield attempts
        finally:
            resumed.set()
        write.result()


@pytest.mark.parametrize("holder", ["another client", "another thread"])
def test_a_write_gives_up_on_a_locked_folder(tmp_path, monkeypatch, soon, holder):
    monkeypatch.setattr(locks, "WAIT_SECONDS", 0.2)
    with Memory.open(tmp_path) as memory, Memory.open(tmp_path) as other:
        with suspended_in_a_write(other if holder == "another client" else memory):
            with pytest.raises(StoreError, match="locked by another writer"):
                soon(memory.session("chat").message, "user", "refused")
            assert texts(memory) == []
        memory.session("chat").message("user", "kept")
        assert texts(memory) == ["kept"]


def test_a_write_gives_up_on_a_namespace_that_stays_locked(neo4j, monkeypatch, soon):
    neo4j.session("chat").message("user", "first")
    with suspended_in_a_write(neo4j), monkeypatch.context() as patch:
        patch.setattr(waits, "BRIEF_SECONDS", 0.2)
        patch.setattr(waits, "GRACE_SECONDS", 1)
        patch.setattr(locks, "WAIT_SECONDS", 0.2)
        with pytest.raises(StoreError, match="locked by another writer"):
            soon(neo4j.session("chat").message, "user", "refused")
    assert texts(neo4j) == ["first"]


def test_a_suspended_client_loses_the_lock_and_writes_once_it_is_resumed(neo4j, monkeypatch, soon):
    neo4j.session("chat").message("user", "first")
    monkeypatch.setattr(waits, "BRIEF_SECONDS", 1)
    with suspended_in_a_write(neo4j) as attempts:
        soon(neo4j.session("chat").message, "user", "second")
    assert (attempts[0], attempts[-1]) == (1, 2)
    assert texts(neo4j) == ["first", "second"]
    assert neo4j._log.view().head().epoch == 7


@pytest.mark.parametrize("use", [texts, lambda memory: memory.session("chat").message("user", "lost")])
def test_a_paused_server_is_an_error_until_it_goes_on(proxy, namespace, monkeypatch, soon, use):
    monkeypatch.setattr(waits, "CONNECT_SECONDS", 2)
    with Memory.open(proxy.uri, namespace=namespace) as memory:
        memory.session("chat").message("user", "first")
        with monkeypatch.context() as patch:
            for limit in ("BRIEF_SECONDS", "GRACE_SECONDS", "RETRY_SECONDS"):
                patch.setattr(waits, limit, 0.1)
            proxy.flowing.clear()
            with pytest.raises(StoreError, match=f"cannot reach Neo4j at {proxy.uri}"):
                soon(use, memory)
        proxy.flowing.set()
        assert texts(memory) == ["first"]


def test_a_slow_query_is_not_taken_for_a_paused_server(proxied, proxy, monkeypatch):
    for limit in ("BRIEF_SECONDS", "GRACE_SECONDS"):
        monkeypatch.setattr(waits, limit, 0.001)
    before = proxy.connections
    slow = "UNWIND range(1, 500000) AS n RETURN count(n) AS count"
    assert proxied._log.store._server.read(slow, {})[0]["count"] == 500_000
    assert proxy.connections == before + 1


@pytest.mark.parametrize("cuts", [["before"], ["after"], ["after", "before", "after"]], ids=" ".join)
def test_a_write_whose_commit_is_cut_off_is_logged_once(proxied, proxy, cuts):
    chat = proxied.session("chat")
    proxy.cuts += cuts
    assert chat.message("user", "second").id == "e2"
    proxy.cuts += cuts
    assert chat.update(add=[State(id="once", type="knowledge", summary="Once")]).added == ("once",)
    assert (proxy.cuts, proxied.seq) == ([], 3)


def test_work_that_was_committed_unheard_is_not_done_again(proxy, namespace):
    def raise_epoch(transaction):
        head = transaction.head()
        transaction.apply(Changes(head._replace(epoch=head.epoch + 1)))
        return head.epoch

    with Memory.open(proxy.uri) as memory:
        store = memory._log.store
        proxy.cuts.append("after")
        assert store.write(namespace, raise_epoch) == 0
        assert (proxy.cuts, store.reader(namespace).head().epoch) == ([], 1)


def cluster(proxy, **roles):
    return {role: [proxy.address] for role in ("ROUTE", "READ", "WRITE")} | roles


def test_a_hung_follower_is_passed_over(proxy, namespace, monkeypatch):
    monkeypatch.setattr(waits, "CONNECT_SECONDS", 1.5)
    with socket.create_server(("127.0.0.1", 0)) as hung:
        follower = f"127.0.0.1:{hung.getsockname()[1]}"
        proxy.tables += [cluster(proxy, READ=[follower]), cluster(proxy, READ=[follower, proxy.address])]
        with Memory.open(f"neo4j://{proxy.address}", namespace=namespace) as memory:
            memory.session("chat").message("user", "kept")
            assert [texts(memory) for _ in range(5)] == [["kept"]] * 5
        hung.setblocking(False)
        hung.accept()[0].close()


@pytest.mark.parametrize("vacant", [["WRITE"], ["WRITE", "READ"]], ids=" ".join)
def test_a_memory_opens_and_writes_during_an_election(proxy, namespace, vacant):
    proxy.tables += [*[cluster(proxy, **{role: [] for role in vacant})] * 4, cluster(proxy)]
    with Memory.open(f"neo4j://{proxy.address}", namespace=namespace) as memory:
        memory.session("chat").message("user", "kept")
        assert texts(memory) == ["kept"]
    assert len(proxy.tables) == 1


def test_a_batch_that_outlasts_its_transaction_writes_nothing(neo4j, monkeypatch, soon):
    chat = neo4j.session("chat")
    chat.message("user", "first")
    monkeypatch.setattr(waits, "BRIEF_SECONDS", 1)

    def overlong():
        with neo4j.batch():
            chat.message("user", "lost")
            soon(chat.message, "user", "second")

    with pytest.raises(StoreError):
        overlong()
    assert texts(neo4j) == ["first", "second"]
