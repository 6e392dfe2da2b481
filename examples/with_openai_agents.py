"""python examples/with_openai_agents.py [MODEL]: with no model, a script plays its part."""

import asyncio
import sys
from itertools import count

from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from handbook import BUDGET, PAGES, TASK, read_page, script

from graphmem import Memory
from graphmem.integrations.openai_agents import GraphmemSession


async def run(session, model):
    memory = GraphmemSession(session, budget=BUDGET)
    agent = Agent("reader", model=model, tools=[function_tool(read_page), *memory.tools])
    config = RunConfig(call_model_input_filter=memory.input_filter, tracing_disabled=True)
    return await Runner.run(agent, TASK, session=memory, run_config=config, max_turns=50)


def scripted():
    steps = count()

    def respond(call):
        move = script(step := next(steps), str(call.input[-1]))
        return [
            assistant_message(move) if isinstance(move, str) else function_call(*move, call_id=f"c{step}")
        ]

    return ScriptedModel([ModelStep.respond(respond)] * (PAGES + 2))


if __name__ == "__main__":
    with Memory.open("handbook.graphmem") as store:
        session = store.session(f"openai-agents-{store.seq}", isolated=True)
        print(asyncio.run(run(session, sys.argv[1] if sys.argv[1:] else scripted())).final_output)
