import json

from graphmem.formats.drafting import Drafter
from graphmem.formats.openai_responses import drafts_by_item
from tests.formats.histories import lines, payloads, save, say

ITEMS = [
    say("user", "Weather?"),
    {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "c", "output": "Rain"},
    {"type": "image_generation_call", "id": "i", "status": "completed", "result": "AAE="},
]


def test_requests_that_repeat_the_conversation_continue_one_session(embedded, tmp_path):
    exchanges = [
        {"model": "m", "input": "Weather?"},
        {"object": "response", "id": "r1", "output": ITEMS[1:2]},
        {"model": "m", "input": ITEMS[:3]},
        {"object": "response", "id": "r2", "output": ITEMS[3:]},
    ]
    embedded.import_file(save(tmp_path / "f", lines(exchanges)))
    assert (payloads(embedded)[:4], len(embedded.sessions())) == (["Weather?", "{}", "Rain", "{}"], 1)
    assert (embedded.get("e5").binary, embedded.get("e5").call) == (True, "e4")


def test_a_list_that_has_grown_keeps_its_keys():
    assert drafts_by_item(ITEMS, Drafter("s"))[:2] == drafts_by_item(ITEMS[:2], Drafter("s"))


def test_real_exchanges_keep_every_call(embedded, data):
    for number, path in enumerate(sorted((data / "openai-responses").glob("*.json"))):
        record = json.loads(path.read_bytes())
        calls = sum(
            item.get("type", "").endswith("_call") for item in record.get("input") or record["output"]
        )
        report = embedded.import_file(path, session=f"s{number}")
        assert (report.calls, report.orphan_results, report.not_understood) == (calls, 0, {})
