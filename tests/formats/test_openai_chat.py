import base64
import json

import pytest

from tests.formats.histories import CHAT, CHAT_PAYLOADS, answer, call, lines, payloads, save, say

PNG = b"\x89PNG\r\n\x1a\n\0\0\xff"
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + base64.b64encode(PNG).decode()}}

LAYOUTS = {
    "list": CHAT,
    "compact list": json.dumps(CHAT),
    "object": {"model": "m", "messages": CHAT},
    "list of objects": [{"messages": CHAT}],
    "lines": lines(CHAT),
    "roles in capitals": [message | {"role": message["role"].upper()} for message in CHAT],
    "lines of objects": lines([{"messages": CHAT}]),
    "lines with no last newline": lines(CHAT).rstrip(),
    "lines from Windows": "\ufeff\r\n" + lines(CHAT).replace("\n", "\r\n\r\n"),
    "lines that end in CR": lines(CHAT).replace("\n", "\r"),
    "list from Windows": "\ufeff\r\n" + json.dumps(CHAT, indent=2).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_events(embedded, tmp_path, layout):
    report = embedded.import_file(save(tmp_path / "history", LAYOUTS[layout]))
    assert payloads(embedded) == CHAT_PAYLOADS
    assert (report.formats, report.messages, report.calls, report.results) == (["openai-chat"], 3, 1, 1)
    assert (report.not_understood, report.notices) == ({}, [])


def test_a_result_answers_the_oldest_unanswered_call_of_its_id(memory, tmp_path):
    chat = [
        call("x", "a"),
        call("x", "b"),
        call("y", "c"),
        answer("x", "A"),
        answer("x", "B"),
        answer("x", "?"),
    ]
    report = memory.import_file(save(tmp_path / "f", chat))
    assert [event.call for event in memory.events(kind="tool_result")] == ["e1", "e2", None]
    assert (report.unanswered_calls, report.orphan_results) == (1, 1)


def test_legacy_calls_reasoning_refusals_and_null_content_are_kept(embedded, tmp_path):
    chat = [
        say("developer", "Be brief."),
        say(
            "assistant", None, reasoning_content="Look.", function_call={"name": "f", "arguments": "not json"}
        ),
        say("function", None, name="f"),
        say("assistant", None, refusal="No."),
    ]
    embedded.import_file(save(tmp_path / "f", chat))
    assert [(e.kind, e.role, e.call, embedded.read(e.id)) for e in embedded.events()] == [
        ("message", "developer", None, "Be brief."),
        ("reasoning", "assistant", None, "Look."),
        ("tool_call", "assistant", None, "not json"),
        ("tool_result", "tool", "e3", ""),
        ("message", "assistant", None, "No."),
    ]


def test_an_image_becomes_bytes_and_an_unknown_part_is_counted_and_kept(memory, tmp_path):
    parts = [{"type": "text", "text": "What is this?"}, IMAGE, {"type": "hologram", "says": "hello"}]
    report = memory.import_file(save(tmp_path / "f", [say("user", parts)]))
    assert payloads(memory) == ["What is this?", PNG, '{"says": "hello", "type": "hologram"}']
    assert memory.get("e2").fields["media_type"] == "image/png"
    assert report.not_understood == {"content part hologram": 1}
    assert len(memory.requests()) == 1


def test_a_result_that_is_a_list_of_typed_data_stays_one_payload(embedded, tmp_path):
    rooms = [{"price": 1, "type": "single"}, {"price": 2, "type": "suite"}]
    embedded.import_file(save(tmp_path / "f", [call("x", "rooms"), answer("x", rooms)]))
    assert payloads(embedded) == ["{}", json.dumps(rooms)]


def test_other_keys_become_fields_and_an_ambiguous_time_is_not_guessed(embedded, tmp_path):
    chat = [
        say("user", "a", timestamp="2025-03-01T10:00:00Z", mood=1),
        say("user", "b", timestamp="01/02/2025"),
    ]
    report = embedded.import_file(save(tmp_path / "f", chat))
    first, second = embedded.events()
    assert (first.at.isoformat(), first.fields) == ("2025-03-01T10:00:00+00:00", {"mood": 1})
    assert (second.at, second.fields) == (None, {"timestamp": "01/02/2025"})
    assert report.not_understood == {"time in timestamp": 1}
