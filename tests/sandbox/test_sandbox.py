import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import pytest

from graphmem import State
from graphmem.model.errors import InputError, QueryError, StoreError
from graphmem.model.events import Draft
from graphmem.sandbox import running as sandbox
from graphmem.sandbox.host import Host


def failure(memory, code, **limits):
    with pytest.raises(QueryError) as caught:
        memory.python(code, **limits)
    return str(caught.value)


def fill(memory, payloads):
    memory._log.append([Draft(session="s", kind="reasoning", payload=each) for each in payloads])


@pytest.fixture
def trip(memory):
    session = memory.session("trip")
    session.message("user", "Find a hotel")
    first = session.tool("terms", {"hotel": "A"}, "A costs $200", fields={"price": 200})
    session.update(add=[State(id="price-a", type="attribute", summary="A costs $200", cites=[first.id])])
    session.tool("terms", {"hotel": "B"}, "B costs $150", fields={"price": 150})
    return memory


def test_each_function_gives_what_the_facade_gives(trip):
    code = """
print("looking")
(
    [(e.id, e["arguments"], read(e)) for e in events(kind="tool_result", newest_first=True)],
    [(s.id, s.cites[0].event) for s in states()],
    get("price-a").summary,
    [m.text for m in grep(r"\\$\\d+", tool="terms")],
    [h["id"] for h in search("costs")],
    [n.id for n in trace(states()[0]).nodes],
)"""
    result = trip.python(code)
    assert result.value == (
        [("e6", {"hotel": "B"}, "B costs $150"), ("e3", {"hotel": "A"}, "A costs $200")],
        [("price-a", "e3")],
        "A costs $200",
        ["$200", "$150"],
        [hit.id for hit in trip.search("costs")],
        [node.id for node in trip.trace("price-a").nodes],
    )
    assert (result.output, result.text, result.truncated) == ("looking\n", f"looking\n{result.value}", False)


def test_changes_gives_where_a_field_changed(trip):
    code = '[(c.id, c.before, c.after) for c in changes("price", kind="tool_result")][-1]'
    assert trip.python(code).value == ("e6", 200, 150)


def test_records_act_as_dicts_and_come_back_as_plain_data(trip):
    code = """
import json
id = list = str = dict = type = None
e = get("e3")
assert "tool" in e and e.get("nothing", 1) == 1 and e == get(e) and len({e, get("e3")}) == 1
assert read({"id": "e3"}) == read(e) and json.loads(json.dumps(e.to_dict()))["id"] == "e3"
[e, trace(e), states()]"""
    event, traced, [state] = json.loads(json.dumps(trip.python(code).value))
    assert (event["fields"], traced["nodes"][0], state["id"]) == ({"price": 200}, event, "price-a")


def test_code_sees_nothing_after_the_step_of_its_view(trip):
    past = trip.as_of(3)
    code = '[e.id for e in events(last=99)], states(), grep("150"), search("150"), read("e1"), read("e3")'
    assert past.python(code).value == (["e1", "e2", "e3"], [], [], [], "Find a hotel", "A costs $200")
    for name in ("read", "get"):
        assert "as of step 3" in failure(past, f'{name}("e1"), {name}("e2"), {name}("e6")')


def test_a_loop_over_thousands_of_events_reads_in_batches(memory, monkeypatch):
    fill(memory, [f"row {n}" for n in range(5_000)])
    calls = []
    answer = Host.answer
    monkeypatch.setattr(Host, "answer", lambda *args, **kw: calls.append(1) or answer(*args, **kw))
    for order in ("events()", "reversed(events())", "[f'e{n}' for n in range(1, 5001)]"):
        calls.clear()
        code = f"sum(int(read(e)[4:]) for e in {order})"
        assert memory.python(code, timeout=60).value == sum(range(5_000))
        assert len(calls) < 20


def test_host_calls_are_limited_by_time_alone(embedded):
    assert embedded.python("sum(len(states()) + 1 for _ in range(1500))", timeout=60).value == 1500


def test_a_log_larger_than_the_memory_limit_can_be_read_through(embedded):
    fill(embedded, [f"{n:03}" + " " * 200_000 for n in range(100)] + [" " * 3_000_000])
    code = "sum(int(read(e)[:3]) for e in events(last=100))"
    assert embedded.python(code, memory_mb=8).value == sum(range(100))
    assert "at most 2 MB" in failure(embedded, 'read("e101")', memory_mb=8)
    assert "at most 2 MB" in failure(embedded, 'grep(" ")', memory_mb=8)
    assert embedded.python('len(grep(" ", limit=5))', memory_mb=8).value == 5


def test_awkward_payloads_cross_with_their_spans_intact(memory):
    session = memory.session("s")
    session.tool("t", {"k\ud83d": "\ud83d"}, "a\ud83d\x00\x1b[0m end", fields={"f": "\udc00"})
    session.tool("t", {}, b"\xff\x00")
    code = """
[m] = grep("end")
print(read(m))
[read(e) for e in events(kind="tool_result")], read(m)[m.start:m.end], get(m).fields, "\ud83d"
"""
    result = memory.python(code)
    assert result.value == (["a\ufffd\x00\x1b[0m end", b"\xff\x00"], "end", {"f": "\ufffd"}, "\ufffd")
    assert not {"\x00", "\x1b"} & set(result.text)


RUNAWAYS = [
    ("while True: pass", "time limit of 0.3 s"),
    ("import time\nwhile True: time.sleep(5)", "time limit of 0.3 s"),
    ("while True:\n try: events()\n except BaseException: pass", "time limit of 0.3 s"),
    ("'x' * 10**10", "memory limit of 16 MB"),
    ("a = []\nwhile True: a.append('x' * 9999 + str(len(a)))", "memory limit of 16 MB"),
    ("a = [1]\nfor _ in range(60): a = [a, a]\na", "cannot be returned"),
    ("a = []\nfor _ in range(900): a = [a]\na", "nested more than"),
    ("while True: print('x' * 9999)", "printed more than"),
    ("def f(): f()\nf()", "RecursionError"),
    ("import json, os", "no files, environment or network"),
    ("from os import environ", "no files, environment or network"),
    ("import socket", "You can import re"),
]


def test_runaway_code_ends_in_a_clear_error_and_the_memory_stays_usable(trip):
    for code, cause in RUNAWAYS:
        assert cause in failure(trip, code, timeout=0.3 if "time" in cause else 20, memory_mb=16), code
    written = trip.session("trip").message("user", "still here")
    assert trip.python(f"read({written.id!r})").value == "still here"


def test_files_can_be_neither_read_nor_written(memory, tmp_path):
    old, new = tmp_path / "old.txt", tmp_path / "new.txt"
    old.write_text("text")
    for code in (
        f"open({str(old)!r}).read()",
        f"open({str(new)!r}, 'w').write('x')",
        f"from pathlib import Path\nPath({str(old)!r}).read_text()",
    ):
        assert "no files" in failure(memory, code)
    assert not new.exists()


def test_time_spent_on_the_host_counts(embedded, monkeypatch):
    monkeypatch.setattr(Host, "states", lambda _: time.sleep(0.9) or [])
    code = "states()\nimport time\nt = time.time()\nwhile time.time() < t + 0.8: pass"
    assert "time limit of 1 s" in failure(embedded, code, timeout=1)


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        ("print('so far')\ndef f():\n    return 1 / 0\nf()", ["line 3, `return 1 / 0`", "Zero", ":\nso far"]),
        ("x = 1\nx = (", ["line 2", "SyntaxError"]),
        ("def f():\n    yield 1", ["line 2", "Build a list"]),
        ("x = 1\nread('e99')", ["line 2", "nothing has the id 'e99'"]),
        ("events(type='x')", ["not a filter; choose from session"]),
        ("events('message')", ["by name"]),
        ("events(first='e1')", ["first must be int"]),
        ("events()[0].content", ["read(e) gives its text"]),
        ("events()[0]['score']", ["e.fields"]),
        ("import json\njson.dumps(events())", ["to_dict()"]),
        ("dict(get('e1'))", ["to_dict()"]),
        ("read(events())", ["takes one record"]),
        ("d = {1: 2}\nmax(d, key=d.get)", ["key=lambda"]),
        ("memory.events()", ["functions are events, read"]),
    ],
)
def test_an_error_says_where_why_and_what_to_do(embedded, code, parts):
    fill(embedded, ["one"])
    message = failure(embedded, code)
    assert [part for part in parts if part not in message] == [], message


def test_a_failing_store_is_not_blamed_on_the_code(embedded, monkeypatch):
    def fail(_):
        raise StoreError("the store is gone")

    monkeypatch.setattr(Host, "states", fail)
    with pytest.raises(StoreError, match="is gone"):
        embedded.python("try: states()\nexcept Exception: pass")


def test_long_output_is_cut_and_leaves_room_for_the_value(embedded):
    result = embedded.python("print('x' * 500)\n42", max_output=50)
    assert (result.value, result.output, result.truncated) == (42, "x" * 50, True)
    assert result.text == "x" * 47 + "\n42\n[454 more characters were cut; ask for less]"


@pytest.mark.parametrize(
    "limit", [{"timeout": 0}, {"timeout": float("nan")}, {"memory_mb": 0}, {"max_output": 0}]
)
def test_a_limit_cannot_be_switched_off(embedded, limit):
    with pytest.raises(InputError, match=next(iter(limit))):
        embedded.python("1", **limit)


@pytest.mark.skipif(os.name != "posix", reason="signal 0 tests for a process only on POSIX")
def test_threads_run_apart_and_leave_no_process(trip, monkeypatch):
    workers = set()
    collect = sandbox._Run._print
    monkeypatch.setattr(sandbox._Run, "_print", lambda r, *args: workers.add(r._worker) or collect(r, *args))
    with ThreadPoolExecutor(4) as pool:
        flood = pool.submit(failure, trip, "while True: print('x' * 9999)")
        results = pool.map(lambda n: trip.python(f"print({n})\nread('e3')").text, range(6))
        assert list(results) == [f"{n}\nA costs $200" for n in range(6)]
        assert "printed more than" in flood.result()
    assert len(workers - {None}) == 7
    for worker in workers - {None}:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


ARC = """
rises = [c.fields["action"] for c in changes("score") if c.after > c.before]
old, new = [read(e).split("[settled]")[-1].split() for e in events(kind="tool_result", limit=4)[2:]]
rises, [(y, x) for y in range(64) for x in range(64) if old[y][x] != new[y][x]]
"""


@pytest.mark.parametrize("game", ["ar25", "ft09", "lp85"])
def test_code_finds_where_the_score_rose_and_diffs_two_boards(memory, data, game):
    folder = data / "prolong-arc" / game
    memory.import_file(folder / "logs.txt")
    rises, cells = memory.python(ARC, timeout=60).value

    played = json.loads((folder / "scorecard.json").read_text())["environments"][0]["runs"][-1]
    assert rises == list(accumulate(played["level_actions"]))
    actions = (folder / "logs.txt").read_text().split("[POST-ACTION BOARD STATE]")[3:5]
    old, new = ("".join(each.split("[settled]")[-1].split()[:64]) for each in actions)
    assert cells == [divmod(n, 64) for n in range(64 * 64) if old[n] != new[n]] != []
