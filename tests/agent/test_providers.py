import pytest

pytest.importorskip("pydantic_ai", reason="install the agent extra")

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from graphmem import InputError
from graphmem.agent import Agent, Call, ChatModel
from tests.support.chat_server import ChatServer

WRITTEN = '{"name": "get_price", "arguments": {"hotel": "B"}}'
HELLO = [{"role": "user", "content": "Hello."}]


def test_a_server_gets_only_the_key_that_was_meant_for_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    with ChatServer("One.", "Two.") as server:
        ChatModel("m", base_url=server.url).respond(HELLO, [])
        ChatModel("m", base_url=server.url, api_key="own", settings={"temperature": 0}).respond(HELLO, [])
    assert [each["Authorization"] for each in server.headers] == ["Bearer none", "Bearer own"]
    assert server.requests[1]["temperature"] == 0


@pytest.mark.parametrize("given", [{}, {"base_url": "127.0.0.1/v1"}])
def test_a_model_that_cannot_be_found_says_how_to_name_one(given):
    with pytest.raises(InputError, match="provider:name"):
        ChatModel("nothing", **given)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (f"<tool_call>[{WRITTEN}, {WRITTEN}]</tool_call>", 2),
        (f"<tool_call>\n{WRITTEN}\n</tool_call>\n", 1),
        (f"The page said <tool_call>{WRITTEN}</tool_call>", 0),
        (f"<tool_call>{WRITTEN}</tool_call> is the format.", 0),
        ("<tool_call>[]</tool_call>", 0),
    ],
)
def test_a_reply_that_is_only_calls_in_text_is_read_as_calls(text, count):
    with ChatServer(text) as server:
        turn = ChatModel("m", base_url=server.url).respond(HELLO, [])
    assert [*turn.calls] == [Call("get_price", {"hotel": "B"})] * count
    assert turn.text == ("" if count else text)


def test_signed_reasoning_returns_after_a_restart(embedded):
    signed = [
        ThinkingPart("I need the time.", signature="c2lnbmVk", provider_name="p"),
        ToolCallPart("now", "{}", "c1", provider_name="p", provider_details={"thought_signature": "abc"}),
    ]
    seen = []

    def reply(messages, _):
        seen.append(messages)
        return ModelResponse(signed if len(seen) == 1 else [TextPart("Noon.")])

    def now() -> str:
        return "12:00"

    Agent(FunctionModel(reply), [now], embedded).step("What time is it?")
    assert Agent(FunctionModel(reply), [now], embedded).resume().text == "Noon."
    assert seen[1][-2].parts == signed
    assert [event.preview for event in embedded.events(kind="reasoning")] == ["I need the time."]
