import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from graphmem import InputError


def test_a_match_has_its_span_line_and_context(memory):
    result = memory.session("s").tool("read", {}, "één\r\ntwo 🙂 fee\r\nthree\nfour\n")
    [match] = memory.grep("fee", context=1)
    assert memory.read(result.id)[match.start : match.end] == match.text == "fee"
    assert (match.id, match.session, match.kind, match.tool) == (result.id, "s", "tool_result", "read")
    assert (match.line_number, match.line, match.column) == (2, "two 🙂 fee", 6)
    assert (match.before, match.after) == (("één",), ("three",))


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["ab", "b", "é", "🙂", "\ud83d", "\0", "\n", "é" * 200]), max_size=30))
def test_spans_and_lines_agree_with_the_text(embedded, pieces):
    text = "".join(pieces)
    event = embedded.session("s").message("user", text)
    matches = embedded.grep("ab", first=event.seq)
    assert [match.start for match in matches] == [n for n in range(len(text)) if text.startswith("ab", n)]
    for match in matches:
        assert match.line_number == text.count("\n", 0, match.start) + 1
        assert match.line.startswith("ab", match.column)


def test_spans_of_bytes_count_bytes(memory):
    memory.session("s").tool("dump", {}, b"\xff\xc3\xa9\0key")
    [match] = memory.grep("key")
    assert (match.start, match.end, match.text) == (4, 7, b"key")


def test_a_match_never_splits_a_character(embedded):
    embedded.session("s").message("user", "é🙂")
    assert [match.text for match in embedded.grep(r"\C")] == ["é", "🙂"]


def test_anchors_work_on_each_line_and_empty_matches_do_not_flood(embedded):
    embedded.session("s").message("user", "ab\n\nb\nxx\n")
    assert [match.line_number for match in embedded.grep("^b$")] == [3]
    assert [match.line_number for match in embedded.grep("^$")] == [2]
    assert [match.text for match in embedded.grep("x*")] == ["", "xx"]


def test_a_pathological_pattern_finishes_and_a_huge_line_is_clipped(embedded):
    embedded.session("s").tool("cat", {}, "a" * 2**20 + "!")
    matches = embedded.grep("(a+)+$")
    assert (matches, matches.partial) == ([], None)
    [match] = embedded.grep("!")
    assert match.line.startswith("…a")
    assert len(match.line) < 1_000


def test_a_literal_finds_its_escaped_spellings(embedded):
    session, text = embedded.session("s"), 'the "café" (C++)'
    for output in (text, {"note": text}, json.dumps(text)):
        session.tool("note", {}, output)
    assert len(embedded.grep(text.upper().replace("É", "é"), literal=True, ignore_case=True)) == 3


def test_a_partial_scan_says_where_to_go_on(memory):
    events = [memory.session("s").message("user", "same") for _ in range(3)]
    first = memory.grep("same", limit=2)
    assert first.partial.reason == "limit"
    rest = memory.grep("same", limit=1, first=first.partial.first)
    assert [match.id for match in first + rest] == [event.id for event in events]
    assert rest.partial is None
    assert "timeout" in str(memory.grep("same", timeout=0).partial)


def test_filters_and_the_past_narrow_the_scan(memory):
    one = memory.session("a").tool("run", {}, "failed", fields={"exit": 1})
    two = memory.session("b").tool("test", {}, "failed", fields={"exit": 2})
    for filters in ({"session": "b"}, {"tool": "test"}, {"fields": {"exit": 2}}, {"first": two.seq}):
        assert [match.id for match in memory.grep("failed", **filters)] == [two.id]
    assert [match.id for match in memory.as_of(one.id).grep("failed")] == [one.id]


@pytest.mark.parametrize("pattern", ["(", "(?=a)", "", "*a"])
def test_a_bad_pattern_is_refused(embedded, pattern):
    with pytest.raises(InputError, match="pattern"):
        embedded.grep(pattern)
