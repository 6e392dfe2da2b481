"""python examples/with_pydantic_ai.py [PROVIDER:MODEL]: with no model, a script plays its part."""

import asyncio
import sys
from itertools import count

from handbook import BUDGET, TASK, read_page, script
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from graphmem import Memory
from graphmem.integrations.pydantic_ai import GraphmemCapability


async def run(session, model):
    agent = Agent(model, tools=[read_page], capabilities=[GraphmemCapability(session, budget=BUDGET)])
    return await agent.run(TASK)


def scripted():
    steps = count()

    def respond(messages, info):
        move = script(next(steps), str(messages[-1].parts[-1].content))
        return ModelResponse([TextPart(move) if isinstance(move, str) else ToolCallPart(*move)])

    return FunctionModel(respond)


if __name__ == "__main__":
    with Memory.open("handbook.graphmem") as store:
        session = store.session(f"pydantic-ai-{store.seq}", isolated=True)
        print(asyncio.run(run(session, sys.argv[1] if sys.argv[1:] else scripted())).output)
