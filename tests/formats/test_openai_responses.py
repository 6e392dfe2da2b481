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
