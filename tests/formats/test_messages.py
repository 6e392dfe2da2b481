import pytest
from pydantic import BaseModel

from graphmem import GraphmemError
from graphmem.formats.drafting import Drafter
from graphmem.formats.messages import drafts_by_message
from tests.formats.histories import answer, call, lines, save, say

USE = {"type": "tool_use", "id": "c", "name": "weather", "input": {}}
CALL = {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"}
OPENING = [say("user", "Hello"), say("assistant", "Hi"), say("user", "Weather?")]
EXCHANGES = {
    "openai-chat": [call("c", "weather"), answer("c", "Rain")],
    "anthropic": [
        say("assistant", [USE]),
        say("user", [{"type": "tool_result", "tool_use_id": "c", "content": "Rain"}]),
    ],
    "openai-responses": [CALL, {"type": "function_call_output", "call_id": "c", "output": "Rain"}],
}
each_dialect = pytest.mark.parametrize("exchange", EXCHANGES.values(), ids=EXCHANGES)


def keys(messages):
    return [[draft.key for draft in group] for group in drafts_by_message(messages, Drafter("s"))]


@each_dialect
def test_a_list_keeps_its_keys_as_it_grows(exchange):
    messages = OPENING + exchange
    assert all(keys(messages[:length]) == keys(messages)[:length] for length in range(5))
    *_, [asked], [answered] = drafts_by_message(messages, Drafter("s"))
    assert (asked.tool, answered.call, answered.payload) == ("weather", asked.key, "Rain")


@each_dialect
def test_a_list_has_the_keys_of_its_import(embedded, tmp_path, exchange):
    embedded.import_file(save(tmp_path / "f", OPENING + exchange), session="s")
    assert [[event.key] for event in embedded.events()] == keys(OPENING + exchange)


@each_dialect
def test_a_file_may_show_its_dialect_late(embedded, tmp_path, exchange):
    report = embedded.import_file(save(tmp_path / "f", lines(OPENING * 10 + exchange)))
    assert (report.calls, report.results, report.orphan_results, report.not_understood) == (1, 1, 0, {})


def test_a_system_key_does_not_hide_openai_calls(embedded, tmp_path):
    chat = {"system": "Be brief", "messages": EXCHANGES["openai-chat"]}
    report = embedded.import_file(save(tmp_path / "f", chat))
    assert (report.messages, report.calls, report.results) == (1, 1, 1)


def test_each_message_has_one_group_however_many_drafts_it_gives():
    sealed = {"type": "reasoning", "summary": [], "encrypted_content": "x"}
    busy = say("assistant", [{"type": "text", "text": "Both"}, USE, USE | {"id": "d"}])
    assert [len(group) for group in keys([sealed, busy])] == [0, 3]


def test_a_repeated_message_has_a_key_of_its_own():
    first, second = keys([say("user", "Go")] * 2)
    assert first != second


def test_a_cache_mark_changes_no_key():
    blocks = [{"type": "text", "text": "Hello"}, {"type": "novel"}]
    marked = [block | {"cache_control": {"type": "ephemeral"}} for block in blocks]
    assert keys([say("user", marked)]) == keys([say("user", blocks)])


def test_the_objects_of_an_sdk_read_as_their_data():
    class Object(BaseModel, extra="allow"):
        status: None = None

    assert keys([Object(**CALL), say("assistant", [Object(**USE)])]) == keys([CALL, say("assistant", [USE])])


def test_a_bad_message_is_named_by_its_place():
    with pytest.raises(GraphmemError, match="message 2: a message's `role`"):
        keys([say("user", "Hello"), {"content": "Who?"}])
