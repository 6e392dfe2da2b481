from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmem import InputError
from graphmem.model import limits
from graphmem.model.text import decode, encode, fingerprint, one_line, to_json, to_time

any_text = st.text(st.characters(codec=None, exclude_categories=()))


def nested(depth):
    data = 1
    for _ in range(depth):
        data = [data]
    return data


def test_json_has_one_form_that_keeps_non_ascii_characters():
    assert to_json({"b": "é", "a": None}) == to_json({"a": None, "b": "é"}) == '{"a": null, "b": "é"}'


def test_nesting_is_accepted_up_to_the_limit():
    assert to_json(nested(limits.NESTING)).count("[") == limits.NESTING


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 20_000])
def test_nesting_past_the_limit_is_refused(depth):
    with pytest.raises(InputError, match="nested"):
        to_json(nested(depth))


@pytest.mark.parametrize("data", [object(), {"raw": b"\xff"}, {(1, 2): 3}], ids=["object", "bytes", "key"])
def test_what_is_not_json_is_refused(data):
    with pytest.raises(InputError, match="not JSON"):
        to_json(data)


@given(any_text)
def test_any_text_survives_encoding(text):
    assert decode(encode(text)) == text


@given(any_text | st.binary())
def test_one_line_is_short_and_safe_to_print(payload):
    line = one_line(payload, 10)
    assert len(line) <= 10
    assert not {"\n", "\r", "\x1b", "\0"} & set(line.encode().decode())


def test_a_fingerprint_tells_where_its_parts_end():
    assert fingerprint("ab", "c") != fingerprint("a", "bc")


@pytest.mark.parametrize(
    "spelling",
    [
        *("2025-03-01", " 2025-03-01T00:00:00Z ", "2025-03-01T02:00:00+02:00", "2025/03/01", "1 March 2025"),
        *("Sat, 01 Mar 2025 00:00:00 GMT", date(2025, 3, 1), 1740787200),
    ],
)
def test_a_time_may_be_spelled_in_many_ways(spelling):
    assert to_time(spelling) == datetime(2025, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("value", ["03/01/2025", "March 1", "soon", "", 1e30, float("nan"), None])
def test_a_time_that_is_ambiguous_or_no_time_is_refused(value):
    with pytest.raises(InputError, match="not a time"):
        to_time(value)


def test_keys_of_mixed_types_become_text():
    assert to_json({"b": 1, 404: 2}) == '{"404": 2, "b": 1}'
