import base64
import json

import pytest

from graphmem.messages.dialects import owner_of
from tests.messages.conversations import conversation, said, steps, text
from tests.messages.reading import LONG, PNG, counted, handles, parts, previewed, read, refusals

ENCODED = base64.b64encode(PNG).decode()
NAMED = {"toolCallId": "c", "toolName": "look"}
TASK, CALL = said("user", "Look."), NAMED | {"type": "tool-call", "input": {}}
MARK = {"providerOptions": {"anthropic": {"cacheControl": {"type": "ephemeral", "ttl": "1h"}}}}
SIGNED = {"type": "reasoning", "text": LONG, "providerOptions": {"anthropic": {"signature": "c2ln"}}}
RICH = {
    "type": "content",
    "value": [text(LONG), {"type": "image-data", "data": ENCODED, "mediaType": "image/png"}],
}
FILES = said(
    "user",
    [
        {"type": "image", "image": PNG},
        {"type": "image", "image": f"data:image/png;base64,{ENCODED}"},
        {"type": "file", "data": "https://example.com/a.pdf", "mediaType": "application/pdf"},
    ],
)


def answer(**output):
    return said("tool", [NAMED | {"type": "tool-result", **output}])


@pytest.mark.parametrize(
    ("output", "payload", "error"),
    [
        ({"output": {"type": "text", "value": "17"}}, "17", False),
        ({"output": {"type": "json", "value": {"n": 17}}}, '{"n": 17}', False),
        ({"output": {"type": "error-text", "value": "shut"}}, "shut", True),
        ({"output": {"type": "error-json", "value": [1]}}, "[1]", True),
        ({"output": {"type": "execution-denied", "reason": "No"}}, "No", True),
        ({"output": {"type": "execution-denied"}}, "", True),
        ({"output": {"type": "content", "value": [text("17")]}}, "17", False),
        ({"result": {"type": "text"}, "isError": True}, '{"type": "text"}', True),
    ],
)
def test_each_type_of_output_is_read(output, payload, error):
    assert [(part.payload, part.error) for part in parts(answer(**output))] == [(payload, error)]


def test_an_unknown_output_is_kept_and_counted():
    message = answer(output={"type": "verse", "lines": "Bay 4"})
    assert (counted(message), read(message)) == (["tool output verse"], [("tool_result", "Bay 4")])


def test_files_are_logged_as_their_bytes_or_their_link():
    assert [payload for _, payload in read(FILES)] == [PNG, PNG, "https://example.com/a.pdf"]


def test_a_preview_leaves_out_signed_reasoning_and_puts_text_for_an_image(embedded):
    sent = previewed(embedded, [TASK, said("assistant", [SIGNED, CALL]), answer(output=RICH)])
    assert sent[1] == said("assistant", [CALL])
    assert [embedded.read(*handles(each["text"])) for each in sent[2]["content"][0]["output"]["value"]] == [
        LONG,
        PNG,
    ]


def test_what_a_providers_own_tool_gave_goes_with_its_call_and_is_never_cut(embedded):
    (found,) = answer(output={"type": "json", "value": [{"encryptedContent": LONG}]})["content"]
    listed = [TASK, said("assistant", [CALL | {"providerExecuted": True}, found])]
    sent = previewed(embedded, listed)
    assert [part["type"] for part in sent[1]["content"]] == ["text", "text"]


def test_an_approval_stays_with_its_request(embedded):
    request = {"type": "tool-approval-request", "approvalId": "a", "toolCallId": "c"}
    response = {"type": "tool-approval-response", "approvalId": "a", "approved": False, "reason": "Not bay 4"}
    last = [said("assistant", [text("long " * 150), CALL, request]), said("tool", [response])]
    sent = embedded.session("s").compact([*conversation("vercel", steps(20))[:-1], *last], 2000)
    assert sent[-2:] == last
    assert embedded.grep("Not bay 4")


def test_the_digests_breakpoint_lives_as_long_as_the_callers(embedded):
    *listed, last = conversation("vercel", steps(20))
    sent = embedded.session("s").compact([*listed, last | MARK], 2500)
    digest, _ = (each for each in sent if MARK.items() <= each.items())
    assert "Folded into memory" in json.dumps(digest)


def test_plain_text_stays_a_chat_message():
    assert owner_of(said("user", [text("Hello") | MARK])) is None


def test_a_damaged_message_is_read_or_refused():
    assert refusals([FILES, said("assistant", [SIGNED, CALL | MARK]), answer(output=RICH), answer(result=1)])
