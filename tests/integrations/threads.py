"""A varied thread for each adapter, and a way to go on with it.

`first_release.jsonl` is what commit 3d9893f logged of them: run `python threads.py FILE` with that code.
"""

import asyncio
import sys
from tempfile import TemporaryDirectory

from graphmem import Memory

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4//8/AAX+Av4N70a4AAAAAElFTkSuQmCC"


def langchain(memory, turns):
    from langchain.agents import create_agent
    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage

    from graphmem.integrations.langchain import GraphmemMiddleware

    class Model(FakeMessagesListChatModel):
        def bind_tools(self, tools, **options):
            return self

    def text(words, **more):
        return {"type": "text", "text": words, **more}

    def call(id, **arguments):
        return {"name": "stock", "args": arguments, "id": id}

    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "crates"}}
    hit = {
        "type": "web_search_result",
        "url": "https://example.com",
        "title": "Bays",
        "encrypted_content": "x",
    }
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": [hit]}
    image = {"type": "image", "base64": PNG, "mime_type": "image/png"}
    history = [
        SystemMessage([text("Count.", cache_control={"type": "ephemeral"})]),
        HumanMessage(["Look.", image, text("Here."), {"type": "novel", "n": 1}], name="clerk"),
        HumanMessage(
            [
                {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
                {"type": "image", "url": "https://example.com/b.png"},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
                {"type": "file", "base64": "AAEC", "mime_type": "application/pdf", "filename": "a.pdf"},
                {"type": "file", "file_id": "f1"},
                {"type": "file", "url": "https://example.com/c.pdf"},
                {"type": "audio", "base64": "AAED", "mime_type": "audio/wav"},
                {"type": "video", "url": "clip.mp4"},
                {"type": "text-plain", "text": "A note.", "mime_type": "text/plain"},
            ]
        ),
        HumanMessage([{"type": "document", "source": {"type": "text", "data": "A list."}}, text("Read.")]),
        AIMessage(
            [
                {"type": "thinking", "thinking": "First bay 4.", "signature": "c2ln"},
                text("Counting."),
                {"type": "thinking", "thinking": "Then bay 5.", "signature": "c2lo"},
                {"type": "tool_use", "id": "a", "name": "stock", "input": {"bay": 4, "all": "é"}},
            ],
            tool_calls=[call("a", bay=4, all="é"), call("b"), call("c", bay=6)],
            invalid_tool_calls=[{"name": None, "args": '{"ba', "id": "d", "error": "cut off"}],
        ),
        ToolMessage("17", tool_call_id="a", name="stock", artifact=object),
        ToolMessage(["One.", {"type": "json", "json": {"b": 1, "a": "é"}}, image], tool_call_id="b"),
        ToolMessage([{"type": "crate", "n": 1}], tool_call_id="c"),
        ToolMessage([], tool_call_id="d", status="error"),
        AIMessage([text("Searching."), search, found, text("Found."), text("Twice.")], name="counter"),
        ChatMessage("Be exact.", role="developer"),
        AIMessage([text("Again."), search, found], tool_calls=[call("e", bay=7)]),
        ToolMessage("", tool_call_id="e"),
        AIMessage([{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Sum."}]}, text("17")]),
        HumanMessage("Sell them."),
        AIMessage("", additional_kwargs={"refusal": "I cannot.", "reasoning_content": "Not mine."}),
    ]
    for asked in turns:
        middleware = [GraphmemMiddleware(memory, session="langchain", budget=100_000)]
        agent = create_agent(Model(responses=[AIMessage("Done.")]), middleware=middleware)
        history = agent.invoke({"messages": [*history, HumanMessage(asked)]})["messages"]


def pydantic_ai(memory, turns):
    from pydantic_ai import Agent
    from pydantic_ai import messages as ai
    from pydantic_ai.models.function import FunctionModel

    from graphmem.integrations.pydantic_ai import GraphmemCapability

    image = ai.BinaryImage(b"\x89PNG\xff\xfe\xfb", media_type="image/png")
    asked = [
        "Look.",
        image,
        ai.CachePoint(),
        ai.TextContent("Here."),
        ai.ImageUrl("https://example.com/a.png"),
    ]
    history = [
        ai.ModelRequest([ai.SystemPromptPart("Count."), ai.UserPromptPart(asked)], instructions="Be brief."),
        ai.ModelResponse(
            [
                ai.ThinkingPart("First bay 4.", signature="c2ln", provider_name="anthropic"),
                ai.TextPart("Counting."),
                ai.TextPart("Now."),
                ai.ToolCallPart("stock", {"bay": 4, "all": "é"}, "a"),
                ai.ToolCallPart("stock", '{"bay":5}', "b"),
                ai.ToolCallPart("stock", "", "c"),
                ai.ToolCallPart("stock", None, "d"),
            ]
        ),
        ai.ModelRequest(
            [
                ai.ToolReturnPart("stock", {"n": 17.0, "a": ["é", None]}, "a"),
                ai.ToolReturnPart("stock", ["Taken.", image], "b"),
                ai.ToolReturnPart("stock", "No bay.", "c", outcome="failed"),
                ai.ToolReturnPart("stock", image, "d"),
                ai.ToolAvailabilityDeltaPart(tools_added=["stock"]),
            ]
        ),
        ai.ModelResponse(
            [
                ai.NativeToolCallPart("web_search", {"query": "crates"}, "s"),
                ai.NativeToolReturnPart("web_search", [{"title": "Bays"}], "s"),
                ai.TextPart("Found."),
                ai.FilePart(image),
            ]
        ),
        ai.ModelRequest([ai.RetryFeedbackPart("Say more.", retry=ai.RetryInfo("model_retry"))]),
        ai.ModelResponse([ai.CompactionPart("Bay 4 was counted."), ai.TextPart("17 crates.")]),
    ]
    for each in turns[:-1]:
        history += [ai.ModelRequest([ai.UserPromptPart(each)]), ai.ModelResponse([ai.TextPart("Done.")])]
    model = FunctionModel(lambda messages, info: ai.ModelResponse([ai.TextPart("Done.")]))
    agent = Agent(model, capabilities=[GraphmemCapability(memory.session("pydantic_ai"))])
    asyncio.run(agent.run(turns[-1], message_history=history))


def autogen(memory, turns):
    from autogen_core import FunctionCall, Image, models

    from graphmem.integrations.autogen import GraphmemMemory

    calls = [FunctionCall("a", '{"bay":4}', "stock"), FunctionCall("", "", "stock")]
    results = [
        models.FunctionExecutionResult(content="17", name="stock", call_id="a"),
        models.FunctionExecutionResult(content="No bay.", name="stock", call_id="", is_error=True),
    ]
    history = [
        models.SystemMessage(content="Count."),
        models.UserMessage(content=["Look.", Image.from_base64(PNG), "Here."], source="user"),
        models.AssistantMessage(content=calls, thought="First bay 4.", source="counter"),
        models.FunctionExecutionResultMessage(content=results),
        models.UserMessage(content="Well?", source="clerk"),
    ]

    async def run():
        context = GraphmemMemory(memory.session("autogen")).model_context
        await context.load_state({"messages": [each.model_dump() for each in history]})
        for asked in turns:
            await context.add_message(models.UserMessage(content=asked, source="user"))
            await context.get_messages()
            await context.add_message(models.AssistantMessage(content="Done.", source="counter"))

    asyncio.run(run())


def openai_agents(memory, turns):
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message

    from graphmem.integrations.openai_agents import GraphmemSession

    failure = "An error occurred while running the tool. No bay."
    history = [
        {"role": "user", "content": "Count."},
        {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "First bay 4."}]},
        {"type": "function_call", "call_id": "a", "name": "stock", "arguments": '{"bay":4}'},
        {"type": "function_call_output", "call_id": "a", "output": failure},
    ]

    async def run():
        session = GraphmemSession(memory.session("openai_agents"))
        config = RunConfig(call_model_input_filter=session.input_filter, tracing_disabled=True)
        if not await session.get_items():
            await session.add_items(history)
        agent = Agent("counter", model=ScriptedModel([[assistant_message("Done.")]]))
        await Runner.run(agent, turns[-1], session=session, run_config=config)

    asyncio.run(run())


THREADS = {
    "langchain": langchain,
    "pydantic_ai": pydantic_ai,
    "autogen_core": autogen,
    "agents": openai_agents,
}

if __name__ == "__main__":
    with TemporaryDirectory() as folder, Memory.open(f"{folder}/threads.graphmem") as memory:
        for thread in THREADS.values():
            thread(memory, ["Go on."])
        memory.export(sys.argv[1])
