"""python examples/with_autogen.py: a script plays the model's part. `run` takes any of AutoGen's clients."""

import asyncio
import json

from autogen_agentchat.agents import AssistantAgent
from autogen_core import FunctionCall
from autogen_core.models import CreateResult, RequestUsage
from handbook import BUDGET, TASK, read_page, script

from graphmem import Memory
from graphmem.integrations.autogen import GraphmemMemory


async def run(session, client):
    memory = GraphmemMemory(session, budget=BUDGET)
    agent = AssistantAgent(
        "reader",
        client,
        system_message=memory.instructions,
        memory=[memory],
        model_context=memory.model_context,
        tools=[read_page, *memory.tools],
        max_tool_iterations=50,
    )
    return await agent.run(task=TASK)


class ScriptedClient:
    """As much of a `ChatCompletionClient` as an agent uses."""

    def __init__(self, script=script):
        self.model_info = {"function_calling": True, "vision": True}
        self.script, self.requests = script, []

    async def create(self, messages, **options):
        move = self.script(step := len(self.requests), str(messages[-1].content))
        self.requests.append(messages)
        if not isinstance(move, str):
            move = [FunctionCall(id=f"c{step}", name=move[0], arguments=json.dumps(move[1]))]
        return CreateResult(finish_reason="stop", content=move, usage=RequestUsage(0, 0), cached=False)


if __name__ == "__main__":
    with Memory.open("handbook.graphmem") as store:
        session = store.session(f"autogen-{store.seq}", isolated=True)
        print(asyncio.run(run(session, ScriptedClient())).messages[-1].content)
