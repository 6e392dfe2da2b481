import base64
import json

import pytest

from graphmem.messages.dialects import owner_of
from graphmem.model.errors import InputError
from tests.messages.reading import LONG, PNG, counted, handles, history, parts, previewed, read, refusals


def content(role, *parts):
    return {"role": role, "parts": [*parts]}


def response(value, **more):
    return content("user", {"function_response": {"name": "look", "response": value, **more}})


TASK = content("user", {"text": "Look."})
CALL = content(
    "model",
    {"text": "Where?", "thought": True},
    {"function_call": {"name": "look", "args": {"at": 4}}, "thought_signature": PNG, "text": None},
)
PICTURE = {"inline_data": {"mime_type": "image/png", "data": PNG, "display_name": "bay.png"}}
CODE = content(
    "model",
    {"executableCode": {"language": "PYTHON", "code": "1 / 0"}},
    {"codeExecutionResult": {"outcome": "OUTCOME_FAILED", "output": LONG}},
    {"toolCall": {"id": "s", "toolType": "GOOGLE_SEARCH_WEB", "args": {"queries": ["bay"]}}},
    {"toolResponse": {"id": "s", "response": {"found": 1}}},
)


def test_thoughts_and_calls_are_read_in_the_spelling_of_python():
    assert read(CALL) == [("reasoning", "Where?"), ("tool_call", '{"at": 4}')]


@pytest.mark.parametrize(
    "data", [PNG, base64.b64encode(PNG).decode(), base64.urlsafe_b64encode(PNG).decode()]
)
def test_a_file_is_logged_as_its_bytes_and_a_link_as_its_address(data):
    link = {"fileData": {"fileUri": "gs://bays/4.mp4", "mimeType": "video/mp4"}}
    message = content("user", "See", {"inlineData": {"mimeType": "image/png", "data": data}}, link)
    assert [payload for _, payload in read(message)] == ["See", PNG, "gs://bays/4.mp4"]


@pytest.mark.parametrize(
    ("value", "payload", "error"),
    [({"result": "17"}, "17", False), ({"error": "shut"}, "shut", True), ({"n": 17}, '{"n": 17}', False)],
)
def test_a_response_is_logged_without_its_wrapper(value, payload, error):
    assert [(part.payload, part.error) for part in parts(response(value))] == [(payload, error)]


def test_code_that_the_api_ran_is_a_call_with_its_result(embedded):
    sent = previewed(embedded, [TASK, CODE])
    assert [(event[2], event[4]) for event in history(embedded, "s") if event[0] == "tool_result"] == [
        ("code_execution", '{"code": "1 / 0", "language": "PYTHON"}'),
        ("google_search_web", '{"queries": ["bay"]}'),
    ]
    assert parts(sent[-1])[1].error


def test_a_preview_keeps_the_signature_and_a_response_stays_an_object_with_only_files(embedded):
    sent = previewed(embedded, [TASK, CALL, response({"rows": [LONG]}, parts=[PICTURE])])
    shown = sent[-1]["parts"][0]["function_response"]
    assert sent[-2] == CALL
    assert [embedded.read(id) for id in handles(shown["response"]["rows"])] == [json.dumps({"rows": [LONG]})]
    assert shown["parts"][0]["inline_data"]["display_name"] == "bay.png"
    assert embedded.read(*handles(parts(sent[-1])[1].payload)) == PNG


def test_parts_may_be_a_tuple(embedded):
    assert handles(previewed(embedded, [{"role": "user", "parts": ({"text": LONG},)}])) == ["e1"]


def test_an_unknown_part_is_kept_and_counted():
    message = content("user", {"audioTranscription": {"text": "Hello"}, "text": ""})
    assert counted(message) == ["content part audioTranscription"]
    assert "Hello" in read(message)[0][1]


def test_a_chat_message_that_also_has_parts_stays_a_chat_message():
    assert owner_of({"role": "user", "content": "Hello", "parts": [{"text": "Hello"}]}) is None


def test_a_damaged_message_is_refused_with_its_cause():
    assert refusals([CALL, CODE, content("user", PICTURE), response({"n": 1}, parts=[PICTURE])])
    with pytest.raises(InputError, match="`functionCall` must be an object, but is text"):
        read(content("model", {"functionCall": "look"}))


@pytest.mark.data
def test_a_real_run_has_its_call_answered(embedded, data):
    (file,) = (data / "traces" / "gemini-api").iterdir()
    embedded.import_file(file, session="s")
    call, result = history(embedded, "s")
    assert (call[2], result[4]) == ("load_skill", call[3])
