import pytest
from pydantic import BaseModel

from graphmem.messages.dialects import read_live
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


def items(*messages):
    return [read_live(message).parts for message in messages]


@each_dialect
def test_a_file_may_show_its_dialect_late(embedded, tmp_path, exchange):
    report = embedded.import_file(save(tmp_path / "f", lines(OPENING * 10 + exchange)))
    assert (report.calls, report.results, report.orphan_results, report.not_understood) == (1, 1, 0, {})


def test_a_system_key_does_not_hide_openai_calls(embedded, tmp_path):
    chat = {"system": "Be brief", "messages": EXCHANGES["openai-chat"]}
    report = embedded.import_file(save(tmp_path / "f", chat))
    assert (report.messages, report.calls, report.results) == (1, 1, 1)


def test_a_message_gives_any_number_of_items():
    sealed = {"type": "reasoning", "summary": [], "encrypted_content": "x"}
    busy = say("assistant", [{"type": "text", "text": "Both"}, USE, USE | {"id": "d"}])
    assert [len(group) for group in items(sealed, busy)] == [0, 3]


def test_a_cache_mark_changes_no_item():
    blocks = [{"type": "text", "text": "Hello"}, {"type": "novel"}]
    marked = [block | {"cache_control": {"type": "ephemeral"}} for block in blocks]
    assert items(say("user", marked)) == items(say("user", blocks))


def test_the_objects_of_an_sdk_read_as_their_data():
    class Object(BaseModel, extra="allow"):
        status: None = None

    assert items(Object(**CALL), say("assistant", [Object(**USE)])) == items(CALL, say("assistant", [USE]))
