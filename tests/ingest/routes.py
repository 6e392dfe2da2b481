"""One made-up history, and each way into the log as its users take it. All write to the session `s`."""

import asyncio
import io
import json
import random
from typing import NamedTuple

from tests.formats.histories import answer, lines, say
from tests.support import hooks


class Call(NamedTuple):
    id: str
    arguments: dict
    output: str


class Said(NamedTuple):
    role: str
    text: str
    calls: tuple[Call, ...] = ()


def turns_of(seed, count):
    """Few words, so that equal messages, calls and results are common. The first turn has a call."""
    chance, turns = random.Random(seed), []
    for turn in range(count):
        said = [Said("user", chance.choice(["go on", "yes", "Count the crates in Zürich."]))]
        for step in range(chance.randrange(turn == 0, 3)):
            calls = tuple(
                Call(
                    f"t{turn}-{step}-{number}",
                    {"where": chance.choice(["Zürich", "bay 4 " * 200]), "all": True},
                    chance.choice(["17", "none"]),
                )
                for number in range(chance.choice([1, 1, 2]))
            )
            said.append(Said("assistant", chance.choice(["", "", "Let me look."]), calls))
        turns.append([*said, Said("assistant", chance.choice(["Done.", "Shall I?"]))])
    return turns


def as_chat(history):
    messages = []
    for role, text, calls in history:
        asked = [
            {
                "id": id,
                "type": "function",
                "function": {"name": "look", "arguments": json.dumps(given, indent=1)},
            }
            for id, given, _ in calls
        ]
        messages.append(say(role, text or None, **({"tool_calls": asked} if calls else {})))
        messages += (answer(id, output) for id, _, output in calls)
    return messages


def as_anthropic(history):
    messages = []
    for role, text, calls in history:
        uses = [{"type": "tool_use", "id": id, "name": "look", "input": given} for id, given, _ in calls]
        results = [{"type": "tool_result", "tool_use_id": id, "content": output} for id, _, output in calls]
        messages.append(say(role, [{"type": "text", "text": text}] * bool(text) + uses))
        messages += [say("user", results)] * bool(calls)
    return messages


def as_responses(history):
    items = []
    for role, text, calls in history:
        items += [say(role, text)] * bool(text)
        items += (
            {"type": "function_call", "call_id": id, "name": "look", "arguments": tight(given)}
            for id, given, _ in calls
        )
        items += ({"type": "function_call_output", "call_id": id, "output": text} for id, _, text in calls)
    return items


def as_transcript(messages):
    return lines(
        {"type": message["role"], "sessionId": "s", "uuid": f"u{number}", "message": message}
        for number, message in enumerate(messages)
    )


def as_hooks(history):
    """Hooks do not see what the model says on its way to a call."""
    for role, text, calls in history:
        for id, given, _ in calls:
            yield hooks.payload("PreToolUse", tool_name="look", tool_input=given, tool_use_id=id)
        yield from (hooks.tool(id, output, "look", given) for id, given, output in reversed(calls))
        if not calls:
            yield hooks.prompt(text) if role == "user" else hooks.reply(text)


def tight(arguments):
    return json.dumps(arguments, separators=(",", ":"))


def imported(memory, text, **options):
    return memory.import_file(io.BytesIO(text.encode()), **options)


def by_transcript(memory, history):
    imported(memory, as_transcript(as_anthropic(history)))


def by_chat_file(memory, history):
    imported(memory, json.dumps(as_chat(history)), session="s")


def by_compact(memory, history):
    memory.session("s").compact(as_chat(history), 100_000)


def by_compact_of_anthropic(memory, history):
    memory.session("s").compact(as_anthropic(history), 100_000)


def by_langchain(memory, history):
    from langchain.agents import create_agent
    from langchain_core.language_models import GenericFakeChatModel

    from graphmem.integrations.langchain import GraphmemMiddleware

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    middleware = GraphmemMiddleware(memory, session="s", budget=100_000)
    agent = create_agent(Model(messages=iter([history[-1].text])), middleware=[middleware], name="clerk")
    agent.invoke({"messages": as_chat(history[:-1])})


def by_openai_agents(memory, history):
    from graphmem.integrations.openai_agents import GraphmemSession

    async def run():
        session = GraphmemSession(memory.session("s"))
        await session.add_items(as_responses(history)[len(await session.get_items()) :])

    asyncio.run(run())


def by_pydantic_ai(memory, history):
    from pydantic_ai import Agent
    from pydantic_ai import messages as ai
    from pydantic_ai.models.function import FunctionModel

    from graphmem.integrations.pydantic_ai import GraphmemCapability

    messages = []
    for role, text, calls in history[:-1]:
        if role == "user":
            messages.append(ai.ModelRequest([ai.UserPromptPart(text)]))
            continue
        asked = [ai.ToolCallPart("look", given, id) for id, given, _ in calls]
        messages.append(ai.ModelResponse([ai.TextPart(text)] * bool(text) + asked))
        if calls:
            messages.append(ai.ModelRequest([ai.ToolReturnPart("look", out, id) for id, _, out in calls]))
    model = FunctionModel(lambda *_: ai.ModelResponse([ai.TextPart(history[-1].text)]))
    agent = Agent(model, capabilities=[GraphmemCapability(memory.session("s"), budget=100_000)])
    asyncio.run(agent.run(message_history=messages))


def by_autogen(memory, history):
    from autogen_core import FunctionCall, models

    from graphmem.integrations.autogen import GraphmemMemory

    messages = []
    for role, text, calls in history:
        kind = models.UserMessage if role == "user" else models.AssistantMessage
        source = "user" if role == "user" else "clerk"
        messages += [kind(content=text, source=source)] * bool(text)
        if calls:
            asked = [FunctionCall(id, tight(given), "look") for id, given, _ in calls]
            results = [
                models.FunctionExecutionResult(call_id=id, content=output, name="look")
                for id, _, output in calls
            ]
            messages += [
                kind(content=asked, source=source),
                models.FunctionExecutionResultMessage(content=results),
            ]

    async def run():
        context = GraphmemMemory(memory.session("s"), budget=100_000).model_context
        await context.load_state({"messages": [message.model_dump() for message in messages[:-1]]})
        await context.add_message(messages[-1])

    asyncio.run(run())


FILES = [by_transcript, by_chat_file]
LISTS = [by_compact, by_compact_of_anthropic, by_langchain, by_openai_agents, by_pydantic_ai, by_autogen]
