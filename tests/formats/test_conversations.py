"""Lists of messages in the wrappers that people save them in."""

import json

import pytest

from graphmem.messages.dialects import dialects
from tests.formats.histories import CHAT, CHAT_PAYLOADS, lines, payloads, save, say
from tests.formats.samples import DIALECTS, INPUTS

ASKED = [say("user", "Hello")]
REPLY = say("assistant", "Hi")


@pytest.mark.parametrize(
    "wrapper",
    [
        {"system": "Be brief", "messages": ASKED},
        {"system": [{"type": "text", "text": "Be brief"}], "messages": ASKED},
        {"system": [{"text": "Be brief"}, {"cachePoint": {"type": "default"}}], "messages": ASKED},
        {"systemInstruction": {"parts": [{"text": "Be brief"}]}, "contents": ASKED},
        {"config": {"system_instruction": "Be brief"}, "contents": "Hello"},
        {"request": {"system": "Be brief", "messages": ASKED}},
    ],
)
def test_a_system_prompt_beside_the_list_is_its_first_message(embedded, tmp_path, wrapper):
    embedded.import_file(save(tmp_path / "f", wrapper))
    assert (payloads(embedded), embedded.get("e1").role) == (["Be brief", "Hello"], "system")


def test_the_reply_in_a_response_is_logged_with_its_call(embedded):
    report = embedded.import_file(INPUTS / "request-response-log.json")
    assert (report.calls, payloads(embedded)[1]) == (1, "Bay 4 holds 17 crates.")


@pytest.mark.parametrize("listed", [[], [REPLY]], ids=["apart", "in the list too"])
@pytest.mark.parametrize(
    "response",
    [
        "Hi",
        {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hi"}]},
        {"choices": [{"message": REPLY}]},
        {"output": {"message": REPLY}},
        {"output": [say("assistant", [{"type": "output_text", "text": "Hi"}], type="message")]},
    ],
)
def test_a_reply_is_logged_once_in_any_shape(embedded, tmp_path, response, listed):
    embedded.import_file(
        save(tmp_path / "f", {"request": {"messages": ASKED + listed}, "response": response})
    )
    assert payloads(embedded) == ["Hello", "Hi"]


def test_a_reply_joins_the_session_of_a_request_that_was_logged_without_it(embedded, tmp_path):
    first = embedded.import_file(save(tmp_path / "f", {"messages": ASKED}))
    second = embedded.import_file(save(tmp_path / "f", {"messages": ASKED, "response": REPLY}))
    assert (second.sessions, second.added) == (first.sessions, 1)


def test_a_response_in_an_unknown_shape_is_kept_and_named(embedded, tmp_path):
    report = embedded.import_file(save(tmp_path / "f", {"messages": ASKED, "response": {"said": "Hi"}}))
    assert "holds no reply" in report.notices[0]
    assert embedded.get("e1").fields["response"] == {"said": "Hi"}


@pytest.mark.parametrize("layout", [lines, json.dumps])
def test_requests_that_repeat_the_exchange_before_are_one_session(embedded, tmp_path, layout):
    log = [{"messages": CHAT[:at], "response": {"choices": [{"message": CHAT[at]}]}} for at in (2, 4)]
    log.append({"messages": ASKED, "response": REPLY})
    reports = [embedded.import_file(save(tmp_path / "f", layout(log[:length]))) for length in (1, 2, 3, 3)]
    assert [report.added for report in reports] == [3, 2, 2, 0]
    assert [payloads(embedded, session=each) for each in reports[-1].sessions] == [
        CHAT_PAYLOADS,
        ["Hello", "Hi"],
    ]


@pytest.mark.parametrize("layout", [json.dumps, lines, lambda chat: json.dumps({"messages": chat})])
@pytest.mark.parametrize(
    ("dialect", "file"),
    [(name, file) for name in dialects() for file in DIALECTS.get(name, [])],
)
def test_every_dialect_imports_under_its_own_name(embedded, tmp_path, dialect, file, layout):
    content = json.loads((INPUTS / file).read_text())
    chat = content if isinstance(content, list) else content["messages"]
    report = embedded.import_file(save(tmp_path / "f", layout(chat)))
    assert (report.formats, report.not_understood, embedded.get("e3").call) == ([dialect], {}, "e2")
    asked, _, result, reply = payloads(embedded)
    assert (asked, reply) == ("How many crates are in bay 4?", "Bay 4 holds 17 crates.")
    assert "KUMQUAT-17" in result
    assert embedded.import_file(INPUTS / file, format=dialect).added == 0
