"""One history gives one graph, whichever routes bring it, in any order and however often."""

import asyncio
import random
from collections import Counter

import pytest

from graphmem.model.text import to_json
from tests.ingest import routes
from tests.ingest.routes import FILES, LISTS, as_hooks, turns_of
from tests.support.hooks import prompt, reply, spooled, texts

for framework in ("langchain", "agents", "pydantic_ai", "autogen_core"):
    pytest.importorskip(framework)


def graph_of(memory):
    """All but the order of events, since what hooks miss is logged later."""
    events = list(memory.events(session="s"))
    calls = {event.id: to_json(event.arguments) for event in events if event.kind == "tool_call"}
    said = Counter(
        (event.kind, event.role, calls.get(event.id) or memory.read(event.id), calls.get(event.call))
        for event in events
    )
    requests = sorted(memory.requests(session="s"), key=lambda request: request.seq)
    return said, [(request.intent, request.calls) for request in requests]


def expected(turns):
    said = Counter()
    for role, text, calls in (each for turn in turns for each in turn):
        said.update([("message", role, text, None)] * bool(text))
        for _, arguments, output in calls:
            said["tool_call", "assistant", to_json(arguments), None] += 1
            said["tool_result", "tool", output, to_json(arguments)] += 1
    return said, [(turn[0].text, sum(len(each.calls) for each in turn)) for turn in turns]


def check(memory, store, seed):
    chance, turns = random.Random(seed), turns_of(seed, 4)
    ways = [chance.choice(FILES), *LISTS, as_hooks]
    ways += chance.choices(ways, k=3)
    chance.shuffle(ways)
    told, hooked, whole, taken = 0, [], 0, []
    for way in ways:
        # Short histories come first more often, or most routes would find nothing new.
        seen = chance.randint(1, min(len(turns), told + 2))
        while way is routes.by_pydantic_ai and not turns[seen - 1][-2].calls:
            # A run can resume after a call, but a prompt that it answers is its own, and so is new.
            seen -= 1
        history = [each for turn in turns[:seen] for each in turn]
        taken.append((way.__name__, seen))
        if way is not as_hooks:
            way(memory, history)
            whole = max(whole, seen)
        elif hooked:
            # A prompt that a hook tells of again was typed again.
            spooled(store, memory.name, *(record for record in hooked if b"tool_use_id" in record))
            continue
        else:
            spooled(store, memory.name, *(hooked := [*as_hooks(history)]))
        told = max(told, seen)
        if whole == told:
            assert graph_of(memory) == expected(turns[:told]), taken
    routes.by_compact(memory, [each for turn in turns for each in turn])
    assert graph_of(memory) == expected(turns), taken
    assert memory.verify().ok


@pytest.mark.parametrize("seed", [*range(8), 22, 138, 153, 211])
def test_every_route_in_any_order_gives_one_graph(embedded, tmp_path, seed):
    check(embedded, str(tmp_path / "embedded"), seed)


@pytest.mark.parametrize("seed", [100, 101])
def test_it_does_so_on_neo4j(neo4j, neo4j_uri, seed):
    check(neo4j, neo4j_uri, seed)


def test_a_prompt_that_a_hook_tells_of_again_is_said_again(embedded, tmp_path):
    spooled(str(tmp_path / "embedded"), embedded.name, *[prompt("go on"), reply("Done.")] * 2)
    assert texts(embedded) == ["go on", "Done."] * 2


@pytest.mark.parametrize("framework", ["langchain", "openai_agents", "pydantic_ai", "autogen"])
def test_a_new_conversation_that_repeats_the_words_is_logged_again(embedded, framework):
    history = [routes.Said("user", "go on"), routes.Said("assistant", "Done.")]
    for _ in range(2):
        begin(embedded, framework, history)
    assert texts(embedded, session="s") == ["go on", "Done."] * 2


def begin(memory, framework, history):
    session, (asked, answered) = memory.session("s"), (each.text for each in history)
    if framework == "langchain":
        routes.by_langchain(memory, history)
    elif framework == "openai_agents":
        from graphmem.integrations.openai_agents import GraphmemSession

        asyncio.run(GraphmemSession(session).add_items(routes.as_responses(history)))
    elif framework == "pydantic_ai":
        from pydantic_ai import Agent
        from pydantic_ai.models.test import TestModel

        from graphmem.integrations.pydantic_ai import GraphmemCapability

        model = TestModel(call_tools=[], custom_output_text=answered)
        asyncio.run(Agent(model, capabilities=[GraphmemCapability(session)]).run(asked))
    else:
        from autogen_core.models import AssistantMessage, UserMessage

        from graphmem.integrations.autogen import GraphmemMemory

        context = GraphmemMemory(session).model_context
        asyncio.run(context.add_message(UserMessage(content=asked, source="user")))
        asyncio.run(context.add_message(AssistantMessage(content=answered, source="clerk")))
