import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Literal

import pytest
from mcp import Client

from graphmem import Memory, MemoryTools
from graphmem.integrations.mcp_server import server_of
from graphmem.integrations.mcp_tools import ServedTools
from graphmem.rules import recall
from graphmem.tools import declaring
from graphmem.tools.declaring import TOOLS, ToolContext, memory_tool
from graphmem.tools.replies import Reply

SCHEMA = {
    "type": "object",
    "properties": {
        "words": {"type": "array", "items": {"type": "string"}},
        "role": {"type": "string", "enum": ["user", "assistant"]},
        "times": {"type": "integer"},
    },
    "required": ["words"],
}


@pytest.fixture
def say(monkeypatch):
    monkeypatch.setattr(declaring, "TOOLS", dict(TOOLS))

    @memory_tool(writes=True)
    def memory_say(
        context: ToolContext,
        words: Sequence[str],
        role: Literal["user", "assistant"] = "user",
        times: int | None = None,
    ) -> Reply:
        """Log some words
        as a message.
        """
        event = context.session.message(role, " ".join(words) * (times or 1))
        return context.pager.note(f"Said as {event.id}.", ids=[event.id])


def test_a_declared_tool_is_described_repaired_and_checked(say, embedded):
    tools = MemoryTools(embedded.session("s"))
    assert tools.schemas("anthropic")[-1] == {
        "name": "memory_say",
        "description": "Log some words as a message.",
        "input_schema": SCHEMA,
    }
    [id] = tools.call("memory_say", '{"words": 7, "role": "Assistant", "times": "2"}').ids
    assert (embedded.get(id).role, embedded.read(id)) == ("assistant", "77")
    assert "role must be one of user, assistant" in tools.call("memory_say", {"words": "a", "role": "x"}).text
    assert "words is missing" in tools.call("memory_say", {}).text
    assert "memory_say" not in MemoryTools(embedded.session("s"), read_only=True)


def test_a_declared_tool_is_served_over_mcp(say, tmp_path):
    async def drive():
        async with Client(server_of(ServedTools(partial(Memory.open, tmp_path / "store")))) as client:
            listed = (await client.list_tools()).tools[-1]
            return listed, await client.call_tool("memory_say", {"words": ["hello", "there"]})

    listed, result = asyncio.run(drive())
    assert (listed.name, listed.input_schema) == ("memory_say", SCHEMA)
    assert not listed.annotations.read_only_hint
    with Memory.open(tmp_path / "store") as memory:
        assert memory.read(*result.structured_content["ids"]) == "hello there"


def test_a_signature_that_some_provider_would_refuse_cannot_be_declared():
    def memory_either(context: ToolContext, value: int | str) -> Reply: ...

    def memory_bare(context: ToolContext) -> Reply: ...

    for function, cause in ((memory_either, r"not int \| str"), (memory_bare, "no properties")):
        with pytest.raises(TypeError, match=cause):
            memory_tool()(function)


@pytest.mark.parametrize("name", TOOLS)
def test_the_recall_rules_know_every_tool_with_all_its_arguments(name):
    """They cannot read the declarations: a stored graph must not change unless the rules' version does."""
    advice = f"teach rules/recall.py about {name}, or the memory will index its own lookups"
    assert recall.is_lookup(name, dict.fromkeys(TOOLS[name].spec.parameters["properties"], "x")), advice
    assert recall.is_answer(name, recall.as_data("x")), advice
