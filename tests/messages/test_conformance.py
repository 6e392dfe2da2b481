"""What every dialect must do."""

import json
import sys

import pytest

from graphmem import Memory, messages
from graphmem.messages.dialects import dialect_named, dialects, owner_of, read_live
from graphmem.messages.places import get
from tests.messages.conversations import REPLY, TASK, conversation, steps
from tests.messages.reading import handles, history, parts, refusals, tokens

each_dialect = pytest.mark.parametrize("name", dialects())


def expected(steps):
    events = [("message", "user", None, TASK, None)]
    for words, calls in steps:
        events.append(("message", "assistant", None, words, None))
        events += (("tool_call", "assistant", "stock", json.dumps(each.arguments), None) for each in calls)
        events += (
            ("tool_result", "tool", "stock", each.output, json.dumps(each.arguments)) for each in calls
        )
    return [*events, ("message", "assistant", None, REPLY, None)]


def assert_valid(name, sent):
    """Every message is the dialect's, and each call is there with its result."""
    assert {owner_of(each) for each in sent} <= {dialect_named(name), None}
    assert sent[0].keys() <= {key for each in sent[1:] for key in each}
    said = [part for each in sent for part in parts(each)]
    calls, results = (
        [part.call_id for part in said if part.kind == kind] for kind in ("tool_call", "tool_result")
    )
    assert calls == results


@each_dialect
def test_import_and_compact_log_the_same_events_as_in_any_dialect(embedded, tmp_path, name):
    listed, file = conversation(name, steps(3)), tmp_path / "run.json"
    file.write_text(json.dumps(listed))
    embedded.import_file(file, session="file")
    sent = embedded.session("live").compact(listed, 100_000)
    assert history(embedded, "file") == history(embedded, "live") == expected(steps(3))
    assert [*map(id, sent)] == [*map(id, listed)]


@each_dialect
def test_a_long_list_is_folded_and_nothing_is_logged_twice(tmp_path, name):
    listed = conversation(name, steps(30))
    with Memory.open(tmp_path) as memory:
        sent = memory.session("s").compact(listed, 2500)
        assert tokens(sent) <= 2500 < tokens(listed)
        assert "Folded into memory" in json.dumps(sent)
        assert_valid(name, sent)
        assert memory.session("s").compact(sent, 2500) == sent
    with Memory.open(tmp_path) as memory:
        assert memory.session("s").compact(sent, 2500) == sent
        assert_valid(name, memory.session("s").compact(listed, 2500))
        assert history(memory, "s") == expected(steps(30))
    assert listed == conversation(name, steps(30))


@each_dialect
def test_a_preview_has_handles_to_the_whole_output(embedded, name):
    long = steps(1, repeats=3000)
    listed = conversation(name, long)
    if name == "vercel-ui":
        del listed[-1]["parts"][-2:]
    else:
        del listed[-1]
    sent = embedded.session("s").compact(listed, 1500)
    assert tokens(sent) <= 1500
    assert_valid(name, sent)
    assert [embedded.read(id) for id in handles(sent)] == [each.output for each in long[0][1]]
    embedded.session("s").compact(sent, 1500)
    assert history(embedded, "s") == expected(long)[:-1]


@each_dialect
def test_each_place_holds_its_part(name):
    for message in map(read_live, conversation(name, steps(1))):
        for part in message.parts:
            (value,) = (get(message.data, place.path) for place in part.places)
            assert part.payload in (value, json.dumps(value))


@each_dialect
@pytest.mark.parametrize("role", ["user", "assistant"])
def test_what_we_write_reads_back_with_or_without_a_breakpoint(name, role):
    dialect = dialect_named(name)
    written = dialect.write(role, "Hello")
    marked = dialect.with_breakpoint(written, [{"ttl": "1h"}])
    assert [mark["ttl"] for mark in dialect.breakpoints(marked)] == ["1h"] * (marked != written)
    for message in map(read_live, (written, marked)):
        assert (message.role, [part.payload for part in message.parts]) == (role, ["Hello"])


@each_dialect
def test_a_damaged_message_is_read_or_refused(name):
    assert refusals(conversation(name, steps(1, repeats=10)))


TELEGRAMS = """
from graphmem.messages.dialect import Dialect
from graphmem.messages.model import Part
from graphmem.messages.places import Place


class Telegrams(Dialect):
    name = "telegrams"

    def owns(self, data):
        return "wire" in data

    def read(self, data):
        yield Part(kind="message", role=data["role"], payload=data["wire"], places=(Place(("wire",)),))

    def write(self, role, text):
        return {"role": role, "wire": text}


DIALECT = Telegrams()
"""


@pytest.fixture
def telegrams(tmp_path, monkeypatch):
    (folder := tmp_path / "more").mkdir()
    (folder / "telegrams.py").write_text(TELEGRAMS)
    monkeypatch.setattr(messages, "__path__", [*messages.__path__, str(folder)])
    dialects.cache_clear()
    yield [{"role": ("user", "assistant")[at % 2], "wire": f"No. {at} " + "stop " * 99} for at in range(40)]
    dialects.cache_clear()
    del sys.modules["graphmem.messages.telegrams"], messages.telegrams


def test_a_dialect_in_one_new_file_is_imported_and_compacted(embedded, tmp_path, telegrams):
    (file := tmp_path / "run.json").write_text(json.dumps(telegrams))
    embedded.import_file(file, session="file")
    sent = embedded.session("live").compact(telegrams, 1500)
    assert [event[3] for event in history(embedded, "file")] == [each["wire"] for each in telegrams]
    assert history(embedded, "live") == history(embedded, "file")
    assert len(sent) < 20
    assert all(each.keys() == {"role", "wire"} for each in sent)
