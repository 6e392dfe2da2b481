import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmem import InputError, Quote
from graphmem.model import limits
from graphmem.model.text import to_json
from graphmem.rules.quotes import locate, resolve


def span(payload, **quote):
    resolved = resolve(Quote(event="e1", **quote), payload)
    return resolved.start, resolved.end


def test_spans_count_characters_of_text_and_bytes_of_bytes():
    assert span("é€ $80", text="$80") == (3, 6)
    assert span("é€ $80".encode(), text="$80") == (6, 9)


@given(st.text(min_size=1))
def test_a_plain_quote_is_found_in_json_however_it_was_escaped(text):
    assert locate(text, to_json([text]))
    assert locate(text, json.dumps([text]))


@given(st.text(min_size=1))
def test_an_escaped_quote_is_found_in_plain_text(text):
    assert locate(json.dumps(text)[1:-1], text)


@given(st.text(min_size=1))
def test_a_quote_escaped_to_ascii_is_found_in_the_fixed_form_of_json(text):
    assert locate(json.dumps(text)[1:-1], to_json([text]))


def test_a_stored_quote_has_the_payloads_own_spelling():
    assert resolve(Quote(event="e1", text='say "hi"'), to_json(['say "hi"'])).text == r"say \"hi\""


def test_a_start_chooses_among_repeats():
    assert span("ab ab", text="ab") == (0, 2)
    assert span("ab ab", text="ab", start=3) == (3, 5)


def test_without_text_or_span_the_whole_event_is_cited():
    assert resolve(Quote(event="e1"), "abc") == Quote(event="e1", start=0, end=3)


def test_a_span_of_invalid_utf8_can_be_found_again():
    quote = resolve(Quote(event="e1", start=1, end=3), b"a\xff\xfez")
    assert locate(quote.text, b"..\xff\xfe") == (2, 4)


@pytest.mark.parametrize(
    "quote",
    [
        {"text": "$90"},
        {"text": "COSTS"},
        {"text": ""},
        {"text": "$80", "start": 2},
        {"text": "$80", "end": 4},
        {"start": 3, "end": 3},
        {"start": 0, "end": 99},
    ],
)
def test_a_quote_that_the_event_does_not_bear_out_is_refused(quote):
    with pytest.raises(InputError, match="e1"):
        span("costs $80", **quote)


def test_a_quote_past_the_limit_is_refused():
    with pytest.raises(InputError, match="as a whole"):
        span("x" * (limits.QUOTE_CHARS + 2), start=1)
