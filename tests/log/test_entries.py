import pytest

from graphmem import InputError
from graphmem.log.admission import Proposal
from graphmem.log.entries import entry_of
from graphmem.model import limits
from graphmem.model.events import Draft


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"session": ""}, "blank"),
        ({"kind": "note"}, "kind"),
        ({"role": 7}, "role"),
        ({"tool": "x" * (limits.NAME_CHARS + 1)}, "tool"),
        ({"fields": [1]}, "dict"),
        ({"fields": {"log": "x" * 100}}, "fields have at most"),
        ({"payload": "é" * 501}, "payload has at most"),
        ({"kind": "tool_call", "payload": "[" * 300 + "]" * 300}, "nested"),
    ],
)
def test_a_draft_that_is_malformed_or_past_a_limit_is_refused(change, cause, monkeypatch):
    monkeypatch.setattr(limits, "PAYLOAD_BYTES", 1_000)
    monkeypatch.setattr(limits, "FIELDS_CHARS", 100)
    with pytest.raises(InputError, match=cause):
        entry_of(Draft(**{"session": "s", "kind": "message", "payload": "hi"} | change))


@pytest.mark.parametrize(
    ("delta", "cause"),
    [
        ({"remove": "abc"}, "list of ids"),
        ({"add": ["abc"]}, "list of states"),
        ({"remove": ["a"] * (limits.DELTA_OPERATIONS + 1)}, "split it"),
    ],
)
def test_a_delta_of_the_wrong_shape_or_size_is_refused(delta, cause):
    with pytest.raises(InputError, match=cause):
        Proposal(**delta)
