import difflib
import random
import re

import pytest

from graphmem import InputError, NotFoundError, Quote, State
from graphmem.evidence import unified


def diff(memory, before, after, **options):
    session = memory.session("s")
    return memory.diff(session.tool("t", {}, before).id, session.tool("t", {}, after).id, **options)


def test_text_gives_the_usual_unified_diff(memory):
    old = [f"line {n}\n" for n in range(30)]
    new = ["first\n", *old[:12], "other\n", *old[14:29]]
    found = diff(memory, "".join(old), "".join(new))
    assert found.text == "".join(difflib.unified_diff(old, new, "e2", "e4"))
    assert memory.diff("e4") == found


def test_a_diff_turns_the_old_text_into_the_new(monkeypatch):
    monkeypatch.setattr(unified, "_WINDOW", 7)
    chance = random.Random(1)
    for _ in range(300):
        old, new = ([chance.choice("abcd") for _ in range(chance.randrange(1, 40))] for _ in range(2))
        built, at = [], 0
        for line in unified.of_text("\n".join(old), "\n".join(new), 999).lines:
            if header := re.match(r"@@ -(\d+)", line):
                built += old[at : int(header[1]) - 1]
                at = int(header[1]) - 1
                continue
            if line[0] != "+":
                assert old[at] == line[1:]
                at += 1
            if line[0] != "-":
                built.append(line[1:])
        assert built + old[at:] == new


def test_json_is_compared_as_data(memory):
    assert diff(memory, '{"a": 1, "b": [2]}', '{"b":[2.0],\n"a":1}').equal
    before = {"rows": [{"id": 1}, {"id": 2, "ok": 1}], "a b": None}
    after = {"rows": [{"id": 0}, {"id": 1}, {"id": 2, "ok": True}]}
    assert diff(memory, before, after).text.splitlines()[2:] == [
        *('@@ ["a b"] @@', "-null"),
        *("@@ rows[0] @@", '+{"id": 0}'),
        *("@@ rows[2].ok @@", "-1", "+true"),
    ]


def test_huge_outputs_give_a_small_answer(embedded):
    rows = [f"row {n % 3}" for n in range(200_000)]
    changed = ["new", *rows[1:-1], "end"]
    found = diff(embedded, "\n".join(rows), "\n".join(changed))
    assert ("+new" in found.text, "+end" in found.text, found.truncated) == (True, True, False)
    found = diff(embedded, "a\n" * 200_000, "b\n" * 200_000, limit=10)
    assert (found.text.count("\n-a"), found.text.count("\n+b"), found.truncated) == (5, 5, True)
    found = diff(embedded, "x" * 10**6 + "old" + "y" * 999, "x" * 10**6 + "new" + "y" * 999)
    assert "xnewy" in found.text
    assert len(found.text) < 600


def test_bytes_and_line_ends_are_told_apart(embedded):
    found = diff(embedded, b"\xff\x00", b"\xff\x01")
    assert (found.compared_as, found.equal) == ("bytes", False)
    assert "+a␍" in diff(embedded, "a\n", "a\r\n").text
    assert not diff(embedded, "a\n", "a").equal


def test_two_moments_give_what_changed_between_them(memory):
    trip = memory.session("trip")
    price = trip.tool("price", {}, "costs $220")
    trip.tool("terms", {}, "no refunds")
    cites = [Quote(event=price.id, text="$220")]
    trip.update(add=[State(id="price", type="attribute", summary="$220", cites=cites)])
    trip.update(add=[State(id="plan", type="judgement", summary="Book A")])
    start = memory.seq
    cheaper = trip.tool("price", {}, "costs $160")
    trip.tool("terms", {}, "no refunds")
    trip.update(add=[State(id="plan-2", type="judgement", summary="Book B", supersedes=["plan"])])
    end = memory.seq
    trip.tool("price", {}, "costs $220")

    period = memory.diff(start, end)
    lists = (period.added, period.superseded, period.stale, period.recovered)
    assert [[state.id for state in each] for each in lists] == [["plan-2"], ["plan"], ["price"], []]
    assert [(each.previous, each.id) for each in period.results] == [(price.id, cheaper.id)]
    assert memory.as_of(end).diff(start) == period
    assert [state.id for state in memory.diff(end).recovered] == ["price"]
    assert memory.diff(start).results == []
    assert memory.diff("plan-2").text.endswith("-Book A\n+Book B\n")


def test_a_diff_that_makes_no_sense_is_refused(embedded):
    embedded.session("s").tool("t", {}, "x")
    with pytest.raises(InputError, match="earlier moment first"):
        embedded.diff(2, 1)
    with pytest.raises(InputError, match="superseded nothing"):
        embedded.diff("e2")
    with pytest.raises(NotFoundError, match="not an event or a state"):
        embedded.diff("e2", "nothing")
