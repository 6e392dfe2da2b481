"""A store grows with what is new to it, not with how often it is told."""

import random
import sqlite3

import pytest

from graphmem import Memory
from graphmem.log.sources import RECENT_EVENTS


def test_one_large_output_stored_a_thousand_times_takes_under_five_megabytes(tmp_path):
    chance = random.Random(0)
    output = "\n".join(
        f"order_{chance.getrandbits(40)} shipped to {chance.getrandbits(17)}" for _ in range(30_000)
    )
    output = output[:1_000_000]
    assert len(output) == 1_000_000
    with Memory.open(tmp_path) as memory:
        results = [memory.session(f"run-{n // 10}").tool("orders", {"try": n}, output) for n in range(1_000)]
        assert memory.read(results[0].id) == memory.read(results[-1].id) == output
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 5_000_000


@pytest.fixture
def work(monkeypatch):
    """How many instructions SQLite runs during a call, which unlike its time is the same on every machine."""
    connect, ticks = sqlite3.connect, []

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: ticks.append(None), 1)
        return connection

    def measure(call):
        ticks.clear()
        call()
        return len(ticks)

    monkeypatch.setattr(sqlite3, "connect", counting)
    return measure


def test_a_value_costs_no_more_to_trace_for_the_agents_repeating_it(work, tmp_path):
    with Memory.open(tmp_path) as memory:
        session = memory.session("long")
        task = session.message("user", "Work in /srv/shop_42")

        def call():
            session.tool("list", {"folder": "/srv/shop_42"}, "Nothing")

        def work_after(calls):
            for _ in range(calls):
                call()
            # Now and then a write merges the keyword index.
            return min(work(call) for _ in range(3))

        early = work_after(RECENT_EVENTS)
        assert 0 < work_after(2 * RECENT_EVENTS) < 1.2 * early
        assert [edge.target for edge in memory.trace(f"e{memory.seq - 1}").edges] == [task.id]
