"""Work on one part of a memory does not read the rest, whichever plans the database favours."""

import io
import json
from uuid import uuid4

import pytest

from graphmem import Memory, State
from graphmem.context import render
from graphmem.log.sources import RECENT_EVENTS
from graphmem.summary import summarising
from graphmem.summary.excerpts import Bounds
from tests.support.meter import Meter


@pytest.fixture(scope="module")
def work():
    with pytest.MonkeyPatch.context() as patch:
        yield Meter(patch)


def transcript(sessions):
    """A request, a call and its result in each of these sessions."""
    lines = []
    for name in sessions:
        said = [
            ("user", {"type": "text", "text": f"Where is {name}?"}),
            ("assistant", {"type": "tool_use", "id": "1", "name": "track", "input": {"id": name}}),
            ("user", {"type": "tool_result", "tool_use_id": "1", "content": f"In van_{name}"}),
        ]
        about = {"sessionId": name, "timestamp": "2026-01-05T10:00:00Z"}
        lines += ({"type": role, **about, "message": {"content": [block]}} for role, block in said)
    return io.BytesIO("\n".join(map(json.dumps, lines)).encode())


def add_crowd(memory, numbers):
    memory.import_file(transcript(f"parcel_{n}" for n in numbers))
    for n in numbers[::5]:
        states = [State(id=f"seen-{n + k}", type="knowledge", summary="A van") for k in range(5)]
        memory.session(f"parcel_{n}").update(add=states)


def add_story(memory):
    trip = memory.session("trip")
    trip.message("user", "Book hotel_42")
    price = trip.tool("price", {"hotel": "hotel_42"}, "It costs $220")
    trip.update(add=[State(id="price", type="attribute", summary="It costs $220", cites=[price.id])])
    trip.update(add=[State(id="book", type="judgement", summary="Book it", derived_from=["price"])])
    trip.tool("price", {"hotel": "hotel_42"}, "It costs $160", fields={"nights": 1})


@pytest.fixture(scope="module", params=["embedded", pytest.param("neo4j", marks=pytest.mark.neo4j)])
def memories(request, work, tmp_path_factory):
    """The same story amid a small crowd of other sessions, and amid one four times as large."""
    store = request.getfixturevalue("neo4j_uri") if request.param == "neo4j" else tmp_path_factory.mktemp("s")
    found = [Memory.open(store, namespace=uuid4().hex) for _ in range(2)]
    for memory, size in zip(found, (60, 240), strict=True):
        add_crowd(memory, range(size))
        add_story(memory)
        add_crowd(memory, range(size, 2 * size))
    yield found
    for memory in found:
        memory.close()


def result_of(memory):
    return memory.get("price").cites[0].event


TASKS = {
    "a session's events": lambda memory: list(memory.events(session="trip")),
    "a session's results": lambda memory: list(memory.events(session="trip", kind="tool_result", last=10**6)),
    "the newest event": lambda memory: list(memory.events(newest_first=True, limit=1)),
    "a session's states": lambda memory: list(memory.states(session="trip")),
    "a session's requests": lambda memory: memory.requests(session="trip"),
    "stale": lambda memory: memory.stale(),
    "trace": lambda memory: memory.trace("book"),
    "impact": lambda memory: memory.impact(result_of(memory)),
    "history": lambda memory: memory.history(result_of(memory)),
    "timeline": lambda memory: memory.timeline("hotel_42"),
    "related": lambda memory: memory.related("price"),
    "path": lambda memory: memory.path("book", "entity:hotel_42"),
    "diff": lambda memory: memory.diff(memory.history(result_of(memory))[-1].id),
    "audit": lambda memory: memory.audit(session="trip"),
    "changes": lambda memory: memory.changes("nights", session="trip"),
    "grep": lambda memory: memory.grep("costs", session="trip"),
    "search": lambda memory: memory.search("what does the hotel cost?"),
    "search in a session": lambda memory: memory.search("hotel costs", session="trip", pattern="costs"),
    "context": lambda memory: memory.session("trip").context(500),
    "an isolated context": lambda memory: memory.session("alone", isolated=True).context(500),
    "context for a query": lambda memory: memory.session("trip").context(500, query="hotel"),
    "a session's summary": lambda memory: memory.summary("trip"),
    "the summary of all": lambda memory: memory.summary(budget=500),
    "disclose a state": lambda memory: memory.session("trip").disclose("price", level=2),
    "disclose an event": lambda memory: memory.session("trip").disclose(result_of(memory), level=1),
    "disclose a request": lambda memory: memory.session("trip").disclose(
        memory.get("price").request, level=1
    ),
    "write": lambda memory: memory.session("trip").tool("price", {"hotel": "hotel_42"}, "It costs $160"),
    "update": lambda memory: memory.session("parcel_0").update(
        add=[State(id="again", type="knowledge", summary="Van 0", cites=["e3"], supersedes=["seen-0"])]
    ),
    "compact": lambda memory: memory.session("trip").compact([{"role": "user", "content": "Book hotel_42"}]),
    "import": lambda memory: memory.import_file(transcript(["one_more"])),
}


@pytest.mark.parametrize("task", TASKS)
def test_other_sessions_add_no_work(work, memories, task, monkeypatch):
    # The profile reads a fixed number of prompts, which the smaller memory must have too.
    monkeypatch.setattr(render, "_FEWEST_PROMPTS", 100)
    small, large = (work(TASKS[task], memory) for memory in memories)
    assert 0 < large < 1.5 * small


def test_a_longer_session_adds_no_work_to_its_summary(work, memories, monkeypatch):
    monkeypatch.setattr(summarising, "BOUNDS", Bounds(latest=10, requests=20, changes=5))
    memory = memories[0]

    def summary_after(name, reads):
        steps = [("Write", {"file_path": "/r/first.py", "content": "x"})]
        steps += (("Read", {"file_path": f"/r/{n}.py"}) for n in range(reads))
        messages = [{"role": "user", "content": "Tidy up"}]
        for n, (tool, given) in enumerate(steps):
            call = {"type": "tool_use", "id": f"t{n}", "name": tool, "input": given}
            result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": "ok"}
            messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
        memory.import_file(io.BytesIO(json.dumps(messages).encode()), session=name)
        return work(memory.summary, name)

    assert 0 < summary_after("longer", 250) < 1.1 * summary_after("shorter", 25)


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
